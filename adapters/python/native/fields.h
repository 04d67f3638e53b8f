/* The references that lie at fixed offsets in a type's objects: __slots__, the members of types
 * that are written in C, and those that built-in types show only through a getter, or not at all.
 */
#ifndef JITLAMP_PYTHON_FIELDS_H
#define JITLAMP_PYTHON_FIELDS_H

#include "shape.h"

/* Returns how many there are at most, or with `fields`, how many it has stored there. */
size_t fields_list(const PyTypeObject *type, field *fields);

#endif
