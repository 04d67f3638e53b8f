/* Real x86-64 functions with no frame pointer, which only their frame rules can unwind. Each spins
 * on line 2 of "NAME.src", and on line 3 calls the next link of a chain. */
#ifndef JITLAMP_TESTS_GENERATED_H
#define JITLAMP_TESTS_GENERATED_H

#include <jitlamp/jit.h>

#ifdef __cplusplus
extern "C" {
#endif

enum {
    GENERATED_BYTES = 48,
    GENERATED_CUT = 15, /* where a function in two ranges is cut: just before it spins */
    GENERATED_SPIN = 20
};

typedef struct chain_link {
    void (*call)(const struct chain_link *rest);
} chain_link;

typedef struct generated {
    const char *name;
    uint8_t *code;
    uint32_t frame_size; /* in units of 16 bytes */
    uint32_t spins;      /* from 1 */
    bool is_cut;
} generated;

uint8_t *generated_map(size_t bytes);
chain_link generated_write(const generated *function);
chain_link generated_add(const generated *function); /* writes and describes it */
void generated_configure(uint64_t flags);

/* Registers a function's frames with libgcc, as a JIT without jitlamp does. */
void *generated_register_alone(const generated *function);
void generated_deregister(void *registration);

static inline void chain_run(const chain_link *chain)
{
    chain->call(chain + 1);
}

#ifdef __cplusplus
}
#endif

#endif
