#include "runtime/trace/copies.h"

#include "base/modules.h"
#include "runtime/trace/mailbox.h"

#include <link.h>

static int visit_copy_in(struct dl_phdr_info *info, __attribute__((unused)) size_t size,
                         void *visit)
{
    for (size_t at = 0; at < info->dlpi_phnum; at++) {
        size_t bytes;
        const int32_t *distance = module_find_note(info->dlpi_addr, &info->dlpi_phdr[at],
                                                   MAILBOX_NOTE_NAME, MAILBOX_VERSION, &bytes);
        trace_mailbox *other =
            distance ? (trace_mailbox *)((uintptr_t)distance + (uintptr_t)(intptr_t)*distance)
                     : NULL;
        if (other && other != &mailbox && other->state.self == other)
            (*(copy_visitor **)visit)(other);
    }
    return 0;
}

void copies_visit(copy_visitor *visit)
{
    dl_iterate_phdr(visit_copy_in, (void *)&visit);
}
