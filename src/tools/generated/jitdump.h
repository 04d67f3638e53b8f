/* jit-PID.dump, which has a record for each function with its name and a copy of its code, and
 * perhaps others with its lines and its unwind table. The format is perf's, and is specified in
 * tools/perf/Documentation/jitdump-specification.txt in Linux's source. */
#ifndef JITLAMP_TOOLS_GENERATED_JITDUMP_H
#define JITLAMP_TOOLS_GENERATED_JITDUMP_H

#include "tools/generated/code_log.h"
#include "tools/generated/perf_file.h"

/* The offsets of the records that came before a load, and belong to it; 0 for none. */
typedef struct load_details {
    uint64_t lines;
    uint64_t unwinding;
} load_details;

/* All zeros to begin. */
typedef struct jitdump {
    perf_file file;
    code_log log;                 /* an entry's offset is that of its load */
    VECTOR(load_details) details; /* for each entry */
    load_details next;            /* for the load that follows */
    map by_number;                /* from a load's number to its latest entry, plus one */
    size_t numbered;              /* the entries in that map, which is filled only if code moves */
    VECTOR(uint64_t) numbers;
    text unflushed; /* the file's tail */
    bool may_shift_lines;
    uint64_t damage; /* the offset of the first damaged record, or 0 */
} jitdump;

/* False if the process has no dump, or it is refused. */
bool jitdump_open_file(perf_file *file, process *process);

/* Reads `file`, which is open, or what it and its writer's buffer have gained. `late_offset` is as
 * in a code_log. */
void jitdump_read(jitdump *dump, modules *modules, uint64_t late_offset);

bool jitdump_find(jitdump *dump, modules *modules, uint64_t address, logged_code *code);
void jitdump_close(jitdump *dump);

#endif
