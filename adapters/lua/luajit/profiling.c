/* perf's files are asked for in the environment, so that a script need not change. */
#include "luajit/profiling.h"

#include <jitlamp/jit.h>
#include <lauxlib.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static atomic_bool is_dumping;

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
    is_dumping = options.flags == JITLAMP_JIT_PERF_DUMP;
}

void profiling_describe(const interpreter *interpreter)
{
    static _Atomic pid_t described_in;
    pid_t process = is_dumping ? getpid() : 0;
    if (process && atomic_exchange(&described_in, process) != process)
        interpreter_describe_to_perf(interpreter);
}
