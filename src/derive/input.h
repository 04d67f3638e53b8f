/* The rules that a host's input must keep. All later stages trust what passes here. */
#ifndef JITLAMP_DERIVE_INPUT_H
#define JITLAMP_DERIVE_INPUT_H

#include <jitlamp/derive.h>

/* Leaves in `copy` this version's struct. */
jitlamp_status machine_code_check(const jitlamp_machine_code *given, jitlamp_machine_code *copy,
                                  jitlamp_error *error);

/* Fills in the entries, the convention and the budget of such a copy, which cannot be checked
 * again afterwards. */
void machine_code_fill_defaults(jitlamp_machine_code *code);

#endif
