/* A core file: the memory that it holds, and what its notes say of threads and mapped files.
 * One that is cut short opens all the same, since the kernel writes the notes first. */
#ifndef JITLAMP_TOOLS_CRASH_CORE_H
#define JITLAMP_TOOLS_CRASH_CORE_H

#include "containers/vector.h"
#include "tools/crash/cpu.h"
#include "tools/crash/gaps.h"
#include "tools/system/input.h"

typedef struct core_segment {
    uint64_t start;
    uint64_t end;
    uint64_t dumped;  /* bytes that were written, or were to be */
    uint64_t present; /* those of them that the file has */
    const uint8_t *bytes;
    uint32_t flags; /* PF_X and so on */
} core_segment;

typedef struct core_mapping {
    uint64_t start;
    uint64_t end;
    uint64_t offset;
    const char *path;
} core_mapping;

typedef struct core_thread {
    uint32_t id;
    registers registers;
} core_thread;

typedef struct core {
    input input;
    const core_cpu *cpu;
    VECTOR(core_segment) segments; /* by address */
    VECTOR(core_mapping) mappings; /* likewise */
    VECTOR(core_thread) threads;   /* the one that got the signal is first */
    signal_info signal;
    bool has_signal_details; /* more than its number */
    uint32_t process_id;
    char command[81];
    uint64_t entry;           /* the program's */
    uint64_t program_headers; /* likewise */
    uint64_t vdso;
    uint64_t signature_bits; /* in a return address, with pointer authentication */
} core;

/* `core` is all zeros. Close it whatever the result. */
jitlamp_status core_open(core *core, const char *path, gaps *gaps, jitlamp_error *error);
void core_close(core *core);

/* For core_open. False if the notes are cut short or damaged. */
bool core_read_notes(core *core, cursor notes, gaps *gaps);

/* Each is NULL if there is none. */
const core_segment *core_segment_at(const core *core, uint64_t address);
const core_mapping *core_mapping_at(const core *core, uint64_t address);

/* From an address to the end of what its segment has. */
cursor core_cursor(const core *core, uint64_t address);

/* False unless the core has every byte. */
bool core_read(const core *core, uint64_t address, void *bytes, size_t count);

static inline bool core_read_word(const core *core, uint64_t address, uint64_t *word)
{
    return core_read(core, address, word, sizeof *word);
}

/* Why an address cannot be read, in words that follow it in a sentence. */
const char *core_explain_absence(const core *core, uint64_t address);

#endif
