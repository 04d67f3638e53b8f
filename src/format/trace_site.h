/* The records that <jitlamp/trace_sites.h> leaves in a program, the text that they point to, and
 * the lists through which a running host reaches them. */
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

/* Where `target` or `text` leads, for a record that lies at an address. */
#define SITE_RECORD_TARGET(record, address, field)                                                 \
    ((uint64_t)(address) + offsetof(site_record, field) + (uint64_t)(int64_t)(record)->field)

/* Without its strings. */
static inline jitlamp_site_info site_record_info(const site_record *record)
{
    return (jitlamp_site_info){.size = sizeof(jitlamp_site_info),
                               .line = record->line,
                               .level = record->level,
                               .kind = record->kind};
}

static inline jitlamp_switch_kind site_record_switch_kind(const site_record *record)
{
    return record->role == SITE_ROLE_FLAG ? JITLAMP_SWITCH_FLAG : JITLAMP_SWITCH_CODE;
}

/* A switch that is an instruction has one of these as its first byte. */
enum {
    OPCODE_OFF = 0xa9, /* test eax, imm32 */
    OPCODE_ON = 0xe9   /* jmp rel32 */
};

/* The records of an executable or a library, in 64 bytes that the module itself has. */
typedef struct site_module {
    struct site_module *next;
    struct site_module **link;
    const site_record *first;
    const site_record *end;
    struct site **sites; /* for each record, once the module has been read */
} site_module;

/* One copy of a site. A compiled hit has only the first field. */
struct jitlamp_site {
    struct site *_Atomic site;
    struct jitlamp_site *next;
    struct jitlamp_site **link;
    uint8_t *byte;
    jitlamp_switch_kind kind;
};

/* The value of a switch's byte. */
static inline uint8_t site_switch_value(jitlamp_switch_kind kind, bool is_on)
{
    return kind == JITLAMP_SWITCH_FLAG ? is_on : is_on ? OPCODE_ON : OPCODE_OFF;
}

/* Whether a breakpoint or a probe has replaced the instruction, which must then be left alone. */
static inline bool site_switch_is_blocked(jitlamp_switch_kind kind, uint8_t value)
{
    return kind != JITLAMP_SWITCH_FLAG && value != OPCODE_ON && value != OPCODE_OFF;
}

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
