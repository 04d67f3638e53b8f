/* Completing a function changes only its description. An object knows its functions by address
 * alone, so the old one stays consistent, and is rewritten whenever that is safe. */
#include "runtime/jit/deferred.h"

#include "base/memory.h"
#include "base/status.h"
#include "runtime/code/map.h"
#include "runtime/code/validate.h"
#include "runtime/jit/rewrite.h"

struct pending {
    pending *next;
    pending *previous;
    code_function *function;
    function_store *store;
    jitlamp_deferred *deferred;
    bool has_run;
    const jitlamp_details *result; /* kept while memory lacks, since the work runs only once */
};

static pending waiting = {.next = &waiting, .previous = &waiting};
static bool was_used;

pending *deferred_create(jitlamp_deferred *deferred, function_store *store)
{
    pending *work = memory_allocate(sizeof *work);
    if (!work)
        return NULL;
    *work = (pending){
        .next = &waiting, .previous = waiting.previous, .store = store, .deferred = deferred};
    waiting.previous = waiting.previous->next = work;
    was_used = true;
    return work;
}

void deferred_give_back(pending *work)
{
    work->previous->next = work->next;
    work->next->previous = work->previous;
    memory_release(work);
}

static void release(pending *work)
{
    jitlamp_deferred *deferred = work->deferred;
    deferred_give_back(work);
    deferred->release(deferred);
}

static pending *work_of(const code_function *function)
{
    function_fields fields;
    function_unpack(function, &fields);
    return fields.pending;
}

void deferred_follow(code_function *function)
{
    if (function->tag & RANGE_TAG_PENDING)
        work_of(function)->function = function;
}

void deferred_drop(const code_function *function)
{
    if (function->tag & RANGE_TAG_PENDING)
        release(work_of(function));
}

static bool run_once(pending *work)
{
    if (work->has_run)
        return true;
    buffer *ranges = &work->store->scratch;
    FOR_EACH_RANGE (range, work->function)
        buffer_append(ranges, &(jitlamp_range){range->start, range->length}, sizeof(jitlamp_range));
    work->has_run = !ranges->failed;
    if (work->has_run)
        work->result = work->deferred->run(work->deferred, BUFFER_ITEMS(ranges, jitlamp_range),
                                           BUFFER_COUNT(ranges, jitlamp_range));
    buffer_recycle(ranges);
    return work->has_run;
}

/* Puts a copy with the work's result in the function's place. */
static jitlamp_status complete(pending *work, jitlamp_error *error)
{
    if (!run_once(work))
        return FAIL_NO_MEMORY(error);
    code_function *old = work->function;
    jitlamp_details details = {0};
    jitlamp_status status =
        work->result ? validate_details(old, work->result, &details, error) : JITLAMP_OK;
    if (status)
        return status;
    code_function *copy = function_copy_with(old, &details, work->store);
    if (!copy)
        return FAIL_NO_MEMORY(error);
    code_map_exchange(old, copy);
    sections_forget(old);
    /* A function that cannot be written would hold back every later rewrite of its neighbours. */
    status = work->result ? rewrite_try(copy) : JITLAMP_OK;
    if (status) {
        code_map_exchange(copy, old);
        code_map_retire(copy);
        return status == JITLAMP_ERROR_LIMIT
                   ? FAIL(error, status, "a function's details are past the limit of %zu bytes",
                          OBJECT_MAX_BYTES)
                   : FAIL_NO_MEMORY(error);
    }
    object_of(copy)->is_stale |= work->result != NULL;
    work->function = copy;
    code_map_retire(old);
    return JITLAMP_OK;
}

const code_function *deferred_try(const code_function *function)
{
    pending *work = work_of(function);
    if (complete(work, NULL))
        return function;
    function = work->function;
    release(work);
    return function;
}

jitlamp_status deferred_run_all(jitlamp_error *error)
{
    jitlamp_status first = JITLAMP_OK;
    for (pending *work = waiting.next, *next; work != &waiting; work = next) {
        next = work->next;
        jitlamp_status status = complete(work, first ? NULL : error);
        if (!first)
            first = status;
        if (status && status != JITLAMP_ERROR_NO_MEMORY) {
            work->result = NULL;
            status = complete(work, NULL);
        }
        if (!status)
            release(work);
    }
    return first;
}

code_function *deferred_create_completed(const jitlamp_function *description, function_store *store,
                                         jitlamp_error *trouble)
{
    code_function *plain = function_create(description, NULL, code_map(), store);
    if (!plain)
        return NULL;
    jitlamp_deferred *deferred = description->deferred;
    const jitlamp_details *result =
        deferred->run(deferred, description->ranges, description->range_count);
    jitlamp_details details;
    jitlamp_error error;
    jitlamp_status status = result ? validate_details(plain, result, &details, &error) : JITLAMP_OK;
    if (status && status != JITLAMP_ERROR_NO_MEMORY && trouble)
        *trouble = error;
    if (!result || (status && status != JITLAMP_ERROR_NO_MEMORY))
        return plain;
    code_function *completed = status ? NULL : function_copy_with(plain, &details, store);
    function_destroy(plain);
    return completed;
}

bool deferred_is_waiting(void)
{
    return waiting.next != &waiting;
}

bool deferred_was_used(void)
{
    return was_used;
}

void deferred_clear(void)
{
    for (pending *work = waiting.next, *next; work != &waiting; work = next) {
        next = work->next;
        release(work);
    }
    was_used = false;
}
