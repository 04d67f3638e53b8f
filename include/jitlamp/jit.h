/* Registers generated code with debuggers, and maps addresses back to it.
 *
 *     jitlamp_range range = {(uintptr_t)code, code_length};
 *     jitlamp_function function = {.size = sizeof function, .name = "answer",
 *                                  .ranges = &range, .range_count = 1};
 *     jitlamp_jit_add(&function, NULL);
 *
 * There is nothing to create: each copy of the library has one registry, so a host shares its own
 * with plug-ins by linking the shared library. Every function here is thread-safe and works on both
 * sides of a fork. Only those that say so are signal-safe.
 */
#ifndef JITLAMP_JIT_H
#define JITLAMP_JIT_H

#include <jitlamp/code.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Registers a function. Call it once the code is in place and before it first runs: a debugger may
 * put a breakpoint there. The description is copied. A debugger that is watching hears of the
 * function within this call, and its deferred work is then done first. */
JITLAMP_API jitlamp_status jitlamp_jit_add(const jitlamp_function *function, jitlamp_error *error);

/* Gives the function at `entry` new addresses. Each range keeps its length, and may overlap the
 * old ones. Call it once the code is at its new address, before it runs there, and before the old
 * address is unmapped: a debugger's breakpoints are taken out of the copy within this call. */
JITLAMP_API jitlamp_status jitlamp_jit_move(uintptr_t entry, const jitlamp_range *ranges,
                                            size_t range_count, jitlamp_error *error);

/* Forgets the function at `entry`. Call it before the code is unmapped or overwritten. It never
 * fails for lack of memory. */
JITLAMP_API jitlamp_status jitlamp_jit_remove(uintptr_t entry, jitlamp_error *error);

/* Forgets every function and returns all memory, except what a lookup in progress still reads.
 * A plug-in that links jitlamp statically calls it before it is unloaded. */
JITLAMP_API void jitlamp_jit_clear(void);

/* Calls `visit` with what is known of `address` and returns true, or returns false if no function
 * is there. The place and its strings last until `visit` returns, and it must return. Signal-safe
 * and lock-free, even in a thread that was interrupted inside another call of this header. */
JITLAMP_API bool jitlamp_jit_lookup(uintptr_t address, jitlamp_place_visitor *visit, void *context);

/* Fills in one of a place's inlined calls, where 0 is the innermost. False if there is no such
 * call, or `call->size` is not set. For use inside `visit`, and as safe as the lookup. */
JITLAMP_API bool jitlamp_jit_get_inlined_call(const jitlamp_place *place, size_t index,
                                              jitlamp_inlined_call *call);

typedef enum jitlamp_flush_kind {
    /* Right at any time. */
    JITLAMP_FLUSH_NEW = 0,
    /* Also have a stock debugger load again the functions that it got before their deferred work
     * was done, with their neighbours. The host vouches that no thread has generated code on its
     * stack. */
    JITLAMP_FLUSH_SAFE
} jitlamp_flush_kind;

/* Does all deferred work. Unlike other calls, one that
 * fails keeps what it achieved: a function whose details are refused stays as it was added, the
 * first such cause is reported, and what lacked memory is left for the next flush. It also
 * reports, once, a function that could not be written for perf. */
JITLAMP_API jitlamp_status jitlamp_jit_flush(jitlamp_flush_kind kind, jitlamp_error *error);

enum {
    /* Never merge the objects that a stock debugger has loaded, even where that is safe. Its time
     * then grows with the square of the functions. */
    JITLAMP_JIT_ANNOUNCE_EACH = 1 << 0,
    /* Act as if a stock debugger were attached. For one that the library cannot notice, such as a
     * virtual machine's stub or a hardware probe. Set it before the first add. */
    JITLAMP_JIT_ASSUME_DEBUGGER = 1 << 1,
    /* Write /tmp/perf-PID.map, which gives perf names with no further step. */
    JITLAMP_JIT_PERF_MAP = 1 << 2,
    /* Write jit-PID.dump, with code, lines and frames, for `perf inject --jit`. */
    JITLAMP_JIT_PERF_DUMP = 1 << 3,
    /* Register frames with libgcc, so that C++ exceptions and backtraces pass through. */
    JITLAMP_JIT_UNWINDER = 1 << 4
};

typedef struct jitlamp_jit_options {
    size_t size; /* sizeof(jitlamp_jit_options) */
    uint64_t flags;
    const char *dump_directory; /* read when the dump starts; NULL for the current one */
    /* Flags that stay as they are, unless `flags` has them. A plug-in that shares the registry with
     * its host gives UINT64_MAX, so that it turns nothing off. */
    uint64_t kept_flags;
} jitlamp_jit_options;

/* Sets the options, at any time. All are off at first. Each covers the functions that are already
 * there. With the dump or the unwinder, deferred work for a frame is done within each add. */
JITLAMP_API jitlamp_status jitlamp_jit_configure(const jitlamp_jit_options *options,
                                                 jitlamp_error *error);

/* Lets traces name generated code, gives them jitlamp_jit_backtrace for stacks, and adds the sites
 * jitlamp:code_added, code_moved and code_removed. Call it before sites are selected. */
JITLAMP_API jitlamp_status jitlamp_jit_connect_trace(jitlamp_error *error);

/* These two need JITLAMP_JIT_UNWINDER. They may be called in a signal handler, unless it has
 * interrupted a throw, a backtrace, or a call that changes the registry: those hold libgcc's lock.
 *
 * Stores the calling thread's return addresses, innermost first, and returns their number. For a
 * frame that a signal interrupted it stores the instruction's address plus one, so that one less
 * is always inside the instruction. */
JITLAMP_API size_t jitlamp_jit_backtrace(uintptr_t *addresses, size_t capacity);

/* Prints up to 256 frames, generated ones with their names and source. `context` is the third
 * argument of an SA_SIGINFO handler, which leaves out the handler's own frames; or NULL. */
JITLAMP_API void jitlamp_jit_print_backtrace(int descriptor, const void *context);

#ifdef __cplusplus
}
#endif

#endif
