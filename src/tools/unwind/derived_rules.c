#include "tools/unwind/derived_rules.h"

#include "containers/keyed.h"
#include "format/dwarf.h"

#include <jitlamp/derive.h>

#include <xxhash.h>

enum {
    NAMES_AHEAD = 16,
    LONGEST_NAME = 4096, /* of those bytes that tell functions apart */
    ROWS_BETWEEN_MARKS = 256,
    FARTHEST_PROLOGUE = 16 << 10, /* before an address in code that has no symbol */
    LONGEST_PROLOGUE = 16
};

typedef VECTOR(jitlamp_range) code_ranges;

/* A function, or a cold part of one. */
typedef struct code_part {
    uint64_t key; /* a hash of the function's name */
    const loaded_symbol *symbol;
} code_part;

typedef struct part_list {
    size_t count;
    code_part parts[]; /* by key */
} part_list;

/* The state before a row, so that finding an address never replays a whole function. */
typedef struct mark {
    uint64_t offset;
    frame_rules rules;
} mark;

/* The DWARF expression for a CFA that is found through a pointer. */
typedef struct __attribute__((packed)) cfa_expression {
    uint8_t base[3];
    int32_t slot;
    uint8_t load[3];
    int32_t offset;
    uint8_t add;
} cfa_expression;

typedef struct derived_function {
    code_ranges ranges;
    jitlamp_derived *derived;
    VECTOR(mark) marks;
    cfa_expression *expressions; /* for each row; NULL if none is a JITLAMP_RULE_CFA_INDIRECT */
    const char *failure;
} derived_function;

/* gcc, clang and jitlamp all name a function's other ranges NAME.cold, perhaps with a number. */
static const char *cold_suffix(const char *name)
{
    size_t length = strnlen(name, LONGEST_NAME);
    const char *dot = memchr(name, '.', length); /* which most names lack */
    const char *suffix =
        dot ? memmem(dot, length - (size_t)(dot - name), ".cold", strlen(".cold")) : NULL;
    return suffix && (!suffix[strlen(".cold")] || suffix[strlen(".cold")] == '.') ? suffix : NULL;
}

static uint64_t key_of(const char *name)
{
    const char *suffix = cold_suffix(name);
    return XXH3_64bits(name, suffix ? (size_t)(suffix - name) : strnlen(name, LONGEST_NAME));
}

/* NULL when memory has run out. */
static const part_list *list_parts(module *module, const symbol_table *table)
{
    if (module->parts)
        return module->parts;
    size_t count = table->symbols.count;
    part_list *list = calloc(1, sizeof *list + count * sizeof(code_part));
    if (!list)
        return NULL;
    for (; list->count < count; list->count++) {
        const loaded_symbol *symbol = &table->symbols.items[list->count];
        /* The symbols are in address order, and their names in none. */
        prefetch_text(symbol[list->count + NAMES_AHEAD < count ? NAMES_AHEAD : 0].name);
        list->parts[list->count] = (code_part){key_of(symbol->name), symbol};
    }
    if (keyed_sort(list->parts, count, sizeof(code_part)))
        return module->parts = list;
    free(list);
    return NULL;
}

/* The entry point's range comes first. Where functions share a name, their cold parts cannot be
 * told apart, and are left out. */
static size_t find_parts(const part_list *list, const loaded_symbol *own,
                         const loaded_symbol *parts[JITLAMP_MAX_RANGES])
{
    uint64_t key = key_of(own->name);
    const code_part *all = list->parts;
    size_t end = keyed_rank(all, list->count, sizeof *all, key), count = 1, entries = 0;
    for (size_t at = end; at && all[at - 1].key == key && entries < 2; at--) {
        if (!cold_suffix(all[at - 1].symbol->name)) {
            parts[0] = all[at - 1].symbol;
            entries++;
        } else if (count < JITLAMP_MAX_RANGES) {
            parts[count++] = all[at - 1].symbol;
        } else {
            entries = 2;
        }
    }
    if (entries == 1)
        return count;
    parts[0] = own;
    return !cold_suffix(own->name);
}

static bool make_expressions(derived_function *function)
{
    const jitlamp_details *details = function->derived->details;
    jitlamp_frame_rule cfa = {0, JITLAMP_RULE_CFA, JITLAMP_X86_64_RSP, sizeof(uint64_t)};
    for (size_t at = 0; at < details->rule_count; at++) {
        jitlamp_frame_rule row = details->rules[at];
        cfa = row.kind == JITLAMP_RULE_CFA ? row : cfa;
        if (row.kind != JITLAMP_RULE_CFA_INDIRECT)
            continue;
        if (!function->expressions)
            function->expressions = calloc(details->rule_count, sizeof(cfa_expression));
        if (!function->expressions)
            return false;
        function->expressions[at] =
            (cfa_expression){{(uint8_t)(DW_OP_breg0 + cfa.reg), 0, DW_OP_const4s},
                             cfa.value,
                             {DW_OP_plus, DW_OP_deref, DW_OP_const4s},
                             row.value,
                             DW_OP_plus};
    }
    return true;
}

static register_rule saved_from(uint16_t base, uint64_t offset)
{
    return (register_rule){RULE_FROM_REGISTER, .is_in_memory = true, .reg = base, .offset = offset};
}

static void apply(frame_rules *rules, const derived_function *function, size_t index)
{
    const jitlamp_frame_rule *row = &function->derived->details->rules[index];
    uint64_t value = (uint64_t)(int64_t)row->value;
    if (row->reg >= MOST_REGISTERS)
        return;
    register_rule *rule = &rules->registers[row->reg];
    if (row->kind == JITLAMP_RULE_CFA)
        rules->cfa = (register_rule){RULE_FROM_REGISTER, .reg = row->reg, .offset = value};
    else if (row->kind == JITLAMP_RULE_CFA_INDIRECT)
        rules->cfa = (register_rule){RULE_EXPRESSION, .expression_size = sizeof(cfa_expression),
                                     .expression = (const uint8_t *)&function->expressions[index]};
    else if (row->kind == JITLAMP_RULE_SAVED_AT_SP)
        *rule = saved_from(JITLAMP_X86_64_RSP, value);
    else if (row->kind == JITLAMP_RULE_SAVED_AT_FP)
        *rule = saved_from(JITLAMP_X86_64_RBP, value);
    else if (row->kind == JITLAMP_RULE_SAVED)
        *rule = (register_rule){RULE_FROM_CFA, .is_in_memory = true, .offset = value};
    else if (row->kind == JITLAMP_RULE_IN_REGISTER)
        *rule = (register_rule){RULE_FROM_REGISTER, .reg = (uint16_t)value};
    else if (row->kind == JITLAMP_RULE_RESTORED)
        *rule = frame_rules_at_call(&cpu_x86_64).registers[row->reg];
    else
        *rule = (register_rule){.kind = RULE_LOST};
}

static bool make_marks(derived_function *function)
{
    const jitlamp_details *details = function->derived->details;
    mark state = {0, frame_rules_at_call(&cpu_x86_64)};
    for (size_t at = 0;; at++) {
        if (at % ROWS_BETWEEN_MARKS == 0 && !VECTOR_PUSH(&function->marks, state))
            return false;
        if (at == details->rule_count)
            return true;
        apply(&state.rules, function, at);
        state.offset = details->rules[at].offset;
    }
}

/* Returns why it could not, or NULL. */
static const char *analyse(derived_function *function, modules *modules, uint8_t *bytes)
{
    const void *starts[JITLAMP_MAX_RANGES];
    const jitlamp_range *ranges = function->ranges.items;
    for (size_t at = 0; at < function->ranges.count; bytes += ranges[at++].length) {
        starts[at] = bytes;
        if (!modules_read_code(modules, ranges[at].start, bytes, ranges[at].length))
            return "its instructions cannot be read";
    }
    jitlamp_machine_code code = {.size = sizeof code,
                                 .flags = JITLAMP_DERIVE_GUESS_JUMPS,
                                 .ranges = ranges,
                                 .range_count = function->ranges.count,
                                 .bytes = starts};
    jitlamp_status status = jitlamp_derive(&code, &function->derived, NULL);
    bool has_memory = status ? status != JITLAMP_ERROR_NO_MEMORY
                             : make_expressions(function) && make_marks(function);
    return process_allocated(modules->loader.process, has_memory) && !status
               ? NULL
               : "its ranges are damaged";
}

static const char *derive(deriver *deriver, derived_function *function, modules *modules)
{
    uint64_t size = 0, most = JITLAMP_DERIVE_MAX_CODE_BYTES + modules->loader.process->memory_size;
    for (size_t at = 0; at < function->ranges.count; at++)
        size += function->ranges.items[at].length;
    if (size > JITLAMP_DERIVE_MAX_CODE_BYTES || (deriver->bytes_analysed += size) > most)
        return "it is too large to analyse";
    uint8_t *bytes = malloc(size + 1);
    const char *failure =
        process_allocated(modules->loader.process, bytes) ? analyse(function, modules, bytes) : "";
    free(bytes);
    return failure;
}

/* A relocatable object's sections each have a bias of their own, so there only the parts in the
 * section of `code` are known. */
static bool list_ranges(code_ranges *ranges, const loaded_symbol *const *parts, size_t count,
                        uint64_t address, module_address code)
{
    const elf_file *elf = code.module->elf;
    for (size_t at = 0; at < count; at++) {
        jitlamp_range range = {parts[at]->address + address - code.address, parts[at]->size};
        bool is_placed = elf->type != ET_REL || elf_section_at(elf, parts[at]->address) ==
                                                    elf_section_at(elf, code.address);
        if (!is_placed || !range.length || range.length > JITLAMP_DERIVE_MAX_CODE_BYTES) {
            if (!at)
                return true;
        } else if (!VECTOR_PUSH(ranges, range)) {
            return false;
        }
    }
    return true;
}

/* The function with this first range, which is added if it is new. NULL when memory has run out. */
static derived_function *function_for(deriver *deriver, process *process, jitlamp_range first,
                                      bool *is_new)
{
    uint64_t key = hash_mix(first.start, first.length), number = map_get(&deriver->numbers, key);
    *is_new =
        !number &&
        process_allocated(process, VECTOR_PUSH(&deriver->functions, (derived_function){0}) &&
                                       map_put(&deriver->numbers, key, deriver->functions.count));
    number = *is_new ? deriver->functions.count : number;
    return number ? &deriver->functions.items[number - 1] : NULL;
}

static derived_function *function_at(deriver *deriver, modules *modules, uint64_t address,
                                     module_address code)
{
    process *process = modules->loader.process;
    jitlamp_error fault = {0};
    const symbol_table *table = symbolizer_symbols(code.module->symbolizer, &fault);
    const loaded_symbol *own =
        process_allocated(process, table) ? symbol_table_find(table, code.address) : NULL;
    module *file = code.module->original ? code.module->original : code.module;
    const part_list *list = own ? list_parts(file, table) : NULL;
    if (!own || !process_allocated(process, list))
        return NULL;
    const loaded_symbol *parts[JITLAMP_MAX_RANGES];
    size_t count = find_parts(list, own, parts);
    if (!count)
        return NULL;
    bool is_new;
    jitlamp_range first = {parts[0]->address + address - code.address, parts[0]->size};
    derived_function *function = function_for(deriver, process, first, &is_new);
    if (is_new &&
        process_allocated(process, list_ranges(&function->ranges, parts, count, address, code)))
        function->failure = derive(deriver, function, modules);
    return function;
}

static frame_rules rules_at(const derived_function *function, uint64_t offset)
{
    const jitlamp_details *details = function->derived->details;
    size_t index =
        keyed_rank(function->marks.items, function->marks.count, sizeof(mark), offset) - 1;
    frame_rules rules = function->marks.items[index].rules;
    for (size_t at = index * ROWS_BETWEEN_MARKS;
         at < details->rule_count && details->rules[at].offset <= offset; at++)
        apply(&rules, function, at);
    return rules;
}

static const char *find_rules(const derived_function *function, uint64_t address,
                              frame_rules *rules)
{
    uint64_t offset = 0;
    for (size_t at = 0; function && at < function->ranges.count; at++) {
        jitlamp_range range = function->ranges.items[at];
        if (address - range.start >= range.length) {
            offset += range.length;
            continue;
        }
        if (function->failure || !function->marks.count)
            return function->failure ? function->failure : "";
        *rules = rules_at(function, offset + address - range.start);
        return rules->registers[cpu_x86_64.return_address].kind == RULE_LOST
                   ? "its frame cannot be followed to there"
                   : NULL;
    }
    return "the extent of its function is unknown";
}

static const char *const other_cpu = "they can be derived only on x86-64";

const char *deriver_find(deriver *deriver, modules *modules, uint64_t address, module_address code,
                         frame_rules *rules)
{
    return modules->loader.process->cpu == &cpu_x86_64
               ? find_rules(function_at(deriver, modules, address, code), address, rules)
               : other_cpu;
}

const char *deriver_find_in_range(deriver *deriver, modules *modules, jitlamp_range range,
                                  uint64_t address, frame_rules *rules)
{
    process *process = modules->loader.process;
    if (process->cpu != &cpu_x86_64)
        return other_cpu;
    bool is_new;
    derived_function *function = function_for(deriver, process, range, &is_new);
    if (is_new && process_allocated(process, VECTOR_PUSH(&function->ranges, range)))
        function->failure = derive(deriver, function, modules);
    return find_rules(function, address, rules);
}

/* How many bytes of code, up to `most`, can be read in one piece before an address or from it on.
 */
static size_t count_readable(modules *modules, uint64_t address, size_t most, bool is_before)
{
    uint8_t bytes[2 * FARTHEST_PROLOGUE];
    size_t count = 0;
    for (size_t step = most; step && count < most; step /= 2) {
        size_t tried = count + step;
        uint64_t start = is_before ? address - tried : address;
        if (modules_is_code(modules, is_before ? start : start + tried - 1) &&
            modules_read_code(modules, start, bytes, tried))
            count = tried;
    }
    return count;
}

/* The address of the `push rbp` before the nearest `mov rbp, rsp`, or 0. */
static uint64_t find_prologue(modules *modules, uint64_t address)
{
    uint8_t bytes[FARTHEST_PROLOGUE];
    size_t count = count_readable(modules, address, sizeof bytes, true);
    if (!modules_read_code(modules, address - count, bytes, count))
        return 0;
    for (size_t at = count > 3 ? count - 3 : 0; at; at--) {
        if (memcmp(bytes + at, "\x48\x89\xe5", 3) != 0 &&
            memcmp(bytes + at, "\x48\x8b\xec", 3) != 0)
            continue;
        for (size_t back = 1; back <= at && back <= LONGEST_PROLOGUE; back++)
            if (bytes[at - back] == 0x55)
                return address - count + at - back;
    }
    return 0;
}

bool deriver_finds_frame_pointer(deriver *deriver, modules *modules, uint64_t address)
{
    jitlamp_range range = {.start = find_prologue(modules, address)};
    frame_rules rules;
    range.length = range.start
                       ? count_readable(modules, range.start, (size_t)2 * FARTHEST_PROLOGUE, false)
                       : 0;
    if (!range.length || deriver_find_in_range(deriver, modules, range, address, &rules))
        return false;
    return rules.cfa.reg == cpu_x86_64.frame_pointer;
}

jitlamp_range deriver_symbol_range(modules *modules, uint64_t address, module_address code)
{
    jitlamp_error fault = {0};
    const symbol_table *table = symbolizer_symbols(code.module->symbolizer, &fault);
    const loaded_symbol *own = process_allocated(modules->loader.process, table)
                                   ? symbol_table_find(table, code.address)
                                   : NULL;
    return own ? (jitlamp_range){address - code.address + own->address, own->size}
               : (jitlamp_range){0};
}

void deriver_release(deriver *deriver)
{
    for (size_t at = 0; at < deriver->functions.count; at++) {
        derived_function *function = &deriver->functions.items[at];
        jitlamp_derived_destroy(function->derived);
        free(function->ranges.items);
        free(function->marks.items);
        free(function->expressions);
    }
    free(deriver->functions.items);
    map_release(&deriver->numbers);
}
