/* libgcc's B-tree separates two leaves at the start of a range, and keeps that separator when the
 * range is removed. Before version 14.3, a later range that straddles the separator goes into the
 * lower leaf alone, so a search for its upper part fails and a throw aborts (gcc's PR 119151).
 *
 * So each range is looked up after it is registered. If its end is not found, it is registered
 * again in two parts that meet at the separator. Two are enough: no leaf is empty, so the gap
 * between two ranges has at most one separator, and a new one is never put inside a range. */
#include "runtime/jit/libgcc_tree.h"

#include "runtime/emit/frames.h"

/* The two fields of an FDE that say which code it covers. */
typedef struct code_extent {
    uint64_t start;
    uint64_t length;
} code_extent;

enum {
    FDE_EXTENT_AT = FDE_LENGTH_OF_CODE_AT - sizeof(uint64_t)
};

static code_extent read_extent(const uint8_t *record)
{
    code_extent extent;
    memcpy(&extent, record + FDE_EXTENT_AT, sizeof extent);
    return extent;
}

static void write_extent(uint8_t *record, uint64_t start, uint64_t end)
{
    memcpy(record + FDE_EXTENT_AT, &(code_extent){start, end - start}, sizeof(code_extent));
}

/* The first search in a registration allocates, so this also spares a signal handler that. */
static bool is_found(const libgcc_calls *calls, uint64_t address, const uint8_t *record)
{
    void *bases[3];
    return calls->find(address, bases) == record;
}

static uint64_t first_missed(const libgcc_calls *calls, uint64_t found, uint64_t missed,
                             const uint8_t *record)
{
    while (missed - found > 1) {
        uint64_t middle = found + (missed - found) / 2;
        if (is_found(calls, middle, record))
            found = middle;
        else
            missed = middle;
    }
    return missed;
}

/* Both parts share the FDE, so nothing is allocated. libgcc takes a part's position in the tree
 * from the FDE only as the part is added or removed, and the FDE is narrowed just for those calls.
 * Each part needs a key of its own: the first has the CIE's address, and the second the FDE's. */
void libgcc_tree_add(const libgcc_calls *calls, libgcc_tree_entry *entry, uint8_t *frames)
{
    uint8_t *record = frames + frames_record_size(frames);
    code_extent extent = read_extent(record);
    uint64_t start = extent.start, end = start + extent.length;
    entry->cut = 0;
    calls->add(frames, &entry->parts[0]);
    /* If the start is missed too, another JIT has registered these addresses, and no cut helps. */
    if (is_found(calls, end - 1, record) || !is_found(calls, start, record))
        return;
    entry->cut = first_missed(calls, start, end - 1, record);
    calls->remove(frames);
    write_extent(record, start, entry->cut);
    calls->add(frames, &entry->parts[0]);
    write_extent(record, entry->cut, end);
    calls->add(record, &entry->parts[1]);
    write_extent(record, start, end);
    is_found(calls, start, record);
    is_found(calls, end - 1, record);
}

void libgcc_tree_remove(const libgcc_calls *calls, libgcc_tree_entry *entry, uint8_t *frames)
{
    if (entry->cut) {
        uint8_t *record = frames + frames_record_size(frames);
        code_extent extent = read_extent(record);
        write_extent(record, entry->cut, extent.start + extent.length);
        calls->remove(record);
        write_extent(record, extent.start, entry->cut);
    }
    calls->remove(frames);
}
