/* What the toy tells debuggers. A failure costs only a name in a backtrace, so it is a
 * warning and the program still runs. */
#include "debug_info.h"

#include <jitlamp/jit.h>

#include <signal.h>
#include <stdio.h>
#include <unistd.h>

static void warn(const jitlamp_error *error)
{
    fprintf(stderr, "toy: warning: debug information is incomplete: %s\n", error->message);
}

/* The handler is reset on entry, so the fault happens again and ends the program. */
static void on_crash(int number, siginfo_t *info, void *context)
{
    (void)number, (void)info;
    jitlamp_jit_print_backtrace(STDERR_FILENO, context);
}

void debug_info_configure(uint64_t flags)
{
    jitlamp_jit_options options = {.size = sizeof options, .flags = flags};
    jitlamp_error error;
    if (jitlamp_jit_configure(&options, &error) != JITLAMP_OK ||
        jitlamp_jit_connect_trace(&error) != JITLAMP_OK)
        warn(&error);
    if (flags & JITLAMP_JIT_UNWINDER) {
        struct sigaction action = {.sa_sigaction = on_crash, .sa_flags = SA_SIGINFO | SA_RESETHAND};
        sigaction(SIGSEGV, &action, NULL);
        sigaction(SIGFPE, &action, NULL);
    }
}

static uintptr_t entry_of(const program *program, const function *function)
{
    return (uintptr_t)program->executable + function->start;
}

static void add_function(const program *program, const function *function)
{
    jitlamp_range range = {entry_of(program, function), function->length};
    jitlamp_function description = {
        .size = sizeof description,
        .name = function->symbol->name,
        .ranges = &range,
        .range_count = 1,

        .file = function->at.source->absolute_path,
        .line = function->at.line,
        .lines = function->lines.items,
        .line_count = function->lines.count,

        /* The frame is already gone at a `ret`, so a debugger must know where each one is. */
        .frame = JITLAMP_FRAME_POINTER,
        .returns = function->returns.items,
        .return_count = function->returns.count,
    };
    jitlamp_error error;
    if (jitlamp_jit_add(&description, &error) != JITLAMP_OK)
        warn(&error);
}

void debug_info_add(const program *program)
{
    for (size_t index = 0; index < program->functions.count; index++)
        add_function(program, &program->functions.items[index]);

    /* A function that could not be written for perf is reported here. */
    jitlamp_error error;
    if (jitlamp_jit_flush(JITLAMP_FLUSH_NEW, &error) != JITLAMP_OK)
        warn(&error);
}

void debug_info_remove(const program *program)
{
    /* This fails only for a function that was never added, which has had its warning. */
    for (size_t index = 0; index < program->functions.count; index++)
        jitlamp_jit_remove(entry_of(program, &program->functions.items[index]), NULL);
}
