/* CPython 3.11 to 3.14. One call of the interpreter's loop runs many Python frames, which lie on
 * the heap. It also keeps a record of them among its own variables, and that record's address says
 * which native frame they belong to. So no symbol of the loop is needed. */
#include "tools/languages/reader.h"

#include "tools/languages/cpython/code.h"

enum {
    RECENT_CODE_COUNT = 64
};

typedef struct holding {
    const python_runtime *python;
    process *process;
    uint64_t recent_code[RECENT_CODE_COUNT];
} holding;

typedef struct description {
    language_call call;
    bool is_shown;
} description;

typedef struct python_walk {
    map descriptions; /* by position, since a deep stack has few different ones */
    bool holds_gil;
} python_walk;

static void close_python(void *runtime)
{
    free(((python_runtime *)runtime)->states.items);
}

static void *open_python(modules *modules, module *module, const char **why_not)
{
    process *process = modules->loader.process;
    python_runtime *python = arena_allocate(&process->arena, sizeof *python);
    if (!process_allocated(process, python) ||
        !python_layout_read(&python->layout, modules, module, why_not))
        return NULL;
    python->modules = modules;
    python->module = module;
    if (python_threads_list(python, process))
        return python;
    *why_not = "its threads are not laid out as those of its version are";
    close_python(python);
    return NULL;
}

static void hold_state(void *context, uint64_t state)
{
    holding *holding = context;
    const python_runtime *python = holding->python;
    python_holds_gil(python, holding->process, state);
    frame_chain chain = frame_chain_of(python, holding->process, state);
    for (chain_link link; frame_chain_next(&chain, &link);) {
        uint64_t code =
            link.frame ? python_position_of(python, holding->process, link.frame).code : 0;
        uint64_t *recent = &holding->recent_code[hash_mix(0, code) % RECENT_CODE_COUNT];
        if (code && code != *recent)
            python_hold_code(python, holding->process, *recent = code);
    }
}

static void hold_python(const void *runtime, process *process, const thread *thread)
{
    python_visit_states(runtime, process, thread, hold_state,
                        &(holding){.python = runtime, .process = process});
}

static void add_frame(language_walk *walk, uint64_t frame)
{
    python_walk *own = walk->own;
    process *process = walk->process;
    code_position position = python_position_of(walk->runtime, process, frame);
    uint64_t key = hash_mix(position.code, (uint64_t)position.instruction);
    description *found = (description *)map_get(&own->descriptions, key);
    if (!found) {
        found = arena_allocate(&process->look_arena, sizeof *found);
        if (!process_allocated(process,
                               found && map_put(&own->descriptions, key, (uintptr_t)found)))
            return;
        found->is_shown = python_describe(walk->runtime, process, position, &found->call);
    }
    if (!found->call.source.function)
        language_stop(walk, "the code of one is damaged");
    if (found->is_shown)
        language_add_frame(walk, walk->native->frames.count, found->call, 0);
}

/* The native frame whose variables hold an address, from `first` on. Past the last if there is
 * none.
 */
static size_t find_native_frame(const native_stack *native, size_t first, uint64_t address)
{
    const native_frame *frames = native->frames.items;
    for (size_t at = first; at + 1 < native->frames.count; at++)
        if (frames[at].method != UNWIND_SIGNAL && frames[at].stack_pointer <= address &&
            address < frames[at + 1].stack_pointer)
            return at;
    return native->frames.count;
}

static void read_frames(void *context, uint64_t state)
{
    language_walk *walk = context;
    language_stack *stack = walk->stack;
    ((python_walk *)walk->own)->holds_gil |= python_holds_gil(walk->runtime, walk->process, state);
    frame_chain chain = frame_chain_of(walk->runtime, walk->process, state);
    size_t run_start = stack->frames.count, native = 0;
    for (chain_link link; !walk->process->is_out_of_memory && frame_chain_next(&chain, &link);) {
        if (link.frame) {
            add_frame(walk, link.frame);
            continue;
        }
        native = find_native_frame(walk->native, native, link.record);
        if (native == walk->native->frames.count && !walk->native->stop)
            break;
        for (; run_start < stack->frames.count; run_start++)
            stack->frames.items[run_start].native = native;
    }
    /* A run that has no place on this stack cannot be believed. */
    if (chain.is_broken || run_start < stack->frames.count)
        language_stop(walk, "their chain was being changed, or is damaged");
    stack->frames.count = run_start;
}

static void finish_python(language_walk *walk)
{
    python_walk *own = walk->own;
    python_visit_states(walk->runtime, walk->process, walk->thread, read_frames, walk);
    if (own->holds_gil)
        language_add_note(walk, "holds_gil", "It holds the GIL");
    map_release(&own->descriptions);
}

static bool is_plumbing(const char *function)
{
    static const char *const patterns[] = {"_PyEval_Eval*",
                                           "_PyEval_Vector*",
                                           "PyEval_Eval*",
                                           "_TAIL_CALL_*",
                                           "*[Vv]ector[Cc]all*",
                                           "*PyObject_*Call*",
                                           "cfunction_*",
                                           "do_call_core*",
                                           "trace_call_function*",
                                           "_Py*Call*",
                                           NULL};
    return matches_any(patterns, function);
}

static frame_role role_in_python(const void *runtime, const module *module, const char *function)
{
    const python_runtime *python = runtime;
    if (module != python->module) /* -X perf puts a trampoline around each call of the loop */
        return !module && function && !strncmp(function, "py::", 4) ? ROLE_PLUMBING : ROLE_FOREIGN;
    if (function && is_plumbing(function))
        return ROLE_PLUMBING;
    /* A file that has Python linked into it has functions of its own too. */
    const char *name = basename(module->path);
    if (strncmp(name, "python", 6) != 0 && strncmp(name, "libpython", 9) != 0)
        return function && !strncmp(function + (*function == '_'), "Py", 2) ? ROLE_BUILTIN
                                                                            : ROLE_FOREIGN;
    return function ? ROLE_BUILTIN : ROLE_PLUMBING;
}

const language_reader cpython_reader = {.language = "python",
                                        .title = "Python",
                                        .files = {"libpython*"},
                                        .symbol = "Py_Initialize",
                                        .launcher = "python3*",
                                        .walk_bytes = sizeof(python_walk),
                                        .open = open_python,
                                        .hold = hold_python,
                                        .finish_thread = finish_python,
                                        .role_of = role_in_python,
                                        .close = close_python};
