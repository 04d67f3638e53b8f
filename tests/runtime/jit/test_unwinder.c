/* What libgcc finds for each address, against a plain model: with merged runs, and with one
 * registration for each range, as a newer libgcc gets. No code is there, and none is needed. */
#include "runtime/jit/libgcc.h"
#include "support/random.h"
#include "support/testing.h"

#include <pthread.h>

enum {
    BASE = 0x10000000,
    CELL = 64,
    MOST_CELLS = 6000
};

static size_t cell_count;
static uint32_t lengths[MOST_CELLS]; /* in cells, of the function that starts there */
static const libgcc_calls *real;

static uintptr_t address_of(size_t cell)
{
    return BASE + cell * CELL;
}

static jitlamp_status configure(uint64_t flags)
{
    return jitlamp_jit_configure(
        &(jitlamp_jit_options){.size = sizeof(jitlamp_jit_options), .flags = flags}, NULL);
}

static uintptr_t found_for(uintptr_t address)
{
    void *bases[3];
    return real->find(address, bases) ? (uintptr_t)bases[2] : 0;
}

static void check_all(void)
{
    for (size_t cell = 0, start = 0; cell < cell_count; cell++) {
        start = lengths[cell] ? cell : start;
        assert_int_equal(found_for(address_of(cell) + CELL - 1),
                         cell < start + lengths[start] ? address_of(start) : 0);
    }
}

static void add(size_t cell, uint32_t length)
{
    jitlamp_function function = {.size = sizeof function,
                                 .name = "f",
                                 .ranges =
                                     &(jitlamp_range){address_of(cell), (size_t)length * CELL},
                                 .range_count = 1,
                                 .frame = JITLAMP_FRAME_LEAF};
    if (!jitlamp_jit_add(&function, NULL))
        lengths[cell] = length;
}

/* A move goes a short way, so it often overlaps its old place. */
static void change(uint64_t *seed, bool may_add, size_t lasting_stride)
{
    size_t cell = random_below(seed, cell_count - 8), to = cell + random_below(seed, 4);
    uint32_t length = lengths[cell];
    if (lasting_stride && cell % lasting_stride == 0)
        return;
    if (!length) {
        if (may_add)
            add(cell, random_below(seed, 50) ? 1 + random_below(seed, 2) : 150);
    } else if (may_add && random_below(seed, 2)) {
        jitlamp_range range = {address_of(to), (size_t)length * CELL};
        if (!jitlamp_jit_move(address_of(cell), &range, 1, NULL)) {
            lengths[cell] = 0;
            lengths[to] = length;
        }
    } else {
        assert_int_equal(jitlamp_jit_remove(address_of(cell), NULL), JITLAMP_OK);
        lengths[cell] = 0;
    }
}

static void begin(size_t cells, bool is_merged)
{
    static libgcc_calls unmerged;
    allocator_install();
    assert_int_equal(configure(JITLAMP_JIT_UNWINDER), JITLAMP_OK);
    real = real ? real : libgcc;
    unmerged = *real;
    unmerged.has_list = false;
    libgcc = is_merged ? real : &unmerged;
    cell_count = cells;
}

static void end(void)
{
    jitlamp_jit_clear();
    memset(lengths, 0, sizeof lengths);
    check_all();
    assert_int_equal(allocator.blocks, 0);
    assert_int_equal(configure(0), JITLAMP_OK);
}

TEST(random_changes)
{
    for (uint64_t round = 0, seed = 1; round < 4; round++) {
        begin(round ? MOST_CELLS : 600, round != 0);
        for (size_t cell = 0; round > 1 && cell < cell_count - 8; cell++)
            add(round == 2 ? cell : cell * 3011 % (cell_count - 8), 1);
        for (size_t turn = 0; turn < 12 * cell_count; turn++) {
            change(&seed, turn / (4 * cell_count) != 1, 0);
            if (turn % (cell_count / 2) == 0)
                check_all();
        }
        end();
    }
}

TEST(every_allocation_fails_in_turn)
{
    for (size_t nth = 1, calls = 1; nth <= calls; nth++) {
        uint64_t seed = 2;
        begin(300, nth % 2);
        assert_int_equal(configure(0), JITLAMP_OK);
        for (size_t cell = 0; cell < 280; cell += 70)
            add(cell, 1);
        allocator.fail_from = allocator.fail_through = allocator.calls + (nth + 1) / 2;
        size_t before = allocator.calls;
        if (configure(JITLAMP_JIT_UNWINDER)) {
            assert_int_equal(found_for(address_of(0)), 0);
            assert_int_equal(configure(JITLAMP_JIT_UNWINDER), JITLAMP_OK);
        }
        for (size_t turn = 0; turn < 100; turn++)
            change(&seed, true, 0);
        check_all();
        calls = 2 * (allocator.calls - before);
        end();
    }
}

TEST(switching_off_takes_everything_back)
{
    begin(16, true);
    add(1, 2);
    assert_int_equal(configure(0), JITLAMP_OK);
    assert_int_equal(found_for(address_of(1)), 0);
    end();
}

TEST(a_kept_flag_stays_on)
{
    begin(16, true);
    add(1, 2);
    jitlamp_jit_options options = {.size = sizeof options, .kept_flags = UINT64_MAX};
    assert_int_equal(jitlamp_jit_configure(&options, NULL), JITLAMP_OK);
    assert_int_equal(found_for(address_of(1)), address_of(1));
    options.kept_flags = JITLAMP_JIT_PERF_MAP;
    assert_int_equal(jitlamp_jit_configure(&options, NULL), JITLAMP_OK);
    options.kept_flags = UINT64_MAX;
    assert_int_equal(jitlamp_jit_configure(&options, NULL), JITLAMP_OK);
    assert_int_equal(found_for(address_of(1)), 0);
    end();
}

static const libgcc_object *added[2]; /* the latest is last */
static const libgcc_object *linked;

static void note_and_add(const void *frames, libgcc_object *object)
{
    real->add(frames, object);
    added[0] = added[1];
    added[1] = object;
}

/* In a list, a function's object is linked between two placeholders, which are then removed. */
static void *note_and_remove(const void *frames)
{
    linked = added[0]->next;
    return real->remove(frames);
}

/* libgcc allocates when it searches an object that has no index. */
TEST(no_allocation_is_left_for_the_first_backtrace)
{
    static libgcc_calls watched;
    for (int is_merged = 0; is_merged < 2; is_merged++) {
        begin(16, is_merged);
        watched = *libgcc;
        watched.add = note_and_add;
        watched.remove = watched.has_list ? note_and_remove : real->remove;
        libgcc = &watched;
        add(1, 2);
        watched.remove = real->remove;
        const libgcc_object *object = watched.has_list ? linked : added[1];
        assert_true(object->flags & LIBGCC_IS_INDEXED);
        assert_int_equal(object->start, address_of(1));
        assert_int_equal(object->index->count, 1);
        end();
    }
}

static const jitlamp_details *run_deferred(__attribute__((unused)) jitlamp_deferred *self,
                                           __attribute__((unused)) const jitlamp_range *ranges,
                                           __attribute__((unused)) size_t range_count)
{
    static const jitlamp_frame_rule rule = {1, JITLAMP_RULE_CFA, 7, 16};
    static const jitlamp_details details = {sizeof details, &rule, 1, NULL, 0, 0};
    return &details;
}

static size_t released;

static void release_deferred(__attribute__((unused)) jitlamp_deferred *self)
{
    released++;
}

TEST(deferred_frames_need_no_flush)
{
    begin(16, true);
    for (size_t cell = 0; cell < 2; cell++) {
        static jitlamp_deferred work = {run_deferred, release_deferred};
        jitlamp_function function = {.size = sizeof function,
                                     .name = "f",
                                     .ranges = &(jitlamp_range){address_of(cell), CELL},
                                     .range_count = 1,
                                     .deferred = &work};
        assert_int_equal(configure(cell ? JITLAMP_JIT_UNWINDER : 0), JITLAMP_OK);
        assert_int_equal(jitlamp_jit_add(&function, NULL), JITLAMP_OK);
        lengths[cell] = 1;
    }
    check_all();
    assert_int_equal(released, 2);
    end();
}

static atomic_bool is_done;
static atomic_size_t misses;

static void *look_for_lasting(__attribute__((unused)) void *context)
{
    while (!is_done)
        for (size_t cell = 0; cell < cell_count; cell += 500)
            misses += found_for(address_of(cell)) != address_of(cell);
    return NULL;
}

TEST(other_threads_never_miss_a_function_that_stays)
{
    uint64_t seed = 3;
    pthread_t threads[2];
    begin(MOST_CELLS, true);
    for (size_t cell = 0; cell < cell_count; cell += 500)
        add(cell, 1);
    for (size_t at = 0; at < 2; at++)
        assert_int_equal(pthread_create(&threads[at], NULL, look_for_lasting, NULL), 0);
    for (size_t turn = 0; turn < 16 * cell_count; turn++)
        change(&seed, turn / (4 * cell_count) % 2 == 0, 500);
    is_done = true;
    for (size_t at = 0; at < 2; at++)
        pthread_join(threads[at], NULL);
    assert_int_equal(misses, 0);
    end();
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(random_changes),
        cmocka_unit_test(every_allocation_fails_in_turn),
        cmocka_unit_test(switching_off_takes_everything_back),
        cmocka_unit_test(a_kept_flag_stays_on),
        cmocka_unit_test(no_allocation_is_left_for_the_first_backtrace),
        cmocka_unit_test(deferred_frames_need_no_flush),
        cmocka_unit_test(other_threads_never_miss_a_function_that_stays),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
