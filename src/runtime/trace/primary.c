#include "runtime/trace/primary.h"

#include "runtime/trace/copy_note.h"

#include <sys/auxv.h>

tracer_calls primary;
bool primary_was_sought;
static bool is_permanent_copy;

/* The executable, and a library that was linked with `-z nodelete`, as libjitlamp.so is. */
static bool is_permanent_module(const struct dl_phdr_info *info)
{
    if ((uintptr_t)info->dlpi_phdr == getauxval(AT_PHDR))
        return true;
    for (size_t at = 0; at < info->dlpi_phnum; at++)
        if (info->dlpi_phdr[at].p_type == PT_DYNAMIC)
            return module_forbids_unloading(
                (const Elf64_Dyn *)(info->dlpi_addr + info->dlpi_phdr[at].p_vaddr));
    return false;
}

static int find_first_permanent(struct dl_phdr_info *info, __attribute__((unused)) size_t size,
                                void *context)
{
    const tracer_calls **first = (const tracer_calls **)context;
    const tracer_calls *calls =
        copy_note_follow(info, TRACER_CALLS_NOTE_NAME, TRACER_CALLS_VERSION);
    if (!calls || !is_permanent_module(info))
        return 0;
    is_permanent_copy |= calls == &own_calls;
    *first = *first ? *first : calls;
    return 0;
}

/* It runs while this copy is being loaded, when every module that the loader lists is relocated.
 * Where the loader has bound the two copies' names to the same functions, they are one already. */
void primary_seek(void)
{
    const tracer_calls *first = NULL;
    dl_iterate_phdr(find_first_permanent, (void *)&first);
    if (first && first->jitlamp_trace_start != own_calls.jitlamp_trace_start)
        primary = *first;
    primary_was_sought = true;
}

bool primary_copy_is_permanent(void)
{
    return is_permanent_copy;
}

/* A site's module, or another constructor's call, may have come sooner. */
__attribute__((constructor(101))) static void seek_primary_on_load(void)
{
    if (!primary_was_sought)
        primary_seek();
}

__attribute__((destructor(101))) static void leave_primary(void)
{
    if (primary.lifetime_forget_module && !is_permanent_copy)
        primary.lifetime_forget_module(&own_calls);
}
