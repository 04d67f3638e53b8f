#include "text.h"

static char *put_character(char *out, Py_UCS4 character)
{
    static const unsigned char leads[] = {0, 0xc0, 0xe0, 0xf0};
    if (Py_UNICODE_IS_SURROGATE(character))
        character = 0xfffd;
    int following = (character >= 0x80) + (character >= 0x800) + (character >= 0x10000);
    *out++ = (char)(leads[following] | character >> 6 * following);
    while (following--)
        *out++ = (char)(0x80 | (character >> 6 * following & 0x3f));
    return out;
}

text text_encode(PyObject *string, text_room *room)
{
    if (!string || !PyType_HasFeature(type_of(string), Py_TPFLAGS_UNICODE_SUBCLASS) ||
        !has_characters(string))
        return (text){"", 0};
    char *out = room->bytes;
    for (Py_ssize_t at = 0;
         at < PyUnicode_GET_LENGTH(string) && out <= room->bytes + JITLAMP_HEAP_MAX_TEXT_BYTES;
         at++)
        out = put_character(out, PyUnicode_READ_CHAR(string, at));
    *out = '\0';
    return (text){room->bytes, (size_t)(out - room->bytes)};
}

const char *text_join(const char *first, const char *second, text_room *room)
{
    size_t most = sizeof room->bytes - 2, length = strnlen(first, most);
    char *out = mempcpy(room->bytes, first, length);
    if (*second)
        *out++ = ' ';
    *(char *)mempcpy(out, second, strnlen(second, most - length)) = '\0';
    return room->bytes;
}

PyObject *text_look_up(PyObject *dict, const char *key)
{
    PyObject *each, *value;
    text_room room;
    for (Py_ssize_t at = 0; dict && PyDict_Next(dict, &at, &each, &value);)
        if (!strcmp(text_of(each, &room).bytes, key))
            return value;
    return NULL;
}
