/* The calling thread's stack, by libgcc's unwinder. Nothing here allocates or takes our lock. */
#include <jitlamp/jit.h>

#include "base/descriptor.h"
#include "base/modules.h"
#include "format/trace_text.h"
#include "runtime/jit/interrupted.h"
#include "runtime/jit/libgcc.h"

#include <dlfcn.h>
#include <errno.h>
#include <string.h>
#include <unistd.h>

enum {
    GO_ON = 0,
    STOP = 5, /* _URC_END_OF_STACK */
    MOST_FRAMES = 256,
    LINE_BYTES = 1024
};

/* One past a byte of the frame's instruction, as a return address is; 0 past the outermost. */
static uintptr_t address_of(libgcc_context *frame)
{
    int was_interrupted = 0;
    uintptr_t address = libgcc->address(frame, &was_interrupted);
    return address ? address + (was_interrupted != 0) : 0;
}

typedef struct address_list {
    uintptr_t *addresses;
    size_t capacity;
    size_t count;
    uintptr_t first; /* frames are passed over until this one */
} address_list;

static int collect(libgcc_context *frame, void *context)
{
    address_list *stack = context;
    uintptr_t address = address_of(frame);
    if (address && (stack->count || address == stack->first))
        stack->addresses[stack->count++] = address;
    return address && stack->count < stack->capacity ? GO_ON : STOP;
}

/* NOLINTNEXTLINE(readability-non-const-parameter): `collect` writes through it */
__attribute__((noinline)) size_t jitlamp_jit_backtrace(uintptr_t *addresses, size_t capacity)
{
    address_list stack = {addresses, capacity, 0, (uintptr_t)__builtin_return_address(0)};
    if (libgcc && addresses && capacity)
        libgcc->walk(collect, &stack);
    return stack.count;
}

typedef struct printing {
    int descriptor;
    uintptr_t first;   /* frames are passed over until this one, and then it is 0 */
    uintptr_t address; /* inside the instruction */
    size_t count;
    bool is_in_generated;
    bool has_ended;     /* and did not just run out of rules */
    uintptr_t *wild_pc; /* in the signal's context, while it holds a stand-in for `address` */
} printing;

static void write_line(const printing *stack, char *text, trace_line line)
{
    *line.at++ = '\n';
    descriptor_write(stack->descriptor, text, (size_t)(line.at - text));
}

static void say(const printing *stack, const char *message)
{
    descriptor_write(stack->descriptor, message, strlen(message));
}

static trace_line begin_frame(const printing *stack, char text[LINE_BYTES])
{
    trace_line line = {text, text + LINE_BYTES - 1};
    line_string(&line, "#");
    line_number(&line, stack->count, 0, 0);
    line_string(&line, stack->count < 10 ? "  " : " ");
    line_address(&line, stack->address);
    line_string(&line, " ");
    return line;
}

static void print_generated(void *context, const jitlamp_place *place)
{
    printing *stack = context;
    const char *file = place->file;
    uint32_t number = place->line;
    for (size_t index = 0; index <= place->inlined_count; index++) {
        char text[LINE_BYTES];
        jitlamp_inlined_call call = {.size = sizeof call};
        bool is_inlined = jitlamp_jit_get_inlined_call(place, index, &call);
        trace_line line = begin_frame(stack, text);
        line_text(&line, is_inlined ? call.name : place->name,
                  is_inlined ? strlen(call.name) : place->name_length);
        line_source(&line, file, number);
        line_string(&line, is_inlined ? " (inlined)" : "");
        write_line(stack, text, line);
        file = call.call_file;
        number = call.call_line;
    }
}

static void print_native(const printing *stack)
{
    char text[LINE_BYTES];
    trace_line line = begin_frame(stack, text);
    Dl_info info;
    loaded_module module;
    bool has_name = dladdr((void *)stack->address, &info) && info.dli_sname;
    line_text(&line, has_name ? info.dli_sname : "??", has_name ? strlen(info.dli_sname) : 2);
    if (module_find(stack->address, &module)) {
        line_string(&line, " in ");
        line_text(&line, module.path, strlen(module.path));
        line_string(&line, "+");
        line_address(&line, stack->address - module.bias);
    }
    write_line(stack, text, line);
}

static void print_frame(printing *stack, uintptr_t address)
{
    stack->address = address - 1;
    stack->is_in_generated = jitlamp_jit_lookup(stack->address, print_generated, stack);
    if (!stack->is_in_generated)
        print_native(stack);
    stack->count++;
}

static void restore_wild_pc(printing *stack)
{
    if (stack->wild_pc)
        *stack->wild_pc = stack->address;
    stack->wild_pc = NULL;
}

/* Each frame is printed at once, in case the next one faults. */
static int print_text(libgcc_context *frame, void *context)
{
    printing *stack = context;
    uintptr_t address = address_of(frame);
    if (!address) {
        stack->has_ended = !stack->is_in_generated;
        return STOP;
    }
    if (stack->count == MOST_FRAMES) {
        say(stack, "(more frames follow)\n");
        stack->has_ended = true;
        return STOP;
    }
    if (stack->first && address != stack->first)
        return GO_ON;
    stack->first = 0;
    if (stack->wild_pc)
        restore_wild_pc(stack);
    else
        print_frame(stack, address);
    return GO_ON;
}

static bool is_readable(uintptr_t address)
{
    return !access((const char *)address, F_OK) || errno != EFAULT;
}

/* libgcc reads the instruction of a frame that it has no rules for. */
static bool is_at_code(ucontext_t *context)
{
    uintptr_t pc = *interrupted_pc(context);
    return pc && (jitlamp_jit_lookup(pc, NULL, NULL) ||
                  (is_readable(pc) && interrupted_fault_address(context) != pc));
}

static bool has_just_called(const ucontext_t *context)
{
    const uintptr_t *slot = interrupted_return_slot(context);
    if ((uintptr_t)slot % sizeof *slot || !is_readable((uintptr_t)slot))
        return false;
    uint8_t code[LONGEST_CALL] = {0};
    for (size_t back = 1; back <= LONGEST_CALL && is_readable(*slot - back); back++)
        code[LONGEST_CALL - back] = *(const uint8_t *)(*slot - back);
    return ends_with_call(code);
}

/* Just after a call, the rules at the entry of any function lead to the caller. So libgcc is shown
 * such an entry in place of the wild address. */
static void begin_at_wild_call(printing *stack, ucontext_t *context)
{
    stack->wild_pc = interrupted_pc(context);
    *stack->wild_pc = (uintptr_t)address_of;
    stack->first = *stack->wild_pc + 1;
}

__attribute__((noinline)) void jitlamp_jit_print_backtrace(int descriptor, const void *context)
{
    int saved_errno = errno;
    ucontext_t *interrupted = (ucontext_t *)context;
    printing stack = {.descriptor = descriptor,
                      .first = context ? *interrupted_pc(interrupted) + 1
                                       : (uintptr_t)__builtin_return_address(0)};
    if (context && !is_at_code(interrupted)) {
        print_frame(&stack, stack.first);
        say(&stack, "(there is no code at this address)\n");
        stack.has_ended = !libgcc || !has_just_called(interrupted);
        if (!stack.has_ended)
            begin_at_wild_call(&stack, interrupted);
    }
    if (libgcc && !stack.has_ended)
        libgcc->walk(print_text, &stack);
    restore_wild_pc(&stack);
    if (!stack.count) {
        print_frame(&stack, stack.first);
        say(&stack, libgcc ? "(the unwinder cannot leave the signal handler)\n"
                           : "(JITLAMP_JIT_UNWINDER was never set)\n");
    } else if (!stack.has_ended) {
        say(&stack, "(this function has no frame rules here)\n");
    }
    errno = saved_errno;
}
