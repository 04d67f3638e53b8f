#include "threads.h"

#include "dicts.h"
#include "frames.h"

struct thread {
    const PyThreadState *state;
    PyObject *name; /* NULL if the `threading` module does not know it */
    /* Its dict in each `threading.local`. */
    PyObject **local_dicts;
    size_t local_dict_count;
};

static bool add_thread(list *threads, const PyThreadState *state)
{
    thread *added = calloc(1, sizeof *added);
    if (added && list_push(threads, added)) {
        added->state = state;
        return true;
    }
    free(added);
    return false;
}

/* `threading._active` has each Thread by its identifier. */
static bool find_names(const list *threads)
{
    table by_identifier = {0};
    bool has_memory = true;
    for (size_t at = 0; at < threads->count && has_memory; at++) {
        thread *each = threads->items[at];
        has_memory = table_put(&by_identifier, (void *)each->state->thread_id, each);
    }
    PyObject *active = text_look_up(dicts_globals_of("threading"), "_active"), *key, *object;
    for (Py_ssize_t at = 0; active && PyDict_Next(active, &at, &key, &object);) {
        uint64_t identifier;
        thread *named =
            read_index(key, &identifier) ? table_get(&by_identifier, (void *)identifier) : NULL;
        if (named)
            named->name = dicts_attribute_of(object, "_name");
    }
    table_release(&by_identifier);
    return has_memory;
}

/* A `threading.local` keeps a dict for each thread, under a key that the thread holds. Up to 3.12
 * a thread has one key for each of them, and the entry is under a weak reference to it. */
static bool find_keys(table *keys, thread *owner)
{
#if PY_MINOR_VERSION <= 12
    PyObject *dict = owner->state->dict, *key;
    for (Py_ssize_t at = 0; dict && PyDict_Next(dict, &at, NULL, &key);)
        if (!strcmp(type_of(key)->tp_name, "_thread._localdummy") && !table_put(keys, key, owner))
            return false;
    return true;
#else
    PyObject *key = owner->state->threading_local_key;
    return !key || table_put(keys, key, owner);
#endif
}

/* A thread with no frame can be deleted without the GIL, so it is left to the ledger. */
jitlamp_status threads_find(walk *walk)
{
    if (!lock_threads())
        return JITLAMP_ERROR_BUSY;
    bool has_memory = true;
    for (PyThreadState *state = PyInterpreterState_ThreadHead(PyInterpreterState_Get());
         state && has_memory; state = PyThreadState_Next(state))
        has_memory = !newest_frame(state) || add_thread(&walk->threads, state);
    unlock_threads();
    for (size_t at = 0; at < walk->threads.count && has_memory; at++)
        has_memory = find_keys(&walk->threads_by_key, walk->threads.items[at]);
    return has_memory && find_names(&walk->threads) ? JITLAMP_OK : JITLAMP_ERROR_NO_MEMORY;
}

static bool add_local_dict(thread *owner, PyObject *dict)
{
    size_t count = owner->local_dict_count;
    if (!(count & (count + 1))) { /* there is room for 1, 3, 7 and so on */
        void *larger = realloc((void *)owner->local_dicts, (2 * count + 1) * sizeof(PyObject *));
        if (!larger)
            return false;
        owner->local_dicts = (PyObject **)larger;
    }
    owner->local_dicts[owner->local_dict_count++] = dict;
    return true;
}

static int visit_part_of_local(PyObject *part, void *context)
{
    walk *walk = context;
    PyObject *key, *dict;
    for (Py_ssize_t at = 0; PyDict_Next(part, &at, &key, &dict);) {
        thread *owner =
            table_get(&walk->threads_by_key,
                      PyWeakref_CheckRefExact(key) ? ((PyWeakReference *)key)->wr_object : key);
        if (owner && !(add_local_dict(owner, dict) && table_put(&walk->local_dicts, dict, key)))
            walk->is_out_of_memory = true;
    }
    return 0;
}

void threads_note_local(walk *walk, PyObject *local, const shape *shape)
{
    if (is_counting(walk) && shape->traverse && is_tracked(local))
        shape->traverse(local, visit_part_of_local, walk);
}

/* A generator's frame is part of the generator. */
static void refer_to_frame(walk *walk, _PyInterpreterFrame *frame, uint64_t depth)
{
    bool is_generator = frame->owner == FRAME_OWNED_BY_GENERATOR;
    PyObject *generator = (PyObject *)((char *)frame - offsetof(PyGenObject, gi_iframe));
    if (walk->writer)
        jitlamp_heap_element(walk->writer, JITLAMP_HEAP_PROPERTY, depth,
                             is_generator ? generator : tagged(frame, TAG_FRAME));
    else if (is_generator)
        ledger_mark(&walk->ledger, generator);
    else
        frames_refer_from_running(walk, frame);
}

/* A program may name a thread after its data. */
static void report_label(walk *walk, const thread *thread)
{
    text_room room;
    const char *name = text_of(walk->omits_strings ? NULL : thread->name, &room).bytes;
    char label[256];
    snprintf(label, sizeof label, "(thread %lu%s%.200s)", thread->state->native_thread_id,
             *name ? ": " : "", name);
    jitlamp_heap_object(walk->writer, JITLAMP_HEAP_GROUP, label, 0, 0);
}

void threads_describe(walk *walk, const thread *thread)
{
    const PyThreadState *state = thread->state;
    if (walk->writer)
        report_label(walk, thread);
    uint64_t depth = 0;
    for (_PyInterpreterFrame *frame = newest_frame(state); frame; frame = frame->previous)
        if (is_python_frame(frame) && frame_code(frame))
            refer_to_frame(walk, frame, depth++);
    for (size_t at = 0; walk->writer && at < thread->local_dict_count; at++)
        refer_internally(walk, "thread-local", thread->local_dicts[at]);
    refer_internally(walk, "state", state->dict);
    refer_internally(walk, "context", state->context);
    refer_internally(walk, "exception", state->exc_state.exc_value);
}

void threads_release(list *threads)
{
    for (size_t at = 0; at < threads->count; at++) {
        free((void *)((thread *)threads->items[at])->local_dicts);
        free(threads->items[at]);
    }
    list_release(threads);
}
