/* Compares our frame rules with libdw's, at every row and every gap of a file's code.
 * Usage: cfi_compare eh_frame|debug_frame|memory|bytes FILE ORIGINAL
 * We read FILE, which may be a stripped or damaged copy, and libdw reads ORIGINAL. */
#include "tools/dwarf/cfi_table.h"

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <err.h>
#include <fcntl.h>
#include <gelf.h>
#include <inttypes.h>
#include <stdio.h>

typedef struct comparison {
    cfi_table ours;
    Dwarf_CFI *theirs;
    uint64_t rows, expressions, signal_rows, wrong;
    uint64_t lost_start, lost_end; /* around the rows that only libdw has */
} comparison;

static bool is_same_expression(const register_rule *rule, const Dwarf_Op *operations, size_t count)
{
    for (size_t at = 0; at < count; at++)
        if (operations[at].offset >= rule->expression_size ||
            rule->expression[operations[at].offset] != operations[at].atom)
            return false;
    return count != 0;
}

static bool is_same_cfa(const register_rule *rule, Dwarf_Frame *frame)
{
    Dwarf_Op *operations;
    size_t count;
    if (dwarf_frame_cfa(frame, &operations, &count))
        return false;
    if (rule->kind == RULE_EXPRESSION)
        return !rule->is_in_memory && is_same_expression(rule, operations, count);
    return rule->kind == RULE_FROM_REGISTER && count == 1 && operations->atom == DW_OP_bregx &&
           operations->number == rule->reg && operations->number2 == rule->offset;
}

/* libdw states each rule as an expression, which begins with the CFA. */
static bool is_same_rule(const register_rule *rule, Dwarf_Frame *frame, unsigned number)
{
    Dwarf_Op room[3], *operations;
    size_t count;
    if (dwarf_frame_register(frame, (int)number, room, &operations, &count))
        return false;
    /* Where a table is silent, libdw fills in the calling convention. */
    if (!count)
        return rule->kind == RULE_UNSPECIFIED || rule->kind == (operations ? RULE_LOST : RULE_SAME);
    if (count == 1 && operations->atom == DW_OP_regx)
        return rule->kind == RULE_FROM_REGISTER && rule->reg == operations->number;
    bool is_value = operations[count - 1].atom == DW_OP_stack_value;
    bool has_cfa = operations->atom == DW_OP_call_frame_cfa;
    count -= is_value + has_cfa;
    if (rule->kind == RULE_UNSPECIFIED)
        return is_value && !count; /* the stack pointer */
    if (rule->is_in_memory == is_value)
        return false;
    if (rule->kind == RULE_EXPRESSION)
        return is_same_expression(rule, operations + has_cfa, count);
    return rule->kind == RULE_FROM_CFA && operations == room &&
           rule->offset == (count ? operations[1].number : 0);
}

static bool is_same_row(comparison *comparison, const cfi_row *row, Dwarf_Frame *frame)
{
    bool is_signal;
    int column = dwarf_frame_info(frame, NULL, NULL, &is_signal);
    bool is_same = column == row->return_column && is_signal == row->rules.is_signal &&
                   is_same_cfa(&row->rules.cfa, frame) &&
                   is_same_rule(&row->return_address, frame, row->return_column);
    for (unsigned number = 0; number < CFI_REGISTERS; number++)
        is_same &= is_same_rule(&row->rules.registers[number], frame, number);
    comparison->rows++;
    comparison->signal_rows += is_signal;
    comparison->expressions += row->rules.cfa.kind == RULE_EXPRESSION;
    return is_same;
}

/* Returns the next address at which either side may change. */
static uint64_t compare_at(comparison *comparison, uint64_t address)
{
    Dwarf_Frame *frame = NULL;
    cfi_fde fde;
    cfi_row row;
    bool has_ours = !cfi_table_find_row(&comparison->ours, address, &fde, &row);
    Dwarf_Addr end = address + 1;
    if (!dwarf_cfi_addrframe(comparison->theirs, address, &frame))
        dwarf_frame_info(frame, NULL, &end, NULL);
    if (frame && !has_ours) {
        comparison->lost_start = comparison->lost_end ? comparison->lost_start : address;
        comparison->lost_end = end;
    } else if (has_ours && (!frame || !is_same_row(comparison, &row, frame))) {
        if (comparison->wrong++ < 10)
            fprintf(stderr, "the rules differ at 0x%" PRIx64 "\n", address);
    }
    free(frame);
    end = has_ours && row.end < end ? row.end : end;
    return end > address ? end : address + 1;
}

static elf_segment find_segment(const elf_file *file, uint32_t type, uint64_t address)
{
    cursor entries = elf_segments(file);
    for (elf_segment segment; elf_segment_read(&file->header, &entries, &segment);)
        if (segment.type == type && (!address || address - segment.address < segment.file_size))
            return segment;
    errx(2, "%s lacks a segment", file->path);
}

static void open_ours(cfi_table *table, const char *way, const elf_file *file)
{
    jitlamp_error error;
    cfi_section section = {.machine = file->machine, .address_size = file->is_64_bit ? 8 : 4};
    if (!strcmp(way, "bytes")) {
        section.bytes = elf_cursor(file, elf_find(file, ".eh_frame"));
        section.address = elf_find(file, ".eh_frame")->address;
        cfi_table_open_bytes(table, &section);
    } else if (!strcmp(way, "memory")) {
        elf_segment header = find_segment(file, PT_GNU_EH_FRAME, 0);
        elf_segment loaded = find_segment(file, PT_LOAD, header.address);
        section.bytes = elf_segment_cursor(file, &loaded);
        section.address = loaded.address;
        cfi_table_open_memory(table, &section, header.address, header.file_size);
    } else if (!strcmp(way, "eh_frame") ? cfi_table_open_eh_frame(table, file, &error)
                                        : cfi_table_open_debug_frame(table, file, &error)) {
        errx(2, "%s", error.message);
    }
}

int main(int count, char **arguments)
{
    jitlamp_error error;
    elf_file *file;
    if (count != 4 || elf_open(arguments[2], &file, &error))
        errx(2, "%s", count == 4 ? error.message : "expected a way and two files");
    comparison comparison = {0};
    open_ours(&comparison.ours, arguments[1], file);

    elf_version(EV_CURRENT);
    Elf *original = elf_begin(open(arguments[3], O_RDONLY), ELF_C_READ_MMAP, NULL);
    comparison.theirs = strcmp(arguments[1], "debug_frame") != 0
                            ? dwarf_getcfi_elf(original)
                            : dwarf_getcfi(dwarf_begin_elf(original, DWARF_C_READ, NULL));
    if (!comparison.theirs)
        errx(2, "libdw: %s", dwarf_errmsg(-1));
    GElf_Shdr code;
    for (Elf_Scn *at = NULL; (at = elf_nextscn(original, at)) && gelf_getshdr(at, &code);)
        for (uint64_t address = code.sh_addr;
             code.sh_flags & SHF_EXECINSTR && address < code.sh_addr + code.sh_size;)
            address = compare_at(&comparison, address);

    printf("{\"rows\": %" PRIu64 ", \"expressions\": %" PRIu64 ", \"signal_rows\": %" PRIu64
           ", \"wrong\": %" PRIu64 ", \"lost\": [%" PRIu64 ", %" PRIu64 "], \"indexed\": %d}\n",
           comparison.rows, comparison.expressions, comparison.signal_rows, comparison.wrong,
           comparison.lost_start, comparison.lost_end, comparison.ours.has_index);
    cfi_table_close(&comparison.ours);
    elf_close(file);
    return 0;
}
