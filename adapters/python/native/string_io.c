#include "string_io.h"

/* While it is only appended to, it gathers its text in strings. After that the text is in `wide`.
 */
typedef struct string_io {
    PyObject head;
    const Py_UCS4 *wide;
    Py_ssize_t position;
    Py_ssize_t length;
    size_t wide_capacity;
    int state;
#if PY_MINOR_VERSION == 11
    PyObject *large_pieces, *small_pieces; /* lists */
#elif PY_MINOR_VERSION <= 13
    _PyUnicodeWriter gathered[1];
#else
    const _PyUnicodeWriter *gathered;
#endif
} string_io;

static size_t wide_size(const string_io *stream)
{
    return stream->wide ? stream->wide_capacity * sizeof *stream->wide : 0;
}

#if PY_MINOR_VERSION == 11

size_t string_io_size(PyObject *object)
{
    return wide_size((string_io *)object);
}

void string_io_refer(walk *walk, PyObject *object)
{
    refer_internally(walk, "text", ((string_io *)object)->large_pieces);
    refer_internally(walk, "text", ((string_io *)object)->small_pieces);
}

#else

static const _PyUnicodeWriter *writer_of(const string_io *stream)
{
    return stream->gathered;
}

/* The end of a string that is being written is not set, so it must not get into the file. */
size_t string_io_size(PyObject *object)
{
    const _PyUnicodeWriter *writer = writer_of((string_io *)object);
    size_t size = wide_size((string_io *)object);
    if (writer && PY_MINOR_VERSION >= 14)
        size += sizeof *writer;
    if (writer && writer->buffer && !writer->readonly)
        size += sizeof(PyASCIIObject) + ((size_t)writer->size + 1) * (size_t)writer->kind;
    return size;
}

/* The writer may share a finished string. */
void string_io_refer(walk *walk, PyObject *object)
{
    const _PyUnicodeWriter *writer = writer_of((string_io *)object);
    if (writer && writer->readonly)
        refer_internally(walk, "text", writer->buffer);
}

#endif
