/* The bytes that an object has asked its allocator for, as tracemalloc counts them. */
#ifndef JITLAMP_PYTHON_SIZES_H
#define JITLAMP_PYTHON_SIZES_H

#include "shape.h"

size_t sizes_fixed(PyTypeObject *type);
void sizes_find_method(shape *shape, PyTypeObject *type);

/* Without its attributes, which sizes_of_attributes gives. */
size_t sizes_of_object(PyObject *object, const shape *shape);
/* The same but quicker, for a shape that `is_common`. `family` is the shape's, as a constant. */
size_t sizes_of_common(PyObject *object, const shape *shape, family family);
/* Those that lie in no dict, and `dict` too unless it is NULL. */
size_t sizes_of_attributes(PyObject *object, PyObject *dict);
/* Of an object whose type is str itself. */
size_t sizes_of_string(PyObject *string);

#endif
