/* Functions of the shapes that a tracepoint disturbs most. Their callers are in another file. */
#ifndef JITLAMP_BENCH_SHAPES_H
#define JITLAMP_BENCH_SHAPES_H

typedef struct type {
    int id;
    int depth;
    int is_interface;
    struct type *cached;
    struct type *ancestors[4];
} type;

int with_event(int a, int b);
int with_both(int a, int b);
int leaf(int a, int b);
int sum(int a, int b);
int tail_call(int a, int b);
int early_return(int a, int b);
int is_instance(type *actual, type *wanted);

unsigned interpret(long checks, long steps);
int opaque(int value);
int search_interfaces(type *actual, type *wanted);

#endif
