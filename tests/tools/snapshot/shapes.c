/* Writes a snapshot of a given shape and size to standard output, in node's layout, for the tests
 * and benchmarks of growth. It stores nothing, so the file may be larger than memory.
 * Usage: shapes SHAPE ITEMS, or `shapes` alone for the names. */
#include <inttypes.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* The root, the global object and a table come first. Then each item has two nodes. */
enum {
    ROOT,
    GLOBAL,
    TABLE,
    FIRST_ITEM
};

enum {
    NODE_FIELDS = 7,
    TYPE_OBJECT = 3,
    TYPE_SYNTHETIC = 9,
    ELEMENT = 1,
    PROPERTY = 2,
    INTERNAL = 3,
    SHORTCUT = 5
};

/* In the order of `strings`. After them comes one for each item, in a shape that asks for it. */
enum {
    EMPTY,
    NAME_GLOBAL,
    NAME_TABLE,
    NAME_ITEM,
    NAME_PAYLOAD,
    NAME_OBJECT,
    FIELD_TABLE,
    FIELD_NEXT,
    FIELD_OTHER,
    FIELD_PAYLOAD,
    FIRST_OWN
};
static const char strings[] = "\"\",\"global\",\"Table\",\"Item\",\"Payload\",\"Object\",\"table\","
                              "\"next\",\"other\",\"payload\"";

typedef enum shape {
    ARRAY,
    LIST,
    DOUBLY_LINKED,
    LIST_AND_ARRAY, /* plain Semi-NCA's quadratic case: the payloads are also in the table */
    LADDER,         /* two chains with rungs both ways */
    TREE,
    RANDOM,
    WEAK_MAP,
    DICTIONARY, /* plain objects, each with a property that no other has */
    CLASSES,    /* a class for each item */
    GARBAGE,    /* cycles that nothing reaches */
    SHAPE_COUNT
} shape;
static const char *const names[SHAPE_COUNT] = {
    "array",  "list",     "doubly-linked", "list-and-array", "ladder", "tree",
    "random", "weak-map", "dictionary",    "classes",        "garbage"};

typedef struct writer {
    shape shape;
    uint64_t items;
    bool is_printing_edges;
    uint64_t edges;
    bool is_first;
} writer;

static void print_record(writer *writer, const uint64_t *numbers, size_t count)
{
    char line[NODE_FIELDS * 21 + 1], *end = line + sizeof line, *at = end;
    for (*--at = '\n'; count--; *--at = ',') {
        uint64_t number = numbers[count];
        do
            *--at = (char)('0' + number % 10);
        while (number /= 10);
    }
    at += writer->is_first;
    writer->is_first = false;
    fwrite_unlocked(at, 1, (size_t)(end - at), stdout);
}

static void link_to(writer *writer, uint64_t type, uint64_t name, uint64_t node)
{
    writer->edges++;
    if (writer->is_printing_edges)
        print_record(writer, (uint64_t[]){type, name, node * NODE_FIELDS}, 3);
}

static uint64_t item_node(uint64_t item)
{
    return FIRST_ITEM + 2 * item;
}

static uint64_t scramble(uint64_t number)
{
    number = (number + 1) * 0x9e3779b97f4a7c15;
    number = (number ^ number >> 31) * 0xd6e8feb86659fd93;
    return number ^ number >> 32;
}

static void link_table(writer *writer)
{
    shape shape = writer->shape;
    bool has_items = shape == ARRAY || shape == WEAK_MAP || shape == DICTIONARY || shape == CLASSES;
    if (!has_items && shape != GARBAGE)
        link_to(writer, PROPERTY, FIELD_NEXT, item_node(0));
    for (uint64_t item = 0; item < writer->items; item++) {
        if (has_items || shape == LIST_AND_ARRAY)
            link_to(writer, ELEMENT, item, item_node(item) + !has_items);
        if (shape == WEAK_MAP)
            link_to(writer, INTERNAL, FIRST_OWN + item, item_node(item) + 1);
    }
}

static void link_item(writer *writer, uint64_t item)
{
    shape shape = writer->shape;
    uint64_t next = shape == TREE ? 2 * item + 1 : item + 1;
    bool is_chained = shape >= LIST && shape <= RANDOM;
    if (is_chained && next < writer->items)
        link_to(writer, PROPERTY, FIELD_NEXT, item_node(next));
    if (shape == TREE && next + 1 < writer->items)
        link_to(writer, PROPERTY, FIELD_OTHER, item_node(next + 1));
    if (shape == DOUBLY_LINKED && item)
        link_to(writer, PROPERTY, FIELD_OTHER, item_node(item - 1));
    link_to(writer, shape == WEAK_MAP ? INTERNAL : PROPERTY,
            shape == WEAK_MAP || shape == DICTIONARY ? FIRST_OWN + item : FIELD_PAYLOAD,
            item_node(item) + 1);
}

static void link_payload(writer *writer, uint64_t item)
{
    shape shape = writer->shape;
    if (shape == LADDER && item + 1 < writer->items)
        link_to(writer, PROPERTY, FIELD_NEXT, item_node(item + 1) + 1);
    if (shape == LADDER || shape == GARBAGE)
        link_to(writer, PROPERTY, FIELD_OTHER, item_node(item));
    for (uint64_t at = 0; shape == RANDOM && at < 2; at++)
        link_to(writer, ELEMENT, at, FIRST_ITEM + scramble(2 * item + at) % (2 * writer->items));
}

/* Returns how many edges the node has. */
static uint64_t link_node(writer *writer, uint64_t node)
{
    uint64_t before = writer->edges;
    if (node == ROOT)
        link_to(writer, SHORTCUT, NAME_GLOBAL, GLOBAL);
    else if (node == GLOBAL)
        link_to(writer, PROPERTY, FIELD_TABLE, TABLE);
    else if (node == TABLE)
        link_table(writer);
    else
        ((node - FIRST_ITEM) % 2 ? link_payload : link_item)(writer, (node - FIRST_ITEM) / 2);
    return writer->edges - before;
}

static uint64_t name_of(const writer *writer, uint64_t node)
{
    if (node < FIRST_ITEM)
        return node;
    if ((node - FIRST_ITEM) % 2)
        return NAME_PAYLOAD;
    return writer->shape == CLASSES      ? FIRST_OWN + (node - FIRST_ITEM) / 2
           : writer->shape == DICTIONARY ? NAME_OBJECT
                                         : NAME_ITEM;
}

static void print_strings(const writer *writer)
{
    printf("],\n\"locations\":[],\n\"strings\":[%s", strings);
    for (uint64_t item = 0; item < writer->items; item++) {
        if (writer->shape == WEAK_MAP)
            printf(",\n\"1 / part of key (Item @%" PRIu64 ") -> value (Payload @%" PRIu64
                   ") pair in WeakMap (table @%d)\"",
                   2 * item_node(item) + 1, 2 * item_node(item) + 3, 2 * TABLE + 1);
        else if (writer->shape == DICTIONARY || writer->shape == CLASSES)
            printf(",\n\"name%" PRIu64 "\"", item);
    }
    puts("]}");
}

static void print_snapshot(writer *writer)
{
    uint64_t nodes = item_node(writer->items);
    for (uint64_t node = 0; node < nodes; node++)
        link_node(writer, node);
    printf(
        "{\"snapshot\":{\"meta\":{\"node_fields\":[\"type\",\"name\",\"id\",\"self_size\","
        "\"edge_count\",\"trace_node_id\",\"detachedness\"],\"node_types\":[[\"hidden\",\"array\","
        "\"string\",\"object\",\"code\",\"closure\",\"regexp\",\"number\",\"native\",\"synthetic\"]"
        "],"
        "\"edge_fields\":[\"type\",\"name_or_index\",\"to_node\"],\"edge_types\":[[\"context\","
        "\"element\",\"property\",\"internal\",\"hidden\",\"shortcut\",\"weak\"]]},"
        "\"node_count\":%" PRIu64 ",\"edge_count\":%" PRIu64 "},\n\"nodes\":[",
        nodes, writer->edges);
    writer->is_first = true;
    for (uint64_t node = 0; node < nodes; node++)
        print_record(writer,
                     (uint64_t[]){node ? TYPE_OBJECT : TYPE_SYNTHETIC, name_of(writer, node),
                                  2 * node + 1, node ? 40 : 0, link_node(writer, node), 0, 0},
                     NODE_FIELDS);
    fputs("],\n\"edges\":[", stdout);
    writer->is_first = writer->is_printing_edges = true;
    for (uint64_t node = 0; node < nodes; node++)
        link_node(writer, node);
    print_strings(writer);
}

int main(int argc, char **argv)
{
    for (shape shape = ARRAY; shape < SHAPE_COUNT; shape++) {
        if (argc == 1)
            puts(names[shape]);
        if (argc != 3 || strcmp(argv[1], names[shape]) != 0)
            continue;
        writer writer = {.shape = shape, .items = strtoull(argv[2], NULL, 10)};
        print_snapshot(&writer);
        return fflush(stdout) || ferror(stdout);
    }
    return argc == 1 ? 0 : 2;
}
