/* The layout of a `g` changes between versions, apart from its first members. So each value is
 * checked against the stack before it is believed. */
#include "tools/stacks/go_panic.h"

#include "tools/stacks/constants.h"
#include "tools/stacks/faults.h"

#include <signal.h>

enum {
    /* The register that holds the running goroutine. */
    G_REGISTER_X86_64 = 14,
    G_REGISTER_AARCH64 = 28,

    /* In words of a `g`. */
    G_STACK_LOW = 0,
    G_STACK_HIGH = 1,
    G_PANIC = 4,
    G_M = 6,
    G_EARLIEST_SIGNAL = 16,
    G_WORDS = 48,

    M_WORDS = 32, /* of an `m`, enough to hold `curg` */

    /* In bytes of a type's descriptor. */
    TYPE_KIND = 23,
    KIND_MASK = 31,
    KIND_STRING = 24
};

typedef struct goroutine {
    uint64_t words[G_WORDS];
} goroutine;

/* The members of a `g` from `sig` to `sigpc`. */
typedef struct go_signal {
    uint32_t number[2]; /* the second if smaller members come before it */
    uint64_t write_buffer[3];
    uint64_t code;
    uint64_t address;
    uint64_t pc;
} go_signal;

static bool is_named(const evidence *evidence, const native_frame *frame, const char *name)
{
    return !strcmp(evidence_function(evidence, frame), name);
}

/* The index of the frame that called the function, or 0. */
static size_t caller_of(const evidence *evidence, const native_stack *stack, const char *name)
{
    for (size_t at = 1; at < last_message_depth(stack); at++)
        if (is_named(evidence, &stack->frames.items[at - 1], name))
            return at;
    return 0;
}

static bool has_on_stack(const goroutine *g, uint64_t address)
{
    return g->words[G_STACK_LOW] <= address && address < g->words[G_STACK_HIGH];
}

/* A fatal error ends on the system stack, which has a `g` of its own. The thread's record, its `m`,
 * points to the goroutine that it works for, and that points back. */
static bool read_served_goroutine(process *process, uint64_t within, goroutine *g)
{
    uint64_t m = g->words[G_M], words[M_WORDS];
    if (!process_read(process, m, words, sizeof words))
        return false;
    for (size_t at = 0; at < M_WORDS; at++)
        if (process_read(process, words[at], g, sizeof *g) && g->words[G_M] == m &&
            has_on_stack(g, within))
            return true;
    return false;
}

/* The goroutine whose stack holds a frame. A signal handler runs as another, so the register is
 * taken from the last signal frame before that one. */
static bool read_goroutine(const evidence *evidence, size_t thread, size_t frame, goroutine *g)
{
    process *process = evidence->process;
    const native_frame *frames = evidence->stacks[thread].frames.items;
    registers saved = process->threads.items[thread].registers;
    for (size_t at = 0; at < frame; at++)
        if (frames[at].method == UNWIND_SIGNAL &&
            !signal_frame_registers(process, frames[at].stack_pointer, &saved))
            return false;
    unsigned number = process->cpu->machine == EM_X86_64 ? G_REGISTER_X86_64 : G_REGISTER_AARCH64;
    uint64_t address, within = frames[frame].stack_pointer;
    return registers_get(&saved, number, &address) &&
           process_read(process, address, g, sizeof *g) &&
           (has_on_stack(g, within) || read_served_goroutine(process, within, g));
}

/* The text of an interface value, if it is a string. */
static const char *read_string(const evidence *evidence, const uint64_t value[2])
{
    modules *modules = evidence->modules;
    uint64_t size, string[2];
    uint8_t kind;
    if (!process_mapping_at(evidence->process, value[0]) ||
        !constant_read_word(modules, value[0], &size) || size != sizeof string ||
        !constant_read(modules, value[0] + TYPE_KIND, &kind, 1) ||
        (kind & KIND_MASK) != KIND_STRING ||
        !constant_read(modules, value[1], string, sizeof string))
        return NULL;
    return constant_read_text(modules, string[0], string[1]);
}

/* The record of a panic is a local variable of `gopanic`, which has replaced an error or a Stringer
 * in it with its text. The value comes first or, in older versions, after a pointer into the stack.
 */
last_message go_panic_find(const evidence *evidence, size_t thread)
{
    const native_stack *stack = &evidence->stacks[thread];
    size_t at = caller_of(evidence, stack, "runtime.fatalpanic");
    if (!at)
        return (last_message){0};
    last_message found = {.kind = MESSAGE_GO_PANIC};
    const native_frame *frame = &stack->frames.items[at];
    goroutine g;
    uint64_t record[3];
    if (at + 1 < stack->frames.count && read_goroutine(evidence, thread, at, &g) &&
        g.words[G_PANIC] >= frame->stack_pointer && g.words[G_PANIC] < frame[1].stack_pointer &&
        process_read(evidence->process, g.words[G_PANIC], record, sizeof record)) {
        found.text = read_string(evidence, record);
        found.text = found.text ? found.text : read_string(evidence, record + 1);
    }
    return found;
}

/* The index of the frame that faulted, or 0. If the program's own code or a second panic lies
 * between, the fault may have been recovered from. */
static size_t faulting_frame(const evidence *evidence)
{
    const native_stack *stack = evidence->stacks;
    size_t first = caller_of(evidence, stack, "runtime.fatalpanic");
    first = first ? first : caller_of(evidence, stack, "runtime.fatalthrow");
    for (size_t at = first + 1; first && at + 1 < last_message_depth(stack); at++) {
        const native_frame *frame = &stack->frames.items[at];
        if (is_named(evidence, frame, "runtime.sigpanic"))
            return at + 1;
        if (!FRAME_MATCHES(evidence, frame, "runtime.panic*"))
            break;
    }
    return 0;
}

fault go_panic_fault(const evidence *evidence)
{
    size_t frame = faulting_frame(evidence);
    goroutine g;
    if (!frame || !read_goroutine(evidence, 0, frame, &g))
        return (fault){0};
    go_signal saved;
    for (size_t at = G_EARLIEST_SIGNAL; at + sizeof saved / sizeof *g.words <= G_WORDS; at++) {
        memcpy(&saved, &g.words[at], sizeof saved);
        uint32_t number = saved.number[1] ? saved.number[1] : saved.number[0];
        if (saved.pc == evidence->stacks->frames.items[frame].pc && saved.code &&
            saved.code <= SI_KERNEL && !saved.write_buffer[0] &&
            (number == SIGSEGV || number == SIGBUS || number == SIGFPE))
            return (fault){.info = {.number = (int32_t)number,
                                    .code = (int32_t)saved.code,
                                    .address = saved.address},
                           .frame = frame};
    }
    return (fault){0};
}
