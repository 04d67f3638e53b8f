#include "runtime/trace/patch.h"

#include "base/status.h"
#include "runtime/trace/cpu.h"
#include "runtime/trace/mailbox.h"
#include "runtime/trace/tracer.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

/* From <linux/membarrier.h>, which musl's toolchains lack. */
enum {
    MEMBARRIER_SYNC_CORE = 1 << 5,
    MEMBARRIER_REGISTER_SYNC_CORE = 1 << 6
};

static void close_page(patcher *patcher)
{
    if (patcher->open_page)
        mprotect(patcher->open_page, (size_t)getpagesize(), PROT_READ | PROT_EXEC);
    patcher->open_page = NULL;
}

/* ThreadSanitizer's shadow of code cannot be written. */
__attribute__((no_sanitize("thread"))) static void store_in_code(volatile uint8_t *byte,
                                                                 uint8_t value)
{
    atomic_signal_fence(
        memory_order_release); /* only x86-64 patches, and it keeps stores in order */
    *byte = value;
}

static bool write_through_page(patcher *patcher, uint8_t *byte, uint8_t value)
{
    uint8_t *page = byte - (uintptr_t)byte % (size_t)getpagesize();
    if (page != patcher->open_page) {
        close_page(patcher);
        if (mprotect(page, (size_t)getpagesize(), PROT_READ | PROT_WRITE | PROT_EXEC))
            return false;
        patcher->open_page = page;
    }
    store_in_code(byte, value);
    return true;
}

/* By raw system calls, which are no points of cancellation. */
static bool write_through_file(patcher *patcher, uint8_t *byte, uint8_t value)
{
    if (!patcher->has_memory_file)
        patcher->memory_file =
            (int)syscall(SYS_openat, AT_FDCWD, "/proc/thread-self/mem", O_RDWR | O_CLOEXEC);
    patcher->has_memory_file = patcher->memory_file >= 0;
    return patcher->has_memory_file &&
           syscall(SYS_pwrite64, patcher->memory_file, &value, 1L, byte) == 1;
}

/* A command patches through the file, so what it has begun may be finished in the same way. */
static bool write_instruction(patcher *patcher, uint8_t *byte, uint8_t value)
{
    if (tracer.options.flags & JITLAMP_TRACE_PATCH_THROUGH_FILE)
        return write_through_file(patcher, byte, value);
    return write_through_page(patcher, byte, value) ||
           (mailbox.state.has_switched && write_through_file(patcher, byte, value));
}

jitlamp_status patcher_set(patcher *patcher, uint8_t *byte, switch_form form, bool is_on,
                           jitlamp_error *error)
{
    jitlamp_switch_kind kind = form.kind;
    uint8_t now = __atomic_load_n(byte, __ATOMIC_RELAXED), wanted = is_on ? form.on : form.off;
    if (now == wanted || switch_is_blocked(form, now))
        return JITLAMP_OK;
    if (kind != JITLAMP_SWITCH_CODE)
        __atomic_store_n(byte, wanted, __ATOMIC_RELEASE);
    else if (!write_instruction(patcher, byte, wanted))
        return FAIL(error, JITLAMP_ERROR_SYSTEM,
                    "cannot patch the site at %p: %s; compile with -DJITLAMP_TRACE_FLAG_BUILD, the "
                    "flag build, which patches nothing",
                    (void *)byte, strerror(errno));
    if (kind != JITLAMP_SWITCH_FLAG) {
        cpu_code_has_changed(byte);
        patcher->has_changed_code = true;
    }
    return JITLAMP_OK;
}

/* The kernel refuses the barrier until the process has registered for it. Without the barrier, as
 * before Linux 4.16, a thread may go on with the old instruction for a little longer. */
void patch_serialize_threads(void)
{
    if (syscall(SYS_membarrier, MEMBARRIER_SYNC_CORE, 0, 0) && errno == EPERM &&
        !syscall(SYS_membarrier, MEMBARRIER_REGISTER_SYNC_CORE, 0, 0))
        syscall(SYS_membarrier, MEMBARRIER_SYNC_CORE, 0, 0);
}

void patcher_serialize(patcher *patcher)
{
    if (patcher->has_changed_code)
        patch_serialize_threads();
    patcher->has_changed_code = false;
}

void patcher_finish(patcher *patcher)
{
    close_page(patcher);
    if (patcher->has_memory_file)
        syscall(SYS_close, patcher->memory_file);
    patcher_serialize(patcher);
}
