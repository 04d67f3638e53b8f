#include "roots.h"

#include "frames.h"
#include "labels.h"
#include "objects.h"

/* A node that is no object has one of these in the low bits of its address. */
enum {
    TAG_THREAD = 1,
    TAG_FRAME,
    TAG_HELD,
    TAG_MASK = 3
};

static const void *tagged(const void *address, unsigned tag)
{
    return (const char *)address + tag;
}

/* A thread with no frame can be deleted without the GIL, so it is left to the ledger. */
bool roots_find_threads(walk *walk)
{
    if (!lock_threads()) {
        PyErr_SetString(PyExc_RuntimeError, "the interpreter's list of threads stays locked");
        return false;
    }
    bool has_memory = true;
    for (PyThreadState *thread = PyInterpreterState_ThreadHead(PyInterpreterState_Get());
         thread && has_memory; thread = PyThreadState_Next(thread))
        has_memory = !newest_frame(thread) || list_push(&walk->threads, thread);
    unlock_threads();
    return has_memory || PyErr_NoMemory();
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
        refer_in_ledger(walk, generator, false);
    else
        frames_refer_from_running(walk, frame);
}

static void refer_from_thread(walk *walk, const PyThreadState *thread)
{
    uint64_t depth = 0;
    for (_PyInterpreterFrame *frame = newest_frame(thread); frame; frame = frame->previous)
        if (is_python_frame(frame) && frame_code(frame))
            refer_to_frame(walk, frame, depth++);
    refer_internally(walk, "state", thread->dict);
    refer_internally(walk, "context", thread->context);
    refer_internally(walk, "exception", thread->exc_state.exc_value);
}

static void enter_untracked(walk *walk)
{
    for (list *untracked = &walk->ledger.untracked; untracked->count;)
        objects_describe(walk, untracked->items[--untracked->count]);
}

static void open_account(walk *walk, PyObject *object)
{
    ledger_open(&walk->ledger, object);
}

static void enter_references(walk *walk, PyObject *object)
{
    objects_describe(walk, object);
    enter_untracked(walk);
}

/* Frozen objects too, which gc.get_objects() leaves out. One with no count is being freed. */
static inline void visit_tracked(walk *walk, void (*visit)(struct walk *walk, PyObject *object))
{
    struct _gc_runtime_state *collector = &PyInterpreterState_Get()->gc;
    for (size_t at = 0; at <= NUM_GENERATIONS; at++) {
        PyGC_Head *end = at < NUM_GENERATIONS ? &generations_of(collector)[at].head
                                              : &collector->permanent_generation.head;
        for (PyGC_Head *head = _PyGCHead_NEXT(end); head != end; head = _PyGCHead_NEXT(head)) {
            fetch_ahead(head);
            if (Py_REFCNT((PyObject *)(head + 1)))
                visit(walk, (PyObject *)(head + 1));
        }
    }
}

static void find_held(walk *walk)
{
    visit_tracked(walk, open_account);
    for (size_t at = 0; at < walk->threads.count; at++)
        refer_from_thread(walk, walk->threads.items[at]);
    visit_tracked(walk, enter_references);
    do {
        ledger_settle(&walk->ledger);
        enter_untracked(walk);
    } while (walk->ledger.waiting_count);
    if (walk->ledger.is_out_of_memory || !ledger_list_held(&walk->ledger, &walk->held))
        walk->is_out_of_memory = true;
    ledger_release(&walk->ledger);
}

/* Gives the next module of sys.modules, as PyDict_Next does. */
static bool next_globals(Py_ssize_t *at, PyObject **name, PyObject **globals)
{
    PyObject *modules = modules_of(PyInterpreterState_Get()), *module;
    while (modules && PyDict_Next(modules, at, name, &module))
        if (PyType_IsSubtype(type_of(module), &PyModule_Type) &&
            (*globals = ((PyModuleObject *)module)->md_dict))
            return true;
    return false;
}

/* After the ledger, which has to count every instance's reference to its class. */
static void mark_global_classes(walk *walk)
{
    PyObject *name, *globals, *value;
    for (Py_ssize_t module = 0; next_globals(&module, &name, &globals);)
        for (Py_ssize_t at = 0; PyDict_Next(globals, &at, NULL, &value);) {
            shape *shape = table_get(&walk->shapes, value);
            if (shape)
                shape->is_global = true;
        }
}

/* sys.modules is held from C. These edges only make the path that people expect the shortest. */
static void refer_to_globals(walk *walk)
{
    PyObject *name, *globals;
    for (Py_ssize_t at = 0; next_globals(&at, &name, &globals);)
        refer_by_name(walk, JITLAMP_HEAP_PROPERTY, name, globals);
}

static jitlamp_status status_of(const walk *walk)
{
    return walk->is_out_of_memory ? JITLAMP_ERROR_NO_MEMORY : JITLAMP_OK;
}

/* The ledger waits for the first call, so that a bad path is refused at once. */
jitlamp_status roots_report(void *context, jitlamp_heap_writer *writer)
{
    walk *walk = context;
    if (!walk->has_begun) {
        find_held(walk);
        mark_global_classes(walk);
    }
    walk->has_begun = true;
    walk->writer = writer;
    refer_to_globals(walk);
    for (size_t at = 0; at < walk->threads.count; at++)
        jitlamp_heap_element(writer, JITLAMP_HEAP_PROPERTY, at,
                             tagged(walk->threads.items[at], TAG_THREAD));
    jitlamp_heap_field(writer, JITLAMP_HEAP_INTERNAL, "C", tagged(&walk->held, TAG_HELD));
    return status_of(walk);
}

static void describe_thread(walk *walk, const PyThreadState *thread)
{
    char name[40];
    snprintf(name, sizeof name, "(thread %lu)", thread->native_thread_id);
    jitlamp_heap_object(walk->writer, JITLAMP_HEAP_GROUP, name, 0, 0);
    refer_from_thread(walk, thread);
}

/* The name has no line, so that a path stays the same from one snapshot to the next. */
static void describe_frame(walk *walk, _PyInterpreterFrame *frame)
{
    labels_report_named(walk, "running", frame_code(frame)->co_qualname, 0);
    frames_refer_from_running(walk, frame);
}

static void describe_held(walk *walk)
{
    jitlamp_heap_object(walk->writer, JITLAMP_HEAP_GROUP, "(held from C)", 0, 0);
    for (size_t at = 0; at < walk->held.count; at++)
        refer_by_index(walk, JITLAMP_HEAP_PROPERTY, at, walk->held.items[at]);
}

static __attribute__((noinline)) void describe_tagged(walk *walk, const void *node)
{
    unsigned tag = (uintptr_t)node & TAG_MASK;
    void *address = (char *)node - tag;
    if (tag == TAG_THREAD)
        describe_thread(walk, address);
    else if (tag == TAG_FRAME)
        describe_frame(walk, address);
    else
        describe_held(walk);
}

jitlamp_status roots_describe(void *context, jitlamp_heap_writer *writer, const void *node)
{
    (void)writer;
    fetch_ahead(node);
    if ((uintptr_t)node & TAG_MASK)
        describe_tagged(context, node);
    else
        objects_describe(context, (PyObject *)node);
    return status_of(context);
}
