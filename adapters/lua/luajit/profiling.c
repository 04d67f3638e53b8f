/* perf's files are asked for in the environment, so that a script need not change. */
#include "luajit/profiling.h"

#include <jitlamp/jit.h>
#include <lauxlib.h>
#include <stdlib.h>
#include <string.h>

void profiling_start(lua_State *state)
{
    const char *wanted = secure_getenv("JITLAMP_PERF");
    if (!wanted || !*wanted)
        return;
    jitlamp_jit_options options = {.size = sizeof options,
                                   .dump_directory = secure_getenv("JITLAMP_PERF_DIRECTORY"),
                                   .kept_flags = UINT64_MAX};
    if (!strcmp(wanted, "map"))
        options.flags = JITLAMP_JIT_PERF_MAP;
    else if (!strcmp(wanted, "dump"))
        options.flags = JITLAMP_JIT_PERF_DUMP;
    else
        luaL_error(state, "jitlamp: JITLAMP_PERF is '%s', and not 'map' or 'dump'", wanted);
    jitlamp_error error;
    if (jitlamp_jit_configure(&options, &error))
        luaL_error(state, "jitlamp: %s", error.message);
}
