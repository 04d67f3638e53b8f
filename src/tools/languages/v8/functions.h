/* A JavaScript function is a closure, which points to what all closures of the same source share:
 * V8's SharedFunctionInfo, here `shared`. Nothing here allocates. */
#ifndef JITLAMP_TOOLS_LANGUAGES_V8_FUNCTIONS_H
#define JITLAMP_TOOLS_LANGUAGES_V8_FUNCTIONS_H

#include "tools/languages/v8/objects.h"

/* The closure that a word points to; all zeros if it points to none. */
v8_object v8_closure(const v8_heap *heap, uint64_t word);

/* Each gives an object, or 0. */
uint64_t v8_shared_of(const v8_heap *heap, v8_object closure);
uint64_t v8_script_of(const v8_heap *heap, uint64_t shared);
uint64_t v8_bytecode_of(const v8_heap *heap, uint64_t shared);

/* The bytecode in a word that may also point to V8's InterpreterData. */
uint64_t v8_bytecode_in(const v8_heap *heap, uint64_t word);

/* Whether a function runs this bytecode, or a debugger's copy of it. */
bool v8_runs_bytecode(const v8_heap *heap, uint64_t shared, uint64_t bytecode);

/* The builtin that is a function's code, or -1. */
int32_t v8_builtin_id_of(const v8_heap *heap, uint64_t shared);

/* Each gives a word that should point to a string, or 0 for no name. A function that has no name of
 * its own may have one that the parser inferred, and a program may give a closure another with the
 * property `name`. */
uint64_t v8_shared_name(const v8_heap *heap, uint64_t shared);
uint64_t v8_closure_name(const v8_heap *heap, v8_object closure);

/* The position in its script at which a function that has been compiled begins, or -1. */
int32_t v8_start_of(const v8_heap *heap, uint64_t shared);

/* What the code that initialises the fields of a class is called. NULL for any other function. */
const char *v8_initializer_name(const v8_heap *heap, uint64_t shared);

/* A number that tells a function from the others of its script. */
uint32_t v8_literal_id(const v8_heap *heap, uint64_t shared);

#endif
