/* The frames at call sites in compiled code that were seen lately. Each frame takes a dozen pages
 * to describe, and a profiler sees the same ones again and again. HotSpot numbers its compilations
 * and never uses a number twice, so an entry is safe even if its code is freed or its class
 * unloaded. */
#ifndef JITLAMP_TOOLS_LANGUAGES_HOTSPOT_SITES_H
#define JITLAMP_TOOLS_LANGUAGES_HOTSPOT_SITES_H

#include "tools/languages/hotspot/jvm.h"
#include "tools/languages/reader.h"

typedef struct call_site {
    uint64_t pc;
    uint64_t compilation;
    uint32_t scope;
    size_t frame_count;
    language_frame frames[]; /* and then their strings */
} call_site;

/* NULL if it is not remembered. It lasts until the next is. */
const call_site *call_site_find(const jvm *jvm, const hotspot_blob *nmethod, uint64_t pc);

/* Does nothing unless every frame has a function. */
void call_site_remember(jvm *jvm, const hotspot_blob *nmethod, uint64_t pc, uint32_t scope,
                        const language_frame *frames, size_t count);

void call_sites_release(jvm *jvm);

#endif
