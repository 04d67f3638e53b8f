/* The state of one snapshot, and the calls that report a reference.
 *
 * The same code lists an object's references for the ledger and then for the writer, so the two
 * cannot disagree on what the heap accounts for. */
#ifndef JITLAMP_PYTHON_WALK_H
#define JITLAMP_PYTHON_WALK_H

#include "ledger.h"
#include "shape.h"
#include "spellings.h"
#include "text.h"

typedef struct walk {
    jitlamp_heap_writer *writer; /* NULL while the ledger is filled */
    ledger ledger;
    table shapes;  /* by type */
    table modules; /* by the dict of their globals */
    /* A bit for each of those dicts, by its address. Every dict is looked up, and this spares
     * nearly all of them a miss in the cache. */
    uint64_t module_filter[128];
    const PyObject *interned;
    table module_files; /* by the module's name */
    table class_bodies; /* their code, by the class's qualified name */
    list threads;
    table threads_by_key; /* by their keys in a `threading.local` */
    table local_dicts;    /* each thread's dict in one of those, and the key that it is under */
    table arrow_nodes;    /* by the address of the C++ object */
    table arrow_wrappers; /* the same nodes, by pyarrow's objects */
    list held;            /* from C */
    list garbage;
    spellings spellings; /* filled only if it omits strings */
    bool omits_strings;
    bool has_begun;
    bool is_out_of_memory;
} walk;

/* A node that is no object has one of these in the low bits of its address. */
enum {
    TAG_THREAD = 1,
    TAG_FRAME,
    TAG_HELD,
    TAG_GARBAGE,
    TAG_ARROW,
    TAG_MASK = 7
};

static inline const void *tagged(const void *address, unsigned tag)
{
    return (const char *)address + tag;
}

/* While the ledger counts references, each object is described exactly once. */
static inline bool is_counting(const walk *walk)
{
    return !walk->writer && walk->ledger.stage != LEDGER_MARKS;
}

/* Objects are met mostly in the order of their addresses, and the processor does not fetch ahead
 * across the end of a page. */
static inline void fetch_ahead(const void *address)
{
    __builtin_prefetch((const void *)((uintptr_t)address + 4096));
}

static inline void refer_in_ledger(walk *walk, PyObject *target, bool is_counted)
{
    if (target)
        ledger_enter(&walk->ledger, target, is_counted);
}

/* Each target may be NULL. */

static inline void refer_by_field(walk *walk, jitlamp_heap_edge_kind edge, const char *name,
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

/* The text of a name that may have dots in it, less the parts that have to be omitted. */
const char *walk_qualified_name(const walk *walk, PyObject *name, text_room *room);

/* For the writer, and any string. Apart, so that the usual case needs no room for a copy. */
void walk_report_name(walk *walk, jitlamp_heap_edge_kind edge, PyObject *name, PyObject *target);
void walk_report_key(walk *walk, PyObject *key, PyObject *target);

static inline void refer_by_name(walk *walk, jitlamp_heap_edge_kind edge, PyObject *name,
                                 PyObject *target)
{
    if (!walk->writer)
        refer_in_ledger(walk, target, true);
    else if (text_is_plain(name) && !walk->omits_strings)
        jitlamp_heap_field(walk->writer, edge, text_of_plain(name).bytes, target);
    else
        walk_report_name(walk, edge, name, target);
}

static inline void refer_by_key(walk *walk, PyObject *key, PyObject *target)
{
    if (!walk->writer)
        refer_in_ledger(walk, target, true);
    else if (text_is_plain(key))
        jitlamp_heap_key(walk->writer, JITLAMP_HEAP_PROPERTY, text_of_plain(key).bytes,
                         text_of_plain(key).length, target);
    else
        walk_report_key(walk, key, target);
}

static inline void refer_by_index(walk *walk, jitlamp_heap_edge_kind edge, uint64_t index,
                                  PyObject *target)
{
    if (walk->writer)
        jitlamp_heap_element(walk->writer, edge, index, target);
    else
        refer_in_ledger(walk, target, true);
}

#endif
