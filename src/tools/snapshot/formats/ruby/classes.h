/* The class that a Ruby object goes by, and the names of its instance variables. An object's line
 * points to its singleton class if it has one, and the modules that a class includes stand between
 * it and its superclass, so the class is the first one up that chain which is neither. */
#ifndef JITLAMP_TOOLS_SNAPSHOT_FORMATS_RUBY_CLASSES_H
#define JITLAMP_TOOLS_SNAPSHOT_FORMATS_RUBY_CLASSES_H

#include "tools/snapshot/formats/builder.h"

#define NO_TYPE UINT32_MAX

typedef struct ruby_class {
    uint64_t superclass;
    uint32_t name; /* one of the graph's strings, or NO_NAME */
    bool is_proxy; /* a singleton class, or one that stands for an included module */
    uint32_t type; /* of its instances, or NO_TYPE until that is asked for */
} ruby_class;

/* Since Ruby 3.2, an object has a shape: its parent's instance variables, and at most one more. */
typedef struct ruby_shape {
    uint64_t parent;
    uint32_t name; /* one of the graph's strings, or NO_NAME if it adds no variable */
} ruby_shape;

/* All zeros is an empty set. */
typedef struct ruby_classes {
    VECTOR(ruby_class) list;
    map by_address; /* to a place in the list, plus one */
    VECTOR(ruby_shape) shapes;
    map shapes_by_id;           /* likewise */
    VECTOR(uint32_t) variables; /* see ruby_classes_find_variables */
} ruby_classes;

/* `name` may be NULL. A failure of any of these goes in the builder. */
void ruby_classes_add(ruby_classes *classes, builder *builder, uint64_t address,
                      uint64_t superclass, const char *name, bool is_proxy);
void ruby_classes_add_shape(ruby_classes *classes, builder *builder, uint64_t id, uint64_t parent,
                            const char *name);

/* The type of an instance of the class at `address`, or NO_TYPE if there is no such class. */
uint32_t ruby_classes_type_of(ruby_classes *classes, builder *builder, uint64_t address);
/* Whether the shape has just `count` variables. If so, `variables` has their names, last first. */
bool ruby_classes_find_variables(ruby_classes *classes, builder *builder, uint64_t shape,
                                 size_t count);

void ruby_classes_release(ruby_classes *classes);

#endif
