/* What the first walk over an hprof file gathers. Records may refer to later ones, so nothing is
 * interpreted until it is over. The cursors point into the file. */
#ifndef JITLAMP_TOOLS_SNAPSHOT_FORMATS_HPROF_CONTENTS_H
#define JITLAMP_TOOLS_SNAPSHOT_FORMATS_HPROF_CONTENTS_H

#include "tools/snapshot/formats/builder.h"
#include "tools/snapshot/formats/hprof/records.h"

typedef struct class_record {
    uint64_t address;
    cursor body;
} class_record;

typedef struct root_record {
    hprof_tag tag;
    uint64_t address;
    cursor body;
} root_record;

/* All zeros before it is filled in. */
typedef struct hprof_contents {
    const input *input;
    unsigned id_size;
    /* Each of these leads to the offset of a record's body. */
    map strings;            /* from an id */
    map classes_by_address; /* to HPROF_LOAD_CLASS, which has the class's name */
    map classes_by_serial;
    map frames; /* from an id */
    map traces; /* from a serial number */
    VECTOR(class_record) classes;
    VECTOR(root_record) roots;
    uint64_t *addresses; /* of the classes, instances and arrays, in the file's order */
    size_t address_count;
    uint64_t most_references;
    text name; /* see hprof_string */
} hprof_contents;

/* Runs the walk to its end. False when memory has run out. */
bool hprof_contents_gather(hprof_contents *contents, hprof_walk *walk);
void hprof_contents_release_addresses(hprof_contents *contents);
void hprof_contents_release(hprof_contents *contents);

/* The body of the record that one of the maps has for `key`. If there is none, it reads as zeros.
 */
cursor hprof_find(const hprof_contents *contents, const map *records, uint64_t key);

/* Each of these gives text that lasts until the next call of any of them, and "?" for what the file
 * lacks. A class's name is as in Java's source: java.lang.String[]. */
const char *hprof_string(hprof_contents *contents, builder *builder, uint64_t id);
const char *hprof_class_name(hprof_contents *contents, builder *builder, const map *classes,
                             uint64_t key);

/* NULL if it is not a primitive type. */
const char *java_type_name(java_type type);

#endif
