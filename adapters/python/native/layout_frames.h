/* What differs between versions of CPython in frames and generators. */
#ifndef JITLAMP_PYTHON_LAYOUT_FRAMES_H
#define JITLAMP_PYTHON_LAYOUT_FRAMES_H

#include "release.h"

#include <internal/pycore_frame.h>
#if PY_MINOR_VERSION >= 14
#include <internal/pycore_genobject.h>
#include <internal/pycore_interpframe.h>
#endif

static inline _PyInterpreterFrame *newest_frame(const PyThreadState *thread)
{
#if PY_MINOR_VERSION <= 12
    return thread->cframe ? thread->cframe->current_frame : NULL;
#else
    return thread->current_frame;
#endif
}

/* The others mark an entry from C, and most of their fields are not set. */
static inline bool is_python_frame(const _PyInterpreterFrame *frame)
{
    return frame->owner <= FRAME_OWNED_BY_FRAME_OBJECT;
}

#if PY_MINOR_VERSION <= 13

static inline PyObject *frame_executable(const _PyInterpreterFrame *frame)
{
#if PY_MINOR_VERSION <= 12
    return (PyObject *)frame->f_code;
#else
    return frame->f_executable;
#endif
}

static inline PyObject *frame_function(const _PyInterpreterFrame *frame)
{
#if PY_MINOR_VERSION == 11
    return (PyObject *)frame->f_func;
#else
    return frame->f_funcobj;
#endif
}

/* Of locals and the stack together. Negative if the frame has not saved it. */
static inline Py_ssize_t frame_height(const _PyInterpreterFrame *frame)
{
    return frame->stacktop;
}

/* A borrowed reference is not in its target's count. */
static inline PyObject *frame_slot(_PyInterpreterFrame *frame, Py_ssize_t at, bool *is_borrowed)
{
    *is_borrowed = false;
    return _PyFrame_GetLocalsArray(frame)[at];
}

#else

static inline PyObject *object_of_reference(_PyStackRef reference)
{
    return PyStackRef_IsNullOrInt(reference) ? NULL : PyStackRef_AsPyObjectBorrow(reference);
}

static inline PyObject *frame_executable(const _PyInterpreterFrame *frame)
{
    return object_of_reference(frame->f_executable);
}

static inline PyObject *frame_function(const _PyInterpreterFrame *frame)
{
    return object_of_reference(frame->f_funcobj);
}

static inline Py_ssize_t frame_height(const _PyInterpreterFrame *frame)
{
    return frame->stackpointer ? frame->stackpointer - frame->localsplus : -1;
}

static inline PyObject *frame_slot(_PyInterpreterFrame *frame, Py_ssize_t at, bool *is_borrowed)
{
    _PyStackRef reference = _PyFrame_GetLocalsArray(frame)[at];
    *is_borrowed = !PyStackRef_RefcountOnObject(reference);
    return object_of_reference(reference);
}

#endif

static inline PyCodeObject *frame_code(const _PyInterpreterFrame *frame)
{
    PyObject *executable = frame_executable(frame);
    return executable && PyCode_Check(executable) ? (PyCodeObject *)executable : NULL;
}

static inline _PyInterpreterFrame *generator_frame(PyGenObject *generator)
{
    return (_PyInterpreterFrame *)&generator->gi_iframe;
}

static inline PyCodeObject *generator_code(PyGenObject *generator)
{
#if PY_MINOR_VERSION == 11
    return generator->gi_code;
#else
    return frame_code(generator_frame(generator));
#endif
}

#endif
