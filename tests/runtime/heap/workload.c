/* Builds a heap of some shape, writes it, and prints what that cost as JSON.
 * Usage: workload SHAPE OBJECTS pages|word|fork PATH
 *
 * It describes objects as a runtime with V8's layout would: each has a map and a prototype, names
 * the slots that its class knows, and then visits every slot. */
#include "support/allocator.h"
#include "support/random.h"
#include "support/require.h"

#include <jitlamp/heap.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

typedef enum layout {
    SLOTS,
    STRING,
    TABLE,   /* a string and a value for each entry */
    WEAK_MAP /* a key and a value */
} layout;

typedef struct object {
    uint32_t word;
    uint32_t count; /* of slots, or of a string's bytes */
    const struct class *class;
    struct object *slots[];
} object;

typedef struct class
{
    const char *name;
    layout layout;
    const char *fields[4];
    object *map;
    object *prototype;
} class;

static class system_class = {.name = "system / Map"};
static class array_class = {.name = "Array"};
static class string_class = {.layout = STRING};
static class table_class = {.name = "Table", .layout = TABLE};
static class weak_map_class = {.name = "WeakMap", .layout = WEAK_MAP};
static class record_class = {.name = "Record", .fields = {"name", "peer", "detail"}};
static class detail_class = {.name = "Detail", .fields = {"owner"}};
static class node_class = {.name = "Node", .fields = {"left", "right"}};

static object *held[2];
static size_t object_count;
static uint64_t seed = 1;

static object *allocate(const class *class, size_t count)
{
    object *made = calloc(1, sizeof *made + (class->layout == STRING ? count + 1 : 8 * count));
    REQUIRE(made);
    *made = (object){.count = (uint32_t)count, .class = class};
    object_count++;
    return made;
}

static object *make_string(size_t number)
{
    char text[32];
    size_t length = (size_t)snprintf(text, sizeof text, "user-%zu", number);
    object *string = allocate(&string_class, length);
    memcpy((char *)string->slots, text, length);
    return string;
}

static object *make_node(object *left, object *right)
{
    object *node = allocate(&node_class, 2);
    node->slots[0] = left;
    node->slots[1] = right;
    return node;
}

/* bench/heap_records.js makes the same graph. */
static object *records(size_t count)
{
    object *all = allocate(&array_class, count / 3);
    for (size_t at = 0; at < all->count; at++) {
        object *record = all->slots[at] = allocate(&record_class, 3);
        record->slots[0] = make_string(at);
        record->slots[1] = all->slots[random_below(&seed, at + 1)];
        record->slots[2] = allocate(&detail_class, 1);
        record->slots[2]->slots[0] = record;
    }
    return all;
}

static object *list(size_t count)
{
    object *head = NULL;
    while (count--)
        head = make_node(head, NULL);
    return head;
}

static object *wide(size_t count)
{
    object *all = allocate(&array_class, count);
    for (size_t at = 0; at < count; at++)
        all->slots[at] = make_node(NULL, NULL);
    return all;
}

/* The array that lists them is no part of the heap. */
static object **unheld_nodes(size_t count)
{
    static object *all;
    all = wide(count);
    object_count--;
    return all->slots;
}

static object *tree(size_t count)
{
    object **nodes = unheld_nodes(count);
    for (size_t at = 1; at < count; at++)
        nodes[(at - 1) / 2]->slots[(at - 1) % 2] = nodes[at];
    return nodes[0];
}

/* A list in which each node also refers to any other. */
static object *tangle(size_t count)
{
    object **nodes = unheld_nodes(count);
    for (size_t at = 0; at < count; at++) {
        nodes[at]->slots[0] = nodes[(at + 1) % count];
        nodes[at]->slots[1] = nodes[random_below(&seed, count)];
    }
    return nodes[0];
}

static object *table(size_t count)
{
    object *table = allocate(&table_class, count / 2 * 2);
    for (size_t at = 0; at < table->count; at += 2) {
        table->slots[at] = make_string(at);
        table->slots[at + 1] = make_node(NULL, NULL);
    }
    return table;
}

/* Each value holds the next key, which is the slow case for a collector. */
static object *weak_map(size_t count)
{
    object *map = allocate(&weak_map_class, count / 2 * 2);
    for (size_t at = 0; at < map->count; at += 2) {
        map->slots[at + 1] = make_node(held[1], NULL);
        map->slots[at] = held[1] = make_node(NULL, NULL);
    }
    return map;
}

/* V8's case: one huge object, and then small ones. */
static object *huge(size_t count)
{
    (void)count;
    object *array = allocate(&array_class, 1000000);
    for (size_t at = 0; at < array->count; at++)
        array->slots[at] = array;
    return array;
}

static object *huge_then_list(size_t count)
{
    object *first = huge(0);
    held[1] = list(count);
    return first;
}

static const struct {
    const char *name;
    object *(*build)(size_t count);
} shapes[] = {
    {"records", records},   {"list", list},     {"wide", wide},
    {"tree", tree},         {"tangle", tangle}, {"table", table},
    {"weak-map", weak_map}, {"huge", huge},     {"huge-then-list", huge_then_list},
};

static void describe_slots(jitlamp_heap_writer *writer, const object *self)
{
    const char *const *fields = self->class->fields;
    for (uint32_t at = 0; fields[at]; at++)
        jitlamp_heap_slot(writer, JITLAMP_HEAP_PROPERTY, fields[at], at, self->slots[at]);
    for (uint32_t at = 0; at < self->count; at++)
        jitlamp_heap_slot(writer, JITLAMP_HEAP_PROPERTY, NULL, at, self->slots[at]);
}

static void describe_entries(jitlamp_heap_writer *writer, const object *self)
{
    for (uint32_t at = 0; at < self->count; at += 2) {
        const object *key = self->slots[at];
        if (self->class->layout == WEAK_MAP) {
            jitlamp_heap_weak_entry(writer, key, self->slots[at + 1]);
            continue;
        }
        jitlamp_heap_element(writer, JITLAMP_HEAP_INTERNAL, at, key);
        jitlamp_heap_key(writer, JITLAMP_HEAP_PROPERTY, (const char *)key->slots, key->count,
                         self->slots[at + 1]);
    }
}

static jitlamp_status describe(void *context, jitlamp_heap_writer *writer, const void *address)
{
    (void)context;
    const object *self = address;
    const class *class = self->class;
    jitlamp_heap_field(writer, JITLAMP_HEAP_INTERNAL, "map", class->map);
    if (class->layout == STRING) {
        jitlamp_heap_string(writer, (const char *)self->slots, self->count,
                            sizeof *self + self->count, 0);
        return JITLAMP_OK;
    }
    jitlamp_heap_object(writer, JITLAMP_HEAP_OBJECT, class->name,
                        sizeof *self + 8 * (size_t)self->count, 0);
    jitlamp_heap_field(writer, JITLAMP_HEAP_PROPERTY, "__proto__", class->prototype);
    if (class->layout == SLOTS)
        describe_slots(writer, self);
    else
        describe_entries(writer, self);
    return JITLAMP_OK;
}

static jitlamp_status roots(void *context, jitlamp_heap_writer *writer)
{
    (void)context;
    for (size_t at = 0; at < COUNT_OF(held); at++)
        jitlamp_heap_element(writer, JITLAMP_HEAP_PROPERTY, at, held[at]);
    return JITLAMP_OK;
}

typedef struct usage {
    double wall;
    double cpu;
    long faults;
} usage;

/* Of this process and its children. Every page that is new or copied has cost a fault. */
static usage usage_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    usage total = {.wall = (double)now.tv_sec + (double)now.tv_nsec / 1e9};
    for (int side = 0; side < 2; side++) {
        struct rusage used;
        getrusage(side ? RUSAGE_CHILDREN : RUSAGE_SELF, &used);
        total.cpu += (double)(used.ru_utime.tv_sec + used.ru_stime.tv_sec) +
                     (double)(used.ru_utime.tv_usec + used.ru_stime.tv_usec) / 1e6;
        total.faults += used.ru_minflt;
    }
    return total;
}

static void write_and_report(const char *mode, const char *path)
{
    jitlamp_heap_options options = {.size = sizeof options,
                                    .flags = strcmp(mode, "word") ? 0 : JITLAMP_HEAP_LEND_WORD,
                                    .roots = roots,
                                    .describe = describe,
                                    .path = path};
    jitlamp_error error = {0};
    jitlamp_heap_child *child = NULL;
    usage before = usage_now();
    if (!strcmp(mode, "fork"))
        jitlamp_heap_fork(&options, &child, &error);
    else
        jitlamp_heap_write(&options, &error);
    usage resumed = usage_now();
    if (child)
        jitlamp_heap_wait(child, JITLAMP_HEAP_BLOCK, &error);
    usage after = usage_now();
    require_context("%s", error.message);
    REQUIRE(!error.status);
    printf("{\"objects\": %zu, \"wall\": %f, \"cpu\": %f, \"pause\": %f, \"extra_bytes\": %ld, "
           "\"allocations\": %zu}\n",
           object_count, after.wall - before.wall, after.cpu - before.cpu,
           resumed.wall - before.wall, (after.faults - before.faults) * sysconf(_SC_PAGESIZE),
           allocator.calls);
}

int main(int count, char **arguments)
{
    REQUIRE(count == 5);
    prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0); /* or a fault could bring 512 pages */
    allocator_install();
    class *classes[] = {&array_class,  &string_class, &table_class, &weak_map_class,
                        &record_class, &detail_class, &node_class};
    for (size_t at = 0; at < COUNT_OF(classes); at++) {
        classes[at]->map = allocate(&system_class, 0);
        classes[at]->prototype = allocate(&system_class, 0);
    }
    object_count = 0;
    for (size_t at = 0; at < COUNT_OF(shapes); at++)
        if (!strcmp(arguments[1], shapes[at].name))
            held[0] = shapes[at].build(strtoul(arguments[2], NULL, 10));
    REQUIRE(held[0]);
    write_and_report(arguments[3], arguments[4]);
    return 0;
}
