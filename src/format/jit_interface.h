/* What debuggers read in a host's memory: the GDB JIT interface, and what jitlamp adds for its own
 * extensions. debugger/jitlamp_debugger/embedded.py reads the same layouts. */
#ifndef JITLAMP_FORMAT_JIT_INTERFACE_H
#define JITLAMP_FORMAT_JIT_INTERFACE_H

#include <stdint.h>

typedef enum jit_action {
    JIT_NOACTION = 0,
    JIT_REGISTER = 1,
    JIT_UNREGISTER = 2
} jit_action;

typedef struct jit_code_entry {
    struct jit_code_entry *next_entry;
    struct jit_code_entry *prev_entry;
    const uint8_t *symfile_addr;
    uint64_t symfile_size;
} jit_code_entry;

typedef struct jit_descriptor {
    uint32_t version;
    uint32_t action_flag;
    jit_code_entry *relevant_entry;
    jit_code_entry *first_entry;
} jit_descriptor;

/* Each entry between jitlamp's two anchors. */
typedef struct jit_listed_entry {
    jit_code_entry entry;
    uint64_t revision; /* new whenever the image changes; no two images ever share one */
    uint32_t held;     /* written by an extension: it has loaded this object, so do not merge it */
} jit_listed_entry;

enum {
    JIT_EXTENSION_VERSION = 2,
    JIT_FEW_PATTERNS = 64,
    JIT_PATTERN_COUNT = 1024,
    JIT_PATTERN_BYTES = 59
};

/* What a breakpoint could match. */
typedef struct jit_pattern {
    uint32_t line;  /* 0: `text` is a word of a name. Otherwise it ends a path */
    uint8_t length; /* 0: a breakpoint by address, which matches any function that moves */
    char text[JIT_PATTERN_BYTES];
} jit_pattern;

typedef struct jit_extension_state {
    uint32_t version;
    uint32_t presence; /* gdb's extension keeps a breakpoint here, which harms nobody if it stays */
    const jit_code_entry *first_anchor;
    const jit_code_entry *last_anchor;
    uint64_t event_start; /* while the hook runs: the span of the function that came or went */
    uint64_t event_end;   /* 0 at other times */
    uint64_t event_copy;  /* if not 0, the span is one range, which the host has copied to here */
    /* The extension writes the rest. The hook is called for each function that a pattern matches,
     * and for every function while `pattern_count` is above JIT_PATTERN_COUNT. */
    uint64_t pattern_count;
    jit_pattern patterns[JIT_FEW_PATTERNS];
    /* Where they all go if there are more. The library sets this before its first report. */
    jit_pattern *many_patterns;
} jit_extension_state;

#endif
