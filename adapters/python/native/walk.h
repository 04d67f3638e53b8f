/* The state of one snapshot, and the calls that report a reference.
 *
 * The same code lists an object's references for the ledger and then for the writer, so the two
 * cannot disagree on what the heap accounts for. */
#ifndef JITLAMP_PYTHON_WALK_H
#define JITLAMP_PYTHON_WALK_H

#include "ledger.h"
#include "text.h"

typedef struct walk {
    jitlamp_heap_writer *writer; /* NULL while the ledger is filled */
    ledger ledger;
    table shapes;  /* by type */
    table modules; /* by the dict of their globals */
    list threads;
    list held; /* from C */
    bool has_begun;
    bool is_out_of_memory;
} walk;

static inline void refer_in_ledger(walk *walk, PyObject *target, bool is_counted)
{
    if (target && !ledger_ignores(target))
        ledger_enter(&walk->ledger, target, is_counted);
}

/* Each target may be NULL. */

static inline void refer_by_field(walk *walk, jitlamp_heap_edge edge, const char *name,
                                  PyObject *target)
{
    if (walk->writer)
        jitlamp_heap_field(walk->writer, edge, name, target);
    else
        refer_in_ledger(walk, target, edge != JITLAMP_HEAP_WEAK);
}

static inline void refer_internally(walk *walk, const char *name, void *target)
{
    refer_by_field(walk, JITLAMP_HEAP_INTERNAL, name, target);
}

static inline void refer_by_name(walk *walk, jitlamp_heap_edge edge, PyObject *name,
                                 PyObject *target)
{
    text_room room;
    if (!walk->writer)
        refer_in_ledger(walk, target, true);
    else if (target)
        jitlamp_heap_field(walk->writer, edge, text_of(name, &room).bytes, target);
}

static inline void refer_by_index(walk *walk, jitlamp_heap_edge edge, uint64_t index,
                                  PyObject *target)
{
    if (walk->writer)
        jitlamp_heap_element(walk->writer, edge, index, target);
    else
        refer_in_ledger(walk, target, true);
}

#endif
