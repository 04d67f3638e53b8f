/* The stacks of a running process or of a core, as `jitlamp stack` and `jitlamp crash` give them.
 * Link with `pkg-config --libs jitlamp-tools`.
 *
 * Opening does all the work. An open process never changes, so any number of threads may visit it,
 * and a running one is no longer touched. It owns the strings that it gives out. They are the
 * target's own bytes, so escape them for display. No function here is signal-safe. */
#ifndef JITLAMP_PROCESS_H
#define JITLAMP_PROCESS_H

#include <jitlamp/symbolize.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct jitlamp_process jitlamp_process;

enum {
    /* Keeps an interpreter's own native frames, between those of its language. */
    JITLAMP_PROCESS_RUNTIME_FRAMES = 1 << 0
};

/* Set `size`, and leave what you do not have zero. */
typedef struct jitlamp_process_options {
    size_t size; /* sizeof(jitlamp_process_options) */
    /* Where debug files are. Its `warn` is also told of all else that the stacks lack. */
    const jitlamp_program_options *files;
    const char *program; /* the program's file, if it has moved */
    const char *sysroot; /* goes before each path that the process names */
    uint64_t flags;
} jitlamp_process_options;

typedef struct jitlamp_thread {
    size_t size;
    const char *name;       /* NULL if it is unknown; a core has only the main thread's */
    const char *early_stop; /* why its stack ends before the thread's start; NULL if it is whole */
    uint64_t frame_count;
    uint32_t id;
    int32_t signal; /* the one that ended the process, if this thread got it; otherwise 0 */
} jitlamp_thread;

/* An inlined call has a frame of its own, with the addresses of the frame that holds it. An
 * interpreted call has none. */
typedef struct jitlamp_stack_frame {
    size_t size;
    const jitlamp_source_frame *source; /* never NULL; its function is demangled */
    const char *module;                 /* the path of the file that holds the code, or NULL */
    uint64_t module_address;            /* `address`, as that file has it */
    uint64_t address;                   /* of the instruction, or the return address of its call */
    uint64_t stack_pointer;             /* 0 if it is unknown */
    const char *language;               /* such as "python"; NULL for native code */
    bool is_generated;
    bool is_approximate; /* its line and inlining are those of the nearest recorded instruction */
    bool is_signal;      /* a handler returns here, and the next frame was interrupted */
    bool is_caller_guessed; /* from the frame pointer, so frames may be missing after this one */
} jitlamp_stack_frame;

/* The struct lasts for the call. Return false to end the visit. */
typedef bool jitlamp_thread_visitor(void *context, size_t index, const jitlamp_thread *thread);
typedef bool jitlamp_stack_frame_visitor(void *context, const jitlamp_stack_frame *frame);

/* Looks at another process, which needs ptrace's permission and does not change what that process
 * does. `options` may be NULL. Thread-safe. */
JITLAMP_API jitlamp_status jitlamp_process_open(uint32_t id, const jitlamp_process_options *options,
                                                jitlamp_process **process, jitlamp_error *error);

/* Likewise for a core, which may be compressed. A `path` of "-" is standard input. */
JITLAMP_API jitlamp_status jitlamp_process_open_core(const char *path,
                                                     const jitlamp_process_options *options,
                                                     jitlamp_process **process,
                                                     jitlamp_error *error);

/* The thread that got the signal is first. The visitor may visit frames. */
JITLAMP_API void jitlamp_process_visit_threads(const jitlamp_process *process,
                                               jitlamp_thread_visitor *visit, void *context);

/* The frames of the thread with that index, innermost first. None if there is no such thread. */
JITLAMP_API void jitlamp_process_visit_frames(const jitlamp_process *process, size_t thread,
                                              jitlamp_stack_frame_visitor *visit, void *context);

/* Takes NULL. No other thread may be using the process. */
JITLAMP_API void jitlamp_process_close(jitlamp_process *process);

#ifdef __cplusplus
}
#endif

#endif
