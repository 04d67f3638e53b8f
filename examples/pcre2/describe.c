#include "describe.h"

#include <jitlamp/jit.h>

#include <string.h>

/* PCRE2 has no call that gives the code's address. A compiled pattern begins with its allocator's
 * three words, its tables, and a pointer to a record whose first word is that address. */
enum {
    JIT_RECORD_WORD = 4
};

bool pattern_find_code(const pcre2_code *pattern, jitlamp_range *range)
{
    char version[32];
    pcre2_config(PCRE2_CONFIG_VERSION, version);
    size_t length = 0;
    if (strncmp(version, "10.42 ", strlen("10.42 ")) != 0 ||
        pcre2_pattern_info(pattern, PCRE2_INFO_JITSIZE, &length) || !length)
        return false;
    const uintptr_t *record = ((const uintptr_t *const *)pattern)[JIT_RECORD_WORD];
    *range = (jitlamp_range){record[0], length};
    return true;
}

jitlamp_machine_code pattern_machine_code(const jitlamp_range *range)
{
    return (jitlamp_machine_code){.size = sizeof(jitlamp_machine_code),
                                  .flags = JITLAMP_DERIVE_GUESS_JUMPS,
                                  .ranges = range,
                                  .range_count = 1};
}

jitlamp_status pattern_publish(const jitlamp_range *range, const char *name, jitlamp_error *error)
{
    jitlamp_machine_code code = pattern_machine_code(range);
    jitlamp_function function = {
        .size = sizeof function, .name = name, .ranges = range, .range_count = 1};
    jitlamp_status status = jitlamp_derive_later(&code, &function.deferred, error);
    if (status)
        return status;
    status = jitlamp_jit_add(&function, error);
    if (status)
        function.deferred->release(function.deferred);
    return status;
}
