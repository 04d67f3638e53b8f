#include "dicts.h"

enum {
    CACHE_LINE = 64,
    LOOK_AHEAD = 16,
    MANY_REFERENCES = 1024,
    SHORT_KEY = 64
};

/* Records repeat their few keys, and an edge to each would be a third of all edges. Such a string
 * is a tiny part of the entries that refer to it. An immortal one's count says nothing. */
static inline bool is_common_key(PyObject *key)
{
    return Py_REFCNT(key) >= MANY_REFERENCES && PyUnicode_GET_LENGTH(key) <= SHORT_KEY &&
           (Py_REFCNT(key) <= INT32_MAX || is_static(key));
}

static inline void refer_by_string(walk *walk, PyObject *key, PyObject *value, key_role role)
{
    if (role == KEYS_ARE_DATA)
        refer_by_key(walk, key, value);
    else
        refer_by_name(walk,
                      role == KEYS_ARE_VARIABLES ? JITLAMP_HEAP_VARIABLE : JITLAMP_HEAP_PROPERTY,
                      key, value);
}

static void refer_by_any_key(walk *walk, PyObject *key, PyObject *value, key_role role)
{
    uint64_t index;
    if (PyType_HasFeature(type_of(key), Py_TPFLAGS_UNICODE_SUBCLASS))
        refer_by_string(walk, key, value, role);
    else if (!walk->omits_strings && read_index(key, &index))
        refer_by_index(walk, JITLAMP_HEAP_PROPERTY, index, value);
    else if (walk->writer && table_get(&walk->local_dicts, value) == key)
        refer_by_field(walk, JITLAMP_HEAP_WEAK, "value", value); /* it counts as its thread's */
    else
        refer_internally(walk, "value", value);
}

static void refer_to_any_entries(walk *walk, PyObject *dict, key_role role)
{
    PyDictKeysObject *keys = ((PyDictObject *)dict)->ma_keys;
    /* An OrderedDict holds each key again in its list. */
    bool counts_twice = !walk->writer && !PyDict_CheckExact(dict) && PyODict_Check(dict);
    const PyDictKeyEntry *entry = DK_ENTRIES(keys);
    for (const PyDictKeyEntry *end = entry + keys->dk_nentries; entry < end; entry++) {
        if (!entry->me_value)
            continue;
        refer_by_any_key(walk, entry->me_key, entry->me_value, role);
        refer_internally(walk, "key", entry->me_key);
        if (counts_twice)
            refer_in_ledger(walk, entry->me_key, true);
    }
}

static void refer_to_string_entries(walk *walk, PyDictKeysObject *keys, key_role role)
{
    fetch_ahead(keys);
    fetch_ahead((char *)keys + CACHE_LINE);
    const PyDictUnicodeEntry *entry = DK_UNICODE_ENTRIES(keys);
    for (const PyDictUnicodeEntry *end = entry + keys->dk_nentries; entry < end; entry++) {
        if (!entry->me_value)
            continue;
        if (walk->writer && end - entry > LOOK_AHEAD) {
            /* A string may straddle two lines. */
            __builtin_prefetch(entry[LOOK_AHEAD].me_key);
            __builtin_prefetch((PyASCIIObject *)entry[LOOK_AHEAD].me_key + 1);
        }
        refer_by_string(walk, entry->me_key, entry->me_value, role);
        if (walk->writer && !is_common_key(entry->me_key))
            refer_internally(walk, "key", entry->me_key);
    }
}

/* A string leaves this table when its last other reference goes, unless it is immortal. */
static void refer_to_interned(walk *walk, PyObject *table)
{
    PyObject *string;
    for (Py_ssize_t at = 0; PyDict_Next(table, &at, &string, NULL);)
        refer_by_field(walk,
                       Py_REFCNT(string) > INT32_MAX ? JITLAMP_HEAP_INTERNAL : JITLAMP_HEAP_WEAK,
                       "interned", string);
}

void dicts_refer_to_values(walk *walk, PyDictValues *values, PyDictKeysObject *keys, key_role role)
{
    const PyDictUnicodeEntry *entries = DK_UNICODE_ENTRIES(keys);
    PyObject *const *items = values->values;
    for (Py_ssize_t at = 0, count = values_count(values, keys); at < count; at++)
        if (items[at])
            refer_by_string(walk, entries[at].me_key, items[at], role);
}

void dicts_refer_to_shared_keys(walk *walk, PyDictKeysObject *keys)
{
    for (Py_ssize_t at = 0; keys && at < keys->dk_nentries; at++)
        refer_internally(walk, "key", DK_UNICODE_ENTRIES(keys)[at].me_key);
}

void dicts_refer(walk *walk, PyObject *dict, key_role role)
{
    PyDictKeysObject *keys = ((PyDictObject *)dict)->ma_keys;
    PyDictValues *values = ((PyDictObject *)dict)->ma_values;
    if (dict == walk->interned)
        refer_to_interned(walk, dict);
    else if (values)
        dicts_refer_to_values(walk, values, keys, role);
    else if (DK_IS_UNICODE(keys))
        refer_to_string_entries(walk, keys, role);
    else
        refer_to_any_entries(walk, dict, role);
}

PyObject *dicts_globals_of(const char *module_name)
{
    PyObject *module = text_look_up(modules_of(PyInterpreterState_Get()), module_name);
    return module && PyType_IsSubtype(type_of(module), &PyModule_Type)
               ? ((PyModuleObject *)module)->md_dict
               : NULL;
}

PyObject *dicts_attribute_of(PyObject *instance, const char *name)
{
    if (!PyType_HasFeature(type_of(instance), Py_TPFLAGS_MANAGED_DICT))
        return NULL;
    const PyDictValues *values = managed_values(instance);
    if (!values)
        return text_look_up(managed_dict(instance), name);
    PyDictKeysObject *keys = ((PyHeapTypeObject *)Py_TYPE(instance))->ht_cached_keys;
    PyObject *const *items = values->values;
    text_room room;
    for (Py_ssize_t at = 0; at < values_count(values, keys); at++)
        if (!strcmp(text_of(DK_UNICODE_ENTRIES(keys)[at].me_key, &room).bytes, name))
            return items[at];
    return NULL;
}
