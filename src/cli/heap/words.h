/* Objects, fields and numbers, as the reports on a heap word them. Every phrase is escaped for a
 * terminal, and a long name is cut. */
#ifndef JITLAMP_CLI_HEAP_WORDS_H
#define JITLAMP_CLI_HEAP_WORDS_H

#include "cli/heap/request.h"

typedef struct phrase {
    char text[640];
} phrase;

phrase phrase_of(const char *format, ...) __attribute__((format(printf, 1, 2)));
phrase phrase_of_name(const char *name);
/* Of a long name it keeps the end, which says more. */
phrase phrase_of_file(const char *file);

/* "12,345". */
phrase phrase_of_count(uint64_t count);
/* "1 object", "12,345 objects". */
phrase phrase_of_objects(uint64_t count);
/* "-" for no distance, and "system" for one from the runtime's roots. */
phrase phrase_of_distance(int64_t distance);
/* "app.js:12", or "" if the node has no location in a named file. */
phrase phrase_of_source(const snapshot *snapshot, uint32_t node);
/* With its source location, if another class has the same name. */
phrase phrase_of_class(const snapshot *snapshot, uint32_t class_id);
/* `Map`, `onData()`, `"some text"`. */
phrase phrase_of_node(const snapshot *snapshot, uint32_t node);
/* What to call `count` objects like `example`, which may all have its name. */
phrase phrase_of_members(const snapshot *snapshot, uint32_t example, uint32_t count,
                         bool share_name);
/* `.name`, `[3]`, `variable name`, `{internal}`. */
phrase phrase_of_edge(const snapshot *snapshot, uint32_t edge, bool is_any);

/* Tells of a new file, with `more` on the same line. */
void print_written(const char *path, uint64_t size, const char *more);

/* What the reader of a dump found missing from it, or NULL. */
const char *heap_reader_note(const snapshot *snapshot);

double percent_of_heap(const snapshot *snapshot, uint64_t size);

json_t *json_of_id(const snapshot *snapshot, uint32_t node);
/* "name", and "location" if it has one. */
json_t *json_of_class(const snapshot *snapshot, uint32_t class_id);
/* Likewise for a node. */
json_t *json_of_source(const snapshot *snapshot, uint32_t node);
/* "id", "class", "name", "shallow_size", "retained_size" and "distance". */
json_t *json_of_node(const snapshot *snapshot, uint32_t node);

#endif
