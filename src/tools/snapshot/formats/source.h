/* The text of a heap file, from a file or a pipe, and decompressed if need be. It
 * is never all in memory. A failure sticks, and reads as the end of the text. */
#ifndef JITLAMP_TOOLS_SNAPSHOT_FORMATS_SOURCE_H
#define JITLAMP_TOOLS_SNAPSHOT_FORMATS_SOURCE_H

#include "containers/vector.h"
#include "tools/system/decompress.h"
#include "tools/system/input.h"

#include <jitlamp/snapshot.h>

enum {
    SOURCE_BLOCK = 128 << 10,
    SOURCE_END = -1
};

typedef struct source {
    const char *path;
    /* The text that is at hand. `end_offset` is the offset of `end` in the whole text. */
    const uint8_t *at;
    const uint8_t *end;
    uint64_t end_offset;
    uint8_t *window;

    jitlamp_error failure;

    int descriptor;
    uint64_t file_size; /* 0 for a pipe */
    uint64_t file_offset;
    bool may_rewind;
    text history; /* what a pipe has given so far, while it may be rewound */
    compression compression;
    decompressor *decompressor;
    const jitlamp_snapshot_options *options;
} source;

/* Call source_close in any case. */
jitlamp_status source_open(source *source, const char *path,
                           const jitlamp_snapshot_options *options);
void source_close(source *source);

/* Goes back to the first byte. That is possible until `may_rewind` is cleared. */
void source_rewind(source *source);

/* Takes `count` bytes, or fewer at the end. */
size_t source_read(source *source, uint8_t *bytes, size_t count);
/* Gives back the last bytes of a read of SOURCE_BLOCK. */
void source_unread(source *source, const uint8_t *bytes, size_t count);
/* Brings more text to hand once all has been taken. False at the end. */
bool source_refill(source *source);

/* All of the text at once, for a format that is read more than once. None may have been taken. */
jitlamp_status source_map(source *source, input *input, jitlamp_error *error);

/* `done` is a share of `file_size`. Reading reports by itself; this is for a mapped plain file. */
void source_report_progress(const source *source, uint64_t done);
/* Passes on `failure`. */
jitlamp_status source_fail(const source *source, jitlamp_error *error);

static inline uint64_t source_offset(const source *source)
{
    return source->end_offset - (uint64_t)(source->end - source->at);
}

static inline bool source_is_compressed(const source *source)
{
    return source->compression;
}

static inline bool source_is_plain_file(const source *source)
{
    return source->file_size && !source->compression;
}

/* At the end of the text: whether compressed data stopped where it should not. */
static inline bool source_is_cut_short(const source *source)
{
    return decompressor_is_cut_short(source->decompressor);
}

static inline int source_peek(source *source)
{
    return source->at < source->end || source_refill(source) ? *source->at : SOURCE_END;
}

static inline int source_take(source *source)
{
    return source->at < source->end || source_refill(source) ? *source->at++ : SOURCE_END;
}

static inline bool is_json_space(int byte)
{
    return byte == ' ' || byte == '\n' || byte == '\r' || byte == '\t';
}

/* Passes white space, and peeks. */
static inline int source_token(source *source)
{
    int byte;
    while (is_json_space(byte = source_peek(source)))
        source->at++;
    return byte;
}

#endif
