/* The name, the file and the line of a Java method, as Java's own stack trace gives them. */
#ifndef JITLAMP_TOOLS_LANGUAGES_HOTSPOT_METHODS_H
#define JITLAMP_TOOLS_LANGUAGES_HOTSPOT_METHODS_H

#include "tools/languages/hotspot/jvm.h"
#include "tools/languages/reader.h"

typedef struct java_method {
    uint64_t address;
    uint64_t constant_part;
    uint64_t pool;
    address_range bytecodes;
    bool is_native;
} java_method;

/* False if the address cannot be that of a method. */
bool method_read(const jvm *jvm, uint64_t address, java_method *method);

bool method_is_named(const jvm *jvm, const java_method *method, const char *name);

/* Whether Java's own trace leaves it out, as it does the plumbing of lambdas and method handles. */
bool method_is_hidden(const jvm *jvm, const java_method *method);

/* For a `hold`: has all that the other functions here read kept. */
void method_hold(const jvm *jvm, const java_method *method);

/* At the bytecode with this index. What cannot be read is unknown. */
language_call method_describe(const jvm *jvm, const java_method *method, uint32_t index);

#endif
