#include "ledger.h"

enum {
    CELL_BYTES = 16, /* no object is smaller */
    PAGE_CELLS = 1024,
    PAGE_BYTES = PAGE_CELLS * CELL_BYTES,
    /* A cell's bits. */
    IS_MET = 0x80,
    IS_OFFSET = 0x40, /* the object starts in the middle of its cell, as a static one may */
    BALANCE = 0x3f    /* references not yet accounted for; if all are set, see `wide` */
};

typedef struct page {
    size_t *wide; /* a balance for each cell, once some object needs one */
    uint8_t cells[PAGE_CELLS];
} page;

static page *page_of(ledger *ledger, const PyObject *object)
{
    const void *last_byte = (const void *)((uintptr_t)object | (PAGE_BYTES - 1));
    page *page = table_get(&ledger->pages, last_byte);
    if (page)
        return page;
    page = calloc(1, sizeof *page);
    if (page && table_put(&ledger->pages, last_byte, page))
        return page;
    free(page);
    return NULL;
}

/* What holds an untracked object often does not tell the collector, so its count says little. It
 * is taken as held from C only if the heap has no reference to it. A static type always is. */
static bool open_account(ledger *ledger, page *page, size_t at, PyObject *object)
{
    size_t balance = (size_t)Py_REFCNT(object);
    if (!is_tracked(object)) {
        balance = is_static_type(object) ? SIZE_MAX : 1;
        if (!list_push(&ledger->untracked, object))
            return false;
    }
    if (balance >= BALANCE) {
        if (!page->wide && !(page->wide = calloc(PAGE_CELLS, sizeof *page->wide)))
            return false;
        page->wide[at] = balance;
        balance = BALANCE;
    }
    page->cells[at] = IS_MET | ((uintptr_t)object % CELL_BYTES ? IS_OFFSET : 0) | balance;
    return true;
}

static size_t balance_at(const page *page, size_t at)
{
    size_t balance = page->cells[at] & BALANCE;
    return balance == BALANCE && page->wide ? page->wide[at] : balance;
}

/* These refer to nothing, and the ledger would learn of one only from a reference to it. */
static bool is_ignored(PyObject *object)
{
    const PyTypeObject *type = Py_TYPE(object);
    return type == &PyUnicode_Type || type == &PyLong_Type || type == &PyFloat_Type ||
           type == &PyBytes_Type || type == &PyBool_Type || object == Py_None;
}

static void enter(ledger *ledger, PyObject *object, bool is_counted)
{
    page *page = page_of(ledger, object);
    size_t at = (uintptr_t)object / CELL_BYTES % PAGE_CELLS;
    if (!page || (!page->cells[at] && !open_account(ledger, page, at, object))) {
        ledger->is_out_of_memory = true;
        return;
    }
    if (!is_counted || !balance_at(page, at))
        return;
    if ((page->cells[at] & BALANCE) == BALANCE && page->wide)
        page->wide[at]--;
    else
        page->cells[at]--;
}

void ledger_settle(ledger *ledger)
{
    for (size_t at = 0; at < ledger->waiting_count; at++) {
        PyObject *object = (PyObject *)(ledger->waiting[at] & ~(uintptr_t)1);
        if (!is_ignored(object))
            enter(ledger, object, ledger->waiting[at] & 1);
    }
    ledger->waiting_count = 0;
}

static bool list_page(const page *page, uintptr_t start, list *held)
{
    const uint64_t balances = UINT64_MAX / UINT8_MAX * BALANCE;
    for (size_t first = 0; first < PAGE_CELLS; first += sizeof(uint64_t)) {
        uint64_t cells;
        memcpy(&cells, &page->cells[first], sizeof cells);
        for (size_t at = first; cells & balances && at < first + sizeof cells; at++) {
            uintptr_t offset = page->cells[at] & IS_OFFSET ? CELL_BYTES / 2 : 0;
            if (balance_at(page, at) &&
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

void ledger_release(ledger *ledger)
{
    for (size_t at = 0; at < ledger->pages.capacity; at++) {
        page *page = ledger->pages.entries[at].value;
        if (page)
            free(page->wide);
        free(page);
    }
    table_release(&ledger->pages);
    list_release(&ledger->untracked);
}
