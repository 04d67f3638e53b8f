#include "tools/symbolize/demangle.h"

#include "tools/elf/symbol_match.h"

#define HAVE_DECL_BASENAME 1
#include <libiberty/demangle.h>
#include <setjmp.h>
#include <string.h>

enum {
    /* libiberty declines a name past LONGEST_MANGLED_ON_ANY_STACK unless told that there is room.
     * Those get a thread with a large stack. */
    LONGEST_NAME = 64 << 10,
    LARGE_STACK = 64 << 20,
    /* Back references can double the result with every few bytes. */
    LONGEST_RESULT = 1 << 20
};

typedef struct demangle_job {
    const char *name;
    int options;
    text *result;
    bool is_done;
    jmp_buf give_up;
} demangle_job;

static void collect(const char *bytes, size_t count, void *context)
{
    demangle_job *job = context;
    if (job->result->count + count > LONGEST_RESULT || !text_append(job->result, bytes, count))
        longjmp(job->give_up, 1);
}

static void *run(void *context)
{
    demangle_job *job = context;
    if (setjmp(job->give_up))
        return NULL;
    /* Rust's older names are valid C++ names too, and end with a hash. */
    job->result->count = 0;
    if (job->name[1] == 'R' || strstr(job->name, "17h"))
        job->is_done = rust_demangle_callback(job->name, DMGL_PARAMS, collect, job);
    if (!job->is_done) {
        job->result->count = 0;
        job->is_done = cplus_demangle_v3_callback(job->name, job->options, collect, job);
    }
    return NULL;
}

static bool work_out(const char *name, int options, text *result)
{
    size_t length = strcspn(name, "@"); /* a symbol's version follows */
    char *bare = name[length] ? strndup(name, length) : NULL;
    demangle_job job = {.name = bare ? bare : name, .options = options, .result = result};
    pthread_attr_t attributes;
    pthread_t thread;
    if (length <= LONGEST_MANGLED_ON_ANY_STACK) {
        run(&job);
    } else if (length <= LONGEST_NAME && !pthread_attr_init(&attributes)) {
        job.options |= DMGL_NO_RECURSE_LIMIT;
        if (!pthread_attr_setstacksize(&attributes, LARGE_STACK) &&
            !pthread_create(&thread, &attributes, run, &job))
            pthread_join(thread, NULL);
        pthread_attr_destroy(&attributes);
    }
    free(bare);
    return job.is_done && text_append(result, name + length, strlen(name + length));
}

const char *demangle(demangler *demangler, const char *name)
{
    if (name[0] != '_' || (name[1] != 'Z' && name[1] != 'R'))
        return name;
    uintptr_t key = (uintptr_t)name;
    struct demangler_stripe *stripe = &demangler->stripes[hash_mix(1, key) % DEMANGLER_STRIPES];
    pthread_mutex_lock(&stripe->lock);
    const char *result = (const char *)(uintptr_t)map_get(&stripe->known, key);
    if (!result) {
        result = work_out(name, DMGL_PARAMS | DMGL_ANSI, &stripe->scratch)
                     ? arena_copy(&stripe->memory, stripe->scratch.items, stripe->scratch.count)
                     : name;
        if (result && !map_put(&stripe->known, key, (uintptr_t)result))
            result = NULL;
    }
    pthread_mutex_unlock(&stripe->lock);
    return result;
}

bool demangle_without_types(const char *name, text *result)
{
    return !strncmp(name, "_Z", 2) && work_out(name, DMGL_ANSI, result);
}

void demangler_release(demangler *demangler)
{
    for (size_t at = 0; at < DEMANGLER_STRIPES; at++) {
        map_release(&demangler->stripes[at].known);
        arena_release(&demangler->stripes[at].memory);
        free(demangler->stripes[at].scratch.items);
    }
}
