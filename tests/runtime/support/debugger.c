#include "support/debugger.h"

#include "runtime/jit/watcher.h"
#include "support/allocator.h"
#include "support/require.h"

#include <jitlamp/jit.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

typedef struct loaded {
    struct loaded *next;
    const jit_code_entry *entry;
    spans sections; /* sorted */
    spans symbols;
} loaded;

debugger_state debugger;
static loaded *objects;

static long user_stops;

/* Takes the place of libc's, so that the library sees only the stops and threads of the model.
 * Under a debugger the library asks at every call, and for nothing else. */
int getrusage(int whose, struct rusage *usage) /* NOLINT(*-declaration-parameter-name) */
{
    *usage = (struct rusage){0};
    int status = debugger.is_attached ? 0 : (int)syscall(SYS_getrusage, whose, usage);
    usage->ru_nvcsw = user_stops + (whose == RUSAGE_SELF && debugger.has_threads);
    usage->ru_nivcsw = 0;
    return status;
}

static void set_breakpoint(const char *symbol, bool is_inserted)
{
#if defined(__x86_64__)
    const uint32_t trap = 0xcc;
#else
    const uint32_t trap = 0xd4200000;
#endif
    *(uint32_t *)listed_probe_symbol(symbol) = is_inserted && !debugger.is_lldb ? trap : 0;
}

void debugger_stop(bool starts_command)
{
    user_stops++;
    set_breakpoint("_Unwind_DebugHook", starts_command);
}

bool debugger_is_in_command(void)
{
    return *(const uint32_t *)listed_probe_symbol("_Unwind_DebugHook");
}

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
    REQUIRE(!*link_to(entry) || (debugger.is_lldb && entry == listed_first()));
    load(entry);
    if (!entry->prev_entry) { /* it is not listed: it is a placeholder, or has no code */
        objects->sections.count = objects->symbols.count = 0;
        return;
    }
    REQUIRE(entry->prev_entry->next_entry == entry);
    /* lldb needs whatever it replaces to be unregistered first. gdb bears an overlap for a time. */
    for (const loaded *other = objects->next; other && debugger.is_lldb; other = other->next)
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
    debugger.unregistered += (*link)->sections.count != 0;
    unload(link);
}

/* Takes the place of the library's weak one. */
void __jit_debug_register_code(void);
void __jit_debug_register_code(void)
{
    if (__jit_debug_descriptor.action_flag == JIT_NOACTION) /* under valgrind or qemu-user */
        return;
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

void debugger_forget_objects(void)
{
    while (objects)
        unload(&objects);
}

void debugger_load_list(void)
{
    debugger_forget_objects();
    for (const jit_code_entry *entry = listed_first(); entry; entry = entry->next_entry)
        load(entry);
    set_breakpoint("__jit_debug_register_code", true);
    debugger_stop(false);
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
    debugger_forget_objects();
    debugger.is_attached = false;
    set_breakpoint("__jit_debug_register_code", false);
    debugger_stop(false);
    configure(0);
}

size_t debugger_object_count(void)
{
    size_t count = 0;
    for (const loaded *object = objects; object; object = object->next)
        count += object->sections.count != 0;
    return count;
}

void debugger_read_symbols(spans *symbols)
{
    for (const loaded *object = objects; object; object = object->next)
        for (size_t index = 0; index < object->symbols.count; index++)
            spans_append(symbols, object->symbols.items[index]);
}

void debugger_check_sections(void)
{
    spans sections = {0};
    for (const loaded *object = objects; object; object = object->next)
        for (size_t index = 0; index < object->sections.count; index++)
            spans_append(&sections, object->sections.items[index]);
    spans_require_apart(&sections);
    spans_release(&sections);
}
