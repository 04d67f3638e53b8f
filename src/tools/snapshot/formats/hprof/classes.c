#include "tools/snapshot/formats/hprof/classes.h"

#include "base/status.h"

#include <stdio.h>

field_walk java_static_fields(const hprof_contents *contents, const java_class *owner)
{
    field_walk walk = {.rest = owner->body, .id_size = contents->id_size, .has_values = true};
    hprof_skip_to_statics(&walk.rest, walk.id_size);
    walk.left = (uint32_t)cursor_number(&walk.rest, 2);
    return walk;
}

field_walk java_instance_fields(const hprof_contents *contents, const java_class *owner)
{
    field_walk walk = java_static_fields(contents, owner);
    for (java_field field; java_next_field(&walk, &field);)
        continue;
    walk.left = (uint32_t)cursor_number(&walk.rest, 2);
    walk.has_values = false;
    return walk;
}

bool java_next_field(field_walk *walk, java_field *field)
{
    if (!walk->left)
        return false;
    walk->left--;
    field->name_id = cursor_number(&walk->rest, walk->id_size);
    field->type = hprof_take_type(&walk->rest);
    field->value = walk->has_values
                       ? cursor_number(&walk->rest, java_type_size(field->type, walk->id_size))
                       : 0;
    return !walk->rest.fault;
}

bool java_static_value(hprof_contents *contents, builder *builder, const java_class *owner,
                       const char *name, uint64_t *value)
{
    field_walk walk = owner ? java_static_fields(contents, owner) : (field_walk){0};
    for (java_field field; java_next_field(&walk, &field);) {
        if (!strcmp(hprof_string(contents, builder, field.name_id), name)) {
            *value = field.value;
            return true;
        }
    }
    return false;
}

bool java_field_offset(hprof_contents *contents, builder *builder, const java_class *owner,
                       const char *name, java_type type, uint32_t *offset)
{
    field_walk walk = owner ? java_instance_fields(contents, owner) : (field_walk){0};
    *offset = 0;
    for (java_field field; java_next_field(&walk, &field);) {
        if (field.type == type && !strcmp(hprof_string(contents, builder, field.name_id), name))
            return true;
        *offset += java_type_size(field.type, contents->id_size);
    }
    return false;
}

const java_class *java_class_named(const java_classes *classes, const builder *builder,
                                   const char *name)
{
    uint64_t number =
        map_get(&classes->by_type, name_set_find(&builder->types, name, strlen(name)));
    return number ? &classes->list.items[number - 1] : NULL;
}

static field_role role_of(const char *class_name, const char *field_name)
{
    if (!strcmp(class_name, "java.lang.ref.Reference"))
        return !strcmp(field_name, "referent")     ? FIELD_REFERENT
               : !strcmp(field_name, "discovered") ? FIELD_DISCOVERED
                                                   : FIELD_PLAIN;
    bool is_value = !strcmp(class_name, "java.lang.String") && !strcmp(field_name, "value");
    return is_value ? FIELD_STRING_VALUE : FIELD_PLAIN;
}

static void read_fields(java_classes *classes, hprof_contents *contents, builder *builder,
                        java_class *owner, const char *class_name)
{
    owner->first_field = (uint32_t)classes->fields.count;
    field_walk walk = java_instance_fields(contents, owner);
    for (java_field field; java_next_field(&walk, &field);) {
        if (field.type == JAVA_OBJECT) {
            const char *name = hprof_string(contents, builder, field.name_id);
            reference_field each = {owner->own_value_bytes, builder_name(builder, name),
                                    role_of(class_name, name)};
            owner->field_count += builder_check(builder, VECTOR_PUSH(&classes->fields, each));
        }
        owner->own_value_bytes += java_type_size(field.type, contents->id_size);
    }
}

static void read_class(java_classes *classes, hprof_contents *contents, builder *builder,
                       class_record record)
{
    java_class read = {
        .address = record.address, .body = record.body, .next_with_fields = NO_CLASS};
    cursor_skip(&record.body, 4);
    read.superclass_address = cursor_number(&record.body, contents->id_size);
    read.loader = cursor_number(&record.body, contents->id_size);
    char *own_name;
    const char *name =
        hprof_class_name(contents, builder, &contents->classes_by_address, read.address);
    if (!builder_check(builder, asprintf(&own_name, "class %s", name) >= 0))
        return;
    name = own_name + strlen("class ");
    read.type = builder_type(builder, name);
    read.own_type = builder_type(builder, own_name);
    read.is_final_reference = !strcmp(name, "java.lang.ref.FinalReference");
    read.is_hidden = strstr(name, "+0x");
    read_fields(classes, contents, builder, &read, name);
    free(own_name);
    builder_check(builder,
                  VECTOR_PUSH(&classes->list, read) &&
                      map_put(&classes->by_address, read.address, classes->list.count) &&
                      (read.loader || map_put(&classes->by_type, read.type, classes->list.count)));
}

static void inherit(java_classes *classes, java_class *heir)
{
    const java_class *superclass = java_class_at(classes, heir->superclass_address);
    heir->value_bytes = heir->own_value_bytes;
    heir->reference_count = heir->field_count;
    heir->state = RESOLVED;
    if (!superclass)
        return;
    heir->value_bytes += superclass->value_bytes;
    heir->reference_count += superclass->reference_count;
    heir->is_final_reference |= superclass->is_final_reference;
    heir->next_with_fields = superclass->own_value_bytes
                                 ? (uint32_t)(superclass - classes->list.items)
                                 : superclass->next_with_fields;
}

/* A superclass may come later in the file, so each class first climbs to one that is resolved. */
static void resolve_superclasses(java_classes *classes, builder *builder)
{
    VECTOR(java_class *) chain = {0};
    for (size_t at = 0; at < classes->list.count && !builder->failure.status; at++) {
        java_class *each = &classes->list.items[at];
        for (; each && each->state == UNRESOLVED;
             each = java_class_at(classes, each->superclass_address)) {
            each->state = RESOLVING;
            builder_check(builder, VECTOR_PUSH(&chain, each));
        }
        if (each && each->state == RESOLVING)
            (void)FAIL(&builder->failure, JITLAMP_ERROR_BAD_FILE,
                       "%s is damaged: a class is its own superclass", builder->path);
        while (chain.count && !builder->failure.status)
            inherit(classes, chain.items[--chain.count]);
    }
    free((void *)chain.items);
}

/* A class lives as long as its loader, and the JVM never lets go of its own loaders. */
static void find_permanent(java_classes *classes, hprof_contents *contents, builder *builder)
{
    static const char *const holders[][2] = {
        {"java.lang.ClassLoader", "scl"},
        {"jdk.internal.loader.ClassLoaders", "APP_LOADER"},
        {"jdk.internal.loader.ClassLoaders", "PLATFORM_LOADER"}};
    for (size_t holder = 0; holder < sizeof holders / sizeof *holders; holder++) {
        uint64_t loader = 0;
        java_static_value(contents, builder, java_class_named(classes, builder, holders[holder][0]),
                          holders[holder][1], &loader);
        for (size_t at = 0; at < classes->list.count; at++) {
            java_class *each = &classes->list.items[at];
            each->is_permanent |= !each->is_hidden && (!each->loader || each->loader == loader);
        }
    }
}

void java_classes_read(java_classes *classes, hprof_contents *contents, builder *builder)
{
    for (size_t at = 0; at < contents->classes.count && !builder->failure.status; at++)
        read_class(classes, contents, builder, contents->classes.items[at]);
    resolve_superclasses(classes, builder);
    find_permanent(classes, contents, builder);
}

void java_classes_release(java_classes *classes)
{
    free(classes->list.items);
    free(classes->fields.items);
    map_release(&classes->by_address);
    map_release(&classes->by_type);
}
