#include "runtime/trace/catalog.h"

#include "runtime/trace/catalog_blocks.h"
#include "runtime/trace/lane.h"
#include "runtime/trace/outputs.h"

#include <string.h>

static bool has_news;

static bool append(uint32_t id, trace_record_type type, const uint64_t *traits, const char *text,
                   size_t size)
{
    if (!catalog_blocks_append(id, type, traits, text, size))
        return false;
    landmark.catalog = catalog_blocks_first();
    has_news = true;
    return true;
}

bool catalog_add(site *site)
{
    uint64_t traits =
        site->info.line | (uint64_t)site->info.kind << 32 | (uint64_t)site->info.level << 40;
    site->is_in_catalog = append(site->id, TRACE_SITE, &traits, site->text, site->text_size);
    return site->is_in_catalog;
}

void catalog_note(const char *message)
{
    append(0, TRACE_NOTE, NULL, message, strlen(message) + 1);
    catalog_publish();
}

void catalog_publish(void)
{
    if (has_news && tracer_has_started() && output_lock()) {
        has_news = !outputs_write_catalog();
        output_unlock();
    }
}

void catalog_clear(void)
{
    size_t count;
    const jitlamp_site_info *const *infos = sites_all(&count);
    for (size_t at = 0; at < count; at++)
        site_of(infos[at])->is_in_catalog = false;
    landmark.catalog = NULL;
    catalog_blocks_release();
}
