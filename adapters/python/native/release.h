/* Python.h with access to CPython's internal headers, for a build whose layout is known. */
#ifndef JITLAMP_PYTHON_RELEASE_H
#define JITLAMP_PYTHON_RELEASE_H

#define Py_BUILD_CORE_MODULE 1
#include <Python.h>
#include <stdbool.h>
#include <structmember.h>

/* setup.py refuses the same builds, with a better message. */
#if defined(Py_GIL_DISABLED) || defined(Py_DEBUG) || defined(Py_TRACE_REFS) || SIZEOF_VOID_P != 8
#error "jitlamp does not know the layout of a free-threaded, debug or 32-bit CPython"
#elif PY_VERSION_HEX < 0x030b01f0 || PY_VERSION_HEX >= 0x030f0000
#error "jitlamp knows the layout of CPython 3.11 to 3.14 only"
#endif

#endif
