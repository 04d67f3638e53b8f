/* A debugger's cost for each notification grows with the objects that it holds, so we want to merge
 * them. But it keeps pointers into an object for a command in progress, a display or a watchpoint.
 *
 * The user can have made those only at a stop after the object was loaded. Every ptrace stop counts
 * as a voluntary context switch, so if the thread has made none but those of our notifications, the
 * user has not seen the object. The host's own sleeps count too, which errs on the safe side. */
#include "runtime/jit/stock.h"

#include "runtime/code/map.h"
#include "runtime/jit/groups.h"
#include "runtime/jit/list.h"
#include "runtime/jit/probe.h"

#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/resource.h>

enum {
    STOPS_IN_NOTIFICATION = 2, /* at the breakpoint, and after stepping over it */
    SWITCHES_IN_A_ROW = 5,     /* rare by chance, within a few instructions */
    MOST_SCANNED_BYTES = 64 << 20,
    ADDRESS_BITS = 48 /* a signed return address has its code above them */
};

static long known_switches;
static uint32_t user_stops; /* at least as many as there were */
static bool hook_stops;     /* as far as an emulated host can tell */

static long count_switches(int whose)
{
    struct rusage usage = {0};
    return getrusage(whose, &usage) ? -1 : usage.ru_nvcsw;
}

/* True if the thread has lost the CPU, for any reason, since the last call. */
static bool look_for_user_stop(long expected_switches)
{
    static long known_preemptions;
    struct rusage usage = {0};
    long switches = getrusage(RUSAGE_THREAD, &usage) ? -1 : usage.ru_nvcsw;
    bool has_lost_cpu = switches != known_switches || usage.ru_nivcsw != known_preemptions;
    user_stops +=
        switches < 0 || switches < known_switches || switches > known_switches + expected_switches;
    known_switches = switches;
    known_preemptions = usage.ru_nivcsw;
    return has_lost_cpu;
}

static void notify_stock(jit_action action, jit_code_entry *entry)
{
    look_for_user_stop(0);
    list_notify(action, entry);
    hook_stops &= look_for_user_stop(STOPS_IN_NOTIFICATION);
}

/* A thread that waits for a debugger loses the CPU, so its count of context switches grows. On a
 * busy machine a few preemptions can look the same. So the answer holds only while every
 * notification loses the CPU too. After one that does not, we ask again. */
bool stock_is_stopping_at_hook(void)
{
    for (unsigned calls = 0; !hook_stops && calls < SWITCHES_IN_A_ROW; calls++) {
        list_notify(JIT_NOACTION, NULL);
        if (!look_for_user_stop(0))
            return false;
    }
    hook_stops = true;
    return true;
}

void stock_arrive(void)
{
    user_stops++;
    if (!probe_sees_gdb()) /* one that starts the host walks the list before it has anchors */
        notify_stock(JIT_REGISTER, &list_first_anchor);
}

void stock_load(jit_object *object)
{
    look_for_user_stop(0);
    object->is_loaded = true;
    object->user_stops_before = user_stops;
    notify_stock(JIT_REGISTER, &object->listed.entry);
}

void stock_load_entry(jit_code_entry *entry)
{
    notify_stock(JIT_REGISTER, entry);
}

void stock_unload(jit_object *object)
{
    notify_stock(JIT_UNREGISTER, &object->listed.entry);
}

void stock_reset_breakpoints(void)
{
    static jit_code_entry passing;
    if (!probe_sees_gdb())
        return;
    probe_write_empty(&passing);
    notify_stock(JIT_REGISTER, &passing);
    notify_stock(JIT_UNREGISTER, &passing);
}

/* lldb loses the symbols that both have unless the old one goes first. gdb can hold both for a
 * moment, which keeps its breakpoints in the other functions. */
void stock_exchange(jit_code_entry *leaving, jit_code_entry *coming)
{
    bool overlaps = probe_sees_gdb();
    if (overlaps)
        notify_stock(JIT_REGISTER, coming);
    notify_stock(JIT_UNREGISTER, leaving);
    if (overlaps)
        stock_reset_breakpoints();
    else
        notify_stock(JIT_REGISTER, coming);
}

void stock_hold_signals(sigset_t *saved)
{
    /* If one of these were blocked when it was due, the kernel would drop the host's handler. */
    static const int synchronous[] = {SIGTRAP, SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGSYS};
    sigset_t held;
    sigfillset(&held);
    for (size_t index = 0; index < sizeof synchronous / sizeof *synchronous; index++)
        sigdelset(&held, synchronous[index]);
    pthread_sigmask(SIG_BLOCK, &held, saved);
}

void stock_release_signals(const sigset_t *saved)
{
    pthread_sigmask(SIG_SETMASK, saved, NULL);
}

/* Any word that points past a function's entry may be a return address. False if this is not the
 * process's first stack, as in a coroutine, since its end is then unknown. */
__attribute__((no_sanitize("address", "thread"))) static bool mark_objects_on_stack(void)
{
    uintptr_t start = (uintptr_t)__builtin_frame_address(0);
    uintptr_t end = getauxval(AT_RANDOM); /* the kernel puts those bytes above the first frame */
    uintptr_t page = start & -getauxval(AT_PAGESZ);
    for (unsigned index = 0; index < GROUP_COUNT; index++)
        FOR_EACH_OBJECT (object, index)
            object->is_on_stack = false;
    if (end - start > MOST_SCANNED_BYTES || msync((void *)page, end - page, MS_ASYNC))
        return false; /* that call does nothing but refuse a range with a hole */
    for (const uint64_t *word = (const uint64_t *)start; (uintptr_t)word < end; word++) {
        uint64_t call = (*word & (((uint64_t)1 << ADDRESS_BITS) - 1)) - 1;
        const range_node *section = section_first(call, call + 1);
        if (section && range_map_overlap(code_map(), call, call + 1))
            section_object(section)->is_on_stack = true;
    }
    return true;
}

stock_situation stock_survey(void)
{
    stock_situation now = {.is_gdb = probe_sees_gdb()};
    if (!now.is_gdb)
        return now;
    look_for_user_stop(0);
    /* gdb stops each thread that it finds, so any other has added to the process's count. */
    now.is_alone = known_switches >= 0 && count_switches(RUSAGE_SELF) == known_switches;
    now.is_stack_known = now.is_alone && mark_objects_on_stack();
    now.is_in_command = probe_sees_command();
    return now;
}

static bool user_has_seen(const stock_situation *now, const jit_object *object)
{
    return !now->is_alone || object->user_stops_before != user_stops;
}

/* Another thread could run the code while it is unloaded, or stop in it just as we decide. Only gdb
 * shows its commands, and only a variable ties a display or a watchpoint to an object. The stack
 * covers a user who breaks on the hook itself, since that stop passes for one of ours. */
bool stock_can_merge(const stock_situation *now, const jit_object *object)
{
    if (!now->is_alone)
        return false;
    if (!now->is_in_command && !object->has_scopes)
        return true;
    return !user_has_seen(now, object) && !object->is_on_stack;
}

bool stock_is_using(const stock_situation *now, const jit_object *object)
{
    return now->is_in_command && object->is_loaded && user_has_seen(now, object) &&
           (object->is_on_stack || !now->is_stack_known);
}
