#include "spellings.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    MOST_SOURCE_BYTES = 16 << 20
};

/* The values in `files`. */
static char is_source_mark, is_not_source_mark;

/* FNV-1a, and never NULL. */
static const void *key_of_text(const char *bytes, size_t length)
{
    uint64_t hash = 0xcbf29ce484222325U;
    for (size_t at = 0; at < length; at++)
        hash = (hash ^ (unsigned char)bytes[at]) * 0x100000001b3U;
    return (const void *)(uintptr_t)(hash | 1);
}

static void add_word(spellings *spellings, const char *bytes, size_t length)
{
    spellings->is_out_of_memory |=
        !table_put(&spellings->words, key_of_text(bytes, length), spellings);
}

static bool has_word(const spellings *spellings, const char *bytes, size_t length)
{
    return table_get(&spellings->words, key_of_text(bytes, length));
}

static void add_parts(spellings *spellings, const char *name, const char *separators)
{
    for (size_t length; *name; name += length + (name[length] != '\0'))
        add_word(spellings, name, length = strcspn(name, separators));
}

static void add_string(spellings *spellings, PyObject *string)
{
    text_room room;
    text text = text_of(string, &room);
    add_word(spellings, text.bytes, text.length);
}

/* The names of a call's keyword arguments are a tuple among the constants. */
static void add_strings(spellings *spellings, PyObject *tuple)
{
    for (Py_ssize_t at = 0; tuple && at < PyTuple_GET_SIZE(tuple); at++) {
        PyObject *item = PyTuple_GET_ITEM(tuple, at);
        add_string(spellings, item);
        for (Py_ssize_t inner = 0; PyTuple_CheckExact(item) && inner < PyTuple_GET_SIZE(item);
             inner++)
            add_string(spellings, PyTuple_GET_ITEM(item, inner));
    }
}

static size_t identifier_length(const char *text)
{
    size_t length = 0;
    while (Py_ISALNUM(text[length]) || text[length] == '_' || text[length] & 0x80)
        length++;
    return length;
}

/* Returns the end of the literal whose first quote is at `text`. */
static const char *scan_literal(spellings *spellings, const char *text)
{
    size_t quotes = text[1] == *text && text[2] == *text ? 3 : 1;
    const char *start = text + quotes, *end = start;
    while (*end && strncmp(end, text, quotes) != 0 && (quotes > 1 || *end != '\n'))
        end += *end == '\\' && end[1] ? 2 : 1;
    if (start + identifier_length(start) == end)
        add_word(spellings, start, (size_t)(end - start));
    return *end ? end + quotes : end;
}

/* Identifiers count, quoted or not. The words of comments and of longer strings do not, since
 * those of the documentation would match much data. */
static void scan_source(spellings *spellings, const char *text)
{
    while (*text) {
        size_t length = identifier_length(text);
        if (length && !Py_ISDIGIT(*text))
            add_word(spellings, text, length);
        if (*text == '"' || *text == '\'')
            text = scan_literal(spellings, text);
        else
            text += *text == '#' ? strcspn(text, "\n") : length ? length : 1;
    }
}

static void read_source(spellings *spellings, const char *file, size_t size)
{
    int descriptor = open(file, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (descriptor < 0)
        return;
    char *source = malloc(size + 1);
    ssize_t count = source ? read(descriptor, source, size) : 0;
    spellings->is_out_of_memory |= !source;
    if (count > 0) {
        source[count] = '\0';
        scan_source(spellings, source);
    }
    free(source);
    close(descriptor);
}

static bool has_suffix(text file, const char *suffix)
{
    return file.length >= strlen(suffix) &&
           !strcmp(file.bytes + file.length - strlen(suffix), suffix);
}

/* A `.py` file may be in a zip file, or have been deleted. The parts of a path name a module. */
static bool note_file(spellings *spellings, PyObject *name)
{
    text_room room;
    text file = text_of(name, &room);
    const void *key = key_of_text(file.bytes, file.length);
    if (table_get(&spellings->files, key))
        return table_get(&spellings->files, key) == &is_source_mark;
    struct stat found;
    bool exists = !stat(file.bytes, &found) && S_ISREG(found.st_mode);
    bool is_source = exists || has_suffix(file, ".py") || !strncmp(file.bytes, "<frozen ", 8);
    spellings->is_out_of_memory |=
        !table_put(&spellings->files, key, is_source ? &is_source_mark : &is_not_source_mark);
    if (is_source)
        add_parts(spellings, file.bytes, "/.< >");
    if (exists && !has_suffix(file, ".so") && found.st_size <= MOST_SOURCE_BYTES)
        read_source(spellings, file.bytes, (size_t)found.st_size);
    return is_source;
}

void spellings_note_code(spellings *spellings, const PyCodeObject *code)
{
    if (!note_file(spellings, code->co_filename))
        return;
    text_room room;
    add_parts(spellings, text_of(code->co_qualname, &room).bytes, ".");
    add_strings(spellings, code->co_names);
    add_strings(spellings, code->co_localsplusnames);
    add_strings(spellings, code->co_consts);
}

void spellings_note_module(spellings *spellings, PyObject *globals)
{
    note_file(spellings, text_look_up(globals, "__file__"));
}

bool spellings_has_file(const spellings *spellings, const char *file)
{
    return table_get(&spellings->files, key_of_text(file, strlen(file))) == &is_source_mark;
}

const char *spellings_filter(const spellings *spellings, const char *name)
{
    return has_word(spellings, name, strlen(name)) ? name : OMITTED;
}

const char *spellings_filter_parts(const spellings *spellings, const char *name, text_room *room)
{
    char *out = room->bytes, *end = room->bytes + JITLAMP_HEAP_MAX_TEXT_BYTES;
    for (size_t length; *name; name += length + (name[length] != '\0')) {
        length = strcspn(name, ".");
        bool is_spelled = has_word(spellings, name, length);
        size_t shown = is_spelled ? length : strlen(OMITTED);
        if (out + shown >= end)
            break;
        if (out > room->bytes)
            *out++ = '.';
        out = mempcpy(out, is_spelled ? name : OMITTED, shown);
    }
    *out = '\0';
    return room->bytes;
}

void spellings_release(spellings *spellings)
{
    table_release(&spellings->words);
    table_release(&spellings->files);
}
