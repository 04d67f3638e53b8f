#include "shapes.h"

#include "fields.h"
#include "sizes.h"
#include "text.h"

/* What a class statement puts in tp_traverse. CPython does not export it. */
static traverseproc python_traverse;

bool shapes_prepare(void)
{
    PyObject *probe = PyObject_CallFunction((PyObject *)&PyType_Type, "s(){}", "probe");
    if (!probe)
        return false;
    python_traverse = ((PyTypeObject *)probe)->tp_traverse;
    Py_DECREF(probe);
    return true;
}

static family family_of(const PyTypeObject *type)
{
    const struct {
        const PyTypeObject *type;
        family family;
    } bases[] = {
        {&PyUnicode_Type, FAMILY_STRING},
        {&PyLong_Type, FAMILY_INTEGER},
        {&PyByteArray_Type, FAMILY_BYTEARRAY},
        {&PyTuple_Type, FAMILY_TUPLE},
        {&PyList_Type, FAMILY_LIST},
        {&PySet_Type, FAMILY_SET},
        {&PyFrozenSet_Type, FAMILY_SET},
        {&PyDict_Type, FAMILY_DICT},
        {&_PyWeakref_RefType, FAMILY_WEAK_REFERENCE},
        {&_PyWeakref_ProxyType, FAMILY_WEAK_REFERENCE},
        {&_PyWeakref_CallableProxyType, FAMILY_WEAK_REFERENCE},
        {&PyType_Type, FAMILY_TYPE},
        {&PyModule_Type, FAMILY_MODULE},
        {&PyFunction_Type, FAMILY_FUNCTION},
        {&PyMethod_Type, FAMILY_METHOD},
        {&PyCode_Type, FAMILY_CODE},
        {&PyFrame_Type, FAMILY_FRAME},
        {&PyGen_Type, FAMILY_GENERATOR},
        {&PyCoro_Type, FAMILY_GENERATOR},
        {&PyAsyncGen_Type, FAMILY_GENERATOR},
    };
    for (; type; type = type->tp_base)
        for (size_t at = 0; at < sizeof bases / sizeof *bases; at++)
            if (bases[at].type == type)
                return bases[at].family;
    return FAMILY_OTHER;
}

/* Extensions export no type objects, so theirs are known by name. `type` is written in C. */
static family family_of_extension(const PyTypeObject *type)
{
    static const struct {
        const char *name;
        family family;
    } bases[] = {
        {"_thread._local", FAMILY_THREAD_LOCAL},
        {"_io.StringIO", FAMILY_STRING_IO},
        {"numpy.ndarray", FAMILY_NUMPY_ARRAY},
        {"pandas._libs.hashtable.HashTable", FAMILY_PANDAS_HASH_TABLE},
        {"pyarrow.lib.Table", FAMILY_ARROW_TABLE},
        {"pyarrow.lib.RecordBatch", FAMILY_ARROW_RECORD_BATCH},
        {"pyarrow.lib.ChunkedArray", FAMILY_ARROW_CHUNKED_ARRAY},
        {"pyarrow.lib.Array", FAMILY_ARROW_ARRAY},
        {"pyarrow.lib.Buffer", FAMILY_ARROW_BUFFER},
    };
    for (; type && type->tp_name; type = type->tp_base)
        for (size_t at = 0; at < sizeof bases / sizeof *bases; at++)
            if (!strcmp(bases[at].name, type->tp_name))
                return bases[at].family;
    return FAMILY_OTHER;
}

/* `json.decoder.JSONDecoder`, but `dict`, and `Order` for a class of the main script. */
static char *name_of(PyTypeObject *type)
{
    if (!PyType_HasFeature(type, Py_TPFLAGS_HEAPTYPE))
        return strdup(type->tp_name ? type->tp_name : "");
    text_room module_room, own_room;
    const char *module = text_of(text_look_up(type->tp_dict, "__module__"), &module_room).bytes;
    const char *own = text_of(((PyHeapTypeObject *)type)->ht_qualname, &own_room).bytes;
    if (!*module || !strcmp(module, "builtins") || !strcmp(module, "__main__"))
        return strdup(own);
    char *name;
    return asprintf(&name, "%s.%s", module, own) < 0 ? NULL : name;
}

static PyObject *item_names_of(PyTypeObject *type)
{
    for (; type && PyType_HasFeature(type, Py_TPFLAGS_HEAPTYPE); type = type->tp_base) {
        PyObject *names = text_look_up(type->tp_dict, "_fields");
        if (names)
            return PyTuple_CheckExact(names) ? names : NULL;
    }
    return NULL;
}

static void choose_traverse(shape *shape)
{
    traverseproc own = shape->native->tp_traverse;
    switch (shape->family) {
    case FAMILY_TUPLE:
    case FAMILY_LIST:
        /* A subclass in C, such as os.stat_result, visits the items along with its own fields. */
        if (own != PyTuple_Type.tp_traverse && own != PyList_Type.tp_traverse)
            shape->traverse = own;
        break;
    case FAMILY_DICT:
    case FAMILY_NUMPY_ARRAY:
    case FAMILY_TYPE:
    case FAMILY_FRAME:
    case FAMILY_GENERATOR:
        break;
    default:
        shape->traverse = own;
    }
}

static void fill(shape *shape, PyTypeObject *type)
{
    shape->family = family_of(type);
    shape->fixed_size = sizes_fixed(type);
    shape->native = type;
    while (shape->native->tp_traverse == python_traverse && shape->native->tp_base)
        shape->native = shape->native->tp_base;
    if (shape->family == FAMILY_OTHER)
        shape->family = family_of_extension(shape->native);
    choose_traverse(shape);
    sizes_find_method(shape, type);
    shape->item_names = shape->family == FAMILY_TUPLE ? item_names_of(type) : NULL;
    shape->field_count = fields_list(type, shape->fields);
    bool is_simple = !shape->field_count && !shape->traverse;
    family family = shape->family;
    shape->is_common = is_simple && !type->tp_dictoffset &&
                       !PyType_HasFeature(type, Py_TPFLAGS_HEAPTYPE) && !shape->size_method &&
                       !shape->item_names &&
                       (family == FAMILY_OTHER || family == FAMILY_INTEGER ||
                        family == FAMILY_TUPLE || family == FAMILY_LIST || family == FAMILY_DICT);
    shape->is_ordinary = is_simple && shape->native == &PyBaseObject_Type &&
                         shape->family == FAMILY_OTHER && !shape->size_method &&
                         !type->tp_itemsize && PyType_HasFeature(type, Py_TPFLAGS_MANAGED_DICT);
}

shape *shapes_add(table *shapes, PyTypeObject *type)
{
    shape *shape = calloc(1, sizeof *shape + fields_list(type, NULL) * sizeof(field));
    if (!shape)
        return NULL;
    shape->name = name_of(type);
    if (!shape->name || !table_put(shapes, type, shape)) {
        free(shape->name);
        free(shape);
        return NULL;
    }
    fill(shape, type);
    return shape;
}

/* A type that C code made from a specification keeps the name that it was given there. */
bool shapes_filter(shape *shape, PyTypeObject *type, const spellings *spellings)
{
    for (field *field = shape->fields; field < shape->fields + shape->field_count; field++)
        if (field->is_slot)
            field->name = spellings_filter(spellings, field->name);
    if (PyType_HasFeature(type, Py_TPFLAGS_HEAPTYPE)) {
        text_room room;
        const char *given = ((PyHeapTypeObject *)type)->_ht_tpname;
        char *name = strdup(given ? given : spellings_filter_parts(spellings, shape->name, &room));
        if (!name)
            return false;
        free(shape->name);
        shape->name = name;
    }
    return shape->is_filtered = true;
}

void shapes_release(table *shapes)
{
    for (size_t at = 0; at < shapes->capacity; at++) {
        shape *shape = shapes->entries[at].value;
        if (shape)
            free(shape->name);
        free(shape);
    }
    table_release(shapes);
}
