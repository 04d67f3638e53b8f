/* The qualified names that gdb gives to entries. Each worker keeps a table of its own. */
#ifndef JITLAMP_TOOLS_EXPORT_GDB_NAMES_H
#define JITLAMP_TOOLS_EXPORT_GDB_NAMES_H

#include "tools/dwarf/identity.h"
#include "tools/dwarf/outline.h"

typedef enum gdb_language {
    GDB_UNSTATED, /* as in dwz's partial units */
    GDB_C,        /* or assembly */
    GDB_CXX,
    GDB_RUST,
    GDB_OTHER
} gdb_language;

gdb_language gdb_language_of(const unit *unit);

/* A name is known by its index in the table. 0 is no name, and the outermost scope. */
typedef struct gdb_name {
    const char *text;
    uint64_t hash;
    uint32_t length;
    uint32_t scope;
    uint32_t stem;     /* the name without its own template arguments */
    uint32_t bare;     /* and without those of its scopes */
    uint32_t last_use; /* these two are for the caller */
    bool is_listed_scope;
} gdb_name;

typedef struct outlined_unit {
    unit unit;
    outline outline;
} outlined_unit;

/* The units that other units refer to, which are outlined once for all workers. */
typedef struct gdb_shared_units {
    pthread_mutex_t lock;
    map by_header;
} gdb_shared_units;

void gdb_shared_units_release(gdb_shared_units *shared);

typedef struct gdb_link {
    const char *name; /* NULL if it adds nothing to its scope */
    const outlined_unit *owner;
    uint32_t node;
    bool hides_scope;
} gdb_link;

/* All zeros, but for `shared`, is an empty table. */
typedef struct gdb_names {
    gdb_shared_units *shared;
    VECTOR(gdb_name) all;
    arena memory;
    uint64_t bytes;
    map by_text;
    map by_source; /* from a scope and the address of a string */
    text scratch;
    VECTOR(gdb_link) chain;
    outlined_unit current;
    gdb_language language;
    VECTOR(uint32_t) local_scopes; /* for each node, the scope of its children + 1, once known */
    map foreign_scopes;
} gdb_names;

/* Outlines a unit as `current`. After a fault, the nodes before it are there. */
void gdb_names_enter(gdb_names *names, const unit *unit, gdb_language language,
                     jitlamp_error *fault);

/* Each of these gives 0 after a fault. `identity` is that of an entry of the current unit. */
uint32_t gdb_names_qualify(gdb_names *names, const identity *identity, const char *name,
                           jitlamp_error *fault);
uint32_t gdb_names_verbatim(gdb_names *names, const char *name, jitlamp_error *fault);
/* gdb shows a function under its demangled name, which spells out default template arguments. */
uint32_t gdb_names_demangled(gdb_names *names, const char *linkage_name, uint32_t usual,
                             jitlamp_error *fault);

void gdb_names_release(gdb_names *names);

#endif
