/* What the sections of one name hold, as a linker would leave it: inflated, joined and relocated.
 */
#ifndef JITLAMP_TOOLS_ELF_CONTENTS_H
#define JITLAMP_TOOLS_ELF_CONTENTS_H

#include "tools/elf/file.h"

typedef struct contents {
    const elf_file *file;
    const char *name;
    const uint8_t *data; /* never NULL once loaded */
    size_t size;
    size_t allocated;
} contents;

/* An absent section is empty. `name` must outlive the contents. */
jitlamp_status contents_load(contents *contents, const elf_file *file, const char *name,
                             jitlamp_error *error);
void contents_release(contents *contents);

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
