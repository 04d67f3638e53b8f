/* lua_host THREADS SCRIPT SCENE runs a script in each of several threads, in a state of its own. */
#include "lua_native.h"

#include <lauxlib.h>
#include <lualib.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

static void *run_script(void *context)
{
    char **arguments = context;
    lua_State *state = luaL_newstate();
    luaL_openlibs(state);
    open_native(state);
    if (!luaL_loadfile(state, arguments[2])) {
        lua_pushstring(state, arguments[3]);
        if (!lua_pcall(state, 1, 0, 0))
            return NULL;
    }
    fprintf(stderr, "%s\n", lua_tostring(state, -1));
    abort();
}

int main(int count, char **arguments)
{
    pthread_t thread;
    if (count != 4)
        return 2;
    for (long left = strtol(arguments[1], NULL, 10); left > 1; left--)
        if (pthread_create(&thread, NULL, run_script, arguments))
            return 1;
    run_script(arguments);
    return 0;
}
