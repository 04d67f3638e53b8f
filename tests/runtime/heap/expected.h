/* The plain model of a snapshot. It reads a file with Jansson, and walks it beside the script. */
#ifndef JITLAMP_TESTS_EXPECTED_H
#define JITLAMP_TESTS_EXPECTED_H

#include "heap/scripted.h"

/* Aborts unless the bytes that the script holds have exactly what its roots reach. Returns the
 * number of objects in them. */
size_t require_expected(const script *script, uint64_t flags);

/* Aborts unless the counts agree, and every name and target is there. */
void require_sound(const script *script);

#endif
