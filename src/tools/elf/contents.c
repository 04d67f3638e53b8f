#include "tools/elf/contents.h"

#include "base/status.h"
#include "containers/pages.h"
#include "tools/elf/relocate.h"

#include <inttypes.h>
#include <libdeflate.h>
#include <stdarg.h>
#include <stdio.h>
#include <zstd.h>

enum {
    /* Deflate cannot shrink by more. zstd can, but on real debug info only in small sections. */
    HIGHEST_RATIO = 1032,
    ALWAYS_ALLOWED = 256 << 20
};

void contents_describe(jitlamp_error *error, const contents *contents, uint64_t offset,
                       const char *format, ...)
{
    char cause[256];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(cause, sizeof cause, format, arguments);
    va_end(arguments);
    /* The end of a long path says more than its start, and must leave room for the cause. */
    const char *path = contents->file->path;
    size_t length = strlen(path), cut = length > 240 ? length - 240 : 0;
    status_describe(error, JITLAMP_ERROR_BAD_FILE, "%s%s: %s+0x%" PRIx64 ": %s", cut ? "..." : "",
                    path + cut, contents->name, offset, cause);
}

static jitlamp_status check_packing(const contents *contents, const elf_section *section,
                                    const elf_packed *packed, jitlamp_error *error)
{
    if (packed->bytes.fault)
        return FAIL_AT(error, contents, 0,
                       "the section claims %" PRIu64 " bytes at offset 0x%" PRIx64
                       ", but the file ends at 0x%zx",
                       section->size, section->offset, contents->file->input.size);
    if (packed->method > PACKED_ZSTD)
        return FAIL_AT(error, contents, 0, "unknown compression type %" PRIu64, packed->method);
    if (packed->size / HIGHEST_RATIO > section->size &&
        (packed->method == PACKED_ZLIB || packed->size > ALWAYS_ALLOWED))
        return FAIL_AT(error, contents, 0,
                       "%" PRIu64 " compressed bytes claim to hold %" PRIu64
                       ", which is past the limit of %d times as many",
                       section->size, packed->size, HIGHEST_RATIO);
    return JITLAMP_OK;
}

static jitlamp_status unpack(const contents *contents, const elf_packed *packed, uint8_t *out,
                             jitlamp_error *error)
{
    const uint8_t *in = packed->bytes.at;
    size_t count = cursor_left(&packed->bytes);
    bool is_whole = true;
    if (packed->method == PACKED_ZLIB) {
        struct libdeflate_decompressor *inflater = libdeflate_alloc_decompressor();
        if (!inflater)
            return FAIL_NO_MEMORY(error);
        is_whole = !libdeflate_zlib_decompress(inflater, in, count, out, packed->size, NULL);
        libdeflate_free_decompressor(inflater);
    } else if (packed->method == PACKED_ZSTD) {
        is_whole = ZSTD_decompress(out, packed->size, in, count) == packed->size;
    } else {
        memcpy(out, in, count);
    }
    input_forget(&contents->file->input, in, count);
    if (!is_whole)
        return FAIL_AT(error, contents, (uint64_t)(out - contents->data),
                       "the compressed data is damaged, or does not hold the %" PRIu64
                       " bytes that it claims",
                       packed->size);
    return JITLAMP_OK;
}

/* The joined parts are taken to lie at the address of the first. */
static jitlamp_status relocate_part(const contents *contents, const elf_section *first,
                                    const elf_section *part, uint8_t *bytes, size_t size,
                                    jitlamp_error *error)
{
    uint64_t base = (uint64_t)(bytes - contents->data);
    relocation_failure failure = relocate(contents->file, part, bytes, size, first->address + base);
    switch (failure.flaw) {
    case RELOCATION_UNSUPPORTED:
        return FAIL_AT(error, contents, base + failure.offset,
                       "relocation type %" PRIu64 " of ELF machine %u is not supported: link the "
                       "object first",
                       failure.type, contents->file->machine);
    case RELOCATION_OUT_OF_BOUNDS:
        return FAIL_AT(error, contents, base + failure.offset, "a relocation is out of bounds");
    case RELOCATIONS_CUT_SHORT:
        return FAIL_AT(error, contents, base, "its relocations are cut short");
    default:
        return JITLAMP_OK;
    }
}

static jitlamp_status assemble(contents *contents, const elf_section *first, size_t size,
                               jitlamp_error *error)
{
    const elf_file *file = contents->file;
    uint8_t *out = pages_allocate(size);
    if (!out)
        return FAIL(error, JITLAMP_ERROR_NO_MEMORY, "%s: %s+0x0: out of memory for %zu bytes",
                    file->path, contents->name, size);
    contents->data = out;
    contents->allocated = size;
    for (const elf_section *part = first; part < file->sections + file->section_count; part++) {
        if (!elf_section_is(part, contents->name))
            continue;
        elf_packed packed = elf_packed_of(file, part);
        jitlamp_status status = unpack(contents, &packed, out, error);
        if (!status)
            status = relocate_part(contents, first, part, out, packed.size, error);
        if (status)
            return status;
        out += packed.size;
    }
    contents->size = size;
    return JITLAMP_OK;
}

jitlamp_status contents_load(contents *contents, const elf_file *file, const char *name,
                             jitlamp_error *error)
{
    *contents = (struct contents){file, name, (const uint8_t *)"", 0, 0};
    const elf_section *first = elf_find(file, name);
    if (!first)
        return JITLAMP_OK;
    uint64_t size = 0, stored = 0;
    bool is_as_stored = true;
    for (const elf_section *part = first; part < file->sections + file->section_count; part++) {
        if (!elf_section_is(part, name))
            continue;
        elf_packed packed = elf_packed_of(file, part);
        jitlamp_status status = check_packing(contents, part, &packed, error);
        if (status)
            return status;
        stored += part->size;
        size += packed.size;
        if (stored > file->input.size || (size > ALWAYS_ALLOWED && size / HIGHEST_RATIO > stored))
            return FAIL_AT(error, contents, size - packed.size,
                           "the sections of this name claim more than the file can hold");
        is_as_stored &= part == first && packed.method == PACKED_STORED && !part->relocations;
    }
    if (!is_as_stored)
        return size ? assemble(contents, first, size, error) : JITLAMP_OK;
    contents->data = file->input.data + first->offset;
    contents->size = size;
    return JITLAMP_OK;
}

void contents_release(contents *contents)
{
    if (contents->allocated)
        pages_release((void *)contents->data, contents->allocated);
    contents->allocated = 0;
}
