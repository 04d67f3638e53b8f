/* Turns calls into the frames of a report, and remembers the work. A profiler meets the same calls
 * for minutes, while V8 moves its objects and reuses their addresses. So no key here has an
 * object's address: a function is known by its script's id, and its own number in that script. */
#ifndef JITLAMP_TOOLS_LANGUAGES_V8_DESCRIPTIONS_H
#define JITLAMP_TOOLS_LANGUAGES_V8_DESCRIPTIONS_H

#include "tools/languages/reader.h"
#include "tools/languages/v8/positions.h"

/* The frames that one native frame stands for. */
typedef struct v8_description {
    size_t count;
    bool is_approximate;
    bool is_partial;
    language_call calls[]; /* innermost first */
} v8_description;

/* All zeros to begin. */
typedef struct v8_descriptions {
    map scripts;
    map unreadable_scripts;
    map names;
    map sites;
    arena arena;
    size_t bytes;
} v8_descriptions;

void v8_descriptions_release(v8_descriptions *known);

/* For the start of a walk. Forgets what could not be read, and everything if it has grown large. */
void v8_descriptions_renew(v8_descriptions *known);

/* A key for one offset in a function's code. 0 if the function has no script. */
uint64_t v8_site_key(const v8_heap *heap, uint64_t shared, uint64_t offset);

/* NULL if it is not known. */
const v8_description *v8_description_find(const v8_descriptions *known, uint64_t key);

/* It is remembered under the key, unless that is 0 or something could not be read. NULL when memory
 * has run out. */
const v8_description *v8_describe(v8_descriptions *known, const v8_heap *heap,
                                  const v8_calls *calls, uint64_t key);

/* Adds its frames in place of the native one that is being unwound. `closure` is the last one's. */
void v8_description_show(const v8_description *description, const v8_heap *heap, v8_object closure,
                         unsigned flags, language_walk *walk);

#endif
