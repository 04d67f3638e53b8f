/* Threads write snapshots of different heaps into one directory at once. */
#include "heap/fixture.h"

#include <pthread.h>
#include <stdio.h>

enum {
    THREADS = 4,
    ROUNDS = 20
};

typedef struct side {
    pthread_t thread;
    script heap;
    char path[16];
} side;

static void *write_often(void *context)
{
    side *side = context;
    for (int round = 0; round < ROUNDS; round++) {
        jitlamp_heap_options options =
            script_options(&side->heap, round % 2 ? JITLAMP_HEAP_LEND_WORD : 0);
        options.sink = NULL;
        options.path = side->path;
        REQUIRE(jitlamp_heap_write(&options, NULL) == JITLAMP_OK);
    }
    return NULL;
}

TEST(each_gets_its_own_heap)
{
    side sides[THREADS];
    assert_int_equal(jitlamp_set_allocator(NULL, NULL), JITLAMP_OK); /* ours needs a lock */
    for (unsigned at = 0; at < THREADS; at++) {
        script_create_random(&sides[at].heap, 500, at + 1);
        snprintf(sides[at].path, sizeof sides[at].path, "%u", at);
        assert_int_equal(pthread_create(&sides[at].thread, NULL, write_often, &sides[at]), 0);
    }
    for (side *side = sides; side < sides + THREADS; side++) {
        pthread_join(side->thread, NULL);
        assert_int_equal(rename(side->path, TARGET), 0);
        script_destroy(&heap);
        heap = side->heap;
        read_file();
        assert_true(require_expected(&heap, 0) > 100);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {HEAP_TEST(each_gets_its_own_heap)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
