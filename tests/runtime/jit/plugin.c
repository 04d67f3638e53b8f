#include "jit/plugin.h"

const plugin the_plugin = {jitlamp_jit_add, jitlamp_jit_lookup, jitlamp_jit_clear};
