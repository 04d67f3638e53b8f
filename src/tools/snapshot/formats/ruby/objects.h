/* A line may refer to later ones, so each object is kept in a short form until all have been read.
 *
 * The dump lists an object's references without names, and leaves out nil, small numbers and the
 * like. So a reference gets an index or a variable's name only if none of its object's was left
 * out. */
#ifndef JITLAMP_TOOLS_SNAPSHOT_FORMATS_RUBY_OBJECTS_H
#define JITLAMP_TOOLS_SNAPSHOT_FORMATS_RUBY_OBJECTS_H

#include "tools/snapshot/formats/ruby/classes.h"
#include "tools/snapshot/formats/ruby/lines.h"

typedef enum reference_form {
    REFERENCES_UNNAMED,
    REFERENCES_ITEMS, /* of a collection, at unknown places */
    REFERENCES_ELEMENTS,
    REFERENCES_VARIABLES
} reference_form;

typedef struct ruby_object {
    uint64_t class_address;
    uint64_t size;
    uint32_t reference_count;
    uint32_t type; /* unless its class gives one */
    uint32_t text; /* of a string, or NO_NAME */
    uint32_t file; /* in `files`, or NO_NAME */
    uint32_t line;
    uint32_t shape;
    uint8_t traits;
    uint8_t form; /* a reference_form */
    bool goes_by_class;
} ruby_object;

/* Set the builder's fields and `is_summary`, and leave the rest zero. */
typedef struct ruby_heap {
    builder builder;
    bool is_summary;
    ruby_classes classes;
    VECTOR(ruby_object) objects;
    address_list addresses;  /* by object */
    address_list references; /* of all the objects, in their order */
    name_set files;
    text name;
} ruby_heap;

/* The line's references are the last `reference_count`. A failure of these goes in the builder. */
void ruby_heap_keep(ruby_heap *heap, const ruby_line *line, size_t reference_count);
void ruby_heap_build(ruby_heap *heap);
void ruby_heap_release(ruby_heap *heap);

#endif
