/* How LuaJIT 2.1 lays out its objects with 64-bit references. Only what is read has a name.
 *
 * The module in adapters/lua reads these in place. The reader in tools/languages/lua reads copies,
 * whose pointers are addresses in another process. */
#ifndef JITLAMP_FORMAT_LUAJIT_H
#define JITLAMP_FORMAT_LUAJIT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* A value that is no number has the complement of its tag above 47 bits of address. */
typedef uint64_t lua_slot;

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

static inline uint32_t slot_tag(lua_slot slot)
{
    return (uint32_t)~((int64_t)slot >> ADDRESS_BITS);
}

static inline const void *slot_object(lua_slot slot)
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
    lua_slot value;
    lua_slot key;
    const struct node *chain;
} node;

typedef struct table {
    OBJECT_HEADER;
    uint8_t unread;
    /* The low seven bits count the slots that follow the table. Negative once it outgrew them. */
    int8_t inner_slots;
    const lua_slot *array; /* from index 0 */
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
    const lua_slot *value;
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
        lua_slot value;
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
    FIXED_CONSTANTS = 3,
    /* An entry has a slot's number in its top byte, and an instruction's in its low half. */
    ENTRY_IS_LINK = 0x30000, /* of a frame or a continuation */

    OPCODE_LAST_COMPARISON = 9,
    OPCODE_LOOP = 17,
    OPCODE_OBJECT = 24, /* constants from here to OPCODE_INT64 take two slots, but for NULL */
    OPCODE_NULL = 27,
    OPCODE_INT64 = 29,
    OPCODE_C_LOAD = 70,
    OPCODE_C_STORE = 78,
    OPCODE_C_CALL = 99,
    TYPE_IS_GUARD = 0x80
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
    void *(*allocate)(void *, void *, size_t, size_t);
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
    const struct lua_thread *main_thread;
    uint64_t unread_values[9];
    lua_slot registry;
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

typedef struct lua_thread {
    OBJECT_HEADER;
    const global *global;
    const void *gray;
    const lua_slot *base;
    const lua_slot *top;
    const lua_slot *limit;
    const lua_slot *stack;
    const header *open_upvalues;
    const table *environment;
    uintptr_t c_frame; /* with flags in two bits */
    uint32_t stack_slots;
} lua_thread;

enum {
    /* Below a frame's base lie its function and a link to its caller. */
    FRAME_SLOTS = 2,
    /* A link is the return address in a Lua caller, or a distance with a kind in three bits. */
    LINK_NOT_LUA = 3,
    LINK_FROM_C = 1,
    LINK_KIND = 7,
    LINK_CONTINUATION = 2, /* as for a metamethod; the return address lies below the function */
    LINK_VARARG = 3,       /* to the same call's first frame, which has the extra arguments */
    CONTINUATION_OF_CALLBACK = 1,
    /* A local's name is a number up to this for the hidden ones of a loop. */
    LAST_HIDDEN_NAME = 6
};

/* The bottom of the interpreter's frame on the C stack of x86-64. */
typedef struct c_frame {
    uint64_t unread;
    int32_t result_count; /* negative if the frame only protects C code */

    const lua_thread *thread;
    const bytecode *position;
    uintptr_t previous;
} c_frame;

enum {
    C_FRAME_FLAGS = 3,
    INTERPRETER_FRAME = 80, /* bytes, with the return address */
    TRACE_FRAME = INTERPRETER_FRAME + 16
};

#endif
