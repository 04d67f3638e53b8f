#include "format/trace_frames.h"

#include <string.h>

static size_t end_of_arguments(const trace_event *event)
{
    trace_signature signature = trace_signature_of(event->site->format);
    size_t at = 0;
    uint64_t word;
    const char *string;
    for (unsigned index = 0; index < signature.count && index < JITLAMP_TRACE_MAX_ARGUMENTS;
         index++)
        trace_take_argument(event, &at, signature.types[index], &word, &string);
    return at;
}

static const char *text_at(const trace_event *event, size_t at)
{
    if (!at || at >= event->word_count)
        return NULL;
    const char *text = (const char *)&event->words[at];
    return memchr(text, 0, 8 * (event->word_count - at)) ? text : NULL;
}

static trace_frame frame_at(const trace_event *event, size_t at)
{
    uint64_t item = event->words[at];
    frame_item_kind kind = FRAME_ITEM_KIND(item);
    const char *first = text_at(event, FRAME_ITEM_FIRST(item));
    const char *second = text_at(event, FRAME_ITEM_SECOND(item));
    if (kind == FRAME_ITEM_END || at + 1 == event->word_count)
        return (trace_frame){.is_end = true};
    if (kind == FRAME_ITEM_NATIVE)
        return (trace_frame){.module = first, .build_id = second, .address = event->words[at + 1]};
    return (trace_frame){.function = first,
                         .file = second,
                         .line = FRAME_ITEM_NUMBER(item),
                         .address = event->words[at + 1],
                         .is_inlined = kind == FRAME_ITEM_INLINED};
}

void trace_visit_frames(const trace_event *event, unsigned owner, trace_frame_visitor *visit,
                        void *context)
{
    if (event->type == TRACE_EXIT)
        return;
    for (size_t at = end_of_arguments(event); at < event->word_count;) {
        uint64_t item = event->words[at];
        frame_item_kind kind = FRAME_ITEM_KIND(item);
        if (!kind || kind > FRAME_ITEM_END)
            return;
        if (kind != FRAME_ITEM_TEXT && FRAME_ITEM_OWNER(item) == owner) {
            trace_frame frame = frame_at(event, at);
            if (frame.module && event->namer)
                event->namer->name(event->namer, &frame, visit, context);
            else
                visit(context, &frame);
        }
        at += kind == FRAME_ITEM_TEXT  ? 1 + TRACE_WORDS_FOR(FRAME_ITEM_NUMBER(item))
              : kind == FRAME_ITEM_END ? 1
                                       : 2;
    }
}

typedef struct frame_listing {
    trace_line *line;
    size_t indent;
    size_t count;
} frame_listing;

static void put_frame(trace_line *line, const trace_frame *frame)
{
    const char *name = frame->function ? frame->function : frame->module;
    if (name)
        line_text(line, name, strlen(name));
    if (!frame->function) {
        line_string(line, name ? "+" : "");
        line_address(line, frame->address);
    }
    line_source(line, frame->file, frame->line);
}

static void put_in_message(void *context, const trace_frame *frame)
{
    frame_listing *listing = context;
    if (frame->is_end)
        return;
    line_string(listing->line, listing->count++ ? ", inlined in " : "");
    put_frame(listing->line, frame);
}

bool line_code(trace_line *line, const trace_event *event, unsigned argument)
{
    frame_listing listing = {.line = line};
    trace_visit_frames(event, argument, put_in_message, &listing);
    return listing.count;
}

static void put_in_stack(void *context, const trace_frame *frame)
{
    frame_listing *listing = context;
    trace_line *line = listing->line;
    line_string(line, "\n");
    for (size_t at = 0; at < listing->indent; at++)
        line_string(line, " ");
    if (frame->is_end) {
        line_string(line, listing->count ? "(more frames follow)" : "(the host gave no stack)");
        return;
    }
    line_string(line, "#");
    line_number(line, listing->count, 0, 0);
    line_string(line, " ");
    put_frame(line, frame);
    line_string(line, frame->is_inlined ? " (inlined)" : "");
    listing->count += !frame->is_inlined;
}

void line_stack(trace_line *line, const trace_event *event, size_t indent)
{
    trace_visit_frames(event, FRAME_OF_STACK, put_in_stack, &(frame_listing){line, indent, 0});
}
