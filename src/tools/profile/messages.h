/* What the sampling process tells the one that has the call tree, over a socket. The first is a
 * fork of the second, so numbers and structs go as they lie in memory. */
#ifndef JITLAMP_TOOLS_PROFILE_MESSAGES_H
#define JITLAMP_TOOLS_PROFILE_MESSAGES_H

#include "containers/vector.h"
#include "tools/profile/call_tree.h"
#include "tools/system/cursor.h"

#include <jitlamp/base.h>

/* A message is a message_header, and then what is listed here. A text ends with a zero byte. */
typedef enum message_type {
    MESSAGE_START,   /* the target's arguments, as a text */
    MESSAGE_SAMPLE,  /* a sample_header; texts for the process, the thread and the stop; the frames
                      */
    MESSAGE_REPEAT,  /* a sample_header, for the last stack in its slot */
    MESSAGE_WARNING, /* a text */
    MESSAGE_END      /* a run_summary */
} message_type;

typedef struct message_header {
    uint64_t kind;
    uint64_t size; /* of what follows */
} message_header;

typedef struct sample_header {
    uint32_t process_id;
    uint32_t thread_id;
    uint64_t slot; /* no two threads have the same one at the same time */
    profile_weight weight;
} sample_header;

/* A frame is this, and then texts for its function, its file, its module and its language. */
typedef struct frame_header {
    uint32_t size; /* with the texts */
    uint32_t line;
    uint32_t start_line;
    uint32_t start_column;
    uint32_t is_generated;
    uint32_t is_inlined;
} frame_header;

typedef struct run_summary {
    jitlamp_error failure; /* its status is 0 if there was none */
    uint64_t elapsed;
    uint64_t ticks;
    bool is_staying; /* for a thread that it still holds, so do not wait for its exit */
} run_summary;

/* All zeros to begin, but for the socket. */
typedef struct message_writer {
    int socket;
    text bytes;
    size_t start; /* of the open message */
    bool is_out_of_memory;
} message_writer;

void message_begin(message_writer *writer, message_type kind);
void message_add(message_writer *writer, const void *bytes, size_t size);
void message_add_text(message_writer *writer, const char *string); /* NULL is the empty text */
void message_add_frame(message_writer *writer, const frame_description *frame);
void message_end(message_writer *writer);

/* Waits until all is sent, or the other side has gone. */
void messages_flush(message_writer *writer);

/* Takes the next message, if all of it is there. */
bool message_take(cursor *bytes, message_type *kind, cursor *body);

/* NULL for the empty text. */
const char *message_take_text(cursor *body);

/* The bytes of the next frame, which are the same for equal frames. */
cursor message_take_frame(cursor *body);
frame_description message_read_frame(cursor frame);

/* It is all zeros if the bytes are too few. */
void message_take_bytes(cursor *body, void *bytes, size_t size);

#endif
