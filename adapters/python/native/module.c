/* jitlamp._heap: the functions that Python calls. */
#include "series.h"
#include "shapes.h"
#include "snapshot.h"
#include "watcher.h"

static void raise_for_path(int number, PyObject *path)
{
    const char *cause = number == EINVAL ? "Not a regular file" : strerror(number);
    PyObject *error = PyObject_CallFunction(PyExc_OSError, "isO", number, cause, path);
    if (error)
        PyErr_SetObject((PyObject *)Py_TYPE(error), error);
    Py_XDECREF(error);
}

/* False with an exception set. `path` is for that. */
static bool take_snapshot(const char *file, PyObject *path, bool omits_strings)
{
    jitlamp_error error;
    jitlamp_status status = snapshot_write(file, omits_strings, &error);
    if (status == JITLAMP_ERROR_SYSTEM)
        raise_for_path(errno, path);
    else if (status == JITLAMP_ERROR_NO_MEMORY)
        PyErr_NoMemory();
    else if (status)
        PyErr_Format(PyExc_RuntimeError, "%s", error.message);
    return !status;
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

/* The rest is for `python -m jitlamp`. _heap.pyi has the signatures. */

static PyObject *begin_series(PyObject *module, PyObject *arguments)
{
    (void)module;
    const char *directory;
    int omits_strings;
    if (!PyArg_ParseTuple(arguments, "yp", &directory, &omits_strings))
        return NULL;
    return series_begin(directory, omits_strings) ? Py_NewRef(Py_None) : PyErr_NoMemory();
}

static PyObject *next_path(PyObject *module, PyObject *arguments)
{
    (void)module;
    const char *directory;
    int process;
    if (!PyArg_ParseTuple(arguments, "yi", &directory, &process))
        return NULL;
    char path[PATH_MAX + 1];
    series_next_path(directory, process, path);
    return PyUnicode_DecodeFSDefault(path);
}

static PyObject *begin_watching(PyObject *module, PyObject *arguments)
{
    (void)module;
    unsigned long long threshold;
    if (!PyArg_ParseTuple(arguments, "K", &threshold))
        return NULL;
    errno = watcher_begin(threshold);
    return errno ? PyErr_SetFromErrno(PyExc_OSError) : Py_NewRef(Py_None);
}

static PyObject *catch_signal(PyObject *module, PyObject *arguments)
{
    (void)module;
    int number;
    if (!PyArg_ParseTuple(arguments, "i", &number))
        return NULL;
    return watcher_catch(number) ? Py_NewRef(Py_None) : PyErr_SetFromErrno(PyExc_OSError);
}

#define WITHOUT_ARGUMENTS(name, function)                                                          \
    static PyObject *name(PyObject *module, PyObject *unused)                                      \
    {                                                                                              \
        (void)module, (void)unused;                                                                \
        function();                                                                                \
        return Py_NewRef(Py_None);                                                                 \
    }

WITHOUT_ARGUMENTS(take_next, series_take)
WITHOUT_ARGUMENTS(end_watching, watcher_end)
WITHOUT_ARGUMENTS(before_fork, watcher_before_fork)
WITHOUT_ARGUMENTS(after_fork_in_parent, watcher_after_fork_in_parent)
WITHOUT_ARGUMENTS(after_fork_in_child, watcher_after_fork_in_child)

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
     "Other threads wait meanwhile. With omit_strings, the file has no text that came\n"
     "from data. Raises OSError if the file cannot be written, and then leaves any older one."},
    {"begin_series", begin_series, METH_VARARGS, NULL},
    {"next_path", next_path, METH_VARARGS, NULL},
    {"begin_watching", begin_watching, METH_VARARGS, NULL},
    {"catch_signal", catch_signal, METH_VARARGS, NULL},
    {"take_next", take_next, METH_NOARGS, NULL},
    {"end_watching", end_watching, METH_NOARGS, NULL},
    {"before_fork", before_fork, METH_NOARGS, NULL},
    {"after_fork_in_parent", after_fork_in_parent, METH_NOARGS, NULL},
    {"after_fork_in_child", after_fork_in_child, METH_NOARGS, NULL},
    {0},
};

static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "jitlamp._heap",
                                 .m_methods = functions};

PyMODINIT_FUNC PyInit__heap(void);

PyMODINIT_FUNC PyInit__heap(void)
{
    return check_release() && shapes_prepare() ? PyModuleDef_Init(&definition) : NULL;
}
