/* A plug-in that embeds jitlamp, built once with each library. */
#ifndef JITLAMP_TESTS_PLUGIN_H
#define JITLAMP_TESTS_PLUGIN_H

#include <jitlamp/jit.h>

typedef struct plugin {
    __typeof__(jitlamp_jit_add) *add;
    __typeof__(jitlamp_jit_lookup) *lookup;
    __typeof__(jitlamp_jit_clear) *clear;
} plugin;

#endif
