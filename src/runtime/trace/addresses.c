#include "runtime/trace/addresses.h"

#include "base/modules.h"
#include "format/trace_frames.h"
#include "runtime/trace/catalog.h"
#include "runtime/trace/mailbox.h"
#include "runtime/trace/primary.h"
#include "runtime/trace/storage.h"

#include <string.h>

enum {
    /* A record's, less its head, its time, an item that ends it and a position on a stack. */
    MOST_WORDS = 511 - 2 - 1 - STACK_POSITION_WORDS,
    MOST_OWN_FRAMES = 12,
    MOST_BUILD_ID_BYTES = 64,
    MOST_REGISTRIES = 16 /* each copy of the library has its own */
};

static const code_lookups *_Atomic registries[MOST_REGISTRIES];
static jitlamp_stack_callback *_Atomic stack_callback;

void jitlamp_trace_set_stack_callback(jitlamp_stack_callback *take_stack)
{
    FORWARD_TO_PRIMARY(jitlamp_trace_set_stack_callback, take_stack);
    stack_callback = take_stack;
}

void addresses_connect(const code_lookups *lookups, jitlamp_stack_callback *take_stack)
{
    FORWARD_TO_PRIMARY(addresses_connect, lookups, take_stack);
    bool is_known = false;
    for (size_t at = 0; at < MOST_REGISTRIES; at++)
        is_known |= registries[at] == lookups;
    for (size_t at = 0; at < MOST_REGISTRIES && !is_known; at++)
        is_known =
            atomic_compare_exchange_strong(&registries[at], &(const code_lookups *){NULL}, lookups);
    atomic_compare_exchange_strong(&stack_callback, &(jitlamp_stack_callback *){NULL}, take_stack);
}

void addresses_forget_module(const void *module)
{
    for (size_t at = 0; at < MOST_REGISTRIES; at++)
        if (module_is_same(module, (uintptr_t)registries[at]))
            registries[at] = NULL;
    if (module_is_same(module, (uintptr_t)stack_callback))
        stack_callback = NULL;
}

typedef struct appending {
    uint64_t *words;
    size_t first; /* after the arguments */
    size_t count;
    bool is_full;
    unsigned owner;
    uintptr_t address;
    const code_lookups *registry; /* that is being asked */
} appending;

static bool has_room(appending *out, size_t words)
{
    out->is_full |= out->count + words > MOST_WORDS;
    return !out->is_full;
}

/* Each different text stands once in a record. */
static size_t add_text(appending *out, const char *text)
{
    size_t length = text ? strnlen(text, FRAME_MOST_TEXT) : 0;
    uint64_t item = FRAME_ITEM(FRAME_ITEM_TEXT, 0, 0, 0, length + 1);
    size_t words = TRACE_WORDS_FOR(length + 1);
    for (size_t at = out->first; length && at + words < out->count; at++)
        if (out->words[at] == item && !memcmp(&out->words[at + 1], text, length))
            return at + 1;
    if (!length || !has_room(out, 1 + words))
        return 0;
    size_t start = out->count + 1;
    out->words[out->count] = item;
    out->words[out->count + words] = 0;
    memcpy(&out->words[start], text, length);
    out->count = start + words;
    return start;
}

static void add_frame(appending *out, frame_item_kind kind, const char *first, const char *second,
                      uint32_t line, uint64_t address)
{
    size_t first_at = add_text(out, first), second_at = add_text(out, second);
    if (!has_room(out, 2))
        return;
    out->words[out->count++] = FRAME_ITEM(kind, out->owner, first_at, second_at, line);
    out->words[out->count++] = address;
}

static void add_generated(void *context, const jitlamp_place *place)
{
    appending *out = context;
    jitlamp_inlined_call call = {sizeof call, NULL, place->file, place->line, 0};
    for (size_t index = 0; !out->is_full; index++) {
        const char *file = call.call_file;
        uint32_t line = call.call_line;
        bool is_inlined = out->registry->inlined_call(place, index, &call);
        add_frame(out, is_inlined ? FRAME_ITEM_INLINED : FRAME_ITEM_GENERATED,
                  is_inlined ? call.name : place->name, file, line, out->address);
        if (!is_inlined)
            break;
    }
}

/* The trace may be read from another directory. Only such a module pays for the buffer. */
__attribute__((noinline)) static void add_in_directory(appending *out, const loaded_module *module,
                                                       const char *id)
{
    char path[FRAME_MOST_TEXT + 1];
    trace_line line = {path, path + FRAME_MOST_TEXT};
    line_string(&line, module->directory);
    line_string(&line, "/");
    line_string(&line, module->path);
    *line.at = 0;
    add_frame(out, FRAME_ITEM_NATIVE, path, id, 0, out->address - module->bias);
}

static bool add_address(appending *out, uintptr_t address)
{
    out->address = address;
    for (size_t at = 0; at < MOST_REGISTRIES; at++)
        if ((out->registry = registries[at]) && out->registry->lookup(address, add_generated, out))
            return true;
    loaded_module module;
    if (!module_find(address, &module))
        return false;
    char id[2 * MOST_BUILD_ID_BYTES + 1] = "";
    for (size_t at = 0; at < 2 * module.build_id_size && at < sizeof id - 1; at++)
        id[at] = "0123456789abcdef"[module.build_id[at / 2] >> (at % 2 ? 0 : 4) & 15];
    if (module.directory)
        add_in_directory(out, &module, id);
    else
        add_frame(out, FRAME_ITEM_NATIVE, module.path, id, 0, address - module.bias);
    return true;
}

static void add_arguments(appending *out, const site *site, const trace_event *event)
{
    size_t at = 0;
    for (out->owner = 0; out->owner < site->signature.count; out->owner++) {
        uint64_t word = 0;
        const char *string;
        trace_take_argument(event, &at, site->signature.types[out->owner], &word, &string);
        if (site->signature.code_addresses >> out->owner & 1 && word)
            add_address(out, word - (site->signature.return_addresses >> out->owner & 1));
    }
}

/* A command that traces from outside learns of it from the mailbox. A site may be inside the host's
 * allocator, and cannot wait for the lock, so the note may be left to a later hit. */
static void note_lack_of_stacks(void)
{
    static _Atomic uint64_t noted_process;
    mailbox.state.stackless_run = mailbox.state.run;
    if (mailbox.state.run || noted_process == tracer.process || !control_try_lock())
        return;
    if (tracer_has_started() && !tracer.is_for_request && noted_process != tracer.process) {
        noted_process = tracer.process;
        storage_avoid_allocator(true);
        catalog_note("the program " LACK_OF_STACKS);
        storage_avoid_allocator(false);
    }
    control_unlock();
}

/* False if it is not whole. */
static bool add_stack(appending *out, uintptr_t caller)
{
    jitlamp_stack_callback *take_stack = stack_callback;
    uintptr_t stack[MOST_OWN_FRAMES + JITLAMP_TRACE_MAX_FRAMES + 1];
    size_t capacity = sizeof stack / sizeof *stack, first = 0;
    size_t count = take_stack ? take_stack(stack, capacity) : 0;
    if (!count)
        note_lack_of_stacks();
    if (!count || count == STACK_NOT_NOW)
        return false;
    count = count < capacity ? count : capacity;
    /* A compiled site jumps to the tracer, so its frame looks as if a signal had stopped it. */
    while (first < count && first < MOST_OWN_FRAMES && stack[first] - caller > 1)
        first++;
    if (first < count && first < MOST_OWN_FRAMES)
        stack[first] = caller;
    else
        first = 0;
    for (size_t at = first; at < count && at - first < JITLAMP_TRACE_MAX_FRAMES; at++)
        if (!add_address(out, stack[at] - 1))
            add_frame(out, FRAME_ITEM_NATIVE, NULL, NULL, 0, stack[at] - 1);
    return count - first <= JITLAMP_TRACE_MAX_FRAMES && !out->is_full;
}

void addresses_append(lane *lane, const site *site, trace_event *event, uintptr_t caller)
{
    appending out = {
        .words = lane->record + 2, .first = event->word_count, .count = event->word_count};
    lane->is_in_lookup = true;
    add_arguments(&out, site, event);
    out.owner = FRAME_OF_STACK;
    /* In an inner lane, the interrupted event may be taking its own stack, under a lock. */
    if (caller && (lane->number || !add_stack(&out, caller)))
        out.words[out.count++] = FRAME_ITEM(FRAME_ITEM_END, FRAME_OF_STACK, 0, 0, 0);
    lane->is_in_lookup = false;
    event->word_count = out.count;
}
