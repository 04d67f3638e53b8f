#include "tools/elf/mini_debug_info.h"

#include "base/status.h"
#include "tools/system/decompress.h"

#include <stdio.h>

enum {
    BLOCK = 64 << 10,
    /* Symbols shrink to about a tenth, but a small file is mostly padding. */
    MOST_GROWTH = 256,
    MOST_PADDING = 16 << 20
};

static size_t read_packed(void *context, uint8_t *bytes, size_t count)
{
    cursor *rest = context;
    count = count < cursor_left(rest) ? count : cursor_left(rest);
    memcpy(bytes, cursor_take(rest, count).at, count);
    return count;
}

static jitlamp_status unpack(cursor packed, const char *name, text *bytes, jitlamp_error *fault)
{
    size_t limit = MOST_PADDING + MOST_GROWTH * cursor_left(&packed);
    if (compression_of(packed.at, cursor_left(&packed)) != COMPRESSION_XZ)
        return FAIL(fault, JITLAMP_ERROR_BAD_FILE, "%s is not compressed with xz", name);
    decompressor *source =
        decompressor_create(COMPRESSION_XZ, (byte_stream){read_packed, &packed}, name, fault);
    for (size_t count = 1; source && count && !fault->status; bytes->count += count) {
        count = 0;
        if (bytes->count > limit)
            (void)FAIL(fault, JITLAMP_ERROR_BAD_FILE, "%s unpacks to over %zu bytes", name, limit);
        else if (!VECTOR_RESERVE(bytes, BLOCK))
            (void)FAIL_NO_MEMORY(fault);
        else
            count = decompressor_read(source, (uint8_t *)bytes->items + bytes->count, BLOCK);
    }
    if (!fault->status && decompressor_is_cut_short(source))
        (void)FAIL(fault, JITLAMP_ERROR_BAD_FILE, "%s is cut short", name);
    decompressor_destroy(source);
    return fault->status;
}

jitlamp_status mini_debug_info_load(search *search, elf_file *file, jitlamp_error *error)
{
    const elf_section *section = elf_find(file, ".gnu_debugdata");
    if (!section)
        return JITLAMP_OK;
    char *name;
    if (asprintf(&name, "%s(%s)", file->path, section->name) < 0)
        return FAIL_NO_MEMORY(error);
    jitlamp_error fault = {0};
    text bytes = {0};
    if (unpack(elf_cursor(file, section), name, &bytes, &fault))
        free(bytes.items);
    else
        (void)elf_adopt(name, (input){.data = (uint8_t *)bytes.items, .size = bytes.count},
                        &file->embedded, &fault);
    free(name);
    if (file->embedded)
        file->embedded->is_mini_debug_info = true;
    if (fault.status == JITLAMP_ERROR_NO_MEMORY)
        return FAIL_NO_MEMORY(error);
    if (fault.status)
        search_warn(search, "%s", fault.message);
    return JITLAMP_OK;
}
