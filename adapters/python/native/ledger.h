/* Finds the objects that are held from C: those with more references than the heap accounts for.
 *
 * The collector does the same sum in each object's header. Here it is in a byte for every 16 of the
 * heap, so that no object is written to, and a snapshot can be taken during a collection. */
#ifndef JITLAMP_PYTHON_LEDGER_H
#define JITLAMP_PYTHON_LEDGER_H

#include "layout.h"
#include "pointers.h"

/* All zeros is an empty one. */
typedef struct ledger {
    table pages;
    /* Objects that have been met, and are on no list of the collector's. The caller takes each,
     * and enters its references. */
    list untracked;
    bool is_out_of_memory;
} ledger;

/* Enters an object, and with `is_counted` one of the references that its count includes. */
void ledger_enter(ledger *ledger, PyObject *object, bool is_counted);

/* Appends the objects that have references left over. */
bool ledger_list_held(const ledger *ledger, list *held);

void ledger_release(ledger *ledger);

/* These refer to nothing, and the ledger would learn of one only from a reference to it. */
static inline bool ledger_ignores(PyObject *object)
{
    const PyTypeObject *type = Py_TYPE(object);
    return type == &PyUnicode_Type || type == &PyLong_Type || type == &PyFloat_Type ||
           type == &PyBytes_Type || object == Py_None;
}

#endif
