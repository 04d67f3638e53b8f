/* The program that a sampled process runs, until its exit or its next exec: the layers of `jitlamp
 * stack`, kept open and brought up to date from one sample to the next.
 *
 * One rule keeps them true. A sample is believed only if what describes it was known before the
 * thread was stopped, and is still so afterwards. Otherwise it is taken again. */
#ifndef JITLAMP_TOOLS_PROFILE_SAMPLED_PROGRAM_H
#define JITLAMP_TOOLS_PROFILE_SAMPLED_PROGRAM_H

#include "tools/languages/languages.h"
#include "tools/profile/code_changes.h"
#include "tools/stacks/names.h"

typedef struct sampled_program {
    process process;
    modules modules;
    generated generated;
    unwinder unwinder;
    languages languages;
    thread_reader reader;
    names names; /* of all but what is in a file */
    code_changes changes;
    map files; /* from a module to its named_file */

    /* It grows whenever a sample that has been taken, and not yet walked, may be out of date. */
    uint64_t revision;
    uint64_t sum_of_regions;
    uint64_t regions_hash;
    uint64_t code_hash;  /* of the executable regions */
    uint64_t files_hash; /* and of the files that are mapped there */
    time_budget for_regions;
    map replaceable;      /* the libraries that were loaded after one had been unloaded */
    bool has_new_modules; /* which the readers have not seen */
    uint64_t walks;       /* since they did */
    uint64_t samples;
    uint64_t unnamed_samples;

    /* The last walk. Its strings last until the next call here. */
    native_stack native;
    language_stack language;
} sampled_program;

/* It is NULL after a failure. */
jitlamp_status sampled_program_open(uint32_t id, const char *sysroot,
                                    const jitlamp_program_options *options,
                                    sampled_program **opened, jitlamp_error *error);
void sampled_program_close(sampled_program *program);

/* Does ahead of time the slow work that the first samples would need. */
void sampled_program_warm_up(sampled_program *program);

/* Call this just before a thread is taken. `needs_regions` if its stack may be newly mapped. False
 * if the program must be opened again. */
bool sampled_program_prepare(sampled_program *program, bool needs_regions);

typedef enum walk_outcome {
    WALK_IS_TRUE,
    WALK_IS_DOUBTFUL, /* the code at the addresses in `changes.doubtful` may have been another */
    WALK_IS_STALE     /* none of it can be believed */
} walk_outcome;

/* `packed` is from live_pack, and is taken over. `revision` is that at which it was taken. */
walk_outcome sampled_program_walk(sampled_program *program, input packed, uint64_t revision);

/* Counts a sample that is kept. `unnamed` is a frame of the last walk whose generated code has no
 * name, or NULL. Most JITs have a few stubs with none, so it warns only once such samples are
 * common. */
void sampled_program_count(sampled_program *program, const native_frame *unnamed);

#endif
