#include "runtime/trace/copies.h"

#include "runtime/trace/copy_note.h"
#include "runtime/trace/mailbox.h"

static int visit_copy_in(struct dl_phdr_info *info, __attribute__((unused)) size_t size,
                         void *visit)
{
    trace_mailbox *other = copy_note_follow(info, MAILBOX_NOTE_NAME, MAILBOX_VERSION);
    if (other && other != &mailbox && (other->state.self || other->state.is_open))
        (*(copy_visitor **)visit)(other);
    return 0;
}

void copies_visit(copy_visitor *visit)
{
    dl_iterate_phdr(visit_copy_in, (void *)&visit);
}
