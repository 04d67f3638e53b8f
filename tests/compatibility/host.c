/* A program that is kept as each release compiled it, with the files that it wrote then. It has
 * what a host builds in: the records of sites, structs and constants. */
#include <jitlamp/heap.h>
#include <jitlamp/jit.h>
#include <jitlamp/trace.h>

enum {
    CODE = 0x10000
};

typedef struct pair {
    const struct pair *next;
    uint64_t id;
} pair;

static jitlamp_status roots(void *first, jitlamp_heap_writer *writer)
{
    jitlamp_heap_field(writer, JITLAMP_HEAP_VARIABLE, "first", first);
    return JITLAMP_OK;
}

static jitlamp_status describe(__attribute__((unused)) void *context, jitlamp_heap_writer *writer,
                               const void *object)
{
    const pair *pair = object;
    jitlamp_heap_object(writer, JITLAMP_HEAP_OBJECT, "Pair", 100 * pair->id, pair->id);
    jitlamp_heap_field(writer, JITLAMP_HEAP_PROPERTY, "next", pair->next);
    return JITLAMP_OK;
}

static JITLAMP_WRAPPED_SPAN(heap, write, jitlamp_status, write_heap, (const char *path), (path),
                            "%s", path)
{
    pair third = {NULL, 3}, second = {&third, 2}, first = {&second, 1};
    jitlamp_heap_options options = {.size = sizeof options,
                                    .roots = roots,
                                    .describe = describe,
                                    .context = &first,
                                    .path = path,
                                    .note = "three pairs"};
    return jitlamp_heap_write(&options, NULL);
}

static jitlamp_status add_code(void)
{
    JITLAMP_SPAN(jit, compile, "%s at level %d, %.1f", "outer", -2, 0.5);
    jitlamp_scope inlined = {.name = "inner",
                             .stretches = &(jitlamp_stretch){4, 8},
                             .stretch_count = 1,
                             .call_line = 11};
    jitlamp_function function = {.size = sizeof function,
                                 .name = "outer",
                                 .ranges = &(jitlamp_range){CODE, 16},
                                 .range_count = 1,
                                 .file = "app.src",
                                 .line = 10,
                                 .lines = &(jitlamp_line){4, 3, 0, NULL},
                                 .line_count = 1,
                                 .scopes = &inlined,
                                 .scope_count = 1};
    return JITLAMP_RESULT(compile, jitlamp_jit_add(&function, NULL));
}

static size_t take_stack(uintptr_t *addresses, __attribute__((unused)) size_t capacity)
{
    addresses[0] = CODE + 6;
    addresses[1] = CODE + 2;
    return 2;
}

int main(void)
{
    jitlamp_trace_set_stack_callback(take_stack);
    if (jitlamp_jit_connect_trace(NULL) || jitlamp_trace_start_from_env() || add_code())
        return 1;
    JITLAMP_EVENT_AT(jit, deoptimize, 2, "slow", "in %pS", (void *)CODE);
    JITLAMP_ASSERT(jit, sound, CODE < 0, "%u", 7U);
    return write_heap("heap.heapsnapshot") != JITLAMP_OK;
}
