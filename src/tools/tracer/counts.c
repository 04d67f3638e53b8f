#include "tools/tracer/counts.h"

#include "base/status.h"

typedef struct site_count {
    uint64_t site;
    uint64_t first;
    uint64_t last;
    jitlamp_site_info info; /* read once it has been hit */
} site_count;

static site_status status_of(const host *host, const host_copy *copy, uint64_t site)
{
    site_status status = {0};
    host_read(host, site + copy->mailbox.status_offset, &status, sizeof status);
    return status;
}

static bool find_new_sites(host_counts *counts, const host *host, const host_copy *copy)
{
    for (uint64_t site = (uintptr_t)copy->mailbox.state.newest_site;
         site && !map_get(&counts->known, site);) {
        site_status status = status_of(host, copy, site);
        uint64_t first = counts->has_begun ? 0 : status.count;
        if (!map_put(&counts->known, site, 1) ||
            !VECTOR_PUSH(&counts->sites, (site_count){site, .first = first, .last = first}))
            return false;
        site = (uintptr_t)status.earlier;
    }
    counts->has_begun = true;
    return true;
}

jitlamp_status counts_read(host_counts *counts, const host *host, host_copy *copy,
                           jitlamp_error *error)
{
    if (host_refresh(host, copy) && !find_new_sites(counts, host, copy))
        return FAIL_NO_MEMORY(error);
    for (size_t at = 0; !copy->is_gone && at < counts->sites.count; at++) {
        site_count now = counts->sites.items[at];
        site_status kept = status_of(host, copy, now.site);
        now.last = kept.count;
        if (now.last <= counts->sites.items[at].last)
            continue;
        jitlamp_status status = now.info.name ? JITLAMP_OK
                                              : host_sites_describe(&counts->texts, host, copy,
                                                                    now.site, &now.info, error);
        if (!host_refresh(host, copy))
            break;
        if (status)
            return status;
        counts->sites.items[at] = now;
    }
    return JITLAMP_OK;
}

bool counts_list(const host_counts *counts, program_sites *list)
{
    bool has_memory = true;
    for (size_t at = 0; has_memory && at < counts->sites.count; at++) {
        const site_count *site = &counts->sites.items[at];
        if (site->last > site->first)
            has_memory = program_sites_add(
                list, (program_site){site->info, .hits = site->last - site->first});
    }
    return has_memory;
}

void counts_release(host_counts *counts)
{
    free(counts->sites.items);
    map_release(&counts->known);
    host_sites_release(&counts->texts);
}
