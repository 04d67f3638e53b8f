/* CPython's thread states, and the chains of frames that they have. This runs in the tracer too, so
 * apart from python_threads_list it allocates nothing. */
#ifndef JITLAMP_TOOLS_LANGUAGES_CPYTHON_THREADS_H
#define JITLAMP_TOOLS_LANGUAGES_CPYTHON_THREADS_H

#include "tools/languages/cpython/layout.h"
#include "tools/languages/memory.h"

typedef struct listed_state {
    uint64_t thread_id;
    uint64_t address;
    uint64_t pthread;
} listed_state;

typedef struct python_runtime {
    python_layout layout;
    modules *modules;
    const module *module;
    /* As they were when the process was opened, by id, so that a thread need not search for its own
     * while it is held. */
    VECTOR(listed_state) states;
    uint64_t code_type; /* once it has been seen */
} python_runtime;

#define PYTHON_FIELD(python, address, field) ((address) + (python)->layout.offsets[field])
#define PYTHON_POINTER(python, process, address, field)                                            \
    read_pointer(process, PYTHON_FIELD(python, address, field))

/* False if the states do not lead back to their interpreters, so that the layout must be wrong. */
bool python_threads_list(python_runtime *python, process *process);

typedef void state_visitor(void *context, uint64_t state);

/* A thread has one for each interpreter that it has run in. */
void python_visit_states(const python_runtime *python, process *process, const thread *thread,
                         state_visitor *visit, void *context);

bool python_holds_gil(const python_runtime *python, process *process, uint64_t state);

/* The frames of a thread state, innermost first. They come in runs, one for each call of the
 * interpreter's loop, which keeps a record of it on the native stack. */
typedef struct frame_chain {
    const python_runtime *python;
    process *process;
    uint64_t frame;   /* the next; 0 at the end */
    uint64_t c_frame; /* in 3.11, the record of the run that it is in */
    uint64_t run_end; /* and the frame that follows that run */
    cycle_check cycle;
    bool is_broken;
} frame_chain;

typedef struct chain_link {
    uint64_t frame;  /* one of the user's; or 0 at the end of a run, */
    uint64_t record; /* and then this is that run's record */
} chain_link;

frame_chain frame_chain_of(const python_runtime *python, process *process, uint64_t state);
bool frame_chain_next(frame_chain *chain, chain_link *link);

#endif
