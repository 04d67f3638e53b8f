#include "numpy.h"

enum {
    OWNS_DATA = 4,   /* NPY_ARRAY_OWNDATA */
    OBJECT_TYPE = 17 /* NPY_OBJECT */
};

/* The start of PyArray_Descr. */
typedef struct numpy_dtype {
    PyObject head;
    PyTypeObject *scalar_type;
    char letters[4];
    int type_number;
} numpy_dtype;

/* An array that owns its data has it in one block, whatever the order of its axes. */
static void refer_to_items(walk *walk, const numpy_array *array)
{
    size_t count = 1;
    for (int axis = 0; axis < array->dimension_count; axis++)
        count *= (size_t)array->dimensions[axis];
    PyObject *const *items = (PyObject *const *)array->data;
    for (size_t at = 0; items && at < count; at++)
        refer_by_index(walk, JITLAMP_HEAP_PROPERTY, at, items[at]);
}

void numpy_refer(walk *walk, PyObject *object)
{
    const numpy_array *array = (numpy_array *)object;
    refer_by_field(walk, JITLAMP_HEAP_PROPERTY, "base", array->base);
    refer_by_field(walk, JITLAMP_HEAP_PROPERTY, "dtype", (PyObject *)array->dtype);
    if (array->flags & OWNS_DATA && array->dtype && array->dtype->type_number == OBJECT_TYPE)
        refer_to_items(walk, array);
}
