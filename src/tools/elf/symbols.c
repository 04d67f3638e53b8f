#include "tools/elf/symbols.h"

#include "containers/keyed.h"

enum {
    LONGEST_VERSIONED = 1024 /* each name is copied, and many symbols may share one */
};

static const char *name_at(const elf_file *file, uint32_t strings, uint64_t offset)
{
    if (strings >= file->section_count)
        return "";
    cursor names = elf_cursor(file, &file->sections[strings]);
    return offset < cursor_left(&names) && !names.end[-1] ? (const char *)names.at + offset : "";
}

bool elf_symbol_read(const elf_file *file, uint64_t index, elf_symbol *symbol)
{
    if (!file->symbol_table)
        return false;
    const elf_section *table = &file->sections[file->symbol_table];
    cursor record = elf_cursor(file, table);
    cursor_skip(&record, index * (file->is_64_bit ? sizeof(Elf64_Sym) : sizeof(Elf32_Sym)));
    *symbol = (elf_symbol){.name = name_at(file, table->link, cursor_number(&record, 4))};
    if (!file->is_64_bit) {
        symbol->value = cursor_number(&record, 4);
        symbol->size = cursor_number(&record, 4);
    }
    uint8_t info = cursor_byte(&record);
    cursor_skip(&record, 1);
    uint64_t section = cursor_number(&record, 2);
    if (file->is_64_bit) {
        symbol->value = cursor_number(&record, 8);
        symbol->size = cursor_number(&record, 8);
    }
    if (section == SHN_XINDEX && file->symbol_extension) {
        cursor extension = elf_cursor(file, &file->sections[file->symbol_extension]);
        cursor_skip(&extension, index * 4);
        section = cursor_number(&extension, 4);
    } else if (section >= SHN_LORESERVE) {
        section = SHN_UNDEF;
    }
    symbol->type = ELF64_ST_TYPE(info);
    symbol->binding = ELF64_ST_BIND(info);
    symbol->section = section && section < file->section_count ? &file->sections[section] : NULL;
    symbol->address = symbol->value;
    if (symbol->section && file->type == ET_REL)
        symbol->address += symbol->section->address;
    if (symbol->section && symbol->type != STT_TLS)
        symbol->address += file->shift;
    /* The lowest bit selects Thumb, MIPS16 or microMIPS. */
    if ((file->machine == EM_ARM || file->machine == EM_MIPS) && symbol->type == STT_FUNC)
        symbol->address &= ~(uint64_t)1;
    return !record.fault;
}

bool elf_symbol_names_an_address(const elf_file *file, const elf_symbol *symbol)
{
    if (!symbol->section || !(symbol->section->flags & SHF_ALLOC) || !*symbol->name)
        return false;
    /* Some CPUs' assemblers keep their own labels, and mark where code and data begin. */
    bool has_marks = file->machine != EM_X86_64 && file->machine != EM_386;
    if (symbol->type == STT_NOTYPE)
        return !has_marks || (*symbol->name != '$' && strncmp(symbol->name, ".L", 2) != 0);
    return symbol->type == STT_FUNC || symbol->type == STT_OBJECT || symbol->type == STT_GNU_IFUNC;
}

/* Returns the index after the aliases at `first`, having put the one that stands for them last. */
static size_t order_aliases(symbol_table *table, size_t first)
{
    loaded_symbol *symbols = table->symbols.items;
    size_t best = first, end = first;
    for (; end < table->symbols.count && symbols[end].address == symbols[first].address; end++)
        best = symbols[end].size >= symbols[best].size ? end : best;
    loaded_symbol chosen = symbols[best];
    symbols[best] = symbols[end - 1];
    symbols[end - 1] = chosen;
    return end;
}

/* In a separate debug file, that section has no contents. */
static bool defines_versions(const elf_file *file)
{
    for (uint32_t index = 1; index < file->section_count; index++)
        if (!strcmp(file->sections[index].name, ".gnu.version_d"))
            return true;
    return false;
}

/* Where the word at an offset in a relocatable object's section will point, or 0. An assembler
 * writes the relocations in order. */
static uint64_t relocated_word(const elf_file *file, const elf_section *section, uint64_t offset)
{
    const cursor all = elf_cursor(file, &file->sections[section->relocations]);
    for (size_t low = 0, high = cursor_left(&all) / sizeof(Elf64_Rela); low < high;) {
        size_t middle = low + (high - low) / 2;
        cursor record = all;
        cursor_skip(&record, middle * sizeof(Elf64_Rela));
        uint64_t field = cursor_number(&record, 8), info = cursor_number(&record, 8);
        elf_symbol target;
        if (field == offset && elf_symbol_read(file, ELF64_R_SYM(info), &target))
            return target.address + cursor_number(&record, 8);
        low = field < offset ? middle + 1 : low;
        high = field < offset ? high : middle;
    }
    return 0;
}

/* On big-endian PowerPC 64, a function's symbol is that of a descriptor in .opd, whose first word
 * is the address of the code. A debug file has the section's contents only in its program. */
static uint64_t code_address(const elf_file *file, const elf_symbol *symbol)
{
    if (file->machine != EM_PPC64 || strcmp(symbol->section->name, ".opd") != 0)
        return symbol->address;
    file = file->stripped ? file->stripped : file;
    const elf_section *descriptors = elf_section_at(file, symbol->address);
    if (!descriptors)
        return symbol->address;
    cursor words = elf_cursor(file, descriptors);
    uint64_t offset = symbol->address - descriptors->address;
    cursor_skip(&words, offset);
    uint64_t code = descriptors->relocations ? relocated_word(file, descriptors, offset)
                                             : cursor_number(&words, 8);
    return code ? code : symbol->address;
}

static bool add_symbols(symbol_table *table, const elf_file *file, uint64_t shift)
{
    elf_symbol symbol;
    const char *source = NULL;
    bool has_versions = defines_versions(file);
    for (uint32_t index = 1; index && elf_symbol_read(file, index, &symbol); index++) {
        if (symbol.type == STT_FILE)
            source = *symbol.name ? symbol.name : NULL;
        if (!elf_symbol_names_an_address(file, &symbol))
            continue;
        bool is_local = symbol.binding == STB_LOCAL;
        size_t length = has_versions ? strnlen(symbol.name, LONGEST_VERSIONED) : 0;
        const char *version = memchr(symbol.name, '@', length);
        if (version)
            symbol.name = arena_copy(&table->names, symbol.name, (size_t)(version - symbol.name));
        loaded_symbol loaded = {code_address(file, &symbol) - shift, symbol.size, symbol.name,
                                is_local ? source : NULL, is_local};
        if (!loaded.name || !VECTOR_PUSH(&table->symbols, loaded))
            return false;
    }
    return true;
}

bool symbol_table_build(symbol_table *table, const elf_file *file)
{
    /* MiniDebugInfo leaves out what its program exports. */
    if (!add_symbols(table, file, file->shift) ||
        (file->is_mini_debug_info && !add_symbols(table, file->stripped, file->shift)))
        return false;
    if (!keyed_sort(table->symbols.items, table->symbols.count, sizeof(loaded_symbol)))
        return false;
    for (size_t next = 0; next < table->symbols.count;)
        next = order_aliases(table, next);
    return true;
}

void symbol_table_release(symbol_table *table)
{
    free(table->symbols.items);
    free(table->extents.items);
    arena_release(&table->names);
}

const loaded_symbol *symbol_table_find(const symbol_table *table, uint64_t address)
{
    const span *found = spans_find(&table->extents, address);
    return found ? &table->symbols.items[found->value] : NULL;
}
