/* Values of the form constant + a * x + b * y, where x and y are unknown numbers, called symbols.
 * That is enough for the address of a table's entry, and for the target that is computed from it.
 */
#ifndef JITLAMP_DERIVE_LINEAR_H
#define JITLAMP_DERIVE_LINEAR_H

#include <stdbool.h>
#include <stdint.h>

/* The low `size` bytes of a symbol, extended to 64 bits, times `factor`. All zeros is no term. */
typedef struct term {
    uint64_t factor;
    uint8_t symbol;
    uint8_t size;
    bool is_signed;
} term;

typedef struct linear {
    uint64_t constant;
    term terms[2]; /* the second only with the first */
} linear;

static inline bool term_is_like(term one, term other)
{
    return one.symbol == other.symbol && one.size == other.size && one.is_signed == other.is_signed;
}

static inline bool linear_is_equal(linear one, linear other)
{
    for (unsigned at = 0; at < 2; at++)
        if (!term_is_like(one.terms[at], other.terms[at]) ||
            one.terms[at].factor != other.terms[at].factor)
            return false;
    return one.constant == other.constant;
}

static inline bool linear_has_one_term(linear value)
{
    return value.terms[0].symbol && !value.terms[1].symbol;
}

/* Is it just a symbol, or the low bytes of one? */
static inline bool linear_is_symbol(linear value)
{
    return linear_has_one_term(value) && value.terms[0].factor == 1 && !value.constant;
}

/* Adds `factor` times `value` to `sum`. False if the result has too many terms. */
static inline bool linear_add(linear *sum, linear value, uint64_t factor)
{
    sum->constant += factor * value.constant;
    for (const term *from = value.terms; from < value.terms + 2 && from->symbol; from++) {
        term *to = sum->terms + (sum->terms->symbol && !term_is_like(*sum->terms, *from));
        if (to->symbol && !term_is_like(*to, *from))
            return false;
        *to = (term){to->factor + factor * from->factor, from->symbol, from->size, from->is_signed};
    }
    return true;
}

#endif
