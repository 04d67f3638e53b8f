/* One event of a trace, and its arguments, whose types come from its site's format. Signal-safe. */
#ifndef JITLAMP_FORMAT_TRACE_EVENT_H
#define JITLAMP_FORMAT_TRACE_EVENT_H

#include "format/trace_conversion.h"
#include "format/trace_file.h"

#include <jitlamp/trace.h>

enum {
    STRING_LIMIT_IS_ARGUMENT = -1 /* %.*s */
};

typedef struct trace_signature {
    unsigned count; /* may be above the maximum */
    bool has_strings;
    uint16_t code_addresses;   /* a bit for each %pS or %pB, */
    uint16_t return_addresses; /* and for each %pB */
    uint8_t types[JITLAMP_TRACE_MAX_ARGUMENTS];
    uint8_t bits[JITLAMP_TRACE_MAX_ARGUMENTS];          /* of an integer */
    int16_t string_limits[JITLAMP_TRACE_MAX_ARGUMENTS]; /* the bytes that may be read */
} trace_signature;

trace_signature trace_signature_of(const char *format) INTERNAL(trace_signature_of);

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
    uint32_t coroutine; /* its number, or 0 for the thread itself */
    trace_namer *namer; /* may be NULL */
} trace_event;

static inline jitlamp_result_kind trace_result_kind(const trace_event *event)
{
    bool has_one = event->type == TRACE_EXIT && event->word_count >= 3 &&
                   event->words[1] <= JITLAMP_RESULT_UNWOUND;
    return has_one ? (jitlamp_result_kind)event->words[1] : JITLAMP_RESULT_NONE;
}

/* The value of an exit that is JITLAMP_RESULT_UNWOUND. */
typedef enum unwinding_time {
    UNWOUND_ON_TIME,
    /* Its frame was found to have gone. When a longjmp skipped it is unknown; or it may belong to a
     * coroutine that has been copied away, and not have ended at all. */
    UNWOUND_NOTICED_LATER
} unwinding_time;

/* Whether an exit's duration is only the time until it was noticed. */
static inline bool trace_is_untimed(const trace_event *event)
{
    return trace_result_kind(event) == JITLAMP_RESULT_UNWOUND &&
           event->words[2] == UNWOUND_NOTICED_LATER;
}

/* Takes the next argument. A string's bytes are `*string`. False if the event has no more. */
static inline bool trace_take_argument(const trace_event *event, size_t *at, argument_type type,
                                       uint64_t *word, const char **string)
{
    if (*at >= event->word_count)
        return false;
    *word = event->words[(*at)++];
    *string = (const char *)&event->words[*at];
    *at += type == ARGUMENT_STRING ? TRACE_WORDS_FOR(*word & TRACE_STRING_LENGTH) : 0;
    return *at <= event->word_count;
}

#endif
