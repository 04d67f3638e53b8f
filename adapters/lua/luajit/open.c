/* Accepts any LuaJIT that has the layout that layout.h describes. Its name says little:
 * "2.1.0-beta3" stood for six years of changes, "2.1.ROLLING" is any build without git, and build
 * options move fields too. So the state is checked here against Lua's own interface, and code in
 * samples.c. */
#include "luajit/events.h"
#include "luajit/layout.h"
#include "luajit/profiling.h"
#include "luajit/samples.h"

#include <lauxlib.h>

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
    return slot_object(((const lua_thread *)state)->top[-1]);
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
    const lua_thread *self = (const lua_thread *)state;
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

/* A host may turn the compiler off because its system forbids code that is made at run time. */
static bool is_compiler_on(lua_State *state)
{
    push_loaded(state, "jit");
    lua_getfield(state, -1, "status");
    return !lua_pcall(state, 0, 1, 0) && lua_toboolean(state, -1);
}

/* The samples have a state of their own, so that the program's traces and C types stay its own. */
static bool code_is_as_known(lua_State *host)
{
    bool may_compile = is_compiler_on(host), is_known = false;
    lua_State *state = luaL_newstate();
    int status = LUA_ERRMEM;
    if (state) {
        lua_pushcfunction(state, samples_check);
        lua_pushboolean(state, may_compile);
        status = lua_pcall(state, 1, 1, 0);
        is_known = !status && lua_toboolean(state, -1);
        lua_close(state);
    }
    if (status == LUA_ERRMEM)
        luaL_error(host, "jitlamp: not enough memory");
    return is_known;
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
    if (!push_loaded(state, "jit"))
        luaL_error(state, "jitlamp: this module is for LuaJIT, and not for %s", name);
    if (sizeof(void *) != 8 || !has_needed_parts(state) || !state_is_as_known(state) ||
        !objects_are_as_known(state) || !code_is_as_known(state))
        luaL_error(state, "jitlamp: this build of %s has a layout that is not known", name);
    profiling_start(state);
    push_loaded(state, "jit");
    events_attach(state, name);
    lua_settop(state, top);
}
