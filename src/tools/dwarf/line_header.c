#include "tools/dwarf/line_header.h"

#include "tools/dwarf/root.h"

#include <ctype.h>

/* Before DWARF 5, number 0 is not listed: it is the unit's directory, or no file. */
static bool read_old_list(cursor *source, line_files *list, bool has_numbers)
{
    line_file file = {0};
    do {
        if (!VECTOR_PUSH(list, file))
            return false;
        file.name = cursor_string(source);
        if (has_numbers && *file.name) {
            file.directory = cursor_uleb(source);
            cursor_uleb(source);
            cursor_uleb(source);
        }
    } while (*file.name);
    return true;
}

static bool read_list(const line_header *header, const unit *unit, cursor *source, line_files *list,
                      jitlamp_error *fault)
{
    struct {
        uint64_t content;
        form form;
    } columns[UINT8_MAX];
    unsigned column_count = cursor_byte(source);
    for (unsigned column = 0; column < column_count; column++) {
        columns[column].content = cursor_uleb(source);
        columns[column].form = form_of(cursor_uleb(source), header->encoding);
    }
    uint64_t count = cursor_uleb(source);
    if (count > cursor_left(source))
        cursor_fail(source);
    struct unit strings = *unit;
    strings.file = unit->line_file;
    strings.section = header->section;
    for (; count && !source->fault && !fault->status; count--) {
        line_file file = {0};
        for (unsigned column = 0; column < column_count; column++) {
            form form = columns[column].form;
            uint64_t value = form_read(&form, header->encoding, header->section, source);
            if (columns[column].content == DW_LNCT_path && !source->fault)
                file.name = unit_string(&strings, form.class, value, fault);
            else if (columns[column].content == DW_LNCT_directory_index)
                file.directory = value;
        }
        if (!VECTOR_PUSH(list, file))
            return false;
    }
    return true;
}

bool line_header_read(line_header *header, const unit *unit, jitlamp_error *fault)
{
    const contents *section = &unit->line_file->sections[SECTION_LINE];
    *header = (line_header){.section = section, .encoding = unit->encoding};
    if (!unit->has_line_table || !section->size)
        return true;
    if (!section_require(section, unit->line_offset, LONGEST_LENGTH, fault))
        return false;
    cursor rest = contents_cursor(section, unit->line_offset);
    cursor table = cursor_take_table(&rest, &header->encoding.offset_size);
    if (!section_require(section, (uint64_t)(table.at - section->data), cursor_left(&table), fault))
        return false;
    uint64_t version = cursor_number(&table, 2);
    header->encoding.version = (uint8_t)version;
    cursor_skip(&table, version >= 5 ? 2 : 0);
    cursor source = cursor_take(&table, cursor_number(&table, header->encoding.offset_size));
    header->instruction_size = cursor_byte(&source);
    cursor_skip(&source, version >= 4 ? 2 : 1);
    header->line_base = (int8_t)cursor_byte(&source);
    header->line_range = cursor_byte(&source);
    header->opcode_base = cursor_byte(&source);
    header->operand_counts = cursor_take(&source, header->opcode_base - 1U).at;
    if (source.fault || version < 2 || version > 5 || !header->line_range)
        return FAULT_AT(fault, section, unit->line_offset,
                        "the line table's header is damaged, or runs past the section's end");
    bool has_memory = version < 5 ? read_old_list(&source, &header->directories, false) &&
                                        read_old_list(&source, &header->files, true)
                                  : read_list(header, unit, &source, &header->directories, fault) &&
                                        read_list(header, unit, &source, &header->files, fault);
    if (!has_memory)
        return FAULT_NO_MEMORY(fault);
    if (source.fault) {
        header->files.count = 0;
        return FAULT_AT(fault, section, (uint64_t)(source.fault - section->data),
                        "the line table's list of files is damaged");
    }
    header->unit_directory = unit_directory(unit, fault);
    header->program = table;
    return !fault->status;
}

void line_header_release(line_header *header)
{
    free(header->directories.items);
    free(header->files.items);
}

/* A program may have been built on Windows, where such a path begins with a drive or a server. */
static bool is_absolute(const char *path)
{
    bool has_drive = isalpha((unsigned char)path[0]) && path[1] == ':';
    return *path == '/' || !strncmp(path, "\\\\", 2) ||
           (has_drive && (path[2] == '/' || path[2] == '\\'));
}

const char *line_header_path(const line_header *header, uint64_t index, arena *memory,
                             jitlamp_error *fault)
{
    if (index >= header->files.count || !header->files.items[index].name)
        return NULL;
    const line_file *file = &header->files.items[index];
    const line_files *directories = &header->directories;
    const char *parts[3] = {header->unit_directory, NULL, file->name};
    if (file->directory < directories->count)
        parts[1] = directories->items[file->directory].name;
    /* From DWARF 5 on, directory 0 is the unit's own, even if it is relative. */
    if (header->encoding.version >= 5 && directories->count && directories->items[0].name &&
        (!parts[0] || !file->directory))
        parts[0] = file->directory ? directories->items[0].name : NULL;
    size_t first = 0, size = 0;
    for (size_t at = 0; at < 3; at++) {
        first = parts[at] && is_absolute(parts[at]) ? at : first;
        size += parts[at] ? strlen(parts[at]) + 1 : 0;
    }
    char *path = arena_allocate(memory, size), *end = path;
    if (!path)
        (void)FAULT_NO_MEMORY(fault);
    for (size_t at = first; path && at < 3; at++) {
        if (!parts[at] || !*parts[at])
            continue;
        if (end > path && end[-1] != '/')
            *end++ = '/';
        end = stpcpy(end, parts[at]);
    }
    return path;
}
