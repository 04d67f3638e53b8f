#include "labels.h"

#include "sizes.h"
#include "sources.h"

/* Apart, so that the usual case needs no room for a copy. */
static __attribute__((noinline)) void report_encoded(walk *walk, PyObject *string)
{
    text_room room;
    text text = text_encode(string, &room);
    jitlamp_heap_string(walk->writer, text.bytes, text.length, sizes_of_string(string), 0);
}

void labels_report_string(walk *walk, PyObject *string)
{
    if (text_is_plain(string))
        jitlamp_heap_string(walk->writer, text_of_plain(string).bytes, text_of_plain(string).length,
                            sizes_of_string(string), 0);
    else
        report_encoded(walk, string);
}

void labels_report_named(walk *walk, const char *what, PyObject *which, size_t size)
{
    text_room own_room, room;
    labels_report_plain(walk, text_join(what, walk_qualified_name(walk, which, &own_room), &room),
                        size);
}

static void report_class(walk *walk, PyTypeObject *type, size_t size)
{
    shape *own = labels_shape_of(walk, type);
    if (!own)
        return;
    text_room room;
    labels_report_plain(walk, text_join("class", own->name, &room), size);
    sources_report_class(walk, type, own);
}

static void report_code(walk *walk, jitlamp_heap_kind kind, PyObject *name, size_t size)
{
    text_room room;
    jitlamp_heap_object(walk->writer, kind, walk_qualified_name(walk, name, &room), size, 0);
}

static void report_function(walk *walk, const PyFunctionObject *function, size_t size)
{
    report_code(walk, JITLAMP_HEAP_FUNCTION, function->func_qualname, size);
    sources_report_code(walk, (PyCodeObject *)function->func_code);
}

/* Anything that can be called can be bound. */
static void report_method(walk *walk, const PyMethodObject *method, size_t size)
{
    PyObject *bound = method->im_func;
    const PyFunctionObject *function =
        bound && PyFunction_Check(bound) ? (PyFunctionObject *)bound : NULL;
    labels_report_named(walk, "method", function ? function->func_qualname : NULL, size);
    sources_report_code(walk, function ? (PyCodeObject *)function->func_code : NULL);
}

static PyObject *name_of_module(const PyModuleObject *module)
{
    PyObject *name = module ? text_look_up(module->md_dict, "__name__") : NULL;
    return name || !module ? name : module->md_name;
}

static void report_frame(walk *walk, const PyCodeObject *code, size_t size)
{
    labels_report_named(walk, "frame", code ? code->co_qualname : NULL, size);
    sources_report_code(walk, code);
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
        report_function(walk, (PyFunctionObject *)object, size);
        break;
    case FAMILY_METHOD:
        report_method(walk, (PyMethodObject *)object, size);
        break;
    case FAMILY_CODE:
        report_code(walk, JITLAMP_HEAP_CODE, ((PyCodeObject *)object)->co_qualname, size);
        break;
    case FAMILY_FRAME:
        report_frame(walk, owned_code((PyFrameObject *)object), size);
        break;
    default:
        labels_report_named(walk, shape->name, ((PyGenObject *)object)->gi_qualname, size);
        sources_report_code(walk, generator_code((PyGenObject *)object));
    }
}
