/* The references in dicts, and in the arrays of values that instances have in place of one. */
#ifndef JITLAMP_PYTHON_DICTS_H
#define JITLAMP_PYTHON_DICTS_H

#include "walk.h"

/* What a dict's string keys are. */
typedef enum key_role {
    KEYS_ARE_DATA,
    KEYS_ARE_ATTRIBUTES,
    KEYS_ARE_VARIABLES
} key_role;

void dicts_refer(walk *walk, PyObject *dict, key_role role);

/* The instances of a class share their keys, and the class holds those. */
void dicts_refer_to_values(walk *walk, PyDictValues *values, PyDictKeysObject *keys, key_role role);
void dicts_refer_to_shared_keys(walk *walk, PyDictKeysObject *keys);

/* These two search as text_look_up does, and give NULL for what is not there. */
PyObject *dicts_globals_of(const char *module_name);
PyObject *dicts_attribute_of(PyObject *instance, const char *name);

#endif
