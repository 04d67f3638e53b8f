/* Reads strings in place. PyUnicode_AsUTF8 would leave a copy in each. */
#ifndef JITLAMP_PYTHON_TEXT_H
#define JITLAMP_PYTHON_TEXT_H

#include "layout.h"

#include <jitlamp/heap.h>

/* Enough for the writer to see that a text has to be cut. */
typedef struct text_room {
    char bytes[JITLAMP_HEAP_MAX_TEXT_BYTES + 8];
} text_room;

typedef struct text {
    const char *bytes; /* UTF-8, with a zero byte after it */
    size_t length;
} text;

/* The start of any string, or "" for NULL and for what is no string. */
text text_encode(PyObject *string, text_room *room);

/* Most strings are UTF-8 as they lie. */
static inline bool text_is_plain(PyObject *string)
{
    return string && PyUnicode_CheckExact(string) && PyUnicode_IS_COMPACT_ASCII(string);
}

static inline text text_of_plain(PyObject *string)
{
    return (text){(const char *)((PyASCIIObject *)string + 1),
                  (size_t)((PyASCIIObject *)string)->length};
}

static inline text text_of(PyObject *string, text_room *room)
{
    return text_is_plain(string) ? text_of_plain(string) : text_encode(string, room);
}

/* Two words, such as "module" and "json", or the first if the second is empty. Neither lies in
 * `room`. */
const char *text_join(const char *first, const char *second, text_room *room);

/* The value of a string key, or NULL. A lookup by hash could call another key's __eq__. */
PyObject *text_look_up(PyObject *dict, const char *key);

#endif
