/* llvm-symbolizer's options, from LLVM_SYMBOLIZER_OPTS, the command line and each @FILE. */
#ifndef JITLAMP_CLI_SYMBOLS_LLVM_OPTIONS_H
#define JITLAMP_CLI_SYMBOLS_LLVM_OPTIONS_H

#include "cli/symbols/answers.h"

typedef struct llvm_options {
    answer_style style;
    const char *module; /* for requests that name none, or NULL */
    bool is_build_id;   /* `module` is one, in hexadecimal, and not a path */
    uint64_t adjustment;
    char **requests;
    size_t request_count;
} llvm_options;

/* Ends the program at an option that it cannot honour. The strings last until the program ends. */
llvm_options llvm_options_read(int argc, char **argv);

#endif
