#include "runtime/trace/switches.h"

#include "base/memory.h"
#include "base/status.h"
#include "format/trace_site.h"
#include "runtime/trace/catalog.h"
#include "runtime/trace/choices.h"
#include "runtime/trace/cpu.h"
#include "runtime/trace/lifetime.h"
#include "runtime/trace/patch.h"
#include "runtime/trace/tracer.h"

#include <errno.h>

/* In 64 bytes that the module itself has. */
typedef struct site_module {
    struct site_module *next;
    struct site_module **link;
    const site_record *first;
    const site_record *end;
    site **sites; /* for each record, once the module has been read */
} site_module;

static site_module *modules;
static jitlamp_site *added;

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
    if (record->role == SITE_ROLE_EXIT)
        return JITLAMP_OK;
    jitlamp_site_info info = {.line = record->line, .level = record->level, .kind = record->kind};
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
    *(struct site * _Atomic *)target_of(&record->place) = *site;
    return JITLAMP_OK;
}

static jitlamp_status read_module(site_module *module, jitlamp_error *error)
{
    if (module->sites)
        return JITLAMP_OK;
    size_t count = (size_t)(module->end - module->first);
    site **sites = memory_allocate((count + 1) * sizeof(void *));
    jitlamp_status status = sites ? JITLAMP_OK : FAIL_NO_MEMORY(error);
    for (size_t at = 0; at < count && !status; at++)
        status = read_record(&module->first[at], &sites[at], error);
    if (status)
        memory_release(sites);
    else
        module->sites = sites;
    return status;
}

jitlamp_status switches_read_modules(jitlamp_error *error)
{
    jitlamp_status status = JITLAMP_OK;
    for (site_module *module = modules; module && !status; module = module->next)
        status = read_module(module, error);
    return status;
}

static jitlamp_status set_module(patcher *patcher, const site_module *module, jitlamp_error *error)
{
    jitlamp_status status = JITLAMP_OK;
    for (const site_record *record = module->first;
         module->sites && record < module->end && !status; record++)
        if (record->role == SITE_ROLE_FLAG || record->role == SITE_ROLE_CODE)
            status = patcher_set(
                patcher, module->sites[record - module->first], target_of(&record->place),
                record->role == SITE_ROLE_FLAG ? JITLAMP_SWITCH_FLAG : JITLAMP_SWITCH_CODE, error);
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
    for (const site_module *module = modules; module && !status; module = module->next)
        status = set_module(&patcher, module, error);
    for (const jitlamp_site *copy = added; copy && !status; copy = copy->next)
        status = patcher_set(&patcher, copy->site, copy->byte, copy->kind, error);
    finish_switching(&patcher);
    if (status && error)
        catalog_note(error->message);
    return status;
}

/* A constructor has nobody to report to, so a failure goes in the trace. */
static void switch_on_arrival(site_module *module)
{
    jitlamp_error error, note;
    patcher patcher = {0};
    jitlamp_status status = read_module(module, &error);
    status = status ? status : choices_apply_to_new_sites(&error);
    status = status ? status : set_module(&patcher, module, &error);
    finish_switching(&patcher);
    if (status) {
        status_describe(&note, status, "a library's sites stay off: %s", error.message);
        catalog_note(note.message);
    }
}

void jitlamp__site_load_module(void *storage, const void *first, const void *end)
{
    int saved_errno = errno;
    site_module *module = storage;
    lifetime_prepare();
    if (control_lock(NULL))
        return;
    *module = (struct site_module){.first = first, .end = end};
    LIST_INSERT(modules, module);
    if (choices_exist())
        switch_on_arrival(module);
    control_unlock();
    errno = saved_errno;
}

void jitlamp__site_unload_module(void *storage)
{
    site_module *module = storage;
    if (!module->link || control_lock(NULL))
        return;
    LIST_REMOVE(module);
    memory_release(module->sites);
    *module = (struct site_module){0};
    control_unlock();
}

static jitlamp_status join_text(const jitlamp_site_info *info, char *text, size_t *size,
                                jitlamp_error *error)
{
    const char *fields[] = {info->component, info->name, info->groups, info->file, info->format};
    *size = 0;
    for (size_t at = 0; at < sizeof fields / sizeof *fields; at++) {
        const char *field = fields[at] ? fields[at] : "";
        size_t bytes = strnlen(field, TRACE_MAX_SITE_TEXT) + 1;
        if (*size + bytes > TRACE_MAX_SITE_TEXT)
            return FAIL(error, JITLAMP_ERROR_LIMIT, "a site's strings may have 4,000 bytes in all");
        memcpy(text + *size, field, bytes);
        *size += bytes;
    }
    return JITLAMP_OK;
}

static jitlamp_status check_site(const jitlamp_site_info *info, const uint8_t *byte,
                                 jitlamp_switch_kind kind, jitlamp_error *error)
{
    if (!info->component || !*info->component || strpbrk(info->component, ":.") || !info->name ||
        !*info->name)
        return FAIL(error, JITLAMP_ERROR_INVALID,
                    "a site needs a name, and a component with no \":\" or \".\" in it");
    if (info->level > 9 || (unsigned)info->kind > JITLAMP_SITE_ASSERT)
        return FAIL(error, JITLAMP_ERROR_INVALID, "there is no level %u with kind %u", info->level,
                    info->kind);
    if (info->format && trace_signature_of(info->format).count > JITLAMP_TRACE_MAX_ARGUMENTS)
        return FAIL(error, JITLAMP_ERROR_LIMIT, "a site may have %d arguments",
                    JITLAMP_TRACE_MAX_ARGUMENTS);
    if (!byte || (unsigned)kind > JITLAMP_SWITCH_WRITABLE_CODE)
        return FAIL(error, JITLAMP_ERROR_INVALID, "a site needs a switch, of a known kind");
    if (kind != JITLAMP_SWITCH_FLAG && !CPU_CAN_PATCH)
        return FAIL(error, JITLAMP_ERROR_INVALID, "on this CPU, a switch must be a flag");
    if (kind != JITLAMP_SWITCH_FLAG && *byte != OPCODE_OFF && *byte != OPCODE_ON)
        return FAIL(error, JITLAMP_ERROR_INVALID, "a site's instruction begins with A9, not %02X",
                    *byte);
    return JITLAMP_OK;
}

static jitlamp_status add_copy(jitlamp_site *copy, const jitlamp_site_info *info,
                               jitlamp_error *error)
{
    char text[TRACE_MAX_SITE_TEXT];
    size_t size;
    site *site = NULL;
    patcher patcher = {0};
    jitlamp_status status = join_text(info, text, &size, error);
    status = status ? status : sites_intern(info, text, size, &site, error);
    status = status ? status : choices_apply_to_new_sites(error);
    copy->site = site;
    status = status ? status : patcher_set(&patcher, site, copy->byte, copy->kind, error);
    finish_switching(&patcher);
    if (!status)
        LIST_INSERT(added, copy);
    return status;
}

jitlamp_status jitlamp_trace_add_site(const jitlamp_site_info *given, void *byte,
                                      jitlamp_switch_kind kind, jitlamp_site **site,
                                      jitlamp_error *error)
{
    jitlamp_site_info info;
    jitlamp_status status =
        status_copy_sized(&info, sizeof info, SIZE_THROUGH(jitlamp_site_info, kind), given,
                          "jitlamp_site_info", error);
    if (status || (status = check_site(&info, byte, kind, error)))
        return status;
    if (!site)
        return FAIL(error, JITLAMP_ERROR_INVALID, "the place for the site is NULL");
    lifetime_prepare();
    if ((status = control_lock(error)))
        return status;
    jitlamp_site *copy = memory_allocate(sizeof *copy);
    if (copy)
        *copy = (jitlamp_site){.byte = byte, .kind = kind};
    status = copy ? add_copy(copy, &info, error) : FAIL_NO_MEMORY(error);
    if (status)
        memory_release(copy);
    else
        *site = copy;
    control_unlock();
    return status;
}

void jitlamp_trace_remove_site(jitlamp_site *site)
{
    if (!site || control_lock(NULL))
        return;
    LIST_REMOVE(site);
    memory_release(site);
    control_unlock();
}
