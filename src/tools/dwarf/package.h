/* The indexes of a .dwp file, which say where each unit's parts of the other sections are. */
#ifndef JITLAMP_TOOLS_DWARF_PACKAGE_H
#define JITLAMP_TOOLS_DWARF_PACKAGE_H

#include "tools/dwarf/file.h"

/* Fills in the headers, and drops the units that no index lists. */
jitlamp_status package_place_units(dwarf_file *file, jitlamp_error *error);

#endif
