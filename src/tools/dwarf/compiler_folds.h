/* gcc folds identical functions too, and makes the symbol of each an alias of the one that it
 * keeps. Unlike an alias that the programmer wrote, such a function has an entry, which has no
 * code. */
#ifndef JITLAMP_TOOLS_DWARF_COMPILER_FOLDS_H
#define JITLAMP_TOOLS_DWARF_COMPILER_FOLDS_H

#include "tools/dwarf/unit.h"

/* What is known of the unit that was last asked about. All zeros is a new one. */
typedef struct compiler_folds {
    const unit_header *unit;
    bool is_from_lto; /* the entry may then be in any unit */
    map codeless;     /* the hashes of the functions' names */
} compiler_folds;

/* Whether the function with this symbol may have been folded into another of the unit. */
bool compiler_folds_include(compiler_folds *folds, const unit *unit, const char *symbol,
                            jitlamp_error *fault);
void compiler_folds_release(compiler_folds *folds);

#endif
