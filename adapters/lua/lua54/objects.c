/* The size and the references of each of Lua 5.4's objects. A function that is being compiled has
 * NULL for what it does not have yet. */
#include "lua54/layout.h"

#include <stdio.h>

static uint8_t tag_of(const void *object)
{
    return ((const header *)object)->tag;
}

object_kind object_kind_of(const void *object)
{
    static const uint8_t kinds[TAG_TYPE_BITS + 1] = {
        [TAG_SHORT_STRING] = OBJECT_STRING,   [TAG_TABLE] = OBJECT_TABLE,
        [TAG_LUA_FUNCTION] = OBJECT_FUNCTION, [TAG_USERDATA] = OBJECT_USERDATA,
        [TAG_THREAD] = OBJECT_THREAD,         [TAG_UPVALUE] = OBJECT_UPVALUE,
        [TAG_PROTOTYPE] = OBJECT_PROTOTYPE};
    return kinds[tag_of(object) & TAG_TYPE_BITS];
}

text string_text(const void *object)
{
    const string *string = object;
    return (text){string->bytes,
                  string->tag == TAG_SHORT_STRING ? string->short_length : string->long_length};
}

const void *object_metatable(const void *object)
{
    if (tag_of(object) == TAG_TABLE)
        return ((const table *)object)->metatable;
    return tag_of(object) == TAG_USERDATA ? ((const userdata *)object)->metatable : NULL;
}

const void *function_prototype(const void *object)
{
    return tag_of(object) == TAG_LUA_FUNCTION ? ((const lua_function *)object)->prototype : NULL;
}

const void *prototype_chunk(const void *object)
{
    return ((const prototype *)object)->chunk;
}

int prototype_line(const void *object)
{
    return ((const prototype *)object)->first_line;
}

/* Only LuaJIT has this kind. */
void cdata_name(const vm *vm, const void *cdata, char *name, size_t room)
{
    (void)vm;
    (void)cdata;
    (void)snprintf(name, room, "cdata");
}

static size_t prototype_size(const prototype *prototype)
{
    return sizeof *prototype + (size_t)prototype->upvalue_count * sizeof(upvalue_info) +
           (size_t)prototype->constant_count * sizeof(lua_slot) +
           (size_t)prototype->code_count * 4 + (size_t)prototype->line_step_count +
           (size_t)prototype->line_mark_count * 8 +
           (size_t)prototype->child_count * sizeof(void *) +
           (size_t)prototype->local_count * sizeof(local_info);
}

static size_t userdata_size(const userdata *block)
{
    return block->length + (block->value_count
                                ? sizeof *block + block->value_count * sizeof(lua_slot)
                                : offsetof(userdata, gray));
}

size_t object_size(const vm *vm, const void *object)
{
    (void)vm;
    switch (tag_of(object)) {
    case TAG_TABLE:
        return sizeof(table) + table_array_slots(object) * sizeof(lua_slot) +
               table_hash_slots(object) * sizeof(node);
    case TAG_LUA_FUNCTION:
        return sizeof(lua_function) +
               ((const lua_function *)object)->upvalue_count * sizeof(void *);
    case TAG_C_FUNCTION:
        return sizeof(c_function) + ((const c_function *)object)->upvalue_count * sizeof(lua_slot);
    case TAG_USERDATA:
        return userdata_size(object);
    case TAG_THREAD:
        return thread_size(object);
    case TAG_UPVALUE:
        return sizeof(upvalue);
    case TAG_PROTOTYPE:
        return prototype_size(object);
    default:
        return sizeof(string) + string_text(object).length + 1;
    }
}

/* A variable leads straight to its value, so that a path names it. The box that closures share is
 * there for its size. */
static void lua_function_references(const lua_function *function, visitor *visitor)
{
    const prototype *prototype = function->prototype;
    visit_internal(visitor, "prototype", prototype);
    for (int32_t index = 0; index < function->upvalue_count; index++) {
        const upvalue *box = function->upvalues[index];
        const string *name =
            prototype && index < prototype->upvalue_count ? prototype->upvalues[index].name : NULL;
        if (box)
            visit_variable(visitor, prototype, name ? name->bytes : "(upvalue)",
                           slot_object(box->value));
        visit_internal(visitor, "upvalue", box);
    }
}

static void prototype_references(const prototype *prototype, visitor *visitor)
{
    visit_internal(visitor, "chunk", prototype->chunk);
    for (int32_t index = 0; index < prototype->constant_count; index++)
        visit_internal(visitor, "constant", slot_object(&prototype->constants[index]));
    for (int32_t index = 0; index < prototype->child_count; index++)
        visit_internal(visitor, "prototype", prototype->children[index]);
    for (int32_t index = 0; index < prototype->upvalue_count; index++)
        visit_internal(visitor, "name", prototype->upvalues[index].name);
    for (int32_t index = 0; index < prototype->local_count; index++)
        visit_internal(visitor, "name", prototype->locals[index].name);
}

void object_references(const vm *vm, const void *object, visitor *visitor)
{
    (void)vm;
    const c_function *function = object;
    const userdata *block = object;
    switch (tag_of(object)) {
    case TAG_LUA_FUNCTION:
        lua_function_references(object, visitor);
        break;
    case TAG_C_FUNCTION:
        for (size_t index = 0; index < function->upvalue_count; index++)
            visit_variable(visitor, NULL, "(upvalue)", slot_object(&function->upvalues[index]));
        break;
    case TAG_USERDATA:
        for (size_t index = 0; index < block->value_count; index++)
            visit_internal(visitor, "user value", slot_object(&block->values[index]));
        break;
    case TAG_THREAD:
        thread_references(object, visitor);
        break;
    case TAG_PROTOTYPE:
        prototype_references(object, visitor);
        break;
    default:
        break;
    }
}
