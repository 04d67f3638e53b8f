/* What a runtime had to say as it ended the process. */
#ifndef JITLAMP_TOOLS_STACKS_LAST_MESSAGE_H
#define JITLAMP_TOOLS_STACKS_LAST_MESSAGE_H

#include "tools/stacks/evidence.h"

typedef enum message_kind {
    MESSAGE_NONE,
    MESSAGE_LIBC,      /* a failed assertion, or one of glibc's own fatal errors */
    MESSAGE_EXCEPTION, /* a C++ exception that nothing caught, or that left a noexcept function */
    MESSAGE_TERMINATE, /* a call of std::terminate, perhaps while an exception was being handled */
    MESSAGE_PANIC,     /* Rust's */
    MESSAGE_GO_PANIC,
    MESSAGE_OUT_OF_MEMORY, /* in V8 */
    MESSAGE_JAVASCRIPT_EXCEPTION
} message_kind;

/* Each string is NULL if it is unknown. */
typedef struct last_message {
    message_kind kind;
    size_t thread;
    bool is_thread_unknown; /* several were aborting, and glibc keeps one message for all */
    const char *text;
    const char *type; /* an exception's */
    const char *file; /* a panic's */
    uint32_t line;
    uint32_t column;
} last_message;

enum {
    /* How many frames may lie between the one that holds a message and the top of the stack. */
    DEEPEST_MESSAGE = 128
};

/* The frames in which to look. */
static inline size_t last_message_depth(const native_stack *stack)
{
    return stack->frames.count < DEEPEST_MESSAGE ? stack->frames.count : DEEPEST_MESSAGE;
}

#endif
