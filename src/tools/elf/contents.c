#include "tools/elf/contents.h"

#include "base/status.h"
#include "containers/map.h"
#include "containers/pages.h"
#include "tools/elf/relocate.h"

#include <inttypes.h>
#include <libdeflate.h>
#include <stdarg.h>
#include <stdio.h>
#include <xxhash.h>
#include <zstd.h>

enum {
    STORED = 0,
    ZLIB = 1,
    ZSTD = 2,
    /* Deflate cannot shrink by more. zstd can, but on real debug info only in small sections. */
    HIGHEST_RATIO = 1032,
    ALWAYS_ALLOWED = 256 << 20
};

typedef struct packed {
    cursor bytes;
    uint64_t method;
    uint64_t size;
} packed;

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

static packed read_packing(const elf_file *file, const elf_section *section)
{
    packed packed = {elf_cursor(file, section), STORED, section->size};
    cursor *bytes = &packed.bytes;
    if (section->flags & SHF_COMPRESSED) {
        unsigned word = file->is_64_bit ? 8 : 4;
        packed.method = cursor_number(bytes, 4);
        cursor_skip(bytes, word - 4);
        packed.size = cursor_number(bytes, word);
        cursor_skip(bytes, word);
        packed.method = packed.method == STORED ? UINT32_MAX : packed.method;
    } else if (!strncmp(section->name, ".zdebug", 7) && cursor_left(bytes) >= 12 &&
               !memcmp(bytes->at, "ZLIB", 4)) {
        bytes->at += 4;
        bytes->is_big_endian = true;
        packed.method = ZLIB;
        packed.size = cursor_number(bytes, 8);
    }
    return packed;
}

bool contents_lay_out(elf_file *file)
{
    map ends = {0};
    bool is_whole = true;
    for (uint32_t index = 1; index < file->section_count && is_whole; index++) {
        elf_section *section = &file->sections[index];
        if (section->flags & SHF_ALLOC || section->type == SHT_NOBITS || !section->size)
            continue;
        const char *name = section->name + (strncmp(section->name, ".zdebug", 7) ? 1 : 2);
        uint64_t key = *section->name ? XXH3_64bits(name, strnlen(name, 64)) : 0;
        section->address = map_get(&ends, key);
        uint64_t end = section->address + read_packing(file, section).size;
        is_whole = !end || map_put(&ends, key, end);
    }
    map_release(&ends);
    return is_whole;
}

static jitlamp_status check_packing(const contents *contents, const elf_section *section,
                                    const packed *packed, jitlamp_error *error)
{
    if (packed->bytes.fault)
        return FAIL_AT(error, contents, 0,
                       "the section claims %" PRIu64 " bytes at offset 0x%" PRIx64
                       ", but the file ends at 0x%zx",
                       section->size, section->offset, contents->file->input.size);
    if (packed->method > ZSTD)
        return FAIL_AT(error, contents, 0, "unknown compression type %" PRIu64, packed->method);
    if (packed->size / HIGHEST_RATIO > section->size &&
        (packed->method == ZLIB || packed->size > ALWAYS_ALLOWED))
        return FAIL_AT(error, contents, 0,
                       "%" PRIu64 " compressed bytes claim to hold %" PRIu64
                       ", which is past the limit of %d times as many",
                       section->size, packed->size, HIGHEST_RATIO);
    return JITLAMP_OK;
}

static jitlamp_status unpack(const contents *contents, const packed *packed, uint8_t *out,
                             jitlamp_error *error)
{
    const uint8_t *in = packed->bytes.at;
    size_t count = cursor_left(&packed->bytes);
    bool is_whole = true;
    if (packed->method == ZLIB) {
        struct libdeflate_decompressor *inflater = libdeflate_alloc_decompressor();
        if (!inflater)
            return FAIL_NO_MEMORY(error);
        is_whole = !libdeflate_zlib_decompress(inflater, in, count, out, packed->size, NULL);
        libdeflate_free_decompressor(inflater);
    } else if (packed->method == ZSTD) {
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
        packed packed = read_packing(file, part);
        jitlamp_status status = unpack(contents, &packed, out, error);
        if (!status && part->relocations)
            status =
                relocate(contents, &file->sections[part->relocations], out, packed.size, error);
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
        packed packed = read_packing(file, part);
        jitlamp_status status = check_packing(contents, part, &packed, error);
        if (status)
            return status;
        stored += part->size;
        size += packed.size;
        if (stored > file->input.size || (size > ALWAYS_ALLOWED && size / HIGHEST_RATIO > stored))
            return FAIL_AT(error, contents, size - packed.size,
                           "the sections of this name claim more than the file can hold");
        is_as_stored &= part == first && packed.method == STORED && !part->relocations;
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
