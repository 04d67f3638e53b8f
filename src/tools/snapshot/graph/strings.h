/* A snapshot's strings.
 *
 * They are kept as C strings. A zero becomes the four characters \x00, half of a surrogate pair
 * becomes the three bytes that UTF-8 would give it, and bad UTF-8 stays as it is. */
#ifndef JITLAMP_TOOLS_SNAPSHOT_GRAPH_STRINGS_H
#define JITLAMP_TOOLS_SNAPSHOT_GRAPH_STRINGS_H

#include "tools/system/string_table.h"

/* Appends `string` in quotes, as JavaScript's JSON.stringify would. False when memory has run out.
 */
bool string_quote(text *into, const char *string);

/* JSON's escapes of one letter, and the bytes that they stand for. */
extern const char escape_letters[], escaped_bytes[];

enum {
    CODE_UNIT_ROOM = 8 /* the most bytes that one adds, with a zero after them */
};

/* Appends one of UTF-16's code units to the string that begins at `start`. There is room for it. */
void string_put_code_unit(text *into, size_t start, uint32_t point);

#endif
