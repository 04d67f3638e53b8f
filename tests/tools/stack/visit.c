/* A client of <jitlamp/process.h>. Usage: visit (PID | CORE) [sweep]. It prints each thread and
 * frame; or, to sweep, fails each allocation in turn and prints how many there were. */
#include <jitlamp/process.h>

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

/* NOLINTBEGIN(bugprone-reserved-identifier): glibc's own names. */
void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);
void *__libc_realloc(void *block, size_t size);
/* NOLINTEND(bugprone-reserved-identifier) */

static long until_failure; /* 0 for never */

static bool fails(void)
{
    bool is_due = until_failure && !--until_failure;
    if (is_due)
        errno = ENOMEM;
    return is_due;
}

void *malloc(size_t size)
{
    return fails() ? NULL : __libc_malloc(size);
}

void *calloc(size_t count, size_t size)
{
    return fails() ? NULL : __libc_calloc(count, size);
}

void *realloc(void *block, size_t size)
{
    return fails() ? NULL : __libc_realloc(block, size);
}

static const char *or_none(const char *text)
{
    return text ? text : "None";
}

static bool print_frame(void *context, const jitlamp_stack_frame *frame)
{
    (void)context;
    printf("0x%" PRIx64 " 0x%" PRIx64 " %s %u %d %d %s 0x%" PRIx64 "\n", frame->address,
           frame->stack_pointer, or_none(frame->source->function), frame->source->line,
           frame->source->is_inlined, frame->is_generated, or_none(frame->module),
           frame->module_address);
    return true;
}

static bool print_thread(void *process, size_t index, const jitlamp_thread *thread)
{
    printf("%u %s %d %" PRIu64 " %s\n", thread->id, or_none(thread->name), thread->signal,
           thread->frame_count, or_none(thread->early_stop));
    jitlamp_process_visit_frames(process, index, print_frame, NULL);
    return true;
}

static void print_warning(void *context, const char *message)
{
    (void)context;
    printf("warning: %s\n", message);
}

static int sweep(const char *core)
{
    jitlamp_program_options files = {sizeof files, .debug_directories = (const char *[]){NULL}};
    jitlamp_process_options options = {.size = sizeof options, .files = &files};
    for (long count = 1;; count++) {
        jitlamp_process *process;
        until_failure = count;
        jitlamp_status status = jitlamp_process_open_core(core, &options, &process, NULL);
        bool has_failed = !until_failure;
        until_failure = 0;
        jitlamp_process_close(process);
        if (status && (!has_failed || status != JITLAMP_ERROR_NO_MEMORY))
            return printf("allocation %ld gave status %d\n", count, status) > 0;
        if (!has_failed)
            return printf("%ld\n", count) < 0;
    }
}

int main(int count, char **words)
{
    if (count > 2)
        return sweep(words[1]);
    jitlamp_program_options files = {sizeof files, .warn = print_warning};
    jitlamp_process_options options = {.size = sizeof options, .files = &files};
    jitlamp_process *process;
    jitlamp_error error;
    uint32_t id = (uint32_t)strtoul(words[1], NULL, 10);
    if (id ? jitlamp_process_open(id, &options, &process, &error)
           : jitlamp_process_open_core(words[1], &options, &process, &error)) {
        puts(error.message);
        return 2;
    }
    jitlamp_process_visit_threads(process, print_thread, process);
    jitlamp_process_visit_frames(process, SIZE_MAX, print_frame, NULL);
    jitlamp_process_close(process);
    return 0;
}
