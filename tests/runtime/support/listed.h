/* Reads listed objects as a debugger does, with none of the library's own readers. */
#ifndef JITLAMP_TESTS_LISTED_H
#define JITLAMP_TESTS_LISTED_H

#include "format/jit_interface.h"

#include <stdbool.h>
#include <stddef.h>

extern jit_descriptor __jit_debug_descriptor;

static inline const jit_code_entry *listed_first(void)
{
    return __jit_debug_descriptor.first_entry;
}

/* A .text section, or a range of a sample function. */
typedef struct span {
    uint64_t start;
    uint64_t end;
    uint32_t id;
    bool is_entry;
} span;

/* All zeros is an empty list. */
typedef struct spans {
    span *items;
    size_t count;
    size_t capacity;
} spans;

void spans_grow(spans *list);

static inline void spans_append(spans *list, span item)
{
    if (list->count == list->capacity)
        spans_grow(list);
    list->items[list->count++] = item;
}

void spans_release(spans *list);
void spans_sort(spans *list);

/* Sorts the list, and requires that no two overlap. */
void spans_require_apart(spans *list);

/* In a sorted list, the index of the first that ends after `address`. */
size_t spans_from(const spans *list, uint64_t address);

/* In a sorted list, the first that overlaps [start, end), or NULL. */
const span *spans_overlap(const spans *list, uint64_t start, uint64_t end);

/* The address of one of the symbols that the first anchor has. */
void *listed_probe_symbol(const char *name);

/* Appends an object's sections and named symbols. False if a symbol lies outside its section. */
bool listed_read(const jit_code_entry *entry, spans *sections, spans *symbols);

typedef struct listed_totals {
    size_t objects; /* without the anchors */
    size_t sections;
    size_t symbols;
} listed_totals;

/* Reads the whole list, and requires sound links and that no two sections overlap. */
listed_totals listed_read_all(spans *symbols);
listed_totals listed_count(void);

/* Changes if any byte of any object does. */
uint64_t listed_digest(void);

#endif
