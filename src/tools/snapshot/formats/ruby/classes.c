#include "tools/snapshot/formats/ruby/classes.h"

#include <stdio.h>

enum {
    /* A damaged file may have a cycle of superclasses, or of shapes. */
    LONGEST_CHAIN = 1024,
    MOST_NAMELESS_SHAPES = 16
};

void ruby_classes_add(ruby_classes *classes, builder *builder, uint64_t address,
                      uint64_t superclass, const char *name, bool is_proxy)
{
    ruby_class added = {superclass, name ? builder_name(builder, name) : NO_NAME, is_proxy,
                        NO_TYPE};
    builder_check(builder, VECTOR_PUSH(&classes->list, added) &&
                               map_put(&classes->by_address, address, classes->list.count));
}

void ruby_classes_add_shape(ruby_classes *classes, builder *builder, uint64_t id, uint64_t parent,
                            const char *name)
{
    ruby_shape added = {parent, name ? builder_name(builder, name) : NO_NAME};
    builder_check(builder, VECTOR_PUSH(&classes->shapes, added) &&
                               map_put(&classes->shapes_by_id, id, classes->shapes.count));
}

static ruby_class *class_at(const ruby_classes *classes, uint64_t address)
{
    uint64_t number = map_get(&classes->by_address, address);
    return number ? &classes->list.items[number - 1] : NULL;
}

static uint32_t find_type(const ruby_classes *classes, builder *builder, const ruby_class *each)
{
    bool is_anonymous = false;
    for (int steps = 0; each && (each->is_proxy || each->name == NO_NAME); steps++) {
        is_anonymous |= !each->is_proxy;
        each = steps < LONGEST_CHAIN ? class_at(classes, each->superclass) : NULL;
    }
    if (!each || builder->failure.status)
        return builder_type(builder, "(anonymous class)");
    char *name;
    if (!builder_check(builder, asprintf(&name, is_anonymous ? "(anonymous subclass of %s)" : "%s",
                                         string_at(&builder->graph->strings, each->name)) >= 0))
        return 0;
    uint32_t type = builder_type(builder, name);
    free(name);
    return type;
}

uint32_t ruby_classes_type_of(ruby_classes *classes, builder *builder, uint64_t address)
{
    ruby_class *found = class_at(classes, address);
    if (found && found->type == NO_TYPE)
        found->type = find_type(classes, builder, found);
    return found ? found->type : NO_TYPE;
}

/* A root shape names no parent, which reads as 0, or in some versions the largest id. */
bool ruby_classes_find_variables(ruby_classes *classes, builder *builder, uint64_t shape,
                                 size_t count)
{
    classes->variables.count = 0;
    for (size_t steps = 0; shape && shape != UINT32_MAX; steps++) {
        uint64_t number = map_get(&classes->shapes_by_id, shape);
        if (!number || steps > 2 * count + MOST_NAMELESS_SHAPES)
            return false;
        ruby_shape each = classes->shapes.items[number - 1];
        if (each.name != NO_NAME &&
            !builder_check(builder, VECTOR_PUSH(&classes->variables, each.name)))
            return false;
        shape = each.parent;
    }
    return classes->variables.count == count;
}

void ruby_classes_release(ruby_classes *classes)
{
    free(classes->list.items);
    free(classes->shapes.items);
    free(classes->variables.items);
    map_release(&classes->by_address);
    map_release(&classes->shapes_by_id);
}
