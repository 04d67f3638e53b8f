/* The references that a file states: an object's for the linker, and a program's for the loader. */
#include "tools/audit/image_steps.h"

enum {
    SECTION_TYPE_RELR = 19
};

/* 0 for a relocation that changes no bytes, and -1 for an unknown one. */
static int width_of(uint64_t type)
{
    static const int8_t odd_widths[R_X86_64_REX_GOTPCRELX + 1] = {
        [R_X86_64_64] = 8,         [R_X86_64_GLOB_DAT] = 8, [R_X86_64_JUMP_SLOT] = 8,
        [R_X86_64_RELATIVE] = 8,   [R_X86_64_16] = 2,       [R_X86_64_PC16] = 2,
        [R_X86_64_8] = 1,          [R_X86_64_PC8] = 1,      [R_X86_64_DTPMOD64] = 8,
        [R_X86_64_DTPOFF64] = 8,   [R_X86_64_TPOFF64] = 8,  [R_X86_64_PC64] = 8,
        [R_X86_64_GOTOFF64] = 8,   [R_X86_64_GOT64] = 8,    [R_X86_64_GOTPCREL64] = 8,
        [R_X86_64_GOTPC64] = 8,    [R_X86_64_GOTPLT64] = 8, [R_X86_64_PLTOFF64] = 8,
        [R_X86_64_SIZE64] = 8,     [R_X86_64_TLSDESC] = 8,  [R_X86_64_IRELATIVE] = 8,
        [R_X86_64_RELATIVE64] = 8,
    };
    if (type >= sizeof odd_widths)
        return -1;
    if (type == R_X86_64_NONE || type == R_X86_64_COPY || type == R_X86_64_TLSDESC_CALL)
        return 0;
    return odd_widths[type] ? odd_widths[type] : 4;
}

static uint16_t plain_type(uint64_t type)
{
    switch (type) {
    case R_X86_64_PLT32:
        return R_X86_64_PC32;
    case R_X86_64_GLOB_DAT:
    case R_X86_64_JUMP_SLOT:
    case R_X86_64_RELATIVE:
        return R_X86_64_64;
    case R_X86_64_GOTPCRELX:
    case R_X86_64_REX_GOTPCRELX:
        return R_X86_64_GOTPCREL;
    default:
        return (uint16_t)type;
    }
}

/* False if there is no such symbol. */
static bool aim(const image *image, uint64_t index, reference *reference)
{
    const elf_file *elf = image->file.elf;
    uint64_t addend = (uint64_t)reference->addend;
    if (!index) {
        bool is_of_thread = reference->type == R_X86_64_TPOFF64 ||
                            reference->type == R_X86_64_DTPOFF64 ||
                            reference->type == R_X86_64_TLSDESC;
        if (elf->type == ET_REL || reference->type == R_X86_64_DTPMOD64) {
            reference->name = "";
        } else {
            reference->target = is_of_thread ? image_thread_address(image, addend) : addend;
            reference->addend = 0;
        }
        return true;
    }
    elf_symbol symbol;
    if (!elf_symbol_read(elf->type == ET_REL ? elf : &image->dynamic, index, &symbol))
        return false;
    if (!symbol.section || !(symbol.section->flags & SHF_ALLOC)) {
        reference->name = symbol.name;
        /* An absolute symbol's value, or a common one's alignment. */
        reference->target = elf->type == ET_REL ? hash_mix(symbol.size, symbol.value) : 0;
        return true;
    }
    reference->is_to_section = symbol.type == STT_SECTION;
    reference->target = image_symbol_address(image, &symbol);
    reference->reach = reference->is_to_section ? symbol.section->size : symbol.size;
    return true;
}

/* `patched` is NULL in a linked file, where a relocation gives an address. */
static jitlamp_status read_records(image *image, const elf_section *table,
                                   const elf_section *patched, jitlamp_error *error)
{
    const elf_file *elf = image->file.elf;
    cursor records = elf_cursor(elf, table);
    for (uint64_t at = 0; cursor_left(&records); at += sizeof(Elf64_Rela)) {
        uint64_t offset = cursor_number(&records, 8), info = cursor_number(&records, 8);
        int width = width_of(ELF64_R_TYPE(info));
        reference reference = {.address = offset + (patched ? patched->address : 0),
                               .addend = (int64_t)cursor_number(&records, 8),
                               .type = plain_type(ELF64_R_TYPE(info)),
                               .width = (uint8_t)width};
        const char *flaw = records.fault                                 ? "is cut short"
                           : width < 0                                   ? "has an unknown type"
                           : !aim(image, ELF64_R_SYM(info), &reference)  ? "names no symbol"
                           : patched && width && offset >= patched->size ? "is out of bounds"
                                                                         : NULL;
        if (flaw)
            return FAIL(error, JITLAMP_ERROR_BAD_FILE, "%s: %s+0x%" PRIx64 ": the relocation %s",
                        elf->path, table->name, at, flaw);
        if (width && !VECTOR_PUSH(&image->references, reference))
            return FAIL_NO_MEMORY(error);
    }
    return JITLAMP_OK;
}

static bool add_pointer(image *image, uint64_t address)
{
    part rest = image_rest(image, address);
    reference pointer = {.address = address, .type = R_X86_64_64, .width = 8};
    if (!rest.bytes || rest.size < 8)
        return true;
    memcpy(&pointer.target, rest.bytes, 8);
    return VECTOR_PUSH(&image->references, pointer);
}

/* An even word is a pointer's address, and an odd one is a bitmap of the 63 words that follow. */
static bool read_packed(image *image, const elf_section *table)
{
    cursor words = elf_cursor(image->file.elf, table);
    for (uint64_t next = 0; cursor_left(&words) >= 8;) {
        uint64_t word = cursor_number(&words, 8), bits = word & 1 ? word >> 1 : 1;
        uint64_t first = word & 1 ? next : word;
        for (; bits; bits &= bits - 1)
            if (!add_pointer(image, first + 8ULL * (unsigned)__builtin_ctzll(bits)))
                return false;
        next = first + (word & 1 ? 63 * 8 : 8);
    }
    return true;
}

jitlamp_status image_read_relocations(image *image, jitlamp_error *error)
{
    const elf_file *elf = image->file.elf;
    jitlamp_status status = JITLAMP_OK;
    for (uint32_t index = 1; index < elf->section_count && !status; index++) {
        const elf_section *section = &elf->sections[index];
        if (!(section->flags & SHF_ALLOC))
            continue;
        const elf_section *table = &elf->sections[section->relocations];
        if (elf->type != ET_REL && section->type == SHT_RELA)
            status = read_records(image, section, NULL, error);
        else if (section->type == SECTION_TYPE_RELR)
            status = read_packed(image, section) ? JITLAMP_OK : FAIL_NO_MEMORY(error);
        else if (section->relocations && table->type != SHT_RELA)
            status = FAIL(error, JITLAMP_ERROR_BAD_FILE,
                          "%s: %s has relocations without addends, which x86-64 does not use",
                          elf->path, table->name);
        else if (section->relocations &&
                 (section_holds_code(section) || section_holds_data(section) ||
                  section_serves_unwinder(section)))
            status = read_records(image, table, section, error);
    }
    /* clang's compact relocations would otherwise pass for none at all. */
    for (uint32_t index = 1; index < elf->section_count && !status; index++)
        if (!strncmp(elf->sections[index].name, ".crel.", 6))
            status = FAIL(error, JITLAMP_ERROR_BAD_FILE,
                          "%s: the compact relocations in %s are not supported: link it first",
                          elf->path, elf->sections[index].name);
    return status;
}

bool image_guess_pointers(image *image)
{
    const elf_file *elf = image->file.elf;
    for (uint32_t index = 1; elf->type == ET_EXEC && index < elf->section_count; index++) {
        const elf_section *section = &elf->sections[index];
        if (!section_holds_data(section))
            continue;
        cursor words = elf_cursor(elf, section);
        cursor_skip(&words, -section->address & 7);
        for (uint64_t at = (section->address + 7) & ~7ULL; cursor_left(&words) >= 8; at += 8) {
            reference guess = {.address = at,
                               .target = cursor_number(&words, 8),
                               .type = R_X86_64_64,
                               .width = 8,
                               .is_guess = true};
            if (image_may_point_to(image, guess.target) && !VECTOR_PUSH(&image->references, guess))
                return false;
        }
    }
    return true;
}

/* The reference in the slot that a stub jumps through, or NULL. */
static const reference *slot_of_stub(const image *image, size_t sorted_count, uint64_t address)
{
    part stub = image_rest(image, address);
    cursor code = {stub.bytes, stub.bytes + stub.size, NULL, false};
    if (stub.size >= 4 && !memcmp(code.at, "\xf3\x0f\x1e\xfa", 4)) /* endbr64 */
        cursor_skip(&code, 4);
    if (cursor_left(&code) && *code.at == 0xf2) /* bnd */
        cursor_skip(&code, 1);
    bool is_jump = cursor_number(&code, 2) == 0x25ff; /* jmp [rip + distance] */
    int32_t distance = (int32_t)cursor_number(&code, 4);
    uint64_t slot = address + (uint64_t)(code.at - stub.bytes + distance);
    return is_jump && !code.fault ? image_reference_at(image, sorted_count, slot) : NULL;
}

void image_follow_stub(const image *image, size_t sorted_count, reference *reference)
{
    const elf_file *elf = image->file.elf;
    const elf_section *section =
        reference->name || elf->type == ET_REL ? NULL : elf_section_at(elf, reference->target);
    if (!section || !section_holds_code(section) || !section_is_plt(section))
        return;
    const struct reference *slot = slot_of_stub(image, sorted_count, reference->target);
    if (slot) {
        reference->name = slot->name;
        reference->target = slot->target;
    }
}

void image_follow_plt(image *image)
{
    for (size_t at = 0; at < image->references.count; at++)
        image_follow_stub(image, image->references.count, &image->references.items[at]);
}
