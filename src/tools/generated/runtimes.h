/* The runtimes that are known to generate code: how to tell each from the files that a process has
 * loaded, and how it is made to name its code. */
#ifndef JITLAMP_TOOLS_GENERATED_RUNTIMES_H
#define JITLAMP_TOOLS_GENERATED_RUNTIMES_H

#include "tools/process/modules.h"

enum {
    RUNTIME_HOLDS_MAP = 1 << 0,           /* it keeps its perf map open for as long as it runs */
    RUNTIME_CALLS_RETURN = 1 << 1,        /* so what follows a call is the same function's code */
    RUNTIME_SWITCHES_STACKS = 1 << 2,     /* its frame pointers lead into stacks on its heap */
    RUNTIME_KEEPS_FRAME_POINTER = 1 << 3, /* in all its generated code that makes a call */
    RUNTIME_HAS_OWN_FORMAT = 1 << 4, /* its JIT objects are not ELF, and need its plug-in for gdb */
    RUNTIME_LOGS_BLOCKS = 1 << 5,    /* not functions; they all run in one kind of frame */
    RUNTIME_HAS_CODE_IN_FILE = 1 << 6 /* it also logs code that was generated when it was built */
};

typedef struct jit_runtime {
    const char *files[3]; /* patterns for the name of a file */
    const char *symbol;   /* one that it exports, for a program that has it built in; or NULL */
    const char *remedy;   /* NULL for HotSpot, whose remedy depends on the process */
    unsigned traits;
} jit_runtime;

/* The runtime that a file holds, or NULL. */
const jit_runtime *runtime_in(module *file, module_loader *loader);

/* How it is made to name its code, as a clause. */
const char *runtime_remedy(const jit_runtime *runtime, process *process);

/* The remedy for any other. */
extern const char *const general_remedy;

/* Whether a file is a library with a JIT of its own that describes nothing, so that no remedy of a
 * runtime in the same process would help. */
bool runtime_never_names_code(const char *path);

#endif
