/* An interpreter that checks a type once in so many steps. */
#include "shapes.h"

#include <stddef.h>

static type types[4] = {{0, 0, 0, NULL, {NULL}},
                        {1, 1, 0, NULL, {&types[0]}},
                        {2, 2, 0, NULL, {&types[0], &types[1]}},
                        {3, 0, 1, NULL, {NULL}}};

unsigned interpret(long checks, long steps)
{
    enum {
        ADD,
        MIX,
        SWAP,
        CHECK,
        LOOP,
        MOST_STEPS = 4096
    };
    static char code[MOST_STEPS + 2];
    for (long at = 0; at < steps && at < MOST_STEPS; at++)
        code[at] = (char)(at % 3);
    code[steps % MOST_STEPS] = CHECK;
    code[steps % MOST_STEPS + 1] = LOOP;
    unsigned top = 1, next = 2;
    for (const char *at = code; checks;) {
        switch (*at++) {
        case ADD:
            top += next;
            break;
        case MIX:
            top ^= top >> 3;
            break;
        case SWAP:
            next = top - next;
            break;
        case CHECK:
            top += (unsigned)is_instance(&types[checks % 3], &types[checks / 3 % 4]);
            break;
        default:
            at = code;
            checks--;
        }
    }
    return top;
}
