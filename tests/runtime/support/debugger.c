#include "support/debugger.h"

#include "runtime/jit/watcher.h"
#include "support/allocator.h"
#include "support/require.h"

#include <jitlamp/jit.h>
#include <stdlib.h>

typedef struct loaded {
    struct loaded *next;
    const jit_code_entry *entry;
    spans sections; /* sorted */
    spans symbols;
} loaded;

debugger_state debugger;
static loaded *objects;

static loaded **link_to(const jit_code_entry *entry)
{
    loaded **link = &objects;
    while (*link && (*link)->entry != entry)
        link = &(*link)->next;
    return link;
}

static void load(const jit_code_entry *entry)
{
    loaded *object = calloc(1, sizeof *object);
    REQUIRE(object);
    object->entry = entry;
    REQUIRE(listed_read(entry, &object->sections, &object->symbols) || debugger.is_torn);
    spans_sort(&object->sections);
    object->next = objects;
    objects = object;
}

static void unload(loaded **link)
{
    loaded *object = *link;
    *link = object->next;
    spans_release(&object->sections);
    spans_release(&object->symbols);
    free(object);
}

static void on_register(const jit_code_entry *entry)
{
    REQUIRE(!*link_to(entry));
    REQUIRE(entry->prev_entry->next_entry == entry); /* it is listed */
    load(entry);
    /* So whatever it replaces was unregistered first. */
    for (const loaded *other = objects->next; other; other = other->next)
        for (size_t index = 0; index < other->sections.count; index++)
            REQUIRE(!spans_overlap(&objects->sections, other->sections.items[index].start,
                                   other->sections.items[index].end));
    debugger.registered++;
    debugger.bytes_loaded += entry->symfile_size;
}

static void on_unregister(const jit_code_entry *entry)
{
    loaded **link = link_to(entry);
    REQUIRE(*link || debugger.is_torn);
    if (!*link)
        return;
    if (debugger.on_unregister && !debugger.is_torn)
        debugger.on_unregister(&(*link)->sections, &(*link)->symbols);
    unload(link);
    debugger.unregistered++;
}

/* Takes the place of the library's weak one. */
void __jit_debug_register_code(void);
void __jit_debug_register_code(void)
{
    REQUIRE(debugger.is_attached);
    if (__jit_debug_descriptor.action_flag == JIT_REGISTER) {
        on_register(__jit_debug_descriptor.relevant_entry);
    } else {
        REQUIRE(__jit_debug_descriptor.action_flag == JIT_UNREGISTER);
        on_unregister(__jit_debug_descriptor.relevant_entry);
    }
}

static void require_not_loaded(const void *block, size_t bytes)
{
    for (const loaded *object = objects; object; object = object->next)
        REQUIRE((uintptr_t)object->entry - (uintptr_t)block >= bytes);
}

void debugger_load_list(void)
{
    while (objects)
        unload(&objects);
    for (const jit_code_entry *entry = listed_first(); entry; entry = entry->next_entry) {
        (void)*(const volatile uint8_t *)(entry->symfile_addr + entry->symfile_size - 1);
        load(entry);
    }
    debugger.is_attached = true;
    allocator.on_release = require_not_loaded;
}

static void configure(uint64_t flags)
{
    jitlamp_jit_options options = {.size = sizeof options, .flags = flags};
    REQUIRE(jitlamp_jit_configure(&options, NULL) == JITLAMP_OK);
}

void debugger_attach(uint64_t flags)
{
    debugger_load_list();
    configure(JITLAMP_JIT_ASSUME_DEBUGGER | flags);
}

void debugger_attach_inside_call(void)
{
    debugger_load_list();
    watcher_assume_stock(true);
}

void debugger_detach(void)
{
    while (objects)
        unload(&objects);
    debugger.is_attached = false;
    configure(0);
}

size_t debugger_object_count(void)
{
    size_t count = 0;
    for (const loaded *object = objects; object; object = object->next)
        count += object->sections.count != 0;
    return count;
}

void debugger_read(spans *symbols)
{
    spans sections = {0};
    for (const loaded *object = objects; object; object = object->next) {
        for (size_t index = 0; index < object->sections.count; index++)
            spans_append(&sections, object->sections.items[index]);
        for (size_t index = 0; index < object->symbols.count; index++)
            spans_append(symbols, object->symbols.items[index]);
    }
    spans_require_apart(&sections);
    spans_release(&sections);
}
