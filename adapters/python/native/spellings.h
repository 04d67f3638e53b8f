/* Tells the program's own names from those that it made from data, for `omit_strings`.
 *
 * Nothing in an attribute, a class or a function says where its name came from: setattr, type() and
 * exec all take data. So a name is shown only if the program's source spells it. The code objects
 * of source files say what they spell. That of a module's top level is freed after the import, so
 * the files are read too. */
#ifndef JITLAMP_PYTHON_SPELLINGS_H
#define JITLAMP_PYTHON_SPELLINGS_H

#include "pointers.h"
#include "text.h"

#define OMITTED "(omitted)"

/* All zeros is an empty one. Its keys are hashes of texts. */
typedef struct spellings {
    table words;
    table files;
    bool is_out_of_memory;
} spellings;

/* For every code object and every module, before any question is asked. */
void spellings_note_code(spellings *spellings, const PyCodeObject *code);
void spellings_note_module(spellings *spellings, PyObject *globals);

/* Whether it is a file of source, and not a name that was given to compile(). */
bool spellings_has_file(const spellings *spellings, const char *file);

/* The name, or OMITTED. */
const char *spellings_filter(const spellings *spellings, const char *name);

/* The same for each part of a name such as `shop.Order.close`, which does not lie in `room`. */
const char *spellings_filter_parts(const spellings *spellings, const char *name, text_room *room);

void spellings_release(spellings *spellings);

#endif
