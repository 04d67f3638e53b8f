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
    SITE_ROLE_EXIT, /* the end of any span */
    /* `target` is the instruction to patch before an exit, and there is no text. It must be on
     * before any span of its line begins, and stay on for as long as one may be open. */
    SITE_ROLE_EXIT_SWITCH
} site_role;

typedef struct site_record {
    int32_t target; /* each of these two is relative to itself */
    int32_t text;
    uint32_t line;
    uint8_t kind;
    uint8_t level;
    uint8_t role;
    union {
        uint8_t argument_count;
        uint8_t off_opcode; /* of an instruction to patch */
    };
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

/* A switch that is an instruction has one of these as its opcode, unless its record says otherwise.
 */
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

/* The two values of a switch's byte. */
typedef struct switch_form {
    jitlamp_switch_kind kind;
    uint8_t off;
    uint8_t on;
} switch_form;

static inline switch_form switch_form_of(jitlamp_switch_kind kind)
{
    return kind == JITLAMP_SWITCH_FLAG ? (switch_form){kind, 0, 1}
                                       : (switch_form){kind, OPCODE_OFF, OPCODE_ON};
}

static inline switch_form site_record_switch_form(const site_record *record)
{
    return record->role == SITE_ROLE_FLAG
               ? switch_form_of(JITLAMP_SWITCH_FLAG)
               : (switch_form){JITLAMP_SWITCH_CODE, record->off_opcode, OPCODE_ON};
}

/* Whether a breakpoint or a probe has replaced the instruction, which must then be left alone. */
static inline bool switch_is_blocked(switch_form form, uint8_t value)
{
    return form.kind != JITLAMP_SWITCH_FLAG && value != form.on && value != form.off;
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
