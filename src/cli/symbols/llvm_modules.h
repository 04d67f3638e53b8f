/* The files that llvm-symbolizer's requests name, by path or by build id. Each is opened once. */
#ifndef JITLAMP_CLI_SYMBOLS_LLVM_MODULES_H
#define JITLAMP_CLI_SYMBOLS_LLVM_MODULES_H

#include "tools/symbolize/variables.h"

typedef struct llvm_module {
    jitlamp_symbolizer *symbolizer; /* NULL if the file could not be opened */
    variables variables;
    char name[]; /* a path, or a build id in capitals */
} llvm_module;

/* `fault` is set only on the first request for a file that cannot be opened. */
llvm_module *llvm_modules_find(map *modules, const char *name, bool is_build_id,
                               jitlamp_error *fault);
void llvm_modules_release(map *modules);

#endif
