/* CPython 3.11, from 3.11.1. Before that a frame stayed on its thread while it was cleared. */
#ifndef JITLAMP_PYTHON_LAYOUT_3_11_H
#define JITLAMP_PYTHON_LAYOUT_3_11_H

#include <internal/pycore_dict.h>
#include <internal/pycore_frame.h>
#include <internal/pycore_interp.h>
#include <internal/pycore_moduleobject.h>
#include <internal/pycore_object.h>
#include <internal/pycore_runtime.h>

/* It is part of the program's image. Such objects start with a count of 999,999,999. */
static inline bool is_static(PyObject *object)
{
    return Py_REFCNT(object) > 900000000;
}

static inline size_t digit_count(PyObject *integer)
{
    return (size_t)Py_ABS(Py_SIZE(integer));
}

static inline bool is_negative(PyObject *integer)
{
    return Py_SIZE(integer) < 0;
}

static inline const digit *digits_of(PyObject *integer)
{
    return ((PyLongObject *)integer)->ob_digit;
}

/* Py_UNICODE strings that are not yet ready have no characters. */
static inline bool has_characters(PyObject *string)
{
    return PyUnicode_IS_READY(string);
}

/* These two are for objects of a type with Py_TPFLAGS_MANAGED_DICT. */
static inline PyObject *managed_dict(PyObject *object)
{
    return *_PyObject_ManagedDictPointer(object);
}

static inline PyDictValues *managed_values(PyObject *object)
{
    return *_PyObject_ValuesPointer(object);
}

/* The prefix gives the capacity to within eight. The keys say what a new array would get. */
static inline size_t values_size(const PyDictValues *values, const PyDictKeysObject *keys)
{
    Py_ssize_t prefix = ((const uint8_t *)values)[-1];
    Py_ssize_t capacity = Py_MAX(keys->dk_nentries + keys->dk_usable, prefix - 9);
    return (size_t)prefix + (size_t)Py_MIN(capacity, prefix - 2) * sizeof(PyObject *);
}

static inline size_t managed_values_size(PyObject *object, const PyDictKeysObject *keys)
{
    return managed_values(object) ? values_size(managed_values(object), keys) : 0;
}

static inline Py_ssize_t values_count(const PyDictValues *values, const PyDictKeysObject *keys)
{
    (void)values;
    return keys->dk_nentries;
}

static inline PyObject *subclasses_of(PyTypeObject *type)
{
    return type->tp_subclasses;
}

static inline PyObject *cached_bytecode(const PyCodeObject *code)
{
    return code->_co_code;
}

static inline _PyInterpreterFrame *newest_frame(const PyThreadState *thread)
{
    return thread->cframe ? thread->cframe->current_frame : NULL;
}

static inline bool is_python_frame(const _PyInterpreterFrame *frame)
{
    (void)frame;
    return true;
}

static inline PyCodeObject *frame_code(_PyInterpreterFrame *frame)
{
    return frame->f_code;
}

static inline PyObject *frame_function(const _PyInterpreterFrame *frame)
{
    return (PyObject *)frame->f_func;
}

/* Of locals and the stack together. Negative if the frame has not saved it. */
static inline Py_ssize_t frame_height(const _PyInterpreterFrame *frame)
{
    return frame->stacktop;
}

static inline PyObject *frame_slot(_PyInterpreterFrame *frame, Py_ssize_t at, bool *is_borrowed)
{
    *is_borrowed = false;
    return _PyFrame_GetLocalsArray(frame)[at];
}

static inline _PyInterpreterFrame *generator_frame(PyGenObject *generator)
{
    return (_PyInterpreterFrame *)generator->gi_iframe;
}

static inline PyCodeObject *generator_code(PyGenObject *generator)
{
    return generator->gi_code;
}

static inline PyObject *modules_of(const PyInterpreterState *interpreter)
{
    return interpreter->modules;
}

/* The table of interned strings, if the collector may track it. */
static inline PyObject *interned_strings(void)
{
    return NULL;
}

static inline struct gc_generation *generations_of(struct _gc_runtime_state *collector)
{
    return collector->generations;
}

/* sys._current_frames() holds the lock while a collection runs finalizers, so it may never come. */
static inline bool lock_threads(void)
{
    return PyThread_acquire_lock_timed(_PyRuntime.interpreters.mutex, 1000000, 0) ==
           PY_LOCK_ACQUIRED;
}

static inline void unlock_threads(void)
{
    PyThread_release_lock(_PyRuntime.interpreters.mutex);
}

#endif
