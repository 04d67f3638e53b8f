/* How Lua 5.4, from 5.4.3 on, lays out its objects on a 64-bit machine with the default luaconf.h.
 * Only what is read has a name.
 *
 * The module in adapters/lua reads these in place. The reader in tools/languages/lua reads copies,
 * whose pointers are addresses in another process. */
#ifndef JITLAMP_FORMAT_LUA54_H
#define JITLAMP_FORMAT_LUA54_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* A tag has the basic type in its low four bits, and a variant in the next two. */
enum {
    TAG_FALSE = 0x01,
    TAG_TRUE = 0x11,
    TAG_INTEGER = 0x03,
    TAG_FLOAT = 0x13,
    TAG_SHORT_STRING = 0x04,
    TAG_LONG_STRING = 0x14,
    TAG_TABLE = 0x05,
    TAG_LUA_FUNCTION = 0x06,
    TAG_LIGHT_C_FUNCTION = 0x16,
    TAG_C_FUNCTION = 0x26,
    TAG_USERDATA = 0x07,
    TAG_THREAD = 0x08,
    TAG_UPVALUE = 0x09,
    TAG_PROTOTYPE = 0x0a,
    TAG_TYPE_BITS = 0x0f,
    TAG_IS_OBJECT = 0x40, /* in a value, and not in the object's header */

    MARK_WHITES = 0x18,
    TABLE_LIMIT_IS_A_HINT = 0x80,
    CALL_IS_C = 0x02,
    CALL_IS_FRESH = 0x04, /* the interpreter's loop was entered for it */
    CALL_RUNS_HOOK = 0x08,
    CALL_IS_TAIL = 0x20,
    CALL_RUNS_FINALIZER = 0x80,
    SPARE_STACK_SLOTS = 5
};

#define OBJECT_HEADER                                                                              \
    const struct header *next;                                                                     \
    uint8_t tag;                                                                                   \
    uint8_t mark

typedef struct header {
    OBJECT_HEADER;
} header;

typedef union payload {
    const void *object;
    int64_t integer;
    double number;
} payload;

typedef struct lua_slot {
    payload payload;
    uint8_t tag;
} lua_slot;

typedef struct string {
    OBJECT_HEADER;
    uint8_t unread;
    uint8_t short_length;
    uint32_t hash;
    size_t long_length;
    char bytes[];
} string;

typedef struct node {
    payload value;
    uint8_t value_tag;
    uint8_t key_tag;
    int32_t chain;
    payload key;
} node;

typedef struct table {
    OBJECT_HEADER;
    uint8_t flags;
    uint8_t log_node_count;
    uint32_t array_limit;
    const lua_slot *array;
    const node *nodes;
    const node *free_node; /* NULL if `nodes` is the one that empty tables share */
    const struct table *metatable;
    const void *gray;
} table;

/* One with no user values ends before `gray`. Its bytes follow. */
typedef struct userdata {
    OBJECT_HEADER;
    uint16_t value_count;
    size_t length;
    const table *metatable;
    const void *gray;
    lua_slot values[];
} userdata;

typedef struct upvalue_info {
    const string *name;
    uint64_t unread;
} upvalue_info;

typedef struct local_info {
    const string *name;
    int32_t start;
    int32_t end;
} local_info;

/* Each instruction has a step from the line before. Now and then, one has a whole line instead. */
typedef struct line_mark {
    int32_t position;
    int32_t line;
} line_mark;

typedef struct prototype {
    OBJECT_HEADER;
    uint8_t parameter_count;
    uint8_t is_vararg;
    uint8_t unread;
    int32_t upvalue_count;
    int32_t constant_count;
    int32_t code_count;
    int32_t line_step_count; /* of one byte */
    int32_t child_count;
    int32_t local_count;
    int32_t line_mark_count; /* of eight */
    int32_t first_line;
    int32_t last_line;
    const lua_slot *constants;
    const uint32_t *code;
    const struct prototype *const *children;
    const upvalue_info *upvalues;
    const int8_t *line_steps; /* NULL if it was stripped */
    const line_mark *line_marks;
    const local_info *locals;
    const string *chunk;
    const void *gray;
} prototype;

typedef struct upvalue {
    OBJECT_HEADER;
    const lua_slot *value;
    lua_slot closed;
} upvalue;

typedef struct lua_function {
    OBJECT_HEADER;
    uint8_t upvalue_count;
    const void *gray;
    const prototype *prototype;
    const upvalue *upvalues[];
} lua_function;

struct lua_State;

typedef struct c_function {
    OBJECT_HEADER;
    uint8_t upvalue_count;
    const void *gray;
    int (*code)(struct lua_State *);
    lua_slot upvalues[];
} c_function;

typedef struct call {
    const lua_slot *function; /* its locals follow */
    const lua_slot *limit;
    const struct call *caller;
    const struct call *callee; /* past the current call, records that are kept for reuse */
    const uint32_t *next_instruction;
    uint8_t unread[22];
    uint16_t status;
} call;

typedef struct global {
    void *(*allocate)(void *, void *, size_t, size_t);
    void *allocator;
    int64_t accounts[4];
    const void *string_table;
    int32_t string_count;
    int32_t string_table_slots;
    lua_slot registry;
    lua_slot nil;
    uint32_t seed;
    uint8_t current_white;
    uint8_t settings[10];
    const header *objects;
    const void *sweep;
    const header *objects_with_finalizers;
    const void *gray_lists[5];
    const header *objects_to_finalize;
    const header *fixed_objects;
    const void *unread[9];
    const struct lua_thread *main_thread;
    const string *fixed_names[26];
    const table *type_metatables[9];
    const void *caches[108];
} global;

typedef struct lua_thread {
    OBJECT_HEADER;
    uint8_t status; /* 0 unless it has yielded or failed */
    uint8_t unread[5];
    const lua_slot *top;
    const global *global;
    const call *current_call;
    const lua_slot *stack_limit;
    const lua_slot *stack; /* NULL if it could not be allocated */
    const upvalue *open_upvalues;
    const void *lists[3];
    const void *error_jump; /* on the C stack, in the innermost protected call; or NULL */
    call first_call;
    uint8_t hooks[40];
} lua_thread;

#endif
