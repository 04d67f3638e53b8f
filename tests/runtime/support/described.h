/* One x86-64 function with every kind of scope, type and location. As source:
 *
 *     gen.src                                    lib.src
 *     10 outer(n, list, callback, ratio) {        2 triple(x) {
 *     11     kept = *list, limit = -5, ...        3     tripled = x * 3
 *     12     triple(n)                            4     notify()
 *     13     { result = that; return result }     5 }
 *     14 }                                       20 notify() { 21 code = 7; 22 callback() }
 */
#ifndef JITLAMP_TESTS_DESCRIBED_H
#define JITLAMP_TESTS_DESCRIBED_H

#include <jitlamp/code.h>

enum {
    DESCRIBED_BYTES = 47,
    /* The code may be cut in two here. Just before is a jump's 32-bit distance to the rest. */
    DESCRIBED_CUT = 27,
    DESCRIBED_CALL = 35 /* inside both inlined calls */
};

typedef struct described_node {
    int32_t key;
    uint32_t colour;
    char tag[4];
    bool is_last;
    struct described_node *next;
    union {
        float real;
        uint32_t bits;
    } value;
    void *owner;
    int16_t grid[2][2];
} described_node;

typedef long described_code(long n, described_node *list, void (*callback)(void), double ratio);

extern const uint8_t described_bytes[DESCRIBED_BYTES];
extern const jitlamp_details described_details;

jitlamp_function described_function(const char *name, const jitlamp_range *ranges, size_t count);

/* Takes away what described_details gives. */
void described_strip(jitlamp_function *function);

/* Calls the code with the arguments that the tests expect. True if it gave the right result. */
bool described_call(described_code *code, void (*callback)(void));

#endif
