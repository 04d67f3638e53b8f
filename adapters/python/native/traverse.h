/* The references that only a type's tp_traverse knows of. It gives no names, and it repeats those
 * that have been reported by name, so each of these is passed over once. */
#ifndef JITLAMP_PYTHON_TRAVERSE_H
#define JITLAMP_PYTHON_TRAVERSE_H

#include "shapes.h"
#include "walk.h"

/* `dict` is the object's __dict__, or NULL. */
void traverse_rest(walk *walk, PyObject *object, const shape *shape, PyObject *dict);

#endif
