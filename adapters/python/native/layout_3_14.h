/* CPython 3.14. See layout_3_11.h for what each function means. */
#ifndef JITLAMP_PYTHON_LAYOUT_3_14_H
#define JITLAMP_PYTHON_LAYOUT_3_14_H

#include <internal/pycore_dict.h>
#include <internal/pycore_frame.h>
#include <internal/pycore_genobject.h>
#include <internal/pycore_interp.h>
#include <internal/pycore_interpframe.h>
#include <internal/pycore_long.h>
#include <internal/pycore_moduleobject.h>
#include <internal/pycore_object.h>
#include <internal/pycore_runtime.h>

static inline bool is_static(PyObject *object)
{
    return _Py_IsStaticImmortal(object);
}

static inline size_t digit_count(PyObject *integer)
{
    return (size_t)_PyLong_DigitCount((PyLongObject *)integer);
}

static inline bool is_negative(PyObject *integer)
{
    return _PyLong_IsNegative((PyLongObject *)integer);
}

static inline const digit *digits_of(PyObject *integer)
{
    return ((PyLongObject *)integer)->long_value.ob_digit;
}

static inline bool has_characters(PyObject *string)
{
    (void)string;
    return true;
}

static inline PyObject *managed_dict(PyObject *object)
{
    return (PyObject *)_PyObject_GetManagedDict(object);
}

static inline PyDictValues *inline_values(PyObject *object)
{
    bool has_any = PyType_HasFeature(Py_TYPE(object), Py_TPFLAGS_INLINE_VALUES);
    return has_any ? _PyObject_InlineValues(object) : NULL;
}

/* Once there is a dict, it has the values, even while they still lie in the object. */
static inline PyDictValues *managed_values(PyObject *object)
{
    PyDictValues *values = inline_values(object);
    return values && values->valid && !managed_dict(object) ? values : NULL;
}

static inline size_t room_for_values(size_t capacity)
{
    return _Py_SIZE_ROUND_UP(capacity, sizeof(PyObject *)) + (capacity + 1) * sizeof(PyObject *);
}

static inline size_t values_size(const PyDictValues *values, const PyDictKeysObject *keys)
{
    (void)keys;
    return values->embedded ? 0 : room_for_values(values->capacity);
}

static inline size_t managed_values_size(PyObject *object, const PyDictKeysObject *keys)
{
    (void)keys;
    return inline_values(object) ? room_for_values(inline_values(object)->capacity) : 0;
}

static inline Py_ssize_t values_count(const PyDictValues *values, const PyDictKeysObject *keys)
{
    return Py_MIN(keys->dk_nentries, (Py_ssize_t)values->capacity);
}

/* A built-in type has an index there, and the interpreter holds its dicts. */
static inline PyObject *subclasses_of(PyTypeObject *type)
{
    return PyType_HasFeature(type, _Py_TPFLAGS_STATIC_BUILTIN) ? NULL : type->tp_subclasses;
}

static inline PyObject *cached_bytecode(const PyCodeObject *code)
{
    return code->_co_cached ? code->_co_cached->_co_code : NULL;
}

static inline _PyInterpreterFrame *newest_frame(const PyThreadState *thread)
{
    return thread->current_frame;
}

/* The others mark an entry from C, and most of their fields are not set. */
static inline bool is_python_frame(const _PyInterpreterFrame *frame)
{
    return frame->owner < FRAME_OWNED_BY_INTERPRETER;
}

static inline PyObject *object_of_reference(_PyStackRef reference)
{
    return PyStackRef_IsNullOrInt(reference) ? NULL : PyStackRef_AsPyObjectBorrow(reference);
}

static inline PyCodeObject *frame_code(_PyInterpreterFrame *frame)
{
    PyObject *executable = object_of_reference(frame->f_executable);
    return executable && PyCode_Check(executable) ? (PyCodeObject *)executable : NULL;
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

static inline _PyInterpreterFrame *generator_frame(PyGenObject *generator)
{
    return &generator->gi_iframe;
}

static inline PyCodeObject *generator_code(PyGenObject *generator)
{
    return frame_code(&generator->gi_iframe);
}

static inline PyObject *modules_of(const PyInterpreterState *interpreter)
{
    return interpreter->imports.modules;
}

static inline PyObject *interned_strings(void)
{
    return PyInterpreterState_Get()->cached_objects.interned_strings;
}

/* Releases call the three `young` and `old`, or `generations`. The frozen one comes after them. */
static inline struct gc_generation *generations_of(struct _gc_runtime_state *collector)
{
    enum {
        FIRST = _Py_SIZE_ROUND_UP(offsetof(struct _gc_runtime_state, debug) + sizeof(int), 8)
    };
    _Static_assert(FIRST + NUM_GENERATIONS * sizeof(struct gc_generation) ==
                       offsetof(struct _gc_runtime_state, permanent_generation),
                   "jitlamp does not know the collector of CPython " PY_VERSION);
    return (struct gc_generation *)((char *)collector + FIRST);
}

static inline bool lock_threads(void)
{
    PyMutex_Lock(&_PyRuntime.interpreters.mutex);
    return true;
}

static inline void unlock_threads(void)
{
    PyMutex_Unlock(&_PyRuntime.interpreters.mutex);
}

#endif
