/* The source file and line at which a function or a class is defined.
 *
 * A code object has both. A class has no file, and before 3.13 no line, so those are taken from
 * its methods, its module and the code of its body, as far as any of them is still there. */
#ifndef JITLAMP_PYTHON_SOURCES_H
#define JITLAMP_PYTHON_SOURCES_H

#include "walk.h"

/* For every code object, before any class is reported. */
void sources_note_code(walk *walk, PyCodeObject *code);

/* `code` may be NULL. */
void sources_report_code(walk *walk, const PyCodeObject *code);
/* `own` is the shape of the class's instances. */
void sources_report_class(walk *walk, PyTypeObject *type, shape *own);

#endif
