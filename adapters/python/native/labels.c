#include "labels.h"

#include "sizes.h"

void labels_report_string(walk *walk, PyObject *string)
{
    text_room room;
    text text = text_of(string, &room);
    jitlamp_heap_string(walk->writer, text.bytes, text.length, sizes_of_string(string), 0);
}

void labels_report_named(walk *walk, const char *what, PyObject *which, size_t size)
{
    text_room own_room, room;
    labels_report_plain(walk, text_join(what, text_of(which, &own_room).bytes, &room), size);
}

static void report_class(walk *walk, PyTypeObject *type, size_t size)
{
    const shape *own = shapes_find(&walk->shapes, type);
    text_room room;
    if (own)
        labels_report_plain(walk, text_join("class", own->name, &room), size);
    else
        walk->is_out_of_memory = true;
}

static void report_code(walk *walk, jitlamp_heap_kind kind, PyObject *name, size_t size)
{
    text_room room;
    jitlamp_heap_object(walk->writer, kind, text_of(name, &room).bytes, size, 0);
}

static PyObject *name_of_module(const PyModuleObject *module)
{
    PyObject *name = module ? text_look_up(module->md_dict, "__name__") : NULL;
    return name || !module ? name : module->md_name;
}

static PyObject *name_of_frame(const PyFrameObject *frame)
{
    const PyCodeObject *code = owned_code(frame);
    return code ? code->co_qualname : NULL;
}

void labels_report_special(walk *walk, PyObject *object, const shape *shape, size_t size)
{
    switch (shape->family) {
    case FAMILY_DICT:
        labels_report_named(walk, "globals of", name_of_module(table_get(&walk->modules, object)),
                            size);
        break;
    case FAMILY_TYPE:
        report_class(walk, (PyTypeObject *)object, size);
        break;
    case FAMILY_MODULE:
        labels_report_named(walk, "module", name_of_module((PyModuleObject *)object), size);
        break;
    case FAMILY_FUNCTION:
        report_code(walk, JITLAMP_HEAP_FUNCTION, ((PyFunctionObject *)object)->func_qualname, size);
        break;
    case FAMILY_CODE:
        report_code(walk, JITLAMP_HEAP_CODE, ((PyCodeObject *)object)->co_qualname, size);
        break;
    case FAMILY_FRAME:
        labels_report_named(walk, "frame", name_of_frame((PyFrameObject *)object), size);
        break;
    default:
        labels_report_named(walk, shape->name, ((PyGenObject *)object)->gi_qualname, size);
    }
}
