/* Usage: verify_switches FLAGS [STEPS_A_CORE]
 * Verifies the frames of functions that have jump tables, derived with those flags, and prints the
 * totals. switches.py makes the functions, and links them with this file. */
#include "verifier.h"

#include <stdio.h>
#include <stdlib.h>

enum {
    INPUTS = 24
};

typedef struct switch_function {
    long (*start)(long input, long (*callee)(long));
    const char *end;
} switch_function;

/* The last is all zeros. */
extern const switch_function switch_functions[];

static long callee(long value)
{
    return value * 3 + 1;
}

static void call_with_each_input(void *context)
{
    const switch_function *function = context;
    for (long input = 0; input < INPUTS; input++)
        function->start(input, callee);
}

int main(int argc, char **argv)
{
    if (argc < 2)
        return 2;
    if (argc > 2)
        verify_dump_cores(strtoul(argv[2], NULL, 10));
    tally tally = {0};
    for (const switch_function *function = switch_functions; function->start; function++) {
        uintptr_t start = (uintptr_t)function->start;
        subject subject = {.range = {start, (uintptr_t)function->end - start}};
        jitlamp_machine_code code = {.size = sizeof code,
                                     .flags = strtoul(argv[1], NULL, 10),
                                     .ranges = &subject.range,
                                     .range_count = 1};
        jitlamp_derived *derived;
        if (jitlamp_derive(&code, &derived, NULL))
            abort();
        subject.details = derived->details;
        switch_function called = *function;
        verify(&subject, call_with_each_input, &called, &tally);
        jitlamp_derived_destroy(derived);
    }
    tally_print(&tally);
    puts("}");
}
