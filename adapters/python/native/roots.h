/* The roots: each module's globals, each thread, what is held from C, and garbage. */
#ifndef JITLAMP_PYTHON_ROOTS_H
#define JITLAMP_PYTHON_ROOTS_H

#include "walk.h"

/* The writer's two callbacks. Their context is the walk. */
jitlamp_status roots_report(void *context, jitlamp_heap_writer *writer);
jitlamp_status roots_describe(void *context, jitlamp_heap_writer *writer, const void *node);

#endif
