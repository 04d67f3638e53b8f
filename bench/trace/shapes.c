#include "shapes.h"

#include "designs.h"

_Thread_local int slots[8];

int with_event(int a, int b)
{
    EVENT(a, b);
    slots[a & 7] += b;
    return slots[0];
}

HEAD(int, with_both, (int a, int b), (a, b), a, b)
{
    ENTER(a, b);
    EVENT(a, b);
    slots[a & 7] += b;
    return slots[0];
}

HEAD(int, leaf, (int a, int b), (a, b), a, b)
{
    ENTER(a, b);
    slots[a & 7] += b;
    return slots[0];
}

/* Past any branch, clang picks a worse register for a result that it computes in place. */
HEAD(int, sum, (int a, int b), (a, b), a, b)
{
    ENTER(a, b);
    return a * 31 + (b >> 3);
}

HEAD(int, tail_call, (int a, int b), (a, b), a, b)
{
    ENTER(a, b);
    return opaque(a + b);
}

HEAD(int, early_return, (int a, int b), (a, b), a, b)
{
    ENTER(a, b);
    if (a % 4 == 0)
        return 1;
    if (a % 4 == 1)
        return b;
    return opaque(a) + b;
}

OUT_OF_LINE HEAD(int, is_instance, (type * actual, type *wanted), (actual, wanted), actual->id,
                 wanted->id)
{
    ENTER(actual->id, wanted->id);
    if (actual == wanted)
        return 1;
    if (actual->cached == wanted)
        return 1;
    if (!wanted->is_interface)
        return actual->depth > wanted->depth && actual->ancestors[wanted->depth] == wanted;
    if (!search_interfaces(actual, wanted))
        return 0;
    actual->cached = wanted;
    return 1;
}
