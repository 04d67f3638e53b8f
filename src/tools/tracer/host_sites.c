#include "tools/tracer/host_sites.h"

#include "base/status.h"
#include "format/trace_file.h"

#include <inttypes.h>

typedef struct site_walk {
    host_sites *list;
    const host *host;
    const host_copy *copy;
    map seen; /* so that a damaged list has an end */
    jitlamp_error *error;
} site_walk;

static jitlamp_status refuse_damage(const host *host, uint64_t address, jitlamp_error *error)
{
    return FAIL(error, JITLAMP_ERROR_BAD_FILE, "the sites of process %u are damaged at %#" PRIx64,
                host->process.id, address);
}

static jitlamp_status read_all(const host *host, uint64_t address, void *bytes, size_t count,
                               jitlamp_error *error)
{
    return host_read(host, address, bytes, count) == count ? JITLAMP_OK
                                                           : refuse_damage(host, address, error);
}

static jitlamp_status read_text(host_sites *list, const host *host, uint64_t address,
                                jitlamp_site_info *info, jitlamp_error *error)
{
    const char *text = (const char *)map_get(&list->texts, address);
    if (!text) {
        char bytes[TRACE_MAX_SITE_TEXT];
        size_t size = site_read_text(info, bytes, host_read(host, address, bytes, sizeof bytes));
        if (!size)
            return refuse_damage(host, address, error);
        text = arena_copy(&list->arena, bytes, size);
        if (!text || !map_put(&list->texts, address, (uintptr_t)text))
            return FAIL_NO_MEMORY(error);
    }
    site_read_text(info, text, TRACE_MAX_SITE_TEXT);
    return JITLAMP_OK;
}

jitlamp_status host_sites_describe(host_sites *list, const host *host, const host_copy *copy,
                                   uint64_t site, jitlamp_site_info *info, jitlamp_error *error)
{
    jitlamp_status status =
        read_all(host, site + copy->mailbox.info_offset, info, sizeof *info, error);
    if (!status && (unsigned)info->kind > JITLAMP_SITE_ASSERT)
        return refuse_damage(host, site, error);
    return status ? status : read_text(list, host, (uintptr_t)info->component, info, error);
}

static jitlamp_status read_node(site_walk *walk, uint64_t address, void *node, size_t size)
{
    if (map_get(&walk->seen, address))
        return refuse_damage(walk->host, address, walk->error);
    return map_put(&walk->seen, address, 1) ? read_all(walk->host, address, node, size, walk->error)
                                            : FAIL_NO_MEMORY(walk->error);
}

static jitlamp_status keep_site(site_walk *walk, const host_site *site)
{
    return VECTOR_PUSH(&walk->list->sites, *site) ? JITLAMP_OK : FAIL_NO_MEMORY(walk->error);
}

static jitlamp_status read_record(site_walk *walk, const site_module *module, uint64_t index)
{
    site_record record;
    uint64_t address = (uintptr_t)module->first + index * sizeof record;
    jitlamp_status status = read_all(walk->host, address, &record, sizeof record, walk->error);
    if (status || record.role == SITE_ROLE_EXIT || record.role > SITE_ROLE_EXIT_SWITCH)
        return status;
    host_site site = {.info = site_record_info(&record),
                      .target = SITE_RECORD_TARGET(&record, address, target),
                      .form = site_record_switch_form(&record),
                      .is_hit = record.role == SITE_ROLE_HIT};
    if (record.role == SITE_ROLE_EXIT_SWITCH)
        return VECTOR_PUSH(&walk->list->exits, site) ? JITLAMP_OK : FAIL_NO_MEMORY(walk->error);
    if (module->sites)
        status = read_all(walk->host, (uintptr_t)module->sites + index * sizeof site.site,
                          &site.site, sizeof site.site, walk->error);
    status = status ? status
                    : read_text(walk->list, walk->host, SITE_RECORD_TARGET(&record, address, text),
                                &site.info, walk->error);
    return status ? status : keep_site(walk, &site);
}

static jitlamp_status read_modules(site_walk *walk)
{
    jitlamp_status status = JITLAMP_OK;
    for (site_module module = {.next = walk->copy->mailbox.modules}; !status && module.next;) {
        status = read_node(walk, (uintptr_t)module.next, &module, sizeof module);
        uint64_t count = ((uintptr_t)module.end - (uintptr_t)module.first) / sizeof(site_record);
        for (uint64_t index = 0; !status && index < count; index++)
            status = read_record(walk, &module, index);
    }
    return status;
}

static jitlamp_status read_added(site_walk *walk)
{
    jitlamp_status status = JITLAMP_OK;
    for (jitlamp_site added = {.next = walk->copy->mailbox.added}; !status && added.next;) {
        status = read_node(walk, (uintptr_t)added.next, &added, sizeof added);
        host_site site = {.target = (uintptr_t)added.byte,
                          .site = (uintptr_t)added.site,
                          .form = switch_form_of(added.kind)};
        status = status ? status
                        : host_sites_describe(walk->list, walk->host, walk->copy, site.site,
                                              &site.info, walk->error);
        status = status ? status : keep_site(walk, &site);
    }
    return status;
}

jitlamp_status host_sites_read(host_sites *list, const host *host, const host_copy *copy,
                               jitlamp_error *error)
{
    site_walk walk = {.list = list, .host = host, .copy = copy, .error = error};
    jitlamp_status status = read_modules(&walk);
    status = status ? status : read_added(&walk);
    map_release(&walk.seen);
    jitlamp_status lapse = host_check_claim(host, copy, error);
    return lapse ? lapse : status;
}

void host_sites_release(host_sites *list)
{
    free(list->sites.items);
    free(list->exits.items);
    map_release(&list->texts);
    arena_release(&list->arena);
}

static jitlamp_status list_copy(host *host, host_copy *copy, void *list, jitlamp_error *error)
{
    host_sites found = {0};
    jitlamp_status status = host_sites_read(&found, host, copy, error);
    for (size_t at = 0; !status && at < found.sites.count; at++) {
        const host_site *site = &found.sites.items[at];
        program_site listed = {site->info, .copies = 1,
                               .is_flag = site->form.kind == JITLAMP_SWITCH_FLAG};
        if (!site->is_hit && !program_sites_add(list, listed))
            status = FAIL_NO_MEMORY(error);
    }
    host_sites_release(&found);
    return status;
}

jitlamp_status host_sites_list(host *host, program_sites *list, jitlamp_error *error)
{
    jitlamp_status status = JITLAMP_OK;
    for (size_t at = 0; !status && at < host->copies.count; at++)
        status = host_with_claim(host, host->copies.items[at], list_copy, list, error);
    program_sites_merge(list);
    return status ? status : target_check_unchanged(&host->target, error);
}
