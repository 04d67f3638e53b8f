/* What the module needs of a runtime. lua54/ and luajit/ each supply it from their own layout.
 *
 * Objects are read in place. Lua's interface hides a table's capacity, and most of its calls may
 * allocate, which moves the heap and runs finalizers. */
#ifndef JITLAMP_LUA_RUNTIME_H
#define JITLAMP_LUA_RUNTIME_H

#include <jitlamp/heap.h>
#include <lua.h>
#include <string.h>

/* Raises an error that names the runtime, unless its layout is known. Nothing else here may be
 * called before it has returned. */
void runtime_open(lua_State *state);

/* The name and version, and what its sizes leave out. */
extern const char runtime_size_note[];
/* Whether a table with weak keys keeps a value only for as long as its key lives. */
extern const bool runtime_has_ephemerons;

typedef struct text {
    const char *bytes; /* followed by a zero byte */
    size_t length;
} text;

typedef enum value_kind {
    VALUE_OBJECT,
    VALUE_BOOLEAN,
    VALUE_INTEGER,
    VALUE_FLOAT,
    VALUE_POINTER
} value_kind;

typedef struct value {
    value_kind kind;
    const void *object; /* NULL for the other kinds */
    union {
        int64_t integer;
        double number;
    };
} value;

typedef enum object_kind {
    OBJECT_STRING,
    OBJECT_TABLE,
    OBJECT_FUNCTION,
    OBJECT_USERDATA,
    OBJECT_CDATA,
    OBJECT_THREAD,
    OBJECT_PROTOTYPE,
    OBJECT_UPVALUE,
    OBJECT_TRACE
} object_kind;

/* Hears of references. A NULL target is none. */
typedef struct visitor {
    void (*visit)(struct visitor *self, jitlamp_heap_edge_kind edge, const char *name,
                  const void *target);
    bool omits_data;
} visitor;

static inline void visit_internal(visitor *visitor, const char *name, const void *target)
{
    visitor->visit(visitor, JITLAMP_HEAP_INTERNAL, name, target);
}

/* One Lua state, for as long as it stands still. */
typedef struct vm vm;

vm *vm_open(lua_State *state); /* NULL if memory lacks */
void vm_close(vm *vm);
const void *vm_globals(const vm *vm);
const void *vm_registry(const vm *vm);
const void *vm_main_thread(const vm *vm);
/* The state's own memory, and the references that it holds besides the three above. */
size_t vm_size(const vm *vm);
void vm_references(const vm *vm, visitor *visitor);
/* Every object that can have references, garbage too. None refers to one that has been freed. */
void vm_each_object(const vm *vm, void (*visit)(const void *object, void *context), void *context);

object_kind object_kind_of(const void *object);
size_t object_size(const vm *vm, const void *object);
const void *object_metatable(const void *object); /* of a table or a userdata, or NULL */
/* All but a metatable and a table's entries. */
void object_references(const vm *vm, const void *object, visitor *visitor);

text string_text(const void *string);

/* An entry whose value is not nil. */
typedef struct table_entry {
    value key;
    const void *object; /* the value, or NULL if that is no object */
} table_entry;

size_t table_array_slots(const void *table);
size_t table_hash_slots(const void *table);
/* Finds the first entry from slot `*slot` on, and moves past it. The array's slots come first. */
bool table_next(const void *table, size_t *slot, table_entry *entry);

const void *function_prototype(const void *function); /* NULL for one written in C */
const void *thread_body(const void *thread);          /* a coroutine's function, or NULL */
const void *prototype_chunk(const void *prototype);   /* a string, or NULL */
int prototype_line(const void *prototype);
void cdata_name(const vm *vm, const void *cdata, char *name, size_t room);

/* The file that has a prototype's source; or NULL for a chunk that was loaded from a string.
 * Programs parse stored data in that way, and may name the chunk after it. So with `omits_data`, a
 * name that is no file's counts only if it is one of the interpreter's own. */
static inline const char *source_file_of(const void *prototype, bool omits_data)
{
    const void *string = prototype_chunk(prototype);
    const char *chunk = string ? string_text(string).bytes : "";
    bool is_source =
        chunk[0] == '@' ||
        (chunk[0] == '=' && (!omits_data || !strcmp(chunk, "=stdin") ||
                             !strcmp(chunk, "=(command line)") || !strcmp(chunk, "=?")));
    return is_source ? chunk + 1 : NULL;
}

/* `prototype` declares the variable, or is NULL for a C function. */
static inline void visit_variable(visitor *visitor, const void *prototype, const char *name,
                                  const void *target)
{
    bool may_be_data = visitor->omits_data && prototype && !source_file_of(prototype, true) &&
                       strcmp(name, "_ENV") != 0;
    visitor->visit(visitor, JITLAMP_HEAP_VARIABLE, may_be_data ? "(omitted)" : name, target);
}

#endif
