/* The tracer's functions, seen through the callback. */
#include "runtime/trace/clock.h"
#include "support/testing.h"
#include "support/wrap.h"

#include <jitlamp/trace.h>

#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/mman.h>

static char seen[4096];
static atomic_long callbacks, misplaced;

static void remember(__attribute__((unused)) void *context, const jitlamp_trace_event *event)
{
    JITLAMP_EVENT(test, inside_callback, "");
    snprintf(seen + strlen(seen), sizeof seen - strlen(seen), "%u%c%s(%s) ", event->depth,
             event->is_exit ? '<' : '>', event->site->name, event->text);
    if (!strcmp(event->site->name, "words"))
        assert_string_equal((const char *)event->arguments[event->argument_count - 1], "last");
}

static void choose(const char *selection, unsigned flags)
{
    assert_int_equal(jitlamp_trace_select(selection, flags, NULL), JITLAMP_OK);
}

static void start(void (*callback)(void *, const jitlamp_trace_event *))
{
    jitlamp_trace_options options = {
        .size = sizeof options, .ring_bytes = 16384, .callback = callback};
    assert_int_equal(jitlamp_trace_start(&options, NULL), JITLAMP_OK);
    *seen = 0;
}

static int stop(__attribute__((unused)) void **state)
{
    jitlamp_trace_stop();
    return 0;
}

static void plain_event(void)
{
    JITLAMP_EVENT(test, plain, "");
}

/* First, since sites are read only once. */
TEST(any_allocation_may_fail)
{
    allocator_install();
    start(remember);
    jitlamp_status status = JITLAMP_ERROR_NO_MEMORY;
    size_t failures = 0;
    for (; status; failures += status != JITLAMP_OK) {
        assert_int_equal(status, JITLAMP_ERROR_NO_MEMORY);
        plain_event();
        assert_string_equal(seen, "");
        allocator.fail_from = allocator.fail_through = allocator.calls + 1 + failures % 4;
        status =
            jitlamp_trace_select("test:plain", JITLAMP_TRACE_CALLBACK | JITLAMP_TRACE_RECORD, NULL);
    }
    allocator.fail_from = allocator.fail_through = 0;
    plain_event();
    assert_string_equal(seen, "0>plain() ");
    assert_true(failures > 4);
}

static void switch_inside(const char *selection)
{
    JITLAMP_SPAN(test, switched, "");
    choose(selection, JITLAMP_TRACE_CALLBACK);
    plain_event();
}

TEST(an_exit_is_traced_exactly_if_its_entry_was)
{
    start(remember);
    switch_inside("*");
    assert_string_equal(seen, "0>plain() ");
    switch_inside("");
    assert_string_equal(seen, "0>plain() 0>switched() 0<switched() ");
}

TEST(a_span_that_outlives_tracing_leaves_no_exit_in_the_next)
{
    start(remember);
    choose("*", JITLAMP_TRACE_CALLBACK);
    {
        JITLAMP_SPAN(test, old, "");
        jitlamp_trace_stop();
        start(remember);
        choose("*", JITLAMP_TRACE_CALLBACK);
    }
    plain_event();
    assert_string_equal(seen, "0>plain() ");
}

TEST(strings_are_copied_up_to_the_limit)
{
    char text[300] = "", expected[700];
    memset(text, 'x', 256);
    start(remember);
    choose("*", JITLAMP_TRACE_CALLBACK);
    JITLAMP_EVENT(test, words, "%s %s %s", text + 1, text, "last");
    snprintf(expected, sizeof expected, "0>words(%s %s... last) ", text + 1, text + 1);
    assert_string_equal(seen, expected);
}

TEST(unwinding_to_a_mark_ends_spans_at_once)
{
    static jmp_buf landing;
    start(remember);
    choose("*", JITLAMP_TRACE_CALLBACK);
    JITLAMP_SPAN(test, kept, "");
    uint64_t mark = jitlamp_trace_mark();
    if (!setjmp(landing)) {
        JITLAMP_SPAN(test, skipped, "");
        longjmp(landing, 1);
    }
    jitlamp_trace_unwind(mark);
    assert_string_equal(seen, "0>kept() 1>skipped() 1<skipped(unwound) ");
}

static void add_count(void *total, const jitlamp_site_info *site, uint64_t count)
{
    *(uint64_t *)total += strcmp(site->name, "plain") ? 1000 * count : count;
}

TEST(destinations_have_selections_of_their_own)
{
    uint64_t total = 0;
    start(remember);
    choose("test:plain", JITLAMP_TRACE_COUNT);
    choose("test:switched", JITLAMP_TRACE_CALLBACK);
    switch_inside("");
    jitlamp_trace_suspend(true);
    plain_event();
    jitlamp_trace_suspend(false);
    plain_event();
    assert_int_equal(jitlamp_trace_counts(add_count, &total, NULL), JITLAMP_OK);
    assert_int_equal(total, 2);
    assert_string_equal(seen, "0>switched() 0<switched() ");
}

TEST(a_refused_call_changes_nothing)
{
    assert_int_equal(jitlamp_trace_select("*", JITLAMP_TRACE_COUNT, NULL), JITLAMP_ERROR_INVALID);
    assert_int_equal(jitlamp_trace_snap("unused", NULL), JITLAMP_ERROR_INVALID);
    jitlamp_trace_options mixed_up = {.size = sizeof mixed_up, .flags = JITLAMP_TRACE_PRINT};
    assert_int_equal(jitlamp_trace_start(&mixed_up, NULL), JITLAMP_ERROR_INVALID);
    start(remember);
    assert_int_equal(jitlamp_trace_select("*", JITLAMP_TRACE_COUNT | (uint64_t)1 << 40, NULL),
                     JITLAMP_ERROR_INVALID);
    choose("test:plain", JITLAMP_TRACE_CALLBACK);
    assert_int_equal(jitlamp_trace_start(NULL, NULL), JITLAMP_ERROR_BUSY);
    assert_int_equal(jitlamp_trace_select("tset", JITLAMP_TRACE_CALLBACK, NULL),
                     JITLAMP_ERROR_NOT_FOUND);
    assert_int_equal(jitlamp_trace_select("{", JITLAMP_TRACE_CALLBACK, NULL),
                     JITLAMP_ERROR_INVALID);
    assert_int_equal(jitlamp_trace_select("", 0, NULL), JITLAMP_ERROR_INVALID);
    assert_int_equal(jitlamp_trace_set_triggers("abort@*,tset", 0, NULL), JITLAMP_ERROR_NOT_FOUND);
    plain_event();
    assert_string_equal(seen, "0>plain() ");
}

TEST(a_flag_in_generated_code_follows_a_selection_from_before_it)
{
    uint8_t flag = 0;
    jitlamp_site *site;
    jitlamp_site_info info = {sizeof info, "jit", "Map.get",        NULL, "%d", "map.src",
                              3,           5,     JITLAMP_SITE_SPAN};
    start(remember);
    choose("jit:Map.*", JITLAMP_TRACE_CALLBACK | JITLAMP_TRACE_ALLOW_UNMATCHED);
    assert_int_equal(jitlamp_trace_add_site(&info, &flag, JITLAMP_SWITCH_FLAG, &site, NULL),
                     JITLAMP_OK);
    assert_int_equal(flag, 1);
    jitlamp_trace_emit(site, (uint64_t[]){7}, NULL);
    choose("", JITLAMP_TRACE_CALLBACK);
    assert_int_equal(flag, 0);
    jitlamp_trace_exit(site, JITLAMP_RESULT_UNSIGNED, 9);
    jitlamp_trace_remove_site(site);
    choose("*", JITLAMP_TRACE_CALLBACK);
    assert_int_equal(flag, 0);
    assert_string_equal(seen, "0>Map.get(7) 0<Map.get(9) ");
    info.format = "%d%d%d%d%d%d%d%d%d%d%d";
    assert_int_equal(jitlamp_trace_add_site(&info, &flag, JITLAMP_SWITCH_FLAG, &site, NULL),
                     JITLAMP_ERROR_LIMIT);
}

#ifdef __x86_64__
TEST(generated_code_is_patched)
{
    /* test eax, 1; ret; jmp rcx */
    static const uint8_t bytes[] = {0xa9, 1, 0, 0, 0, 0xc3, 0xff, 0xe1};
    uint8_t *code = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memcpy(code + 64, bytes, sizeof bytes); /* a sanitizer looks just before a function */
    assert_int_equal(mprotect(code, 4096, PROT_READ | PROT_EXEC), 0);
    void (*run)(jitlamp_site *, const uint64_t *, void *, __typeof__(jitlamp_trace_emit) *) =
        (__typeof__(run))(code + 64);
    jitlamp_site *site;
    jitlamp_site_info info = {
        .size = sizeof info, .component = "jit", .name = "code", .format = "%x"};
    assert_int_equal(jitlamp_trace_add_site(&info, code, JITLAMP_SWITCH_CODE, &site, NULL),
                     JITLAMP_ERROR_INVALID);
    assert_int_equal(jitlamp_trace_add_site(&info, code + 64, JITLAMP_SWITCH_CODE, &site, NULL),
                     JITLAMP_OK);
    start(remember);
    for (uint64_t turn = 0; turn < 4; turn++) {
        run(site, &turn, NULL, jitlamp_trace_emit);
        choose(turn % 2 ? "" : "jit", JITLAMP_TRACE_CALLBACK);
    }
    assert_string_equal(seen, "0>code(1) 0>code(3) ");
    jitlamp_trace_remove_site(site);
    munmap(code, 4096);
}
#endif

/* More live values than registers, of each kind, in a leaf that uses its red zone. */
#define EACH_VALUE(m)                                                                              \
    m(0) m(1) m(2) m(3) m(4) m(5) m(6) m(7) m(8) m(9) m(10) m(11) m(12) m(13) m(14) m(15)
#define DECLARE(n)                                                                                 \
    uint64_t whole##n = seed * (n);                                                                \
    vector real##n = {(double)seed, n, 1, 2};
#define STIR(n)                                                                                    \
    whole##n = whole##n * 3 + (uint64_t)turn;                                                      \
    real##n = real##n * 0.5 + (double)turn;
/* NOLINTNEXTLINE(bugprone-macro-parentheses): it is a part of one sum */
#define ADD(n) +(long double)whole##n + real##n[0] + real##n[3]

#ifdef __x86_64__
__attribute__((target("avx")))
#endif
static long double
crunch(uint64_t seed)
{
    typedef double vector __attribute__((vector_size(32)));
    long double wide = seed;
    EACH_VALUE(DECLARE)
    for (int turn = 0; turn < 2000; turn++) {
        JITLAMP_SPAN(test, crunch, "%d %f %s", turn, real3[1], "text");
        EACH_VALUE(STIR)
        wide = wide / 3 + turn;
    }
    return wide EACH_VALUE(ADD);
}

TEST(a_hit_changes_no_register)
{
    volatile uint64_t seed = 5;
    long double expected = crunch(seed);
    start(remember);
    choose("test:crunch", JITLAMP_TRACE_RECORD);
    assert_true(crunch(seed) == expected);
    choose("test:crunch", JITLAMP_TRACE_CALLBACK);
    assert_true(crunch(seed) == expected);
    assert_non_null(strstr(seen, "0>crunch(1 1.500000 text)"));
}

static void check_depth(__attribute__((unused)) void *context, const jitlamp_trace_event *event)
{
    callbacks++;
    misplaced += event->is_exit && (event->result_kind || event->depth > 1);
}

static atomic_bool is_over;

static void *run_spans(__attribute__((unused)) void *nothing)
{
    while (!is_over) {
        JITLAMP_SPAN(test, outer, "%d", 1);
        JITLAMP_SPAN(test, inner, "");
    }
    return NULL;
}

TEST(tracing_starts_and_stops_under_running_threads)
{
    pthread_t threads[2];
    for (size_t at = 0; at < 2; at++)
        assert_int_equal(pthread_create(&threads[at], NULL, run_spans, NULL), 0);
    for (int turn = 0; turn < 100; turn++) {
        start(check_depth);
        choose("*", JITLAMP_TRACE_RECORD | JITLAMP_TRACE_CALLBACK);
        for (long before = callbacks; callbacks < before + 1000;)
            sched_yield();
        jitlamp_trace_stop();
        long after = callbacks;
        sched_yield();
        assert_int_equal(callbacks, after);
    }
    is_over = true;
    for (size_t at = 0; at < 2; at++)
        pthread_join(threads[at], NULL);
    assert_int_equal(misplaced, 0);
}

static void *restart(__attribute__((unused)) void *nothing)
{
    jitlamp_trace_stop();
    start(NULL);
    return NULL;
}

static volatile bool restarts_within_event;

/* A ring's first event calls this just before it takes a block. */
WRAP(clock_rate);

uint64_t wrap_clock_rate(const clock_epoch *epoch, uint64_t *deadline)
{
    if (restarts_within_event) {
        pthread_t thread;
        restarts_within_event = false;
        assert_true(!pthread_create(&thread, NULL, restart, NULL) && !pthread_join(thread, NULL));
    }
    return real_clock_rate(epoch, deadline);
}

TEST(an_event_that_a_restart_overtakes_is_no_loss_to_the_next_trace)
{
    start(NULL);
    choose("*", JITLAMP_TRACE_RECORD);
    restarts_within_event = true;
    plain_event();
    assert_false(restarts_within_event);
    assert_int_equal(jitlamp_trace_lost(), 0);
}

static jitlamp_site *resumable;

/* As a coroutine with no stack of its own, which returns with its span open. */
__attribute__((noinline)) static uint64_t enter_and_suspend(uint64_t number)
{
    volatile uint64_t token =
        jitlamp_trace_enter(resumable, &number, (void **)__builtin_frame_address(0) + 1);
    return token;
}

TEST(a_callback_gets_one_exit_for_a_span_that_outlives_its_frame)
{
    static uint8_t flag;
    jitlamp_site_info info = {sizeof info, "test", "resumable", .format = "%d",
                              .kind = JITLAMP_SITE_SPAN};
    start(remember);
    assert_false(jitlamp_trace_add_site(&info, &flag, JITLAMP_SWITCH_FLAG, &resumable, NULL));
    choose("test:resumable", JITLAMP_TRACE_CALLBACK);
    for (uint64_t first = 1; first <= 3; first += 2) {
        uint64_t one = enter_and_suspend(first), other = enter_and_suspend(first + 1);
        jitlamp_trace_leave(resumable, one, JITLAMP_RESULT_SIGNED, first);
        jitlamp_trace_leave(resumable, other, JITLAMP_RESULT_SIGNED, first + 1);
    }
    jitlamp_trace_remove_site(resumable);
    assert_string_equal(seen, "0>resumable(1) 0<resumable(unwound) 0>resumable(2) 0<resumable(2) "
                              "0>resumable(3) 0>resumable(4) 0<resumable(3) 0<resumable(4) ");
}

#define TRACE_TEST(test) cmocka_unit_test_teardown(test, stop)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TRACE_TEST(any_allocation_may_fail),
        TRACE_TEST(an_exit_is_traced_exactly_if_its_entry_was),
        TRACE_TEST(a_span_that_outlives_tracing_leaves_no_exit_in_the_next),
        TRACE_TEST(strings_are_copied_up_to_the_limit),
        TRACE_TEST(unwinding_to_a_mark_ends_spans_at_once),
        TRACE_TEST(a_callback_gets_one_exit_for_a_span_that_outlives_its_frame),
        TRACE_TEST(destinations_have_selections_of_their_own),
        TRACE_TEST(a_refused_call_changes_nothing),
        TRACE_TEST(a_flag_in_generated_code_follows_a_selection_from_before_it),
#ifdef __x86_64__
        TRACE_TEST(generated_code_is_patched),
#endif
        TRACE_TEST(a_hit_changes_no_register),
        TRACE_TEST(tracing_starts_and_stops_under_running_threads),
        TRACE_TEST(an_event_that_a_restart_overtakes_is_no_loss_to_the_next_trace),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
