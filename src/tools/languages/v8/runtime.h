/* All that is kept about one V8 in a process, which may run many isolates. */
#ifndef JITLAMP_TOOLS_LANGUAGES_V8_RUNTIME_H
#define JITLAMP_TOOLS_LANGUAGES_V8_RUNTIME_H

#include "tools/languages/v8/descriptions.h"
#include "tools/languages/v8/hold.h"

typedef struct v8_runtime {
    modules *modules;
    const module *module;
    v8_layout layout;
    v8_builtins builtins;
    v8_held *held;
    v8_descriptions descriptions;
} v8_runtime;

static inline v8_heap v8_heap_of(const v8_runtime *runtime, process *process)
{
    return (v8_heap){process, &runtime->layout, &runtime->builtins, runtime->modules};
}

#endif
