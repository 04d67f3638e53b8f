#include "snapshot.h"

#include "arrow.h"
#include "roots.h"
#include "shapes.h"
#include "threads.h"

#include <sys/stat.h>

static const char note[] =
    "CPython " PY_VERSION ". Sizes are estimates of the bytes asked for, without the allocator's "
    "overhead and memory that extensions own, other than NumPy, pandas and Arrow. Objects have no "
    "lasting ids, so `heap diff` "
    "compares by class and path.";

static void release(walk *walk)
{
    shapes_release(&walk->shapes);
    table_release(&walk->modules);
    table_release(&walk->module_files);
    table_release(&walk->class_bodies);
    threads_release(&walk->threads);
    table_release(&walk->threads_by_key);
    table_release(&walk->local_dicts);
    arrow_release(&walk->arrow_nodes);
    table_release(&walk->arrow_wrappers);
    spellings_release(&walk->spellings);
    list_release(&walk->held);
    list_release(&walk->garbage);
}

static jitlamp_status fail(jitlamp_error *error, jitlamp_status status, const char *cause)
{
    error->status = status;
    snprintf(error->message, sizeof error->message, "%s", cause);
    return status;
}

static jitlamp_status write_heap(walk *walk, const char *path, jitlamp_error *error)
{
    jitlamp_heap_options options = {.size = sizeof options,
                                    .flags = walk->omits_strings ? JITLAMP_HEAP_OMIT_STRINGS : 0,
                                    .roots = roots_report,
                                    .describe = roots_describe,
                                    .context = walk,
                                    .path = path,
                                    .note = note,
                                    .resident_bytes = jitlamp_heap_resident_bytes()};
    /* A __sizeof__ allocates, and that could start a collection. */
    int was_collecting = PyGC_Disable();
    jitlamp_status status = jitlamp_heap_write(&options, error);
    if (was_collecting)
        PyGC_Enable();
    if (status != JITLAMP_ERROR_INVALID || walk->has_begun)
        return status;
    /* The writer replaces only a regular file. */
    struct stat found;
    errno = !stat(path, &found) && S_ISDIR(found.st_mode) ? EISDIR : EINVAL;
    return error->status = JITLAMP_ERROR_SYSTEM;
}

jitlamp_status snapshot_write(const char *path, bool omits_strings, jitlamp_error *error)
{
    walk walk = {.interned = interned_strings(), .omits_strings = omits_strings};
    jitlamp_status status = threads_find(&walk);
    if (status == JITLAMP_ERROR_BUSY)
        fail(error, status, "the interpreter's list of threads stays locked");
    else if (!status)
        status = write_heap(&walk, path, error);
    int cause = errno;
    release(&walk);
    errno = cause;
    return status == JITLAMP_ERROR_NO_MEMORY ? fail(error, status, "out of memory") : status;
}
