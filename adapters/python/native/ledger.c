#include "ledger.h"

enum {
    CELL_BYTES = 16, /* no object is smaller */
    PAGE_CELLS = 8192,
    WIDE_CELLS = 256,
    PAGE_BYTES = PAGE_CELLS * CELL_BYTES,
    /* A cell's bits. */
    IS_MET = 0x80,
    IS_OFFSET = 0x40, /* the object starts in the middle of its cell, as a static one may */
    IS_BEHIND = 0x20, /* no sweep will come to it, or come to it again */
    IS_MARKED = 0x10,
    BALANCE = 0x0f /* references not yet accounted for; if all are set, see `wide` */
};

typedef struct page {
    size_t *wide[PAGE_CELLS / WIDE_CELLS]; /* balances for a run of cells, once one needs it */
    uint8_t cells[PAGE_CELLS];
} page;

static const void *key_of(const PyObject *object)
{
    return (const void *)((uintptr_t)object | (PAGE_BYTES - 1));
}

static size_t cell_of(const PyObject *object)
{
    return (uintptr_t)object / CELL_BYTES % PAGE_CELLS;
}

static page *make_page(ledger *ledger, const PyObject *object)
{
    page *page = table_get(&ledger->pages, key_of(object));
    if (page)
        return page;
    page = calloc(1, sizeof *page);
    if (page && table_put(&ledger->pages, key_of(object), page))
        return page;
    free(page);
    return NULL;
}

/* What holds an untracked object often does not tell the collector, so its count says little. It
 * is taken as held from C only if the heap has no reference to it. A static type always is. */
static bool open_account(page *page, PyObject *object)
{
    size_t at = cell_of(object), balance = (size_t)Py_REFCNT(object);
    bool is_swept = is_tracked(object);
    if (!is_swept)
        balance = is_static_type(object) ? SIZE_MAX : 1;
    if (balance >= BALANCE) {
        size_t **wide = &page->wide[at / WIDE_CELLS];
        if (!*wide && !(*wide = calloc(WIDE_CELLS, sizeof **wide)))
            return false;
        (*wide)[at % WIDE_CELLS] = balance;
        balance = BALANCE;
    }
    page->cells[at] = IS_MET | ((uintptr_t)object % CELL_BYTES ? IS_OFFSET : 0) |
                      (is_swept ? 0 : IS_BEHIND) | balance;
    return true;
}

static size_t *wide_balance(const page *page, size_t at)
{
    size_t *wide = (page->cells[at] & BALANCE) == BALANCE ? page->wide[at / WIDE_CELLS] : NULL;
    return wide ? wide + at % WIDE_CELLS : NULL;
}

static void subtract(page *page, size_t at)
{
    size_t *wide = wide_balance(page, at);
    if (!wide)
        page->cells[at] -= (page->cells[at] & BALANCE) > 0;
    else if (!--*wide)
        page->cells[at] &= ~BALANCE;
}

static void mark(ledger *ledger, uint8_t *cell, PyObject *object)
{
    if ((*cell & (IS_MARKED | IS_BEHIND)) == IS_BEHIND)
        ledger->is_out_of_memory |= !list_push(&ledger->pending, object);
    *cell |= IS_MARKED;
}

static void doubt_if_unmarked(ledger *ledger, uint8_t cell, PyObject *object)
{
    if ((cell & (IS_MARKED | IS_BEHIND)) == IS_BEHIND)
        ledger->is_out_of_memory |= !list_push(&ledger->doubtful, object);
}

/* These refer to nothing, and the ledger would learn of one only from a reference to it. */
static bool is_ignored(PyObject *object)
{
    const PyTypeObject *type = Py_TYPE(object);
    return type == &PyUnicode_Type || type == &PyLong_Type || type == &PyFloat_Type ||
           type == &PyBytes_Type || type == &PyBool_Type || object == Py_None;
}

/* Returns the object's page, or NULL if it has no account. `page` is NULL or that page. */
static inline page *meet(ledger *ledger, page *page, PyObject *object)
{
    if (is_ignored(object))
        return NULL;
    page = page ? page : make_page(ledger, object);
    if (page && (page->cells[cell_of(object)] || open_account(page, object)))
        return page;
    ledger->is_out_of_memory = true;
    return NULL;
}

void ledger_mark(ledger *ledger, PyObject *object)
{
    page *page = meet(ledger, NULL, object);
    if (page)
        mark(ledger, &page->cells[cell_of(object)], object);
}

/* An object that has an account is not read. It may lie anywhere, and its cell is nearer. */
static inline void settle_entry(ledger *ledger, page *page, PyObject *object, bool is_counted)
{
    size_t at = cell_of(object);
    bool is_new = !page || !page->cells[at];
    if (is_new && (ledger->stage == LEDGER_MARKS || !(page = meet(ledger, page, object))))
        return;
    if (is_counted && ledger->stage != LEDGER_MARKS)
        subtract(page, at);
    if (is_counted && ledger->stage != LEDGER_COUNTS)
        mark(ledger, &page->cells[at], object);
    if (is_new)
        doubt_if_unmarked(ledger, page->cells[at], object);
}

static PyObject *object_of(uintptr_t entry)
{
    return (PyObject *)(entry & ~(uintptr_t)1);
}

void ledger_settle(ledger *ledger)
{
    page *pages[LEDGER_BATCH];
    size_t count = ledger->waiting_count;
    ledger->waiting_count = 0;
    for (size_t at = 0; at < count; at++) {
        const PyObject *object = object_of(ledger->waiting[at]);
        pages[at] = table_get(&ledger->pages, key_of(object));
        __builtin_prefetch(pages[at] ? (void *)&pages[at]->cells[cell_of(object)] : object);
    }
    for (size_t at = 0; at < count; at++) {
        const PyObject *object = object_of(ledger->waiting[at]);
        bool is_new = pages[at] && !pages[at]->cells[cell_of(object)];
        /* Both its type and the collector's header will be read. */
        __builtin_prefetch(is_new ? (const void *)object : ledger);
        __builtin_prefetch(is_new ? (const void *)((const PyGC_Head *)object - 1) : ledger);
    }
    for (size_t at = 0; at < count; at++) {
        PyObject *object = object_of(ledger->waiting[at]);
        /* An earlier entry may have made the page. */
        page *page = pages[at] ? pages[at] : table_get(&ledger->pages, key_of(object));
        settle_entry(ledger, page, object, ledger->waiting[at] & 1);
    }
}

static bool list_page(const page *page, uintptr_t start, list *held)
{
    const uint64_t balances = UINT64_MAX / UINT8_MAX * BALANCE;
    for (size_t first = 0; first < PAGE_CELLS; first += sizeof(uint64_t)) {
        uint64_t cells;
        memcpy(&cells, &page->cells[first], sizeof cells);
        for (size_t at = first; cells & balances && at < first + sizeof cells; at++) {
            uintptr_t offset = page->cells[at] & IS_OFFSET ? CELL_BYTES / 2 : 0;
            if (page->cells[at] & BALANCE &&
                !list_push(held, (void *)(start + at * CELL_BYTES + offset)))
                return false;
        }
    }
    return true;
}

bool ledger_list_held(const ledger *ledger, list *held)
{
    for (size_t at = 0; at < ledger->pages.capacity; at++) {
        const table_entry *entry = &ledger->pages.entries[at];
        if (entry->key && !list_page(entry->value, (uintptr_t)entry->key - (PAGE_BYTES - 1), held))
            return false;
    }
    return true;
}

bool ledger_pass(ledger *ledger, PyObject *object)
{
    page *page = meet(ledger, table_get(&ledger->pages, key_of(object)), object);
    if (!page)
        return false;
    uint8_t cell = page->cells[cell_of(object)] |= IS_BEHIND;
    doubt_if_unmarked(ledger, cell, object);
    return cell & IS_MARKED;
}

bool ledger_is_marked(const ledger *ledger, PyObject *object)
{
    const page *page = table_get(&ledger->pages, key_of(object));
    return page->cells[cell_of(object)] & IS_MARKED;
}

void ledger_release(ledger *ledger)
{
    for (size_t at = 0; at < ledger->pages.capacity; at++) {
        page *page = ledger->pages.entries[at].value;
        for (size_t run = 0; page && run < PAGE_CELLS / WIDE_CELLS; run++)
            free(page->wide[run]);
        free(page);
    }
    table_release(&ledger->pages);
    list_release(&ledger->pending);
    list_release(&ledger->doubtful);
}
