#include "format/trace_triggers.h"

#include "base/status.h"

/* Each snap is a file as large as the rings, so a hot site must not make one for every hit. */
enum {
    DEFAULT_SNAPS = 1
};

static jitlamp_status read_trigger(selection text, trigger *trigger, jitlamp_error *error)
{
    static const char *const actions[] = {"snap", "suspend", "resume", "abort"};
    trigger_action action = TRIGGER_SNAP;
    while (!selection_accept(&text, actions[action]))
        if (action++ == TRIGGER_ABORT)
            return selection_refuse(&text, "snap, suspend, resume or abort", error);
    *trigger = (struct trigger){.action = action,
                                .count = action == TRIGGER_SNAP ? DEFAULT_SNAPS : UINT64_MAX};
    while (selection_accept(&text, ",")) {
        uint64_t *number = selection_accept(&text, "delay")   ? &trigger->delay
                           : selection_accept(&text, "count") ? &trigger->count
                                                              : NULL;
        if (!number)
            return selection_refuse(&text, "delay or count", error);
        if (!selection_accept(&text, "="))
            return selection_refuse(&text, "\"=\"", error);
        if (!selection_number(&text, number))
            return selection_refuse(&text, "a number", error);
    }
    if (!selection_accept(&text, "@"))
        return selection_refuse(&text, "\"@\" and a selection", error);
    trigger->sites = text;
    return selection_is_done(&text) ? selection_refuse(&text, "a selection", error)
                                    : selection_check(text, error);
}

jitlamp_status triggers_read(const char *text, trigger_list *list, jitlamp_error *error)
{
    list->count = 0;
    for (selection rest = selection_of(text); !selection_is_done(&rest);) {
        if (list->count == TRIGGER_MOST)
            return FAIL(error, JITLAMP_ERROR_LIMIT, "there may be %d triggers", TRIGGER_MOST);
        selection one = {text, rest.at, strchrnul(rest.at, ';')};
        jitlamp_status status = read_trigger(one, &list->items[list->count++], error);
        if (status)
            return status;
        rest.at = one.end + (one.end < rest.end);
    }
    return JITLAMP_OK;
}
