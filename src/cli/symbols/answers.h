/* A batch of addresses, symbolized together and printed in the order they were asked. */
#ifndef JITLAMP_CLI_SYMBOLS_ANSWERS_H
#define JITLAMP_CLI_SYMBOLS_ANSWERS_H

#include "tools/symbolize/symbolizer.h"

typedef enum answer_layout {
    LAYOUT_ADDR2LINE,
    LAYOUT_LLVM,
    LAYOUT_LLVM_AS_GNU, /* llvm-symbolizer's --output-style=GNU */
    LAYOUT_JSON
} answer_layout;

typedef struct answer_style {
    answer_layout layout;
    unsigned flags; /* for jitlamp_symbolize */
    bool shows_addresses;
    bool shows_functions;
    bool shows_base_names;
    bool is_pretty;
} answer_style;

typedef struct question {
    uint64_t shown;          /* as it was asked */
    uint64_t layout_address; /* as symbolizer_layout_address gives it, or UINT64_MAX for one with no
                                answer */
} question;

typedef VECTOR(question) questions;

/* Empties `questions`. With no symbolizer, every answer is unknown. */
void answers_print(jitlamp_symbolizer *symbolizer, questions *questions, const answer_style *style);

#endif
