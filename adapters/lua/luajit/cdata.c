/* A cdata object has only the number of its type, which gives its size and its name. */
#include "luajit/cdata.h"

#include <stdio.h>
#include <string.h>

enum {
    C_NUMBER,
    C_STRUCT,
    C_POINTER,
    C_ARRAY,
    C_VOID,
    C_ENUM, /* the last that has a size */
    C_FUNCTION,
    C_ATTRIBUTE = 8,

    IS_BOOLEAN = 1 << 27,
    IS_FLOAT = 1 << 26,
    IS_UNSIGNED_OR_UNION = 1 << 23,
    CDATA_HEADER_BYTES = 16
};

typedef struct c_type {
    uint32_t info; /* its kind in the top four bits, flags, and in the low half an inner type */
    uint32_t size;
    uint32_t links;
    const string *name;
} c_type;

typedef struct c_types {
    const c_type *all;
    uint32_t count;
} c_types;

typedef struct cdata {
    OBJECT_HEADER;
    uint16_t type;
} cdata;

/* Lies before an object with MARK_SIZED_CDATA. */
typedef struct cdata_sizes {
    uint16_t offset;
    uint16_t overhead;
    uint32_t length;
} cdata_sizes;

static uint32_t kind_of(const c_type *type)
{
    return type->info >> 28;
}

static const c_type *type_numbered(const vm *vm, uint16_t number)
{
    const c_type *type = &vm->tail->c_types->all[number];
    while (kind_of(type) == C_ATTRIBUTE)
        type = &vm->tail->c_types->all[(uint16_t)type->info];
    return type;
}

size_t cdata_size(const vm *vm, const void *object)
{
    const cdata *data = object;
    if (data->mark & MARK_SIZED_CDATA) {
        const cdata_sizes *sizes = (const cdata_sizes *)object - 1;
        return (size_t)sizes->overhead + sizes->length;
    }
    const c_type *type = type_numbered(vm, data->type);
    return CDATA_HEADER_BYTES + (kind_of(type) <= C_ENUM ? type->size : sizeof(void *));
}

static void spell_number(const c_type *type, char *name, size_t room)
{
    if (type->info & IS_BOOLEAN)
        (void)snprintf(name, room, "bool");
    else if (type->info & IS_FLOAT)
        (void)snprintf(name, room, type->size == sizeof(float) ? "float" : "double");
    else
        (void)snprintf(name, room, "%sint%u_t", type->info & IS_UNSIGNED_OR_UNION ? "u" : "",
                       type->size * 8);
}

/* As in LuaJIT's messages, a struct with no tag goes by its number. */
static void spell_base(const vm *vm, const c_type *type, char *name, size_t room)
{
    uint32_t kind = kind_of(type);
    const char *word = kind == C_ENUM                      ? "enum"
                       : type->info & IS_UNSIGNED_OR_UNION ? "union"
                                                           : "struct";
    if (kind == C_NUMBER)
        spell_number(type, name, room);
    else if (kind != C_STRUCT && kind != C_ENUM)
        (void)snprintf(name, room, kind == C_VOID ? "void" : "function");
    else if (type->name)
        (void)snprintf(name, room, "%s %s", word, type->name->bytes);
    else
        (void)snprintf(name, room, "%s %td", word, type - vm->tail->c_types->all);
}

/* Arrays of every length are one class. */
void cdata_name(const vm *vm, const void *object, char *name, size_t room)
{
    char base[100], marks[20] = "";
    char *first = marks + sizeof marks - 1;
    const c_type *type = type_numbered(vm, ((const cdata *)object)->type);
    while (kind_of(type) == C_POINTER || kind_of(type) == C_ARRAY) {
        const char *mark = kind_of(type) == C_POINTER ? "*" : "[]";
        for (size_t left = strlen(mark); left && first > marks;)
            *--first = mark[--left];
        type = type_numbered(vm, (uint16_t)type->info);
    }
    spell_base(vm, type, base, sizeof base);
    (void)snprintf(name, room, "cdata<%s%s>", base, first);
}

void c_types_references(const c_types *types, visitor *visitor)
{
    for (uint32_t number = 0; types && number < types->count; number++)
        visit_internal(visitor, "C name", types->all[number].name);
}
