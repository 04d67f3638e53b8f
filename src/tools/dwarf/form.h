/* Forms, each reduced to how its bytes are read and what the number then means. */
#ifndef JITLAMP_TOOLS_DWARF_FORM_H
#define JITLAMP_TOOLS_DWARF_FORM_H

#include "tools/dwarf/file.h"

typedef enum value_class {
    VALUE_ABSENT,
    VALUE_CONSTANT, /* also a flag, or an offset in another section */
    VALUE_WIDE_CONSTANT,
    VALUE_ADDRESS,
    VALUE_ADDRESS_INDEX,
    VALUE_BLOCK, /* see form_block */
    VALUE_LIST_INDEX,
    VALUE_STRING_INLINE, /* its offset in the section */
    VALUE_STRING,
    VALUE_STRING_OF_LINES,
    VALUE_STRING_OF_ALTERNATE,
    VALUE_STRING_INDEX,
    VALUE_REFERENCE_IN_UNIT,
    VALUE_REFERENCE,
    VALUE_REFERENCE_TO_ALTERNATE,
    VALUE_SIGNATURE
} value_class;

typedef enum form_reading {
    READ_UNKNOWN,
    READ_FIXED,    /* `size` bytes; more than 8 are skipped */
    READ_IMPLICIT, /* no bytes */
    READ_ULEB,
    READ_SLEB,
    READ_STRING,
    READ_BLOCK, /* after a length of `size` bytes, or a ULEB if that is 0 */
    READ_INDIRECT
} form_reading;

typedef struct form {
    uint8_t reading;
    uint8_t size;
    uint8_t class;
} form;

form form_of(uint64_t code, encoding encoding);

/* Reads one value. An indirect form is replaced by the real one. */
uint64_t form_read(form *form, encoding encoding, const contents *section, cursor *cursor);

/* A block's value packs its offset and its length. One past 16 MiB reads as empty. */
static inline cursor form_block(const contents *section, uint64_t value)
{
    cursor rest = contents_cursor(section, value >> 24);
    return cursor_take(&rest, value & 0xffffff);
}

#endif
