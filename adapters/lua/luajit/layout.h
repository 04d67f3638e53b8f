/* How LuaJIT 2.1 lays out its objects with 64-bit references. Only what is read has a name. */
#ifndef JITLAMP_LUA_LUAJIT_LAYOUT_H
#define JITLAMP_LUA_LUAJIT_LAYOUT_H

#include "runtime.h"

/* A value that is no number has the complement of its tag above 47 bits of address. */
typedef uint64_t slot;

enum {
    TAG_NIL,
    TAG_FALSE,
    TAG_TRUE,
    TAG_POINTER,
    TAG_STRING,
    TAG_UPVALUE,
    TAG_THREAD,
    TAG_PROTOTYPE,
    TAG_FUNCTION,
    TAG_TRACE,
    TAG_CDATA,
    TAG_TABLE,
    TAG_USERDATA,
    TAG_INTEGER, /* not on x86-64 */

    ADDRESS_BITS = 47,
    MARK_WHITES = 0x03,
    MARK_SIZED_CDATA = 0x80,
    USERDATA_BUFFER = 3
};

static inline uint32_t slot_tag(slot slot)
{
    return (uint32_t)~((int64_t)slot >> ADDRESS_BITS);
}

static inline const void *slot_object(slot slot)
{
    uint32_t tag = slot_tag(slot);
    return tag >= TAG_STRING && tag <= TAG_USERDATA
               ? (const void *)(uintptr_t)(slot & (((uint64_t)1 << ADDRESS_BITS) - 1))
               : NULL;
}

#define OBJECT_HEADER                                                                              \
    const struct header *next;                                                                     \
    uint8_t mark;                                                                                  \
    uint8_t tag

typedef struct header {
    OBJECT_HEADER;
} header;

static inline uint8_t tag_of(const void *object)
{
    return ((const header *)object)->tag;
}

typedef struct string {
    OBJECT_HEADER;
    uint8_t unread[10];
    uint32_t length;
    char bytes[];
} string;

typedef struct node {
    slot value;
    slot key;
    const struct node *chain;
} node;

typedef struct table {
    OBJECT_HEADER;
    uint8_t unread;
    /* The low seven bits count the slots that follow the table. Negative once it outgrew them. */
    int8_t inner_slots;
    const slot *array; /* from index 0 */
    const void *gray;
    const struct table *metatable;
    const node *nodes;
    uint32_t array_slots;
    uint32_t node_mask; /* 0 if `nodes` is the one that empty tables share */
    const node *free_node;
} table;

/* Its bytes follow. */
typedef struct userdata {
    OBJECT_HEADER;
    uint8_t variant;
    const table *environment;
    uint32_t length;
    const table *metatable;
    uint64_t padding;
} userdata;

/* The bytes of a string.buffer. */
typedef struct buffer {
    const char *write;
    const char *end;
    const char *start;
    uint64_t flags;
    const void *lender;
    const char *read;
    const table *dictionaries[2];
} buffer;

enum {
    BUFFER_IS_LENT = 2
};

typedef uint32_t bytecode;

/* Its bytecodes follow. */
typedef struct prototype {
    OBJECT_HEADER;
    uint8_t unread[2];
    uint32_t code_count;
    const void *unread_pointers[2];
    const void *const *constants; /* the objects lie below it */
    const void *captures;
    uint32_t object_count;
    uint32_t number_count;
    uint32_t size;
    uint8_t upvalue_count;
    uint8_t flags;
    uint16_t first_trace;
    const string *chunk;
    int32_t first_line;
    int32_t line_count;
    const void *lines; /* these three are NULL if it was stripped */
    const char *upvalue_names;
    const uint8_t *locals;
    bytecode code[];
} prototype;

static inline bool prototype_has(const prototype *prototype, const bytecode *position)
{
    return (uintptr_t)position - (uintptr_t)prototype->code <
           prototype->code_count * sizeof(bytecode);
}

typedef struct upvalue {
    OBJECT_HEADER;
    const void *unread[2];
    const slot *value;
    uint64_t hash;
} upvalue;

/* A Lua function's upvalues follow. A C function's follow its address, and are values. */
typedef struct function {
    OBJECT_HEADER;
    uint8_t builtin; /* 0 for a Lua function */
    uint8_t upvalue_count;
    const table *environment;
    const void *gray;
    const bytecode *code;
    union {
        const upvalue *box;
        slot value;
    } upvalues[];
} function;

/* One instruction of a trace's intermediate form. A 64-bit constant takes the next one too. */
typedef struct instruction {
    uint16_t operands[2];
    uint8_t type;
    uint8_t opcode;
    uint16_t unread;
} instruction;

/* What an exit restores. It serves the instructions and the code up to the next snapshot's. */
typedef struct trace_snapshot {
    uint32_t first_entry; /* its entries are followed by eight bytes that hold its bytecode */
    uint16_t first_instruction;
    uint16_t code_offset;
    uint8_t unread[2];
    uint8_t entry_count;
    uint8_t exit_count;
} trace_snapshot;

enum {
    BASE_INSTRUCTION = 0x8000, /* its first operand is the parent trace; constants lie below */
    FIXED_CONSTANTS = 3
};

typedef struct trace {
    OBJECT_HEADER;
    uint16_t snapshot_count;
    uint32_t instructions_end;
    const void *unread[2];
    const instruction *instructions;
    uint32_t instructions_start;
    uint32_t entry_count;
    const trace_snapshot *snapshots;
    const uint32_t *entries;
    const prototype *start_prototype;
    const bytecode *start;
    bytecode start_bytecode;
    uint32_t code_size;
    const uint8_t *code;
    uint32_t loop_offset; /* 0 if it does not loop */
    uint16_t child_count;
    uint16_t spill_bytes;
    uint16_t number; /* 0 once it is flushed */
    uint16_t link;
    uint16_t root;
    uint16_t next_root;
    uint16_t next_side;
} trace;

typedef struct global {
    lua_Alloc allocate;
    void *allocator;
    uint64_t total_bytes;
    uint64_t threshold;
    uint8_t current_white;
    const header *objects; /* the newest first; strings are elsewhere */
    const void *gray_lists[4];
    const header *last_to_finalize; /* in a ring */
    uint8_t unread[64];
    const uintptr_t *string_table; /* chains, with a flag in the low bit */
    uint32_t string_mask;
    uint8_t unread_strings[28];
    const struct thread *main_thread;
    uint64_t unread_values[9];
    slot registry;
    /* Releases from November 2025 on have one more word here. A global_tail follows. */
} global;

enum {
    METAMETHOD_COUNT = 22
};

typedef struct global_tail {
    uint64_t unread[13];
    const struct c_types *c_types; /* NULL until the FFI is loaded */
    uint64_t random[4];
    /* Metamethods' names, types' metatables, io's two files, and the FFI's finalizers. A release
     * without the last has a word there that is always 0. */
    const void *roots[METAMETHOD_COUNT + 14 + 2 + 1];
} global_tail;

typedef struct thread {
    OBJECT_HEADER;
    const global *global;
    const void *gray;
    const slot *base;
    const slot *top;
    const slot *limit;
    const slot *stack;
    const header *open_upvalues;
    const table *environment;
    uintptr_t c_frame; /* with flags in two bits */
    uint32_t stack_slots;
} thread;

static inline const global *global_of(lua_State *state)
{
    return ((const thread *)state)->global;
}

const global_tail *global_tail_of(const global *global);

struct vm {
    const global *global;
    const global_tail *tail;
    size_t size;
    const trace *traces[UINT16_MAX + 1]; /* by number */
};

void thread_references(const thread *thread, visitor *visitor);

#endif
