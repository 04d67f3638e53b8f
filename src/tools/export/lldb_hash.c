#include "tools/export/lldb_hash.h"

#include <wctype.h>

uint32_t lldb_hash(uint32_t hash, const char *text)
{
    for (; *text; text++)
        hash = hash * 33 + (uint8_t)*text;
    return hash;
}

/* Going by way of the capital joins such forms as the two small sigmas. */
static uint32_t fold_case(case_folding *folding, uint32_t letter)
{
    if (!folding->locale && !folding->has_failed)
        folding->has_failed = !(folding->locale = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0));
    if (folding->has_failed)
        return letter;
    uint32_t capital = towupper_l(letter, folding->locale);
    bool is_cherokee = capital >= 0x13a0 && capital <= 0x13f5; /* which folds to its capitals */
    return is_cherokee ? capital : towlower_l(capital, folding->locale);
}

/* Takes one character that is not ASCII, or gives U+FFFD for a damaged one. */
static uint32_t decode(const uint8_t **at)
{
    uint8_t first = *(*at)++;
    if (first < 0xc2 || first > 0xf4)
        return 0xfffd;
    unsigned more = first < 0xe0 ? 1 : first < 0xf0 ? 2 : 3;
    uint32_t letter = first & 0x3fU >> more;
    for (; more && (**at & 0xc0) == 0x80; more--)
        letter = letter << 6 | (*(*at)++ & 0x3fU);
    return more ? 0xfffd : letter;
}

uint32_t lldb_hash_folded(case_folding *folding, const char *text)
{
    static const uint8_t leads[] = {0, 0xc0, 0xe0, 0xf0};
    uint32_t hash = LLDB_HASH_SEED;
    for (const uint8_t *at = (const uint8_t *)text; *at;) {
        if (*at < 0x80) {
            hash = hash * 33 + *at + (*at >= 'A' && *at <= 'Z' ? 'a' - 'A' : 0);
            at++;
            continue;
        }
        uint32_t letter = fold_case(folding, decode(&at));
        unsigned more = (letter >= 0x80) + (letter >= 0x800) + (letter >= 0x10000);
        hash = hash * 33 + (leads[more] | letter >> 6 * more);
        while (more--)
            hash = hash * 33 + (0x80 | (letter >> 6 * more & 0x3f));
    }
    return hash;
}

void case_folding_release(case_folding *folding)
{
    if (folding->locale)
        freelocale(folding->locale);
}
