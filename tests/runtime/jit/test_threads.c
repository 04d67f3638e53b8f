/* Writers, readers, signal handlers and forks, all at once. */
#include "support/random.h"
#include "support/testing.h"

#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/wait.h>
#include <unistd.h>

/* Slots are dealt out in turn, so every thread's code is interleaved with the others'. The
 * functions of the last hand never change: a lookup must always find them. */
enum {
    WRITERS = 4,
    HANDS = WRITERS + 1,
    SLOTS = 200 * HANDS,
    LENGTH = 40,
    LEAST_STEPS = 4000
};

static atomic_bool is_over;
static atomic_size_t signals_handled;
static atomic_size_t live_at_end;
static pthread_t writers[WRITERS];

static void check_slot(size_t slot)
{
    uintptr_t address = CODE_BASE + slot * SLOT_BYTES + 20;
    sample_found found = sample_lookup(address);
    if (slot % HANDS == WRITERS)
        REQUIRE(found.id == slot + 1);
    else if (found.id)
        REQUIRE(found.id == slot + 1 && found.entry + found.offset == address);
}

static void *write_slots(void *argument)
{
    uintptr_t entries[SLOTS] = {0};
    uint64_t seed = (uintptr_t)argument;
    for (size_t step = 0; step < LEAST_STEPS || !is_over; step++) {
        size_t slot = random_below(&seed, SLOTS / HANDS) * HANDS + (uintptr_t)argument;
        placement place = placement_at(slot * SLOT_BYTES + random_below(&seed, 16), LENGTH);
        uintptr_t entry = place.ranges[0].start;
        if (!entries[slot]) {
            REQUIRE(!sample_add((uint32_t)slot + 1, &place, NULL));
        } else if (random_below(&seed, 3)) {
            REQUIRE(!jitlamp_jit_remove(entries[slot], NULL));
            entry = 0;
        } else {
            REQUIRE(!jitlamp_jit_move(entries[slot], place.ranges, 1, NULL));
        }
        entries[slot] = entry;
        REQUIRE(sample_lookup(CODE_BASE + slot * SLOT_BYTES + 20).entry == entry);
        if (step % 500 == 0)
            REQUIRE(!jitlamp_jit_flush(JITLAMP_FLUSH_SAFE, NULL));
    }
    for (size_t slot = 0; slot < SLOTS; slot++)
        live_at_end += entries[slot] != 0;
    return NULL;
}

static void start_writers(void)
{
    is_over = false;
    live_at_end = SLOTS / HANDS;
    for (size_t slot = WRITERS; slot < SLOTS; slot += HANDS) {
        placement place = placement_at(slot * SLOT_BYTES, LENGTH);
        REQUIRE(!sample_add((uint32_t)slot + 1, &place, NULL));
    }
    for (uintptr_t index = 0; index < WRITERS; index++)
        REQUIRE(!pthread_create(&writers[index], NULL, write_slots, (void *)index));
}

static void stop_writers(void)
{
    is_over = true;
    for (size_t index = 0; index < WRITERS; index++)
        REQUIRE(!pthread_join(writers[index], NULL));
    assert_int_equal(listed_count().symbols, live_at_end);
}

static void *read_slots(void *argument)
{
    for (size_t step = 0; step < 100 * (size_t)SLOTS; step++)
        check_slot(step % SLOTS);
    return argument;
}

static void read_beside_writers(void)
{
    pthread_t reader;
    start_writers();
    REQUIRE(!pthread_create(&reader, NULL, read_slots, NULL));
    read_slots(NULL);
    REQUIRE(!pthread_join(reader, NULL));
    stop_writers();
}

TEST(lookups_run_beside_writers)
{
    read_beside_writers();
}

TEST(a_debugger_hears_of_every_thread)
{
    debugger.on_unregister = NULL;
    debugger_attach(0);
    read_beside_writers();
    assert_int_equal(jitlamp_jit_flush(JITLAMP_FLUSH_SAFE, NULL), JITLAMP_OK);
    spans symbols = {0};
    debugger_check_sections();
    debugger_read_symbols(&symbols);
    assert_int_equal(symbols.count, live_at_end);
    spans_release(&symbols);
}

static void on_signal(int number)
{
    (void)number;
    size_t first = signals_handled++ * 50;
    for (size_t slot = first; slot < first + 50; slot++)
        check_slot(slot % SLOTS);
}

TEST(a_signal_handler_can_look_up_inside_a_writer)
{
    REQUIRE(!sigaction(SIGUSR1, &(struct sigaction){.sa_handler = on_signal}, NULL));
    start_writers();
    while (signals_handled < 4000) {
        for (size_t index = 0; index < WRITERS; index++)
            REQUIRE(!pthread_kill(writers[index], SIGUSR1));
        usleep(50);
    }
    stop_writers();
}

static void require_success_of(pid_t child)
{
    int status = -1;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
}

/* The registry is whole, the lock is free, and no vanished reader holds memory back. */
_Noreturn static void be_the_child(void)
{
    alarm(60);
    size_t found = 0;
    for (size_t slot = 0; slot < SLOTS; slot++)
        found += sample_lookup(CODE_BASE + slot * SLOT_BYTES + 20).id != 0;
    REQUIRE(found && listed_count().symbols == found);
    placement place = placement_at(0x100000, LENGTH);
    REQUIRE(!sample_add(1, &place, NULL));
    jitlamp_jit_clear();
    _exit(allocator.blocks != 0);
}

static void *read_until_over(void *argument)
{
    for (size_t slot = 0; !is_over; slot++)
        check_slot(slot % SLOTS);
    return argument;
}

TEST(a_child_forked_under_load_has_a_whole_registry)
{
    pthread_t reader;
    start_writers();
    REQUIRE(!pthread_create(&reader, NULL, read_until_over, NULL));
    for (int round = 0; round < 30; round++) {
        pid_t child = fork();
        if (child == 0)
            be_the_child();
        require_success_of(child);
    }
    stop_writers();
    REQUIRE(!pthread_join(reader, NULL));
}

static void fork_here(void *context, const jitlamp_place *place)
{
    (void)place;
    *(pid_t *)context = fork();
}

TEST(a_visitor_may_fork)
{
    pid_t child = -1;
    model_add(placement_at(0, LENGTH));
    jitlamp_jit_lookup(CODE_BASE, fork_here, &child);
    if (child == 0)
        be_the_child();
    require_success_of(child);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        REGISTRY_TEST(a_visitor_may_fork),
        REGISTRY_TEST(lookups_run_beside_writers),
        REGISTRY_TEST(a_debugger_hears_of_every_thread),
        REGISTRY_TEST(a_signal_handler_can_look_up_inside_a_writer),
        REGISTRY_TEST(a_child_forked_under_load_has_a_whole_registry),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
