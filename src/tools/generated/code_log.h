/* A perf map and a jitdump are both logs: a runtime adds an entry for new code, and says nothing
 * when code is freed. So each address belongs to the latest entry that covers it. An entry whose
 * start a later one covers is gone altogether. One that has lost only its end is not, since YJIT
 * writes each block over the last jump of the block before. */
#ifndef JITLAMP_TOOLS_GENERATED_CODE_LOG_H
#define JITLAMP_TOOLS_GENERATED_CODE_LOG_H

#include "tools/process/modules.h"

/* What such a log says of the code at one address. It is in the process's arena for code. */
typedef struct logged_code {
    uint64_t start;
    uint64_t size;
    const char *name;
    const char *file; /* NULL if it is unknown */
    uint32_t line;
    cursor eh_frame; /* empty if there is none */
    uint64_t eh_frame_address;
} logged_code;

typedef struct log_entry {
    uint64_t start;
    uint64_t offset; /* where the file has the rest */
    uint32_t size;
    bool is_dead; /* it has moved, or is half written */
    bool keeps_start;
    bool is_late;
    bool has_rival; /* it overlaps another entry */
} log_entry;

/* All zeros to begin, but for `late_offset`. */
typedef struct code_log {
    VECTOR(log_entry) entries; /* oldest first */
    size_t indexed;            /* the entries after these are searched one by one */
    spans ranges; /* from an address to its entry, counted back from the last of those */
    /* Entries from this offset on may be later than the stacks. Where one of them has a rival, it
     * is unknown which of the two a thread was in. */
    uint64_t late_offset;
} code_log;

/* False, and nothing is added, if the range is empty or absurd, or memory has run out. */
bool code_log_add(code_log *log, process *process, uint64_t start, uint64_t size, uint64_t offset);

/* Call this after adding entries, and before the next search. */
void code_log_index(code_log *log, process *process);

/* The live entry at an address, or NULL. */
const log_entry *code_log_find(const code_log *log, uint64_t address);

/* Whether both ends of an entry lie in memory that the process can run. */
bool log_entry_is_code(const log_entry *entry, modules *modules);

void code_log_release(code_log *log);

#endif
