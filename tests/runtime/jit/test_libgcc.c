/* Addresses that are used again, by functions of any length and by another JIT. What libgcc finds
 * is compared with a plain model. tests/current runs this on other versions of libgcc too. */
#include "runtime/emit/frames.h"
#include "runtime/jit/libgcc.h"
#include "support/random.h"
#include "support/testing.h"

#include <pthread.h>

enum {
    BASE = 0x10000000,
    ARENA_BYTES = 1 << 17,
    LASTING_STRIDE = 1 << 14,
    LASTING_BYTES = 24,
    PAGE_BYTES = 4096,
    PAGE_COUNT = 96
};

static uint32_t lengths[ARENA_BYTES]; /* of the function that starts at each offset */
static uintptr_t owners[ARENA_BYTES]; /* the start of the function that has each byte, or 0 */
static atomic_bool is_done;

static void configure(uint64_t flags)
{
    REQUIRE(!jitlamp_jit_configure(
        &(jitlamp_jit_options){.size = sizeof(jitlamp_jit_options), .flags = flags}, NULL));
}

static int begin(__attribute__((unused)) void **state)
{
    allocator_install();
    configure(JITLAMP_JIT_UNWINDER);
    memset(lengths, 0, sizeof lengths);
    memset(owners, 0, sizeof owners);
    is_done = false;
    return 0;
}

static int end(__attribute__((unused)) void **state)
{
    jitlamp_jit_clear();
    configure(0);
    return allocator.blocks != 0;
}

static uintptr_t found_for(uintptr_t address)
{
    void *bases[3];
    return libgcc->find(address, bases) ? (uintptr_t)bases[2] : 0;
}

static jitlamp_status add(uintptr_t start, size_t length)
{
    jitlamp_function function = {.size = sizeof function,
                                 .name = "f",
                                 .ranges = &(jitlamp_range){start, length},
                                 .range_count = 1,
                                 .frame = JITLAMP_FRAME_LEAF};
    return jitlamp_jit_add(&function, NULL);
}

static void check_bytes(size_t offset, size_t length, size_t step)
{
    for (size_t at = offset; at < offset + length; at += step)
        assert_int_equal(found_for(BASE + at), owners[at]);
    assert_int_equal(found_for(BASE + offset + length - 1), owners[offset + length - 1]);
}

static void mark(size_t offset, uint32_t length, bool is_live)
{
    lengths[offset] = is_live ? length : 0;
    for (size_t at = offset; at < offset + length; at++)
        owners[at] = is_live ? BASE + offset : 0;
}

/* Adds, moves or removes one function. A move goes a short way, so it often overlaps itself. */
static void change(uint64_t *seed, uint32_t longest, bool may_add)
{
    size_t offset = 32 + random_below(seed, ARENA_BYTES - longest - 64);
    if (!owners[offset]) {
        uint32_t most = 1 + (uint32_t)random_below(seed, longest), length = 1;
        while (length < most && !owners[offset + length])
            length++;
        if (!may_add)
            return;
        assert_int_equal(add(BASE + offset, length), JITLAMP_OK);
        mark(offset, length, true);
        check_bytes(offset, length, 1 + length / 8);
        return;
    }
    offset = owners[offset] - BASE;
    uint32_t length = lengths[offset];
    size_t to = offset + random_below(seed, 33) - 16;
    if (offset % LASTING_STRIDE == 0 && length == LASTING_BYTES)
        return;
    if (!may_add || offset < 16 || to + length > ARENA_BYTES || random_below(seed, 3)) {
        assert_int_equal(jitlamp_jit_remove(BASE + offset, NULL), JITLAMP_OK);
        mark(offset, length, false);
    } else if (!jitlamp_jit_move(BASE + offset, &(jitlamp_range){BASE + to, length}, 1, NULL)) {
        mark(offset, length, false);
        mark(to, length, true);
        check_bytes(to, length, 1 + length / 8);
    }
    check_bytes(offset, length, 1 + length / 8);
}

/* The arena fills, thins out and fills again. */
static void change_many(uint64_t seed, uint32_t longest, size_t turns)
{
    require_context("seed %d, lengths up to %u", (int)seed, longest);
    for (size_t turn = 1; turn <= turns; turn++) {
        change(&seed, longest, 3 * turn / turns != 1);
        for (size_t offset = 0; turn % (turns / 12) == 0 && offset < ARENA_BYTES; offset++)
            if (lengths[offset])
                check_bytes(offset, lengths[offset], lengths[offset]);
    }
}

static void *look_for_lasting(__attribute__((unused)) void *context)
{
    do
        for (uintptr_t start = BASE; start < BASE + ARENA_BYTES; start += LASTING_STRIDE)
            REQUIRE(found_for(start + LASTING_BYTES - 1) == start);
    while (!is_done);
    return NULL;
}

TEST(functions_of_any_length_reuse_addresses_while_other_threads_search)
{
    static const uint32_t longest[] = {16, 200, 2000, 20000, 60};
    pthread_t threads[2];
    for (size_t offset = 0; offset < ARENA_BYTES; offset += LASTING_STRIDE) {
        assert_int_equal(add(BASE + offset, LASTING_BYTES), JITLAMP_OK);
        mark(offset, LASTING_BYTES, true);
    }
    for (size_t at = 0; at < COUNT_OF(threads); at++)
        assert_int_equal(pthread_create(&threads[at], NULL, look_for_lasting, NULL), 0);
    for (size_t round = 0; round < COUNT_OF(longest); round++)
        change_many(round + 1, longest[round], 18000);
    is_done = true;
    for (size_t at = 0; at < COUNT_OF(threads); at++)
        pthread_join(threads[at], NULL);
}

/* A model of the faulty tree, so that the cure is tested whichever libgcc is installed. It has a
 * separator at each multiple of SEPARATOR_STRIDE, and finds no range past the first of them. */
enum {
    SEPARATOR_STRIDE = 256
};

static struct tree_entry {
    const void *key;
    const uint8_t *record;
    uint64_t length;
} tree[ARENA_BYTES];
static size_t second_parts;

typedef struct extent {
    uint64_t start, length;
} extent;

static const uint8_t *record_in(const uint8_t *frames)
{
    bool is_cie = !memcmp(frames + sizeof(uint32_t), &(uint32_t){0}, sizeof(uint32_t));
    return is_cie ? frames + frames_record_size(frames) : frames;
}

static extent extent_of(const uint8_t *record)
{
    extent found;
    memcpy(&found, record + 2 * sizeof(uint32_t), sizeof found);
    return found;
}

static void tree_add(const void *frames, __attribute__((unused)) libgcc_object *object)
{
    extent added = extent_of(record_in(frames));
    for (uint64_t at = 0; at < added.length; at++) {
        assert_null(tree[added.start - BASE + at].key);
        tree[added.start - BASE + at] = (struct tree_entry){frames, NULL, added.length};
    }
    for (uint64_t at = 0; at < added.length && (!at || (added.start + at) % SEPARATOR_STRIDE); at++)
        tree[added.start - BASE + at].record = record_in(frames);
    second_parts += record_in(frames) == frames;
}

static void *tree_remove(const void *frames)
{
    extent removed = extent_of(record_in(frames));
    for (uint64_t at = removed.start - BASE; at < removed.start - BASE + removed.length; at++) {
        assert_ptr_equal(tree[at].key, frames);
        assert_int_equal(tree[at].length, removed.length);
        tree[at] = (struct tree_entry){0};
    }
    return NULL;
}

static const void *tree_find(uintptr_t address, void *bases[3])
{
    const uint8_t *record = tree[address - BASE].record;
    if (!record || address - extent_of(record).start >= extent_of(record).length)
        return NULL;
    bases[2] = (void *)(uintptr_t)extent_of(record).start;
    return record;
}

TEST(a_range_that_straddles_a_separator_is_found_whole)
{
    static const libgcc_calls faulty = {.add = tree_add, .remove = tree_remove, .find = tree_find};
    const libgcc_calls *real = libgcc;
    libgcc = &faulty;
    change_many(1, SEPARATOR_STRIDE, 12000);
    check_bytes(0, ARENA_BYTES, 1);
    jitlamp_jit_clear();
    libgcc = real;
    assert_true(second_parts > 100);
    for (size_t at = 0; at < ARENA_BYTES; at++)
        assert_null(tree[at].key);
}

static atomic_bool is_taken[PAGE_COUNT];

static uintptr_t code_in(size_t page)
{
    return BASE + page * PAGE_BYTES + 64;
}

static void add_foreign(libgcc_placeholder *foreign, uintptr_t start)
{
    *foreign = (libgcc_placeholder){.frames = {12, 0, {1, 0, 1, 1, 0}, 20, 20, start, 32, 0}};
    libgcc->add(&foreign->frames, &foreign->object);
}

/* Takes a free page or gives one back, and looks up a page of its own. A JIT with `foreign` set
 * goes straight to libgcc, and keeps fewer pages. */
static void trade_page(uint64_t *seed, bool *is_mine, libgcc_placeholder *foreign)
{
    size_t page = random_below(seed, PAGE_COUNT), looked_up = random_below(seed, PAGE_COUNT);
    if (is_mine[page]) {
        REQUIRE(found_for(code_in(page) + 31) == code_in(page));
        if (foreign)
            libgcc->remove(&foreign[page].frames);
        else
            REQUIRE(!jitlamp_jit_remove(code_in(page), NULL));
        is_taken[page] = is_mine[page] = false;
    } else if ((!foreign || !random_below(seed, 4)) && !atomic_exchange(&is_taken[page], true)) {
        if (foreign)
            add_foreign(&foreign[page], code_in(page));
        else
            REQUIRE(!add(code_in(page), 32));
        is_mine[page] = true;
    }
    REQUIRE(!is_mine[looked_up] || found_for(code_in(looked_up)) == code_in(looked_up));
}

static libgcc_placeholder foreign_frames[PAGE_COUNT];
static bool is_foreign[PAGE_COUNT];

static void *run_other_jit(__attribute__((unused)) void *context)
{
    for (uint64_t seed = 2; !is_done;)
        trade_page(&seed, is_foreign, foreign_frames);
    return NULL;
}

TEST(another_jit_takes_any_page_that_is_free)
{
    bool is_ours[PAGE_COUNT] = {false};
    uint64_t seed = 1;
    for (size_t turn = 0; turn < 20000; turn++) {
        trade_page(&seed, is_ours, NULL);
        trade_page(&seed, is_foreign, foreign_frames);
    }
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, run_other_jit, NULL), 0);
    for (size_t turn = 0; turn < 100000; turn++)
        trade_page(&seed, is_ours, NULL);
    is_done = true;
    pthread_join(thread, NULL);
    jitlamp_jit_clear();
    for (size_t page = 0; page < PAGE_COUNT; page++) {
        assert_int_equal(found_for(code_in(page)), is_foreign[page] ? code_in(page) : 0);
        if (is_foreign[page])
            libgcc->remove(&foreign_frames[page].frames);
    }
}

#define UNWINDER_TEST(test) cmocka_unit_test_setup_teardown(test, begin, end)

int main(void)
{
    const struct CMUnitTest tests[] = {
        UNWINDER_TEST(a_range_that_straddles_a_separator_is_found_whole),
        UNWINDER_TEST(another_jit_takes_any_page_that_is_free),
        UNWINDER_TEST(functions_of_any_length_reuse_addresses_while_other_threads_search),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
