/* Answers in llvm-symbolizer's --output-style=JSON. What is unknown is "" or 0 there. */
#ifndef JITLAMP_CLI_SYMBOLS_LLVM_JSON_H
#define JITLAMP_CLI_SYMBOLS_LLVM_JSON_H

#include "tools/symbolize/variables.h"

#include <jansson.h>

typedef struct llvm_json {
    const char *module; /* that the next answer is about */
    json_t *list;       /* gathers the answers to arguments; NULL prints each at once */
    bool is_indented;
} llvm_json;

json_t *llvm_json_of_frames(const detailed_frame *frames, size_t count, bool shows_functions);
json_t *llvm_json_of_global(const variable *global);
json_t *llvm_json_of_local(const variable *local);
json_t *llvm_json_of_error(const char *message);

/* Takes over `value`. `address` is NULL for a request that has none. */
void llvm_json_answer(const llvm_json *json, const uint64_t *address, const char *key,
                      json_t *value);

/* Prints the list, if there is one. */
void llvm_json_finish(llvm_json *json);

#endif
