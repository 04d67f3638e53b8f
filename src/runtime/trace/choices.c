#include "runtime/trace/choices.h"

#include "base/memory.h"
#include "base/status.h"
#include "runtime/trace/catalog.h"
#include "runtime/trace/mailbox.h"
#include "runtime/trace/primary.h"
#include "runtime/trace/switches.h"
#include "runtime/trace/tracer.h"

enum {
    TRIGGER_TEXT = SELECTION_COUNT,
    TEXT_COUNT
};

typedef struct choices {
    char *texts[TEXT_COUNT]; /* NULL for nothing */
    trigger_list triggers;   /* these point into the last text */
} choices;

static choices current;
static size_t settled_sites; /* the rest have arrived since the last change */
static uint64_t applied_run; /* a command changes its part unannounced */

/* The triggers again, for the threads that hit them. */
static struct {
    _Atomic unsigned action;
    _Atomic uint64_t delay;
    _Atomic uint64_t count;
    _Atomic uint64_t seen;
} armed[TRIGGER_MOST];

bool choices_exist(void)
{
    bool any = mailbox.state.run;
    for (size_t at = 0; at < TEXT_COUNT; at++)
        any |= current.texts[at] != NULL;
    return any;
}

static uint32_t chosen_by_host(const jitlamp_site_info *info)
{
    uint32_t actions = 0;
    for (size_t at = 0; at < SELECTION_COUNT; at++)
        if (current.texts[at] && selection_matches(selection_of(current.texts[at]), info))
            actions |= 1u << at;
    for (size_t at = 0; at < current.triggers.count; at++)
        if (selection_matches(current.triggers.items[at].sites, info))
            actions |= 1u << (TRIGGER_SHIFT + at);
    return actions;
}

static uint32_t chosen_by_command(const jitlamp_site_info *info)
{
    static const uint32_t meanings[] = {[REQUEST_RECORD] = JITLAMP_TRACE_RECORD,
                                        [REQUEST_PRINT] = JITLAMP_TRACE_RECORD,
                                        [REQUEST_COUNT] = ACTION_COUNT_FOR_COMMAND,
                                        [REQUEST_STACKS] = JITLAMP_TRACE_STACKS};
    uint32_t actions = 0;
    for (size_t at = 0; applied_run && at < REQUEST_SELECTIONS; at++)
        if (selection_matches(selection_of(mailbox.request.selections[at]), info))
            actions |= meanings[at];
    return actions;
}

static uint32_t actions_for(site *site)
{
    uint32_t actions = chosen_by_host(&site->info);
    site->status.is_chosen = (actions & ~JITLAMP_TRACE_STACKS) != 0;
    actions |= chosen_by_command(&site->info);
    site->status.may_be_open |= actions && tracer_has_started() && !tracer.is_for_request;
    if (!(actions & (JITLAMP_TRACE_RECORD | JITLAMP_TRACE_PRINT | JITLAMP_TRACE_CALLBACK)))
        return actions & ~JITLAMP_TRACE_STACKS;
    bool has_addresses = actions & JITLAMP_TRACE_STACKS || site->signature.code_addresses;
    return actions | (has_addresses ? ACTION_ADDRESSES : 0);
}

/* A site is in the files before it can record, so that a kill leaves no event without its name. */
jitlamp_status choices_apply_to_new_sites(jitlamp_error *error)
{
    size_t count;
    const jitlamp_site_info *const *infos = sites_all(&count);
    uint64_t run = mailbox.state.run;
    settled_sites = run == applied_run ? settled_sites : 0;
    applied_run = run;
    for (size_t at = settled_sites; at < count; at++) {
        site *site = site_of(infos[at]);
        if (!site->is_in_catalog && actions_for(site) & JITLAMP_TRACE_RECORD && !catalog_add(site))
            return FAIL_NO_MEMORY(error);
    }
    catalog_publish();
    for (; settled_sites < count; settled_sites++)
        site_of(infos[settled_sites])->actions = actions_for(site_of(infos[settled_sites]));
    return JITLAMP_OK;
}

jitlamp_status choices_apply_to_all_sites(jitlamp_error *error)
{
    settled_sites = 0;
    return choices_apply_to_new_sites(error);
}

static jitlamp_status apply(jitlamp_error *error)
{
    jitlamp_status status = choices_apply_to_all_sites(error);
    return status ? status : switches_set_all(error);
}

static void release_others(choices *gone, const choices *kept)
{
    for (size_t at = 0; at < TEXT_COUNT; at++)
        if (gone->texts[at] != kept->texts[at])
            memory_release(gone->texts[at]);
}

static void arm_triggers(void)
{
    size_t count;
    const jitlamp_site_info *const *infos = sites_all(&count);
    for (size_t at = 0; at < count; at++) /* no old site may count toward a new trigger */
        site_of(infos[at])->actions &= (1u << TRIGGER_SHIFT) - 1;
    for (size_t at = 0; at < current.triggers.count; at++) {
        armed[at].action = current.triggers.items[at].action;
        armed[at].delay = current.triggers.items[at].delay;
        armed[at].count = current.triggers.items[at].count;
        armed[at].seen = 0;
    }
}

/* Takes over the texts of `next`. After a failure, the earlier choices are in force. */
static jitlamp_status change_to(choices next, jitlamp_error *error)
{
    choices earlier = current;
    bool has_new_triggers = next.texts[TRIGGER_TEXT] != earlier.texts[TRIGGER_TEXT];
    current = next;
    if (has_new_triggers)
        arm_triggers();
    jitlamp_status status = apply(error);
    if (status) {
        current = earlier;
        if (has_new_triggers)
            arm_triggers();
        apply(NULL);
    }
    release_others(status ? &next : &earlier, &current);
    return status;
}

void choices_clear(void)
{
    release_others(&current, &(choices){0});
    current = (choices){0};
    apply(NULL); /* a site that stays patched has no actions */
}

void choices_forget_open_spans(void)
{
    size_t count;
    const jitlamp_site_info *const *infos = sites_all(&count);
    for (size_t at = 0; at < count; at++)
        site_of(infos[at])->status.may_be_open = false;
    switches_set_all(NULL);
}

static bool copy_text(char **copy, const char *text)
{
    size_t size = strlen(text) + 1;
    *copy = *text ? memory_allocate(size) : NULL;
    if (*copy)
        memcpy(*copy, text, size);
    return *copy || !*text;
}

static jitlamp_status require_matches(selection text, uint64_t flags, jitlamp_error *error)
{
    if (!tracer_has_started() || tracer.is_for_request)
        return FAIL(error, JITLAMP_ERROR_INVALID, "tracing has not started");
    size_t count;
    jitlamp_status status = switches_read_modules(error);
    const jitlamp_site_info *const *infos = sites_all(&count);
    if (status || flags & JITLAMP_TRACE_ALLOW_UNMATCHED)
        return status;
    return selection_require_matches(text, infos, count, error);
}

static jitlamp_status select_locked(const char *text, uint64_t flags, jitlamp_error *error)
{
    jitlamp_status status = require_matches(selection_of(text), flags, error);
    if (status)
        return status;
    if (flags & JITLAMP_TRACE_CALLBACK && *text && !tracer.options.callback)
        return FAIL(error, JITLAMP_ERROR_INVALID, "tracing was started with no callback");
    choices next = current;
    for (size_t at = 0; at < SELECTION_COUNT; at++) {
        if (flags >> at & 1 && !copy_text(&next.texts[at], text)) {
            release_others(&next, &current);
            return FAIL_NO_MEMORY(error);
        }
    }
    return change_to(next, error);
}

jitlamp_status jitlamp_trace_select(const char *text, uint64_t flags, jitlamp_error *error)
{
    FORWARD_TO_PRIMARY(jitlamp_trace_select, text, flags, error);
    if (!text || !(flags & SELECTIONS) || flags & ~(SELECTIONS | JITLAMP_TRACE_ALLOW_UNMATCHED))
        return FAIL(error, JITLAMP_ERROR_INVALID,
                    "selecting takes a text, and flags that name a destination, not %#llx",
                    (unsigned long long)flags);
    jitlamp_status status = selection_check(selection_of(text), error);
    if (status || (status = control_lock(error)))
        return status;
    status = select_locked(text, flags, error);
    control_unlock();
    return status;
}

static jitlamp_status set_triggers_locked(const char *text, uint64_t flags, jitlamp_error *error)
{
    choices next = current;
    char **copy = &next.texts[TRIGGER_TEXT];
    if (!copy_text(copy, text))
        return FAIL_NO_MEMORY(error);
    jitlamp_status status = triggers_read(*copy ? *copy : "", &next.triggers, error);
    status = status ? status : require_matches(selection_of(""), flags, error);
    for (size_t at = 0; !status && at < next.triggers.count; at++)
        status = require_matches(next.triggers.items[at].sites, flags, error);
    if (!status)
        return change_to(next, error);
    memory_release(*copy);
    return status;
}

jitlamp_status jitlamp_trace_set_triggers(const char *text, uint64_t flags, jitlamp_error *error)
{
    FORWARD_TO_PRIMARY(jitlamp_trace_set_triggers, text, flags, error);
    if (!text || flags & ~JITLAMP_TRACE_ALLOW_UNMATCHED)
        return FAIL(error, JITLAMP_ERROR_INVALID, "triggers take a text, and no destination");
    jitlamp_status status = control_lock(error);
    if (status)
        return status;
    status = set_triggers_locked(text, flags, error);
    control_unlock();
    return status;
}

unsigned choices_fire(uint32_t actions)
{
    unsigned due = 0;
    for (uint32_t bits = actions >> TRIGGER_SHIFT; bits; bits &= bits - 1) {
        int at = __builtin_ctz(bits);
        uint64_t seen = armed[at].seen++, delay = armed[at].delay;
        if (seen >= delay && seen - delay < armed[at].count)
            due |= 1u << armed[at].action;
    }
    return due;
}

jitlamp_status jitlamp_trace_counts(jitlamp_count_visitor *visit, void *context,
                                    jitlamp_error *error)
{
    FORWARD_TO_PRIMARY(jitlamp_trace_counts, visit, context, error);
    if (!visit)
        return FAIL(error, JITLAMP_ERROR_INVALID, "the visitor is NULL");
    jitlamp_status status = control_lock(error);
    if (status)
        return status;
    size_t count;
    status = switches_read_modules(error);
    const jitlamp_site_info *const *infos = sites_all(&count);
    for (size_t at = 0; !status && at < count; at++)
        visit(context, infos[at], site_of(infos[at])->count);
    control_unlock();
    return status;
}
