/* A build id in hexadecimal, as paths, traces and messages have it. */
#ifndef JITLAMP_TOOLS_ELF_BUILD_ID_H
#define JITLAMP_TOOLS_ELF_BUILD_ID_H

#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

enum {
    LONGEST_BUILD_ID = 64 /* in bytes; the rest of a longer one is left out */
};

typedef struct build_id_text {
    char text[2 * LONGEST_BUILD_ID + 1];
} build_id_text;

static inline build_id_text build_id_spell(const uint8_t *id, size_t size)
{
    build_id_text spelled = {""};
    for (size_t at = 0; at < size && at < LONGEST_BUILD_ID; at++)
        snprintf(spelled.text + 2 * at, 3, "%02x", id[at]);
    return spelled;
}

#endif
