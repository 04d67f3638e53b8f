#include "tools/profile/code_changes.h"

#include <xxhash.h>

enum {
    STAMPED_BYTES = 64,
    /* For time_budget. Code that had no name the last time is unlikely to have one now. */
    NEW_CODE_PARTS = 5,
    UNNAMED_CODE_PARTS = 200
};

/* The bytes around the address, within its page. */
static uint64_t stamp_of(process *process, const code_use *use)
{
    uint8_t room[STAMPED_BYTES];
    uint64_t offset = use->address % SMALLEST_PAGE, half = STAMPED_BYTES / 2;
    uint64_t first = offset < half ? 0 : offset - half;
    uint64_t count = SMALLEST_PAGE - first < sizeof room ? SMALLEST_PAGE - first : sizeof room;
    cursor bytes = process_read_some(process, use->address - offset + first, room, count);
    return XXH3_64bits_withSeed(room, cursor_left(&bytes), use->record) | 1;
}

static bool lacks_name(generated *generated, const code_use *use)
{
    return use->needs_name && !jit_lists_stamp_at(&generated->lists, use->address) &&
           !generated_find_logged(generated, use->address);
}

static bool search_in_budget(generated *generated, time_budget *budget, int64_t parts)
{
    if (!time_budget_begin(budget))
        return false;
    bool has_changed = generated_search(generated);
    time_budget_end(budget, parts);
    return has_changed;
}

bool code_changes_check(code_changes *changes, generated *generated)
{
    process *process = generated->modules->loader.process;
    code_use *end = changes->uses.items + changes->uses.count;
    bool is_current = true, has_unnamed = false, has_new_unnamed = false;
    if (!changes->uses.count)
        return true;
    for (code_use *use = changes->uses.items; use < end; use++)
        use->record = generated_stamp_at(generated, use->address);
    generated_follow_logs(generated);
    for (code_use *use = changes->uses.items; use < end; use++) {
        uint64_t known = map_get(&changes->stamps, use->address), stamp = stamp_of(process, use);
        is_current &= !known || known == stamp;
        process_allocated(process, map_put(&changes->stamps, use->address, stamp));
        jit_lists_check(&generated->lists, process, use->address);
        if (lacks_name(generated, use)) {
            has_unnamed = true;
            has_new_unnamed |= known != stamp || use->record;
        }
    }
    if (has_new_unnamed)
        is_current &= !search_in_budget(generated, &changes->for_new_code, NEW_CODE_PARTS);
    else if (has_unnamed)
        is_current &= !search_in_budget(generated, &changes->for_unnamed_code, UNNAMED_CODE_PARTS);
    for (const code_use *use = changes->uses.items; use < end; use++)
        if (generated_stamp_at(generated, use->address) != use->record) {
            is_current = false;
            process_allocated(process, map_put(&changes->doubtful, use->address, 1));
        }
    return is_current;
}

void code_changes_release(code_changes *changes)
{
    free(changes->uses.items);
    map_release(&changes->doubtful);
    map_release(&changes->stamps);
}
