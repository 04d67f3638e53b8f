/* LuaJIT's unwind table has one row for the whole interpreter. That is wrong in its prologues and
 * epilogues, in the helpers that it and traces call, and in the handler for a trace's exits.
 *
 * perf takes the latest description of an address, and is never told of a removal. So each such
 * part is added as a function, and removed at once. Debuggers must not keep them: gdb asks the
 * file's table first anyway, and lldb would lose the file's code that follows. A stock gdb is told
 * to end its backtraces at those parts instead. */
#include "luajit/interpreter.h"

#include "format/luajit_x86_64.h"
#include "runtime/jit/outermost.h"

#include <jitlamp/jit.h>
#include <string.h>
#include <unwind.h>

enum {
    FDE_LENGTH_OF_CODE_AT = 12, /* LuaJIT writes its own, with fields of four bytes */
    MOST_RULES = 10,
    MOST_PARTS = 64 /* there are about twenty */
};

#define BYTES(text) text, sizeof(text) - 1

/* libgcc's, which <unwind.h> leaves out. The last of the bases is the function's start. */
const void *find_fde(uintptr_t address, void *bases[3]) __asm__("_Unwind_Find_FDE");

/* `from` may be NULL, so that searches can be chained. */
static const uint8_t *search(const interpreter *interpreter, const uint8_t *from, const char *bytes,
                             size_t size)
{
    return from ? memmem(from, (size_t)(interpreter->end - from), bytes, size) : NULL;
}

static bool read_operand(const interpreter *interpreter, const uint8_t *from, const char *opcode,
                         size_t size, int32_t *operand)
{
    const uint8_t *found = search(interpreter, from, opcode, size);
    return found && (size_t)(interpreter->end - found) >= size + sizeof *operand &&
           memcpy(operand, found + size, sizeof *operand);
}

typedef struct frame_search {
    uintptr_t bottom;
    uintptr_t top;
    uintptr_t address; /* in the code of the last frame that began at or below `bottom` */
} frame_search;

static _Unwind_Reason_Code find_frame_top(struct _Unwind_Context *frame, void *context)
{
    frame_search *search = context;
    search->top = _Unwind_GetCFA(frame);
    if (search->top > search->bottom)
        return _URC_END_OF_STACK;
    search->address = _Unwind_GetIP(frame) - 1;
    return _URC_NO_REASON;
}

/* The code that the unwind record for an address covers. */
static bool find_code(uintptr_t address, const uint8_t **start, const uint8_t **end)
{
    void *bases[3];
    const uint8_t *fde = find_fde(address, bases);
    if (!fde)
        return false;
    uint32_t length;
    memcpy(&length, fde + FDE_LENGTH_OF_CODE_AT, sizeof length);
    *start = bases[2];
    *end = *start + length;
    return true;
}

bool interpreter_find(interpreter *found, const lua_thread *running)
{
    frame_search frame = {.bottom = running->c_frame & ~(uintptr_t)C_FRAME_FLAGS};
    _Unwind_Backtrace(find_frame_top, &frame);
    if (frame.top != frame.bottom + INTERPRETER_FRAME ||
        !find_code(frame.address, &found->start, &found->end))
        return false;
    const uint8_t *handler = search(found, found->start, BYTES(LUAJIT_EXIT_HANDLER));
    /* The second is `mov rbp, [r14 + ...]`. */
    return read_operand(found, found->start, BYTES(LUAJIT_ADDS_DISPATCH), &found->dispatch) &&
           read_operand(found, handler, BYTES("\x49\x8b\xae"), &found->running_thread);
}

/* Instructions that move the stack pointer. A rule of kind 0 ends the rules. */
typedef struct sequence {
    const char *name;
    const char *bytes;
    size_t size;
    jitlamp_frame_rule rules[MOST_RULES];
} sequence;

#define FRAME(offset, bytes) {offset, JITLAMP_RULE_CFA, JITLAMP_X86_64_RSP, bytes}
#define SAVED(offset, reg, slot) {offset, JITLAMP_RULE_SAVED, reg, slot}
#define RBP JITLAMP_X86_64_RBP
#define RBX JITLAMP_X86_64_RBX
#define ALL_SAVED SAVED(0, RBP, -16), SAVED(0, RBX, -24), SAVED(0, 15, -32), SAVED(0, 14, -40)

/* Where two match, the later one counts. */
static const sequence sequences[] = {
    {"lj_vm_prologue",
     BYTES(LUAJIT_PROLOGUE),
     {FRAME(0, 16), SAVED(0, RBP, -16), FRAME(1, 24), FRAME(3, 32), FRAME(5, 40)}},
    {"lj_vm_prologue",
     BYTES("\x55" LUAJIT_PROLOGUE),
     {FRAME(1, 16), FRAME(2, 24), FRAME(4, 32), FRAME(6, 40)}},
    {"lj_vm_epilogue",
     BYTES(LUAJIT_EPILOGUE "\xc3"),
     {FRAME(0, INTERPRETER_FRAME), ALL_SAVED, FRAME(4, 40), FRAME(6, 32), FRAME(8, 24),
      FRAME(9, 16), FRAME(10, 8)}},
    {"lj_vm_enter_trace",
     BYTES(LUAJIT_TRACE_ENTRY),
     {FRAME(0, INTERPRETER_FRAME), ALL_SAVED, FRAME(4, TRACE_FRAME)}},
    /* lea rcx, [rsp + 16]; mov r13, [rcx - 8]; mov r12, [rcx]; mov rsp, rcx */
    {"lj_vm_exit_interp",
     BYTES("\x48\x8d\x4c\x24\x10\x4c\x8b\x69\xf8\x4c\x8b\x21\x48\x89\xcc"),
     {FRAME(0, TRACE_FRAME),
      ALL_SAVED,
      {5, JITLAMP_RULE_CFA, JITLAMP_X86_64_RCX, INTERPRETER_FRAME}}},
    /* The interpreter calls this, which pops the return address at once, and pushes it to return.
     */
    {"lj_fff_gcstep",
     BYTES("\x5d\x48\x89\x2c\x24"),
     {FRAME(0, INTERPRETER_FRAME + 8), ALL_SAVED, FRAME(1, INTERPRETER_FRAME)}},
    {"lj_fff_gcstep",
     BYTES("\x48\x8b\x2c\x24\x55\xc3"),
     {FRAME(0, INTERPRETER_FRAME), ALL_SAVED, FRAME(5, INTERPRETER_FRAME + 8)}},
    /* From after its `push rbx` to its `pop rbx`. */
    {"lj_vm_cpuid",
     BYTES("\x31\xc9\x0f\xa2\x89\x06\x89\x5e\x04\x89\x4e\x08\x89\x56\x0c\x5b"),
     {FRAME(0, 16), SAVED(0, RBX, -16)}},
};

static const jitlamp_frame_rule leaf[MOST_RULES];

typedef void part_visitor(const char *name, jitlamp_range range,
                          const jitlamp_frame_rule rules[MOST_RULES], void *context);

static jitlamp_range between(const uint8_t *start, const uint8_t *end)
{
    return (jitlamp_range){(uintptr_t)start, (size_t)(end - start)};
}

/* This function follows the interpreter. Its one row fits neither its start nor its `ret`. */
static void visit_ffi_call(const interpreter *interpreter, part_visitor *visit, void *context)
{
    static const sequence entry = {"lj_vm_ffi_call",
                                   BYTES("\x55\x48\x89\xe5\x53"), /* up to `push rbx` */
                                   {FRAME(1, 16), SAVED(1, RBP, -16)}};
    const uint8_t *start, *end;
    if (!find_code((uintptr_t)interpreter->end, &start, &end) ||
        memcmp(start, entry.bytes, entry.size) != 0)
        return;
    visit(entry.name, between(start, start + entry.size), entry.rules, context);
    visit(entry.name, between(end - 1, end), leaf, context);
}

/* Each part for which the table is wrong, with the right rules. */
static void visit_parts(const interpreter *interpreter, part_visitor *visit, void *context)
{
    /* The handler's frame includes that of whichever trace is leaving. Only the heap says how large
     * that is, and perf's sample has only the stack. */
    static const jitlamp_frame_rule stops[MOST_RULES] = {
        {0, JITLAMP_RULE_UNKNOWN, JITLAMP_X86_64_RETURN_ADDRESS, 0}};
    const uint8_t *handler = search(interpreter, interpreter->start, BYTES(LUAJIT_EXIT_HANDLER));
    const uint8_t *handler_end = search(interpreter, handler, BYTES("\x48\x89\xcc"));
    const uint8_t *helpers = search(interpreter, handler, BYTES(LUAJIT_FIRST_HELPER));
    const uint8_t *callback = search(interpreter, helpers, BYTES(LUAJIT_PROLOGUE));
    if (handler_end)
        visit("lj_vm_exit_handler", between(handler, handler_end), stops, context);
    if (helpers)
        visit("lj_vm_helpers", between(helpers, callback ? callback : interpreter->end), leaf,
              context);
    visit_ffi_call(interpreter, visit, context);
    for (const sequence *each = sequences; each < sequences + sizeof sequences / sizeof *each;
         each++)
        for (const uint8_t *at = interpreter->start;
             (at = search(interpreter, at, each->bytes, each->size)); at += each->size)
            visit(each->name, between(at, at + each->size), each->rules, context);
}

static void add_and_remove(const char *name, jitlamp_range range,
                           const jitlamp_frame_rule rules[MOST_RULES], void *context)
{
    (void)context;
    jitlamp_function function = {.size = sizeof function,
                                 .name = name,
                                 .ranges = &range,
                                 .range_count = 1,
                                 .frame = JITLAMP_FRAME_RULES,
                                 .rules = rules};
    while (function.rule_count < MOST_RULES && rules[function.rule_count].kind)
        function.rule_count++;
    if (!jitlamp_jit_add(&function, NULL))
        jitlamp_jit_remove(range.start, NULL);
}

void interpreter_describe_to_perf(const interpreter *interpreter)
{
    visit_parts(interpreter, add_and_remove, NULL);
}

typedef struct part_list {
    outermost_part parts[MOST_PARTS];
    size_t count;
} part_list;

static void collect(const char *name, jitlamp_range range,
                    const jitlamp_frame_rule rules[MOST_RULES], void *context)
{
    (void)rules;
    part_list *list = context;
    if (list->count < MOST_PARTS)
        list->parts[list->count++] = (outermost_part){name, range};
}

void interpreter_describe_to_gdb(const interpreter *interpreter)
{
    part_list list = {0};
    visit_parts(interpreter, collect, &list);
    outermost_declare(list.parts, list.count);
}
