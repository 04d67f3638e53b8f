#include "tools/index/claims.h"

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
static void *add_if_new(claims *claims, bins *bins, uint64_t key, size_t size, jitlamp_error *fault)
{
    if (key_set_has(&claims->seen, key))
        return NULL;
    void *record = key_set_add(&claims->seen, key) ? bins_add(bins, key, size, &claims->memory) : 0;
    if (!record)
        (void)FAULT_NO_MEMORY(fault);
    return record;
}

/* Only some copies of a namespace say that it is inline, so both kinds are kept. */
static void settle_name(claims *claims, const name_claim *name, jitlamp_error *fault)
{
    name_claim *record = name->key ? add_if_new(claims, &claims->names,
                                                name->key ^ name->is_optional, sizeof *name, fault)
                                   : NULL;
    if (!record)
        return;
    *record = *name;
    /* For a few bytes among the entries, the merge would bring their pages back into memory. */
    const contents *entries = &claims->program->dwarf->sections[SECTION_INFO];
    if ((uintptr_t)name->text - (uintptr_t)entries->data < entries->size) {
        const char *copy = arena_copy(&claims->memory, name->text, strlen(name->text));
        record->text = copy ? copy : name->text;
    }
}

static uint64_t add_name(claims *claims, name_claim name, jitlamp_error *fault)
{
    key_set_prefetch(&claims->seen, name.key);
    name_claim *oldest = &claims->waiting_names[claims->name_turn++ % WAITING_CLAIMS];
    settle_name(claims, oldest, fault);
    *oldest = name;
    return name.key;
}

uint64_t claim_name(claims *claims, uint64_t scope, const char *text, bool is_optional,
                    jitlamp_error *fault)
{
    uint64_t key = key_from(scope, number_of(claims->program, text));
    return add_name(claims, (name_claim){key, scope, text, 0, is_optional}, fault);
}

uint64_t claim_path(claims *claims, const char *path, jitlamp_error *fault)
{
    size_t length = strlen(path);
    uint64_t key = key_from(0, XXH3_64bits(path, length));
    if (key_set_has(&claims->seen, key))
        return key;
    const char *copy = arena_copy(&claims->memory, path, length);
    if (copy)
        return add_name(claims, (name_claim){.key = key, .text = copy}, fault);
    (void)FAULT_NO_MEMORY(fault);
    return key;
}

static void settle_symbol(claims *claims, const waiting_symbol *claim, jitlamp_error *fault)
{
    const found_symbol *found = &claim->symbol;
    symbol_claim *record =
        claim->key ? add_if_new(claims, &claims->symbols, claim->key, sizeof *record, fault) : NULL;
    if (!record)
        return;
    *record = (symbol_claim){claim->key,  claim->name, claim->linkage_name,
                             found->path, found->line, found->kind};
    add_name(claims, (name_claim){.key = claim->name, .scope = found->scope, .text = found->name},
             fault);
    if (claim->linkage_name)
        add_name(claims, (name_claim){.key = claim->linkage_name, .text = found->linkage_name},
                 fault);
}

uint64_t claim_symbol(claims *claims, const found_symbol *found, jitlamp_error *fault)
{
    uint64_t name = key_from(found->scope, number_of(claims->program, found->name));
    uint64_t linkage_name =
        found->linkage_name ? key_from(0, number_of(claims->program, found->linkage_name)) : 0;
    uint64_t place = hash_mix(found->path, (uint64_t)found->kind << 32 | found->line);
    uint64_t key = key_from(hash_mix(name, linkage_name), place);
    key_set_prefetch(&claims->seen, key);
    waiting_symbol *oldest = &claims->waiting_symbols[claims->symbol_turn++ % WAITING_CLAIMS];
    settle_symbol(claims, oldest, fault);
    *oldest = (waiting_symbol){key, *found, name, linkage_name};
    return key;
}

void claim_instance(claims *claims, instance_claim instance, jitlamp_error *fault)
{
    instance_claim *record =
        bins_add(&claims->instances, instance.symbol, sizeof instance, &claims->memory);
    if (record)
        *record = instance;
    else
        (void)FAULT_NO_MEMORY(fault);
}

void claims_finish(claims *claims, jitlamp_error *fault)
{
    for (size_t at = 0; at < WAITING_CLAIMS; at++)
        settle_symbol(claims, &claims->waiting_symbols[at], fault);
    for (size_t at = 0; at < WAITING_CLAIMS; at++)
        settle_name(claims, &claims->waiting_names[at], fault);
    key_set_release(&claims->seen);
}

void claims_release(claims *claims)
{
    key_set_release(&claims->seen);
    arena_release(&claims->memory);
}
