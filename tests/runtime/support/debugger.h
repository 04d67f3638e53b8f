/* A model of a stock debugger. It copies what is listed when it attaches and what is announced
 * after, and requires of each notification that a real one would survive it. */
#ifndef JITLAMP_TESTS_DEBUGGER_H
#define JITLAMP_TESTS_DEBUGGER_H

#include "support/listed.h"

typedef struct debugger_state {
    bool is_attached;
    bool is_lldb;     /* it sets no breakpoints in the probe; set this before attaching */
    bool has_threads; /* the host seems to have another */
    /* It attached while the library was changing the list, so until that call ends the library
     * cannot know what it has, and may take back anything. */
    bool is_torn;
    size_t registered;
    size_t unregistered;
    size_t bytes_loaded; /* by all notifications so far */
    /* Checks the unloading of an object; NULL allows it. */
    void (*on_unregister)(const spans *sections, const spans *symbols);
} debugger_state;

extern debugger_state debugger;

/* `flags` are added to JITLAMP_JIT_ASSUME_DEBUGGER. */
void debugger_attach(uint64_t flags);
void debugger_detach(void);

/* The user gets a prompt, and resumes the host with `finish` if `starts_command`. */
void debugger_stop(bool starts_command);

bool debugger_is_in_command(void);

void debugger_forget_objects(void);

/* Forgets everything and walks the list, with no call to the library. */
void debugger_load_list(void);

/* For when the library's lock is held. */
void debugger_attach_inside_call(void);

size_t debugger_object_count(void);

void debugger_read_symbols(spans *symbols);

/* Requires that no two loaded sections overlap. */
void debugger_check_sections(void);

#endif
