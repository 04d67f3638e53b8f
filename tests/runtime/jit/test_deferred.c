/* Deferred work runs once, is released once, and ends in the objects that a plain add would give.
 */
#include "support/debugger.h"
#include "support/described.h"
#include "support/testing.h"

#include <pthread.h>
#include <stdatomic.h>

enum {
    SLOTS = 600
};

typedef struct work {
    jitlamp_deferred deferred;
    const jitlamp_details *result;
    unsigned runs;
    unsigned releases;
    uintptr_t ran_at;
} work;

static work works[SLOTS];
static jitlamp_error error;

static const jitlamp_details *run(jitlamp_deferred *self, const jitlamp_range *ranges, size_t count)
{
    work *work = (struct work *)self;
    REQUIRE(count == 1 && ranges->length == DESCRIBED_BYTES && !work->runs++ && !work->releases);
    work->ran_at = ranges->start;
    return work->result;
}

static void release(jitlamp_deferred *self)
{
    REQUIRE(!((work *)self)->releases++);
}

static jitlamp_range range_of(size_t slot)
{
    return (jitlamp_range){CODE_BASE + 48 * slot, DESCRIBED_BYTES};
}

static jitlamp_status add_with(size_t slot, const jitlamp_details *result, bool strips)
{
    jitlamp_range range = range_of(slot);
    jitlamp_function function = described_function("f1", &range, 1);
    works[slot] = (work){.deferred = {run, release}, .result = result};
    function.deferred = &works[slot].deferred;
    if (strips)
        described_strip(&function);
    return jitlamp_jit_add(&function, &error);
}

static jitlamp_status add(size_t slot)
{
    return add_with(slot, &described_details, true);
}

static jitlamp_status flush(void)
{
    return jitlamp_jit_flush(JITLAMP_FLUSH_NEW, &error);
}

/* Of the first object, which ends with the section table and has no pointer in it. */
static uint64_t digest(void)
{
    const jit_code_entry *entry = listed_first()->next_entry;
    uint64_t hash = 0;
    for (size_t at = 0; at < entry->symfile_size; at++)
        hash = hash * 1000003 + entry->symfile_addr[at];
    return hash;
}

static uint64_t digest_of_plain(size_t count, bool strips)
{
    for (size_t slot = 0; slot < count; slot++) {
        jitlamp_range range = range_of(slot);
        jitlamp_function function = described_function("f1", &range, 1);
        if (strips)
            described_strip(&function);
        assert_int_equal(jitlamp_jit_add(&function, NULL), JITLAMP_OK);
    }
    uint64_t result = digest();
    jitlamp_jit_clear();
    return result;
}

static uint64_t digest_with(const jitlamp_location *locations, size_t count,
                            const jitlamp_details *result)
{
    jitlamp_range range = range_of(0);
    jitlamp_function function = described_function("f1", &range, 1);
    works[0] = (work){.deferred = {run, release}, .result = result};
    function.deferred = &works[0].deferred;
    function.locations = locations;
    function.location_count = count;
    assert_int_equal(jitlamp_jit_add(&function, NULL), JITLAMP_OK);
    assert_int_equal(flush(), JITLAMP_OK);
    uint64_t whole = digest();
    jitlamp_jit_clear();
    return whole;
}

static void check_counts(size_t slot, unsigned runs, unsigned releases)
{
    assert_int_equal(works[slot].runs, runs);
    assert_int_equal(works[slot].releases, releases);
}

TEST(a_flush_gives_the_object_of_a_whole_description)
{
    uint64_t before = digest_of_plain(64, true);
    uint64_t after = digest_of_plain(64, false);
    assert_int_not_equal(before, after);
    for (size_t slot = 0; slot < 64; slot++)
        assert_int_equal(add(slot), JITLAMP_OK);
    assert_int_equal(digest(), before);
    check_counts(63, 0, 0);
    assert_int_equal(flush(), JITLAMP_OK);
    assert_int_equal(digest(), after);
    size_t calls = allocator.calls;
    assert_int_equal(flush(), JITLAMP_OK);
    assert_int_equal(allocator.calls, calls);
    for (size_t slot = 0; slot < 64; slot++)
        check_counts(slot, 1, 1);
}

TEST(a_known_frame_and_what_is_null_stay)
{
    uint64_t whole = digest_of_plain(1, false);
    const jitlamp_details other_rules = {
        .size = sizeof other_rules, .rules = described_details.rules, .rule_count = 1};
    const jitlamp_details *results[] = {NULL, &other_rules};
    for (size_t index = 0; index < COUNT_OF(results); index++) {
        assert_int_equal(add_with(0, results[index], false), JITLAMP_OK);
        assert_int_equal(flush(), JITLAMP_OK);
        assert_int_equal(digest(), whole);
        check_counts(0, 1, 1);
        jitlamp_jit_clear();
    }
}

TEST(locations_replace_the_functions_own_or_fill_their_gaps)
{
#define CONSTANT(variable, start, end, value)                                                      \
    {variable, start, end, JITLAMP_LOCATION_CONSTANT, 0, value}
    static const jitlamp_location own[] = {CONSTANT(0, 0, 47, 1), CONSTANT(2, 5, 10, 1),
                                           CONSTANT(2, 20, 25, 1), CONSTANT(2, 25, 30, 2),
                                           CONSTANT(11, 3, 9, 1)},
                                  added[] = {CONSTANT(0, 4, 8, 3),   CONSTANT(1, 0, 9, 3),
                                             CONSTANT(2, 0, 22, 3),  CONSTANT(2, 22, 28, 4),
                                             CONSTANT(2, 28, 40, 5), CONSTANT(12, 1, 2, 3)},
                                  both[] = {CONSTANT(0, 0, 47, 1),  CONSTANT(1, 0, 9, 3),
                                            CONSTANT(2, 0, 5, 3),   CONSTANT(2, 5, 10, 1),
                                            CONSTANT(2, 10, 20, 3), CONSTANT(2, 20, 25, 1),
                                            CONSTANT(2, 25, 30, 2), CONSTANT(2, 30, 40, 5),
                                            CONSTANT(11, 3, 9, 1),  CONSTANT(12, 1, 2, 3)};
    jitlamp_details details = {
        .size = sizeof details, .locations = added, .location_count = COUNT_OF(added)};
    assert_int_equal(digest_with(own, COUNT_OF(own), &details),
                     digest_with(added, COUNT_OF(added), NULL));
    details.flags = JITLAMP_DETAILS_KEEP_LOCATIONS;
    assert_int_equal(digest_with(own, COUNT_OF(own), &details),
                     digest_with(both, COUNT_OF(both), NULL));
    details.location_count = 0;
    assert_int_equal(digest_with(own, COUNT_OF(own), &details),
                     digest_with(own, COUNT_OF(own), NULL));
}

TEST(work_follows_a_move_and_ends_with_its_function)
{
    for (size_t slot = 0; slot < 3; slot++)
        assert_int_equal(add(slot), JITLAMP_OK);
    jitlamp_range moved = range_of(9);
    assert_int_equal(jitlamp_jit_move(range_of(0).start, &moved, 1, NULL), JITLAMP_OK);
    assert_int_equal(jitlamp_jit_remove(range_of(1).start, NULL), JITLAMP_OK);
    check_counts(0, 0, 0);
    check_counts(1, 0, 1);
    assert_int_equal(flush(), JITLAMP_OK);
    assert_int_equal(works[0].ran_at, moved.start);
    assert_int_equal(add(3), JITLAMP_OK);
    jitlamp_jit_clear();
    check_counts(2, 1, 1);
    check_counts(3, 0, 1);
}

TEST(a_refused_add_leaves_the_work_with_the_host)
{
    assert_int_equal(add_with(0, NULL, true), JITLAMP_OK);
    assert_int_equal(flush(), JITLAMP_OK);
    assert_int_equal(add(0), JITLAMP_ERROR_OVERLAP);
    assert_int_equal(flush(), JITLAMP_OK);
    jitlamp_jit_clear();
    check_counts(0, 0, 0);
}

static void check_refused(jitlamp_details details, const char *cause)
{
    uint64_t stripped = digest_of_plain(1, true);
    assert_int_equal(add(1), JITLAMP_OK);
    assert_int_equal(add_with(0, &details, true), JITLAMP_OK);
    assert_int_equal(add(2), JITLAMP_OK);
    assert_int_equal(flush(), JITLAMP_ERROR_INVALID);
    if (!strstr(error.message, cause))
        fail_msg("wanted \"%s\"; got \"%s\"", cause, error.message);
    for (size_t slot = 0; slot < 3; slot++)
        check_counts(slot, 1, 1);
    assert_int_equal(flush(), JITLAMP_OK);
    jitlamp_jit_remove(range_of(1).start, NULL);
    jitlamp_jit_remove(range_of(2).start, NULL);
    assert_int_equal(digest(), stripped);
    jitlamp_jit_clear();
}

TEST(bad_details_are_refused_and_the_others_stand)
{
    const size_t size = sizeof(jitlamp_details);
    const jitlamp_frame_rule outside = {DESCRIBED_BYTES, JITLAMP_RULE_REMEMBER, 0, 0};
    const jitlamp_location unknown = {13, 0, 1, JITLAMP_LOCATION_CONSTANT, 0, 0};
    const jitlamp_location wide = {7, 0, 1, JITLAMP_LOCATION_REGISTER, 0, 0};
    const jitlamp_location framed = {0, 0, 1, JITLAMP_LOCATION_FRAME, 0, 0};
    check_refused((jitlamp_details){0}, "sizeof(jitlamp_details)");
    check_refused((jitlamp_details){size, NULL, 1, NULL, 0, 0}, "rules is NULL");
    check_refused((jitlamp_details){size, &outside, 1, NULL, 0, 0},
                  "\"f1\": rules[0] has offset 47");
    check_refused((jitlamp_details){size, NULL, 0, &unknown, 1, 0}, "and there are 13");
    check_refused((jitlamp_details){size, NULL, 0, &wide, 1, 0}, "wider than the register");
    check_refused((jitlamp_details){size, NULL, 0, &framed, 1, 0}, "no CFA");
    check_refused((jitlamp_details){.size = size, .flags = 2}, "flags 0x2 are unknown");
}

TEST(a_stock_debugger_gets_whole_functions_and_reloads_only_when_it_is_safe)
{
    assert_int_equal(add(0), JITLAMP_OK);
    debugger.is_lldb = true; /* for which nothing is merged */
    debugger_attach(0);
    for (size_t slot = 1; slot < SLOTS; slot++) {
        assert_int_equal(add(slot), JITLAMP_OK);
        check_counts(slot, 1, 1);
    }
    check_counts(0, 0, 0);
    assert_int_equal(flush(), JITLAMP_OK);
    check_counts(0, 1, 1);
    assert_int_equal(debugger.unregistered, 0);
    assert_int_equal(jitlamp_jit_flush(JITLAMP_FLUSH_SAFE, NULL), JITLAMP_OK);
    assert_int_equal(debugger.unregistered, 1);
    assert_int_equal(jitlamp_jit_flush(JITLAMP_FLUSH_SAFE, NULL), JITLAMP_OK);
    assert_int_equal(debugger.unregistered, 1);
    debugger_detach();
    debugger.is_lldb = false;
}

/* Tries each call again with enough memory, and returns how many failed. */
static size_t persist(size_t count)
{
    size_t failures = 0;
    for (size_t step = 0; step <= count; step++) {
        jitlamp_status status = step < count ? add(step) : flush();
        if (!status)
            continue;
        assert_int_equal(status, JITLAMP_ERROR_NO_MEMORY);
        failures++;
        allocator.fail_through = 0;
        if (step < count)
            check_counts(step, 0, 0);
        assert_int_equal(step < count ? add(step) : flush(), JITLAMP_OK);
    }
    return failures;
}

static void sweep(size_t count, bool is_watched, bool keeps_failing)
{
    size_t failures = 0;
    uint64_t whole = digest_of_plain(1, false);
    for (size_t nth = 1, calls = 1; nth <= calls; nth++) {
        require_context("allocation %zu fails", nth);
        allocator_install();
        if (is_watched)
            debugger_attach(0);
        allocator.fail_from = nth;
        allocator.fail_through = keeps_failing ? SIZE_MAX : nth;
        failures += persist(count);
        calls = allocator.calls;
        allocator.fail_through = 0;
        assert_int_equal(jitlamp_jit_flush(JITLAMP_FLUSH_SAFE, NULL), JITLAMP_OK);
        for (size_t slot = 0; slot < count; slot++)
            check_counts(slot, 1, 1);
        if (count == 1)
            assert_int_equal(digest(), whole);
        jitlamp_jit_clear();
        if (is_watched)
            debugger_detach();
        assert_int_equal(allocator.blocks, 0);
    }
    assert_true(failures > 10);
}

TEST(any_allocation_may_fail)
{
    for (unsigned mode = 0; mode < 8; mode++)
        sweep(mode & 4 ? 9 : 1, mode & 1, mode & 2);
}

static atomic_bool stops;
static atomic_size_t rounds;

static void require_calls(void *unused, const jitlamp_place *place)
{
    (void)unused;
    jitlamp_inlined_call call = {.size = sizeof call};
    REQUIRE(place->inlined_count == 2 && place->line == 22 && !strcmp(place->file, "lib.src"));
    REQUIRE(jitlamp_jit_get_inlined_call(place, 1, &call) && !strcmp(call.name, "triple"));
    REQUIRE(call.call_line == 12 && !strcmp(call.call_file, "gen.src"));
}

static void *look_up(void *unused)
{
    for (; !atomic_load(&stops); atomic_fetch_add(&rounds, 1))
        for (size_t slot = 0; slot < SLOTS; slot++)
            REQUIRE(jitlamp_jit_lookup(range_of(slot).start + DESCRIBED_CALL, require_calls, NULL));
    return unused;
}

TEST(a_lookup_never_misses_a_function_that_is_being_completed)
{
    for (unsigned repeat = 0; repeat < 10; repeat++) {
        for (size_t slot = 0; slot < SLOTS; slot++)
            assert_int_equal(add(slot), JITLAMP_OK);
        pthread_t thread;
        atomic_store(&stops, false);
        atomic_store(&rounds, 0);
        assert_int_equal(pthread_create(&thread, NULL, look_up, NULL), 0);
        while (!atomic_load(&rounds))
            sched_yield();
        assert_int_equal(flush(), JITLAMP_OK);
        atomic_store(&stops, true);
        pthread_join(thread, NULL);
        jitlamp_jit_clear();
    }
}

static int begin(void **state)
{
    (void)state;
    allocator_install();
    return 0;
}

static int end(void **state)
{
    (void)state;
    jitlamp_jit_clear();
    return allocator.blocks != 0;
}

#define DEFERRED_TEST(test) cmocka_unit_test_setup_teardown(test, begin, end)

int main(void)
{
    const struct CMUnitTest tests[] = {
        DEFERRED_TEST(a_flush_gives_the_object_of_a_whole_description),
        DEFERRED_TEST(a_known_frame_and_what_is_null_stay),
        DEFERRED_TEST(locations_replace_the_functions_own_or_fill_their_gaps),
        DEFERRED_TEST(work_follows_a_move_and_ends_with_its_function),
        DEFERRED_TEST(a_refused_add_leaves_the_work_with_the_host),
        DEFERRED_TEST(bad_details_are_refused_and_the_others_stand),
        DEFERRED_TEST(a_stock_debugger_gets_whole_functions_and_reloads_only_when_it_is_safe),
        DEFERRED_TEST(any_allocation_may_fail),
        DEFERRED_TEST(a_lookup_never_misses_a_function_that_is_being_completed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
