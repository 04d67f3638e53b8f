/* Unwinding one of V8's frames, and naming it. */
#ifndef JITLAMP_TOOLS_LANGUAGES_V8_UNWIND_H
#define JITLAMP_TOOLS_LANGUAGES_V8_UNWIND_H

#include "tools/languages/reader.h"

/* What one frame's step leaves for the next. */
typedef struct v8_walk {
    bool is_deoptimising; /* the last frame was the deoptimiser's */
    bool is_guess;        /* the next frame's pc may be that of an earlier call that it made */
    bool has_javascript;
} v8_walk;

guide_verdict v8_visit_frame(language_walk *walk, const guided_frame *guided, frame_step *step);
bool v8_recognises_caller(language_walk *walk, const registers *caller);

#endif
