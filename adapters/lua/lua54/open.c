/* Refuses any runtime but the releases that layout.h describes. A release can also be built with
 * other number types or alignment, so sample objects are checked against Lua's own interface. */
#include "lua54/layout.h"

#include <lauxlib.h>
#include <string.h>

/* Weak, so that another Lua can load the module and be refused by name. */
#pragma weak lua_ident
#pragma weak lua_newuserdatauv

static bool is_known_release(const char *name, size_t length)
{
    return length == 9 && !strncmp(name, "Lua 5.4.", 8) && name[8] >= '3' && name[8] <= '8';
}

/* It compares before it follows a pointer. */
static bool state_is_as_known(lua_State *state)
{
    const thread *fresh = (const thread *)lua_newthread(state);
    if (fresh->tag != TAG_THREAD || fresh->current_call != &fresh->first_call ||
        fresh->first_call.function != fresh->stack || fresh->top != fresh->stack + 1 ||
        fresh->global != ((const thread *)state)->global)
        return false;
    const global *global = fresh->global;
    return global->allocate == lua_getallocf(state, NULL) &&
           slot_object(&global->registry) == lua_topointer(state, LUA_REGISTRYINDEX) &&
           global->main_thread + 1 == (const thread *)global;
}

static bool objects_are_as_known(lua_State *state)
{
    const char *bytes = lua_newuserdatauv(state, 24, 1);
    const userdata *block = slot_object(((const thread *)state)->top - 1);
    if (!block || block->length != 24 || bytes != (const char *)&block->values[1])
        return false;
    lua_createtable(state, 3, 1);
    lua_pushnumber(state, 0.1);
    lua_setfield(state, -2, "key");
    const table *sample = lua_topointer(state, -1);
    return table_array_slots(sample) == 3 && table_hash_slots(sample) == 1 &&
           sample->nodes->value_tag == TAG_FLOAT && sample->nodes->value.number == 0.1 &&
           sample->nodes->key_tag == (TAG_SHORT_STRING | TAG_IS_OBJECT) &&
           string_text(sample->nodes->key.object).length == 3;
}

/* lua_ident reads "$LuaVersion: Lua 5.4.4  Copyright ...". */
static void push_release(lua_State *state)
{
    const char *volatile identity = lua_ident;
    const char *name = identity ? strstr(identity, ": Lua ") : NULL;
    if (name)
        lua_pushlstring(state, name + 2, 4 + strcspn(name + 6, " "));
    else
        lua_pushstring(state, "a Lua that does not export lua_ident");
}

void runtime_open(lua_State *state)
{
    int top = lua_gettop(state);
    push_release(state);
    size_t length = 0;
    const char *name = lua_tolstring(state, -1, &length);
    if (!is_known_release(name, length))
        luaL_error(state, "jitlamp: this module is for Lua 5.4.3 to 5.4.8, and not for %s", name);
    if (sizeof(void *) != 8 || !state_is_as_known(state) || !objects_are_as_known(state))
        luaL_error(state, "jitlamp: this build of %s has a layout that is not known", name);
    lua_settop(state, top);
}
