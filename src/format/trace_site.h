/* The records that <jitlamp/trace_sites.h> leaves in a program, and the text that they point to. */
#ifndef JITLAMP_FORMAT_TRACE_SITE_H
#define JITLAMP_FORMAT_TRACE_SITE_H

#include <jitlamp/trace.h>

#include <string.h>

#define SITE_SECTION "jitlamp_sites1"

typedef enum site_role {
    SITE_ROLE_FLAG, /* `target` is a flag */
    SITE_ROLE_CODE, /* `target` is the instruction to patch */
    SITE_ROLE_HIT,  /* `target` is a pointer for jitlamp to fill in */
    SITE_ROLE_EXIT  /* the end of any span */
} site_role;

typedef struct site_record {
    int32_t target; /* each of these two is relative to itself */
    int32_t text;
    uint32_t line;
    uint8_t kind;
    uint8_t level;
    uint8_t role;
    uint8_t argument_count;
    uint64_t registers; /* x86-64: four bits for each argument */
} site_record;

/* Points `info` at five strings in a row. Returns their size, or 0 if they do not end in time. */
static inline size_t site_read_text(jitlamp_site_info *info, const char *text, size_t most)
{
    const char **fields[] = {&info->component, &info->name, &info->groups, &info->file,
                             &info->format};
    size_t size = 0;
    for (size_t at = 0; at < sizeof fields / sizeof *fields; at++) {
        *fields[at] = text + size;
        size += strnlen(text + size, most - size) + 1;
        if (size > most)
            return 0;
    }
    return size;
}

static inline const char *site_kind_name(jitlamp_site_kind kind)
{
    return kind == JITLAMP_SITE_SPAN ? "span" : kind == JITLAMP_SITE_ASSERT ? "assert" : "event";
}

#endif
