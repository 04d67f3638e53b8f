/* gdb takes frame rules from the first object that has any for an address, and a file always comes
 * before a JIT's objects. So we cannot correct a file's rules, but we can keep gdb from using them.
 * It ends a backtrace at the function that begins at the program's entry point. This describes each
 * part as a function whose first range is the byte at the entry point, which never runs again.
 *
 * The object has DWARF and an empty .text, since a section would hide the file's code from lldb. It
 * becomes the image of the list's last anchor, which only stock debuggers load. */
#include "runtime/jit/outermost.h"

#include "format/dwarf.h"
#include "runtime/emit/writer.h"
#include "runtime/jit/list.h"
#include "runtime/jit/registry.h"
#include "runtime/jit/stock.h"
#include "runtime/jit/watcher.h"

#include <sys/auxv.h>

enum {
    PART_ABBREVS = 1,
    PART_RANGES,
    PART_INFO,
    PART_TEXT,
    PART_NAMES,
    PART_SECTION_COUNT
};

enum {
    UNIT_CODE = 1,
    FUNCTION_CODE
};

static const char *const part_section_names[PART_SECTION_COUNT] = {
    "", ".debug_abbrev", ".debug_ranges", ".debug_info", ".text", ".shstrtab"};

/* clang-format off */
static const uint8_t part_abbrevs[] = {
    UNIT_CODE, DW_TAG_compile_unit, DW_CHILDREN_yes, DW_AT_language, DW_FORM_data2,
    DW_AT_low_pc, DW_FORM_addr, DW_AT_ranges, DW_FORM_sec_offset, 0, 0,
    FUNCTION_CODE, DW_TAG_subprogram, DW_CHILDREN_no, DW_AT_name, DW_FORM_string,
    DW_AT_ranges, DW_FORM_sec_offset, 0, 0,
    0};
/* clang-format on */

static size_t range_list_bytes(size_t parts)
{
    return (parts + 2) * 2 * sizeof(uint64_t);
}

static void write_range_list(buffer *out, const outermost_part *parts, size_t count)
{
    buffer_u64(out, getauxval(AT_ENTRY));
    buffer_u64(out, getauxval(AT_ENTRY) + 1);
    for (size_t index = 0; index < count; index++) {
        buffer_u64(out, parts[index].range.start);
        buffer_u64(out, parts[index].range.start + parts[index].range.length);
    }
    buffer_zeros(out, 2 * sizeof(uint64_t));
}

/* The unit's range list comes first, and then each function's. */
static void write_part_unit(buffer *out, const outermost_part *parts, size_t count)
{
    size_t body = buffer_begin_record(out);
    buffer_u16(out, 4); /* the version of DWARF */
    buffer_u32(out, 0);
    buffer_u8(out, sizeof(uint64_t));
    buffer_u8(out, UNIT_CODE);
    buffer_u16(out, DW_LANG_C99);
    buffer_u64(out, 0);
    buffer_u32(out, 0);
    for (size_t index = 0; index < count; index++) {
        buffer_u8(out, FUNCTION_CODE);
        buffer_append(out, parts[index].name, strlen(parts[index].name));
        buffer_string(out, ".part"); /* or it would hide the file's symbol of that name */
        buffer_u32(out, (uint32_t)(range_list_bytes(count) + index * range_list_bytes(1)));
    }
    buffer_u8(out, 0);
    buffer_end_record(out, body);
}

static void write_part_object(buffer *out, const outermost_part *parts, size_t count)
{
    Elf64_Shdr table[PART_SECTION_COUNT] = {0};
    Elf64_Ehdr header = writer_file_header(HOST_CPU, sizeof header, PART_SECTION_COUNT, PART_NAMES);
    buffer_append(out, &header, sizeof header);
    buffer_zeros(out, sizeof table);
    table[PART_ABBREVS].sh_offset = out->size;
    buffer_append(out, part_abbrevs, sizeof part_abbrevs);
    table[PART_RANGES].sh_offset = out->size;
    write_range_list(out, parts, count);
    for (size_t index = 0; index < count; index++)
        write_range_list(out, &parts[index], 1);
    table[PART_INFO].sh_offset = out->size;
    write_part_unit(out, parts, count);
    table[PART_TEXT].sh_offset = table[PART_NAMES].sh_offset = out->size;
    for (unsigned section = 0; section < PART_SECTION_COUNT; section++) {
        table[section].sh_name = (Elf64_Word)(out->size - table[PART_NAMES].sh_offset);
        buffer_string(out, part_section_names[section]);
    }
    for (unsigned section = 1; section < PART_SECTION_COUNT; section++) {
        bool is_last = section == PART_NAMES;
        table[section].sh_type = is_last ? SHT_STRTAB : SHT_PROGBITS;
        table[section].sh_size =
            (is_last ? out->size : table[section + 1].sh_offset) - table[section].sh_offset;
    }
    table[PART_TEXT].sh_flags = SHF_ALLOC | SHF_EXECINSTR;
    table[PART_TEXT].sh_addr = (uintptr_t)part_abbrevs; /* where no code is */
    if (!out->failed)
        memcpy(out->data + sizeof header, table, sizeof table);
}

void outermost_declare(const outermost_part *parts, size_t count)
{
    static buffer image;
    /* gdb would move a breakpoint in a part on to the start of its function. */
    for (size_t index = 0; index < count; index++)
        if (parts[index].range.start <= getauxval(AT_ENTRY))
            return;
    registry_lock();
    if (!image.size) {
        write_part_object(&image, parts, count);
        if (image.failed) {
            buffer_release(&image);
        } else {
            list_last_anchor.symfile_addr = image.data;
            list_last_anchor.symfile_size = image.size;
            if (watcher_look() == WATCHER_STOCK)
                stock_load_entry(&list_last_anchor);
        }
    }
    registry_unlock();
}
