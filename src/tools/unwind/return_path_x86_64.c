/* Each register holds a value in terms of the registers at the start. An instruction that is not
 * understood makes whatever it writes unknown. Paths that cross no call are tried first. */
#include "tools/unwind/return_path.h"

#include <Zydis/Zydis.h>

enum {
    REGISTER_COUNT = 16,
    CONSTANT = REGISTER_COUNT, /* as a base, it is zero */
    UNKNOWN,
    RAX = JITLAMP_X86_64_RAX,
    RBP = JITLAMP_X86_64_RBP,
    RSP = JITLAMP_X86_64_RSP,
    EXIT_THREAD = 60,
    MOST_SLOTS = 32,
    MOST_WAITING = 48,
    MOST_INSTRUCTIONS = 8192,
    MOST_CALLEES = 64
};

/* What `base` had at the start, plus `offset`; or the word that memory then had there. */
typedef struct value {
    uint8_t base;
    bool is_loaded;
    int64_t offset;
} value;

typedef struct stack_slot {
    value address;
    value content;
} stack_slot;

typedef struct path {
    uint64_t pc;
    value registers[REGISTER_COUNT];
    stack_slot slots[MOST_SLOTS]; /* that it has written */
    size_t slot_count;
    bool has_crossed_call;
    bool is_after_call;  /* and has run nothing since */
    value stack_at_call; /* at a call that may never return */
} path;

typedef struct path_stack {
    path paths[MOST_WAITING];
    size_t count;
} path_stack;

typedef struct path_search {
    modules *modules;
    uint64_t function_end;
    bool is_strict; /* every call on a path may be its function's last instruction, not just the
                       latest */
    ZydisDecoder decoder;
    ZydisDecodedInstruction instruction;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
    map visited;
    path_stack branches;
    path_stack after_calls;
} path_search;

static const value unknown = {.base = UNKNOWN};

static bool are_equal(value one, value other)
{
    return one.base == other.base && one.is_loaded == other.is_loaded && one.offset == other.offset;
}

static bool is_address(value value)
{
    return value.base < REGISTER_COUNT && !value.is_loaded;
}

static value plus(value value, int64_t more)
{
    return is_address(value) && !__builtin_add_overflow(value.offset, more, &value.offset)
               ? value
               : unknown;
}

/* DWARF's number for the register that this one is a part of, or UNKNOWN. */
static unsigned number_of(ZydisRegister reg)
{
    static const uint8_t numbers[] = {0, 2, 1, 3, 7, 6, 4, 5, 8, 9, 10, 11, 12, 13, 14, 15};
    reg = ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, reg);
    return reg >= ZYDIS_REGISTER_RAX && reg <= ZYDIS_REGISTER_R15
               ? numbers[reg - ZYDIS_REGISTER_RAX]
               : UNKNOWN;
}

static stack_slot *slot_at(path *path, value address)
{
    for (size_t at = 0; at < path->slot_count; at++)
        if (are_equal(path->slots[at].address, address))
            return &path->slots[at];
    return NULL;
}

static value load(path *path, value address)
{
    const stack_slot *written = slot_at(path, address);
    return written               ? written->content
           : is_address(address) ? (value){address.base, true, address.offset}
                                 : unknown;
}

/* With no room to remember it, the path is given up by losing its stack pointer. */
static void store(path *path, value address, value content)
{
    stack_slot *written = slot_at(path, address);
    if (written)
        written->content = content;
    else if (is_address(address) && path->slot_count < MOST_SLOTS)
        path->slots[path->slot_count++] = (stack_slot){address, content};
    else if (is_address(address))
        path->registers[RSP] = path->registers[RBP] = unknown;
}

static value address_of(const path *path, const ZydisDecodedOperand *operand)
{
    unsigned base = number_of(operand->mem.base);
    return base == UNKNOWN || operand->mem.index || operand->mem.segment == ZYDIS_REGISTER_FS ||
                   operand->mem.segment == ZYDIS_REGISTER_GS
               ? unknown
               : plus(path->registers[base], operand->mem.disp.value);
}

static value get(path *path, const ZydisDecodedOperand *operand)
{
    if (operand->type == ZYDIS_OPERAND_TYPE_IMMEDIATE)
        return (value){CONSTANT, false, operand->imm.value.s};
    if (operand->size != 64)
        return unknown;
    if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY)
        return load(path, address_of(path, operand));
    unsigned number = number_of(operand->reg.value);
    return number == UNKNOWN ? unknown : path->registers[number];
}

/* Code spills far more than it saves, so a new slot is kept only for a value of the caller's. */
static void put(path *path, const ZydisDecodedOperand *operand, value content)
{
    content = operand->size == 64 || content.base == CONSTANT ? content : unknown;
    if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY) {
        value address = address_of(path, operand);
        bool is_saved = is_address(content) && cpu_x86_64.preserved >> content.base & 1;
        if (slot_at(path, address) || (is_saved && (address.base == RSP || address.base == RBP)))
            store(path, address, content);
    } else if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER &&
               number_of(operand->reg.value) != UNKNOWN) {
        path->registers[number_of(operand->reg.value)] = content;
    }
}

static void push(path *path, value content)
{
    path->registers[RSP] = plus(path->registers[RSP], -8);
    store(path, path->registers[RSP], content);
}

static value pop(path *path)
{
    value content = load(path, path->registers[RSP]);
    path->registers[RSP] = plus(path->registers[RSP], 8);
    return content;
}

static void execute(const path_search *search, path *path)
{
    const ZydisDecodedOperand *first = &search->operands[0], *second = &search->operands[1];
    ZydisMnemonic mnemonic = search->instruction.mnemonic;
    bool is_wide = search->instruction.operand_width == 64;
    bool adds = (mnemonic == ZYDIS_MNEMONIC_ADD || mnemonic == ZYDIS_MNEMONIC_SUB) &&
                second->type == ZYDIS_OPERAND_TYPE_IMMEDIATE;
    if (mnemonic == ZYDIS_MNEMONIC_MOV) {
        put(path, first, get(path, second));
    } else if (mnemonic == ZYDIS_MNEMONIC_LEA) {
        put(path, first, address_of(path, second));
    } else if (adds) {
        int64_t amount = second->imm.value.s;
        put(path, first, plus(get(path, first), mnemonic == ZYDIS_MNEMONIC_ADD ? amount : -amount));
    } else if (mnemonic == ZYDIS_MNEMONIC_PUSH && is_wide) {
        push(path, get(path, first));
    } else if (mnemonic == ZYDIS_MNEMONIC_POP && is_wide) {
        put(path, first, pop(path));
    } else if (mnemonic == ZYDIS_MNEMONIC_LEAVE) {
        path->registers[RSP] = path->registers[RBP];
        path->registers[RBP] = pop(path);
    } else {
        for (size_t at = 0; at < search->instruction.operand_count; at++)
            if (search->operands[at].actions & ZYDIS_OPERAND_ACTION_MASK_WRITE)
                put(path, &search->operands[at], unknown);
    }
}

static void cross_call(path *path)
{
    for (unsigned number = 0; number < REGISTER_COUNT; number++)
        if (number != RSP && !(cpu_x86_64.preserved >> number & 1))
            path->registers[number] = unknown;
    path->has_crossed_call = path->is_after_call = true;
}

/* Notes that the call just crossed may never return. A strict search keeps the highest stack. */
static void doubt_call(const path_search *search, path *path)
{
    value now = path->registers[RSP], before = path->stack_at_call;
    if (!search->is_strict || !is_address(before) ||
        (is_address(now) && (now.base != before.base || now.offset > before.offset)))
        path->stack_at_call = now;
}

static void put_off(path_stack *stack, const path *path, uint64_t pc)
{
    if (stack->count == MOST_WAITING)
        return;
    stack->paths[stack->count] = *path;
    stack->paths[stack->count++].pc = pc;
}

static register_rule rule_for(value content, value cfa)
{
    if (content.base >= REGISTER_COUNT)
        return (register_rule){.kind = RULE_LOST};
    if (content.is_loaded && content.base == cfa.base)
        return (register_rule){RULE_FROM_CFA, .is_in_memory = true,
                               .offset = (uint64_t)content.offset - (uint64_t)cfa.offset};
    return (register_rule){RULE_FROM_REGISTER, .is_in_memory = content.is_loaded,
                           .reg = content.base, .offset = (uint64_t)content.offset};
}

/* After a call that never returns comes another function, which seems to return with the stack as
 * it was at the call. No function that keeps the stack aligned does that. */
static path_result take_return(path *path, frame_rules *rules)
{
    value top = path->registers[RSP], target = pop(path), cfa = path->registers[RSP];
    if (!is_address(cfa) || target.base >= REGISTER_COUNT || are_equal(top, path->stack_at_call))
        return PATH_UNKNOWN;
    *rules =
        (frame_rules){.cfa = {RULE_FROM_REGISTER, .reg = cfa.base, .offset = (uint64_t)cfa.offset}};
    for (unsigned number = 0; number < REGISTER_COUNT; number++)
        rules->registers[number] =
            rule_for(cpu_x86_64.preserved >> number & 1 ? path->registers[number] : unknown, cfa);
    rules->registers[RSP] = (register_rule){.kind = RULE_FROM_CFA};
    rules->registers[cpu_x86_64.return_address] = rule_for(target, cfa);
    return path->has_crossed_call ? PATH_RETURNS_PAST_CALL : PATH_RETURNS;
}

/* Zeros are an instruction too, but are only ever found past the end of the code. */
static bool decode(path_search *search, uint64_t pc)
{
    uint8_t bytes[ZYDIS_MAX_INSTRUCTION_LENGTH] = {0};
    size_t count = sizeof bytes;
    while (count && !modules_read_code(search->modules, pc, bytes, count))
        count--;
    return (bytes[0] || bytes[1]) &&
           ZYAN_SUCCESS(ZydisDecoderDecodeFull(&search->decoder, bytes, count, &search->instruction,
                                               search->operands));
}

static bool visit(path_search *search, uint64_t pc)
{
    return search->visited.count < MOST_INSTRUCTIONS && !map_get(&search->visited, pc) &&
           process_allocated(search->modules->loader.process, map_put(&search->visited, pc, 1)) &&
           decode(search, pc);
}

static bool is_trap(ZydisMnemonic mnemonic)
{
    return mnemonic == ZYDIS_MNEMONIC_INT3 || mnemonic == ZYDIS_MNEMONIC_UD2 ||
           mnemonic == ZYDIS_MNEMONIC_UD1 || mnemonic == ZYDIS_MNEMONIC_HLT;
}

/* Follows a path until it ends, or comes to a call. */
static path_result follow(path_search *search, path *path, frame_rules *rules)
{
    const ZydisDecodedInstruction *instruction = &search->instruction;
    while (visit(search, path->pc) && !is_trap(instruction->mnemonic)) {
        ZydisInstructionCategory category = instruction->meta.category;
        uint64_t next = path->pc + instruction->length;
        uint64_t target = next + search->operands[0].imm.value.u;
        if (instruction->mnemonic == ZYDIS_MNEMONIC_RET)
            return take_return(path, rules);
        if (category == ZYDIS_CATEGORY_UNCOND_BR) {
            if (search->operands[0].type != ZYDIS_OPERAND_TYPE_IMMEDIATE)
                break;
            path->pc = target;
            continue;
        }
        if (instruction->mnemonic == ZYDIS_MNEMONIC_SYSCALL &&
            are_equal(path->registers[RAX], (value){CONSTANT, false, EXIT_THREAD}))
            return PATH_ENDS_THREAD;
        if (category == ZYDIS_CATEGORY_COND_BR)
            put_off(&search->branches, path, target);
        if (next == search->function_end)
            break;
        if (category == ZYDIS_CATEGORY_CALL) {
            cross_call(path);
            put_off(&search->after_calls, path, next);
            break;
        }
        execute(search, path);
        if (instruction->mnemonic == ZYDIS_MNEMONIC_SYSCALL)
            path->registers[RAX] = unknown;
        path->pc = next;
    }
    return PATH_UNKNOWN;
}

static path_search *search_create(modules *modules, path_start start, bool is_strict)
{
    path_search *search = malloc(sizeof *search);
    if (!process_allocated(modules->loader.process, search))
        return NULL;
    search->modules = modules;
    search->function_end = start.function_end;
    search->is_strict = is_strict;
    search->visited = (map){0};
    search->branches.count = search->after_calls.count = 0;
    ZydisDecoderInit(&search->decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    path path = {.stack_at_call = unknown};
    for (unsigned number = 0; number < REGISTER_COUNT; number++)
        path.registers[number].base = (uint8_t)number;
    if (start.follows_call)
        cross_call(&path);
    if (start.pc != start.function_end)
        put_off(&search->branches, &path, start.pc);
    return search;
}

static void search_destroy(path_search *search)
{
    if (search)
        map_release(&search->visited);
    free(search);
}

static bool take_path(path_search *search, path *path)
{
    path_stack *waiting = search->branches.count ? &search->branches : &search->after_calls;
    if (!waiting->count)
        return false;
    *path = waiting->paths[--waiting->count];
    return true;
}

static path_result find(modules *modules, path_start start, bool is_strict, frame_rules *rules)
{
    path_search *search = search_create(modules, start, is_strict);
    path_result result = PATH_UNKNOWN;
    for (path path; search && !result && take_path(search, &path);) {
        if (path.is_after_call)
            doubt_call(search, &path);
        path.is_after_call = false;
        result = follow(search, &path, rules);
    }
    search_destroy(search);
    return result;
}

path_result return_path_find(modules *modules, path_start start, frame_rules *rules)
{
    return find(modules, start, false, rules);
}

/* For an instruction at `start` that is `opcode` and then a distance, where that leads; or 0. */
static uint64_t relative_operand(modules *modules, uint64_t start, const char *opcode)
{
    uint8_t code[16];
    int32_t distance;
    size_t length = strlen(opcode), size = length + sizeof distance;
    if (!modules_read_code(modules, start, code, size) || memcmp(code, opcode, length) != 0)
        return 0;
    memcpy(&distance, code + length, sizeof distance);
    return start + size + (uint64_t)(int64_t)distance;
}

/* The function that the call before an address names, itself or through the GOT or the PLT. False
 * for a call through any other pointer. */
static bool find_callee(modules *modules, uint64_t after, uint64_t *callee)
{
    /* jmp [rip + distance], alone or after endbr64 */
    static const char *const stubs[] = {"\xff\x25", "\xf3\x0f\x1e\xfa\xff\x25",
                                        "\xf3\x0f\x1e\xfa\xf2\xff\x25"};
    *callee = relative_operand(modules, after - 5, "\xe8");
    uint64_t slot = *callee ? 0 : relative_operand(modules, after - 6, "\xff\x15");
    for (size_t at = 0; *callee && !slot && at < sizeof stubs / sizeof *stubs; at++)
        slot = relative_operand(modules, *callee, stubs[at]);
    if (slot && !process_read_word(modules->loader.process, slot, callee))
        *callee = 0;
    return slot || *callee;
}

/* Whether to go on after a call. Compilers end functions with calls of `abort` and its like, but
 * hardly ever with a call through a pointer. A callee that returns with no call of its own leaves
 * no doubt, and assembly calls such helpers with no frame. */
static bool check_call(path_search *search, path *path)
{
    uint64_t callee;
    frame_rules rules;
    path_result result = find_callee(search->modules, path->pc, &callee)
                             ? find(search->modules, (path_start){.pc = callee}, true, &rules)
                             : PATH_RETURNS_PAST_CALL;
    if (result == PATH_RETURNS_PAST_CALL)
        doubt_call(search, path);
    path->is_after_call = false;
    return result == PATH_RETURNS || result == PATH_RETURNS_PAST_CALL;
}

path_result return_path_find_checked(modules *modules, path_start start, frame_rules *rules)
{
    path_search *search = search_create(modules, start, true);
    path_result result = PATH_UNKNOWN;
    size_t callees = 0;
    for (path path; search && !result && take_path(search, &path);)
        if (!path.is_after_call || (callees++ < MOST_CALLEES && check_call(search, &path)))
            result = follow(search, &path, rules);
    search_destroy(search);
    return result;
}
