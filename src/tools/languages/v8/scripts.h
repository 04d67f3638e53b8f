/* A script's name, and the line and column of each position in its source. */
#ifndef JITLAMP_TOOLS_LANGUAGES_V8_SCRIPTS_H
#define JITLAMP_TOOLS_LANGUAGES_V8_SCRIPTS_H

#include "tools/languages/v8/objects.h"

/* What a report needs of a script. It points to nothing in the process. */
typedef struct v8_script {
    const char *name; /* NULL if it has none */
    bool is_eval;
    int32_t line_offset; /* where it begins in its file */
    int32_t column_offset;
    uint64_t *line_starts; /* NULL if the source cannot be read */
    size_t line_count;
    uint64_t length;
} v8_script;

/* A number that stays the same when the script moves, and that no other script of its thread has.
 */
uint64_t v8_script_key(const v8_heap *heap, uint64_t script);

/* For a `hold`. A long source is left out, since V8 never moves one. */
void v8_script_touch(const v8_heap *heap, uint64_t script);

/* The name is in the arena of the look. The caller frees `line_starts`. */
v8_script v8_script_read(const v8_heap *heap, uint64_t script, bool with_lines);

/* Sets the line and the column, if they are known. */
void v8_script_locate(const v8_script *script, int32_t position, jitlamp_source_frame *frame);

#endif
