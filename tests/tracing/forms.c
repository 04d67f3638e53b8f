/* Every form of site, as C and as C++. test_compilers.py has the trace that it must leave. */
#include <jitlamp/trace.h>

#include <setjmp.h>
#include <stdio.h>

static int evaluations;
static jmp_buf landing;

static int counted(int value)
{
    evaluations++;
    return value;
}

static int ways_out(int way)
{
    JITLAMP_SPAN(vm, ways, "%d", way);
    if (way == 0)
        return JITLAMP_RESULT(ways, -1);
    for (;;) {
        JITLAMP_SPAN_AT(vm, turn, 7, "loops", "");
        if (way == 1)
            break;
        goto out;
    }
    return JITLAMP_RESULT(ways, 2.5) > 0;
out:
    return 3;
}

/* NOLINTNEXTLINE(misc-no-recursion): spans must nest in recursion */
static JITLAMP_CLONED_SPAN(vm, cloned, int, factorial, (int n), (n), "%d", n)
{
    return n < 2 ? 1 : n * factorial(n - 1);
}

JITLAMP_WRAPPED_SPAN_AT(gc, wrapped, 1, "memory,slow", void, nothing, (void), (), "")
{
    JITLAMP_EVENT_AT(gc, inside, 9, "memory", "100%% %s\n", "done");
}

__attribute__((noinline)) static void jump(void)
{
    JITLAMP_SPAN(vm, inner, "");
    longjmp(landing, 1);
}

__attribute__((noinline)) static void pass_through(void)
{
    JITLAMP_SPAN(vm, outer, "");
    jump();
}

__attribute__((noinline)) static void with_large_frame(void)
{
    volatile char room[4096];
    JITLAMP_SPAN(vm, large, "");
    room[evaluations] = 0;
    (void)room;
}

static void catch_jumps(void)
{
    JITLAMP_SPAN(vm, catcher, "");
    if (!setjmp(landing))
        pass_through();
    JITLAMP_EVENT(vm, landed, "");
    if (!setjmp(landing))
        pass_through();
    with_large_frame();
    static int turn;
    while (turn++ < 2)
        if (!setjmp(landing))
            pass_through();
}

int main(void)
{
    struct {
        int bits : 3;
    } field = {-2};
    char name[8] = "first", unended[3] = {'a', 'b', 'c'};
    const char *volatile none = NULL;
    if (jitlamp_trace_start_from_env())
        return 2;
    JITLAMP_EVENT(vm, ten, "%d %u %ld %hhx %c %.2f %g %p %zu %d", counted(-1), 4000000000U, -5L,
                  (unsigned char)0xab, 'z', 1.5, 0.25F, (void *)0x10, sizeof(int), field.bits);
    JITLAMP_EVENT(vm, strings, "%s %.3s %.*s %s", name, unended, 2, unended, none);
    name[0] = 'F';
    JITLAMP_EVENT(linux, errno, "%6s|", name);
    JITLAMP_ASSERT(vm, holds, counted(1), "never");
    JITLAMP_ASSERT(vm, fails, counted(0), "at %d", 7);
    int sum = ways_out(0);
    sum += ways_out(1);
    sum += ways_out(2);
    nothing();
    sum += factorial(2);
    catch_jumps();
    printf("sum %d, evaluations %d\n", sum, evaluations);
    return 0;
}
