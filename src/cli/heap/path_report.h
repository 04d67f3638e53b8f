/* A path from the roots, in a table or in JSON. */
#ifndef JITLAMP_CLI_HEAP_PATH_REPORT_H
#define JITLAMP_CLI_HEAP_PATH_REPORT_H

#include "cli/heap/words.h"
#include "tools/snapshot/query/paths.h"

/* The path of a group's example, a step on each line. For a group of several, a field that may
 * differ among them is a star. */
void path_print(FILE *out, const routes *routes, const path_group *group);
/* One line stands for the first `folded` steps. The path is not empty. */
void path_print_steps(FILE *out, const routes *routes, const path *whole, size_t folded);

/* Each step is an object with its "edge_type" and "edge", and perhaps a "repeat". */
json_t *json_of_steps(const routes *routes, const path *path);
json_t *json_of_path(const routes *routes, const path_group *group);

/* "class", "count", "shallow_size", "retained_size" and "path". */
json_t *json_of_group(const routes *routes, const path_group *group);

#endif
