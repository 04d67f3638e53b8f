/* Hears of traces through jit.attach. LuaJIT keeps one handler for each event, so -jv, say, would
 * displace ours, and a missed flush would leave old names on new code. So jit.attach is wrapped,
 * and the program's own handler is called after ours. */
#include "luajit/events.h"

#include "luajit/profiling.h"
#include "luajit/traces.h"
#include "luajit/x86_64.h"

#include <jitlamp/jit.h>
#include <lauxlib.h>
#include <stdlib.h>
#include <string.h>

#define WATCHER_KEY "jitlamp.watcher"
#define HANDLERS_KEY "_VMEVENTS"
/* Where the table of handlers has that of "trace": LuaJIT's hash of the word, times eight. */
#define TRACE_EVENT ((int)0x96c8a338)

/* The upvalues of the two closures. */
#define WATCHER lua_upvalueindex(1)
#define OUR_HANDLER lua_upvalueindex(2)
#define REAL_ATTACH lua_upvalueindex(3)

/* A userdata. The first item of its environment is the program's handler. */
typedef struct watcher {
    traces *traces; /* NULL once the state is closing */
    bool has_other_handler;
} watcher;

static void push_other_handler(lua_State *state)
{
    lua_getfenv(state, WATCHER);
    lua_rawgeti(state, -1, 1);
    lua_remove(state, -2);
}

/* Events are "start", "stop", "abort" and "flush". At a stop, the trace is the newest object. */
static int on_trace_event(lua_State *state)
{
    watcher *watcher = lua_touserdata(state, WATCHER);
    const char *event = lua_tostring(state, 1);
    if (watcher->traces && event && event[0] == 'f') {
        traces_remove_all(watcher->traces);
    } else if (watcher->traces && event && !strncmp(event, "sto", 3)) {
        const trace *newest = (const trace *)global_of(state)->objects;
        if (newest->tag == TAG_TRACE && newest->number == lua_tointeger(state, 2))
            traces_add(watcher->traces, global_of(state), newest);
    }
    if (watcher->has_other_handler) {
        push_other_handler(state);
        lua_insert(state, 1);
        lua_call(state, lua_gettop(state) - 1, 0);
    }
    return 0;
}

/* Pops a handler into LuaJIT's table, and pushes the one that was there. */
static void exchange_handler(lua_State *state)
{
    lua_getfield(state, LUA_REGISTRYINDEX, HANDLERS_KEY);
    lua_rawgeti(state, -1, TRACE_EVENT);
    lua_insert(state, -3);
    lua_insert(state, -2);
    lua_rawseti(state, -2, TRACE_EVENT);
    lua_pop(state, 1);
}

/* Pops the program's handler, or nil. */
static void keep_other_handler(lua_State *state, int watcher_index)
{
    watcher *watcher = lua_touserdata(state, watcher_index);
    watcher->has_other_handler = lua_isfunction(state, -1);
    lua_getfenv(state, watcher_index);
    lua_insert(state, -2);
    lua_rawseti(state, -2, 1);
    lua_pop(state, 1);
}

/* The real one acts on the table as it would be without us. */
static int wrapped_attach(lua_State *state)
{
    luaL_checktype(state, 1, LUA_TFUNCTION);
    luaL_optstring(state, 2, NULL);
    lua_settop(state, 2);
    lua_pushvalue(state, REAL_ATTACH);
    lua_insert(state, 1);
    push_other_handler(state);
    exchange_handler(state);
    lua_pop(state, 1);
    int failed = lua_pcall(state, 2, 0, 0);
    lua_pushvalue(state, OUR_HANDLER);
    exchange_handler(state);
    keep_other_handler(state, WATCHER);
    return failed ? lua_error(state) : 0;
}

static int on_close(lua_State *state)
{
    watcher *watcher = lua_touserdata(state, 1);
    traces_destroy(watcher->traces);
    watcher->traces = NULL;
    return 0;
}

static void push_watcher(lua_State *state, const interpreter *interpreter)
{
    watcher *watcher = lua_newuserdata(state, sizeof *watcher);
    *watcher = (struct watcher){NULL, false};
    lua_createtable(state, 1, 0);
    lua_setfenv(state, -2);
    lua_createtable(state, 0, 1);
    lua_pushcfunction(state, on_close);
    lua_setfield(state, -2, "__gc");
    lua_setmetatable(state, -2);
    watcher->traces = traces_create(interpreter);
    if (!watcher->traces)
        luaL_error(state, "jitlamp: not enough memory");
}

static void push_current_handler(lua_State *state)
{
    lua_getfield(state, LUA_REGISTRYINDEX, HANDLERS_KEY);
    if (lua_istable(state, -1)) {
        lua_rawgeti(state, -1, TRACE_EVENT);
        lua_remove(state, -2);
    }
}

void events_attach(lua_State *state, const char *release)
{
    int jit = lua_gettop(state), watcher = jit + 2, handler = jit + 3, attach = jit + 4;
    lua_getfield(state, LUA_REGISTRYINDEX, WATCHER_KEY);
    if (!HOST_IS_X86_64 || !lua_isnil(state, -1))
        return;
    interpreter interpreter;
    if (!interpreter_find(&interpreter, (const lua_thread *)state))
        luaL_error(state, "jitlamp: this build of %s has frames that are not known", release);
    /* Traces from before now are compiled again, and then get their names. */
    lua_getfield(state, jit, "flush");
    lua_call(state, 0, 0);

    interpreter_describe_to_gdb(&interpreter);
    profiling_describe(&interpreter);
    push_watcher(state, &interpreter);
    push_current_handler(state);
    keep_other_handler(state, watcher);
    lua_pushvalue(state, watcher);
    lua_pushcclosure(state, on_trace_event, 1);
    lua_getfield(state, jit, "attach");
    lua_pushvalue(state, attach);
    lua_pushvalue(state, handler);
    lua_pushstring(state, "trace");
    lua_call(state, 2, 0);

    lua_pushvalue(state, watcher);
    lua_setfield(state, LUA_REGISTRYINDEX, WATCHER_KEY);
    lua_pushcclosure(state, wrapped_attach, 3);
    lua_setfield(state, jit, "attach");
}
