#include "tools/snapshot/formats/hprof/contents.h"

enum {
    /* A class file gives a name's length in 16 bits, and an array at most 255 dimensions. */
    LONGEST_NAME = UINT16_MAX,
    MOST_DIMENSIONS = 255,
    SMALLEST_OBJECT = 14 /* the record of an empty array, with an id of 4 bytes */
};

static bool note_record(hprof_contents *contents, map *records, cursor body, unsigned skipped,
                        unsigned key_size)
{
    uint64_t offset = (uint64_t)(body.at - contents->input->data);
    cursor_skip(&body, skipped);
    uint64_t key = cursor_number(&body, key_size);
    return body.fault || map_put(records, key, offset);
}

static inline void note_object(hprof_contents *contents, const hprof_record *record,
                               uint64_t references)
{
    contents->most_references += references;
    contents->addresses[contents->address_count++] = record->address;
}

static bool gather_record(hprof_contents *contents, const hprof_record *record)
{
    unsigned id_size = contents->id_size;
    switch (record->tag) {
    case HPROF_INSTANCE:
    case HPROF_OBJECT_ARRAY: /* each may also refer to its class */
        note_object(contents, record, (cursor_left(&record->body) >> __builtin_ctz(id_size)) + 1);
        return true;
    case HPROF_PRIMITIVE_ARRAY:
        note_object(contents, record, 0);
        return true;
    case HPROF_CLASS:
        note_object(contents, record, cursor_left(&record->body) / id_size);
        return VECTOR_PUSH(&contents->classes, (class_record){record->address, record->body});
    case HPROF_UTF8:
        return note_record(contents, &contents->strings, record->body, 0, id_size);
    case HPROF_LOAD_CLASS:
        return note_record(contents, &contents->classes_by_serial, record->body, 0, 4) &&
               note_record(contents, &contents->classes_by_address, record->body, 4, id_size);
    case HPROF_FRAME:
        return note_record(contents, &contents->frames, record->body, 0, id_size);
    case HPROF_TRACE:
        return note_record(contents, &contents->traces, record->body, 0, 4);
    default:
        return !(record->tag & HPROF_IN_HEAP) ||
               VECTOR_PUSH(&contents->roots,
                           (root_record){record->tag, record->address, record->body});
    }
}

bool hprof_contents_gather(hprof_contents *contents, hprof_walk *walk)
{
    contents->input = walk->input;
    contents->id_size = walk->id_size;
    if (!COLUMN_CREATE(contents->addresses, walk->input->size / SMALLEST_OBJECT))
        return false;
    for (hprof_record record; hprof_walk_next(walk, &record);)
        if (!gather_record(contents, &record))
            return false;
    return true;
}

void hprof_contents_release_addresses(hprof_contents *contents)
{
    if (contents->addresses)
        COLUMN_RELEASE(contents->addresses, contents->input->size / SMALLEST_OBJECT);
}

void hprof_contents_release(hprof_contents *contents)
{
    map_release(&contents->strings);
    map_release(&contents->classes_by_address);
    map_release(&contents->classes_by_serial);
    map_release(&contents->frames);
    map_release(&contents->traces);
    free(contents->classes.items);
    free(contents->roots.items);
    hprof_contents_release_addresses(contents);
    free(contents->name.items);
}

/* A record's length comes just before its body. */
cursor hprof_find(const hprof_contents *contents, const map *records, uint64_t key)
{
    uint64_t offset = map_get(records, key);
    cursor rest = input_cursor(contents->input);
    rest.is_big_endian = true;
    cursor_skip(&rest, offset);
    return cursor_take(&rest, offset ? hprof_id_at(rest.at - 4, 4) : 0);
}

/* Java's "modified UTF-8" has UTF-16's code units, each in one to three bytes. */
static uint32_t take_code_unit(cursor *bytes)
{
    uint32_t unit = cursor_byte(bytes);
    int more = (unit >= 0xc0) + (unit >= 0xe0);
    for (unit &= more ? 0x3fU >> more : 0xff; more; more--)
        unit = unit << 6 | (cursor_byte(bytes) & 0x3f);
    return unit;
}

static cursor find_string(const hprof_contents *contents, uint64_t id)
{
    cursor bytes = hprof_find(contents, &contents->strings, id);
    cursor_skip(&bytes, contents->id_size);
    return cursor_take(&bytes,
                       cursor_left(&bytes) < LONGEST_NAME ? cursor_left(&bytes) : LONGEST_NAME);
}

static const char *decode(hprof_contents *contents, builder *builder, cursor bytes)
{
    text *name = &contents->name;
    name->count = 0;
    if (!builder_check(builder, VECTOR_RESERVE(name, (cursor_left(&bytes) + 1) * CODE_UNIT_ROOM)))
        return "?";
    if (bytes.fault)
        name->items[name->count++] = '?';
    while (cursor_left(&bytes))
        string_put_code_unit(name, 0, take_code_unit(&bytes));
    name->items[name->count] = 0;
    return name->items;
}

const char *hprof_string(hprof_contents *contents, builder *builder, uint64_t id)
{
    return decode(contents, builder, find_string(contents, id));
}

const char *java_type_name(java_type type)
{
    static const char *const names[JAVA_TYPE_LIMIT] = {
        [JAVA_BOOLEAN] = "boolean", [JAVA_CHAR] = "char", [JAVA_FLOAT] = "float",
        [JAVA_DOUBLE] = "double",   [JAVA_BYTE] = "byte", [JAVA_SHORT] = "short",
        [JAVA_INT] = "int",         [JAVA_LONG] = "long"};
    return type < JAVA_TYPE_LIMIT ? names[type] : NULL;
}

/* An array's element is a letter for a primitive type, or else L, a class and a semicolon. */
static cursor element_name(cursor descriptor)
{
    static const char letters[] = "ZCFDBSIJ"; /* in the order of java_type */
    size_t size = cursor_left(&descriptor);
    const char *letter = size == 1 && *descriptor.at ? strchr(letters, *descriptor.at) : NULL;
    if (letter) {
        const char *name = java_type_name(JAVA_BOOLEAN + (java_type)(letter - letters));
        return (cursor){(const uint8_t *)name, (const uint8_t *)name + strlen(name), NULL, true};
    }
    if (size >= 2 && *descriptor.at == 'L' && descriptor.end[-1] == ';')
        return (cursor){descriptor.at + 1, descriptor.end - 1, NULL, true};
    return descriptor;
}

const char *hprof_class_name(hprof_contents *contents, builder *builder, const map *classes,
                             uint64_t key)
{
    cursor record = hprof_find(contents, classes, key);
    cursor_skip(&record, 4 + contents->id_size + 4);
    cursor bytes = find_string(contents, cursor_number(&record, contents->id_size));
    size_t dimensions = 0;
    for (; cursor_left(&bytes) && *bytes.at == '[' && dimensions < MOST_DIMENSIONS; bytes.at++)
        dimensions++;
    decode(contents, builder, dimensions ? element_name(bytes) : bytes);
    text *name = &contents->name;
    for (size_t at = 0; at < name->count; at++)
        if (name->items[at] == '/')
            name->items[at] = '.';
    while (dimensions--)
        builder_check(builder, text_append(name, "[]", 2));
    return builder->failure.status ? "?" : name->items;
}
