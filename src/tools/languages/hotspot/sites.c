#include "tools/languages/hotspot/sites.h"

enum {
    MOST_SITES = 4096,
    LARGEST_SITE = 8192 /* bytes */
};

const call_site *call_site_find(const jvm *jvm, const hotspot_blob *nmethod, uint64_t pc)
{
    const call_site *site = jvm->sites ? jvm->sites[hash_mix(0, pc) % MOST_SITES] : NULL;
    return site && site->pc == pc &&
                   site->compilation == jvm_read(jvm, nmethod->address, NMETHOD_ID)
               ? site
               : NULL;
}

static const char *put_string(char **room, const char *string)
{
    char *start = *room;
    if (!string)
        return NULL;
    *room = stpcpy(start, string) + 1;
    return start;
}

void call_site_remember(jvm *jvm, const hotspot_blob *nmethod, uint64_t pc, uint32_t scope,
                        const language_frame *frames, size_t count)
{
    size_t size = sizeof(call_site) + count * sizeof *frames;
    for (size_t at = 0; at < count; at++) {
        const jitlamp_source_frame *source = &frames[at].source;
        if (!source->function)
            return;
        size += strlen(source->function) + (source->file ? strlen(source->file) : 0) + 2;
    }
    if (size > LARGEST_SITE)
        return;
    if (!jvm->sites)
        jvm->sites = calloc(MOST_SITES, sizeof(call_site *));
    call_site *site = jvm->sites ? malloc(size) : NULL;
    if (!process_allocated(jvm->process, site))
        return;
    *site = (call_site){pc, jvm_read(jvm, nmethod->address, NMETHOD_ID), scope, count};
    char *room = (char *)(site->frames + count);
    for (size_t at = 0; at < count; at++) {
        site->frames[at] = frames[at];
        site->frames[at].source.function = put_string(&room, frames[at].source.function);
        site->frames[at].source.file = put_string(&room, frames[at].source.file);
    }
    call_site **slot = &jvm->sites[hash_mix(0, pc) % MOST_SITES];
    free(*slot);
    *slot = site;
}

void call_sites_release(jvm *jvm)
{
    for (size_t at = 0; jvm->sites && at < MOST_SITES; at++)
        free(jvm->sites[at]);
    free((void *)jvm->sites);
}
