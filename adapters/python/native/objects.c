#include "objects.h"

#include "arrow.h"
#include "dicts.h"
#include "frames.h"
#include "labels.h"
#include "numpy.h"
#include "sizes.h"
#include "sources.h"
#include "string_io.h"
#include "threads.h"
#include "traverse.h"

/* Keeps a case out of objects_describe, which then saves no registers and only jumps. */
#define APART __attribute__((noinline))

static PyObject *dict_of(PyObject *object)
{
    PyTypeObject *type = type_of(object);
    Py_ssize_t offset = type->tp_dictoffset;
    if (PyType_HasFeature(type, Py_TPFLAGS_MANAGED_DICT))
        return managed_dict(object);
    if (offset < 0) /* from the end, after the items */
        offset += (Py_ssize_t)_PyObject_VAR_SIZE(type, Py_ABS(((PyVarObject *)object)->ob_size));
    return offset ? *(PyObject **)((char *)object + offset) : NULL;
}

/* A __dict__ that nothing else holds is shown as part of its object. So an instance looks the same
 * whether or not CPython has made one for it. The ledger meets every dict by itself. */
static bool is_part(const walk *walk, PyObject *dict, const shape *shape)
{
    return dict && walk->writer && Py_REFCNT(dict) == 1 && PyDict_CheckExact(dict) &&
           shape->family != FAMILY_MODULE;
}

/* No instance can be what keeps a global class alive, so the file is spared those edges. */
static inline void refer_to_class(walk *walk, PyTypeObject *type, const shape *shape)
{
    if (!shape->is_global)
        refer_internally(walk, "class", type);
}

static void refer_to_attributes(walk *walk, PyObject *object, const shape *shape, PyObject *dict)
{
    for (const field *field = shape->fields; field < shape->fields + shape->field_count; field++)
        refer_by_field(walk, field->edge, field->name,
                       *(PyObject **)((char *)object + field->offset));
    PyTypeObject *type = type_of(object);
    if (is_part(walk, dict, shape))
        dicts_refer(walk, dict, KEYS_ARE_ATTRIBUTES);
    else if (dict)
        refer_by_field(walk, JITLAMP_HEAP_PROPERTY, "__dict__", dict);
    else if (PyType_HasFeature(type, Py_TPFLAGS_MANAGED_DICT) && managed_values(object))
        dicts_refer_to_values(walk, managed_values(object),
                              ((PyHeapTypeObject *)type)->ht_cached_keys, KEYS_ARE_ATTRIBUTES);
    if (PyType_HasFeature(type, Py_TPFLAGS_HEAPTYPE))
        refer_to_class(walk, type, shape);
}

static void refer_to_items(walk *walk, PyObject *const *items, Py_ssize_t count, PyObject *names)
{
    if (names && PyTuple_GET_SIZE(names) == count) {
        for (Py_ssize_t at = 0; at < count; at++)
            refer_by_name(walk, JITLAMP_HEAP_PROPERTY, PyTuple_GET_ITEM(names, at), items[at]);
        return;
    }
    for (Py_ssize_t at = 0; at < count; at++)
        refer_by_index(walk, JITLAMP_HEAP_PROPERTY, (uint64_t)at, items[at]);
}

static void refer_from_type(walk *walk, PyTypeObject *type)
{
    refer_internally(walk, "subclasses", subclasses_of(type));
    if (!PyType_HasFeature(type, Py_TPFLAGS_HEAPTYPE))
        return;
    const PyHeapTypeObject *heap_type = (PyHeapTypeObject *)type;
    refer_internally(walk, "name", heap_type->ht_name);
    refer_internally(walk, "qualified name", heap_type->ht_qualname);
    refer_internally(walk, "slots", heap_type->ht_slots);
    refer_internally(walk, "module", heap_type->ht_module);
    dicts_refer_to_shared_keys(walk, heap_type->ht_cached_keys);
}

/* A referent that is being freed has no count left, and its weak references are yet to be cleared.
 */
static void refer_weakly(walk *walk, const PyWeakReference *reference)
{
    PyObject *referent = reference->wr_object;
    if (referent && referent != Py_None && Py_REFCNT(referent) > 0)
        refer_by_field(walk, JITLAMP_HEAP_WEAK, "referent", referent);
}

/* A dict takes 64 bytes. */
static size_t filter_bit(const walk *walk, const PyObject *dict)
{
    return (uintptr_t)dict / 64 % (8 * sizeof walk->module_filter);
}

static void note_module(walk *walk, PyModuleObject *module)
{
    if (!is_counting(walk))
        return;
    size_t bit = filter_bit(walk, module->md_dict);
    walk->module_filter[bit / 64] |= (uint64_t)1 << bit % 64;
    if (module->md_dict && !table_put(&walk->modules, module->md_dict, module))
        walk->is_out_of_memory = true;
    if (walk->omits_strings)
        spellings_note_module(&walk->spellings, module->md_dict);
}

static key_role role_of_keys(const walk *walk, PyObject *dict)
{
    if (!walk->writer)
        return KEYS_ARE_DATA; /* the ledger has no use for names */
    size_t bit = filter_bit(walk, dict);
    if (walk->module_filter[bit / 64] >> bit % 64 & 1 && table_get(&walk->modules, dict))
        return KEYS_ARE_VARIABLES;
    return table_get(&walk->local_dicts, dict) ? KEYS_ARE_ATTRIBUTES : KEYS_ARE_DATA;
}

static void refer_to_contents(walk *walk, PyObject *object, const shape *shape)
{
    switch (shape->family) {
    case FAMILY_TUPLE:
    case FAMILY_LIST:
        if (!shape->traverse)
            refer_to_items(walk, PySequence_Fast_ITEMS(object), Py_SIZE(object), shape->item_names);
        break;
    case FAMILY_DICT:
        dicts_refer(walk, object, role_of_keys(walk, object));
        break;
    case FAMILY_WEAK_REFERENCE:
        refer_weakly(walk, (PyWeakReference *)object);
        break;
    case FAMILY_THREAD_LOCAL:
        threads_note_local(walk, object, shape);
        break;
    case FAMILY_STRING_IO:
        string_io_refer(walk, object);
        break;
    case FAMILY_NUMPY_ARRAY:
        numpy_refer(walk, object);
        break;
    case FAMILY_ARROW_TABLE ... FAMILY_ARROW_BUFFER:
        arrow_refer(walk, object, shape->family);
        break;
    case FAMILY_TYPE:
        refer_from_type(walk, (PyTypeObject *)object);
        break;
    case FAMILY_MODULE:
        note_module(walk, (PyModuleObject *)object);
        break;
    case FAMILY_FUNCTION:
        frames_refer_from_closure(walk, (PyFunctionObject *)object);
        break;
    case FAMILY_CODE:
        if (is_counting(walk) && walk->omits_strings)
            spellings_note_code(&walk->spellings, (PyCodeObject *)object);
        sources_note_code(walk, (PyCodeObject *)object);
        refer_internally(walk, "bytecode", cached_bytecode((PyCodeObject *)object));
        break;
    case FAMILY_FRAME:
        frames_refer_from_object(walk, (PyFrameObject *)object);
        break;
    case FAMILY_GENERATOR:
        frames_refer_from_generator(walk, (PyGenObject *)object);
        break;
    default:
        break;
    }
}

static APART void describe_in_full(walk *walk, PyObject *object, const shape *shape)
{
    PyObject *dict = dict_of(object);
    if (walk->writer)
        labels_report(walk, object, shape,
                      sizes_of_object(object, shape) +
                          sizes_of_attributes(object, is_part(walk, dict, shape) ? dict : NULL));
    refer_to_attributes(walk, object, shape, dict);
    refer_to_contents(walk, object, shape);
    if (shape->traverse)
        traverse_rest(walk, object, shape, dict);
}

/* What describe_in_full comes to for an instance of an ordinary class that has no dict. */
static APART void describe_instance(walk *walk, PyObject *object, const shape *shape)
{
    PyDictKeysObject *keys = ((PyHeapTypeObject *)Py_TYPE(object))->ht_cached_keys;
    PyDictValues *values = managed_values(object);
    fetch_ahead(values ? (void *)values : object);
    if (walk->writer)
        labels_report_plain(walk, shape->name,
                            shape->fixed_size + managed_values_size(object, keys));
    if (values)
        dicts_refer_to_values(walk, values, keys, KEYS_ARE_ATTRIBUTES);
    refer_to_class(walk, Py_TYPE(object), shape);
}

/* And for the shapes that are common. */

static APART void describe_leaf(walk *walk, PyObject *object, const shape *shape)
{
    if (walk->writer)
        labels_report_plain(walk, shape->name,
                            shape->family == FAMILY_INTEGER
                                ? sizes_of_common(object, shape, FAMILY_INTEGER)
                                : sizes_of_common(object, shape, FAMILY_OTHER));
}

static APART void describe_sequence(walk *walk, PyObject *object, const shape *shape)
{
    if (walk->writer)
        labels_report_plain(walk, shape->name,
                            shape->family == FAMILY_LIST
                                ? sizes_of_common(object, shape, FAMILY_LIST)
                                : sizes_of_common(object, shape, FAMILY_TUPLE));
    fetch_ahead(PySequence_Fast_ITEMS(object));
    refer_to_items(walk, PySequence_Fast_ITEMS(object), Py_SIZE(object), NULL);
}

static APART void describe_dict(walk *walk, PyObject *object, const shape *shape)
{
    key_role role = role_of_keys(walk, object);
    if (role == KEYS_ARE_VARIABLES)
        labels_report_special(walk, object, shape, sizes_of_object(object, shape));
    else if (walk->writer)
        labels_report_plain(walk, shape->name, sizes_of_common(object, shape, FAMILY_DICT));
    dicts_refer(walk, object, role);
}

static inline void describe_shaped(walk *walk, PyObject *object, const shape *shape)
{
    if (shape->is_common && shape->family == FAMILY_DICT)
        describe_dict(walk, object, shape);
    else if (shape->is_common && (shape->family == FAMILY_TUPLE || shape->family == FAMILY_LIST))
        describe_sequence(walk, object, shape);
    else if (shape->is_common)
        describe_leaf(walk, object, shape);
    else if (shape->is_ordinary && !managed_dict(object))
        describe_instance(walk, object, shape);
    else
        describe_in_full(walk, object, shape);
}

static APART void describe_after_shaping(walk *walk, PyObject *object)
{
    const shape *shape = labels_shape_of(walk, type_of(object));
    if (shape)
        describe_shaped(walk, object, shape);
}

void objects_describe(walk *walk, PyObject *object)
{
    if (PyUnicode_CheckExact(object)) {
        labels_report_string(walk, object);
        return;
    }
    const shape *shape = table_get(&walk->shapes, type_of(object));
    if (shape && (shape->is_filtered || !walk->omits_strings))
        describe_shaped(walk, object, shape);
    else
        describe_after_shaping(walk, object);
}
