#include "tools/audit/check_unwind.h"

#include "containers/keyed.h"
#include "tools/audit/cfi_listing.h"
#include "tools/elf/relocate.h"
#include "tools/system/workers.h"

#include <jitlamp/derive.h>

enum {
    NOP = 0x90,
    MOST_PARTS = 64,
    MOST_ROUNDS = 16
};

/* FDEs that follow each other in the table, and make one function. */
typedef struct group {
    uint64_t entry;
    size_t first;
    size_t count;
    bool begins_as_at_a_call;
    unwind_fault fault;
    size_t instruction_count;
    size_t agreed_count;
} group;

typedef struct checker {
    const code_file *file;
    uint8_t **linked; /* for each section of an object */
    /* Of the table that is being checked. */
    cfi_listing listing;
    VECTOR(group) groups;
    /* Of both tables. */
    VECTOR(group) checked;
    spans covered;
} checker;

static const uint8_t *bytes_of(const checker *checker, const cfi_fde *fde)
{
    const elf_file *elf = checker->file->elf;
    const elf_section *section = elf_section_at(elf, fde->address);
    if (!section || !section_holds_code(section) ||
        fde->size > JITLAMP_DERIVE_MAX_CODE_BYTES / MOST_PARTS ||
        fde->size > section->address + section->size - fde->address)
        return NULL;
    const uint8_t *linked = checker->linked[section - elf->sections];
    return (linked ? linked : elf_cursor(elf, section).at) + (fde->address - section->address);
}

static bool is_as_at_a_call(const jitlamp_frame_rule *rule)
{
    return rule->kind == JITLAMP_RULE_CFA
               ? rule->reg == JITLAMP_X86_64_RSP && rule->value == 8
               : rule->kind == JITLAMP_RULE_RESTORED || rule->reg == JITLAMP_X86_64_RETURN_ADDRESS;
}

/* A landing pad cannot be at offset 0, so gcc puts a nop before one that begins a cold part, and
 * states the frame only after that. */
static bool begins_as_at_a_call(const checker *checker, cfi_fde fde, jitlamp_error *fault)
{
    stated_rules rules = {0};
    fde.size = fde.size > 1 && *bytes_of(checker, &fde) == NOP ? 2 : 1;
    cfi_append_rules(&checker->listing, &fde, 0, &rules, fault);
    bool is_so = true;
    for (size_t at = 0; at < rules.rules.count; at++)
        is_so &= is_as_at_a_call(&rules.rules.items[at]);
    free(rules.rules.items);
    return is_so;
}

/* As gcc and clang name the parts that they split off. */
static bool names_a_part(const char *name)
{
    const char *suffix = strrchr(name, '.');
    return suffix && (strstr(name, ".cold") || strstr(name, ".__part.") || !strcmp(suffix, ".eh"));
}

static bool is_named_function(const checker *checker, uint64_t address)
{
    const code_function *named = code_file_function_at(checker->file, address);
    return named && named->address == address && !names_a_part(named->name);
}

/* A compiler writes the record of a function's cold part right after the function's own. */
static bool joins_last_group(const checker *checker, size_t index, bool is_as_called)
{
    const cfi_fde *fdes = checker->listing.fdes.items, *fde = &fdes[index];
    const group *last =
        checker->groups.count ? &checker->groups.items[checker->groups.count - 1] : NULL;
    const code_function *named = code_file_function_at(checker->file, fde->address);
    if (!last || last->first + last->count != index || last->count == MOST_PARTS)
        return false;
    for (const cfi_fde *other = fdes + last->first; other < fde; other++)
        if (other->address < fde->address + fde->size &&
            fde->address < other->address + other->size)
            return false;
    return is_as_called ? named && names_a_part(named->name)
                        : !is_named_function(checker, fde->address);
}

static jitlamp_status form_groups(checker *checker, jitlamp_error *fault)
{
    fault->status = JITLAMP_OK;
    for (size_t index = 0; index < checker->listing.fdes.count && !fault->status; index++) {
        cfi_fde start = checker->listing.fdes.items[index];
        if (!bytes_of(checker, &start))
            continue;
        bool is_as_called = begins_as_at_a_call(checker, start, fault);
        if (joins_last_group(checker, index, is_as_called))
            checker->groups.items[checker->groups.count - 1].count++;
        else if (!VECTOR_PUSH(&checker->groups, (group){.entry = start.address,
                                                        .first = index,
                                                        .count = 1,
                                                        .begins_as_at_a_call = is_as_called}))
            (void)FAULT_NO_MEMORY(fault);
    }
    return fault->status;
}

/* A table that begins with a frame may be right, as for the loader's trampolines. It is checked
 * only in a named function whose returns show that it is entered by a call. */
static void record(const checker *checker, group *group, const jitlamp_range *ranges,
                   const jitlamp_derived *derived)
{
    group->instruction_count = derived->instruction_count;
    if (!group->begins_as_at_a_call &&
        !(derived->is_balanced && is_named_function(checker, ranges->start)))
        return;
    group->agreed_count = derived->agreed_count;
    if (!derived->dispute_count)
        return;
    uint64_t offset = derived->disputes->start;
    const jitlamp_range *range = ranges;
    for (; offset >= range->length; range++)
        offset -= range->length;
    group->fault =
        (unwind_fault){range->start + offset,      ranges->start,
                       derived->disputed_count,    derived->disputes->claimed,
                       derived->disputes->derived, checker->listing.table.section.is_debug_frame};
}

typedef VECTOR(jitlamp_call) calls;

/* A compiler knows which calls never return, and puts unrelated code after them. */
static bool add_dead_ends(const jitlamp_derived *derived, calls *dead_ends, jitlamp_error *fault)
{
    size_t before = dead_ends->count;
    for (size_t at = 0; at < derived->dispute_count; at++) {
        const jitlamp_dispute *dispute = &derived->disputes[at];
        jitlamp_call call = {.offset = dispute->previous_call, .never_returns = true};
        size_t rank = dead_ends->count;
        while (rank && dead_ends->items[rank - 1].offset > call.offset)
            rank--;
        if (call.offset == UINT32_MAX || (at && dispute[-1].end > call.offset) ||
            (rank && dead_ends->items[rank - 1].offset == call.offset))
            continue;
        if (!VECTOR_PUSH(dead_ends, call))
            return FAULT_NO_MEMORY(fault);
        memmove(dead_ends->items + rank + 1, dead_ends->items + rank,
                (dead_ends->count - 1 - rank) * sizeof call);
        dead_ends->items[rank] = call;
    }
    return dead_ends->count > before;
}

static void compare_with_code(const checker *checker, group *group, jitlamp_machine_code *code,
                              jitlamp_error *fault)
{
    calls dead_ends = {0};
    jitlamp_derived *derived;
    for (int round = 1; !fault->status && !jitlamp_derive(code, &derived, fault); round++) {
        bool is_settled = round == MOST_ROUNDS || !add_dead_ends(derived, &dead_ends, fault);
        if (is_settled)
            record(checker, group, code->ranges, derived);
        jitlamp_derived_destroy(derived);
        if (is_settled)
            break;
        code->calls = dead_ends.items;
        code->call_count = dead_ends.count;
    }
    free(dead_ends.items);
}

static jitlamp_status check_group(void *context, unsigned worker, size_t task, jitlamp_error *fault)
{
    (void)worker;
    checker *checker = context;
    group *group = &checker->groups.items[task];
    jitlamp_range ranges[MOST_PARTS];
    const void *bytes[MOST_PARTS];
    stated_rules rules = {0};
    uint32_t offset = 0;
    fault->status = JITLAMP_OK;
    for (size_t at = 0; at < group->count && !fault->status; at++) {
        const cfi_fde *fde = &checker->listing.fdes.items[group->first + at];
        ranges[at] = (jitlamp_range){fde->address, fde->size};
        bytes[at] = bytes_of(checker, fde);
        cfi_append_rules(&checker->listing, fde, offset, &rules, fault);
        offset += (uint32_t)fde->size;
    }
    jitlamp_machine_code code = {.size = sizeof code,
                                 .flags = JITLAMP_DERIVE_GUESS_JUMPS,
                                 .ranges = ranges,
                                 .range_count = group->count,
                                 .bytes = bytes,
                                 .claims = rules.rules.items,
                                 .claim_count = rules.rules.count};
    compare_with_code(checker, group, &code, fault);
    free(rules.rules.items);
    return fault->status;
}

static jitlamp_status check_table(checker *checker, unsigned threads, jitlamp_error *error)
{
    jitlamp_status status = form_groups(checker, error);
    if (!status)
        status =
            workers_run(workers_for(threads), checker->groups.count, check_group, checker, error);
    for (size_t at = 0; !status && at < checker->groups.count; at++)
        if (!VECTOR_PUSH(&checker->checked, checker->groups.items[at]))
            status = FAIL_NO_MEMORY(error);
    for (size_t at = 0; !status && at < checker->listing.fdes.count; at++) {
        const cfi_fde *fde = &checker->listing.fdes.items[at];
        if (!VECTOR_PUSH(&checker->covered,
                         (span){.start = fde->address, .end = fde->address + fde->size}))
            status = FAIL_NO_MEMORY(error);
    }
    return status;
}

/* The unwinder reads .eh_frame, and a debugger prefers .debug_frame. A program may have some of its
 * functions in each, or all of them in both. */
static jitlamp_status check_tables(checker *checker, unsigned threads, jitlamp_error *error)
{
    jitlamp_status status = JITLAMP_OK;
    for (int is_debug = 0; is_debug < 2 && !status; is_debug++) {
        checker->listing = (cfi_listing){0};
        checker->groups.count = 0;
        status = (is_debug ? cfi_list_debug_frame : cfi_list_eh_frame)(&checker->listing,
                                                                       checker->file, error);
        status = status ? status : check_table(checker, threads, error);
        cfi_listing_release(&checker->listing);
    }
    return status;
}

/* A function that both tables have counts once, and by the first that is wrong. */
static bool sum_up(checker *checker, unwind_audit *audit)
{
    group *all = checker->checked.items;
    size_t count = checker->checked.count;
    if (!keyed_sort(all, count, sizeof *all) || !spans_settle(&checker->covered, SPAN_SHORTEST))
        return false;
    for (size_t at = 0; at < count;) {
        const group *group = &all[at];
        for (; at < count && all[at].entry == group->entry; at++)
            if (!group->fault.instruction_count && all[at].fault.instruction_count)
                group = &all[at];
        audit->function_count += group->instruction_count > 0;
        audit->instruction_count += group->instruction_count;
        audit->agreed_count += group->agreed_count;
        audit->disputed_count += group->fault.instruction_count;
        if (group->fault.instruction_count && !VECTOR_PUSH(&audit->faults, group->fault))
            return false;
    }
    for (size_t at = 0; at < checker->file->functions.count; at++)
        audit->tableless_count +=
            !spans_find(&checker->covered, checker->file->functions.items[at].address);
    return keyed_sort(audit->faults.items, audit->faults.count, sizeof(unwind_fault));
}

/* A copy of an object's code in which direct jumps and calls have their targets. The relocations
 * that cannot be applied are those of data. NULL when memory has run out. */
static uint8_t *link_code(const elf_file *elf, const elf_section *section)
{
    uint8_t *bytes = malloc(section->size + 1);
    if (!bytes)
        return NULL;
    memcpy(bytes, elf_cursor(elf, section).at, section->size);
    (void)relocate(elf, section, bytes, section->size, section->address);
    return bytes;
}

jitlamp_status check_unwind(const code_file *file, unsigned threads, unwind_audit *audit,
                            jitlamp_error *error)
{
    const elf_file *elf = file->elf;
    checker checker = {.file = file,
                       .linked = (uint8_t **)calloc(elf->section_count, sizeof(uint8_t *))};
    jitlamp_status status = checker.linked ? JITLAMP_OK : FAIL_NO_MEMORY(error);
    for (uint32_t at = 0; !status && elf->type == ET_REL && at < elf->section_count; at++)
        if (section_holds_code(&elf->sections[at]) &&
            !(checker.linked[at] = link_code(elf, &elf->sections[at])))
            status = FAIL_NO_MEMORY(error);
    status = status ? status : check_tables(&checker, threads, error);
    if (!status && !checker.checked.count)
        status =
            FAIL(error, JITLAMP_ERROR_NOT_FOUND, "%s has no unwind tables for its code", elf->path);
    if (!status && !sum_up(&checker, audit))
        status = FAIL_NO_MEMORY(error);
    for (uint32_t at = 0; checker.linked && at < elf->section_count; at++)
        free(checker.linked[at]);
    free((void *)checker.linked);
    free(checker.groups.items);
    free(checker.checked.items);
    free(checker.covered.items);
    return status;
}
