/* What the reader of one language runtime provides, and what it is given.
 *
 * A reader recognises its runtime in a module, and turns a thread's native frames into the frames
 * of the user's own program. It reads memory only through `process`, so it serves a core and a live
 * process alike. That memory may be damaged or half written: every walk must be bounded, and a
 * frame that cannot be checked must be left unknown. To add a runtime, give it a folder here and a
 * line in languages.c.
 *
 * A profiler opens a reader once, and then walks threads without end while the runtime changes. So
 * a walk allocates from `process->look_arena`, which is emptied after each sample, and what `open`
 * made must not point into that arena, nor keep facts that the runtime may change. */
#ifndef JITLAMP_TOOLS_LANGUAGES_READER_H
#define JITLAMP_TOOLS_LANGUAGES_READER_H

#include "tools/unwind/walk.h"

enum {
    /* It is what the native frame is, as for compiled code, and so is shown in that one's place. */
    LANGUAGE_FRAME_IS_NATIVE = 1 << 0,
    /* Its line and its inlined calls are those of the nearest instruction that has a record. */
    LANGUAGE_FRAME_IS_APPROXIMATE = 1 << 1,
    /* It only names a stub of the runtime's own, which is folded away like the interpreter. */
    LANGUAGE_FRAME_IS_STUB = 1 << 2,
    /* Its native frame is generated code, but that code is an interpreter. */
    LANGUAGE_FRAME_IS_INTERPRETED = 1 << 3
};

/* Where a function begins in its file. That tells it from others of the same name there, such as
 * anonymous functions and the methods of different classes. What is unknown is 0. */
typedef struct function_start {
    uint32_t line;
    uint32_t column;
} function_start;

/* What a reader knows of one call. */
typedef struct language_call {
    jitlamp_source_frame source;
    function_start start;
} language_call;

typedef struct language_frame {
    /* The index of the native frame that runs it, just before which it is shown. Past the last, if
     * the native stack does not reach so far. */
    size_t native;
    jitlamp_source_frame source; /* what is unknown is NULL or 0; the strings last for the look */
    function_start start;
    const char *language;
    unsigned flags;
} language_frame;

/* A fact about a thread. */
typedef struct thread_note {
    const char *kind; /* for JSON, such as "holds_gil" */
    const char *text; /* a sentence with no full stop, such as "It holds the GIL" */
} thread_note;

/* All zeros to begin. */
typedef struct language_stack {
    VECTOR(language_frame) frames; /* innermost first */
    VECTOR(thread_note) notes;
    const char *thread_name; /* the runtime's own name for the thread, or NULL */
    const char *stop;        /* a sentence that says why frames are missing, or NULL */
} language_stack;

/* One reader's walk of one thread. Memory reads as that thread saw it. */
typedef struct language_walk {
    const struct language_reader *reader;
    void *runtime; /* from `open` */
    void *own;     /* the reader's `walk_bytes`, which are zero at first */
    unwinder *unwinder;
    process *process;
    const thread *thread;
    const native_stack *native; /* as far as it has been unwound */
    language_stack *stack;
} language_walk;

/* What a native function is to a runtime. */
typedef enum frame_role {
    ROLE_FOREIGN,
    ROLE_BUILTIN, /* the runtime's own; shown only where the thread is at work in it */
    ROLE_PLUMBING /* it only passes calls on, as the interpreter's loop does */
} frame_role;

enum {
    MOST_ENTRIES = 6
};

typedef struct language_reader {
    const char *language; /* for JSON, such as "python" */
    const char *title;    /* for sentences, such as "Python" */
    /* A module is tried if its file's name matches one of these patterns, or it has the symbol. */
    const char *files[4];
    const char *symbol;
    const char *launcher; /* a pattern for the name of a program that only starts such a module */
    bool tries_every_program; /* since one may have the runtime linked in, and be stripped */
    /* The functions through which a host runs the language. If a runtime that cannot be read has
     * any of them, a stack with none of them lacks no frames. */
    const char *entries[MOST_ENTRIES];
    size_t walk_bytes;

    /* NULL if the module does not hold this runtime; or if it holds one whose layout cannot be
     * verified, and then `*why_not` is set to a clause. A live process has no threads yet. */
    void *(*open)(modules *modules, module *module, const char **why_not);

    /* Each of the rest may be NULL. */

    /* Reads all that would change once a live thread runs on, other than its stack; see
     * thread_reader. It is not called for a core. */
    void (*hold)(const void *runtime, process *process, const thread *thread);

    /* Is shown each native frame before it is unwound. Its index is `walk->native->frames.count`.
     */
    guide_verdict (*visit_frame)(language_walk *walk, const guided_frame *frame, frame_step *step);

    /* Whether a caller's frame is the runtime's, though its return address is not in known code. A
     * live JIT may have mapped that code, or made it executable, since the regions were listed. */
    bool (*recognises_caller)(language_walk *walk, const registers *frame);

    /* Once the native stack is whole, or has stopped. */
    void (*finish_thread)(language_walk *walk);

    /* `module` and `function` are NULL if they are unknown. A profiler calls it on another thread,
     * so it may read only what `open` has set for good. */
    frame_role (*role_of)(const void *runtime, const module *module, const char *function);

    void (*close)(void *runtime);
} language_reader;

/* Frames of one native frame must be added innermost first. False when memory has run out. */
bool language_add_frame(language_walk *walk, size_t native, language_call call, unsigned flags);

void language_add_note(language_walk *walk, const char *kind, const char *text);

/* Says that frames are missing. `why` is a clause. The first reason is kept. */
void language_stop(language_walk *walk, const char *why);

/* For a `role_of`. `patterns` are the shell's, and end with NULL. */
bool matches_any(const char *const *patterns, const char *name);

#endif
