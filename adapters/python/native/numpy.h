/* The references of a NumPy array, which has no tp_traverse: to the object whose memory a view
 * shows, and to the items of an array of objects. */
#ifndef JITLAMP_PYTHON_NUMPY_H
#define JITLAMP_PYTHON_NUMPY_H

#include "walk.h"

/* The start of NumPy's PyArrayObject, which is part of its binary interface in 1.x and 2.x. */
typedef struct numpy_array {
    PyObject head;
    void *data;
    int dimension_count;
    const Py_ssize_t *dimensions;
    const Py_ssize_t *strides;
    PyObject *base;
    struct numpy_dtype *dtype;
    int flags;
} numpy_array;

void numpy_refer(walk *walk, PyObject *object);

#endif
