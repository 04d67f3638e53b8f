/* jitlamp._heap: the function that Python calls. It holds the GIL throughout, which is what keeps
 * the heap still. */
#include "roots.h"
#include "shapes.h"

#include <sys/stat.h>

static const char note[] =
    "CPython " PY_VERSION ". Sizes are estimates of the bytes asked for, without the allocator's "
    "overhead and most memory that extensions own. Objects have no lasting ids, so `heap diff` "
    "compares by class and path.";

static void raise_for_path(int number, const char *cause, PyObject *path)
{
    PyObject *error = PyObject_CallFunction(PyExc_OSError, "isO", number, cause, path);
    if (error)
        PyErr_SetObject((PyObject *)Py_TYPE(error), error);
    Py_XDECREF(error);
}

/* The writer replaces only a regular file. */
static void raise_for_irregular(const char *file, PyObject *path)
{
    struct stat found;
    if (!stat(file, &found) && S_ISDIR(found.st_mode))
        raise_for_path(EISDIR, strerror(EISDIR), path);
    else
        raise_for_path(EINVAL, "Not a regular file", path);
}

/* False with an exception set. `path` is for that. */
static bool write_snapshot(walk *walk, const char *file, PyObject *path)
{
    jitlamp_heap_options options = {.size = sizeof options,
                                    .flags = walk->omits_strings ? JITLAMP_HEAP_OMIT_STRINGS : 0,
                                    .roots = roots_report,
                                    .describe = roots_describe,
                                    .context = walk,
                                    .path = file,
                                    .note = note,
                                    .resident_bytes = jitlamp_heap_resident_bytes()};
    jitlamp_error error;
    /* A __sizeof__ allocates, and that could start a collection. */
    int was_collecting = PyGC_Disable();
    jitlamp_status status = jitlamp_heap_write(&options, &error);
    int number = errno;
    if (was_collecting)
        PyGC_Enable();
    if (status == JITLAMP_ERROR_SYSTEM)
        raise_for_path(number, strerror(number), path);
    else if (status == JITLAMP_ERROR_NO_MEMORY)
        PyErr_NoMemory();
    else if (status == JITLAMP_ERROR_INVALID && !walk->has_begun)
        raise_for_irregular(file, path);
    else if (status)
        PyErr_Format(PyExc_RuntimeError, "%s", error.message);
    return !status;
}

static bool take_snapshot(const char *file, PyObject *path, bool omits_strings)
{
    walk walk = {.interned = interned_strings(), .omits_strings = omits_strings};
    bool is_written = roots_find_threads(&walk) && write_snapshot(&walk, file, path);
    walk_release(&walk);
    return is_written;
}

static PyObject *heap_snapshot(PyObject *module, PyObject *arguments, PyObject *keywords)
{
    (void)module;
    static char *names[] = {"path", "omit_strings", NULL};
    PyObject *given, *file = NULL;
    int omits_strings = 0;
    if (!PyArg_ParseTupleAndKeywords(arguments, keywords, "O|$p:heap_snapshot", names, &given,
                                     &omits_strings))
        return NULL;
    PyObject *path = PyOS_FSPath(given);
    bool is_written = path && PyUnicode_FSConverter(path, (void *)&file) &&
                      take_snapshot(PyBytes_AS_STRING(file), path, omits_strings);
    Py_XDECREF(file);
    Py_XDECREF(path);
    return is_written ? Py_NewRef(Py_None) : NULL;
}

/* Internal structs change between releases that load each other's extensions. */
static bool check_release(void)
{
    PyObject *number = PySys_GetObject("hexversion");
    unsigned long running = number ? PyLong_AsUnsignedLong(number) : 0;
    if (running != PY_VERSION_HEX)
        PyErr_Format(PyExc_ImportError,
                     "jitlamp was built for CPython " PY_VERSION ", and does not know the layout "
                     "of this one, %lu.%lu.%lu: "
                     "pip install it with --force-reinstall --no-cache-dir",
                     running >> 24, running >> 16 & 0xff, running >> 8 & 0xff);
    return running == PY_VERSION_HEX;
}

static PyMethodDef functions[] = {
    {"heap_snapshot", (PyCFunction)(void (*)(void))heap_snapshot, METH_VARARGS | METH_KEYWORDS,
     "heap_snapshot($module, /, path, *, omit_strings=False)\n--\n\n"
     "Write the heap to a .heapsnapshot file, for `jitlamp heap` or Chrome DevTools.\n\n"
     "Other threads wait meanwhile. With omit_strings, the file has no text of strings or of\n"
     "dict keys. Raises OSError if the file cannot be written, and then leaves any older one."},
    {0},
};

static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "jitlamp._heap",
                                 .m_methods = functions};

PyMODINIT_FUNC PyInit__heap(void);

PyMODINIT_FUNC PyInit__heap(void)
{
    return check_release() && shapes_prepare() ? PyModuleDef_Init(&definition) : NULL;
}
