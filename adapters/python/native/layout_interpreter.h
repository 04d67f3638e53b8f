/* What differs between versions of CPython in the interpreter's own state. */
#ifndef JITLAMP_PYTHON_LAYOUT_INTERPRETER_H
#define JITLAMP_PYTHON_LAYOUT_INTERPRETER_H

#include "release.h"

#include <internal/pycore_interp.h>
#include <internal/pycore_runtime.h>

static inline PyObject *modules_of(const PyInterpreterState *interpreter)
{
#if PY_MINOR_VERSION == 11
    return interpreter->modules;
#else
    return interpreter->imports.modules;
#endif
}

/* The table of interned strings, if the collector may track it. */
static inline PyObject *interned_strings(void)
{
#if PY_MINOR_VERSION == 11
    return NULL;
#else
    return PyInterpreterState_Get()->cached_objects.interned_strings;
#endif
}

/* Releases call the three `young` and `old`, or `generations`. The frozen one comes after them. */
static inline struct gc_generation *generations_of(struct _gc_runtime_state *collector)
{
#if PY_MINOR_VERSION <= 13
    return collector->generations;
#else
    enum {
        FIRST = _Py_SIZE_ROUND_UP(offsetof(struct _gc_runtime_state, debug) + sizeof(int), 8)
    };
    _Static_assert(FIRST + NUM_GENERATIONS * sizeof(struct gc_generation) ==
                       offsetof(struct _gc_runtime_state, permanent_generation),
                   "jitlamp does not know the collector of CPython " PY_VERSION);
    return (struct gc_generation *)((char *)collector + FIRST);
#endif
}

#if PY_MINOR_VERSION <= 12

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

#else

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

#endif
