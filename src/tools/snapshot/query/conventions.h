/* What the names in one runtime's heap mean. The search for suspects works on the graph alone, and
 * takes all that it knows of a runtime from here. */
#ifndef JITLAMP_TOOLS_SNAPSHOT_QUERY_CONVENTIONS_H
#define JITLAMP_TOOLS_SNAPSHOT_QUERY_CONVENTIONS_H

#include "tools/snapshot/snapshot.h"

enum {
    LONGEST_NAME_LIST = 10
};

/* It ends at the first NULL, or when it is full. */
typedef const char *name_list[LONGEST_NAME_LIST];

typedef struct conventions {
    /* These list the beginnings of nodes' names. */
    name_list storage;      /* parts of a collection, which the program's author has never seen */
    name_list wrappers;     /* collections that are made of another one */
    name_list scopes;       /* holders of variables, which are cleared one by one */
    name_list modules;      /* loaded modules */
    name_list globals;      /* scopes that are the user's, though they have no source file */
    name_list stacks;       /* the roots that stand for running calls, which have no names */
    name_list weak_lists;   /* native lists, whose edges are weak though the file does not say so */
    name_list file_holders; /* parts of a module that lead to the name of its file */
    name_list runtime;      /* the runtime's own classes, where those have no source file */

    name_list with_stacks;    /* the classes whose objects' sizes are those of their stacks */
    name_list library_files;  /* parts of the names of source files that are not the user's */
    name_list runtime_fields; /* the global object's fields that lead into the runtime */
    name_list module_tables;  /* the fields in which the loader keeps its modules */
    name_list file_fields;    /* the fields in which a module has the name of its file */
    const char *file_ending;  /* by which such a name is known where fields have no names */
    const char *module_class; /* of modules that the loader keeps under the paths of their files */
    bool code_is_loaded;      /* whatever compiled code refers to came with the program's text */
    bool classes_are_named;   /* a class that `runtime` does not list is the user's */

    /* A thread or a context owns objects without dominating them. */
    const char *owner;
    const char *owners_noun;
    const char *soft_class; /* of the weak references that last until memory runs low */
    const char *garbage;    /* the root that stands for what waits for the collector */
} conventions;

const conventions *conventions_of(const snapshot *snapshot);

bool name_list_begins(const name_list list, const char *name);
bool name_list_has(const name_list list, const char *name);
/* False for a string, whose name is its contents. */
bool node_is_listed(const snapshot *snapshot, uint32_t node, const name_list list);

typedef enum authorship {
    AUTHOR_UNKNOWN,
    AUTHOR_LIBRARY, /* or the runtime */
    AUTHOR_USER
} authorship;

authorship file_author(const conventions *conventions, const char *file);
/* Who wrote a function, or an object's class. */
authorship node_author(const snapshot *snapshot, uint32_t node);

#endif
