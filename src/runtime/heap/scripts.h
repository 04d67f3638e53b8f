/* The source files that locations name. As in V8, each is a node, called a script, and has an id
 * that the rows of `locations` refer to.
 *
 * Readers tell classes apart by that id when they compare two snapshots, so it must not depend on
 * the order in which files were met. It is a hash of the file's name. */
#ifndef JITLAMP_HEAP_SCRIPTS_H
#define JITLAMP_HEAP_SCRIPTS_H

#include "runtime/heap/names.h"

#define SCRIPT_EDGE_NAME "script"

typedef struct script {
    uint32_t name; /* its number among the snapshot's names */
    uint32_t id;
} script;

/* All zeros has none. Scripts are numbered in the order of first use. */
typedef struct scripts {
    name_table files;
    buffer all;
} scripts;

/* Adds the file if it is new, and keeps its name in `kept`. False if memory ran out. */
bool scripts_add(scripts *scripts, name_table *kept, const char *file) INTERNAL(scripts_add);

/* Once, after the last has been added. False if memory ran out. */
bool scripts_assign_ids(scripts *scripts) INTERNAL(scripts_assign_ids);

void scripts_release(scripts *scripts) INTERNAL(scripts_release);

static inline uint32_t scripts_count(const scripts *scripts)
{
    return (uint32_t)BUFFER_COUNT(&scripts->all, script);
}

static inline script *scripts_at(const scripts *scripts, uint32_t number)
{
    return &BUFFER_ITEMS(&scripts->all, script)[number];
}

/* NAMES_ABSENT for a file that was not added. */
static inline uint32_t scripts_number(scripts *scripts, const char *file)
{
    return names_number(&scripts->files, file, false);
}

#endif
