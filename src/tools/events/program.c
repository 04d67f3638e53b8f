#include "tools/events/program.h"

#include "base/status.h"
#include "format/trace_file.h"
#include "format/trace_selection.h"
#include "format/trace_site.h"
#include "tools/elf/file.h"

#include <inttypes.h>

bool program_sites_add(program_sites *list, program_site site)
{
    size_t size = site_read_text(&site.info, site.info.component, TRACE_MAX_SITE_TEXT);
    const char *copy = arena_copy(&list->arena, site.info.component, size);
    if (copy)
        site_read_text(&site.info, copy, size);
    return copy && VECTOR_PUSH(&list->sites, site);
}

static jitlamp_status read_site(program_sites *list, const elf_file *file, uint64_t address,
                                const site_record *record, jitlamp_error *error)
{
    program_site site = {site_record_info(record), .copies = 1,
                         .is_flag = record->role == SITE_ROLE_FLAG};
    uint64_t target = SITE_RECORD_TARGET(record, address, text);
    const elf_section *section = elf_section_at(file, target);
    size_t size = 0;
    if (section && section->type != SHT_NOBITS) {
        cursor text = elf_cursor(file, section);
        cursor_skip(&text, target - section->address);
        size = site_read_text(&site.info, (const char *)text.at, cursor_left(&text));
    }
    if (!size || size > TRACE_MAX_SITE_TEXT)
        return FAIL(error, JITLAMP_ERROR_BAD_FILE,
                    "%s: the site at %#" PRIx64 " in " SITE_SECTION " has %s", file->path, address,
                    size ? "over 4,000 bytes of text" : "no text");
    return program_sites_add(list, site) ? JITLAMP_OK : FAIL_NO_MEMORY(error);
}

static jitlamp_status read_sites(program_sites *list, const elf_file *file, jitlamp_error *error)
{
    const elf_section *section = elf_find(file, SITE_SECTION);
    if (!section)
        return JITLAMP_OK;
    if (file->type == ET_REL)
        return FAIL(error, JITLAMP_ERROR_BAD_FILE,
                    "%s is an object file: name the executable or library that it is linked into",
                    file->path);
    jitlamp_status status = JITLAMP_OK;
    cursor bytes = elf_cursor(file, section);
    for (size_t at = 0; !status && at + sizeof(site_record) <= cursor_left(&bytes);
         at += sizeof(site_record)) {
        site_record record;
        memcpy(&record, bytes.at + at, sizeof record);
        if (record.role == SITE_ROLE_FLAG || record.role == SITE_ROLE_CODE)
            status = read_site(list, file, section->address + at, &record, error);
    }
    return status;
}

static int compare_sites(const void *first, const void *second)
{
    const jitlamp_site_info *one = first, *other = second;
    int order = strcmp(one->component, other->component);
    order = order ? order : strcmp(one->name, other->name);
    order = order ? order : strcmp(one->file, other->file);
    order = order ? order : (one->line > other->line) - (one->line < other->line);
    order = order ? order : strcmp(one->format, other->format);
    order = order ? order : strcmp(one->groups, other->groups);
    order = order ? order : (int)one->kind - (int)other->kind;
    return order ? order : (int)one->level - (int)other->level;
}

void program_sites_merge(program_sites *list)
{
    program_site *sites = list->sites.items;
    if (!sites)
        return;
    qsort(sites, list->sites.count, sizeof *sites, compare_sites);
    size_t kept = 0;
    for (size_t at = 0; at < list->sites.count; at++) {
        if (kept && !compare_sites(&sites[kept - 1], &sites[at])) {
            sites[kept - 1].copies += sites[at].copies;
            sites[kept - 1].hits += sites[at].hits;
        } else {
            sites[kept++] = sites[at];
        }
    }
    list->sites.count = kept;
}

jitlamp_status program_sites_require_matches(const program_sites *list, const char *text,
                                             jitlamp_error *error)
{
    const jitlamp_site_info **infos =
        (const jitlamp_site_info **)calloc(list->sites.count + 1, sizeof(void *));
    if (!infos)
        return FAIL_NO_MEMORY(error);
    for (size_t at = 0; at < list->sites.count; at++)
        infos[at] = &list->sites.items[at].info;
    jitlamp_status status =
        selection_require_matches(selection_of(text), infos, list->sites.count, error);
    free((void *)infos);
    return status;
}

jitlamp_status program_sites_read(program_sites *list, const char *path, jitlamp_error *error)
{
    elf_file *file;
    jitlamp_status status = elf_open(path, &file, error);
    if (status)
        return status;
    status = read_sites(list, file, error);
    elf_close(file);
    program_sites_merge(list);
    return status;
}

void program_sites_release(program_sites *list)
{
    free(list->sites.items);
    arena_release(&list->arena);
}
