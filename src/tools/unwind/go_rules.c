/* Each thread has a system stack, and runs goroutines that have stacks of their own. A few
 * functions in the runtime's assembly move between the two, and are known here by name. Their rules
 * hold at their calls. At their other instructions the stack may be either, so the caller is
 * unknown. Only the ends of stacks are known on another CPU than x86-64. */
#include "tools/unwind/go_rules.h"

#include "format/dwarf.h"

/* The runtime has a `g` for each goroutine and each system stack, and an `m` for each thread. It
 * keeps the running g in r14. These offsets have not changed since it began to, in Go 1.17. */
enum {
    G_STACK_TOP = 8,
    G_M = 48,
    G_SAVED_SP = 56,
    G_SAVED_PC = 64,
    M_SYSTEM_G = 0,

    RBP = JITLAMP_X86_64_RBP,
    RSP = JITLAMP_X86_64_RSP,
    R14 = GO_G_REGISTER,
    RETURN_ADDRESS = JITLAMP_X86_64_RETURN_ADDRESS,
    FRAME_RECORD = 16,         /* the saved frame pointer and the return address */
    LARGEST_SHORT_OFFSET = 63, /* in one byte of an expression */
    LONGEST_SWITCH = 512
};

typedef enum function_role {
    ROLE_PLAIN,
    ROLE_OUTERMOST,
    ROLE_SCHEDULER,
    ROLE_INJECTED,    /* a signal handler made it look as if the interrupted code had called it */
    ROLE_MOVES_STACK, /* so only its frame pointer, if it has one, finds its caller */
    ROLE_SYSTEMSTACK,
    ROLE_MORESTACK,
    ROLE_ASMCGOCALL,
    ROLE_CGOCALLBACK,
    ROLE_MCALL
} function_role;

static const struct {
    const char *name;
    function_role role;
} roles[] = {
    {"runtime.goexit.abi0", ROLE_OUTERMOST},
    {"runtime.mstart.abi0", ROLE_OUTERMOST},
    {"runtime.rt0_go.abi0", ROLE_OUTERMOST},
    {"runtime.schedule", ROLE_SCHEDULER},
    {"runtime.sigpanic", ROLE_INJECTED},
    {"runtime.asyncPreempt.abi0", ROLE_INJECTED},
    {"runtime.asyncPreempt", ROLE_INJECTED},
    {"runtime.systemstack.abi0", ROLE_SYSTEMSTACK},
    {"runtime.morestack.abi0", ROLE_MORESTACK},
    {"runtime.asmcgocall.abi0", ROLE_ASMCGOCALL},
    {"runtime.cgocallback.abi0", ROLE_CGOCALLBACK},
    {"runtime.mcall", ROLE_MCALL},
    {"runtime.asmcgocall_no_g.abi0", ROLE_MOVES_STACK},
    {"runtime.callCgoMmap.abi0", ROLE_MOVES_STACK},
    {"runtime.callCgoMunmap.abi0", ROLE_MOVES_STACK},
    {"runtime.callCgoSigaction.abi0", ROLE_MOVES_STACK},
    {"runtime.clone.abi0", ROLE_MOVES_STACK},
    {"gogo", ROLE_MOVES_STACK},
    {"runtime.nanotime1.abi0", ROLE_MOVES_STACK},
    {"runtime.sigfwd.abi0", ROLE_MOVES_STACK},
    {"runtime.switchToCrashStack0", ROLE_MOVES_STACK},
    {"runtime.vgetrandom1", ROLE_MOVES_STACK},
    {"time.now", ROLE_MOVES_STACK},
};

/* An address in a Go function. */
typedef struct go_frame {
    modules *modules;
    const go_table *table; /* which names the functions, unless it is NULL and `symbols` do */
    const symbol_table *symbols;
    uint64_t bias; /* from the symbols' addresses to the process's */
    go_function function;
    uint64_t address;    /* in the process */
    uint64_t frame_size; /* by the table, with the return address */
} go_frame;

static const go_function no_function = {.name = ""};

/* `name` is a symbol's. The runtime's table leaves out the suffix that tells a function in assembly
 * from its wrapper. */
static bool is_named(const go_function *function, const char *name)
{
    size_t length = strlen(function->name);
    return !strncmp(name, function->name, length) &&
           (!name[length] || (function->is_assembly && !strcmp(name + length, ".abi0")));
}

static function_role role_of(const go_function *function)
{
    for (size_t at = 0; at < sizeof roles / sizeof *roles; at++)
        if (is_named(function, roles[at].name))
            return roles[at].role;
    return ROLE_PLAIN;
}

static go_function from_symbol(const go_frame *frame, const loaded_symbol *symbol)
{
    return symbol ? (go_function){symbol->name, symbol->address + frame->bias, .size = symbol->size}
                  : no_function;
}

static go_function function_at(const go_frame *frame, uint64_t address)
{
    go_function found;
    if (frame->table)
        return go_table_find(frame->table, address, &found) ? found : no_function;
    return from_symbol(frame, symbol_table_find(frame->symbols, address - frame->bias));
}

static go_function find_function(const go_frame *frame, const char *name)
{
    size_t count = frame->table ? frame->table->function_count : frame->symbols->symbols.count;
    for (size_t at = 0; at < count; at++) {
        go_function found;
        if (!frame->table)
            found = from_symbol(frame, &frame->symbols->symbols.items[at]);
        else if (!go_table_function(frame->table, at, &found))
            continue;
        if (is_named(&found, name))
            return found;
    }
    return no_function;
}

/* Offsets that differ between versions of Go are read from the instruction that uses them. This
 * returns the `size` bytes after the first `opcode` in a function, or 0. */
static uint64_t find_operand(const go_frame *frame, go_function function, const char *opcode,
                             unsigned size)
{
    uint8_t code[LONGEST_SWITCH];
    if (!function.size || function.size > sizeof code ||
        !modules_read_code(frame->modules, function.start, code, function.size))
        return 0;
    const uint8_t *found = memmem(code, function.size, opcode, strlen(opcode));
    cursor operand = {.at = found ? found + strlen(opcode) : NULL, .end = code + function.size};
    return found ? cursor_number(&operand, size) : 0;
}

/* The name of the function that the call at the frame's address leads to; empty if it is indirect.
 */
static const char *direct_callee(const go_frame *frame)
{
    uint8_t call[5];
    int32_t distance;
    uint64_t end = frame->address + 1;
    if (!modules_read_code(frame->modules, end - sizeof call, call, sizeof call) || *call != 0xe8)
        return "";
    memcpy(&distance, call + 1, sizeof distance);
    return function_at(frame, end + (uint64_t)(int64_t)distance).name;
}

static register_rule expression(const go_frame *frame, const uint8_t *code, size_t size)
{
    process *process = frame->modules->loader.process;
    const uint8_t *kept = arena_copy(&process->code_arena, code, size);
    if (!process_allocated(process, kept))
        return (register_rule){.kind = RULE_UNSPECIFIED};
    return (register_rule){RULE_EXPRESSION, .expression_size = (uint32_t)size, .expression = kept};
}

/* A field of the g of the goroutine that this thread has left for its system stack, plus `more`.
 * It is 0 if the goroutine has given up the thread since, as morestack's does when preempted. */
static register_rule from_goroutine(const go_frame *frame, uint8_t field, uint8_t more)
{
    /* systemstack compares its g with the m's goroutine, by cmp rax, [rbx + offset]. */
    uint64_t offset =
        find_operand(frame, find_function(frame, "runtime.systemstack.abi0"), "\x48\x3b\x83", 4);
    if (!offset || offset > UINT8_MAX)
        return (register_rule){.kind = RULE_UNSPECIFIED};
    /* clang-format off */
    const uint8_t code[] = {
        DW_OP_breg0 + R14, G_M, DW_OP_deref,
        DW_OP_const1u, (uint8_t)offset, DW_OP_plus, DW_OP_deref,
        DW_OP_dup, DW_OP_lit0, DW_OP_eq, DW_OP_bra, 5, 0,
        DW_OP_plus_uconst, field, DW_OP_deref,
        DW_OP_plus_uconst, more};
    /* clang-format on */
    return expression(frame, code, sizeof code);
}

/* A callback from C may move the goroutine's stack. So asmcgocall keeps its g on the system stack,
 * and under that the depth of its own frame. With no g, it keeps its stack pointer there. */
static register_rule cfa_of_asmcgocall(const go_frame *frame)
{
    /* It stores the g by mov [rsp + slot], rdi. */
    uint64_t slot = find_operand(frame, frame->function, "\x48\x89\x7c\x24", 1);
    if (slot < 8 || slot > LARGEST_SHORT_OFFSET || frame->frame_size > FRAME_RECORD)
        return (register_rule){.kind = RULE_UNSPECIFIED};
    /* clang-format off */
    const uint8_t code[] = {
        DW_OP_breg0 + RSP, (uint8_t)(slot - 8), DW_OP_deref,
        DW_OP_breg0 + RSP, (uint8_t)slot, DW_OP_deref,
        DW_OP_dup, DW_OP_lit0, DW_OP_eq, DW_OP_bra, 5, 0, /* with no g, skips the next line */
        DW_OP_plus_uconst, G_STACK_TOP, DW_OP_deref, DW_OP_swap, DW_OP_neg,
        DW_OP_plus, DW_OP_plus_uconst, (uint8_t)frame->frame_size};
    /* clang-format on */
    return expression(frame, code, sizeof code);
}

/* The frame pointer leads to the C code that made the callback, on the system stack. But a panic
 * gives up that part of the stack, and the runtime then writes over it. What is left is a frame
 * that cgocallback fakes on the goroutine's stack, which leads past the C code. */
static register_rule cfa_of_cgocallback(const go_frame *frame)
{
    if (frame->frame_size > LARGEST_SHORT_OFFSET)
        return (register_rule){.kind = RULE_UNSPECIFIED};
    /* clang-format off */
    const uint8_t code[] = {
        DW_OP_breg0 + RSP, (uint8_t)frame->frame_size,
        /* Ends if it has not switched yet, and so may have no g. */
        DW_OP_dup, DW_OP_breg0 + RBP, FRAME_RECORD, DW_OP_eq, DW_OP_bra, 18, 0,
        /* Ends if the system stack is free down from above the frame pointer. */
        DW_OP_breg0 + R14, G_M, DW_OP_deref, DW_OP_plus_uconst, M_SYSTEM_G, DW_OP_deref,
        DW_OP_plus_uconst, G_SAVED_SP, DW_OP_deref,
        DW_OP_breg0 + RBP, 0, DW_OP_gt, DW_OP_bra, 3, 0,
        DW_OP_drop, DW_OP_breg0 + RBP, FRAME_RECORD};
    /* clang-format on */
    return expression(frame, code, sizeof code);
}

/* Go's functions keep no register but the frame pointer and the g. One that has a frame saves the
 * frame pointer under its return address. In a prologue or an epilogue it may not have, and then
 * the register does not point there. */
static void restore_registers(const go_frame *frame, bool is_at_call, frame_rules *rules)
{
    /* clang-format off */
    static const uint8_t saved_if_set[] = {
        DW_OP_lit0 + FRAME_RECORD, DW_OP_minus,
        DW_OP_breg0 + RBP, 0, DW_OP_swap, DW_OP_over,
        DW_OP_ne, DW_OP_bra, 1, 0, DW_OP_deref};
    /* clang-format on */
    for (unsigned number = 0; number < RETURN_ADDRESS; number++)
        if (rules->registers[number].kind == RULE_SAME && number != RBP && number != R14)
            rules->registers[number].kind = RULE_LOST;
    if (frame->frame_size < FRAME_RECORD)
        return;
    rules->registers[RBP] =
        is_at_call ? (register_rule){RULE_FROM_CFA, true, .offset = -(uint64_t)FRAME_RECORD}
                   : (register_rule){RULE_EXPRESSION, .expression_size = sizeof saved_if_set,
                                     .expression = saved_if_set};
}

/* Returns whether the call is made from another stack than the function's caller has. */
static bool follow_switch(const go_frame *frame, function_role role, frame_rules *rules)
{
    const char *callee = direct_callee(frame);
    bool has_frame = frame->frame_size >= FRAME_RECORD;
    if (has_frame && (role == ROLE_MOVES_STACK || role == ROLE_SYSTEMSTACK)) {
        rules->cfa = (register_rule){RULE_FROM_REGISTER, .reg = RBP, .offset = FRAME_RECORD};
    } else if (role == ROLE_MOVES_STACK) {
        rules->cfa.kind = RULE_UNSPECIFIED;
    } else if (role == ROLE_SYSTEMSTACK && !*callee) { /* It has no frame before Go 1.21. */
        rules->cfa = from_goroutine(frame, G_SAVED_SP, sizeof(uint64_t));
    } else if (role == ROLE_MORESTACK && strstr(callee, "runtime.newstack")) {
        rules->cfa = from_goroutine(frame, G_SAVED_SP, 0);
        rules->registers[RETURN_ADDRESS] = from_goroutine(frame, G_SAVED_PC, 0);
        rules->registers[RBP].kind = RULE_LOST;
    } else if (role == ROLE_ASMCGOCALL && (!*callee || strstr(callee, "landingpad"))) {
        rules->cfa = cfa_of_asmcgocall(frame);
    } else if (role == ROLE_CGOCALLBACK) {
        rules->cfa = cfa_of_cgocallback(frame);
    } else if (role == ROLE_MCALL && !*callee) { /* The goroutine has given up the thread. */
        rules->registers[RETURN_ADDRESS] = (register_rule){.kind = RULE_LOST};
    } else {
        return false;
    }
    return true;
}

static void complete(const go_frame *frame, frame_rules *rules)
{
    const process *process = frame->modules->loader.process;
    function_role role = role_of(&frame->function);
    if (role == ROLE_OUTERMOST)
        rules->registers[process->cpu->return_address] = (register_rule){.kind = RULE_LOST};
    if (role == ROLE_OUTERMOST || process->cpu != &cpu_x86_64)
        return;
    bool is_at_call = code_follows_call(frame->modules, frame->address + 1);
    restore_registers(frame, is_at_call, rules);
    rules->interrupts_caller = role == ROLE_INJECTED;
    rules->leaves_goroutine = role == ROLE_SCHEDULER;
    if (role == ROLE_PLAIN || role == ROLE_SCHEDULER || role == ROLE_INJECTED ||
        frame->address == frame->function.start)
        return;
    if (is_at_call)
        rules->switches_stacks = follow_switch(frame, role, rules);
    else
        rules->cfa.kind = RULE_UNSPECIFIED;
}

void go_rules_complete(modules *modules, uint64_t address, module_address code, frame_rules *rules)
{
    jitlamp_error fault = {0};
    go_frame frame = {.modules = modules,
                      .symbols = symbolizer_symbols(code.module->symbolizer, &fault),
                      .bias = address - code.address,
                      .address = address,
                      .frame_size = rules->cfa.offset};
    if (!process_allocated(modules->loader.process, frame.symbols))
        return;
    frame.function = function_at(&frame, address);
    complete(&frame, rules);
}

bool go_rules_from_table(const go_table *table, uint64_t address, frame_rules *rules,
                         jitlamp_range *function)
{
    go_frame frame = {.modules = table->modules, .table = table, .address = address};
    if (table->modules->loader.process->cpu != &cpu_x86_64 ||
        !go_table_find(table, address, &frame.function))
        return false;
    *rules = frame_rules_at_call(&cpu_x86_64);
    rules->cfa.offset += (uint64_t)go_table_frame_size(table, &frame.function, address);
    for (unsigned number = 0; number < RETURN_ADDRESS; number++)
        if (number != RSP)
            rules->registers[number].kind = RULE_SAME;
    frame.frame_size = rules->cfa.offset;
    complete(&frame, rules);
    *function = (jitlamp_range){frame.function.start, frame.function.size};
    return true;
}
