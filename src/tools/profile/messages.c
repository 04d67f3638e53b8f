#include "tools/profile/messages.h"

#include <errno.h>
#include <sys/socket.h>
#include <unistd.h>

enum {
    FLUSHED_BYTES = 64 << 10
};

void message_add(message_writer *writer, const void *bytes, size_t size)
{
    writer->is_out_of_memory |= !text_append(&writer->bytes, bytes, size);
}

void message_add_text(message_writer *writer, const char *string)
{
    message_add(writer, string ? string : "", string ? strlen(string) + 1 : 1);
}

void message_begin(message_writer *writer, message_type kind)
{
    writer->start = writer->bytes.count;
    message_add(writer, &(message_header){.kind = kind}, sizeof(message_header));
}

void message_add_frame(message_writer *writer, const frame_description *frame)
{
    const char *texts[] = {frame->function, frame->file, frame->module, frame->language};
    frame_header header = {sizeof header,       frame->line,         frame->start_line,
                           frame->start_column, frame->is_generated, frame->is_inlined};
    size_t start = writer->bytes.count;
    message_add(writer, &header, sizeof header);
    for (size_t at = 0; at < sizeof texts / sizeof *texts; at++)
        message_add_text(writer, texts[at]);
    header.size = (uint32_t)(writer->bytes.count - start);
    if (!writer->is_out_of_memory)
        memcpy(writer->bytes.items + start, &header, sizeof header);
}

void message_end(message_writer *writer)
{
    uint64_t size = writer->bytes.count - writer->start - sizeof(message_header);
    if (writer->is_out_of_memory)
        writer->bytes.count = writer->start;
    else
        memcpy(writer->bytes.items + writer->start + offsetof(message_header, size), &size,
               sizeof size);
    if (writer->bytes.count >= FLUSHED_BYTES)
        messages_flush(writer);
}

void messages_flush(message_writer *writer)
{
    for (size_t done = 0; done < writer->bytes.count;) {
        ssize_t count = TEMP_FAILURE_RETRY(send(writer->socket, writer->bytes.items + done,
                                                writer->bytes.count - done, MSG_NOSIGNAL));
        if (count < 0)
            break;
        done += (size_t)count;
    }
    writer->bytes.count = 0;
}

void message_take_bytes(cursor *body, void *bytes, size_t size)
{
    cursor taken = cursor_take(body, size);
    if (taken.fault)
        memset(bytes, 0, size);
    else
        memcpy(bytes, taken.at, size);
}

bool message_take(cursor *bytes, message_type *kind, cursor *body)
{
    cursor rest = *bytes;
    message_header header;
    message_take_bytes(&rest, &header, sizeof header);
    *kind = (message_type)header.kind;
    *body = cursor_take(&rest, header.size);
    if (!rest.fault)
        *bytes = rest;
    return !rest.fault;
}

const char *message_take_text(cursor *body)
{
    const char *string = cursor_string(body);
    return *string ? string : NULL;
}

cursor message_take_frame(cursor *body)
{
    cursor ahead = *body;
    return cursor_take(body, cursor_number(&ahead, sizeof(uint32_t)));
}

frame_description message_read_frame(cursor frame)
{
    frame_header header;
    message_take_bytes(&frame, &header, sizeof header);
    frame_description read = {.function = message_take_text(&frame),
                              .line = header.line,
                              .start_line = header.start_line,
                              .start_column = header.start_column,
                              .is_generated = header.is_generated,
                              .is_inlined = header.is_inlined};
    read.file = message_take_text(&frame);
    read.module = message_take_text(&frame);
    read.language = message_take_text(&frame);
    return read;
}
