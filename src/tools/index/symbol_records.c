#include "tools/index/symbol_records.h"

/* The same string has the same number, unless the program holds it twice. */
static uint64_t number_of(const program *program, const char *string)
{
    const dwarf_file *files[] = {program->dwarf, program->alternate};
    for (uint64_t at = 0; at < 2 && files[at]; at++) {
        const contents *strings = &files[at]->sections[SECTION_STR];
        uint64_t offset = (uintptr_t)string - (uintptr_t)strings->data;
        if (offset < strings->size)
            return (at + 1) << 60 | offset;
    }
    return XXH3_64bits(string, strlen(string));
}

static uint64_t key_from(uint64_t first, uint64_t second)
{
    uint64_t key = hash_mix(first, second);
    return key > 1 ? key : 2;
}

/* Room for the record, if its key is new. */
static void *add_if_new(symbol_records *records, bins *bins, uint64_t key, size_t size,
                        jitlamp_error *fault)
{
    if (key_set_has(&records->seen, key))
        return NULL;
    void *record =
        key_set_add(&records->seen, key) ? bins_add(bins, key, size, &records->memory) : 0;
    if (!record)
        (void)FAULT_NO_MEMORY(fault);
    return record;
}

/* Only some copies of a namespace say that it is inline, so both kinds are kept. */
static void settle_name(symbol_records *records, const name_record *name, jitlamp_error *fault)
{
    name_record *record = name->key ? add_if_new(records, &records->names,
                                                 name->key ^ name->is_optional, sizeof *name, fault)
                                    : NULL;
    if (!record)
        return;
    *record = *name;
    /* For a few bytes among the entries, the merge would bring their pages back into memory. */
    const contents *entries = &records->program->dwarf->sections[SECTION_INFO];
    if ((uintptr_t)name->text - (uintptr_t)entries->data < entries->size) {
        const char *copy = arena_copy(&records->memory, name->text, strlen(name->text));
        record->text = copy ? copy : name->text;
    }
}

static uint64_t add_name(symbol_records *records, name_record name, jitlamp_error *fault)
{
    key_set_prefetch(&records->seen, name.key);
    name_record *oldest = &records->waiting_names[records->name_turn++ % WAITING_RECORDS];
    settle_name(records, oldest, fault);
    *oldest = name;
    return name.key;
}

uint64_t records_add_name(symbol_records *records, uint64_t scope, const char *text,
                          bool is_optional, jitlamp_error *fault)
{
    uint64_t key = key_from(scope, number_of(records->program, text));
    return add_name(records, (name_record){key, scope, text, 0, is_optional}, fault);
}

uint64_t records_add_path(symbol_records *records, const char *path, jitlamp_error *fault)
{
    size_t length = strlen(path);
    uint64_t key = key_from(0, XXH3_64bits(path, length));
    if (key_set_has(&records->seen, key))
        return key;
    const char *copy = arena_copy(&records->memory, path, length);
    if (copy)
        return add_name(records, (name_record){.key = key, .text = copy}, fault);
    (void)FAULT_NO_MEMORY(fault);
    return key;
}

static void settle_symbol(symbol_records *records, const waiting_symbol *waiting,
                          jitlamp_error *fault)
{
    const found_symbol *found = &waiting->symbol;
    symbol_record *record =
        waiting->key ? add_if_new(records, &records->symbols, waiting->key, sizeof *record, fault)
                     : NULL;
    if (!record)
        return;
    *record = (symbol_record){waiting->key, waiting->name, waiting->linkage_name,
                              found->path,  found->line,   found->kind};
    add_name(records,
             (name_record){.key = waiting->name, .scope = found->scope, .text = found->name},
             fault);
    if (waiting->linkage_name)
        add_name(records, (name_record){.key = waiting->linkage_name, .text = found->linkage_name},
                 fault);
}

uint64_t records_add_symbol(symbol_records *records, const found_symbol *found,
                            jitlamp_error *fault)
{
    uint64_t name = key_from(found->scope, number_of(records->program, found->name));
    uint64_t linkage_name =
        found->linkage_name ? key_from(0, number_of(records->program, found->linkage_name)) : 0;
    uint64_t source = hash_mix(found->path, (uint64_t)found->kind << 32 | found->line);
    uint64_t key = key_from(hash_mix(name, linkage_name), source);
    key_set_prefetch(&records->seen, key);
    waiting_symbol *oldest = &records->waiting_symbols[records->symbol_turn++ % WAITING_RECORDS];
    settle_symbol(records, oldest, fault);
    *oldest = (waiting_symbol){key, *found, name, linkage_name};
    return key;
}

void records_add_instance(symbol_records *records, instance_record instance, jitlamp_error *fault)
{
    instance_record *record =
        bins_add(&records->instances, instance.symbol, sizeof instance, &records->memory);
    if (record)
        *record = instance;
    else
        (void)FAULT_NO_MEMORY(fault);
}

void records_finish(symbol_records *records, jitlamp_error *fault)
{
    for (size_t at = 0; at < WAITING_RECORDS; at++)
        settle_symbol(records, &records->waiting_symbols[at], fault);
    for (size_t at = 0; at < WAITING_RECORDS; at++)
        settle_name(records, &records->waiting_names[at], fault);
    key_set_release(&records->seen);
}

void records_release(symbol_records *records)
{
    key_set_release(&records->seen);
    arena_release(&records->memory);
}
