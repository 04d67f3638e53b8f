#include "tools/languages/cpython/threads.h"

#include "containers/keyed.h"

enum {
    OWNED_BY_C_STACK = 3, /* and from 3.14 on, the value after it too */
    MOST_NEW_STATES = 4096,
    LARGEST_LOOP_FRAME = 1024
};

static listed_state read_state(const python_runtime *python, process *process, uint64_t state)
{
    return (listed_state){PYTHON_POINTER(python, process, state, THREAD_ID), state,
                          PYTHON_POINTER(python, process, state, THREAD_PTHREAD)};
}

static uint64_t first_interpreter(const python_runtime *python, process *process)
{
    return PYTHON_POINTER(python, process, python->layout.runtime, RUNTIME_INTERPRETERS);
}

/* In a live process the list changes while it is read, so only its first state is a test. */
bool python_threads_list(python_runtime *python, process *process)
{
    cycle_check cycle = {0};
    bool is_verified = true;
    for (uint64_t interpreter = first_interpreter(python, process);
         interpreter && !is_in_cycle(&cycle, interpreter);
         interpreter = PYTHON_POINTER(python, process, interpreter, INTERPRETER_NEXT)) {
        uint64_t state = PYTHON_POINTER(python, process, interpreter, INTERPRETER_THREADS);
        for (; state && !is_in_cycle(&cycle, state) &&
               PYTHON_POINTER(python, process, state, THREAD_INTERPRETER) == interpreter;
             state = PYTHON_POINTER(python, process, state, THREAD_NEXT))
            if (!process_allocated(
                    process, VECTOR_PUSH(&python->states, read_state(python, process, state))))
                return true;
        is_verified &= !state || python->states.count;
    }
    process_allocated(process,
                      keyed_sort(python->states.items, python->states.count, sizeof(listed_state)));
    return is_verified;
}

/* Its id may be the parent's after a fork, but on x86-64 a thread also points at its pthread_t. */
static bool belongs_to(listed_state state, const thread *thread)
{
    return state.thread_id == thread->own_id ||
           (state.pthread && state.pthread == thread->thread_pointer);
}

static bool is_listed(const python_runtime *python, listed_state state)
{
    const listed_state *all = python->states.items;
    size_t rank = keyed_rank(all, python->states.count, sizeof *all, state.thread_id);
    while (rank-- && all[rank].thread_id == state.thread_id)
        if (all[rank].address == state.address)
            return true;
    return false;
}

void python_visit_states(const python_runtime *python, process *process, const thread *thread,
                         state_visitor *visit, void *context)
{
    for (size_t at = 0; at < python->states.count; at++) {
        listed_state listed = python->states.items[at];
        if (belongs_to(listed, thread) &&
            read_state(python, process, listed.address).thread_id == listed.thread_id)
            visit(context, listed.address);
    }
    /* Newer ones stand at the head of their interpreter's list. */
    size_t left = MOST_NEW_STATES;
    cycle_check cycle = {0};
    for (uint64_t interpreter = first_interpreter(python, process);
         interpreter && !is_in_cycle(&cycle, interpreter);
         interpreter = PYTHON_POINTER(python, process, interpreter, INTERPRETER_NEXT))
        for (uint64_t at = PYTHON_POINTER(python, process, interpreter, INTERPRETER_THREADS);
             at && left && !is_in_cycle(&cycle, at);
             at = PYTHON_POINTER(python, process, at, THREAD_NEXT), left--) {
            listed_state state = read_state(python, process, at);
            if (is_listed(python, state))
                break;
            if (belongs_to(state, thread))
                visit(context, at);
        }
}

bool python_holds_gil(const python_runtime *python, process *process, uint64_t state)
{
    uint64_t interpreter = PYTHON_POINTER(python, process, state, THREAD_INTERPRETER);
    uint64_t gil = python->layout.offsets[RUNTIME_GIL]
                       ? PYTHON_FIELD(python, python->layout.runtime, RUNTIME_GIL)
                       : PYTHON_POINTER(python, process, interpreter, INTERPRETER_GIL);
    return read_number(process, PYTHON_FIELD(python, gil, GIL_IS_LOCKED), 4) == 1 &&
           PYTHON_POINTER(python, process, gil, GIL_HOLDER) == state;
}

static uint64_t frame_of(const frame_chain *chain, uint64_t c_frame)
{
    return c_frame ? PYTHON_POINTER(chain->python, chain->process, c_frame, C_FRAME_FRAME) : 0;
}

static void enter_c_frame(frame_chain *chain, uint64_t c_frame)
{
    uint64_t outer = PYTHON_POINTER(chain->python, chain->process, c_frame, C_FRAME_PREVIOUS);
    chain->c_frame = outer ? c_frame : 0; /* the outermost is the thread state's, and has no run */
    chain->frame = outer ? frame_of(chain, c_frame) : 0;
    chain->run_end = frame_of(chain, outer);
}

static bool reaches_end_of_run(frame_chain chain)
{
    chain_link link;
    while (frame_chain_next(&chain, &link))
        if (link.record)
            return chain.python->layout.minor == 11 || chain.frame == chain.run_end;
    return false;
}

frame_chain frame_chain_of(const python_runtime *python, process *process, uint64_t state)
{
    frame_chain chain = {python, process,
                         .frame = PYTHON_POINTER(python, process, state, THREAD_FRAME)};
    if (python->layout.minor > 12)
        return chain;
    /* The loop publishes its record a moment before it fills it in. */
    uint64_t c_frame = chain.frame;
    enter_c_frame(&chain, c_frame);
    uint64_t top = process->point_of_view->registers.values[process->cpu->stack_pointer];
    if (chain.c_frame && c_frame - top < LARGEST_LOOP_FRAME && !reaches_end_of_run(chain))
        enter_c_frame(&chain, PYTHON_POINTER(python, process, c_frame, C_FRAME_PREVIOUS));
    return chain;
}

bool frame_chain_next(frame_chain *chain, chain_link *link)
{
    const python_runtime *python = chain->python;
    bool has_entry_frames = python->layout.minor > 11;
    uint64_t frame = chain->frame;
    if (!has_entry_frames && chain->c_frame && frame == chain->run_end) {
        *link = (chain_link){.record = chain->c_frame};
        enter_c_frame(chain,
                      PYTHON_POINTER(python, chain->process, link->record, C_FRAME_PREVIOUS));
        return !(chain->is_broken = is_in_cycle(&chain->cycle, link->record));
    }
    if (!frame)
        return false;
    uint8_t owner;
    chain->is_broken =
        is_in_cycle(&chain->cycle, frame) ||
        !process_read(chain->process, PYTHON_FIELD(python, frame, FRAME_OWNER), &owner, 1) ||
        !process_read_word(chain->process, PYTHON_FIELD(python, frame, FRAME_PREVIOUS),
                           &chain->frame);
    if (chain->is_broken)
        return false;
    *link = has_entry_frames && owner >= OWNED_BY_C_STACK ? (chain_link){.record = frame}
                                                          : (chain_link){.frame = frame};
    return true;
}
