/* CPython's internal structs, from the headers that come with it. What differs between versions is
 * in the three files below. Include this first, as Python.h must be. */
#ifndef JITLAMP_PYTHON_LAYOUT_H
#define JITLAMP_PYTHON_LAYOUT_H

#include "layout_frames.h"
#include "layout_interpreter.h"
#include "layout_objects.h"

/* An extension may expose a static type that it has not made ready, and which so has no type. */
static inline PyTypeObject *type_of(PyObject *object)
{
    return Py_TYPE(object) ? Py_TYPE(object) : &PyType_Type;
}

static inline bool is_static_type(PyObject *object)
{
    return PyType_HasFeature(type_of(object), Py_TPFLAGS_TYPE_SUBCLASS) &&
           !PyType_HasFeature((PyTypeObject *)object, Py_TPFLAGS_HEAPTYPE);
}

/* NULL until the call has ended and the object has taken its frame over. Before that the frame is
 * not read: in the child of a fork, it may have gone with its thread. */
static inline PyCodeObject *owned_code(const PyFrameObject *object)
{
    _PyInterpreterFrame *frame = object->f_frame;
    bool is_owned =
        (void *)frame == object->_f_frame_data && frame->owner == FRAME_OWNED_BY_FRAME_OBJECT;
    return is_owned ? frame_code(frame) : NULL;
}

/* False unless it is an int from 0 up, of at most two digits, which have 30 bits each. */
static inline bool read_index(PyObject *key, uint64_t *index)
{
    if (!PyLong_CheckExact(key) || is_negative(key) || digit_count(key) > 2)
        return false;
    *index = 0;
    for (size_t at = digit_count(key); at--;)
        *index = *index << PyLong_SHIFT | digits_of(key)[at];
    return true;
}

/* Whether it is on the collector's lists. */
static inline bool is_tracked(PyObject *object)
{
    PyTypeObject *type = type_of(object);
    return PyType_IS_GC(type) && (!type->tp_is_gc || type->tp_is_gc(object)) &&
           _PyObject_GC_IS_TRACKED(object);
}

#endif
