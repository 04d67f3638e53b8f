/* The language runtimes in a process, and each thread's frames in them. */
#ifndef JITLAMP_TOOLS_LANGUAGES_LANGUAGES_H
#define JITLAMP_TOOLS_LANGUAGES_LANGUAGES_H

#include "tools/languages/reader.h"

typedef struct language_runtime {
    const language_reader *reader;
    const module *module;
    void *state;         /* NULL if it cannot be read, */
    const char *why_not; /* and then why, until a warning has said so */
    bool has_entries;    /* likewise; these are where the reader's entries lie */
    jitlamp_range entries[MOST_ENTRIES];
} language_runtime;

typedef struct languages {
    modules *modules;
    VECTOR(language_runtime) runtimes;
    map tried; /* from a module to the readers that were tried on it and have not opened it */
    VECTOR(language_runtime) unloaded; /* their states stay open, for languages_role_of */
} languages;

/* For a live process, before its threads are captured. */
void languages_open(languages *languages, modules *modules);
void languages_close(languages *languages);

/* For a sampler, once the modules have changed. The second tries the new ones, and returns whether
 * a runtime has been opened. */
void languages_drop_unloaded(languages *languages);
bool languages_update(languages *languages);

/* Tries the readers again that could not open a module, whose runtime may not have started then.
 * Returns whether one now has. */
bool languages_retry(languages *languages);

/* What the capture of a live process must read of each thread. Its `read` is NULL for nothing. */
thread_reader languages_thread_reader(const languages *languages);

/* Unwinds a thread with the runtimes' help, and reads its frames in them. The caller has made it
 * the point of view. `system_g` is as for unwind_thread. */
void languages_walk_thread(languages *languages, unwinder *unwinder, const thread *thread,
                           uint64_t system_g, native_stack *native, language_stack *stack);

frame_role languages_role_of(const languages *languages, const module *module,
                             const char *function);

void language_stack_release(language_stack *stack);

#endif
