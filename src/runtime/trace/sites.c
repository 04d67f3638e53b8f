#include "runtime/trace/sites.h"

#include "base/status.h"
#include "runtime/trace/mailbox.h"
#include "runtime/trace/storage.h"

site *_Atomic spans_by_line[SPAN_LINE_BUCKETS];

/* One block has both arrays, each with `site_capacity` items. */
static const jitlamp_site_info **site_infos;
static site **buckets;
static size_t site_count, site_capacity;

const jitlamp_site_info *const *sites_all(size_t *count)
{
    *count = site_count;
    return site_infos;
}

static void link_site(site *site)
{
    struct site **bucket = &buckets[(site->hash >> 32) % site_capacity];
    site->next_in_bucket = *bucket;
    *bucket = site;
}

static bool make_room_for_site(void)
{
    if (site_count < site_capacity)
        return true;
    size_t more = site_capacity ? 2 * site_capacity : 64;
    const jitlamp_site_info **grown = storage_allocate(2 * more * sizeof(void *));
    if (!grown)
        return false;
    buckets = memset((void *)(grown + more), 0, more * sizeof(void *));
    site_capacity = more;
    for (size_t at = 0; at < site_count; at++)
        link_site(site_of(grown[at] = site_infos[at]));
    storage_release((void *)site_infos);
    site_infos = grown;
    return true;
}

static site *find(uint64_t hash, const jitlamp_site_info *info, const char *text, size_t text_size)
{
    site *site = site_capacity ? buckets[(hash >> 32) % site_capacity] : NULL;
    while (site && (site->hash != hash || site->info.line != info->line ||
                    site->info.level != info->level || site->info.kind != info->kind ||
                    site->text_size != text_size || memcmp(site->text, text, text_size) != 0))
        site = site->next_in_bucket;
    return site;
}

jitlamp_status sites_intern(const jitlamp_site_info *info, const char *text, size_t text_size,
                            site **found, jitlamp_error *error)
{
    uint64_t hash = info->line;
    for (size_t at = 0; at < text_size; at++)
        hash = TRACE_MIX(hash, (uint8_t)text[at]);
    if ((*found = find(hash, info, text, text_size)))
        return JITLAMP_OK;
    if (site_count == TRACE_MAX_SITE)
        return FAIL(error, JITLAMP_ERROR_LIMIT, "a process may have %d different sites",
                    TRACE_MAX_SITE);
    site *site = make_room_for_site() ? storage_allocate(sizeof *site + text_size) : NULL;
    if (!site)
        return FAIL_NO_MEMORY(error);
    *site = (struct site){.id = (uint32_t)site_count + 1, .info = *info, .hash = hash};
    site->info.size = sizeof site->info;
    site->text_size = site_read_text(&site->info, memcpy(site->text, text, text_size), text_size);
    site->head =
        TRACE_HEAD(site->id, info->kind == JITLAMP_SITE_SPAN ? TRACE_ENTRY : TRACE_EVENT, 0);
    site->signature = trace_signature_of(site->info.format);
    if (site->signature.count > JITLAMP_TRACE_MAX_ARGUMENTS)
        site->signature.count = JITLAMP_TRACE_MAX_ARGUMENTS;
    site->plain_actions = site->signature.has_strings ? UINT32_MAX : JITLAMP_TRACE_RECORD;
    if (info->kind == JITLAMP_SITE_SPAN) {
        site->next_of_line = spans_by_line[info->line % SPAN_LINE_BUCKETS];
        spans_by_line[info->line % SPAN_LINE_BUCKETS] = site;
    }
    link_site(site);
    site_infos[site_count++] = &site->info;
    site->status.earlier = mailbox.state.newest_site;
    mailbox.state.newest_site = site;
    *found = site;
    return JITLAMP_OK;
}
