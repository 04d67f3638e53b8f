/* A release's number does not give its layout, since luaconf.h and patches move fields too. So this
 * makes an object of each kind, and compares what layout.h reads with what Lua's interface says.
 * A wrong layout must not crash the host, so the checks run in an order in which a pointer is
 * followed only after it, or the fields around it, have been compared. */
#include "lua54/samples.h"

#include "lua54/layout.h"

#include <lauxlib.h>
#include <string.h>

/* Weak, so that another Lua can load the module and be refused by name. */
#pragma weak lua_absindex
#pragma weak lua_callk
#pragma weak luaL_loadbufferx
#pragma weak lua_newuserdatauv

static const char chunk_name[] = "=sample";
static const char source[] = "local inspect, captured = ...\n"
                             "local function inner()\n"
                             "    return captured, 'constant'\n"
                             "end\n"
                             "return (inspect(inner, captured))";

static const global *global_of(lua_State *state)
{
    return ((const lua_thread *)state)->global;
}

static const void *push_string(lua_State *state, const char *text)
{
    lua_pushstring(state, text);
    return lua_topointer(state, -1);
}

static const void *push_table(lua_State *state)
{
    lua_newtable(state);
    return lua_topointer(state, -1);
}

/* The registry's index depends on the limit of the stack, and a wrong one would be read as a slot.
 */
static bool registry_index_is_as_known(lua_State *state)
{
    return lua_absindex(state, LUA_REGISTRYINDEX) == LUA_REGISTRYINDEX &&
           lua_absindex(state, LUA_REGISTRYINDEX + 1) != LUA_REGISTRYINDEX + 1;
}

static bool state_is_as_known(lua_State *state)
{
    const lua_thread *fresh = (const lua_thread *)lua_newthread(state);
    if (fresh->tag != TAG_THREAD || fresh->current_call != &fresh->first_call ||
        fresh->first_call.function != fresh->stack || fresh->top != fresh->stack + 1 ||
        fresh->global != global_of(state))
        return false;
    const global *global = fresh->global;
    return global->allocate == lua_getallocf(state, NULL) &&
           slot_object(&global->registry) == lua_topointer(state, LUA_REGISTRYINDEX) &&
           global->main_thread + 1 == (const lua_thread *)global &&
           global->objects == (const header *)fresh && (fresh->mark & MARK_WHITES) &&
           (fresh->mark & MARK_WHITES) == (global->current_white & MARK_WHITES);
}

static bool roots_are_as_known(lua_State *state)
{
    const global *global = global_of(state);
    const table *finalized = push_table(state), *metatable = push_table(state);
    lua_pushboolean(state, true);
    lua_setfield(state, -2, "__gc");
    lua_pushinteger(state, 0);
    lua_pushvalue(state, -2);
    lua_setmetatable(state, -2);
    lua_pop(state, 1);
    lua_setmetatable(state, -2);
    return finalized->metatable == metatable && global->type_metatables[LUA_TNUMBER] == metatable &&
           global->objects_with_finalizers == (const header *)finalized &&
           !global->objects_to_finalize && global->fixed_names[1] == push_string(state, "__index");
}

static bool userdata_is_as_known(lua_State *state)
{
    const char *bytes = lua_newuserdatauv(state, 24, 1);
    const userdata *block = (const userdata *)global_of(state)->objects;
    const table *metatable = push_table(state);
    lua_setmetatable(state, -2);
    return block->tag == TAG_USERDATA && block->length == 24 && block->value_count == 1 &&
           block->metatable == metatable && bytes == (const char *)&block->values[1];
}

static bool table_is_as_known(lua_State *state)
{
    const void *key = push_string(state, "key");
    lua_createtable(state, 3, 1);
    lua_pushnumber(state, 0.1);
    lua_setfield(state, -2, "key");
    lua_pushvalue(state, -2);
    lua_rawseti(state, -2, 2);
    const table *sample = lua_topointer(state, -1);
    return table_array_slots(sample) == 3 && table_hash_slots(sample) == 1 &&
           sample->nodes->value_tag == TAG_FLOAT && sample->nodes->value.number == 0.1 &&
           sample->nodes->key.object == key &&
           sample->nodes->key_tag == (TAG_SHORT_STRING | TAG_IS_OBJECT) &&
           slot_object(&sample->array[1]) == key;
}

static bool string_is_as_known(lua_State *state, const char *content)
{
    text read = string_text(push_string(state, content));
    return read.bytes == lua_tostring(state, -1) && read.length == strlen(content);
}

static bool is_object(lua_State *state, const void *address, uint8_t tag)
{
    for (const header *object = global_of(state)->objects; object; object = object->next)
        if (object == address)
            return object->tag == tag;
    return false;
}

/* The arguments are the sample's `inner` and `captured`. */
static bool function_is_as_known(lua_State *state)
{
    const lua_function *inner = lua_topointer(state, 1);
    if (inner->upvalue_count != 1 || !is_object(state, inner->prototype, TAG_PROTOTYPE) ||
        !is_object(state, inner->upvalues[0], TAG_UPVALUE))
        return false;
    const prototype *code = inner->prototype;
    const lua_slot *captured = inner->upvalues[0]->value;
    const lua_thread *self = (const lua_thread *)state;
    return captured > self->stack && captured < self->top &&
           slot_object(captured) == lua_topointer(state, 2) && code->first_line == 2 &&
           code->last_line == 4 && code->upvalue_count == 1 && code->constant_count == 1 &&
           code->chunk == push_string(state, chunk_name) &&
           slot_object(code->constants) == push_string(state, "constant") &&
           code->upvalues->name == push_string(state, "captured");
}

/* The sample's main function has called this C function. */
static bool calls_are_as_known(lua_State *state)
{
    const lua_thread *self = (const lua_thread *)state;
    const call *own = self->current_call, *first = self->first_call.callee;
    if (!(own->status & CALL_IS_C) || !first || !own->caller || own->caller != first->callee)
        return false;
    const call *caller = own->caller;
    if (caller->status & CALL_IS_C ||
        !is_object(state, slot_object(caller->function), TAG_LUA_FUNCTION))
        return false;
    const prototype *code = function_prototype(slot_object(caller->function));
    return caller->next_instruction > code->code &&
           caller->next_instruction <= code->code + code->code_count && code->child_count == 1 &&
           code->children[0] == function_prototype(lua_topointer(state, 1)) &&
           code->local_count == 3 && code->locals[2].name == push_string(state, "inner");
}

static int inspect(lua_State *state)
{
    lua_pushboolean(state, function_is_as_known(state) && calls_are_as_known(state));
    return 1;
}

static bool code_is_as_known(lua_State *state)
{
    if (luaL_loadbuffer(state, source, sizeof source - 1, chunk_name))
        lua_error(state);
    const void *upvalue = push_table(state);
    lua_pushcclosure(state, inspect, 1);
    const c_function *closure = lua_topointer(state, -1);
    if (closure->code != inspect || slot_object(closure->upvalues) != upvalue)
        return false;
    push_table(state);
    lua_call(state, 2, 1);
    return lua_toboolean(state, -1);
}

/* This finds a struct that has grown at its end. */
static bool sizes_add_up(lua_State *state)
{
    vm vm = {global_of(state)};
    const header *lists[] = {vm.global->objects, vm.global->objects_with_finalizers,
                             vm.global->fixed_objects};
    size_t total = vm_size(&vm);
    for (size_t list = 0; list < sizeof lists / sizeof *lists; list++)
        for (const header *object = lists[list]; object; object = object->next)
            total += object_size(&vm, object);
    return total == (size_t)lua_gc(state, LUA_GCCOUNT) * 1024 + (size_t)lua_gc(state, LUA_GCCOUNTB);
}

int samples_check(lua_State *state)
{
    lua_gc(state, LUA_GCSTOP, 0);
    lua_pushboolean(state, sizeof(void *) == 8 && registry_index_is_as_known(state) &&
                               state_is_as_known(state) && roots_are_as_known(state) &&
                               userdata_is_as_known(state) && table_is_as_known(state) &&
                               string_is_as_known(state, "short") &&
                               string_is_as_known(state, source) && code_is_as_known(state) &&
                               sizes_add_up(state));
    return 1;
}
