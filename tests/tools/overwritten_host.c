/* A host of libjitlamp-tools whose input is cut short. Usage: HOST MODE FILE [VICTIM]
 * It prints the result of each call. */
#include <jitlamp/index.h>
#include <jitlamp/process.h>
#include <jitlamp/symbolize.h>

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static jitlamp_error error;
static const char *victim;

static void tell(jitlamp_status status)
{
    puts(status ? error.message : "ok");
}

static void cut_short(void)
{
    if (truncate(victim, 0))
        abort();
}

static void take_frame(void *cuts, size_t index, const jitlamp_source_frame *frame)
{
    (void)frame;
    if (*(bool *)cuts && !index)
        cut_short();
}

static void symbolize(const char *path, bool cuts_during_call)
{
    jitlamp_symbolizer *symbolizer;
    const uint64_t addresses[] = {0x100000, 0x100000 + 5000};
    tell(jitlamp_symbolizer_open(path, NULL, &symbolizer, &error));
    tell(jitlamp_symbolize(symbolizer, addresses, 2, 0, take_frame, &cuts_during_call, &error));
    cut_short();
    tell(jitlamp_symbolize(symbolizer, addresses, 2, 0, take_frame, &cuts_during_call, &error));
    jitlamp_symbolizer_close(symbolizer);
}

static bool take_symbol(void *context, const jitlamp_symbol *symbol)
{
    (void)context;
    return puts(symbol->name) >= 0;
}

static void look_up(const char *path)
{
    jitlamp_index *index;
    tell(jitlamp_index_open(path, NULL, &index, &error));
    cut_short();
    tell(jitlamp_index_lookup(index, "f7_*", JITLAMP_MATCH_GLOB, take_symbol, NULL, &error));
    jitlamp_index_close(index);
}

static bool take_stack_frame(void *context, const jitlamp_stack_frame *frame)
{
    (void)context, (void)frame;
    return puts("frame") < 0;
}

static bool take_thread(void *process, size_t index, const jitlamp_thread *thread)
{
    puts(thread->early_stop ? thread->early_stop : "whole");
    jitlamp_process_visit_frames(process, index, take_stack_frame, NULL);
    return false;
}

static void read_core(const char *path)
{
    jitlamp_process *process;
    tell(jitlamp_process_open_core(path, NULL, &process, &error));
    jitlamp_process_visit_threads(process, take_thread, process);
    cut_short();
    jitlamp_process_visit_threads(process, take_thread, process);
    jitlamp_process_close(process);
}

static void own_handler(int number)
{
    (void)number;
    _exit(7);
}

int main(int count, char **arguments)
{
    const char *mode = arguments[1];
    victim = arguments[count - 1];
    setlinebuf(stdout);
    signal(SIGBUS, own_handler);
    if (!strcmp(mode, "guarded"))
        tell(jitlamp_guard_mapped_files(&error));
    if (!strcmp(mode, "index"))
        look_up(arguments[2]);
    else if (!strcmp(mode, "core"))
        read_core(arguments[2]);
    else
        symbolize(arguments[2], strcmp(mode, "between") != 0);
    puts("done");
    return raise(SIGBUS);
}
