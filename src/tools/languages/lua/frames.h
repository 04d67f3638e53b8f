/* What the readers of LuaJIT and of Lua 5.4 share.
 *
 * A live thread's frames are read twice by the same code: first while it holds still, only so that
 * the pages are kept, and then for the report. The first reading may allocate nothing. */
#ifndef JITLAMP_TOOLS_LANGUAGES_LUA_FRAMES_H
#define JITLAMP_TOOLS_LANGUAGES_LUA_FRAMES_H

#include "tools/languages/memory.h"
#include "tools/languages/reader.h"

enum {
    UNKNOWN_POSITION = -1,
    WINDOW_BYTES = 256,
    RECENT_FRAME_COUNT = 64,
    MOST_STACK_RANGES = 8
};

/* A pointer in the copy of an object, as the address that it is. */
static inline uint64_t remote(const void *pointer)
{
    return (uintptr_t)pointer;
}

static inline bool is_within(address_range range, uint64_t address)
{
    return address >= range.start && address < range.end;
}

#define READ_OBJECT(process, address, copy) process_read(process, address, copy, sizeof *(copy))

/* Bytes in the process, or else a string of our own. All zeros is no text. */
typedef struct lua_text {
    uint64_t address;
    uint64_t length;
    const char *literal;
} lua_text;

/* One call in progress. */
typedef struct lua_frame {
    uint64_t prototype; /* 0 for a function written in C */
    int64_t position;   /* the index of its current instruction, or UNKNOWN_POSITION */
    uint64_t function;  /* this and `status` are for Lua 5.4's names */
    uint32_t status;
    uint16_t is_damaged; /* these two leave no padding, so frames can be compared as bytes */
    uint16_t is_inlined;
} lua_frame;

typedef struct lua_location {
    lua_text chunk;
    uint32_t line;
    int32_t first_line;
    bool is_main;
} lua_location;

typedef struct lua_reading lua_reading;

typedef struct lua_dialect {
    lua_location (*locate)(lua_reading *reading, const lua_frame *frame);
    /* What the caller's code calls the frame's function. */
    lua_text (*name)(lua_reading *reading, const lua_frame *frame, const lua_frame *caller);
    /* A name that comes before that one, or NULL. It is not asked while a thread holds still. */
    const char *(*exported_name)(lua_reading *reading, const lua_frame *frame);
    size_t longest_quoted_source; /* that a traceback shows whole */
} lua_dialect;

/* One reading of one thread. */
struct lua_reading {
    const lua_dialect *dialect;
    process *process;
    const thread *thread;
    language_walk *walk; /* NULL while the thread holds still */
    uint64_t global;     /* of the Lua state that is being read */
    uint64_t window_reads;
    address_range stacks[MOST_STACK_RANGES]; /* the parts of C stacks that the thread uses */
    size_t stack_count;
    struct recent_frame {
        lua_frame frame;
        lua_frame caller;
        bool is_used;
        language_call call;
    } recent[RECENT_FRAME_COUNT];
};

/* Finds `stacks`. `dialect`, `process`, `thread` and `walk` are set, and the rest is zero. */
void lua_reading_begin(lua_reading *reading);

bool lua_is_on_stack(const lua_reading *reading, uint64_t address);

/* Whether a word can be an object's address, as far as that shows without reading there. */
bool lua_may_be_object(const lua_reading *reading, uint64_t word);

/* `caller` is all zeros for the outermost frame. A C function with no name is left out. */
void lua_add_frame(lua_reading *reading, const lua_frame *frame, const lua_frame *caller,
                   size_t native, unsigned flags);

void lua_stop(lua_reading *reading, const char *why);
void lua_note_coroutine(lua_reading *reading, uint64_t state);

/* Reads small numbers that lie close together. Begin with only `reading` set. */
typedef struct window {
    lua_reading *reading;
    uint64_t start;
    bool has_failed;
    uint8_t bytes[WINDOW_BYTES];
} window;

/* The address is a multiple of the size. After a failure it gives 0. It also fails once a reading
 * has used windows more than any sound stack needs, which bounds the work on a damaged one. */
uint64_t window_read(window *window, uint64_t address, unsigned size);

#endif
