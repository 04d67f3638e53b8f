/* Finds the objects that are held from C: those with more references than the heap accounts for.
 *
 * The collector does the same sum in each object's header. Here it is in a byte for every 16 of the
 * heap, so that no object is written to, and a snapshot can be taken during a collection.
 *
 * The same bytes mark the objects that are known to be alive. The caller sweeps the collector's
 * lists, whose order is kind to the cache, and goes back only for an object that is marked behind
 * the sweep. */
#ifndef JITLAMP_PYTHON_LEDGER_H
#define JITLAMP_PYTHON_LEDGER_H

#include "layout.h"
#include "pointers.h"

enum {
    LEDGER_BATCH = 64
};

/* What a counted reference does to its target. */
typedef enum ledger_stage {
    LEDGER_COUNTS_AND_MARKS,
    LEDGER_COUNTS,
    LEDGER_MARKS
} ledger_stage;

/* All zeros is an empty one. */
typedef struct ledger {
    table pages;
    ledger_stage stage;
    /* Marked objects that the caller's sweep will not come to: they are on no list of the
     * collector's, or it has passed them. The caller takes each, and enters its references. */
    list pending;
    /* The objects that had no mark when the sweep passed them, or when they were first met if they
     * are on no list. Some have been marked since. */
    list doubtful;
    bool is_out_of_memory;
    /* Entries wait here so that their cells are fetched together. The low bit marks one that is
     * counted. */
    size_t waiting_count;
    uintptr_t waiting[LEDGER_BATCH];
} ledger;

/* Deals with the entries that are waiting. */
void ledger_settle(ledger *ledger);

/* Enters an object, and with `is_counted` one of the references that its count includes. */
static inline void ledger_enter(ledger *ledger, PyObject *object, bool is_counted)
{
    ledger->waiting[ledger->waiting_count++] = (uintptr_t)object | is_counted;
    if (ledger->waiting_count == LEDGER_BATCH)
        ledger_settle(ledger);
}

/* Appends the objects that have references left over. */
bool ledger_list_held(const ledger *ledger, list *held);

/* Marks an object, and leaves its count as it is. */
void ledger_mark(ledger *ledger, PyObject *object);

/* Tells the ledger that the sweep has come to a tracked object. True if it is marked. */
bool ledger_pass(ledger *ledger, PyObject *object);

/* For an object that has an account. */
bool ledger_is_marked(const ledger *ledger, PyObject *object);

void ledger_release(ledger *ledger);

#endif
