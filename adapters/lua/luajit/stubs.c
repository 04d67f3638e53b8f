/* The compiler's state lies between the global state and the dispatch table, and its layout varies
 * with the release. So its fields are known by their values. */
#include "luajit/stubs.h"

#include <string.h>

enum {
    SMALLEST_PAGE = 4096,
    /* A stub is `push byte` and a short jump to the group's end. That has the `push` of the
     * number's high byte in place of the last stub's jump, and then a direct or an indirect jump.
     */
    HIGH_BYTE_AT = 32 * 4 - 2,
    LAST_JUMP_AT = HIGH_BYTE_AT + 2,
    DIRECT_JUMP = 0xe9
};

/* The block that machine code is being put in. Stubs grow from its start, and traces from its end.
 */
typedef struct code_area {
    uintptr_t start;
    uintptr_t newest_trace;
    uintptr_t end_of_stubs;
} code_area;

static bool find_area(const uintptr_t *first, const uintptr_t *end, const trace *newest,
                      code_area *area)
{
    for (const uintptr_t *word = end - sizeof *area / sizeof *word; word >= first; word--) {
        memcpy(area, word, sizeof *area);
        if (area->newest_trace == (uintptr_t)newest->code && area->start % SMALLEST_PAGE == 0 &&
            area->start < area->end_of_stubs && area->end_of_stubs <= area->newest_trace)
            return true;
    }
    return false;
}

static bool is_first_group(const code_area *area, uintptr_t address)
{
    const uint8_t *code = (const uint8_t *)address;
    return address >= area->start && address < area->end_of_stubs &&
           area->end_of_stubs - address > LAST_JUMP_AT && !memcmp(code, "\x6a\x00\xeb", 3) &&
           !memcmp(code + HIGH_BYTE_AT, "\x6a\x00", 2);
}

const uint8_t *const *stubs_find_groups(const interpreter *interpreter, const global *global,
                                        const trace *newest)
{
    const uintptr_t *word = (const uintptr_t *)global;
    const uintptr_t *end = word + (size_t)interpreter->dispatch / sizeof *word;
    code_area area;
    if (!find_area(word, end, newest, &area))
        return NULL;
    for (; word + MOST_STUB_GROUPS <= end; word++)
        if (is_first_group(&area, *word))
            return (const uint8_t *const *)word;
    return NULL;
}

size_t stubs_group_size(const uint8_t *group)
{
    return LAST_JUMP_AT + (group[LAST_JUMP_AT] == DIRECT_JUMP ? 5 : 6);
}
