/* A site's printf format: what its arguments are, and the text that they make. Formats come from
 * files, so they are interpreted here and never given to printf. All of it is signal-safe. */
#ifndef JITLAMP_FORMAT_TRACE_TEXT_H
#define JITLAMP_FORMAT_TRACE_TEXT_H

#include "base/internal.h"
#include "format/trace_file.h"

#include <jitlamp/trace.h>

typedef enum argument_type {
    ARGUMENT_SIGNED,
    ARGUMENT_UNSIGNED,
    ARGUMENT_POINTER,
    ARGUMENT_DOUBLE,
    ARGUMENT_STRING
} argument_type;

enum {
    STRING_LIMIT_IS_ARGUMENT = -1, /* %.*s */
    TRACE_LINE_BYTES = 32 << 10    /* holds any event */
};

typedef struct trace_signature {
    unsigned count; /* may be above the maximum */
    bool has_strings;
    uint16_t code_addresses;   /* a bit for each %pS or %pB, */
    uint16_t return_addresses; /* and for each %pB */
    uint8_t types[JITLAMP_TRACE_MAX_ARGUMENTS];
    int16_t string_limits[JITLAMP_TRACE_MAX_ARGUMENTS]; /* the bytes that may be read */
} trace_signature;

trace_signature trace_signature_of(const char *format) INTERNAL(trace_signature_of);

/* What does not fit is dropped. */
typedef struct trace_line {
    char *at;
    char *end;
} trace_line;

static inline void line_bytes(trace_line *line, const char *bytes, size_t count)
{
    size_t room = (size_t)(line->end - line->at);
    count = count < room ? count : room;
    __builtin_memcpy(line->at, bytes, count);
    line->at += count;
}

static inline void line_string(trace_line *line, const char *string)
{
    line_bytes(line, string, __builtin_strlen(string));
}

/* Control characters and bad UTF-8 become \xNN. */
void line_text(trace_line *line, const char *bytes, size_t count) INTERNAL(line_text);
void line_number(trace_line *line, uint64_t value, unsigned width, char fill) INTERNAL(line_number);
void line_duration(trace_line *line, uint64_t nanoseconds) INTERNAL(line_duration);
void line_address(trace_line *line, uint64_t address) INTERNAL(line_address);
/* " at FILE:LINE", or nothing if the file is NULL or the line is 0. */
void line_source(trace_line *line, const char *file, uint32_t number) INTERNAL(line_source);
void line_site(trace_line *line, const jitlamp_site_info *site) INTERNAL(line_site);

typedef struct trace_namer trace_namer;

/* A record, without its check and with its times in nanoseconds. */
typedef struct trace_event {
    const jitlamp_site_info *site;
    trace_record_type type;
    const uint64_t *words; /* what follows the time */
    size_t word_count;
    uint64_t time;
    uint64_t duration;
    uint64_t depth;
    uint32_t thread_id;
    trace_namer *namer; /* may be NULL */
} trace_event;

static inline jitlamp_result_kind trace_result_kind(const trace_event *event)
{
    bool has_one = event->type == TRACE_EXIT && event->word_count >= 3 &&
                   event->words[1] <= JITLAMP_RESULT_UNWOUND;
    return has_one ? (jitlamp_result_kind)event->words[1] : JITLAMP_RESULT_NONE;
}

/* Takes the next argument. A string's bytes are `*string`. False if the event has no more. */
bool trace_take_argument(const trace_event *event, size_t *at, argument_type type, uint64_t *word,
                         const char **string) INTERNAL(trace_take_argument);

/* The filled-in format, or the exit value. */
void line_message(trace_line *line, const trace_event *event) INTERNAL(line_message);

/* The time, the thread, the site, the message and any stack, with a line end. */
void line_event(trace_line *line, const trace_event *event, bool is_flat) INTERNAL(line_event);

#endif
