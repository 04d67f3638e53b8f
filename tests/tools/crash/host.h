/* A host that dies in the way that its arguments say. */
#ifndef JITLAMP_TESTS_CRASH_HOST_H
#define JITLAMP_TESTS_CRASH_HOST_H

#include <jitlamp/jit.h>

/* Generated code calls `next` with the same two arguments. */
typedef long link_function(long argument, void *next);

typedef enum code_shape {
    SHAPE_POINTER, /* keeps a frame pointer, and makes its call from an inlined function */
    SHAPE_RULES,   /* overwrites the frame pointer, and makes its call from a cold part */
    SHAPE_BARE,    /* the same code, with no frame rules */
    SHAPE_LOST     /* its stack pointer cannot be followed */
} code_shape;

/* With no name, it is not registered. */
link_function *generate(code_shape shape, const char *name);

long fault(long address, void *unused);

void crash_at_each_step_of_an_add(long stride);

void trace_and_crash(long events);
void trace_and_wait(long events);

#endif
