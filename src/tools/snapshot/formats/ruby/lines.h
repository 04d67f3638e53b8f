/* Ruby's dump is a line of JSON for each object, each kind of root and each shape. A dump may have
 * tens of millions, so they are scanned in place, and only the members that are needed are kept. */
#ifndef JITLAMP_TOOLS_SNAPSHOT_FORMATS_RUBY_LINES_H
#define JITLAMP_TOOLS_SNAPSHOT_FORMATS_RUBY_LINES_H

#include "tools/snapshot/formats/scan.h"

typedef enum ruby_word {
    WORD_TYPE,
    WORD_NAME,   /* of a class, a module, a kind of root, or the instance variable that a shape adds
                  */
    WORD_VALUE,  /* of a string, if it is ASCII */
    WORD_DETAIL, /* which of the VM's own objects it is, or which C struct */
    WORD_FILE,
    WORD_COUNT
} ruby_word;

typedef enum ruby_number {
    NUMBER_ADDRESS,
    NUMBER_CLASS,
    NUMBER_SUPERCLASS,
    NUMBER_SIZE,
    NUMBER_LINE,
    NUMBER_SLOTS, /* an array's length, or an object's instance variables */
    NUMBER_SHAPE, /* an object's, or a shape's own */
    NUMBER_PARENT_SHAPE,
    NUMBER_IS_SINGLETON,
    NUMBER_IS_SHARED,
    NUMBER_COUNT
} ruby_number;

typedef VECTOR(uint64_t) address_list;

/* All zeros before the first line. A number that a line lacks is 0. */
typedef struct ruby_line {
    text words[WORD_COUNT];
    unsigned word_bits; /* which of them it has */
    uint64_t numbers[NUMBER_COUNT];
    text scratch;
} ruby_line;

/* NULL if the line lacks it. */
static inline const char *ruby_word_of(const ruby_line *line, ruby_word word)
{
    return line->word_bits >> word & 1 ? line->words[word].items : NULL;
}

/* Reads the next line, and appends its references. */
scan_result ruby_line_scan(ruby_line *line, source *source, address_list *references);
void ruby_line_release(ruby_line *line);

#endif
