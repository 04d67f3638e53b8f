#include "runtime/aot/file.h"

#include "runtime/emit/abbrevs.h"
#include "runtime/emit/writer.h"

_Static_assert((int)FILE_SECTION_COUNT == (int)SPOOL_STREAMS, "a stream for each section");

static unsigned relocations_of(file_section section)
{
    return FILE_FIRST_RELOCATIONS + section - FILE_TEXT;
}

static void write_build_id(aot_file *file, const void *id, size_t length)
{
    Elf64_Nhdr note = {sizeof ELF_NOTE_GNU, (Elf64_Word)length, NT_GNU_BUILD_ID};
    file_append(file, FILE_NOTE, &note, sizeof note);
    file_append(file, FILE_NOTE, ELF_NOTE_GNU, sizeof ELF_NOTE_GNU);
    file_append(file, FILE_NOTE, id, length);
    spool_fill(&file->spool, FILE_NOTE, 0, -length % 4);
}

void file_begin(aot_file *file, const jitlamp_aot_options *options, const target_cpu *cpu)
{
    file->kind = options->kind;
    file->cpu = cpu;
    file->text = options->text;
    file->text_alignment = 1;
    file->spool.descriptor = options->descriptor;
    spool_fill(&file->spool, FILE_STRINGS, 0, 1);
    file_append(file, FILE_ABBREVS, abbrevs, abbrevs_size(true));
    if (!file_is_relocatable(file)) {
        write_build_id(file, options->build_id, options->build_id_length);
        return;
    }
    spool_fill(&file->spool, FILE_SYMBOLS, 0, sizeof(Elf64_Sym));
    for (unsigned section = FILE_TEXT; section < FILE_NOTE; section++)
        file_append(file, FILE_SYMBOLS,
                    &(Elf64_Sym){.st_info = ELF64_ST_INFO(STB_LOCAL, STT_SECTION),
                                 .st_shndx = (Elf64_Section)section},
                    sizeof(Elf64_Sym));
}

static Elf64_Word add_string(aot_file *file, const char *text, size_t length)
{
    Elf64_Word at = (Elf64_Word)file_size(file, FILE_STRINGS);
    file_append(file, FILE_STRINGS, text, length);
    spool_fill(&file->spool, FILE_STRINGS, 0, 1);
    return at;
}

uint32_t file_add_symbol(aot_file *file, Elf64_Sym symbol, const char *name, size_t length)
{
    symbol.st_name = add_string(file, name, length);
    file_append(file, FILE_SYMBOLS, &symbol, sizeof symbol);
    return (uint32_t)(file_size(file, FILE_SYMBOLS) / sizeof symbol - 1);
}

void file_relocate(aot_file *file, file_section section, uint64_t at, uint32_t type,
                   uint32_t symbol, int64_t addend)
{
    Elf64_Rela relocation = {at, ELF64_R_INFO(symbol, type), addend};
    file_append(file, relocations_of(section), &relocation, sizeof relocation);
}

bool file_is_within_limit(const aot_file *file)
{
    enum {
        ROOM_FOR_NAMES = 1024
    };
    for (unsigned section = FILE_FRAMES; section < FILE_FIRST_RELOCATIONS; section++)
        if (file_size(file, section) > UINT32_MAX - ROOM_FOR_NAMES)
            return false;
    return true;
}

static const char *name_of(const aot_file *file, file_section section)
{
    static const char *const names[FILE_FIRST_RELOCATIONS] = {
        [FILE_TEXT] = ".text",
        [FILE_FRAMES] = ".debug_frame",
        [FILE_INFO] = ".debug_info",
        [FILE_LINES] = ".debug_line",
        [FILE_RANGES] = ".debug_rnglists",
        [FILE_LOCATIONS] = ".debug_loclists",
        [FILE_ADDRESSES] = ".debug_aranges",
        [FILE_ABBREVS] = ".debug_abbrev",
        [FILE_DEBUG_STRINGS] = ".debug_str",
        [FILE_NOTE] = ".note.GNU-stack", /* without it, the program's stack is executable */
        [FILE_SYMBOLS] = ".symtab",
        [FILE_STRINGS] = ".strtab",
    };
    if (section == FILE_FRAMES && file->kind == JITLAMP_AOT_OBJECT)
        return ".eh_frame";
    if (section == FILE_NOTE && !file_is_relocatable(file))
        return ".note.gnu.build-id";
    return names[section];
}

static Elf64_Shdr describe_section(const aot_file *file, unsigned section)
{
    Elf64_Shdr header = {.sh_type = SHT_PROGBITS, .sh_addralign = 1};
    if (section == FILE_TEXT) {
        header.sh_flags = SHF_ALLOC | SHF_EXECINSTR;
        header.sh_addralign = file->text_alignment;
    } else if (section == FILE_FRAMES) {
        header.sh_flags = file->kind == JITLAMP_AOT_OBJECT ? SHF_ALLOC : 0;
        header.sh_addralign = 8;
    } else if (section == FILE_DEBUG_STRINGS) {
        header.sh_flags = SHF_MERGE | SHF_STRINGS;
        header.sh_entsize = 1;
    } else if (section == FILE_NOTE && !file_is_relocatable(file)) {
        header = (Elf64_Shdr){.sh_type = SHT_NOTE, .sh_addralign = 4};
    } else if (section == FILE_SYMBOLS) {
        header = (Elf64_Shdr){.sh_type = SHT_SYMTAB,
                              .sh_link = FILE_STRINGS,
                              .sh_info = FILE_NOTE, /* the first global one */
                              .sh_addralign = 8,
                              .sh_entsize = sizeof(Elf64_Sym)};
    } else if (section == FILE_STRINGS) {
        header.sh_type = SHT_STRTAB;
    } else if (section >= FILE_FIRST_RELOCATIONS) {
        header = (Elf64_Shdr){.sh_type = SHT_RELA,
                              .sh_flags = SHF_INFO_LINK,
                              .sh_link = FILE_SYMBOLS,
                              .sh_info = FILE_TEXT + section - FILE_FIRST_RELOCATIONS,
                              .sh_addralign = 8,
                              .sh_entsize = sizeof(Elf64_Rela)};
    }
    return header;
}

/* A section's name is the tail of the name of its relocations. */
static void name_sections(aot_file *file, Elf64_Shdr *table)
{
    static const char prefix[] = ".rela";
    for (unsigned section = FILE_TEXT; section < FILE_FIRST_RELOCATIONS; section++) {
        if (section <= FILE_LAST_RELOCATED) {
            table[relocations_of(section)].sh_name = (Elf64_Word)file_size(file, FILE_STRINGS);
            file_append(file, FILE_STRINGS, prefix, strlen(prefix));
        }
        const char *name = name_of(file, section);
        table[section].sh_name = add_string(file, name, strlen(name));
    }
}

static uint64_t aligned_offset(uint64_t offset)
{
    return (offset + 7) & ~(uint64_t)7;
}

void file_finish(aot_file *file)
{
    Elf64_Shdr table[FILE_SECTION_COUNT] = {0};
    for (unsigned section = FILE_TEXT; section < FILE_SECTION_COUNT; section++)
        table[section] = describe_section(file, section);
    name_sections(file, table);

    uint64_t offsets[FILE_SECTION_COUNT];
    uint64_t end = sizeof(Elf64_Ehdr);
    for (unsigned section = FILE_TEXT; section < FILE_SECTION_COUNT; section++) {
        table[section].sh_offset = offsets[section] = end;
        table[section].sh_size = file_size(file, section);
        end = aligned_offset(end + file_size(file, section));
    }
    if (!file_is_relocatable(file)) {
        table[FILE_TEXT].sh_type = SHT_NOBITS;
        table[FILE_TEXT].sh_addr = file->text.start;
        table[FILE_TEXT].sh_size = file->text.length;
    }
    size_t count = file_is_relocatable(file) ? FILE_SECTION_COUNT : FILE_SYMBOLS;
    offsets[FILE_NULL] = end;
    file_append(file, FILE_NULL, table, count * sizeof *table);

    Elf64_Ehdr header = writer_file_header(file->cpu, end, count, FILE_STRINGS);
    if (file_is_relocatable(file))
        header.e_type = ET_REL;
    spool_finish(&file->spool, offsets, end + count * sizeof *table, &header, sizeof header);
}
