#include "sizes.h"

#include "string_io.h"
#include "text.h"

/* An extension may keep something else where ob_size would be. */
#define MOST_ITEMS ((size_t)1 << 40)

/* Types with a private layout, whose __sizeof__ only reads it. Any other might run Python code. */
static const char *const measurable[] = {
    "collections.deque",  "collections.OrderedDict", "array.array",
    "decimal.Decimal",    "_io.BufferedReader",      "_io.BufferedWriter",
    "_io.BufferedRandom", "_struct.Struct",          "xml.etree.ElementTree.Element",
    "numpy.ndarray",
};

size_t sizes_fixed(PyTypeObject *type)
{
    /* The generic allocator adds an item. */
    bool has_spare =
        PyType_HasFeature(type, Py_TPFLAGS_HEAPTYPE) && type->tp_alloc == PyType_GenericAlloc;
    return _PyType_PreHeaderSize(type) + (size_t)type->tp_basicsize +
           (has_spare ? (size_t)type->tp_itemsize : 0);
}

static bool is_measurable(const PyTypeObject *type)
{
    for (size_t at = 0; type->tp_name && at < sizeof measurable / sizeof *measurable; at++)
        if (!strcmp(type->tp_name, measurable[at]))
            return true;
    return false;
}

/* From the type's table in C, which no assignment changes and no class statement has. */
void sizes_find_method(shape *shape, PyTypeObject *type)
{
    while (type && !(type->tp_methods && is_measurable(type)))
        type = type->tp_base;
    shape->is_struct = type && !strcmp(type->tp_name, "_struct.Struct");
    for (const PyMethodDef *method = type ? type->tp_methods : NULL; method && method->ml_name;
         method++)
        if (!strcmp(method->ml_name, "__sizeof__") &&
            (method->ml_flags == METH_NOARGS || method->ml_flags == METH_VARARGS))
            shape->size_method = method->ml_meth;
}

/* Struct's method follows a pointer that only __init__ sets. No header has the layout. */
static bool is_unset_struct(PyObject *object, const shape *shape)
{
    const struct {
        PyObject head;
        Py_ssize_t size;
        Py_ssize_t length;
        const void *codes;
    } *layout = (const void *)object;
    return shape->is_struct && !layout->codes;
}

/* Takes over what a method has returned. 0 if the method failed. */
static size_t size_from_answer(PyObject *answer)
{
    Py_ssize_t size = answer ? PyLong_AsSsize_t(answer) : -1;
    Py_XDECREF(answer);
    if (size < 0)
        PyErr_Clear();
    return (size_t)Py_MAX(size, 0);
}

/* An index of pandas has one after its first look-up. Its method `sizeof` is compiled. */
static size_t hash_table_size(PyObject *object, const shape *shape)
{
    PyObject *method = text_look_up(shape->native->tp_dict, "sizeof");
    return method && !PyFunction_Check(method)
               ? size_from_answer(PyObject_CallOneArg(method, object))
               : 0;
}

/* Returns 0 if the method fails. */
static size_t ask_method(PyObject *object, const shape *shape)
{
    if (is_unset_struct(object, shape))
        return 0;
    PyObject *no_arguments = PyTuple_New(0);
    size_t size = size_from_answer(no_arguments ? shape->size_method(object, no_arguments) : NULL);
    Py_XDECREF(no_arguments);
    return size ? _PyType_PreHeaderSize(Py_TYPE(object)) + size : 0;
}

static size_t characters_size(PyObject *string)
{
    if (!has_characters(string))
        return 0;
    size_t size = ((size_t)PyUnicode_GET_LENGTH(string) + 1) * PyUnicode_KIND(string);
    if (PyUnicode_IS_ASCII(string))
        return size;
    const PyCompactUnicodeObject *wide = (PyCompactUnicodeObject *)string;
    return size + (wide->utf8 ? (size_t)wide->utf8_length + 1 : 0);
}

size_t sizes_of_string(PyObject *string)
{
    if (is_static(string))
        return 0;
    return characters_size(string) + (PyUnicode_IS_COMPACT_ASCII(string) ? sizeof(PyASCIIObject)
                                      : PyUnicode_IS_COMPACT(string)
                                          ? sizeof(PyCompactUnicodeObject)
                                          : sizeof(PyUnicodeObject));
}

static size_t keys_size(const PyDictKeysObject *keys)
{
    size_t entry = DK_IS_UNICODE(keys) ? sizeof(PyDictUnicodeEntry) : sizeof(PyDictKeyEntry);
    return sizeof *keys + ((size_t)1 << keys->dk_log2_index_bytes) +
           (size_t)DK_SIZE(keys) * 2 / 3 * entry;
}

/* Keys that are shared count as their class's. */
static size_t table_size(const PyDictObject *dict)
{
    return (dict->ma_values ? values_size(dict->ma_values, dict->ma_keys) : 0) +
           (dict->ma_keys->dk_refcnt == 1 ? keys_size(dict->ma_keys) : 0);
}

static size_t class_size(const PyHeapTypeObject *type)
{
    const char *doc = type->ht_type.tp_doc;
    return (type->ht_cached_keys ? keys_size(type->ht_cached_keys) : 0) +
           (doc ? strlen(doc) + 1 : 0);
}

static size_t slots_size(const PyCodeObject *code)
{
    return code ? ((size_t)code->co_nlocalsplus + (size_t)code->co_stacksize) * sizeof(PyObject *)
                : 0;
}

static size_t set_size(const PySetObject *set)
{
    return set->table == set->smalltable ? 0 : ((size_t)set->mask + 1) * sizeof(setentry);
}

static size_t state_size(const PyModuleObject *module)
{
    return module->md_def && module->md_state ? (size_t)Py_MAX(module->md_def->m_size, 0) : 0;
}

static size_t items_size(PyObject *object)
{
    size_t each = (size_t)Py_TYPE(object)->tp_itemsize;
    size_t count = each ? (size_t)((PyVarObject *)object)->ob_size : 0;
    return count < MOST_ITEMS ? count * each : 0;
}

/* Most ways to make a small one allocate the whole struct, which has room for two. */
static size_t digits_size(PyObject *integer)
{
    return Py_MAX(digit_count(integer), 2) * sizeof(digit);
}

/* The count is -1 during a sort. */
static size_t list_size(PyObject *list)
{
    return (size_t)Py_MAX(((PyListObject *)list)->allocated, 0) * sizeof(PyObject *);
}

static size_t variable_size(PyObject *object, const shape *shape)
{
    switch (shape->family) {
    case FAMILY_STRING:
        return characters_size(object);
    case FAMILY_INTEGER:
        return digits_size(object);
    case FAMILY_BYTEARRAY:
        return (size_t)((PyByteArrayObject *)object)->ob_alloc;
    case FAMILY_LIST:
        return list_size(object);
    case FAMILY_SET:
        return set_size((PySetObject *)object);
    case FAMILY_DICT:
        return table_size((PyDictObject *)object);
    case FAMILY_STRING_IO:
        return string_io_size(object);
    case FAMILY_PANDAS_HASH_TABLE:
        return hash_table_size(object, shape);
    case FAMILY_TYPE:
        return items_size(object) + class_size((PyHeapTypeObject *)object);
    case FAMILY_MODULE:
        return state_size((PyModuleObject *)object);
    case FAMILY_FRAME:
        return slots_size(owned_code((PyFrameObject *)object));
    case FAMILY_GENERATOR:
        return slots_size(generator_code((PyGenObject *)object));
    default:
        return items_size(object);
    }
}

size_t sizes_of_object(PyObject *object, const shape *shape)
{
    if (is_static(object) || (shape->family == FAMILY_TYPE && is_static_type(object)))
        return 0;
    size_t measured = shape->size_method ? ask_method(object, shape) : 0;
    return measured ? measured : shape->fixed_size + variable_size(object, shape);
}

size_t sizes_of_common(PyObject *object, const shape *shape, family family)
{
    if (is_static(object))
        return 0;
    return shape->fixed_size + (family == FAMILY_INTEGER ? digits_size(object)
                                : family == FAMILY_LIST  ? list_size(object)
                                : family == FAMILY_DICT  ? table_size((PyDictObject *)object)
                                                         : items_size(object));
}

size_t sizes_of_attributes(PyObject *object, PyObject *dict)
{
    size_t size = dict ? sizes_fixed(&PyDict_Type) + table_size((PyDictObject *)dict) : 0;
    PyTypeObject *type = type_of(object);
    if (PyType_HasFeature(type, Py_TPFLAGS_MANAGED_DICT))
        size += managed_values_size(object, ((PyHeapTypeObject *)type)->ht_cached_keys);
    return size;
}
