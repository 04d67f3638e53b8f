/* Refuses any runtime but the LuaJITs that layout.h describes. "2.1.0-beta3" was the name of six
 * years of changes, and build options move fields too, so sample objects are checked against Lua's
 * own interface. */
#include "luajit/events.h"
#include "luajit/layout.h"
#include "luajit/profiling.h"

#include <lauxlib.h>
#include <stdlib.h>
#include <string.h>

/* Rolling releases are numbered by the time of their last commit. */
#define NEWEST_KNOWN_RELEASE 1787165859

static bool is_known_release(const char *name)
{
    static const char series[] = "LuaJIT 2.1.";
    if (strncmp(name, series, sizeof series - 1) != 0)
        return false;
    const char *release = name + sizeof series - 1;
    char *end = NULL;
    unsigned long time = strtoul(release, &end, 10);
    return !strcmp(release, "0-beta3") || (!*end && time && time <= NEWEST_KNOWN_RELEASE);
}

/* A process has one LuaJIT, so every state finds the same. */
static _Atomic size_t words_before_tail;

static const global_tail *tail_at(const global *global, size_t words)
{
    return (const global_tail *)((const uint64_t *)(global + 1) + words);
}

const global_tail *global_tail_of(const global *global)
{
    return tail_at(global, words_before_tail);
}

static const void *top_object(lua_State *state)
{
    return slot_object(((const thread *)state)->top[-1]);
}

static bool find_tail(lua_State *state)
{
    lua_pushstring(state, "__index");
    const void *first = top_object(state);
    lua_pushstring(state, "__ipairs");
    for (size_t words = 0; words <= 1; words++) {
        const global_tail *tail = tail_at(global_of(state), words);
        if (tail->roots[0] == first && tail->roots[METAMETHOD_COUNT - 1] == top_object(state)) {
            words_before_tail = words;
            return true;
        }
    }
    return false;
}

/* It compares before it follows a pointer. */
static bool state_is_as_known(lua_State *state)
{
    const thread *self = (const thread *)state;
    if (self->tag != TAG_THREAD || self->environment != lua_topointer(state, LUA_GLOBALSINDEX) ||
        self->top - self->base != lua_gettop(state))
        return false;
    const global *global = self->global;
    return global->allocate == lua_getallocf(state, NULL) &&
           global->total_bytes >> 10 == (uint64_t)lua_gc(state, LUA_GCCOUNT, 0) &&
           slot_object(global->registry) == lua_topointer(state, LUA_REGISTRYINDEX) &&
           find_tail(state) && global->main_thread->global == global;
}

static bool objects_are_as_known(lua_State *state)
{
    const char *bytes = lua_newuserdata(state, 24);
    const userdata *block = top_object(state);
    if (!block || block->length != 24 || bytes != (const char *)(block + 1))
        return false;
    lua_createtable(state, 3, 4);
    const table *sample = top_object(state);
    if (global_of(state)->objects != (const header *)sample || sample->array_slots != 4 ||
        sample->node_mask != 3)
        return false;
    static const char chunk[] = "=sample";
    if (luaL_loadbuffer(state, "\n\n", 2, chunk))
        lua_error(state);
    const prototype *code = function_prototype(top_object(state));
    lua_pushstring(state, chunk);
    return code->tag == TAG_PROTOTYPE && code->line_count == 3 && code->chunk &&
           code->chunk == top_object(state) && code->chunk->length == sizeof chunk - 1;
}

/* Pushes package.loaded[name], and says whether it is a table. */
static bool push_loaded(lua_State *state, const char *name)
{
    lua_getfield(state, LUA_REGISTRYINDEX, "_LOADED");
    if (lua_istable(state, -1))
        lua_getfield(state, -1, name);
    return lua_istable(state, -1);
}

/* It needs the compiler, and snapshots that have offsets in the code. Those came in March 2021, two
 * days before string.buffer. */
static bool has_needed_parts(lua_State *state)
{
    if (!push_loaded(state, "jit.opt"))
        return false;
    lua_getfield(state, LUA_REGISTRYINDEX, "_PRELOAD");
    if (lua_istable(state, -1))
        lua_getfield(state, -1, "string.buffer");
    return lua_isfunction(state, -1);
}

static const char *push_release(lua_State *state)
{
    if (push_loaded(state, "jit"))
        lua_getfield(state, -1, "version");
    else
        lua_getglobal(state, "_VERSION");
    return lua_type(state, -1) == LUA_TSTRING ? lua_tostring(state, -1) : "a Lua with no name";
}

void runtime_open(lua_State *state)
{
    int top = lua_gettop(state);
    luaL_checkstack(state, 2 * LUA_MINSTACK, NULL);
    const char *name = push_release(state);
    if (!is_known_release(name))
        luaL_error(state, "jitlamp: this module is for LuaJIT 2.1 up to 2.1.%d, and not for %s",
                   NEWEST_KNOWN_RELEASE, name);
    if (sizeof(void *) != 8 || !has_needed_parts(state) || !state_is_as_known(state) ||
        !objects_are_as_known(state))
        luaL_error(state, "jitlamp: this build of %s has a layout that is not known", name);
    profiling_start(state);
    push_loaded(state, "jit");
    events_attach(state, name);
    lua_settop(state, top);
}
