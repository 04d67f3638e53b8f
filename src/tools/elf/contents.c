#include "tools/elf/contents.h"

#include "base/status.h"
#include "containers/pages.h"
#include "tools/elf/relocate.h"
#include "tools/system/cache.h"
#include "tools/system/cached_bytes.h"
#include "tools/system/once.h"

#include <inttypes.h>
#include <libdeflate.h>
#include <stdarg.h>
#include <stdio.h>
#include <xxhash.h>
#include <zstd.h>

enum {
    /* Deflate cannot shrink by more. zstd can, but on real debug info only in small sections. */
    HIGHEST_RATIO = 1032,
    ALWAYS_ALLOWED = 256 << 20
};

typedef struct cached_section {
    cached_bytes bytes;
    char *path;
    bool is_read_only;
    once repaired;
    contents inflated; /* by the repair */
} cached_section;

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
    *contents = (struct contents){.file = file, .name = name, .data = (const uint8_t *)""};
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

/* Only a whole section of a file with a stamp is kept, and only if inflating it costs more than
 * opening an entry does. */
static bool find_origin(const elf_file *file, const char *name, cached_origin *origin)
{
    const elf_section *section = elf_find(file, name);
    if (!section || !file->input.mapped || section->relocations)
        return false;
    elf_packed packed = elf_packed_of(file, section);
    *origin = (cached_origin){"jitlamp bytes 1", *mapped_file_stamp(file->input.mapped),
                              section->offset, packed.size};
    while (++section < file->sections + file->section_count)
        if (elf_section_is(section, name))
            return false;
    return packed.method != PACKED_STORED && packed.size >= SMALLEST_MAPPED;
}

/* A file that is rebuilt in place gets its old entry's path, and so replaces that entry. */
static char *entry_path(const cached_origin *origin, const char *name, const char *directory)
{
    uint64_t file[] = {origin->file.device, origin->file.inode};
    char *path;
    cache_path(directory, XXH3_64bits(file, sizeof file), name + 1, &path, NULL);
    return path;
}

static jitlamp_status load_and_store(contents *contents, const elf_file *file, const char *name,
                                     const char *path, const cached_origin *origin,
                                     jitlamp_error *error)
{
    bool stores = path && file_stamp_settle(&origin->file);
    jitlamp_status status = contents_load(contents, file, name, error);
    status = status ? status : input_check(&file->input, error);
    if (!status && stores)
        contents->writer = cache_writer_start(path, origin, contents->data);
    return status;
}

jitlamp_status contents_load_cached(contents *contents, const elf_file *file, const char *name,
                                    contents_cache cache, jitlamp_error *error)
{
    cached_origin origin;
    char *path = find_origin(file, name, &origin) ? entry_path(&origin, name, cache.directory) : 0;
    if (!path)
        return contents_load(contents, file, name, error);
    cached_section *cached = calloc(1, sizeof *cached);
    if (cached && cached_bytes_open(&cached->bytes, path, &origin)) {
        cached->path = path;
        cached->is_read_only = cache.is_read_only;
        *contents =
            (struct contents){file, name, cached->bytes.data, origin.size, .cached = cached};
        return JITLAMP_OK;
    }
    jitlamp_status status =
        load_and_store(contents, file, name, cache.is_read_only ? NULL : path, &origin, error);
    free(cached);
    free(path);
    return status;
}

/* The sound blocks stay where they are, since readers hold pointers into them. */
static jitlamp_status repair(void *context, jitlamp_error *error)
{
    const contents *contents = context;
    cached_section *cached = contents->cached;
    jitlamp_status status =
        load_and_store(&cached->inflated, contents->file, contents->name,
                       cached->is_read_only ? NULL : cached->path, &cached->bytes.origin, error);
    if (!status && !cached_bytes_repair(&cached->bytes, cached->inflated.data))
        return FAIL_NO_MEMORY(error);
    return status;
}

jitlamp_status contents_require_cached(const contents *contents, uint64_t offset, uint64_t size,
                                       jitlamp_error *error)
{
    return cached_bytes_check(&contents->cached->bytes, offset, size)
               ? JITLAMP_OK
               : once_run(&contents->cached->repaired, repair, (void *)contents, error);
}

jitlamp_status contents_require_string(const contents *contents, uint64_t offset,
                                       jitlamp_error *error)
{
    for (uint64_t size; contents->cached && offset < contents->size; offset += size) {
        size = CACHED_BLOCK - offset % CACHED_BLOCK;
        size = size < contents->size - offset ? size : contents->size - offset;
        jitlamp_status status = contents_require_cached(contents, offset, size, error);
        if (status || memchr(contents->data + offset, 0, size))
            return status;
    }
    return JITLAMP_OK;
}

/* Repaired pages are in this process's memory alone, and must stay there. */
void contents_forget(const contents *contents, uint64_t offset, uint64_t size)
{
    cached_section *cached = contents->cached;
    if (!cached) {
        input_forget(&contents->file->input, contents->data + offset, size);
    } else if (!pthread_mutex_trylock(&cached->repaired.lock)) {
        if (!cached->repaired.is_done)
            input_forget(&cached->bytes.input, contents->data + offset, size);
        pthread_mutex_unlock(&cached->repaired.lock);
    }
}

jitlamp_status contents_check(const contents *contents, jitlamp_error *error)
{
    return contents->cached ? input_check(&contents->cached->bytes.input, error) : JITLAMP_OK;
}

static void release_inflated(contents *contents)
{
    cache_writer_finish(contents->writer);
    if (contents->allocated)
        pages_release((void *)contents->data, contents->allocated);
    contents->writer = NULL;
    contents->allocated = 0;
}

void contents_release(contents *contents)
{
    release_inflated(contents);
    cached_section *cached = contents->cached;
    if (!cached)
        return;
    release_inflated(&cached->inflated);
    cached_bytes_close(&cached->bytes);
    once_release(&cached->repaired);
    free(cached->path);
    free(cached);
    contents->cached = NULL;
}
