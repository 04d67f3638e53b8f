#include "tools/audit/functions.h"

#include "containers/keyed.h"
#include "tools/system/workers.h"

static const struct {
    uint16_t machine;
    const char *name;
} cpus[] = {
    {EM_386, "i386"},     {EM_AARCH64, "AArch64"},   {EM_ARM, "32-bit Arm"},
    {EM_RISCV, "RISC-V"}, {EM_PPC, "PowerPC"},       {EM_PPC64, "64-bit PowerPC"},
    {EM_S390, "s390"},    {EM_MIPS, "MIPS"},         {EM_LOONGARCH, "LoongArch"},
    {EM_BPF, "BPF"},      {EM_SPARCV9, "SPARC"},     {EM_SPARC, "SPARC"},
    {EM_IA_64, "IA-64"},  {EM_X86_64, "32-bit x32"}, {EM_AVR, "AVR"},
};

static jitlamp_status check_cpu(const elf_file *elf, jitlamp_error *error)
{
    if (elf->machine == EM_X86_64 && elf->is_64_bit && !elf->is_big_endian)
        return JITLAMP_OK;
    for (size_t at = 0; at < sizeof cpus / sizeof *cpus; at++)
        if (cpus[at].machine == elf->machine)
            return FAIL(error, JITLAMP_ERROR_BAD_FILE, "%s holds %s code; only x86-64 is decoded",
                        elf->path, cpus[at].name);
    return FAIL(error, JITLAMP_ERROR_BAD_FILE,
                "%s holds code for ELF machine %u; only x86-64 is decoded", elf->path,
                elf->machine);
}

static jitlamp_status check_sections(const elf_file *elf, jitlamp_error *error)
{
    if (elf->type != ET_REL && elf->type != ET_EXEC && elf->type != ET_DYN)
        return FAIL(error, JITLAMP_ERROR_BAD_FILE,
                    "%s is not an object, an executable or a shared object", elf->path);
    if (!elf->section_count)
        return FAIL(error, JITLAMP_ERROR_BAD_FILE, "%s has no section headers", elf->path);
    for (uint32_t index = 1; index < elf->section_count; index++) {
        const elf_section *section = &elf->sections[index];
        if (section_holds_code(section) && section->type == SHT_NOBITS)
            return FAIL(error, JITLAMP_ERROR_BAD_FILE,
                        "%s is a debug file, with no code: name the program itself", elf->path);
        if (elf_cursor(elf, section).fault || section->address + section->size < section->address)
            return FAIL(error, JITLAMP_ERROR_BAD_FILE,
                        "%s is truncated: its section %s, at offset 0x%" PRIx64 ", passes its end",
                        elf->path, section->name, section->offset);
    }
    return JITLAMP_OK;
}

static code_names names_in(const elf_file *elf)
{
    if (!elf || !elf->symbol_table)
        return NAMES_NONE;
    return elf->sections[elf->symbol_table].type == SHT_SYMTAB ? NAMES_ALL : NAMES_DYNAMIC;
}

bool symbol_is_empty_cold_part(const elf_symbol *symbol)
{
    return symbol->type == STT_FUNC && !symbol->size && strstr(symbol->name, ".cold");
}

/* A label of assembly may be a function. A sized object among the code is not. */
static bool list_candidates(code_file *file)
{
    elf_symbol symbol;
    const char *source = NULL;
    for (uint32_t index = 1; index && elf_symbol_read(file->named, index, &symbol); index++) {
        if (symbol.type == STT_FILE)
            source = *symbol.name ? symbol.name : NULL;
        bool is_local = symbol.binding == STB_LOCAL;
        bool is_function = symbol.type == STT_FUNC || symbol.type == STT_GNU_IFUNC ||
                           (symbol.type == STT_NOTYPE && (!is_local || symbol.size));
        const elf_section *section = elf_section_at(file->elf, symbol.address);
        if (!is_function || symbol_is_empty_cold_part(&symbol) || !symbol.section ||
            !*symbol.name || !section || !section_holds_code(section) ||
            symbol.section->address != section->address)
            continue;
        uint64_t offset = symbol.address - section->address, room = section->size - offset;
        code_function function = {.address = symbol.address,
                                  .size = symbol.size && symbol.size < room ? symbol.size : room,
                                  .name = symbol.name,
                                  .source = is_local ? source : NULL,
                                  .bytes = elf_cursor(file->elf, section).at + offset,
                                  .is_local = is_local,
                                  .states_size = symbol.size != 0};
        if (!VECTOR_PUSH(&file->functions, function))
            return false;
    }
    return keyed_sort(file->functions.items, file->functions.count, sizeof(code_function));
}

static bool is_better_alias(const code_function *new, const code_function *old)
{
    if (new->states_size != old->states_size)
        return new->states_size;
    if (new->size != old->size)
        return new->size > old->size;
    return new->is_local != old->is_local ? old->is_local : strcmp(new->name, old->name) < 0;
}

/* Keeps one of each set of aliases, and drops the labels inside a function that states its size. */
static void settle(code_file *file)
{
    code_function *all = file->functions.items;
    size_t kept = 0;
    for (size_t at = 0; at < file->functions.count; at++) {
        code_function *last = kept ? &all[kept - 1] : NULL;
        uint64_t distance = last ? all[at].address - last->address : 0;
        if (last && !distance) {
            *last = is_better_alias(&all[at], last) ? all[at] : *last;
            continue;
        }
        if (last && distance < last->size) {
            if (last->states_size)
                continue;
            last->size = distance;
        }
        all[kept++] = all[at];
    }
    file->functions.count = kept;
}

bool code_file_name_by(code_file *file, const elf_file *named)
{
    file->named = named;
    file->names = names_in(named);
    file->functions.count = 0;
    if (!list_candidates(file))
        return false;
    settle(file);
    return true;
}

jitlamp_status code_file_open(code_file *file, const char *path,
                              const jitlamp_program_options *options, jitlamp_error *error)
{
    memset(file, 0, sizeof *file);
    jitlamp_program_options quiet = {.size = sizeof quiet,
                                     .debug_directories = options->debug_directories};
    program *program = &file->program;
    jitlamp_status status = program_open(program, path, &quiet, false, workers_for(0), error);
    status = status ? status : check_cpu(program->elf, error);
    status = status ? status : check_sections(program->elf, error);
    if (status)
        return status;
    file->elf = program->elf;
    bool is_named_apart = names_in(program->debug_elf) > names_in(file->elf);
    if (!code_file_name_by(file, is_named_apart ? program->debug_elf : file->elf))
        return FAIL_NO_MEMORY(error);
    if (file->names != NAMES_ALL && options->warn)
        for (size_t at = 0; at < program->search.warnings.count; at++)
            options->warn(options->context, program->search.warnings.items[at]);
    return JITLAMP_OK;
}

void code_file_close(code_file *file)
{
    free(file->functions.items);
    program_close(&file->program);
}

const code_function *code_file_function_at(const code_file *file, uint64_t address)
{
    const code_function *all = file->functions.items;
    size_t rank = keyed_rank(all, file->functions.count, sizeof *all, address);
    return rank && address - all[rank - 1].address < all[rank - 1].size ? &all[rank - 1] : NULL;
}
