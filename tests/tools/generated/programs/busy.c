/* For lli. */
#include <stdio.h>
#include <stdlib.h>

static volatile long sink;

static long square(long value)
{
    return value * value;
}

static long weight(long value)
{
    return square(value) + square(value + 1);
}

static int compare(const void *first, const void *second)
{
    return (int)(weight(*(const int *)first) - weight(*(const int *)second));
}

int main(void)
{
    puts("ready");
    fflush(stdout);
    for (;;) {
        int numbers[] = {5, 1, 4, 2, 3, 0};
        qsort(numbers, sizeof numbers / sizeof *numbers, sizeof *numbers, compare);
        sink = numbers[0];
    }
}
