/* The shape of each type, worked out once for each snapshot. */
#ifndef JITLAMP_PYTHON_SHAPES_H
#define JITLAMP_PYTHON_SHAPES_H

#include "pointers.h"
#include "shape.h"
#include "spellings.h"

/* Once, before any other call. False with an exception set. */
bool shapes_prepare(void);

/* NULL if memory ran out. */
shape *shapes_add(table *shapes, PyTypeObject *type);

static inline shape *shapes_find(table *shapes, PyTypeObject *type)
{
    shape *known = table_get(shapes, type);
    return known ? known : shapes_add(shapes, type);
}

/* Takes out the names that the source does not spell. False if memory has run out. */
bool shapes_filter(shape *shape, PyTypeObject *type, const spellings *spellings);

void shapes_release(table *shapes);

#endif
