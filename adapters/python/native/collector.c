/* Nearly every object is reached from a module or a thread, so it is certainly alive, and one visit
 * serves both to count its references and to mark their targets. Only the rest need two: one to
 * count, and one to mark once the counts have shown which objects are held from C. */
#include "collector.h"

#include "numpy.h"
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

static void sweep(walk *walk, PyObject *object)
{
    if (ledger_pass(&walk->ledger, object))
        objects_describe(walk, object);
    describe_pending(walk);
}

static void count_living(walk *walk)
{
    PyObject *modules = modules_of(PyInterpreterState_Get());
    if (modules)
        ledger_mark(&walk->ledger, modules);
    describe_threads(walk);
    settle_all(walk);
    visit_tracked(walk, sweep);
    settle_all(walk);
}

/* Leaves in the list only those that have no mark. It grows as untracked objects are met. */
static void count_doubtful(walk *walk)
{
    list *doubtful = &walk->ledger.doubtful;
    size_t kept = 0;
    walk->ledger.stage = LEDGER_COUNTS;
    for (size_t at = 0; at < doubtful->count;) {
        PyObject *object = doubtful->items[at++];
        if (!ledger_is_marked(&walk->ledger, object))
            objects_describe(walk, doubtful->items[kept++] = object);
        if (at == doubtful->count)
            ledger_settle(&walk->ledger);
    }
    doubtful->count = kept;
}

static void add_garbage(walk *walk, bool takes_dicts)
{
    const list *doubtful = &walk->ledger.doubtful;
    for (size_t at = 0; at < doubtful->count; at++) {
        PyObject *object = doubtful->items[at];
        if (ledger_is_marked(&walk->ledger, object) || !is_tracked(object) ||
            (PyDict_CheckExact(object) && !takes_dicts))
            continue;
        if (!list_push(&walk->garbage, object))
            walk->is_out_of_memory = true;
        ledger_mark(&walk->ledger, object);
        settle_all(walk);
    }
}

/* The collector cannot see into a NumPy array, and takes its items to be held from C. So it never
 * frees an array that those lead back to. */
static void hold_array_cycles(walk *walk)
{
    const list *doubtful = &walk->ledger.doubtful;
    list arrays = {0};
    for (size_t at = 0; at < doubtful->count; at++) {
        PyObject *object = doubtful->items[at];
        const shape *shape = table_get(&walk->shapes, type_of(object));
        if (shape && shape->family == FAMILY_NUMPY_ARRAY &&
            !ledger_is_marked(&walk->ledger, object))
            walk->is_out_of_memory |= !list_push(&arrays, object);
    }
    for (size_t at = 0; at < arrays.count; at++) {
        if (ledger_is_marked(&walk->ledger, arrays.items[at]))
            continue;
        numpy_refer(walk, arrays.items[at]);
        settle_all(walk);
        if (ledger_is_marked(&walk->ledger, arrays.items[at]))
            walk->is_out_of_memory |= !list_push(&walk->held, arrays.items[at]);
    }
    list_release(&arrays);
}

/* Dicts come last, since one that is shown as part of its instance must not be a root as well. */
static void find_garbage(walk *walk)
{
    walk->ledger.stage = LEDGER_MARKS;
    for (size_t at = 0; at < walk->held.count; at++)
        ledger_mark(&walk->ledger, walk->held.items[at]);
    settle_all(walk);
    hold_array_cycles(walk);
    add_garbage(walk, false);
    add_garbage(walk, true);
}

void collector_find_roots(walk *walk)
{
    count_living(walk);
    count_doubtful(walk);
    if (!walk->ledger.is_out_of_memory && !walk->is_out_of_memory &&
        ledger_list_held(&walk->ledger, &walk->held))
        find_garbage(walk);
    else
        walk->is_out_of_memory = true;
    walk->is_out_of_memory |= walk->ledger.is_out_of_memory;
    ledger_release(&walk->ledger);
}
