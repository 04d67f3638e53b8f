/* Where a module's symbols are in the process, by name. */
#ifndef JITLAMP_TOOLS_PROCESS_MODULE_SYMBOLS_H
#define JITLAMP_TOOLS_PROCESS_MODULE_SYMBOLS_H

#include "tools/process/module.h"

/* One pass over the table of the module's own file, which for a stripped one has what it exports.
 * A name that it does not define gets an empty range at 0. Returns how many it found. */
size_t module_find_symbols(module *module, module_loader *loader, const char *const *names,
                           size_t count, jitlamp_range *found);

#endif
