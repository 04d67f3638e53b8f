/* The text in an io.StringIO, which has neither a __sizeof__ nor a struct in any header. */
#ifndef JITLAMP_PYTHON_STRING_IO_H
#define JITLAMP_PYTHON_STRING_IO_H

#include "walk.h"

/* The bytes that it has besides its own struct and what string_io_refer reports. */
size_t string_io_size(PyObject *object);
void string_io_refer(walk *walk, PyObject *object);

#endif
