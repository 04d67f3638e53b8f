/* Embeds Lua, on malloc. Usage: host THREADS SCRIPT [ARGUMENT]
 *
 * Each thread runs the script in a state of its own, and closes it. The script gets the thread's
 * number in arg[2]. If it returns an address, no trace may be left there. */
#include <jitlamp/jit.h>
#include <lauxlib.h>
#include <lualib.h>
#include <pthread.h>
#include <stdlib.h>

enum {
    MAX_THREADS = 16
};

static char **arguments;

static void *allocate(void *context, void *block, size_t old_size, size_t size)
{
    (void)context, (void)old_size;
    if (size)
        return realloc(block, size);
    free(block);
    return NULL;
}

static void complain(void *context, const jitlamp_place *place)
{
    (void)context;
    (void)fprintf(stderr, "host: %s outlived its state\n", place->name);
    exit(1);
}

static void *run(void *number)
{
    lua_State *state = lua_newstate(allocate, NULL);
    luaL_openlibs(state);
    lua_newtable(state);
    lua_pushstring(state, arguments[3]);
    lua_rawseti(state, -2, 1);
    lua_pushinteger(state, (intptr_t)number);
    lua_rawseti(state, -2, 2);
    lua_setglobal(state, "arg");
    if (luaL_loadfile(state, arguments[2]) || lua_pcall(state, 0, 1, 0)) {
        (void)fprintf(stderr, "host: %s\n", lua_tostring(state, -1));
        exit(1);
    }
    uintptr_t address = (uintptr_t)lua_tonumber(state, -1);
    lua_close(state);
    return (void *)address;
}

int main(int count, char **given)
{
    pthread_t threads[MAX_THREADS];
    void *addresses[MAX_THREADS];
    arguments = given;
    long wanted = count > 2 ? strtol(given[1], NULL, 10) : 0;
    if (wanted < 1 || wanted > MAX_THREADS)
        return 2;
    for (intptr_t number = 0; number < wanted; number++)
        if (pthread_create(&threads[number], NULL, run, (void *)number))
            return 2;
    for (long number = 0; number < wanted; number++)
        pthread_join(threads[number], &addresses[number]);
    for (long number = 0; number < wanted; number++)
        jitlamp_jit_lookup((uintptr_t)addresses[number], complain, NULL);
    return 0;
}
