/* The indexes of a .dwp file, which say where each unit's parts of the other sections are. */
#ifndef JITLAMP_TOOLS_DWARF_PACKAGE_H
#define JITLAMP_TOOLS_DWARF_PACKAGE_H

#include "containers/map.h"
#include "format/dwarf.h"
#include "tools/elf/contents.h"

typedef struct package_row {
    uint64_t id;
    uint32_t parts[DW_SECT_RNGLISTS + 1]; /* the unit's offset in each section */
} package_row;

/* All zeros to begin. */
typedef struct package_rows {
    VECTOR(package_row) all;
    map by_extent[2]; /* for .debug_info and .debug_types: to the row's index + 1 */
} package_rows;

/* Adds the rows of one index. */
jitlamp_status package_rows_read(package_rows *rows, const contents *section, jitlamp_error *error);

/* The row of a unit in .debug_info or .debug_types, or NULL. */
const package_row *package_rows_find(const package_rows *rows, bool is_in_types, uint64_t offset,
                                     uint64_t size);

void package_rows_release(package_rows *rows);

#endif
