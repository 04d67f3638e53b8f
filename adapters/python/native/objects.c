#include "objects.h"

#include "dicts.h"
#include "frames.h"
#include "sizes.h"
#include "traverse.h"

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
        refer_internally(walk, "class", type);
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

static void note_module(walk *walk, PyModuleObject *module)
{
    if (!walk->writer && module->md_dict && !table_put(&walk->modules, module->md_dict, module))
        walk->is_out_of_memory = true;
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
        dicts_refer(walk, object,
                    table_get(&walk->modules, object) ? KEYS_ARE_VARIABLES : KEYS_ARE_DATA);
        break;
    case FAMILY_WEAK_REFERENCE:
        refer_weakly(walk, (PyWeakReference *)object);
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

/* `generator read_lines`: what it is, and which one. */
static void announce_as(walk *walk, const char *what, PyObject *which, size_t size)
{
    text_room own_room, room;
    const char *own = text_of(which, &own_room).bytes;
    text_room spaced;
    const char *name = *own ? text_join(text_join(what, " ", &spaced), own, &room) : what;
    jitlamp_heap_object(walk->writer, JITLAMP_HEAP_OBJECT, name, size, 0);
}

static void announce_class(walk *walk, PyTypeObject *type, size_t size)
{
    const shape *own = shapes_find(&walk->shapes, type);
    text_room room;
    if (own)
        jitlamp_heap_object(walk->writer, JITLAMP_HEAP_OBJECT,
                            text_join("class ", own->name, &room), size, 0);
    else
        walk->is_out_of_memory = true;
}

static void announce_code(walk *walk, jitlamp_heap_kind kind, PyObject *name, size_t size)
{
    text_room room;
    jitlamp_heap_object(walk->writer, kind, text_of(name, &room).bytes, size, 0);
}

static PyObject *name_of_module(const PyModuleObject *module)
{
    PyObject *name = text_look_up(module->md_dict, "__name__");
    return name ? name : module->md_name;
}

static PyObject *name_of_frame(const PyFrameObject *frame)
{
    const PyCodeObject *code = frame_code(frame->f_frame);
    return code ? code->co_qualname : NULL;
}

/* Every id is 0. CPython reuses an address at once, and has no room in an object for a number. */
static void announce(walk *walk, PyObject *object, const shape *shape, size_t size)
{
    const PyModuleObject *module =
        shape->family == FAMILY_DICT ? table_get(&walk->modules, object) : NULL;
    if (module)
        announce_as(walk, "globals of", name_of_module(module), size);
    else if (shape->family < FAMILY_TYPE)
        jitlamp_heap_object(walk->writer, JITLAMP_HEAP_OBJECT, shape->name, size, 0);
    else if (shape->family == FAMILY_TYPE)
        announce_class(walk, (PyTypeObject *)object, size);
    else if (shape->family == FAMILY_MODULE)
        announce_as(walk, "module", name_of_module((PyModuleObject *)object), size);
    else if (shape->family == FAMILY_FUNCTION)
        announce_code(walk, JITLAMP_HEAP_FUNCTION, ((PyFunctionObject *)object)->func_qualname,
                      size);
    else if (shape->family == FAMILY_CODE)
        announce_code(walk, JITLAMP_HEAP_CODE, ((PyCodeObject *)object)->co_qualname, size);
    else if (shape->family == FAMILY_FRAME)
        announce_as(walk, "frame", name_of_frame((PyFrameObject *)object), size);
    else
        announce_as(walk, shape->name, ((PyGenObject *)object)->gi_qualname, size);
}

static void describe_string(walk *walk, PyObject *string)
{
    text_room room;
    text text = text_of(string, &room);
    jitlamp_heap_string(walk->writer, text.bytes, text.length, sizes_of_string(string), 0);
}

void objects_describe(walk *walk, PyObject *object)
{
    if (PyUnicode_CheckExact(object)) {
        describe_string(walk, object);
        return;
    }
    const shape *shape = shapes_find(&walk->shapes, type_of(object));
    if (!shape) {
        walk->is_out_of_memory = true;
        return;
    }
    PyObject *dict = dict_of(object);
    if (walk->writer)
        announce(walk, object, shape,
                 sizes_of_object(object, shape) +
                     sizes_of_attributes(object, is_part(walk, dict, shape) ? dict : NULL));
    refer_to_attributes(walk, object, shape, dict);
    refer_to_contents(walk, object, shape);
    if (shape->traverse)
        traverse_rest(walk, object, shape, dict);
}
