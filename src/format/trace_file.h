/* The layout of a trace file, version 2. docs/formats.md describes it.
 *
 * A file is a run of blocks in no particular order. Each says whose it is, and each record in it
 * has its own check, so whatever survives a kill, a cut or damage can be read. */
#ifndef JITLAMP_FORMAT_TRACE_FILE_H
#define JITLAMP_FORMAT_TRACE_FILE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define TRACE_MAGIC UINT64_C(0x0a45434152544c4a)          /* "JLTRACE\n" */
#define TRACE_MAGIC_IN_REUSE UINT64_C(0x0a45535545524c4a) /* "JLREUSE\n": the block is empty */

enum {
    TRACE_VERSION = 2,
    TRACE_OLDEST_VERSION = 1, /* that can be read */
    TRACE_BLOCK_BYTES = 8192,
    TRACE_BLOCK_WORDS = (TRACE_BLOCK_BYTES - 128) / 8,
    TRACE_MAX_SITE = (1 << 24) - 1,
    TRACE_MAX_SITE_TEXT = 4000 + 5, /* five strings and their zeros */
    TRACE_LANES = 4
};

typedef enum trace_block_kind {
    TRACE_BLOCK_FILE, /* the first in a file */
    TRACE_BLOCK_CATALOG,
    TRACE_BLOCK_EVENTS,
    TRACE_BLOCK_SLOT /* in a companion: which blocks a process owns. Only writers read it */
} trace_block_kind;

enum {
    TRACE_FILE_IS_EXCERPT = 1 /* its host ran on after it, so spans may well be open at its end */
};

typedef struct trace_header {
    uint64_t magic;
    uint16_t version;
    uint16_t kind;
    uint32_t check;   /* of the fields before `rate`; also the salt of the records' checks */
    uint64_t process; /* differs for each time that a process starts tracing */
    uint64_t sequence;
    uint64_t before; /* records in the ring's earlier blocks */
    uint64_t epoch_ticks;
    uint64_t epoch_time; /* the same moment, in nanoseconds since 1970 */
    uint32_t ring;
    uint32_t process_id;
    uint32_t thread_id;
    uint32_t lane; /* above 0 in a signal handler that interrupted the thread's own tracing */
    union {
        uint64_t depth; /* recorded spans that were open when the block began */
        uint64_t flags; /* a file block's */
    };
    char thread_name[16];
    /* These change, each by one store. */
    union {
        uint64_t rate;
        int64_t unfinished; /* a stream's file block: processes that may have more for it */
    };
    union {
        uint64_t used;        /* see TRACE_USED */
        uint64_t overwritten; /* a file block, since version 2: events of ended processes */
    };
    uint64_t written; /* a file block: a size that the file has reached */
    uint64_t lost;    /* a file block: events that could not be written */
} trace_header;

typedef struct trace_block {
    trace_header header;
    uint64_t words[TRACE_BLOCK_WORDS];
} trace_block;

_Static_assert(sizeof(trace_block) == TRACE_BLOCK_BYTES, "the header has 128 bytes");

/* How the file block begins. Version 1 has zeros after the header.
 *
 * A store to a mapped file that someone has truncated raises SIGBUS, so the file that the user
 * names never holds rings. While a host runs, its rings are in a hidden companion, itself a trace
 * file. */
typedef struct trace_preamble {
    trace_header header;
    uint64_t id;        /* changes if the file has been cut or emptied */
    uint64_t companion; /* the id of the companion that has more of this trace, or 0 */
    uint64_t merged;    /* the id of the last companion whose blocks were copied here */
    uint64_t recovered; /* 1 if another program made that copy, since the host never finished */
    /* The rest are a companion's. */
    uint64_t trace_inode;
    uint64_t process_id;  /* of the last process that found it unused */
    uint64_t start_time;  /* of that process, in the kernel's ticks */
    uint64_t newest_slot; /* the offset of the slot that was last claimed */
    uint64_t slot_count;
    uint64_t slots_wanted;
    uint64_t slots_end; /* of the last block that belongs to a slot */
    /* And these are a stream's. */
    uint64_t restarts; /* how often it was emptied because it was full and could not be rotated */
    /* The id that the file had before it was last emptied, which a copy may still have; and how
     * many of the processes that were unfinished there have gone on here. */
    uint64_t earlier_id;
    int64_t carried_over;
} trace_preamble;

/* More lost events, from processes that could not lock the file. They add to it at any time, by
 * 32-bit operations, so it lies apart from the preamble. */
typedef struct trace_tally {
    uint32_t batches;
    int32_t rest;
} trace_tally;

enum {
    TRACE_TALLY_BATCH = 1024,
    /* In the file block. */
    TRACE_TALLY_AT = 2048,
    TRACE_COMPANION_PATH_AT = 4096 /* where the companion was made */
};

/* The companion of DIRECTORY/NAME is DIRECTORY/.NAME.rings, which no glob for NAME matches. */
#define TRACE_COMPANION_SUFFIX ".rings"

/* A record is its head, its time in ticks, and then: */
typedef enum trace_record_type {
    TRACE_EVENT, /* the arguments */
    TRACE_ENTRY, /* the same */
    TRACE_EXIT,  /* the entry's time; and perhaps a jitlamp_result_kind and a value */
    TRACE_SITE,  /* line | kind << 32 | level << 40; component, name, groups, file and format */
    TRACE_NOTE,  /* a string: something that the reader should be warned of */
    /* The rest do not nest in their ring, and do not count in a block's depth. */
    TRACE_COROUTINE_HIT, /* an event or an entry, as its site is; and then a stack_position */
    /* As TRACE_EXIT, and then the stack pointer. With site 0, it ends all the spans that began at
     * that time or later in that stack's coroutine; or with no stack pointer, in every coroutine.
     */
    TRACE_COROUTINE_EXIT,
    TRACE_LATE_EXIT /* laid out likewise; for a TRACE_ENTRY that its own ring ends as unwound */
} trace_record_type;

static inline bool trace_is_exit(trace_record_type type)
{
    return type == TRACE_EXIT || type == TRACE_COROUTINE_EXIT || type == TRACE_LATE_EXIT;
}

/* A string argument is one word, its length and these flags, and then its bytes. */
enum {
    TRACE_STRING_LENGTH = 255,
    TRACE_STRING_IS_CUT = 256,
    TRACE_STRING_IS_NULL = 512
};

/* The head has 24 bits of site, 3 of type, 9 of size in words, and 28 of check. */
#define TRACE_HEAD(site, type, words)                                                              \
    ((uint64_t)(site) | (uint64_t)(type) << 24 | (uint64_t)(words) << 27)
#define TRACE_HEAD_SITE(head) ((uint32_t)(head) & TRACE_MAX_SITE)
#define TRACE_HEAD_TYPE(head) ((trace_record_type)((head) >> 24 & 7))
#define TRACE_HEAD_WORDS(head) ((size_t)((head) >> 27 & 511))
#define TRACE_CHECK_BITS (UINT64_MAX << 36)
#define TRACE_MIX(hash, word) (((hash) ^ (word)) * UINT64_C(0x9e3779b97f4a7c15))
#define TRACE_WORDS_FOR(bytes) (((size_t)(bytes) + 7) / 8)
/* A count of words, four times over, so that damage to it shows. */
#define TRACE_USED(words) ((uint64_t)(words) * UINT64_C(0x0001000100010001))

/* The head with its check, for a record whose other words are in place. */
static inline uint64_t trace_seal(uint32_t salt, uint64_t head, const uint64_t *record)
{
    uint64_t hash = salt;
    for (size_t at = 1; at < TRACE_HEAD_WORDS(head); at++)
        hash = TRACE_MIX(hash, record[at]);
    head &= ~TRACE_CHECK_BITS;
    return head | (TRACE_MIX(hash, head) & TRACE_CHECK_BITS);
}

static inline uint64_t block_record_count(const trace_block *block)
{
    uint64_t count = 0;
    for (size_t at = 0; at < (uint16_t)block->header.used && at < TRACE_BLOCK_WORDS; count++)
        at += TRACE_HEAD_WORDS(block->words[at]) ? TRACE_HEAD_WORDS(block->words[at]) : 1;
    return count;
}

static inline uint32_t trace_header_check(const trace_header *header)
{
    uint64_t words[offsetof(trace_header, rate) / 8], hash = 0;
    __builtin_memcpy(words, header, sizeof words);
    words[1] &= UINT32_MAX;
    for (size_t at = 0; at < sizeof words / 8; at++)
        hash = TRACE_MIX(hash ^ hash >> 32, words[at]);
    return (uint32_t)(hash >> 32);
}

/* A rate has 50 bits of nanoseconds a tick, times 2^40; 8 of check; and then 6 for the logarithm of
 * the time over which it was measured. So the greatest is the best. */
enum {
    TRACE_RATE_SHIFT = 40
};
#define TRACE_RATE_BITS ((UINT64_C(1) << 50) - 1)

static inline uint64_t trace_seal_rate(uint64_t rate)
{
    rate &= ~(UINT64_C(255) << 50);
    return rate | TRACE_MIX(1, rate) >> 56 << 50;
}

static inline uint64_t trace_nanoseconds(uint64_t ticks, uint64_t rate)
{
    return (uint64_t)((unsigned __int128)ticks * (rate & TRACE_RATE_BITS) >> TRACE_RATE_SHIFT);
}

#endif
