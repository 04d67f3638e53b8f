#include "traverse.h"

enum {
    MOST_NAMED = 128 /* past it, a reference appears twice */
};

typedef struct visit {
    walk *walk;
    uint64_t index;
    size_t named_count;
    PyObject *named[MOST_NAMED];
} visit;

static void remember(visit *visit, PyObject *target)
{
    if (target && visit->named_count < MOST_NAMED)
        visit->named[visit->named_count++] = target;
}

static void remember_values(visit *visit, PyObject *object)
{
    const PyDictValues *values = managed_values(object);
    if (!values)
        return;
    PyObject *const *items = values->values;
    const PyDictKeysObject *keys = ((PyHeapTypeObject *)Py_TYPE(object))->ht_cached_keys;
    for (Py_ssize_t at = 0; at < values_count(values, keys); at++)
        remember(visit, items[at]);
}

/* Only what belongs to the part that is written in C. */
static void remember_named(visit *visit, PyObject *object, const shape *shape, PyObject *dict)
{
    PyTypeObject *native = shape->native;
    if (PyType_HasFeature(native, Py_TPFLAGS_HEAPTYPE))
        remember(visit, (PyObject *)Py_TYPE(object));
    if (native->tp_dictoffset)
        remember(visit, dict);
    if (PyType_HasFeature(native, Py_TPFLAGS_MANAGED_DICT))
        remember_values(visit, object);
    for (const field *field = shape->fields; field < shape->fields + shape->field_count; field++)
        if (field->offset < native->tp_basicsize || native->tp_itemsize)
            remember(visit, *(PyObject **)((char *)object + field->offset));
}

static int visit_target(PyObject *target, void *context)
{
    visit *visit = context;
    for (size_t at = 0; at < visit->named_count; at++)
        if (visit->named[at] == target) {
            visit->named[at] = visit->named[--visit->named_count];
            return 0;
        }
    refer_by_index(visit->walk, JITLAMP_HEAP_INTERNAL, visit->index++, target);
    return 0;
}

/* An object that the collector does not track may be half made, and need not bear a visit. */
void traverse_rest(walk *walk, PyObject *object, const shape *shape, PyObject *dict)
{
    if (!is_tracked(object))
        return;
    visit visit;
    visit.walk = walk;
    visit.index = visit.named_count = 0;
    remember_named(&visit, object, shape, dict);
    shape->traverse(object, visit_target, &visit);
}
