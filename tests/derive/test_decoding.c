/* The quick decoder agrees with Zydis, its plain twin, on every form that it takes. */
#include "derive/x86_64.h"

#include "support/random.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

static void compare(const ZydisDecoder *decoder, const uint8_t *bytes, size_t count)
{
    op quick, plain = x86_64_decode_any(decoder, bytes, count);
    x86_64_decode(decoder, bytes, count, &quick);
    if (quick.kind != plain.kind || quick.length != plain.length || quick.flags != plain.flags ||
        quick.writes != plain.writes || quick.reads != plain.reads ||
        quick.number != plain.number || quick.size != plain.size || quick.to != plain.to ||
        quick.from != plain.from || quick.base != plain.base)
        fail_msg("%02x %02x %02x %02x %02x", bytes[0], bytes[1], bytes[2], bytes[3], bytes[4]);
}

static void every_opcode_and_operand_form_agrees(void **state)
{
    (void)state;
    ZydisDecoder decoder;
    x86_64_init(&decoder);
    uint64_t seed = 1;
    for (unsigned form = 0; form < 4 * 17 << 16; form++) {
        uint8_t bytes[20], *at = bytes;
        for (size_t index = 0; index < sizeof bytes; index++)
            bytes[index] = (uint8_t)random_below(&seed, 256);
        unsigned escape = form >> 16 & 3, rex = form >> 18;
        if (escape & 2)
            *at++ = 0xf2;
        if (rex)
            *at++ = (uint8_t)(0x40 + rex - 1);
        if (escape & 1)
            *at++ = 0x0f;
        *at++ = (uint8_t)(form >> 8);
        *at++ = (uint8_t)form;
        /* One in two has a SIB byte with no index. */
        *at = bytes[19] & 1 ? (*at & 0xc7) | 0x20 : *at;
        compare(&decoder, bytes, sizeof bytes);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_opcode_and_operand_form_agrees)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
