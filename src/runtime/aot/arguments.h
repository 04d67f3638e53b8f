/* The rules that the arguments of <jitlamp/aot.h> must keep, beyond those of any description. */
#ifndef JITLAMP_AOT_ARGUMENTS_H
#define JITLAMP_AOT_ARGUMENTS_H

#include "runtime/aot/file.h"

/* Each leaves this version's struct in `copy`. */
jitlamp_status arguments_check_options(const jitlamp_aot_options *given, jitlamp_aot_options *copy,
                                       const target_cpu **cpu, jitlamp_error *error)
    INTERNAL(arguments_check_options);

/* `function` is valid, and `given` may be NULL. */
jitlamp_status arguments_check_linkage(const aot_file *file, const jitlamp_function *function,
                                       const jitlamp_linkage *given, jitlamp_linkage *copy,
                                       jitlamp_error *error) INTERNAL(arguments_check_linkage);

#endif
