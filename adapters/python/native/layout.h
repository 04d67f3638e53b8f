/* CPython's internal structs, from the headers that come with it. What differs between versions is
 * in a file for each, and they define the same names. Include this first, as Python.h must be. */
#ifndef JITLAMP_PYTHON_LAYOUT_H
#define JITLAMP_PYTHON_LAYOUT_H

#define Py_BUILD_CORE_MODULE 1
#include <Python.h>
#include <stdbool.h>
#include <structmember.h>

/* setup.py refuses the same builds, with a better message. */
#if defined(Py_GIL_DISABLED) || defined(Py_DEBUG) || defined(Py_TRACE_REFS) || SIZEOF_VOID_P != 8
#error "jitlamp does not know the layout of a free-threaded, debug or 32-bit CPython"
#elif PY_VERSION_HEX >= 0x030b01f0 && PY_VERSION_HEX < 0x030c0000
#include "layout_3_11.h"
#elif PY_VERSION_HEX >= 0x030e00f0 && PY_VERSION_HEX < 0x030f0000
#include "layout_3_14.h"
#else
#error "jitlamp knows the layout of CPython 3.11 and 3.14 only"
#endif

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

/* Whether it is on the collector's lists. */
static inline bool is_tracked(PyObject *object)
{
    PyTypeObject *type = type_of(object);
    return PyType_IS_GC(type) && (!type->tp_is_gc || type->tp_is_gc(object)) &&
           _PyObject_GC_IS_TRACKED(object);
}

#endif
