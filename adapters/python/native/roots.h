/* The roots: each module's globals, each thread's frames, and what is held from C. */
#ifndef JITLAMP_PYTHON_ROOTS_H
#define JITLAMP_PYTHON_ROOTS_H

#include "walk.h"

/* Comes first, since it may let other threads run. False with an exception set. */
bool roots_find_threads(walk *walk);

/* The writer's two callbacks. Their context is the walk. */
jitlamp_status roots_report(void *context, jitlamp_heap_writer *writer);
jitlamp_status roots_describe(void *context, jitlamp_heap_writer *writer, const void *node);

#endif
