/* A server with a leak: each request subscribes a listener that nothing ever removes. The listener
 * holds its session, and a weak map holds that session's profile for as long.
 *
 *     leaky 10000 app.heapsnapshot
 *     leaky --fork --omit-strings 10000 - >app.heapsnapshot.gz
 */
#include "gzip_sink.h"
#include "snapshot.h"

#include <err.h>
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const shape globals_shape = {"Globals", RECORD, {"listeners", "profiles"}};
static const shape list_shape = {"List", RECORD, {NULL}};
static const shape weak_map_shape = {"WeakMap", WEAK_MAP, {NULL}};
static const shape session_shape = {"Session", RECORD, {"number", "token"}};
static const shape profile_shape = {"Profile", RECORD, {"name"}}; /* then the pages visited */
static const shape listener_shape = {"on_shutdown", CLOSURE, {"session"}};

static value numbered_string(runtime *runtime, const char *prefix, unsigned long number)
{
    char text[64];
    snprintf(text, sizeof text, "%s%lu", prefix, number);
    return (value)object_create_string(runtime, text);
}

static void serve(runtime *runtime, object *listeners, object *profiles, unsigned long number)
{
    object *session = object_create(runtime, &session_shape);
    object_append(session, value_of_integer(number));
    object_append(session, numbered_string(runtime, "secret-", number));

    object *profile = object_create(runtime, &profile_shape);
    object_append(profile, numbered_string(runtime, "user-", number));
    object_append(profile, numbered_string(runtime, "/orders/", number));
    object_append(profiles, (value)session);
    object_append(profiles, (value)profile);

    object *listener = object_create(runtime, &listener_shape);
    object_append(listener, (value)session);
    object_append(listeners, (value)listener);
}

static void run_server(runtime *runtime, unsigned long requests)
{
    object *listeners = object_create(runtime, &list_shape);
    object *profiles = object_create(runtime, &weak_map_shape);
    runtime->globals = object_create(runtime, &globals_shape);
    object_append(runtime->globals, (value)listeners);
    object_append(runtime->globals, (value)profiles);
    for (unsigned long number = 0; number < requests; number++)
        serve(runtime, listeners, profiles, number);
}

static jitlamp_status take_snapshot(const jitlamp_heap_options *options, bool forks,
                                    jitlamp_error *error)
{
    if (!forks)
        return jitlamp_heap_write(options, error);
    jitlamp_heap_child *child;
    jitlamp_status status = jitlamp_heap_fork(options, &child, error);
    /* A real server would go on serving here, and poll now and then. */
    return status ? status : jitlamp_heap_wait(child, JITLAMP_HEAP_BLOCK, error);
}

static _Noreturn void usage(void)
{
    errx(2, "usage: leaky [--fork] [--omit-strings] REQUESTS FILE; for -, gzip to standard output");
}

int main(int count, char **arguments)
{
    int forks = 0, omits = 0;
    const struct option known[] = {
        {"fork", no_argument, &forks, 1}, {"omit-strings", no_argument, &omits, 1}, {0}};
    for (int found; (found = getopt_long(count, arguments, "", known, NULL)) != -1;)
        if (found)
            usage();
    if (count - optind != 2)
        usage();
    char *end;
    unsigned long requests = strtoul(arguments[optind], &end, 10);
    if (*end || requests > 100000000)
        usage();

    runtime runtime = {0};
    run_server(&runtime, requests);

    jitlamp_heap_options options = snapshot_options(&runtime);
    options.flags = omits ? JITLAMP_HEAP_OMIT_STRINGS : 0;
    options.resident_bytes = jitlamp_heap_resident_bytes();
    gzip_sink sink;
    if (strcmp(arguments[optind + 1], "-") != 0) {
        options.path = arguments[optind + 1];
    } else if (gzip_sink_open(&sink, STDOUT_FILENO)) {
        options.sink = gzip_sink_write;
        options.sink_context = &sink;
    } else {
        errx(1, "out of memory");
    }
    jitlamp_error error;
    if (take_snapshot(&options, forks, &error))
        errx(1, "%s", error.message);
    if (options.sink)
        gzip_sink_close(&sink);
    runtime_release(&runtime);
    return 0;
}
