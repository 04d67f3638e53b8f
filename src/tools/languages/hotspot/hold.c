/* Once a thread runs on, a class that it was running may be unloaded, and another of the same shape
 * may get its addresses. So its methods must be kept too, but each takes several pages. Most belong
 * to the JDK's own loaders, which never unload, and one that is known to is not read again.
 *
 * The unwinder cannot run here, so every word of the stack that may be a return address counts. */
#include "tools/languages/hotspot/hold.h"

#include "tools/languages/hotspot/chunks.h"
#include "tools/languages/hotspot/interpreter.h"
#include "tools/languages/hotspot/lookahead.h"
#include "tools/languages/hotspot/threads.h"

enum {
    /* A key is checked again in one of so many holds, since code's addresses are used again. */
    RECHECK_PERIOD = 64,
    /* While a JIT is warming up, most return addresses are new. A profiler walks each sample at
     * once, and cannot afford to study them all, so it stops when so many prove to be permanent. */
    MOST_STUDIED = 3,
    LARGEST_FRAME = 1 << 20
};

static bool is_remembered(const jvm *jvm, uint64_t key)
{
    uint64_t slot = hash_mix(0, key) % HOLD_SLOTS;
    return jvm->history->keys[slot] == key && (slot + jvm->history->count) % RECHECK_PERIOD;
}

static void remember(const jvm *jvm, uint64_t key, bool is_true)
{
    uint64_t *slot = &jvm->history->keys[hash_mix(0, key) % HOLD_SLOTS];
    if (is_true || *slot == key)
        *slot = is_true ? key : 0;
}

/* A hidden class that can be unloaded by itself has loader data of its own. */
static bool is_permanent(const jvm *jvm, const java_method *method)
{
    uint64_t data = jvm_read(jvm, jvm_read(jvm, method->pool, POOL_CLASS), CLASS_LOADER_DATA);
    uint64_t handle = jvm_read(jvm, data, LOADER_OBJECT);
    if (!data || jvm_read(jvm, data, LOADER_IS_FOR_ONE_CLASS))
        return false;
    if (!handle) /* the boot loader */
        return true;
    uint64_t name = object_class_name(jvm, object_of_handle(jvm, handle));
    return jvm_symbol_is(jvm, name, "jdk/internal/loader/ClassLoaders$AppClassLoader") ||
           jvm_symbol_is(jvm, name, "jdk/internal/loader/ClassLoaders$PlatformClassLoader");
}

/* Returns whether it is a method that can be unloaded. The address may be of anything. */
static bool hold_method(const jvm *jvm, uint64_t address)
{
    java_method method;
    if (is_remembered(jvm, address) || !method_read(jvm, address, &method) ||
        jvm_read(jvm, jvm_read(jvm, method.pool, POOL_CLASS), CLASS_POOL) != method.pool)
        return false;
    bool lasts = is_remembered(jvm, method.pool) || is_permanent(jvm, &method);
    remember(jvm, method.pool, lasts);
    remember(jvm, address, lasts);
    if (!lasts)
        method_hold(jvm, &method);
    return !lasts;
}

/* The walk remembers a call site that it has seen, and then needs only the number of its code. */
static void hold_code(const jvm *jvm, uint64_t pc)
{
    hotspot_blob blob;
    if (is_remembered(jvm, pc) || (jvm->has_walked && jvm->history->studied >= MOST_STUDIED) ||
        !hotspot_locate_blob(&jvm->layout, jvm->process, pc, &blob))
        return;
    uint64_t site = hash_mix(pc, jvm_read(jvm, blob.address, NMETHOD_ID));
    if (is_remembered(jvm, site))
        return;
    bool can_be_unloaded = hold_method(jvm, jvm_read(jvm, blob.address, NMETHOD_METHOD));
    pc_record record = nmethod_search_records(jvm, &blob, pc);
    for (scope scope = {.caller = record.scope};
         scope.caller && nmethod_read_scope(jvm, &blob, scope.caller, &scope);)
        can_be_unloaded |= hold_method(jvm, scope.method);
    jvm->history->studied += !can_be_unloaded;
    remember(jvm, pc, !can_be_unloaded);
    remember(jvm, site, can_be_unloaded && record.is_exact);
}

/* An interpreted frame has its caller's stack pointer, which in a chunk is a distance. */
static void hold_frames(const jvm *jvm, address_range range, bool is_chunk)
{
    for (uint64_t at = range.start, word;
         at + WORD <= range.end && process_read_word(jvm->process, at, &word); at += WORD) {
        if (!range_holds(jvm->code_cache, word))
            continue;
        uint64_t base = at - WORD, sender = jvm_word(jvm, base, SLOT_SENDER);
        hold_code(jvm, word);
        if (sender - (is_chunk ? 0 : base) < LARGEST_FRAME)
            hold_method(jvm, jvm_word(jvm, base, SLOT_METHOD));
    }
}

void java_hold(const void *runtime, process *process, const thread *thread)
{
    jvm view = *(const jvm *)runtime;
    const registers *registers = &thread->registers;
    view.process = process;
    uint64_t record = view.state == JVM_VERIFIED ? java_thread_from_stack(&view, thread) : 0;
    if (!record)
        return;
    view.history->count++;
    view.history->studied = 0;
    touch_memory(process, record, jvm_value(&view, SIZE_OF_THREAD));
    if (range_holds(view.interpreter, registers->pc))
        hold_method(&view, registers->values[METHOD_REGISTER]);
    else if (range_holds(view.code_cache, registers->pc))
        hold_code(&view, registers->pc);
    uint64_t top = registers->values[STACK_POINTER] & -(uint64_t)WORD;
    hold_frames(&view, (address_range){top, thread->copies[0].end}, false);
    chunk_walk chunks = chunk_walk_of(&view, java_thread_mounted(&view, record));
    for (address_range frames; chunk_walk_next_chunk(&view, &chunks, &frames);)
        hold_frames(&view, frames, true);
}
