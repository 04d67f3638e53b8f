#include "tools/languages/hotspot/threads.h"

#include "tools/languages/hotspot/lookahead.h"

#include <inttypes.h>

enum {
    MOST_THREADS = 1 << 20,
    DEEPEST_ENTRY = 64 << 10 /* how much native code may come before a thread's first Java frame */
};

static uint64_t top_of(const thread *thread)
{
    return thread->registers.values[STACK_POINTER];
}

bool java_thread_has_address(const jvm *jvm, uint64_t record, uint64_t address)
{
    return jvm_read(jvm, record, THREAD_STACK_BASE) - address - 1 <
           jvm_read(jvm, record, THREAD_STACK_SIZE);
}

/* The frame pointer that is saved beside the return address leads to a JavaCallWrapper, whose first
 * field is the thread. The words may be left from an earlier call, so the result is checked. */
static uint64_t follow_entry(const jvm *jvm, const thread *thread, uint64_t return_slot)
{
    uint64_t base = jvm_word(jvm, return_slot, -1);
    if (base - return_slot > DEEPEST_ENTRY)
        return 0;
    uint64_t wrapper = jvm_word(jvm, base, (int64_t)jvm_value(jvm, ENTRY_FRAME_WRAPPER_SLOT));
    uint64_t record = wrapper - base < DEEPEST_ENTRY ? jvm_word(jvm, wrapper, 0) : 0;
    return record && java_thread_has_address(jvm, record, top_of(thread)) ? record : 0;
}

uint64_t java_thread_from_stack(const jvm *jvm, const thread *thread)
{
    address_range stack = thread->copies[0];
    const uint8_t *bytes = thread->first_copy;
    for (uint64_t at = stack.end & -(uint64_t)WORD, word;
         bytes && at >= stack.start + WORD && stack.end - at < DEEPEST_ENTRY;) {
        at -= WORD;
        memcpy(&word, bytes + (at - stack.start), sizeof word);
        uint64_t record = word == jvm->call_stub_return ? follow_entry(jvm, thread, at) : 0;
        if (record)
            return record;
    }
    return 0;
}

/* The search reads a page for each thread, so a failure is remembered. A thread that joins later
 * runs Java to do so, and is then found from its stack. */
uint64_t java_thread_from_list(jvm *jvm, const thread *thread)
{
    uint64_t key = hash_mix(thread->id, thread->copies[0].end);
    uint64_t *unlisted = &jvm->unlisted_threads[key % UNLISTED_THREAD_SLOTS];
    if (*unlisted == key)
        return 0;
    uint64_t list = jvm_read(jvm, 0, THREAD_LIST), count = jvm_read(jvm, list, THREAD_LIST_LENGTH);
    uint64_t records = jvm_read(jvm, list, THREAD_LIST_DATA), record;
    for (uint64_t at = 0; at < count && at < MOST_THREADS &&
                          process_read_word(jvm->process, records + at * WORD, &record);
         at++)
        if (java_thread_has_address(jvm, record, top_of(thread)))
            return record;
    *unlisted = jvm->process->is_live ? key : 0;
    return 0;
}

/* HotSpot gives the kernel the first 15 bytes of a name, and that can vouch for a stale one. */
const char *java_thread_name(const jvm *jvm, uint64_t record, const thread *thread)
{
    object own = object_of_handle(jvm, jvm_read(jvm, record, THREAD_OBJECT));
    if (object_number(jvm, own, THREAD_RECORD, WORD) != record)
        return NULL;
    object string = object_follow(jvm, own, THREAD_NAME);
    const char *name = object_text(jvm, &string);
    return name && *name &&
                   (!string.may_be_stale || !strncmp(name, thread->name, THREAD_NAME_BYTES - 1))
               ? name
               : NULL;
}

object java_thread_mounted(const jvm *jvm, uint64_t record)
{
    if (!record || !jvm_has(jvm, THREAD_VIRTUAL_OBJECT))
        return (object){0};
    object mounted = object_of_handle(jvm, jvm_read(jvm, record, THREAD_VIRTUAL_OBJECT));
    return object_is(jvm, mounted, VIRTUAL_THREAD_CLASS) ? mounted : (object){0};
}

const char *java_thread_describe_mounted(const jvm *jvm, object mounted)
{
    if (mounted.may_be_stale)
        return "It carries a virtual thread";
    object string = object_follow(jvm, mounted, THREAD_NAME);
    const char *name = object_text(jvm, &string);
    const char *sentence =
        process_format_for_look(jvm->process, "It carries the virtual thread #%" PRIu64,
                                object_number(jvm, mounted, THREAD_NUMBER, WORD));
    return name && *name && !string.may_be_stale
               ? process_format_for_look(jvm->process, "%s \"%s\"", sentence, name)
               : sentence;
}
