#include "tools/index/merge.h"

#include "containers/keyed.h"
#include "containers/pages.h"
#include "containers/prefetch.h"
#include "tools/index/sources.h"
#include "tools/index/spelling.h"
#include "tools/system/workers.h"

enum {
    LOOKAHEAD = 8 /* records, whose text and names are fetched early */
};

typedef VECTOR(uint64_t) words;

typedef struct shard {
    _Alignas(64) VECTOR(name_record) names;
    map name_references; /* from a name's key to its hash, above 1 + its reference within the piece
                          */
    words symbols;       /* the piece */
    words keys;          /* with references within that piece */
    uint64_t symbol_count;
    uint64_t instance_count;
} shard;

/* What a worker uses for one shard after another. */
typedef struct workspace {
    _Alignas(64) words bytes;
    VECTOR(symbol_record) symbols;
    map indexes;         /* from a symbol's key to its index + 1 */
    VECTOR(size_t) ends; /* of each symbol's instances */
    VECTOR(stored_instance) instances;
    arena memory;
    bins keys;
} workspace;

typedef struct index_merge {
    const symbol_records *sets;
    unsigned workers;
    pieces pieces;
    stored_header header;
    index_piece names[SHARD_COUNT];
    shard shards[SHARD_COUNT];
    workspace benches[];
} index_merge;

static size_t words_of_name(size_t length)
{
    return (sizeof(stored_name) + length + REFERENCE_BYTES) / REFERENCE_BYTES;
}

static jitlamp_status measure_names(void *context, unsigned worker, size_t task,
                                    jitlamp_error *error)
{
    (void)worker;
    index_merge *merge = context;
    shard *shard = &merge->shards[task];
    size_t least = 0;
    for (unsigned set = 0; set < merge->workers; set++) {
        size_t count = bin_bytes(&merge->sets[set].names.shards[task]) / sizeof(name_record);
        least = count > least ? count : least;
    }
    if (!map_reserve(&shard->name_references, least) || !VECTOR_RESERVE(&shard->names, least))
        return FAIL_NO_MEMORY(error);
    pages_populate(shard->names.items, least * sizeof(name_record));
    for (unsigned set = 0; set < merge->workers; set++) {
        bin rest = merge->sets[set].names.shards[task];
        for (const name_record *name; (name = bin_pop(&rest, sizeof *name));) {
            uint64_t known = map_get(&shard->name_references, name->key);
            if (known)
                shard->names.items[known - 1].is_optional |= name->is_optional;
            else if (!VECTOR_PUSH(&shard->names, *name) ||
                     !map_put(&shard->name_references, name->key, shard->names.count))
                return FAIL_NO_MEMORY(error);
        }
    }
    name_record *names = shard->names.items;
    if (!keyed_sort(names, shard->names.count, sizeof *names))
        return FAIL_NO_MEMORY(error);
    uint64_t used = 0;
    for (size_t at = 0; at < shard->names.count; at++) {
        if (at + LOOKAHEAD < shard->names.count)
            prefetch_text(names[at + LOOKAHEAD].text);
        names[at].length = (uint32_t)strnlen(names[at].text, INT32_MAX);
        uint64_t hash = spelling_hash(names[at].text, names[at].length);
        map_slot_for(&shard->name_references, names[at].key)->value =
            hash << 32 | (uint32_t)(used + 1);
        used += words_of_name(names[at].length);
    }
    merge->names[task].size = used * REFERENCE_BYTES;
    return JITLAMP_OK;
}

/* A name's hash above its reference, or 0 for no name. */
static uint64_t find_name(const index_merge *merge, uint64_t key)
{
    unsigned shard = shard_of(key);
    uint64_t found = key ? map_get(&merge->shards[shard].name_references, key) : 0;
    return found ? found - 1 + merge->names[shard].offset / REFERENCE_BYTES : 0;
}

static void prefetch_name(const index_merge *merge, uint64_t key)
{
    map_prefetch(&merge->shards[shard_of(key)].name_references, key);
}

static jitlamp_status write_names(index_merge *merge, workspace *workspace, size_t task,
                                  jitlamp_error *error)
{
    const shard *shard = &merge->shards[task];
    if (!VECTOR_RESERVE(&workspace->bytes, merge->names[task].size / REFERENCE_BYTES))
        return FAIL_NO_MEMORY(error);
    uint64_t *next = workspace->bytes.items;
    for (size_t at = 0; at < shard->names.count; at++) {
        const name_record *name = &shard->names.items[at];
        if (at + LOOKAHEAD < shard->names.count) {
            prefetch_text(name[LOOKAHEAD].text);
            prefetch_name(merge, name[LOOKAHEAD].scope);
        }
        stored_name stored = {(reference)find_name(merge, name->scope), name->length & INT32_MAX,
                              name->is_optional};
        next[words_of_name(name->length) - 1] = 0;
        memcpy(mempcpy(next, &stored, sizeof stored), name->text, name->length);
        next += words_of_name(name->length);
    }
    return pieces_write(&merge->pieces, merge->names[task], workspace->bytes.items, error);
}

/* Leaves the shard's symbols on the bench, sorted. */
static bool gather_symbols(const index_merge *merge, workspace *workspace, size_t task)
{
    map *indexes = &workspace->indexes;
    map_clear(indexes);
    workspace->symbols.count = 0;
    for (unsigned set = 0; set < merge->workers; set++) {
        bin rest = merge->sets[set].symbols.shards[task];
        for (const symbol_record *symbol; (symbol = bin_pop(&rest, sizeof *symbol));)
            if (!map_get(indexes, symbol->key) &&
                !(map_put(indexes, symbol->key, 1) && VECTOR_PUSH(&workspace->symbols, *symbol)))
                return false;
    }
    if (!keyed_sort(workspace->symbols.items, workspace->symbols.count, sizeof(symbol_record)))
        return false;
    for (size_t at = 0; at < workspace->symbols.count; at++)
        map_slot_for(indexes, workspace->symbols.items[at].key)->value = at + 1;
    return true;
}

/* A counting sort by symbol. Symbol N's instances then run from ends[N + 1] to ends[N + 2]. Before
 * them lie any whose symbol was lost to a clash of keys. */
static bool gather_instances(const index_merge *merge, workspace *workspace, size_t task)
{
    const map *indexes = &workspace->indexes;
    size_t runs = workspace->symbols.count + 2;
    if (!VECTOR_RESERVE(&workspace->ends, runs))
        return false;
    size_t *ends = memset(workspace->ends.items, 0, runs * sizeof *ends);
    for (unsigned set = 0; set < merge->workers; set++) {
        bin rest = merge->sets[set].instances.shards[task];
        for (const instance_record *record; (record = bin_pop(&rest, sizeof *record));)
            ends[map_get(indexes, record->symbol)]++;
    }
    for (size_t at = 1; at < runs; at++)
        ends[at] += ends[at - 1];
    if (!VECTOR_RESERVE(&workspace->instances, ends[runs - 1] + 1))
        return false;
    for (unsigned set = 0; set < merge->workers; set++) {
        bin rest = merge->sets[set].instances.shards[task];
        for (const instance_record *record; (record = bin_pop(&rest, sizeof *record));)
            workspace->instances.items[--ends[map_get(indexes, record->symbol)]] =
                (stored_instance){record->address, (reference)find_name(merge, record->call_path),
                                  record->call_line};
    }
    return true;
}

/* Each unit that has a copy of an inline function may be given the address of the one kept. */
static bool settle_instances(stored_instance *instances, size_t *count)
{
    if (!keyed_sort(instances, *count, sizeof *instances))
        return false;
    size_t kept = 0;
    for (size_t first = 0, end; first < *count; first = end) {
        for (end = first + 1; end < *count && instances[end].address == instances[first].address;)
            end++;
        if (end - first > 1)
            qsort(instances + first, end - first, sizeof *instances, compare_instances);
        for (size_t at = first; at < end; at++)
            if (at == first || compare_instances(&instances[at], &instances[kept - 1]))
                instances[kept++] = instances[at];
    }
    *count = kept;
    return true;
}

static bool append_symbol(const index_merge *merge, shard *shard, const symbol_record *record,
                          stored_instance *instances, size_t count)
{
    uint64_t name = find_name(merge, record->name),
             linkage = find_name(merge, record->linkage_name);
    uint64_t here = shard->symbols.count, high = ~(uint64_t)UINT32_MAX;
    if (!settle_instances(instances, &count))
        return false;
    size_t size = (sizeof(stored_symbol) + count * sizeof *instances) / REFERENCE_BYTES;
    if (!VECTOR_RESERVE(&shard->symbols, size) ||
        !VECTOR_PUSH(&shard->keys, (name & high) | here) ||
        (linkage && (name ^ linkage) & high && !VECTOR_PUSH(&shard->keys, (linkage & high) | here)))
        return false;
    stored_symbol symbol = {
        (reference)name, (reference)linkage, (reference)find_name(merge, record->path),
        record->line,    record->kind,       (uint32_t)count};
    memcpy(mempcpy(shard->symbols.items + here, &symbol, sizeof symbol), instances,
           count * sizeof *instances);
    shard->symbols.count += size;
    shard->symbol_count++;
    shard->instance_count += count;
    return true;
}

static jitlamp_status build_symbols(void *context, unsigned worker, size_t task,
                                    jitlamp_error *error)
{
    index_merge *merge = context;
    workspace *workspace = &merge->benches[worker];
    shard *shard = &merge->shards[task];
    bool is_whole =
        gather_symbols(merge, workspace, task) && gather_instances(merge, workspace, task);
    const size_t *ends = workspace->ends.items;
    for (size_t at = 0; is_whole && at < workspace->symbols.count; at++) {
        const symbol_record *record = &workspace->symbols.items[at];
        if (at + LOOKAHEAD < workspace->symbols.count) {
            prefetch_name(merge, record[LOOKAHEAD].name);
            prefetch_name(merge, record[LOOKAHEAD].linkage_name);
        }
        is_whole = append_symbol(merge, shard, record, workspace->instances.items + ends[at + 1],
                                 ends[at + 2] - ends[at + 1]);
    }
    merge->header.symbols[task].size = shard->symbols.count * REFERENCE_BYTES;
    /* Writes to one file take turns, so they are spread among other work. */
    return is_whole ? write_names(merge, workspace, task, error) : FAIL_NO_MEMORY(error);
}

static jitlamp_status write_symbols(void *context, unsigned worker, size_t task,
                                    jitlamp_error *error)
{
    index_merge *merge = context;
    workspace *workspace = &merge->benches[worker];
    const shard *shard = &merge->shards[task];
    index_piece piece = merge->header.symbols[task];
    for (size_t at = 0; at < shard->keys.count; at++) {
        uint64_t key = shard->keys.items[at] + piece.offset / REFERENCE_BYTES;
        uint64_t *record = bins_add(&workspace->keys, key, sizeof key, &workspace->memory);
        if (!record)
            return FAIL_NO_MEMORY(error);
        *record = key;
    }
    return pieces_write(&merge->pieces, piece, shard->symbols.items, error);
}

static jitlamp_status write_keys(void *context, unsigned worker, size_t task, jitlamp_error *error)
{
    index_merge *merge = context;
    words *keys = &merge->benches[worker].bytes;
    index_piece piece = merge->header.keys[task];
    if (!VECTOR_RESERVE(keys, piece.size / sizeof(uint64_t)))
        return FAIL_NO_MEMORY(error);
    size_t count = 0;
    for (unsigned other = 0; other < merge->workers; other++) {
        bin rest = merge->benches[other].keys.shards[task];
        for (const uint64_t *key; (key = bin_pop(&rest, sizeof *key));)
            keys->items[count++] = *key;
    }
    return keyed_sort(keys->items, count, sizeof *keys->items)
               ? pieces_write(&merge->pieces, piece, keys->items, error)
               : FAIL_NO_MEMORY(error);
}

static jitlamp_status write_shards(index_merge *merge, jitlamp_error *error)
{
    stored_header *header = &merge->header;
    unsigned workers = merge->workers;
    jitlamp_status status = workers_run(workers, SHARD_COUNT, measure_names, merge, error);
    status = status ? status : pieces_reserve(&merge->pieces, merge->names, SHARD_COUNT, error);
    status = status ? status : workers_run(workers, SHARD_COUNT, build_symbols, merge, error);
    status = status ? status : pieces_reserve(&merge->pieces, header->symbols, SHARD_COUNT, error);
    status = status ? status : workers_run(workers, SHARD_COUNT, write_symbols, merge, error);
    for (size_t at = 0; at < SHARD_COUNT; at++) {
        header->symbol_count += merge->shards[at].symbol_count;
        header->instance_count += merge->shards[at].instance_count;
        for (unsigned worker = 0; worker < workers; worker++)
            header->keys[at].size += bin_bytes(&merge->benches[worker].keys.shards[at]);
    }
    status = status ? status : pieces_reserve(&merge->pieces, header->keys, SHARD_COUNT, error);
    return status ? status : workers_run(workers, SHARD_COUNT, write_keys, merge, error);
}

static void release(index_merge *merge)
{
    for (size_t at = 0; at < SHARD_COUNT; at++) {
        free(merge->shards[at].names.items);
        map_release(&merge->shards[at].name_references);
        free(merge->shards[at].symbols.items);
        free(merge->shards[at].keys.items);
    }
    for (unsigned worker = 0; worker < merge->workers; worker++) {
        workspace *workspace = &merge->benches[worker];
        free(workspace->bytes.items);
        free(workspace->symbols.items);
        map_release(&workspace->indexes);
        free(workspace->ends.items);
        free(workspace->instances.items);
        arena_release(&workspace->memory);
    }
    free(merge->pieces.checksums.items);
    free(merge);
}

jitlamp_status merge_records(const symbol_records *sets, unsigned workers, const search *search,
                             const output *output, jitlamp_error *error)
{
    size_t size = sizeof(index_merge) + workers * sizeof(workspace);
    index_merge *merge = aligned_alloc(_Alignof(struct index_merge), size);
    if (!merge)
        return FAIL_NO_MEMORY(error);
    memset(merge, 0, size);
    merge->sets = sets;
    merge->workers = workers;
    merge->pieces.output = output;
    memcpy(merge->header.magic, INDEX_MAGIC, sizeof INDEX_MAGIC);
    index_piece first = {.size = sizeof merge->header};
    jitlamp_status status = pieces_reserve(&merge->pieces, &first, 1, error);
    status = status ? status : write_shards(merge, error);
    status = status ? status : sources_write(&merge->pieces, search, &merge->header, error);
    status = status ? status : pieces_write(&merge->pieces, first, &merge->header, error);
    status = status ? status : pieces_finish(&merge->pieces, error);
    release(merge);
    return status;
}
