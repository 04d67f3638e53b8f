/* Reading a runtime's fields and strings. */
#ifndef JITLAMP_TOOLS_LANGUAGES_MEMORY_H
#define JITLAMP_TOOLS_LANGUAGES_MEMORY_H

#include "tools/process/process.h"

enum {
    LONGEST_LANGUAGE_TEXT = 4096 /* code units; a longer name or path is cut short */
};

/* An unsigned number of up to 8 bytes, or 0 if it cannot be read. */
static inline uint64_t read_number(process *process, uint64_t address, unsigned size)
{
    uint64_t number = 0;
    return process_read(process, address, &number, size) ? number : 0;
}

static inline uint64_t read_pointer(process *process, uint64_t address)
{
    return read_number(process, address, sizeof(uint64_t));
}

/* For a `hold`: has these bytes kept. */
void touch_memory(process *process, uint64_t address, uint64_t size);

/* Text as UTF-8, in the arena of the look; NULL if it cannot be read. Its code units have 1 byte
 * for Latin-1, 2 for UTF-16 or 4. A lone surrogate from U+DC80 up stands for a byte, as in Python's
 * paths. */
const char *read_text(process *process, uint64_t address, uint64_t count, unsigned unit_bytes);

/* Finds a cycle in a linked list, in no memory. All zeros to begin. */
typedef struct cycle_check {
    uint64_t landmark;
    uint64_t steps;
} cycle_check;

static inline bool is_in_cycle(cycle_check *check, uint64_t address)
{
    if (check->steps && address == check->landmark)
        return true;
    if (!(check->steps & (check->steps - 1)))
        check->landmark = address;
    check->steps++;
    return false;
}

#endif
