/* What the sections of one name hold, as a linker would leave it: inflated, joined and relocated.
 *
 * Inflating is most of the work of a short run, so a large section can be kept in the cache. Bytes
 * from there are checked as they are needed: call contents_require before reading any. */
#ifndef JITLAMP_TOOLS_ELF_CONTENTS_H
#define JITLAMP_TOOLS_ELF_CONTENTS_H

#include "tools/elf/file.h"

typedef struct contents {
    const elf_file *file;
    const char *name;
    const uint8_t *data; /* never NULL once loaded */
    size_t size;
    size_t allocated;
    struct cache_writer *writer;   /* that is storing `data`, or NULL */
    struct cached_section *cached; /* that holds `data`, or NULL */
} contents;

/* An absent section is empty. `name` must outlive the contents. */
jitlamp_status contents_load(contents *contents, const elf_file *file, const char *name,
                             jitlamp_error *error);
void contents_release(contents *contents);

typedef struct contents_cache {
    const char *directory; /* as for cache_path */
    bool is_read_only;
} contents_cache;

/* contents_load, by way of the cache. */
jitlamp_status contents_load_cached(contents *contents, const elf_file *file, const char *name,
                                    contents_cache cache, jitlamp_error *error);

jitlamp_status contents_require_cached(const contents *contents, uint64_t offset, uint64_t size,
                                       jitlamp_error *error);

/* Makes a range safe to read, as far as the section goes. A damaged entry of the cache is inflated
 * again, and only that can fail. Thread-safe. */
static inline jitlamp_status contents_require(const contents *contents, uint64_t offset,
                                              uint64_t size, jitlamp_error *error)
{
    return contents->cached ? contents_require_cached(contents, offset, size, error) : JITLAMP_OK;
}

/* Likewise, up to the first zero byte. */
jitlamp_status contents_require_string(const contents *contents, uint64_t offset,
                                       jitlamp_error *error);

/* input_forget, and input_check, for the file or the entry of the cache that holds the bytes. */
void contents_forget(const contents *contents, uint64_t offset, uint64_t size);
jitlamp_status contents_check(const contents *contents, jitlamp_error *error);

/* From `offset` to the end. Past the end, it has a fault already. */
static inline cursor contents_cursor(const contents *contents, uint64_t offset)
{
    cursor cursor = {contents->data, contents->data + contents->size, NULL,
                     contents->file->is_big_endian};
    cursor_skip(&cursor, offset);
    return cursor;
}

/* Describes damage as "FILE: SECTION+OFFSET: ...", and evaluates to its status. */
#define FAIL_AT(error, contents, offset, ...)                                                      \
    (contents_describe(error, contents, offset, __VA_ARGS__), JITLAMP_ERROR_BAD_FILE)
void contents_describe(jitlamp_error *error, const contents *contents, uint64_t offset,
                       const char *format, ...) __attribute__((format(printf, 4, 5), cold));

#endif
