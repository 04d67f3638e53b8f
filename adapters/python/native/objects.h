/* Describes one object. It runs no Python code, and changes nothing in the heap. */
#ifndef JITLAMP_PYTHON_OBJECTS_H
#define JITLAMP_PYTHON_OBJECTS_H

#include "walk.h"

/* Its references, and for the writer also its name and size. */
void objects_describe(walk *walk, PyObject *object);

#endif
