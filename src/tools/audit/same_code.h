/* Whether two builds have the same code, and the same data and tables for it to use. */
#ifndef JITLAMP_TOOLS_AUDIT_SAME_CODE_H
#define JITLAMP_TOOLS_AUDIT_SAME_CODE_H

#include "tools/audit/image.h"
#include "tools/symbolize/demangle.h"

enum {
    SHOWN_INSTRUCTIONS = 3
};

typedef struct shown_line {
    uint64_t offset;
    const char *text;
} shown_line;

typedef struct difference_side {
    bool is_present;
    uint64_t address; /* as the file's own tools show it */
    uint64_t size;
    shown_line lines[SHOWN_INSTRUCTIONS];
    size_t line_count;
    const char *data; /* what the first line leads to, if the difference lies there; or NULL */
} difference_side;

typedef enum difference_kind {
    DIFFERENCE_FUNCTION,
    DIFFERENCE_DATA,
    DIFFERENCE_SYMBOL,       /* an alias, or the entry point */
    DIFFERENCE_UNWIND_TABLE, /* of a function whose code is the same, as is the next */
    DIFFERENCE_EXCEPTION_TABLE,
    DIFFERENCE_PROPERTY /* see properties.h */
} difference_kind;

/* Its strings are not escaped. */
typedef struct difference {
    difference_kind kind;
    const char *name;
    difference_side sides[2];
    bool is_in_doubt; /* a mere move would explain it too */
} difference;

typedef struct same_code_report {
    image images[2];
    bool has_symbols[2];   /* unless both have, only dynamic symbols were used */
    size_t function_count; /* of those that both have */
    size_t data_count;
    uint64_t code_bytes;
    VECTOR(difference) differences; /* in the first file's order, and then the second's */
    demangler demangler;
    arena strings;
} same_code_report;

/* The report must not move. Release it whatever the result. */
jitlamp_status same_code_compare(same_code_report *report, const char *const paths[2],
                                 const jitlamp_program_options *options, jitlamp_error *error);
void same_code_release(same_code_report *report);

#endif
