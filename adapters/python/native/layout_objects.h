/* What differs between versions of CPython in numbers, strings, classes and instances. */
#ifndef JITLAMP_PYTHON_LAYOUT_OBJECTS_H
#define JITLAMP_PYTHON_LAYOUT_OBJECTS_H

#include "release.h"

#include <internal/pycore_dict.h>
#include <internal/pycore_long.h>
#include <internal/pycore_moduleobject.h>
#include <internal/pycore_object.h>

/* Whether the object is part of the program's image, and so was never allocated. */
static inline bool is_static(PyObject *object)
{
#if PY_MINOR_VERSION == 11
    return Py_REFCNT(object) > 900000000; /* such objects start with a count of 999,999,999 */
#elif PY_MINOR_VERSION <= 13
    /* The only other immortal objects are interned strings. */
    return _Py_IsImmortal(object) && (!Py_IS_TYPE(object, &PyUnicode_Type) ||
                                      ((PyASCIIObject *)object)->state.statically_allocated);
#else
    return _Py_IsStaticImmortal(object);
#endif
}

#if PY_MINOR_VERSION == 11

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

static inline PyObject *subclasses_of(PyTypeObject *type)
{
    return type->tp_subclasses;
}

static inline PyObject *cached_bytecode(const PyCodeObject *code)
{
    return code->_co_code;
}

#else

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

/* A built-in type has an index there, and the interpreter holds its dicts. */
static inline PyObject *subclasses_of(PyTypeObject *type)
{
    return PyType_HasFeature(type, _Py_TPFLAGS_STATIC_BUILTIN) ? NULL : type->tp_subclasses;
}

static inline PyObject *cached_bytecode(const PyCodeObject *code)
{
    return code->_co_cached ? code->_co_cached->_co_code : NULL;
}

#endif

/* An instance of a type with Py_TPFLAGS_MANAGED_DICT has its attributes in an array of values,
 * until something asks for its dict. Up to 3.12 the array is a block of its own, and from 3.13 it
 * lies at the end of the instance. */

static inline PyObject *managed_dict(PyObject *object)
{
#if PY_MINOR_VERSION == 11
    return *_PyObject_ManagedDictPointer(object);
#elif PY_MINOR_VERSION == 12
    PyDictOrValues either = *_PyObject_DictOrValuesPointer(object);
    return _PyDictOrValues_IsValues(either) ? NULL : _PyDictOrValues_GetDict(either);
#else
    return (PyObject *)_PyObject_GetManagedDict(object);
#endif
}

#if PY_MINOR_VERSION <= 12

static inline PyDictValues *managed_values(PyObject *object)
{
#if PY_MINOR_VERSION == 11
    return *_PyObject_ValuesPointer(object);
#else
    PyDictOrValues either = *_PyObject_DictOrValuesPointer(object);
    return _PyDictOrValues_IsValues(either) ? _PyDictOrValues_GetValues(either) : NULL;
#endif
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

#else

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

#endif

#endif
