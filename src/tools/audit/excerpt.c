#include "tools/audit/excerpt.h"

#include "tools/audit/instruction.h"

#include <stdarg.h>
#include <stdio.h>

enum {
    SHOWN_BYTES = 16,
    SHOWN_CHARACTERS = 48
};

static void add_text(excerpt *excerpt, const char *words)
{
    excerpt->is_out_of_memory |= !words || !text_append(&excerpt->line, words, strlen(words));
}

static __attribute__((format(printf, 2, 3))) void add(excerpt *excerpt, const char *format, ...)
{
    char words[64];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(words, sizeof words, format, arguments);
    va_end(arguments);
    add_text(excerpt, words);
}

static void add_distance(excerpt *excerpt, uint64_t distance)
{
    if (distance)
        add(excerpt, (int64_t)distance < 0 ? "-0x%" PRIx64 : "+0x%" PRIx64,
            (int64_t)distance < 0 ? -distance : distance);
}

static void add_target_address(excerpt *excerpt, target_address target)
{
    const part *part = image_part_at(excerpt->image, target.address);
    const elf_section *section = elf_section_at(excerpt->image->file.elf, target.address);
    uint64_t address = target.address + (uint64_t)target.distance;
    if (part && *part->name) {
        add_text(excerpt, demangle(excerpt->demangler, part->name));
        add_distance(excerpt, address - part->address);
    } else if (section) {
        add_text(excerpt, section->name);
        add(excerpt, "+0x%" PRIx64, address - section->address);
    } else {
        add(excerpt, "0x%" PRIx64, address);
    }
}

static const reference *reference_within(const image *image, uint64_t address, uint64_t size)
{
    size_t next = image_first_reference(image, address);
    const reference *found = next < image->references.count ? &image->references.items[next] : NULL;
    return found && found->address - address < size ? found : NULL;
}

static void add_target(excerpt *excerpt, const reference *reference)
{
    const image *image = excerpt->image;
    const elf_section *section = elf_section_at(image->file.elf, reference->target);
    const struct reference *slot = !reference->name && section && section_is_got(section)
                                       ? reference_within(image, reference->target, 1)
                                       : NULL;
    bool is_in_got = slot || reference->type == R_X86_64_GOTPCREL;
    reference = slot ? slot : reference;
    if (reference->name) {
        add_text(excerpt, demangle(excerpt->demangler, reference->name));
        add_distance(excerpt, (uint64_t)reference->addend);
    } else {
        add_target_address(excerpt, reference_target(reference));
    }
    add_text(excerpt, is_in_got ? "@GOT" : "");
}

void excerpt_address(excerpt *excerpt, uint64_t address)
{
    excerpt->line.count = 0;
    add_target_address(excerpt, (target_address){address, 0});
}

void excerpt_part(excerpt *excerpt, const part *part)
{
    excerpt_address(excerpt, part->address);
}

/* A branch's distance says nothing, so its target takes its place. Other targets follow. */
static void add_with_targets(excerpt *excerpt, const part_instruction *instruction, char *words)
{
    const ZydisDecodedInstruction *decoded = &instruction->decoded;
    uint64_t end = instruction->address + instruction->length;
    const reference *field =
        reference_within(excerpt->image, instruction->address, instruction->length);
    if (decoded->raw.imm[0].is_relative && strrchr(words, ' ')) {
        strrchr(words, ' ')[1] = 0;
        add_text(excerpt, words);
        if (field)
            add_target(excerpt, field);
        else
            add_target_address(excerpt,
                               (target_address){end + (uint64_t)decoded->raw.imm[0].value.s, 0});
        return;
    }
    add_text(excerpt, words);
    for (const char *lead = "  # "; field; lead = ", ") {
        add_text(excerpt, lead);
        add_target(excerpt, field);
        field = reference_within(excerpt->image, field->address + 1, end - field->address - 1);
    }
}

unsigned excerpt_instruction(excerpt *excerpt, const part *code, uint64_t offset)
{
    part_instruction instruction;
    ZydisFormatter formatter;
    char words[256];
    instruction_init(&instruction);
    instruction_read(&instruction, code, offset);
    ZydisFormatterInit(&formatter, ZYDIS_FORMATTER_STYLE_INTEL);
    ZydisFormatterSetProperty(&formatter, ZYDIS_FORMATTER_PROP_HEX_UPPERCASE, ZYAN_FALSE);
    ZydisFormatterSetProperty(&formatter, ZYDIS_FORMATTER_PROP_IMM_PADDING, ZYDIS_PADDING_DISABLED);
    ZydisFormatterSetProperty(&formatter, ZYDIS_FORMATTER_PROP_DISP_PADDING,
                              ZYDIS_PADDING_DISABLED);
    excerpt->line.count = 0;
    if (instruction_read_operands(&instruction) &&
        ZYAN_SUCCESS(
            ZydisFormatterFormatInstruction(&formatter, &instruction.decoded, instruction.operands,
                                            instruction.decoded.operand_count_visible, words,
                                            sizeof words, ZYDIS_RUNTIME_ADDRESS_NONE, NULL)))
        add_with_targets(excerpt, &instruction, words);
    else
        add(excerpt, ".byte 0x%02x", code->bytes[offset]);
    return instruction.length;
}

static bool is_text(uint8_t byte)
{
    return (byte >= ' ' && byte < 0x7f) || byte == '\n' || byte == '\t';
}

/* False, with nothing added, unless a string holds the offset or ends there. */
static bool add_string(excerpt *excerpt, const part *run, uint64_t *offset)
{
    uint64_t start = *offset, end = *offset;
    while (start && *offset - start < SHOWN_CHARACTERS / 2 && is_text(run->bytes[start - 1]))
        start--;
    while (end < run->size && end - start < SHOWN_CHARACTERS && is_text(run->bytes[end]))
        end++;
    if (end - start < 4)
        return false;
    add_text(excerpt, "\"");
    for (uint64_t at = start; at < end; at++) {
        uint8_t byte = run->bytes[at];
        if (byte < ' ' || byte == '"' || byte == '\\')
            add(excerpt, "\\%c", byte == '\n' ? 'n' : byte == '\t' ? 't' : byte);
        else
            add(excerpt, "%c", byte);
    }
    add_text(excerpt, end < run->size && is_text(run->bytes[end]) ? "\"..." : "\"");
    *offset = start;
    return true;
}

uint64_t excerpt_data(excerpt *excerpt, const part *run, uint64_t offset)
{
    excerpt->line.count = 0;
    const reference *field = reference_within(excerpt->image, run->address + offset, 1);
    if (offset >= run->size) {
        add_text(excerpt, "(end)");
    } else if (field) {
        add_text(excerpt, "points to ");
        add_target(excerpt, field);
    } else if (!run->bytes || !add_string(excerpt, run, &offset)) {
        offset -= offset % (SHOWN_BYTES / 2);
        for (uint64_t at = offset; at < run->size && at < offset + SHOWN_BYTES; at++)
            add(excerpt, at > offset ? " %02x" : "%02x", run->bytes ? run->bytes[at] : 0);
    }
    return offset;
}
