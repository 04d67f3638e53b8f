#include "roots.h"

#include "arrow.h"
#include "collector.h"
#include "frames.h"
#include "labels.h"
#include "objects.h"
#include "sources.h"
#include "threads.h"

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
    text_room room;
    for (Py_ssize_t at = 0; next_globals(&at, &name, &globals);)
        refer_by_field(walk, JITLAMP_HEAP_PROPERTY, walk_qualified_name(walk, name, &room),
                       globals);
}

static jitlamp_status status_of(const walk *walk)
{
    return walk->is_out_of_memory || walk->spellings.is_out_of_memory ? JITLAMP_ERROR_NO_MEMORY
                                                                      : JITLAMP_OK;
}

/* The ledger waits for the first call, so that a bad path is refused at once. */
jitlamp_status roots_report(void *context, jitlamp_heap_writer *writer)
{
    walk *walk = context;
    if (!walk->has_begun) {
        collector_find_roots(walk);
        mark_global_classes(walk);
    }
    walk->has_begun = true;
    walk->writer = writer;
    refer_to_globals(walk);
    for (size_t at = 0; at < walk->threads.count; at++)
        jitlamp_heap_element(writer, JITLAMP_HEAP_PROPERTY, at,
                             tagged(walk->threads.items[at], TAG_THREAD));
    jitlamp_heap_field(writer, JITLAMP_HEAP_INTERNAL, "C", tagged(&walk->held, TAG_HELD));
    if (walk->garbage.count)
        jitlamp_heap_field(writer, JITLAMP_HEAP_INTERNAL, "garbage",
                           tagged(&walk->garbage, TAG_GARBAGE));
    return status_of(walk);
}

/* The name has no line, so that a path stays the same from one snapshot to the next. */
static void describe_frame(walk *walk, _PyInterpreterFrame *frame)
{
    labels_report_named(walk, "running", frame_code(frame)->co_qualname, 0);
    sources_report_code(walk, frame_code(frame));
    frames_refer_from_running(walk, frame);
}

static void describe_group(walk *walk, const char *name, const list *members)
{
    jitlamp_heap_object(walk->writer, JITLAMP_HEAP_GROUP, name, 0, 0);
    for (size_t at = 0; at < members->count; at++)
        refer_by_index(walk, JITLAMP_HEAP_PROPERTY, at, members->items[at]);
}

static __attribute__((noinline)) void describe_tagged(walk *walk, const void *node)
{
    unsigned tag = (uintptr_t)node & TAG_MASK;
    void *address = (char *)node - tag;
    if (tag == TAG_THREAD)
        threads_describe(walk, address);
    else if (tag == TAG_FRAME)
        describe_frame(walk, address);
    else if (tag == TAG_ARROW)
        arrow_describe(walk, address);
    else
        describe_group(walk, tag == TAG_HELD ? "(held from C)" : "(uncollected garbage)", address);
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
