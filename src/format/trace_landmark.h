/* How a reader of cores finds a tracer's rings, open spans and sites. A stripped host has no symbol
 * for them, so the reader looks for the magic in each loaded file's data. The landmark gives the
 * tracer's own layout, which is therefore free to change. */
#ifndef JITLAMP_FORMAT_TRACE_LANDMARK_H
#define JITLAMP_FORMAT_TRACE_LANDMARK_H

#include "format/trace_file.h"

#define TRACE_LANDMARK_MAGIC UINT64_C(0x324b52414d544c4a) /* "JLTMARK2" */
#define TRACE_LANDMARK_VERSION (UINT64_C(0xff) << 56)     /* the digit in it */

/* The records of a catalog block, in memory. Writers of files read these with no control lock, so
 * each is published by one store. */
typedef struct catalog_block {
    struct catalog_block *_Atomic next;
    _Atomic size_t used;
    uint64_t sequence;
    uint64_t words[TRACE_BLOCK_WORDS];
} catalog_block;

typedef struct trace_landmark {
    uint64_t magic;
    const struct trace_landmark *self;
    const _Atomic uint64_t *generation; /* odd while tracing has started */
    const uint64_t *process;            /* as in the blocks' headers */
    const void *lanes;                  /* the pointer to the first */
    const catalog_block *catalog;
    /* The rest are offsets. */
    struct {
        uint32_t next;
        uint32_t number;      /* 32 bits */
        uint32_t header;      /* a trace_header, as of the newest block */
        uint32_t block;       /* the one being filled, or NULL */
        uint32_t at;          /* where its next record goes */
        uint32_t piece_count; /* 64 bits */
        uint32_t pieces;      /* pairs of a first block and a count */
        uint32_t depth;       /* 32 bits */
        uint32_t spans;       /* a pointer to that many, outermost first */
    } lane;
    struct {
        uint32_t size;
        uint32_t site;
        uint32_t ticks;
        uint32_t destinations; /* 32 bits */
    } span;
    uint32_t site_id; /* 32 bits */
} trace_landmark;

#endif
