/* The memory behind pyarrow's arrays and tables, and so behind the strings of pandas 3.
 *
 * It belongs to objects of Arrow's C++ library, which slices and tables share. Each of those
 * becomes a node, so that a buffer counts once, and for whatever really keeps it alive. */
#ifndef JITLAMP_PYTHON_ARROW_H
#define JITLAMP_PYTHON_ARROW_H

#include "walk.h"

typedef struct arrow_node arrow_node;

/* For an object of one of the FAMILY_ARROW families. */
void arrow_refer(walk *walk, PyObject *object, family family);
void arrow_describe(walk *walk, const arrow_node *node);
void arrow_release(table *nodes);

#endif
