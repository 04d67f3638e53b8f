#include "tools/tracer/host_switches.h"

#include "base/status.h"
#include "format/trace_selection.h"
#include "tools/tracer/host_sites.h"

typedef struct switching {
    host *host;
    host_copy *copy;
    switch_job *job;
    host_sites list;
    map lines; /* of spans, with the flags below */
} switching;

enum {
    LINE_KEEPS_EXITS_ON = 1,
    LINE_HAS_BLOCKED_EXIT = 2
};

static bool is_requested(const trace_request *request, const host_site *site)
{
    bool is_selected = false;
    for (size_t at = 0; at < REQUEST_SELECTIONS; at++)
        is_selected |= at != REQUEST_STACKS &&
                       selection_matches(selection_of(request->selections[at]), &site->info);
    return is_selected;
}

static site_status status_of(const switching *work, const host_site *site)
{
    site_status status = {0};
    if (site->site)
        host_read(work->host, site->site + work->copy->mailbox.status_offset, &status,
                  sizeof status);
    return status;
}

/* A hit follows its pointer without a check, so that is filled in before any switch goes on. */
static jitlamp_status fill_hits(switching *work, jitlamp_error *error)
{
    jitlamp_status status = JITLAMP_OK;
    for (size_t at = 0; !status && at < work->list.sites.count; at++) {
        const host_site *site = &work->list.sites.items[at];
        uint64_t pointer = 1, placeholder = (uintptr_t)work->copy->mailbox.placeholder;
        if (site->is_hit && is_requested(work->job->request, site))
            host_read(work->host, site->target, &pointer, sizeof pointer);
        if (!pointer)
            status = host_write(work->host, work->copy, site->target, &placeholder,
                                sizeof placeholder, error);
    }
    return status;
}

static jitlamp_status mark_line(switching *work, const host_site *site, uint64_t flag,
                                jitlamp_error *error)
{
    return map_put(&work->lines, site->info.line, map_get(&work->lines, site->info.line) | flag)
               ? JITLAMP_OK
               : FAIL_NO_MEMORY(error);
}

static jitlamp_status set_exits(switching *work, bool is_running, jitlamp_error *error)
{
    jitlamp_status status = JITLAMP_OK;
    for (size_t at = 0; !status && work->list.exits.count && at < work->list.sites.count; at++) {
        const host_site *site = &work->list.sites.items[at];
        if (!site->is_hit && site->info.kind == JITLAMP_SITE_SPAN &&
            ((is_running && is_requested(work->job->request, site)) ||
             status_of(work, site).may_be_open))
            status = mark_line(work, site, LINE_KEEPS_EXITS_ON, error);
    }
    for (size_t at = 0; !status && at < work->list.exits.count; at++) {
        const host_site *exit = &work->list.exits.items[at];
        bool is_on = map_get(&work->lines, exit->info.line) & LINE_KEEPS_EXITS_ON;
        uint8_t now, wanted = is_on ? exit->form.on : exit->form.off;
        if (!host_read(work->host, exit->target, &now, 1) || switch_is_blocked(exit->form, now))
            status = mark_line(work, exit, LINE_HAS_BLOCKED_EXIT, error);
        else if (now != wanted)
            status = host_write(work->host, work->copy, exit->target, &wanted, 1, error);
    }
    return status;
}

static jitlamp_status set_switch(switching *work, const host_site *site, bool is_running,
                                 jitlamp_error *error)
{
    uint8_t now;
    if (site->is_hit || !host_read(work->host, site->target, &now, 1))
        return JITLAMP_OK;
    bool is_selected = is_requested(work->job->request, site), is_on = is_selected && is_running;
    bool has_blocked_exit = site->info.kind == JITLAMP_SITE_SPAN &&
                            map_get(&work->lines, site->info.line) & LINE_HAS_BLOCKED_EXIT;
    uint8_t wanted = is_on ? site->form.on : site->form.off;
    work->job->selected += is_selected;
    if (is_on && work->host->emulator && site->form.kind != JITLAMP_SWITCH_FLAG)
        return FAIL(error, JITLAMP_ERROR_INVALID,
                    "process %u runs under %s, which would not see its code change; start it under "
                    "`jitlamp trace record`, or compile it with -DJITLAMP_TRACE_FLAG_BUILD",
                    work->host->process.id, work->host->emulator);
    if (switch_is_blocked(site->form, now) || (is_on && has_blocked_exit)) {
        work->job->blocked += is_on;
        return JITLAMP_OK;
    }
    if (now == wanted || (!is_on && status_of(work, site).is_chosen))
        return JITLAMP_OK;
    return host_write(work->host, work->copy, site->target, &wanted, 1, error);
}

/* Exits go on before their spans, and off after them. */
static jitlamp_status set_switches(switching *work, bool is_running, jitlamp_error *error)
{
    jitlamp_status status = is_running ? set_exits(work, true, error) : JITLAMP_OK;
    for (size_t at = 0; !status && at < work->list.sites.count; at++)
        status = set_switch(work, &work->list.sites.items[at], is_running, error);
    if (!status && !is_running)
        status = set_exits(work, false, error);
    map_release(&work->lines);
    return status;
}

static void set_doorbell(host *host, host_copy *copy, uint8_t is_ringing)
{
    host_post(host, copy, (uintptr_t)copy->mailbox.doorbell, &is_ringing, 1);
}

static void post_run(host *host, host_copy *copy, uint64_t run)
{
    host_post(host, copy, MAILBOX_FIELD(copy, state.run), &run, sizeof run);
    set_doorbell(host, copy, true);
}

static void post_has_switched(host *host, host_copy *copy, uint32_t has_switched)
{
    host_post(host, copy, MAILBOX_FIELD(copy, state.has_switched), &has_switched,
              sizeof has_switched);
}

void host_withdraw_request(host *host, host_copy *copy)
{
    post_run(host, copy, 0);
}

/* A host that never began the run has nothing to hear of. */
static jitlamp_status undo(switching *work, jitlamp_error *error)
{
    jitlamp_status status = set_switches(work, false, error);
    if (!status && !work->copy->mailbox.state.settled_run)
        set_doorbell(work->host, work->copy, false);
    if (!status)
        post_has_switched(work->host, work->copy, false);
    return status;
}

/* In this order, the command may be killed between any two writes. */
static jitlamp_status begin(switching *work, jitlamp_error *error)
{
    host *host = work->host;
    host_copy *copy = work->copy;
    uint64_t calls = copy->mailbox.state.calls;
    host_post(host, copy, MAILBOX_FIELD(copy, state.answered), &calls, sizeof calls);
    post_has_switched(host, copy, true);
    jitlamp_status status = host_write(host, copy, MAILBOX_FIELD(copy, request), work->job->request,
                                       sizeof(trace_request), error);
    if (status)
        return status;
    post_run(host, copy, work->job->run);
    status = fill_hits(work, error);
    status = status ? status : set_switches(work, true, error);
    if (status) {
        host_withdraw_request(host, copy);
        undo(work, NULL);
    }
    return status;
}

static jitlamp_status switch_on(host *host, host_copy *copy, void *job, jitlamp_error *error)
{
    switching work = {.host = host, .copy = copy, .job = job};
    jitlamp_status status = host_sites_read(&work.list, host, copy, error);
    status = status ? status : begin(&work, error);
    host_sites_release(&work.list);
    return status;
}

/* The switches are another command's if it has begun a run since. */
static jitlamp_status switch_off(host *host, host_copy *copy, void *job, jitlamp_error *error)
{
    if (copy->mailbox.state.run)
        return JITLAMP_OK;
    switching work = {.host = host, .copy = copy, .job = job};
    jitlamp_status status = host_sites_read(&work.list, host, copy, error);
    status = status ? status : undo(&work, error);
    host_sites_release(&work.list);
    return status;
}

jitlamp_status host_switch_on(host *host, host_copy *copy, switch_job *job, jitlamp_error *error)
{
    return host_with_claim(host, copy, switch_on, job, error);
}

jitlamp_status host_switch_off(host *host, host_copy *copy, switch_job *job, jitlamp_error *error)
{
    return host_with_claim(host, copy, switch_off, job, error);
}
