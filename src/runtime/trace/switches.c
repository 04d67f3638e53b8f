#include "runtime/trace/switches.h"

#include "base/modules.h"
#include "base/status.h"
#include "runtime/trace/catalog.h"
#include "runtime/trace/mailbox.h"
#include "runtime/trace/patch.h"
#include "runtime/trace/storage.h"
#include "runtime/trace/tracer.h"

#include <string.h>

#define LIST_INSERT(list, node)                                                                    \
    do {                                                                                           \
        if (((node)->next = (list)))                                                               \
            (list)->link = &(node)->next;                                                          \
        (node)->link = &(list);                                                                    \
        (list) = (node);                                                                           \
    } while (0)
#define LIST_REMOVE(node)                                                                          \
    do {                                                                                           \
        if ((*(node)->link = (node)->next))                                                        \
            (node)->next->link = (node)->link;                                                     \
    } while (0)

static void *target_of(const int32_t *offset)
{
    return (void *)((uintptr_t)offset + (uintptr_t)(intptr_t)*offset);
}

static jitlamp_status read_record(const site_record *record, site **site, jitlamp_error *error)
{
    *site = NULL;
    if (record->role >= SITE_ROLE_EXIT)
        return JITLAMP_OK;
    jitlamp_site_info info = site_record_info(record);
    const char *text = target_of(&record->text);
    size_t size = site_read_text(&info, text, TRACE_MAX_SITE_TEXT);
    if (!size)
        return FAIL(error, JITLAMP_ERROR_LIMIT, "a site of %s on line %u has over 4,000 bytes",
                    status_quote(text, strlen(text)).text, record->line);
    jitlamp_status status = sites_intern(&info, text, size, site, error);
    if (status || record->role != SITE_ROLE_HIT)
        return status;
    if (record->argument_count < (*site)->signature.count) /* compiled with -w */
        (*site)->signature.count = record->argument_count;
    *(struct site * _Atomic *)target_of(&record->target) = *site;
    return JITLAMP_OK;
}

jitlamp_status switches_read_module(site_module *module, jitlamp_error *error)
{
    if (module->sites)
        return JITLAMP_OK;
    size_t count = (size_t)(module->end - module->first);
    site **sites = storage_allocate((count + 1) * sizeof(void *));
    jitlamp_status status = sites ? JITLAMP_OK : FAIL_NO_MEMORY(error);
    for (size_t at = 0; at < count && !status; at++)
        status = read_record(&module->first[at], &sites[at], error);
    if (status)
        storage_release(sites);
    else
        module->sites = sites;
    return status;
}

jitlamp_status switches_read_modules(jitlamp_error *error)
{
    jitlamp_status status = JITLAMP_OK;
    for (site_module *module = mailbox.modules; module && !status; module = module->next)
        status = switches_read_module(module, error);
    return status;
}

/* A NULL site has nothing to be on for. */
static jitlamp_status set_site(patcher *patcher, const site *site, uint8_t *byte, switch_form form,
                               jitlamp_error *error)
{
    bool is_on = site && site->actions;
    if (is_on && (site->has_blocked_exit ||
                  switch_is_blocked(form, __atomic_load_n(byte, __ATOMIC_RELAXED)))) {
        patcher->blocked = site;
        is_on = false;
    }
    return patcher_set(patcher, byte, form, is_on, error);
}

static jitlamp_status set_exit(patcher *patcher, const site_record *record, jitlamp_error *error)
{
    uint8_t *byte = target_of(&record->target);
    switch_form form = site_record_switch_form(record);
    bool is_on = false;
    for (site *site = spans_by_line[record->line % SPAN_LINE_BUCKETS]; site;
         site = site->next_of_line)
        if (site->info.line == record->line) {
            is_on |= site->actions || site->status.may_be_open;
            if (switch_is_blocked(form, __atomic_load_n(byte, __ATOMIC_RELAXED)))
                site->has_blocked_exit = true;
        }
    return patcher_set(patcher, byte, form, is_on, error);
}

static jitlamp_status set_exits(patcher *patcher, const site_module *module, jitlamp_error *error)
{
    jitlamp_status status = JITLAMP_OK;
    for (const site_record *record = module->first; module->sites && record < module->end;
         record++) {
        site *site = module->sites[record - module->first];
        if (site && site->has_blocked_exit) /* so that a child copies no page for it */
            site->has_blocked_exit = false;
    }
    for (const site_record *record = module->first; record < module->end && !status; record++)
        if (record->role == SITE_ROLE_EXIT_SWITCH)
            status = set_exit(patcher, record, error);
    patcher_serialize(patcher);
    return status;
}

/* A module that has not been read has no sites to be on for. */
static jitlamp_status set_module(patcher *patcher, const site_module *module, jitlamp_error *error)
{
    jitlamp_status status = set_exits(patcher, module, error);
    for (const site_record *record = module->first; record < module->end && !status; record++)
        if (record->role == SITE_ROLE_FLAG || record->role == SITE_ROLE_CODE)
            status = set_site(patcher, module->sites ? module->sites[record - module->first] : NULL,
                              target_of(&record->target), site_record_switch_form(record), error);
    return status;
}

static void finish_switching(patcher *patcher)
{
    static const site *last_blocked;
    patcher_finish(patcher);
    if (!patcher->blocked || patcher->blocked == last_blocked)
        return;
    last_blocked = patcher->blocked;
    jitlamp_error note;
    status_describe(&note, JITLAMP_ERROR_BUSY, "a breakpoint or a probe kept the site %s:%s off",
                    last_blocked->info.component, last_blocked->info.name);
    catalog_note(note.message);
}

jitlamp_status switches_set_all(jitlamp_error *error)
{
    patcher patcher = {0};
    jitlamp_status status = JITLAMP_OK;
    for (const site_module *module = mailbox.modules; module && !status; module = module->next)
        status = set_module(&patcher, module, error);
    for (const jitlamp_site *copy = mailbox.added; copy && !status; copy = copy->next)
        status = set_site(&patcher, copy->site, copy->byte, switch_form_of(copy->kind), error);
    finish_switching(&patcher);
    if (status && error)
        catalog_note(error->message);
    return status;
}

void switches_add_module(site_module *module)
{
    LIST_INSERT(mailbox.modules, module);
}

jitlamp_status switches_set_module(const site_module *module, jitlamp_error *error)
{
    patcher patcher = {0};
    jitlamp_status status = set_module(&patcher, module, error);
    finish_switching(&patcher);
    return status;
}

void switches_remove_module(site_module *module)
{
    LIST_REMOVE(module);
    storage_release(module->sites);
    *module = (struct site_module){0};
}

jitlamp_status switches_add_copy(jitlamp_site *copy, jitlamp_error *error)
{
    patcher patcher = {0};
    jitlamp_status status =
        set_site(&patcher, copy->site, copy->byte, switch_form_of(copy->kind), error);
    finish_switching(&patcher);
    if (!status)
        LIST_INSERT(mailbox.added, copy);
    return status;
}

void switches_remove_copy(jitlamp_site *copy)
{
    if (copy->link)
        LIST_REMOVE(copy);
    copy->link = NULL;
}

void switches_forget_module(const void *module)
{
    for (jitlamp_site *copy = mailbox.added; copy; copy = copy->next)
        if (module_is_same(module, (uintptr_t)copy->byte))
            switches_remove_copy(copy);
}
