#include "sources.h"

#include "dicts.h"

static void report(walk *walk, PyObject *file, uint32_t line)
{
    text_room room;
    const char *path = text_of(file, &room).bytes;
    if (!walk->omits_strings || spellings_has_file(&walk->spellings, path))
        jitlamp_heap_location(walk->writer, path, line);
}

static uint32_t first_line(const PyCodeObject *code)
{
    return (uint32_t)Py_MAX(code->co_firstlineno, 0);
}

void sources_report_code(walk *walk, const PyCodeObject *code)
{
    if (code)
        report(walk, code->co_filename, first_line(code));
}

/* The first constant of a class's body is the very string that becomes the class's qualified
 * name. None stands for several bodies that share one. */
void sources_note_code(walk *walk, PyCodeObject *code)
{
    if (!is_counting(walk) || code->co_flags & CO_OPTIMIZED || !PyTuple_GET_SIZE(code->co_consts))
        return;
    PyObject *name = PyTuple_GET_ITEM(code->co_consts, 0);
    if (PyUnicode_CheckExact(name) && !PyUnicode_Compare(name, code->co_qualname) &&
        !table_put(&walk->class_bodies, name,
                   table_get(&walk->class_bodies, name) ? Py_None : (PyObject *)code))
        walk->is_out_of_memory = true;
}

static bool is_defined_within(const PyCodeObject *code, PyObject *class_name)
{
    Py_ssize_t length = PyUnicode_GET_LENGTH(class_name);
    return PyUnicode_GET_LENGTH(code->co_qualname) > length &&
           PyUnicode_READ_CHAR(code->co_qualname, length) == '.' &&
           PyUnicode_Tailmatch(code->co_qualname, class_name, 0, length, -1) == 1;
}

static PyObject *file_of_methods(PyObject *members, PyObject *class_name)
{
    PyObject *member;
    for (Py_ssize_t at = 0; members && PyDict_Next(members, &at, NULL, &member);) {
        const PyCodeObject *code = Py_IS_TYPE(member, &PyFunction_Type)
                                       ? (PyCodeObject *)PyFunction_GET_CODE(member)
                                       : NULL;
        if (code && is_defined_within(code, class_name))
            return code->co_filename;
    }
    return NULL;
}

/* Finding a module takes a search, and a leak may be of very many classes from one. */
static PyObject *file_of_module(walk *walk, PyObject *name)
{
    if (!text_is_plain(name))
        return NULL;
    PyObject *file = table_get(&walk->module_files, name);
    if (!file) {
        file = text_look_up(dicts_globals_of(text_of_plain(name).bytes), "__file__");
        file = file ? file : Py_None;
        walk->is_out_of_memory |= !table_put(&walk->module_files, name, file);
    }
    return PyUnicode_CheckExact(file) ? file : NULL;
}

static uint32_t line_of_class(const walk *walk, const PyHeapTypeObject *type, PyObject *file)
{
    uint64_t line;
    PyObject *stated = text_look_up(type->ht_type.tp_dict, "__firstlineno__");
    if (stated && read_index(stated, &line) && line <= UINT32_MAX)
        return (uint32_t)line;
    const PyCodeObject *body = table_get(&walk->class_bodies, type->ht_qualname);
    bool is_its_body =
        body && (PyObject *)body != Py_None && !PyUnicode_Compare(body->co_filename, file);
    return is_its_body ? first_line(body) : 0;
}

/* `__module__` alone says little: a class that a metaclass made gets the metaclass's module. So
 * without a method, it takes a line to show that there was a class statement. */
static void locate_class(walk *walk, const PyHeapTypeObject *type, shape *own)
{
    PyObject *members = type->ht_type.tp_dict;
    PyObject *certain = file_of_methods(members, type->ht_qualname);
    PyObject *file = certain ? certain : file_of_module(walk, text_look_up(members, "__module__"));
    own->line = file ? line_of_class(walk, type, file) : 0;
    own->file = certain || own->line ? file : NULL;
}

void sources_report_class(walk *walk, PyTypeObject *type, shape *own)
{
    const PyHeapTypeObject *heap_type = (PyHeapTypeObject *)type;
    if (!own->is_located && PyType_HasFeature(type, Py_TPFLAGS_HEAPTYPE) && heap_type->ht_qualname)
        locate_class(walk, heap_type, own);
    own->is_located = true;
    report(walk, own->file, own->line);
}
