/* What all objects of one type have in common. */
#ifndef JITLAMP_PYTHON_SHAPE_H
#define JITLAMP_PYTHON_SHAPE_H

#include "layout.h"

#include <jitlamp/heap.h>

/* The types that are read directly. Each includes its subclasses. From FAMILY_TYPE on,
 * each object has a name of its own. */
typedef enum family {
    FAMILY_OTHER,
    FAMILY_STRING,
    FAMILY_INTEGER,
    FAMILY_BYTEARRAY,
    FAMILY_TUPLE,
    FAMILY_LIST,
    FAMILY_SET,
    FAMILY_DICT,
    FAMILY_WEAK_REFERENCE,
    FAMILY_THREAD_LOCAL,
    FAMILY_STRING_IO,
    FAMILY_NUMPY_ARRAY,
    FAMILY_PANDAS_HASH_TABLE,
    FAMILY_ARROW_TABLE,
    FAMILY_ARROW_RECORD_BATCH,
    FAMILY_ARROW_CHUNKED_ARRAY,
    FAMILY_ARROW_ARRAY,
    FAMILY_ARROW_BUFFER,
    FAMILY_TYPE,
    FAMILY_MODULE,
    FAMILY_FUNCTION,
    FAMILY_METHOD,
    FAMILY_CODE,
    FAMILY_FRAME,
    FAMILY_GENERATOR
} family;

/* A reference at a fixed offset in the object. */
typedef struct field {
    const char *name;
    Py_ssize_t offset;
    jitlamp_heap_edge_kind edge;
    bool is_slot; /* its name is from __slots__, and not from C */
} field;

typedef struct shape {
    family family;
    /* A built-in number, tuple, list, dict or the like: its objects have no attributes, no fields,
     * no reference to it and no method that gives their size. */
    bool is_common;
    bool is_ordinary; /* a class with no slots and no base in C */
    bool is_struct;   /* struct.Struct, or a subclass */
    bool is_global;   /* a module that is a root has the class in a variable */
    bool is_filtered; /* names that were made from data have been taken out */
    char *name;
    size_t fixed_size; /* with the headers that lie before the object */
    /* The nearest base that is written in C, and its tp_traverse if that has more to tell. */
    PyTypeObject *native;
    traverseproc traverse;
    PyCFunction size_method; /* a __sizeof__ that is known to be harmless, or NULL */
    PyObject *item_names;    /* a named tuple's, or NULL */
    /* Where the class is defined, once sources.c has looked. */
    bool is_located;
    PyObject *file;
    uint32_t line;
    size_t field_count;
    field fields[];
} shape;

#endif
