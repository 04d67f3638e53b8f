#include "runtime/trace/sites.h"

#include "base/buffer.h"
#include "base/memory.h"
#include "base/status.h"
#include "format/trace_site.h"

site *_Atomic spans_by_line[SPAN_LINE_BUCKETS];

static buffer all; /* of jitlamp_site_info pointers */
static site **buckets;
static size_t bucket_count;

const jitlamp_site_info *const *sites_all(size_t *count)
{
    *count = all.size / sizeof(void *);
    return BUFFER_ITEMS(&all, const jitlamp_site_info *);
}

static void link_site(site *site)
{
    struct site **bucket = &buckets[(site->hash >> 32) % bucket_count];
    site->next_in_bucket = *bucket;
    *bucket = site;
}

static bool make_room_for_site(void)
{
    size_t count;
    all.failed = false;
    if (!buffer_reserve(&all, sizeof(void *)))
        return false;
    const jitlamp_site_info *const *infos = sites_all(&count);
    if (count < bucket_count)
        return true;
    size_t more = bucket_count ? 4 * bucket_count : 64;
    site **grown = memory_allocate(more * sizeof(void *));
    if (!grown)
        return false;
    memory_release(buckets);
    buckets = memset(grown, 0, more * sizeof(void *));
    bucket_count = more;
    for (size_t at = 0; at < count; at++)
        link_site(site_of(infos[at]));
    return true;
}

static site *find(uint64_t hash, const jitlamp_site_info *info, const char *text, size_t text_size)
{
    site *site = bucket_count ? buckets[(hash >> 32) % bucket_count] : NULL;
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
    size_t count;
    sites_all(&count);
    if (count == TRACE_MAX_SITE)
        return FAIL(error, JITLAMP_ERROR_LIMIT, "a process may have %d different sites",
                    TRACE_MAX_SITE);
    site *site = make_room_for_site() ? memory_allocate(sizeof *site + text_size) : NULL;
    if (!site)
        return FAIL_NO_MEMORY(error);
    *site = (struct site){.id = (uint32_t)count + 1, .info = *info, .hash = hash};
    site->info.size = sizeof site->info;
    site->text_size = site_read_text(&site->info, memcpy(site->text, text, text_size), text_size);
    site->head =
        TRACE_HEAD(site->id, info->kind == JITLAMP_SITE_SPAN ? TRACE_ENTRY : TRACE_EVENT, 0);
    site->signature = trace_signature_of(site->info.format);
    if (site->signature.count > JITLAMP_TRACE_MAX_ARGUMENTS)
        site->signature.count = JITLAMP_TRACE_MAX_ARGUMENTS;
    bool is_plain = info->kind != JITLAMP_SITE_SPAN && !site->signature.has_strings;
    site->plain_actions = is_plain ? JITLAMP_TRACE_RECORD : UINT32_MAX;
    if (info->kind == JITLAMP_SITE_SPAN) {
        site->next_of_line = spans_by_line[info->line % SPAN_LINE_BUCKETS];
        spans_by_line[info->line % SPAN_LINE_BUCKETS] = site;
    }
    link_site(site);
    buffer_pointer(&all, &site->info);
    *found = site;
    return JITLAMP_OK;
}
