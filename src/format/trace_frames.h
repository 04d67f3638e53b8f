/* What an event says of code addresses. It follows the arguments, in the same record, and is
 * looked up when the event happens. So it is right for that time, whatever a ring has overwritten.
 * Generated code is there by name and line, and native code by module. Signal-safe. */
#ifndef JITLAMP_FORMAT_TRACE_FRAMES_H
#define JITLAMP_FORMAT_TRACE_FRAMES_H

#include "format/trace_event.h"
#include "format/trace_line.h"

typedef enum frame_item_kind {
    FRAME_ITEM_TEXT = 1, /* `number` bytes follow, the last of them zero */
    FRAME_ITEM_NATIVE,   /* an address in the module follows; the texts are its path and build id */
    FRAME_ITEM_GENERATED, /* an address follows; the texts are a name and a file, at line `number`
                           */
    FRAME_ITEM_INLINED,   /* likewise, and its caller is the next */
    FRAME_ITEM_END        /* there was no room for more, or no way to get them */
} frame_item_kind;

enum {
    FRAME_OF_STACK = 15, /* as an owner; the others are the numbers of arguments */
    FRAME_MOST_TEXT = 1023
};

/* A text is given by the offset of its first byte among the words after the time, or 0 for none. */
#define FRAME_ITEM(kind, owner, first, second, number)                                             \
    ((uint64_t)(kind) | (uint64_t)(owner) << 4 | (uint64_t)(first) << 8 |                          \
     (uint64_t)(second) << 20 | (uint64_t)(number) << 32)
#define FRAME_ITEM_KIND(item) ((frame_item_kind)((item) & 15))
#define FRAME_ITEM_OWNER(item) ((unsigned)((item) >> 4 & 15))
#define FRAME_ITEM_FIRST(item) ((size_t)((item) >> 8 & 4095))
#define FRAME_ITEM_SECOND(item) ((size_t)((item) >> 20 & 4095))
#define FRAME_ITEM_NUMBER(item) ((uint32_t)((item) >> 32))

/* What is unknown is NULL or 0. */
typedef struct trace_frame {
    const char *function;
    const char *file;
    const char *module; /* NULL for generated code */
    const char *build_id;
    uint64_t address; /* in the module, if there is one */
    uint32_t line;
    bool is_inlined;
    bool is_end;
} trace_frame;

typedef void trace_frame_visitor(void *context, const trace_frame *frame);

/* A reader's way to name native code. It visits `frame` itself if it knows no more. */
struct trace_namer {
    void (*name)(struct trace_namer *self, const trace_frame *frame, trace_frame_visitor *visit,
                 void *context);
};

/* Innermost first. */
void trace_visit_frames(const trace_event *event, unsigned owner, trace_frame_visitor *visit,
                        void *context) INTERNAL(trace_visit_frames);

/* What the address in that argument is. False, with nothing written, if that is unknown. */
bool line_code(trace_line *line, const trace_event *event, unsigned argument) INTERNAL(line_code);

/* A line for each frame of the event's stack, each after a line end and `indent` spaces. */
void line_stack(trace_line *line, const trace_event *event, size_t indent) INTERNAL(line_stack);

#endif
