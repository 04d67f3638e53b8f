#include "collector.h"

#include "objects.h"
#include "threads.h"

static void describe_pending(walk *walk)
{
    for (list *pending = &walk->ledger.pending; pending->count;)
        objects_describe(walk, pending->items[--pending->count]);
}

static void settle_all(walk *walk)
{
    do {
        ledger_settle(&walk->ledger);
        describe_pending(walk);
    } while (walk->ledger.waiting_count);
}

/* Frozen objects too, which gc.get_objects() leaves out. One with no count is being freed. */
static inline void visit_tracked(walk *walk, void (*visit)(struct walk *walk, PyObject *object))
{
    struct _gc_runtime_state *collector = &PyInterpreterState_Get()->gc;
    for (size_t at = NUM_GENERATIONS + 1; at--;) {
        PyGC_Head *end = at < NUM_GENERATIONS ? &generations_of(collector)[at].head
                                              : &collector->permanent_generation.head;
        for (PyGC_Head *head = _PyGCHead_NEXT(end); head != end; head = _PyGCHead_NEXT(head)) {
            fetch_ahead(head);
            if (Py_REFCNT((PyObject *)(head + 1)))
                visit(walk, (PyObject *)(head + 1));
        }
    }
}

static void describe_threads(walk *walk)
{
    for (size_t at = 0; at < walk->threads.count; at++)
        threads_describe(walk, walk->threads.items[at]);
}

static void open_account(walk *walk, PyObject *object)
{
    ledger_open(&walk->ledger, object);
}

static void enter_references(walk *walk, PyObject *object)
{
    objects_describe(walk, object);
    describe_pending(walk);
}

static bool find_held(walk *walk)
{
    visit_tracked(walk, open_account);
    describe_threads(walk);
    visit_tracked(walk, enter_references);
    settle_all(walk);
    return !walk->ledger.is_out_of_memory && ledger_list_held(&walk->ledger, &walk->held);
}

static void sweep(walk *walk, PyObject *object)
{
    if (ledger_pass(&walk->ledger, object))
        enter_references(walk, object);
}

static void add_if_garbage(walk *walk, PyObject *object)
{
    if (ledger_is_marked(&walk->ledger, object))
        return;
    if (!list_push(&walk->garbage, object))
        walk->is_out_of_memory = true;
    ledger_enter(&walk->ledger, object, true);
    settle_all(walk);
}

static void add_unless_dict(walk *walk, PyObject *object)
{
    if (!PyDict_CheckExact(object))
        add_if_garbage(walk, object);
}

/* Dicts come last, since one that is shown as part of its instance must not be a root as well. */
static void find_garbage(walk *walk)
{
    ledger_begin_marking(&walk->ledger, &walk->held);
    describe_threads(walk);
    settle_all(walk);
    visit_tracked(walk, sweep);
    settle_all(walk);
    if (walk->ledger.unmarked_count)
        visit_tracked(walk, add_unless_dict);
    if (walk->ledger.unmarked_count)
        visit_tracked(walk, add_if_garbage);
}

void collector_find_roots(walk *walk)
{
    if (find_held(walk) && !walk->is_out_of_memory)
        find_garbage(walk);
    else
        walk->is_out_of_memory = true;
    walk->is_out_of_memory |= walk->ledger.is_out_of_memory;
    ledger_release(&walk->ledger);
}
