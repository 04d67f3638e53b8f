#include "tools/languages/reader.h"

#include <fnmatch.h>

bool language_add_frame(language_walk *walk, size_t native, language_call call, unsigned flags)
{
    call.source.size = sizeof call.source;
    const char *language = flags & LANGUAGE_FRAME_IS_STUB ? NULL : walk->reader->language;
    language_frame frame = {native, call.source, call.start, language, flags};
    return process_allocated(walk->process, VECTOR_PUSH(&walk->stack->frames, frame));
}

void language_add_note(language_walk *walk, const char *kind, const char *text)
{
    process_allocated(walk->process, VECTOR_PUSH(&walk->stack->notes, (thread_note){kind, text}));
}

void language_stop(language_walk *walk, const char *why)
{
    if (!walk->stack->stop)
        walk->stack->stop = process_format_for_look(
            walk->process, "Some of its %s frames are missing: %s", walk->reader->title, why);
}

bool matches_any(const char *const *patterns, const char *name)
{
    while (*patterns && fnmatch(*patterns, name, 0))
        patterns++;
    return *patterns;
}
