#include "tools/unwind/unwind_table.h"

#include "tools/audit/cfi_link.h"
#include "tools/elf/contents.h"
#include "tools/unwind/unwind_vetting.h"

#include <dwarf.h>

enum {
    NAMES = 1,
    INDEX,
    TABLE,
    SECTION_COUNT,
    /* libdw reads a few bytes past the end of some damaged records. */
    SLACK = 64
};

typedef struct piece {
    const char *name;
    const uint8_t *bytes;
    size_t size;
    uint64_t address;
} piece;

typedef struct image {
    Elf64_Ehdr header;
    Elf64_Shdr sections[SECTION_COUNT];
    char names[SECTION_COUNT][16];
    uint8_t bytes[];
} image;

static size_t place(image *image, unsigned section, piece piece, size_t at)
{
    if (!piece.size)
        return at;
    memcpy(image->names[section], piece.name, strlen(piece.name));
    memcpy(image->bytes + at, piece.bytes, piece.size);
    image->sections[section] = (Elf64_Shdr){.sh_name = section * sizeof *image->names,
                                            .sh_type = SHT_PROGBITS,
                                            .sh_addr = piece.address,
                                            .sh_offset = sizeof *image + at,
                                            .sh_size = piece.size};
    return at + piece.size;
}

static void vet(image *image, piece index, piece rules, process *process)
{
    vetted_table table = {image->bytes + index.size, rules.size, rules.address,
                          .is_eh_frame = !strcmp(rules.name, ".eh_frame")};
    vetted_table_mend(&table, process);
    image->sections[TABLE].sh_size = table.size;
    cursor entries = {image->bytes, image->bytes + index.size, NULL, false};
    if (!vetted_table_fits(&table, entries, index.address))
        image->sections[INDEX] = (Elf64_Shdr){0};
    vetted_table_release(&table);
}

static Elf *wrap(unwind_table *table, uint16_t machine, piece index, piece rules, process *process)
{
    size_t size = sizeof(image) + index.size + rules.size + SLACK;
    image *image = table->image = calloc(1, size);
    if (!process_allocated(process, image))
        return NULL;
    image->header = (Elf64_Ehdr){
        .e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
        .e_type = ET_DYN,
        .e_machine = machine,
        .e_version = EV_CURRENT,
        .e_shoff = offsetof(struct image, sections),
        .e_ehsize = sizeof(Elf64_Ehdr),
        .e_shentsize = sizeof(Elf64_Shdr),
        .e_shnum = SECTION_COUNT,
        .e_shstrndx = NAMES};
    image->sections[NAMES] = (Elf64_Shdr){.sh_type = SHT_STRTAB,
                                          .sh_offset = offsetof(struct image, names),
                                          .sh_size = sizeof image->names};
    /* libdw uses the index only if it comes first. */
    place(image, TABLE, rules, place(image, INDEX, index, 0));
    vet(image, index, rules, process);
    elf_version(EV_CURRENT);
    return table->elf = elf_memory((char *)image, size);
}

static piece piece_of(const elf_file *file, const char *name)
{
    const elf_section *section = elf_find(file, name);
    cursor bytes = section ? elf_cursor(file, section) : (cursor){0};
    return bytes.at && !bytes.fault ? (piece){name, bytes.at, section->size, section->address}
                                    : (piece){0};
}

static void open_eh_frame(unwind_table *table, const elf_file *file, process *process)
{
    piece rules = piece_of(file, ".eh_frame");
    uint8_t *linked = NULL;
    if (rules.size && file->type == ET_REL) {
        rules.bytes = linked = link_section(file, elf_find(file, ".eh_frame"));
        rules.size = process_allocated(process, linked) ? rules.size : 0;
    }
    if (rules.size && wrap(table, file->machine, piece_of(file, ".eh_frame_hdr"), rules, process))
        table->cfi = dwarf_getcfi_elf(table->elf);
    free(linked);
}

static void open_debug_frame(unwind_table *table, const elf_file *file, process *process)
{
    contents section;
    jitlamp_error error;
    if (contents_load(&section, file, ".debug_frame", &error))
        process_warn_of(process, &error);
    else if (section.size && wrap(table, file->machine, (piece){0},
                                  (piece){section.name, section.data, section.size, 0}, process))
        table->dwarf = dwarf_begin_elf(table->elf, DWARF_C_READ, NULL);
    table->cfi = table->dwarf ? dwarf_getcfi(table->dwarf) : NULL;
    contents_release(&section);
}

void unwind_table_open(unwind_table *table, unwind_table_kind kind, const elf_file *file,
                       process *process)
{
    if (table->was_opened)
        return;
    table->was_opened = true;
    if (kind == UNWIND_EH_FRAME)
        open_eh_frame(table, file, process);
    else
        open_debug_frame(table, file, process);
}

void unwind_table_close(unwind_table *table)
{
    if (table->dwarf)
        dwarf_end(table->dwarf);
    else if (table->cfi)
        dwarf_cfi_end(table->cfi);
    if (table->elf)
        elf_end(table->elf);
    free(table->image);
}

/* libdw makes up the simple forms in memory that does not last. The rest are the table's. */
static register_rule rule_of(const Dwarf_Op *operations, size_t count, bool is_in_memory)
{
    register_rule rule = {.kind = RULE_EXPRESSION, .is_in_memory = is_in_memory};
    const Dwarf_Op *last = &operations[count - 1];
    if (count == 1 && (last->atom == DW_OP_regx || last->atom == DW_OP_bregx)) {
        rule.kind = last->number < MOST_REGISTERS ? RULE_FROM_REGISTER : RULE_LOST;
        rule.is_in_memory &= last->atom == DW_OP_bregx;
        rule.reg = (uint16_t)last->number;
        rule.offset = last->number2;
    } else if (operations->atom == DW_OP_call_frame_cfa &&
               (count == 1 || (count == 2 && last->atom == DW_OP_plus_uconst))) {
        rule.kind = RULE_FROM_CFA;
        rule.offset = count == 1 ? 0 : last->number;
    } else {
        rule.operations = operations;
        rule.operation_count = (uint32_t)count;
    }
    return rule;
}

static register_rule read_register(Dwarf_Frame *frame, const cpu *cpu, unsigned number)
{
    Dwarf_Op room[3], *operations;
    size_t count;
    if (dwarf_frame_register(frame, (int)number, room, &operations, &count))
        return (register_rule){.kind = RULE_LOST};
    if (!count)
        return (register_rule){
            .kind = !operations || cpu->also_preserved >> number & 1 ? RULE_SAME : RULE_LOST};
    bool is_value = count > 1 && operations[count - 1].atom == DW_OP_stack_value;
    return rule_of(operations, count - is_value, !is_value);
}

bool unwind_table_find(const unwind_table *table, const cpu *cpu, uint64_t address,
                       frame_rules *rules)
{
    Dwarf_Frame *frame;
    if (!table->cfi || dwarf_cfi_addrframe(table->cfi, address, &frame))
        return false;
    Dwarf_Op *operations;
    size_t count;
    int return_address = dwarf_frame_info(frame, NULL, NULL, &rules->is_signal);
    bool is_usable = return_address >= 0 && return_address < (int)cpu->register_count &&
                     !dwarf_frame_cfa(frame, &operations, &count) && count;
    if (is_usable) {
        rules->cfa = rule_of(operations, count, false);
        for (unsigned number = 0; number < cpu->register_count; number++)
            rules->registers[number] = read_register(frame, cpu, number);
        register_rule rule = rules->registers[return_address];
        rules->registers[cpu->return_address] =
            rule.kind == RULE_SAME ? (register_rule){RULE_FROM_REGISTER, .reg = return_address}
                                   : rule;
    }
    free(frame);
    return is_usable;
}
