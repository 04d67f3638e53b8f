/* A batch of addresses, symbolized together and printed in the order they were asked. */
#ifndef JITLAMP_CLI_SYMBOLS_ANSWERS_H
#define JITLAMP_CLI_SYMBOLS_ANSWERS_H

#include "cli/symbols/llvm_json.h"

typedef enum answer_layout {
    LAYOUT_ADDR2LINE,
    LAYOUT_LLVM,
    LAYOUT_LLVM_AS_GNU, /* llvm-symbolizer's --output-style=GNU */
    LAYOUT_LLVM_JSON,
    LAYOUT_JSON
} answer_layout;

typedef enum path_style {
    PATH_WHOLE,
    PATH_RELATIVE, /* to the directory in which the compiler ran */
    PATH_BASE_NAME
} path_style;

typedef struct answer_style {
    answer_layout layout;
    unsigned flags; /* for jitlamp_symbolize; with SYMBOLIZE_DETAILS if anything below needs it */
    path_style paths;
    bool shows_addresses;
    bool shows_functions;
    bool is_pretty;
    bool is_verbose;
    llvm_json json; /* for LAYOUT_LLVM_JSON */
} answer_style;

typedef struct question {
    uint64_t shown;          /* as it was asked */
    uint64_t layout_address; /* as symbolizer_layout_address gives it, or UINT64_MAX for one with no
                                answer */
} question;

typedef VECTOR(question) questions;

/* The end of `path`. Either string may be NULL. */
const char *answers_shorten_path(const char *path, const char *unit_directory, path_style style);

/* The answer, in one of LLVM's layouts, to a request that has no address. */
void answers_print_unknown(const answer_style *style);

/* Empties `questions`. With no symbolizer, every answer is unknown. */
void answers_print(jitlamp_symbolizer *symbolizer, questions *questions, const answer_style *style);

#endif
