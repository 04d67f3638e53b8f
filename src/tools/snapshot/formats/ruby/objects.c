#include "tools/snapshot/formats/ruby/objects.h"

static bool is_type(const ruby_line *line, const char *type)
{
    return !strcmp(ruby_word_of(line, WORD_TYPE), type);
}

static uint32_t type_of_parts(ruby_heap *heap, const char *opening, const char *name,
                              const char *closing)
{
    text *whole = &heap->name;
    whole->count = 0;
    bool has_memory = text_append(whole, opening, strlen(opening)) &&
                      text_append(whole, name, strlen(name)) &&
                      text_append(whole, closing, strlen(closing));
    return builder_check(&heap->builder, has_memory) ? builder_type(&heap->builder, whole->items)
                                                     : 0;
}

/* Each class is a type of its own, so that a path shows whose constant holds an object. */
static void describe_module(ruby_heap *heap, const ruby_line *line, ruby_object *object)
{
    const char *name = ruby_word_of(line, WORD_NAME);
    bool is_included = is_type(line, "ICLASS"), is_singleton = line->numbers[NUMBER_IS_SINGLETON];
    ruby_classes_add(&heap->classes, &heap->builder, line->numbers[NUMBER_ADDRESS],
                     line->numbers[NUMBER_SUPERCLASS], name, is_included || is_singleton);
    object->goes_by_class = false;
    if (is_included || is_singleton)
        object->type =
            builder_type(&heap->builder, is_included ? "(included module)" : "(singleton class)");
    else if (is_type(line, "CLASS"))
        object->type =
            name ? type_of_parts(heap, "class ", name, "") : builder_type(&heap->builder, "Class");
    else
        object->type = name ? type_of_parts(heap, "module ", name, "")
                            : builder_type(&heap->builder, "Module");
}

/* The VM's own objects: code, the variables that blocks capture, caches and so on. */
static void describe_internal(ruby_heap *heap, const ruby_line *line, ruby_object *object)
{
    const char *detail = ruby_word_of(line, WORD_DETAIL);
    object->goes_by_class = false;
    object->traits = detail && !strcmp(detail, "iseq") ? NODE_CODE : NODE_HIDDEN | NODE_OWNABLE;
    object->type = type_of_parts(heap, "(VM ", detail ? detail : "object", ")");
    /* Where other objects have their class, these have a first field. A cache's is weak. */
    if (detail && !strcmp(detail, "callcache"))
        object->class_address = 0;
}

/* An object that has no class is hidden from Ruby code, and its type is all that can be said. */
static void describe_instance(ruby_heap *heap, const ruby_line *line, ruby_object *object)
{
    const char *detail = ruby_word_of(line, WORD_DETAIL), *value = ruby_word_of(line, WORD_VALUE);
    if (!object->class_address)
        object->type =
            type_of_parts(heap, "(internal ", detail ? detail : ruby_word_of(line, WORD_TYPE), ")");
    bool has_all =
        line->numbers[NUMBER_SLOTS] == object->reference_count && !line->numbers[NUMBER_IS_SHARED];
    if (value && is_type(line, "STRING") && !heap->is_summary) {
        size_t length = strnlen(value, LONGEST_TEXT);
        object->traits = NODE_STRING;
        object->text = builder_text(&heap->builder, value, length, value[length]);
    } else if (is_type(line, "OBJECT")) {
        object->form = has_all ? REFERENCES_VARIABLES : REFERENCES_UNNAMED;
    } else if (is_type(line, "ARRAY")) {
        object->form = has_all ? REFERENCES_ELEMENTS : REFERENCES_ITEMS;
    } else if (is_type(line, "HASH")) {
        object->form = REFERENCES_ITEMS;
    }
}

void ruby_heap_keep(ruby_heap *heap, const ruby_line *line, size_t reference_count)
{
    ruby_object object = {.class_address = line->numbers[NUMBER_CLASS],
                          .size = line->numbers[NUMBER_SIZE],
                          .reference_count = (uint32_t)reference_count,
                          .type = NO_TYPE,
                          .text = NO_NAME,
                          .file = NO_NAME,
                          .line = (uint32_t)line->numbers[NUMBER_LINE],
                          .shape = (uint32_t)line->numbers[NUMBER_SHAPE],
                          .traits = NODE_OBJECT,
                          .goes_by_class = true};
    if (is_type(line, "CLASS") || is_type(line, "MODULE") || is_type(line, "ICLASS"))
        describe_module(heap, line, &object);
    else if (is_type(line, "IMEMO"))
        describe_internal(heap, line, &object);
    else
        describe_instance(heap, line, &object);
    const char *file = heap->is_summary ? NULL : ruby_word_of(line, WORD_FILE);
    if (file)
        builder_check(&heap->builder,
                      (object.file = name_set_add(&heap->files, file, strlen(file))) != NO_NAME);
    builder_check(&heap->builder, VECTOR_PUSH(&heap->objects, object) &&
                                      VECTOR_PUSH(&heap->addresses, line->numbers[NUMBER_ADDRESS]));
}

static void add_references(ruby_heap *heap, const ruby_object *object, size_t first)
{
    builder *builder = &heap->builder;
    uint32_t count = object->reference_count;
    bool has_names = object->form == REFERENCES_VARIABLES &&
                     ruby_classes_find_variables(&heap->classes, builder, object->shape, count);
    bool has_items = object->form == REFERENCES_ITEMS || object->form == REFERENCES_ELEMENTS;
    edge_kind kind = has_names ? EDGE_PROPERTY : has_items ? EDGE_ELEMENT : EDGE_HIDDEN;
    for (uint32_t at = 0; at < count; at++) {
        uint32_t name = has_names ? heap->classes.variables.items[count - 1 - at]
                        : object->form == REFERENCES_ELEMENTS ? at
                                                              : UNKNOWN_INDEX;
        builder_add_reference(builder, kind, name, heap->references.items[first + at]);
    }
}

static void add_object(ruby_heap *heap, const ruby_object *object)
{
    builder *builder = &heap->builder;
    uint32_t type = object->goes_by_class && object->class_address
                        ? ruby_classes_type_of(&heap->classes, builder, object->class_address)
                        : object->type;
    uint32_t node = builder_add_object(
        builder, object->traits, type == NO_TYPE ? builder_type(builder, "(unknown class)") : type,
        object->size);
    if (object->text != NO_NAME && !builder->failure.status)
        builder->graph->node_names.low[node] = object->text;
    if (object->file != NO_NAME)
        builder_add_location(builder, node, name_set_at(&heap->files, object->file), object->line);
}

void ruby_heap_build(ruby_heap *heap)
{
    builder *builder = &heap->builder;
    size_t count = heap->objects.count;
    if (!builder_begin(builder, heap->addresses.items, count, heap->references.count + count))
        return;
    uint32_t class_edge_name = builder_name(builder, "class");
    for (size_t at = 0, first = 0; at < count && !builder->failure.status; at++) {
        const ruby_object *object = &heap->objects.items[at];
        add_object(heap, object);
        add_references(heap, object, first);
        first += object->reference_count;
        /* The dump leaves the class out of the references. What the VM's own objects have in its
         * place need not be an object. */
        if (object->goes_by_class || builder_find(builder, object->class_address) != NO_NODE)
            builder_add_reference(builder, EDGE_INTERNAL, class_edge_name, object->class_address);
    }
}

void ruby_heap_release(ruby_heap *heap)
{
    builder_release(&heap->builder);
    ruby_classes_release(&heap->classes);
    free(heap->objects.items);
    free(heap->addresses.items);
    free(heap->references.items);
    name_set_release(&heap->files);
    free(heap->name.items);
}
