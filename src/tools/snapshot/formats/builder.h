/* Makes a graph from a dump that names its objects by address, as Java's and Ruby's do.
 *
 * Add the roots, call builder_begin with every object's address, add each object in that order with
 * its references after it, and call builder_finish. A failure sticks, and later calls do nothing.
 *
 * The graph's first nodes are the groups of roots, which have no size. A node's type is its class.
 */
#ifndef JITLAMP_TOOLS_SNAPSHOT_FORMATS_BUILDER_H
#define JITLAMP_TOOLS_SNAPSHOT_FORMATS_BUILDER_H

#include "tools/snapshot/formats/addresses.h"
#include "tools/snapshot/graph/rules.h"

#include <jitlamp/base.h>

enum {
    ROOT_GROUP = 0,     /* the graph's root */
    LONGEST_TEXT = 1024 /* in characters. An ellipsis stands for the rest of a string. */
};

/* The index of an element, where a dump does not give it. */
#define UNKNOWN_INDEX UINT32_MAX

typedef struct root_reference {
    uint64_t group;
    uint64_t target; /* an address, or another group */
    uint32_t name;
    bool is_to_group;
} root_reference;

/* Set `graph` and `path`, and leave the rest zero. */
typedef struct builder {
    graph *graph;
    const char *path;
    jitlamp_error failure;
    uint64_t dangling; /* references to objects that the dump lacks, which are left out */

    name_set names;
    VECTOR(uint32_t) name_strings; /* by name */
    name_set types;
    VECTOR(uint32_t) type_strings; /* by type */
    VECTOR(uint32_t) group_strings;
    VECTOR(root_reference) roots;
    address_index addresses;
    uint32_t added; /* nodes */
} builder;

/* Returns `has_memory`, and notes the failure if that is false. */
bool builder_check(builder *builder, bool has_memory);

/* Each of these gives one of the graph's strings. A name is stored once, however often it is given.
 */
uint32_t builder_name(builder *builder, const char *name);
uint32_t builder_text(builder *builder, const char *bytes, size_t length, bool is_cut);

/* The type of this name. */
uint32_t builder_type(builder *builder, const char *name);

/* Gives a new group, which is also its node. `parent` refers to it by `edge_name`. */
uint32_t builder_add_group(builder *builder, uint32_t parent, const char *edge_name,
                           const char *name);
void builder_add_root(builder *builder, uint32_t group, const char *edge_name, uint64_t address);

/* `most_references` is at least as many as the objects have. False after any failure. */
bool builder_begin(builder *builder, const uint64_t *addresses, size_t count,
                   uint64_t most_references);

/* Gives the new node, which has its type's name. `traits` is a kind, with any marks of rules.h. */
uint32_t builder_add_object(builder *builder, uint8_t traits, uint32_t type, uint64_t size);
/* From the last object. `name` is a string, or for some kinds an index. Gives the target, or
 * NO_NODE for address 0 and for one that dangles. */
uint32_t builder_add_reference(builder *builder, edge_kind kind, uint32_t name, uint64_t address);
/* For any node, once. `line` counts from 1. */
void builder_add_location(builder *builder, uint32_t node, const char *file, uint32_t line);

/* The node at an address, or NO_NODE. */
uint32_t builder_find(const builder *builder, uint64_t address);

/* Adds a sentence to the graph's note. */
void builder_note(builder *builder, const char *format, ...) __attribute__((format(printf, 2, 3)));

jitlamp_status builder_finish(builder *builder, jitlamp_error *error);
/* In place of builder_finish, for a dump that stops early: `where` says how that shows. */
jitlamp_status builder_fail_cut(builder *builder, const char *where, jitlamp_error *error);
void builder_release(builder *builder);

#endif
