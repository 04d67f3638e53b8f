/* /tmp/perf-PID.map, which has a line "START SIZE NAME" for each function, with hexadecimal
 * numbers. */
#ifndef JITLAMP_TOOLS_GENERATED_PERF_MAP_H
#define JITLAMP_TOOLS_GENERATED_PERF_MAP_H

#include "tools/generated/code_log.h"
#include "tools/generated/perf_file.h"

/* All zeros to begin. */
typedef struct perf_map {
    perf_file file;
    code_log log;
    size_t damaged_lines;
    uint64_t stream; /* the address of the FILE with which a live process writes it, or 0 */
    text unflushed;  /* the file's tail */
} perf_map;

/* False if the process has no map, or it is refused. `must_be_held` says that its runtime keeps it
 * open. */
bool perf_map_open_file(perf_file *file, process *process, bool must_be_held);

/* Looks for the `stream` of an open map, unless that is known. */
void perf_map_find_stream(perf_map *map, modules *modules);

/* Refuses an open map, and is false, if the program before an exec may have left it. */
bool perf_map_check_program(perf_map *map, process *process);

/* Gives `file`, which has just been opened or measured, the lines that its writer has not flushed.
 * Without them, new code would have the name of what was there before. Returns whether it grew. */
bool perf_map_add_unflushed(perf_map *map, modules *modules);

/* Reads `file`, which is open, or what it has gained. `late_offset` is as in a code_log. */
void perf_map_read(perf_map *map, process *process, uint64_t late_offset);

bool perf_map_find(perf_map *map, modules *modules, uint64_t address, logged_code *code);
void perf_map_close(perf_map *map);

#endif
