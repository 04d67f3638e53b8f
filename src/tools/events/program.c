#include "tools/events/program.h"

#include "base/status.h"
#include "format/trace_file.h"
#include "format/trace_site.h"
#include "tools/elf/file.h"

#include <inttypes.h>

static jitlamp_status read_site(program_sites *list, const elf_file *file, uint64_t address,
                                const site_record *record, jitlamp_error *error)
{
    program_site site = {.info = {.size = sizeof site.info,
                                  .line = record->line,
                                  .level = record->level,
                                  .kind = record->kind},
                         .copies = 1,
                         .is_flag = record->role == SITE_ROLE_FLAG};
    uint64_t target = address + offsetof(site_record, text) + (uint64_t)(int64_t)record->text;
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
    const char *copy = arena_copy(&list->arena, site.info.component, size);
    if (copy)
        site_read_text(&site.info, copy, size);
    return copy && VECTOR_PUSH(&list->sites, site) ? JITLAMP_OK : FAIL_NO_MEMORY(error);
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

jitlamp_status program_sites_read(program_sites *list, const char *path, jitlamp_error *error)
{
    elf_file *file;
    jitlamp_status status = elf_open(path, &file, error);
    if (status)
        return status;
    status = read_sites(list, file, error);
    elf_close(file);
    program_site *sites = list->sites.items;
    if (!sites)
        return status;
    qsort(sites, list->sites.count, sizeof *sites, compare_sites);
    size_t kept = 0;
    for (size_t at = 0; at < list->sites.count; at++) {
        if (kept && !compare_sites(&sites[kept - 1], &sites[at]))
            sites[kept - 1].copies += sites[at].copies;
        else
            sites[kept++] = sites[at];
    }
    list->sites.count = kept;
    return status;
}

void program_sites_release(program_sites *list)
{
    free(list->sites.items);
    arena_release(&list->arena);
}
