/* Finds the objects that are held from C: those with more references than the heap accounts for.
 *
 * The collector does the same sum in each object's header. Here it is in a byte for every 16 of the
 * heap, so that no object is written to, and a snapshot can be taken during a collection. */
#ifndef JITLAMP_PYTHON_LEDGER_H
#define JITLAMP_PYTHON_LEDGER_H

#include "layout.h"
#include "pointers.h"

enum {
    LEDGER_BATCH = 64
};

/* All zeros is an empty one. */
typedef struct ledger {
    table pages;
    /* Objects that have been met, and are on no list of the collector's. The caller takes each,
     * and enters its references. */
    list untracked;
    bool is_out_of_memory;
    /* Entries wait here so that their cells are fetched together. The low bit marks one that is
     * counted. */
    size_t waiting_count;
    uintptr_t waiting[LEDGER_BATCH];
} ledger;

/* Enters an object that the collector tracks. It is quicker to do so before any reference. */
void ledger_open(ledger *ledger, PyObject *object);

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

void ledger_release(ledger *ledger);

#endif
