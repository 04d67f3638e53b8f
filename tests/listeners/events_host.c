/* Usage: events_host MODE.  Traces code addresses and stacks. */
#include "generated.h"

#include <jitlamp/trace.h>

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static uint8_t *memory;

static void called_back(__attribute__((unused)) const chain_link *rest)
{
    JITLAMP_EVENT(vm, called, "from %pB", __builtin_return_address(0)); /* LINE called */
}

static void call_chain(const char *name, size_t depth)
{
    chain_link *chain = calloc(depth + 1, sizeof *chain);
    if (!chain)
        abort();
    chain[0] = generated_add(&(generated){name, memory, 1, 1, false});
    for (size_t at = 1; at < depth; at++)
        chain[at] = chain[0];
    chain[depth].call = called_back;
    chain_run(chain);
    free(chain);
}

static void mention(const void *address)
{
    JITLAMP_EVENT(vm, mention, "%s %*d %pS.", "at", 2, 7, address);
}

static void lifetime(void)
{
    mention(memory + GENERATED_SPIN);
    call_chain("first", 1);
    mention(memory + GENERATED_SPIN);
    jitlamp_jit_move((uintptr_t)memory, &(jitlamp_range){(uintptr_t)memory + 64, GENERATED_BYTES},
                     1, NULL);
    call_chain("sec\nond", 1);
    mention(memory + GENERATED_SPIN);
    mention(memory + 64);
    jitlamp_jit_clear();
    mention(memory + GENERATED_SPIN);
    mention((const void *)called_back);
    mention(NULL);
}

static void inlined(void)
{
    jitlamp_scope scope = {.name = "callee",
                           .stretches = &(jitlamp_stretch){0, 8},
                           .stretch_count = 1,
                           .call_line = 30};
    jitlamp_function function = {.size = sizeof function,
                                 .name = "caller",
                                 .ranges = &(jitlamp_range){(uintptr_t)memory, 8},
                                 .range_count = 1,
                                 .file = "a.src",
                                 .lines = &(jitlamp_line){0, 4, 0, "b.src"},
                                 .line_count = 1,
                                 .scopes = &scope,
                                 .scope_count = 1};
    jitlamp_jit_add(&function, NULL);
    mention(memory);
}

/* The function arrived long before the ring's oldest event. */
static void wrapped(void)
{
    call_chain("early", 1);
    for (int count = 0; count < 10000; count++)
        JITLAMP_EVENT(vm, filler, "%d", count);
    mention(memory);
}

/* More names than one record holds. */
static void long_names(void)
{
    chain_link chain[31] = {[30] = {called_back}};
    char name[201] = "";
    for (size_t at = 0; at < 30; at++) {
        memset(name, 'A' + (int)at, sizeof name - 1);
        chain[at] = generated_add(&(generated){name, memory + at * GENERATED_BYTES, 1, 1, false});
    }
    chain_run(chain);
}

static void on_event(__attribute__((unused)) void *context, const jitlamp_trace_event *event)
{
    pthread_testcancel();
    puts(event->site->name);
}

static void *add_while_cancelled(__attribute__((unused)) void *context)
{
    pthread_cancel(pthread_self());
    generated_add(&(generated){"added", memory, 1, 1, false});
    return NULL;
}

static void cancelled(void)
{
    pthread_t thread;
    jitlamp_trace_options options = {.size = sizeof options, .callback = on_event};
    if (jitlamp_trace_start(&options, NULL) ||
        jitlamp_trace_select("jitlamp", JITLAMP_TRACE_CALLBACK, NULL) ||
        pthread_create(&thread, NULL, add_while_cancelled, NULL))
        abort();
    pthread_join(thread, NULL);
    jitlamp_jit_clear();
}

static void *take_stacks(void *chain)
{
    for (;;)
        chain_run(chain);
    return NULL;
}

/* Each child needs libgcc's lock, for code on a new page and for its own stack. */
static void forks(void)
{
    pthread_t thread;
    static chain_link chain[2] = {[1] = {called_back}};
    chain[0] = generated_add(&(generated){"in_parent", memory, 1, 1, false});
    if (pthread_create(&thread, NULL, take_stacks, chain))
        abort();
    for (int turn = 0, status; turn < 200; turn++) {
        if (!fork()) {
            alarm(20);
            memory = generated_map(1 << 16);
            call_chain("in_child", 1);
            _exit(0);
        }
        if (wait(&status) < 0 || status)
            _exit(3);
    }
}

int main(__attribute__((unused)) int argc, char **argv)
{
    memory = generated_map(4096);
    generated_configure(strcmp(argv[1], "no-unwinder") ? JITLAMP_JIT_UNWINDER : 0);
    if (jitlamp_jit_connect_trace(NULL) || jitlamp_trace_start_from_env())
        return 1;
    if (!strcmp(argv[1], "lifetime"))
        lifetime();
    else if (!strcmp(argv[1], "inlined"))
        inlined();
    else if (!strcmp(argv[1], "wrapped"))
        wrapped();
    else if (!strcmp(argv[1], "long-names"))
        long_names();
    else if (!strcmp(argv[1], "cancelled"))
        cancelled();
    else if (!strcmp(argv[1], "forks"))
        forks();
    else
        call_chain("generated", !strcmp(argv[1], "deep") ? 100 : 2);
    return 0;
}
