/* Turns a frame that has been unwound into the frames that a report shows for it. Each goes before
 * the native frame that is being visited. */
#ifndef JITLAMP_TOOLS_LANGUAGES_HOTSPOT_SOURCES_H
#define JITLAMP_TOOLS_LANGUAGES_HOTSPOT_SOURCES_H

#include "tools/languages/hotspot/frames.h"
#include "tools/languages/reader.h"

/* `is_native` says that it is that native frame. If it is not, stubs and hidden methods are left
 * out, since there is nothing to fold them with. */
void java_frame_add(language_walk *walk, const java_frame *frame, bool is_native);

#endif
