/* A dump's classes. An instance's record has only the values of its fields: first its class's own,
 * then its superclass's, and so on. The names and types come from here. */
#ifndef JITLAMP_TOOLS_SNAPSHOT_FORMATS_HPROF_CLASSES_H
#define JITLAMP_TOOLS_SNAPSHOT_FORMATS_HPROF_CLASSES_H

#include "tools/snapshot/formats/hprof/contents.h"

#define NO_CLASS UINT32_MAX

/* What the graph makes of a field. */
typedef enum field_role {
    FIELD_PLAIN,
    FIELD_REFERENT,   /* of a soft, weak, phantom or final reference */
    FIELD_DISCOVERED, /* the collector's link between references */
    FIELD_STRING_VALUE
} field_role;

typedef struct reference_field {
    uint32_t offset; /* among the class's own values */
    uint32_t name;
    field_role role;
} reference_field;

typedef struct java_class {
    uint64_t address;
    cursor body;
    uint64_t superclass_address;
    uint64_t loader;
    uint32_t type;        /* of its instances */
    uint32_t own_type;    /* of the class itself: "class java.lang.String" */
    uint32_t first_field; /* in `fields` */
    uint32_t field_count;
    uint32_t own_value_bytes;
    uint32_t next_with_fields; /* its nearest superclass that has any, or NO_CLASS */
    /* These three count its superclasses' too. */
    uint64_t value_bytes;
    uint64_t reference_count;
    bool is_final_reference;
    bool is_hidden;    /* its loader does not hold it: most are behind method handles and lambdas */
    bool is_permanent; /* it cannot be unloaded */
    enum {
        UNRESOLVED,
        RESOLVING,
        RESOLVED
    } state;
} java_class;

/* All zeros before it is filled in. */
typedef struct java_classes {
    VECTOR(java_class) list; /* in the file's order */
    VECTOR(reference_field) fields;
    map by_address; /* to a place in the list, plus one */
    map by_type;    /* likewise, for the boot loader's classes */
} java_classes;

/* A failure goes in the builder. */
void java_classes_read(java_classes *classes, hprof_contents *contents, builder *builder);
void java_classes_release(java_classes *classes);

/* These give NULL if there is no such class. The second finds only the boot loader's. */
static inline java_class *java_class_at(const java_classes *classes, uint64_t address)
{
    uint64_t number = map_get(&classes->by_address, address);
    return number ? &classes->list.items[number - 1] : NULL;
}

const java_class *java_class_named(const java_classes *classes, const builder *builder,
                                   const char *name);

typedef struct java_field {
    uint64_t name_id;
    java_type type;
    uint64_t value; /* of a static field */
} java_field;

typedef struct field_walk {
    cursor rest;
    unsigned id_size;
    uint32_t left;
    bool has_values;
} field_walk;

field_walk java_static_fields(const hprof_contents *contents, const java_class *owner);
field_walk java_instance_fields(const hprof_contents *contents, const java_class *owner);
bool java_next_field(field_walk *walk, java_field *field);

/* Each of these takes a NULL class, and is false if there is no such field. An offset is among the
 * class's own values. */
bool java_static_value(hprof_contents *contents, builder *builder, const java_class *owner,
                       const char *name, uint64_t *value);
bool java_field_offset(hprof_contents *contents, builder *builder, const java_class *owner,
                       const char *name, java_type type, uint32_t *offset);

#endif
