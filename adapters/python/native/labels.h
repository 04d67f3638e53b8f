/* Tells the writer what an object is called. Every id is 0: CPython reuses an address at once, and
 * has no room in an object for a number. */
#ifndef JITLAMP_PYTHON_LABELS_H
#define JITLAMP_PYTHON_LABELS_H

#include "shapes.h"
#include "walk.h"

/* For an object whose type is str itself. */
void labels_report_string(walk *walk, PyObject *string);

/* `generator read_lines`: what it is, and which one. `which` is a string or NULL. */
void labels_report_named(walk *walk, const char *what, PyObject *which, size_t size);

void labels_report_special(walk *walk, PyObject *object, const shape *shape, size_t size);

/* With the names that the file may show. NULL if memory has run out. */
static inline shape *labels_shape_of(walk *walk, PyTypeObject *type)
{
    shape *shape = shapes_find(&walk->shapes, type);
    if (shape && walk->omits_strings && walk->writer && !shape->is_filtered &&
        !shapes_filter(shape, type, &walk->spellings))
        shape = NULL;
    if (!shape)
        walk->is_out_of_memory = true;
    return shape;
}

static inline void labels_report_plain(walk *walk, const char *name, size_t size)
{
    jitlamp_heap_object(walk->writer, JITLAMP_HEAP_OBJECT, name, size, 0);
}

static inline void labels_report(walk *walk, PyObject *object, const shape *shape, size_t size)
{
    if (shape->family >= FAMILY_TYPE ||
        (shape->family == FAMILY_DICT && table_get(&walk->modules, object)))
        labels_report_special(walk, object, shape, size);
    else
        labels_report_plain(walk, shape->name, size);
}

#endif
