#include "fields.h"

#define SHOWN(type, member, name) {name, offsetof(type, member), JITLAMP_HEAP_PROPERTY, false}
#define HIDDEN(type, member, name) {name, offsetof(type, member), JITLAMP_HEAP_INTERNAL, false}

static const field of_function[] = {
    SHOWN(PyFunctionObject, func_code, "__code__"),
    SHOWN(PyFunctionObject, func_name, "__name__"),
    SHOWN(PyFunctionObject, func_qualname, "__qualname__"),
    SHOWN(PyFunctionObject, func_defaults, "__defaults__"),
    SHOWN(PyFunctionObject, func_kwdefaults, "__kwdefaults__"),
    SHOWN(PyFunctionObject, func_annotations, "__annotations__"),
    {0},
};

static const field of_code[] = {
    HIDDEN(PyCodeObject, co_localsplusnames, "names of variables"),
    HIDDEN(PyCodeObject, co_localspluskinds, "kinds of variables"),
    {0},
};

static const field of_exception[] = {
    SHOWN(PyBaseExceptionObject, args, "args"),
    SHOWN(PyBaseExceptionObject, traceback, "__traceback__"),
    SHOWN(PyBaseExceptionObject, context, "__context__"),
    SHOWN(PyBaseExceptionObject, cause, "__cause__"),
    {0},
};

static const field of_frame[] = {
    SHOWN(PyFrameObject, f_back, "f_back"),
    SHOWN(PyFrameObject, f_trace, "f_trace"),
#if PY_MINOR_VERSION >= 13
    HIDDEN(PyFrameObject, f_extra_locals, "extra locals"),
    HIDDEN(PyFrameObject, f_locals_cache, "cache of locals"),
#endif
#if PY_MINOR_VERSION >= 14
    HIDDEN(PyFrameObject, f_overwritten_fast_locals, "overwritten locals"),
#endif
    {0},
};

/* Coroutines and asynchronous generators have the same layout. */
static const field of_generator[] = {
    SHOWN(PyGenObject, gi_name, "__name__"),
    SHOWN(PyGenObject, gi_qualname, "__qualname__"),
    HIDDEN(PyGenObject, gi_exc_state.exc_value, "exception"),
    {0},
};

static const field of_type[] = {
    SHOWN(PyTypeObject, tp_bases, "__bases__"), SHOWN(PyTypeObject, tp_mro, "__mro__"), {0}};
static const field of_traceback[] = {SHOWN(PyTracebackObject, tb_next, "tb_next"), {0}};
static const field of_builtin[] = {SHOWN(PyCFunctionObject, m_self, "__self__"), {0}};
static const field of_module[] = {HIDDEN(PyModuleObject, md_name, "name"), {0}};
static const field of_cell[] = {HIDDEN(PyCellObject, ob_ref, "contents"), {0}};
/* No header has this one's struct. Its contents come first. */
static const field of_bytes_io[] = {{"buffer", sizeof(PyObject), JITLAMP_HEAP_INTERNAL, false},
                                    {0}};
static const field of_others[] = {{0}};

static const field *undeclared_fields(const PyTypeObject *type)
{
    const struct {
        const void *type;
        const field *fields;
    } known[] = {
        {&PyFunction_Type, of_function},     {&PyCode_Type, of_code},
        {PyExc_BaseException, of_exception}, {&PyFrame_Type, of_frame},
        {&PyGen_Type, of_generator},         {&PyCoro_Type, of_generator},
        {&PyAsyncGen_Type, of_generator},    {&PyType_Type, of_type},
        {&PyTraceBack_Type, of_traceback},   {&PyCFunction_Type, of_builtin},
        {&PyModule_Type, of_module},         {&PyCell_Type, of_cell},
    };
    for (size_t at = 0; at < sizeof known / sizeof *known; at++)
        if (known[at].type == type)
            return known[at].fields;
    return type->tp_methods && !strcmp(type->tp_name, "_io.BytesIO") ? of_bytes_io : of_others;
}

/* A type in C may give one offset two names. Slots never do, and there may be very many. */
static size_t add(field *fields, size_t count, field added, bool may_repeat)
{
    if (!fields)
        return count + 1;
    for (size_t at = 0; may_repeat && at < count; at++)
        if (fields[at].offset == added.offset)
            return count;
    fields[count] = added;
    return count + 1;
}

static bool is_reference(const PyTypeObject *type, const PyMemberDef *member)
{
    return (member->type == T_OBJECT || member->type == T_OBJECT_EX) &&
           member->offset != type->tp_dictoffset && member->offset != type->tp_weaklistoffset;
}

size_t fields_list(const PyTypeObject *type, field *fields)
{
    size_t count = 0;
    for (const PyTypeObject *base = type; base; base = base->tp_base) {
        bool has_slots =
            base->tp_flags & Py_TPFLAGS_HEAPTYPE && ((const PyHeapTypeObject *)base)->ht_slots;
        for (const PyMemberDef *member = base->tp_members; member && member->name; member++)
            if (is_reference(type, member))
                count = add(fields, count,
                            (field){member->name, member->offset, JITLAMP_HEAP_PROPERTY, has_slots},
                            !has_slots);
        for (const field *known = undeclared_fields(base); known->name; known++)
            count = add(fields, count, *known, true);
    }
    return count;
}
