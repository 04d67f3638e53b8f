/* Whatever stops a snapshot, the heap and the old file are as they were, and the cause is named. */
#include "heap/fixture.h"
#include "support/random.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#define LEND JITLAMP_HEAP_LEND_WORD
#define INVALID JITLAMP_ERROR_INVALID
#define FOR_BOTH_MARKS(flags) for (uint64_t flags = 0; (flags) <= LEND; (flags) += LEND)

static jitlamp_heap_options options;
static jitlamp_heap_options scripted;
static size_t calls;
static size_t fatal_call;

static jitlamp_status attempt(void)
{
    calls = 0;
    jitlamp_status status = jitlamp_heap_write(&options, &error);
    int cause = errno;
    if (status == JITLAMP_ERROR_SYSTEM)
        assert_non_null(strstr(error.message, strerror(cause)));
    return status;
}

/* Makes each call in turn the fatal one. Returns how many there were. */
static size_t sweep(jitlamp_status expected, const char *words)
{
    jitlamp_status status;
    for (fatal_call = 1; (status = attempt()); fatal_call++) {
        assert_int_equal(calls, fatal_call);
        assert_failed(status, expected, words);
    }
    assert_int_equal(calls, fatal_call - 1);
    fatal_call = 0;
    if (options.path)
        read_file();
    require_expected(&heap, options.flags);
    return calls;
}

TEST(each_allocation_may_fail)
{
    script_create_random(&heap, 6000, 8);
    FOR_BOTH_MARKS(flags)
    {
        options = options_for_file(flags);
        size_t failing = 1;
        for (;; failing++) {
            allocator.calls = 0;
            allocator.fail_from = allocator.fail_through = failing;
            jitlamp_status status = attempt();
            if (allocator.calls < failing)
                break;
            assert_failed(status, JITLAMP_ERROR_NO_MEMORY, "out of memory");
        }
        assert_true(failing > 25);
        read_file();
        require_expected(&heap, flags);
    }
}

static jitlamp_status describe_with_location(void *vm, jitlamp_heap_writer *writer,
                                             const void *object)
{
    char file[32];
    snprintf(file, sizeof file, "%u.c", (unsigned)((uintptr_t)object % 997));
    jitlamp_heap_location(writer, file, 1);
    return scripted.describe(vm, writer, object);
}

TEST(each_allocation_for_scripts_may_fail)
{
    script_create_random(&heap, 1000, 8);
    options = scripted = options_for_file(0);
    options.describe = describe_with_location;
    for (size_t failing = 1;; failing++) {
        allocator.calls = 0;
        allocator.fail_from = allocator.fail_through = failing;
        jitlamp_status status = attempt();
        if (allocator.calls < failing) {
            assert_int_equal(status, JITLAMP_OK);
            break;
        }
        assert_failed(status, JITLAMP_ERROR_NO_MEMORY, "out of memory");
    }
}

static bool follow(void *context, uint64_t done, uint64_t total)
{
    static uint64_t last_done, last_total;
    assert_ptr_equal(context, &heap);
    if (calls++) {
        assert_true(done > last_done || done == total);
        assert_true(total == last_total || !last_total);
        assert_true(last_done < last_total || !last_total);
        assert_true(done - last_done < 20000 || done == total);
    }
    assert_true(done <= total || !total);
    last_done = done;
    last_total = total;
    return calls != fatal_call;
}

TEST(each_report_of_progress_may_cancel)
{
    script_create_random(&heap, 6000, 8);
    for (size_t at = 0; at < 50000; at++)
        script_add(&heap.roots, (call){CALL_ELEMENT, .index = at, .target = heap.things});
    FOR_BOTH_MARKS(flags)
    {
        options = options_for_file(flags);
        options.progress = follow;
        assert_true(sweep(JITLAMP_ERROR_CANCELLED, "cancelled") > 10);
    }
}

static jitlamp_status describe_or_fail(void *vm, jitlamp_heap_writer *writer, const void *object)
{
    scripted.describe(vm, writer, object);
    return ++calls == fatal_call ? JITLAMP_ERROR_BUSY : JITLAMP_OK;
}

static jitlamp_status roots_or_fail(void *vm, jitlamp_heap_writer *writer)
{
    scripted.roots(vm, writer);
    return ++calls == fatal_call ? JITLAMP_ERROR_BUSY : JITLAMP_OK;
}

TEST(each_call_of_the_host_may_fail)
{
    script_create_random(&heap, 60, 3);
    FOR_BOTH_MARKS(flags)
    {
        options = scripted = options_for_file(flags);
        options.describe = describe_or_fail;
        options.roots = roots_or_fail;
        assert_true(sweep(JITLAMP_ERROR_BUSY, " failed") > 100);
    }
}

static int sink_or_fail(void *context, const void *bytes, size_t count)
{
    if (!calls)
        heap.length = 0;
    return ++calls == fatal_call ? EPIPE : scripted.sink(context, bytes, count);
}

TEST(each_call_of_the_sink_may_fail)
{
    script_create_random(&heap, 6000, 8);
    options = scripted = script_options(&heap, LEND);
    options.sink = sink_or_fail;
    assert_true(sweep(JITLAMP_ERROR_SYSTEM, "sink failed: Broken pipe") > 5);
}

/* The disk, when it is on trial: every write is interrupted once, and is then short. */
static bool is_disk_poor;

ssize_t real_writev(int file, const struct iovec *parts, int count) __asm__("__real_writev");
ssize_t wrap_writev(int file, const struct iovec *parts, int count) __asm__("__wrap_writev");

ssize_t wrap_writev(int file, const struct iovec *parts, int count)
{
    static bool was_interrupted;
    if (!is_disk_poor)
        return real_writev(file, parts, count);
    was_interrupted = !was_interrupted;
    errno = was_interrupted ? EINTR : ENOSPC;
    if (was_interrupted || ++calls == fatal_call)
        return -1;
    return write(file, parts->iov_base, parts->iov_len < 100000 ? parts->iov_len : 100000);
}

TEST(the_disk_may_fill_at_each_write)
{
    script_create_random(&heap, 6000, 8);
    options = options_for_file(LEND);
    is_disk_poor = true;
    assert_true(sweep(JITLAMP_ERROR_SYSTEM, "\"" TARGET "\": No space left on device") > 10);
    is_disk_poor = false;
}

TEST(the_kernel_may_refuse_the_file_its_size)
{
    create_held(1000);
    options = options_for_file(LEND);
    struct rlimit limit;
    getrlimit(RLIMIT_FSIZE, &limit);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){5000, limit.rlim_max});
    jitlamp_status status = attempt();
    setrlimit(RLIMIT_FSIZE, &limit);
    assert_failed(status, JITLAMP_ERROR_SYSTEM, "File too large");
}

static void assert_path_refused(const char *path, jitlamp_status status, const char *words)
{
    options.path = path;
    jitlamp_status result = attempt();
    unlink("special");
    assert_failed(result, status, words);
}

TEST(a_bad_path_is_named_and_nothing_but_a_file_is_replaced)
{
    static char too_long[PATH_MAX + 10];
    create_held(1);
    options = options_for_file(0);
    assert_path_refused("no/such\n", JITLAMP_ERROR_SYSTEM, "\"no/such\\x0a\": No such file");
    assert_path_refused("", JITLAMP_ERROR_SYSTEM, "No such file");
    assert_path_refused("./", JITLAMP_ERROR_SYSTEM, "Is a directory");
    assert_path_refused(TARGET "/in", JITLAMP_ERROR_SYSTEM, "Not a directory");
    assert_path_refused(memset(too_long, 'x', NAME_MAX + 1), JITLAMP_ERROR_SYSTEM, "too long");
    assert_path_refused(memset(too_long, '/', PATH_MAX + 1), JITLAMP_ERROR_SYSTEM, "too long");
    assert_path_refused(".", INVALID, "not a regular file");
    assert_int_equal(mkfifo("special", 0600), 0);
    assert_path_refused("special", INVALID, "not a regular file");
    assert_int_equal(symlink(TARGET, "special"), 0);
    assert_path_refused("special", INVALID, "not a regular file");
}

TEST(bad_options_are_refused)
{
    create_held(1);
    const jitlamp_heap_options good = options_for_file(0);
    assert_failed(jitlamp_heap_write(NULL, &error), INVALID, "NULL");
    assert_int_equal(jitlamp_heap_write(NULL, NULL), INVALID);
    options = good, options.size = 8;
    assert_failed(attempt(), INVALID, "sizeof(jitlamp_heap_options)");
    options = good, options.flags = 64;
    assert_failed(attempt(), INVALID, "0x40");
    options = good, options.roots = NULL;
    assert_failed(attempt(), INVALID, "roots");
    options = good, options.describe = NULL;
    assert_failed(attempt(), INVALID, "describe");
    options = good, options.path = NULL;
    assert_failed(attempt(), INVALID, "either a path or a sink");
    options = good, options.sink = sink_or_fail;
    assert_failed(attempt(), INVALID, "either a path or a sink");
    options = good, options.word_offset = 4;
    assert_failed(attempt(), INVALID, "JITLAMP_HEAP_LEND_WORD");
}

static jitlamp_status describe_often(void *vm, jitlamp_heap_writer *writer, const void *object)
{
    for (size_t at = 0; at < fatal_call; at++)
        scripted.describe(vm, writer, object);
    return JITLAMP_OK;
}

static jitlamp_status roots_as_object(void *vm, jitlamp_heap_writer *writer)
{
    return scripted.describe(vm, writer, heap.things->address);
}

TEST(bad_descriptions_are_refused)
{
    create_held(2);
    options = scripted = options_for_file(LEND);
    thing *thing = &heap.things[1];
    const struct thing good = *thing;
    thing->kind = (jitlamp_heap_kind)(JITLAMP_HEAP_GROUP + heap.count);
    assert_failed(attempt(), INVALID, "an unknown kind");
    *thing = good, thing->name.given = NULL;
    assert_failed(attempt(), INVALID, "a NULL name");
    thing->is_string = true;
    assert_failed(attempt(), INVALID, "NULL for its text");
    *thing = good, thing->bytes = (size_t)-8;
    assert_failed(attempt(), JITLAMP_ERROR_LIMIT, "over 2^48 bytes");
    *thing = good;

    options.describe = describe_often;
    fatal_call = 2;
    assert_failed(attempt(), INVALID, "made 2 calls");
    fatal_call = 0;
    assert_failed(attempt(), INVALID, "made 0 calls");
    options = scripted, options.roots = roots_as_object;
    assert_failed(attempt(), INVALID, "only references");

    options = scripted;
    heap.roots.calls->kind = CALL_FIELD;
    assert_failed(attempt(), INVALID, "the roots have a field with a NULL name");
    heap.roots.calls->kind = CALL_KEY;
    assert_failed(attempt(), INVALID, "NULL for its text");
    heap.roots.calls->edge = (jitlamp_heap_edge_kind)(JITLAMP_HEAP_WEAK + heap.count);
    assert_failed(attempt(), INVALID, "a reference of an unknown kind");
}

static jitlamp_status roots_and_move(void *vm, jitlamp_heap_writer *writer)
{
    bool has_moved = ++calls >= fatal_call;
    heap.things[0].call_count = !has_moved;
    heap.things[1].call_count = has_moved;
    return scripted.roots(vm, writer);
}

/* Every total is the same, and yet the file would give the reference to the wrong object. */
TEST(a_reference_that_moves_between_passes_is_noticed)
{
    create_held(2);
    for (size_t at = 0; at < heap.count; at++)
        script_add(&heap.things[at], (call){CALL_ELEMENT, .target = heap.things});
    options = scripted = options_for_file(0);
    options.roots = roots_and_move;
    for (fatal_call = 2; fatal_call <= 3; fatal_call++)
        assert_failed(attempt(), INVALID, "the heap changed");
}

static uint64_t change_seed;

/* At the fatal call, one object becomes another. */
static jitlamp_status describe_and_change(void *vm, jitlamp_heap_writer *writer, const void *object)
{
    if (++calls == fatal_call) {
        thing *changed = &heap.things[random_below(&change_seed, heap.count)];
        thing *other = &heap.things[random_below(&change_seed, heap.count)];
        thing before = *changed;
        changed->calls = other->calls, changed->call_count = other->call_count;
        changed->is_string = other->is_string, changed->bytes = other->bytes;
        changed->name = other->name;
        other->calls = before.calls, other->call_count = before.call_count;
    }
    return scripted.describe(vm, writer, object);
}

TEST(a_heap_that_changes_is_refused_or_gives_a_sound_file)
{
    size_t refusals = 0;
    for (uint64_t seed = 1; seed <= 1500; seed++) {
        require_context("seed %u", (unsigned)seed);
        script_destroy(&heap);
        script_create_random(&heap, 20, seed);
        options = scripted = script_options(&heap, seed % 2 ? LEND : 0);
        options.describe = describe_and_change;
        change_seed = seed;
        fatal_call = 1 + random_below(&change_seed, 90);
        jitlamp_status status = attempt();
        if (status)
            assert_failed(status, INVALID, "the heap changed");
        else
            require_sound(&heap);
        refusals += status != JITLAMP_OK;
    }
    assert_true(refusals > 500);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        HEAP_TEST(each_allocation_may_fail),
        HEAP_TEST(each_allocation_for_scripts_may_fail),
        HEAP_TEST(each_report_of_progress_may_cancel),
        HEAP_TEST(each_call_of_the_host_may_fail),
        HEAP_TEST(each_call_of_the_sink_may_fail),
        HEAP_TEST(the_disk_may_fill_at_each_write),
        HEAP_TEST(the_kernel_may_refuse_the_file_its_size),
        HEAP_TEST(a_bad_path_is_named_and_nothing_but_a_file_is_replaced),
        HEAP_TEST(bad_options_are_refused),
        HEAP_TEST(bad_descriptions_are_refused),
        HEAP_TEST(a_reference_that_moves_between_passes_is_noticed),
        HEAP_TEST(a_heap_that_changes_is_refused_or_gives_a_sound_file),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
