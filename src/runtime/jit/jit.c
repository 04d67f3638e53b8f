/* The public calls: check the arguments, take the one lock, and keep the map, the list and the
 * listeners in step.
 */
#include <jitlamp/jit.h>

#include "base/fork_handlers.h"
#include "base/status.h"
#include "runtime/code/map.h"
#include "runtime/code/scopes.h"
#include "runtime/code/validate.h"
#include "runtime/emit/writer.h"
#include "runtime/jit/deferred.h"
#include "runtime/jit/list.h"
#include "runtime/jit/moving.h"
#include "runtime/jit/publish.h"
#include "runtime/jit/registry.h"

#include <pthread.h>

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static function_store store;
static jitlamp_error trouble;

const listener *listeners[LISTENER_COUNT];

void registry_lock(void)
{
    pthread_mutex_lock(&mutex);
    list_open(); /* in case the host's constructor runs before ours */
}

void registry_unlock(void)
{
    pthread_mutex_unlock(&mutex);
}

static void unlock_in_child(void)
{
    code_map_forget_readers();
    registry_unlock();
}

__attribute__((constructor(101))) static void prepare_for_fork(void)
{
    fork_handlers_add(registry_lock, registry_unlock, unlock_in_child);
}

jitlamp_error *registry_pending_error(void)
{
    return trouble.status ? NULL : &trouble;
}

buffer *registry_scratch(void)
{
    return &store.scratch;
}

static void tell_listeners(const code_function *added, const code_function *removed)
{
    for (size_t kind = 0; kind < LISTENER_COUNT; kind++)
        if (listeners[kind])
            listeners[kind]->commit(added, removed);
}

static bool listeners_need_frames(void)
{
    bool need = false;
    for (size_t kind = 0; kind < LISTENER_COUNT; kind++)
        need |= listeners[kind] && listeners[kind]->needs_frames;
    return need;
}

/* Does all or nothing. */
static jitlamp_status publish_everywhere(const code_function *added, const code_function *removed)
{
    uint64_t entry = added->start;
    bool has_work = added->tag & RANGE_TAG_PENDING;
    size_t ready = 0;
    while (ready < LISTENER_COUNT &&
           (!listeners[ready] || !listeners[ready]->prepare || listeners[ready]->prepare(added)))
        ready++;
    jitlamp_status status =
        ready == LISTENER_COUNT ? publish_change(added, removed) : JITLAMP_ERROR_NO_MEMORY;
    while (status && ready--)
        if (listeners[ready] && listeners[ready]->abandon)
            listeners[ready]->abandon();
    if (!status) /* publishing may have exchanged a block that had deferred work */
        tell_listeners(has_work ? range_map_from(code_map(), entry) : added, removed);
    return status;
}

static jitlamp_status explain(jitlamp_status status, jitlamp_error *error)
{
    if (status == JITLAMP_ERROR_LIMIT)
        return FAIL(error, status, "the function's debug info is past the limit of %zu bytes",
                    OBJECT_MAX_BYTES);
    return status ? FAIL_NO_MEMORY(error) : JITLAMP_OK;
}

/* Takes ownership of `added`, which is NULL if it could not be made. `removed` may be NULL. */
static jitlamp_status replace(code_function *removed, code_function *added, jitlamp_error *error)
{
    if (!added)
        return FAIL_NO_MEMORY(error);
    if (removed)
        code_map_remove(removed);
    code_map_insert(added);
    deferred_follow(added);
    jitlamp_status status = publish_everywhere(added, removed);
    if (status) {
        code_map_remove(added);
        if (removed) {
            code_map_insert(removed);
            deferred_follow(removed);
        }
        code_map_retire(added);
    } else if (removed) {
        code_map_retire(removed);
    }
    return explain(status, error);
}

static jitlamp_status add(const jitlamp_function *description, jitlamp_error *error)
{
    if (description->deferred && !description->frame && listeners_need_frames()) {
        jitlamp_status status = replace(
            NULL, deferred_create_completed(description, &store, registry_pending_error()), error);
        if (!status)
            description->deferred->release(description->deferred);
        return status;
    }
    pending *work = description->deferred ? deferred_create(description->deferred, &store) : NULL;
    if (description->deferred && !work)
        return FAIL_NO_MEMORY(error);
    jitlamp_status status =
        replace(NULL, function_create(description, work, code_map(), &store), error);
    if (status && work)
        deferred_give_back(work);
    return status;
}

jitlamp_status jitlamp_jit_add(const jitlamp_function *function, jitlamp_error *error)
{
    jitlamp_function description;
    jitlamp_status status = validate_function(function, &description, error);
    if (status)
        return status;
    registry_lock();
    status = code_map_check_free(&description, NULL, error);
    if (!status && description.scope_count)
        status = validate_nesting(&description, error);
    if (!status)
        status = add(&description, error);
    registry_unlock();
    return status;
}

static jitlamp_status check_destination(const code_function *function, const jitlamp_range *ranges,
                                        size_t range_count, jitlamp_error *error)
{
    function_fields fields;
    function_unpack(function, &fields);
    jitlamp_function moved = {.name = fields.name,
                              .name_length = fields.name_length,
                              .ranges = ranges,
                              .range_count = range_count};
    jitlamp_status status = validate_ranges(&moved, error);
    if (status)
        return status;
    bool same_shape = range_count == function_range_count(function);
    FOR_EACH_RANGE (range, function)
        same_shape = same_shape && ranges++->length == range->length;
    if (!same_shape)
        return FAIL(error, JITLAMP_ERROR_INVALID,
                    "function %s: a move must keep the number of ranges and the length of each",
                    status_quote(fields.name, fields.name_length).text);
    return code_map_check_free(&moved, function, error);
}

jitlamp_status jitlamp_jit_move(uintptr_t entry, const jitlamp_range *ranges, size_t range_count,
                                jitlamp_error *error)
{
    code_function *function = NULL;
    registry_lock();
    jitlamp_status status = code_map_find(entry, &function, error);
    if (!status)
        status = check_destination(function, ranges, range_count, error);
    if (!status) {
        moving_repair_copy(function, ranges);
        status = replace(function, function_copy_to(function, ranges), error);
    }
    registry_unlock();
    return status;
}

jitlamp_status jitlamp_jit_remove(uintptr_t entry, jitlamp_error *error)
{
    code_function *function = NULL;
    registry_lock();
    jitlamp_status status = code_map_find(entry, &function, error);
    if (!status) {
        code_map_remove(function);
        publish_change(NULL, function);
        tell_listeners(NULL, function);
        deferred_drop(function);
        code_map_retire(function);
    }
    registry_unlock();
    return status;
}

void jitlamp_jit_clear(void)
{
    registry_lock();
    for (const range_node *range = range_map_from(code_map(), 0); range; range = range_next(range))
        if (range_is_entry(range))
            tell_listeners(NULL, range);
    publish_clear();
    deferred_clear();
    code_map_clear();
    buffer_release(&store.scratch);
    registry_unlock();
}

bool jitlamp_jit_lookup(uintptr_t address, jitlamp_place_visitor *visit, void *context)
{
    return code_map_lookup(address, visit, context);
}

bool jitlamp_jit_get_inlined_call(const jitlamp_place *place, size_t index,
                                  jitlamp_inlined_call *call)
{
    if (!place || !call || call->size < SIZE_THROUGH(jitlamp_inlined_call, call_column) ||
        index >= place->inlined_count)
        return false;
    scope_row row;
    scopes_calls_at(place->internal, place->offset, place->inlined_count - 1 - index, &row);
    *call = (jitlamp_inlined_call){.size = sizeof *call,
                                   .name = row.name,
                                   .call_file = row.call_file ? row.call_file->bytes : NULL,
                                   .call_line = row.call_line,
                                   .call_column = row.call_column};
    return true;
}

jitlamp_status jitlamp_jit_flush(jitlamp_flush_kind kind, jitlamp_error *error)
{
    if (kind != JITLAMP_FLUSH_NEW && kind != JITLAMP_FLUSH_SAFE)
        return FAIL(error, JITLAMP_ERROR_INVALID, "flush kind %d is unknown", (int)kind);
    registry_lock();
    jitlamp_status of_work = deferred_run_all(error);
    if (!of_work && (of_work = trouble.status)) {
        if (error)
            *error = trouble;
        trouble.status = JITLAMP_OK;
    }
    jitlamp_status status = publish_flush(kind);
    registry_unlock();
    return of_work ? of_work : explain(status, error);
}
