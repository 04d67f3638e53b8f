/* <jitlamp/snapshot.h>, on a small file of each format: whole, cut at every byte, and short of
 * memory. */
#include "questions.h"

#include "support/testing.h"

#include <errno.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>
#include <zlib.h>
#include <zstd.h>

/* The allocation that finds this at 1 fails. */
static atomic_long countdown;

#define FAILING(name, parameters, arguments)                                                       \
    void *real_##name parameters __asm__("__real_" #name);                                         \
    void *wrap_##name parameters __asm__("__wrap_" #name);                                         \
    void *wrap_##name parameters                                                                   \
    {                                                                                              \
        return atomic_fetch_sub(&countdown, 1) == 1 ? (errno = ENOMEM, NULL)                       \
                                                    : real_##name arguments;                       \
    }

FAILING(malloc, (size_t size), (size))
FAILING(calloc, (size_t count, size_t size), (count, size))
FAILING(reallocarray, (void *block, size_t count, size_t size), (block, count, size))

typedef struct sample {
    uint8_t bytes[4096];
    size_t size;
} sample;

static sample read_sample(const char *path)
{
    sample read;
    FILE *file = fopen(path, "r");
    REQUIRE(file);
    read.size = fread(read.bytes, 1, sizeof read.bytes, file);
    fclose(file);
    return read;
}

static jitlamp_status open_bytes(const sample *sample, size_t size, jitlamp_snapshot **snapshot,
                                 jitlamp_error *error)
{
    int file = memfd_create("sample", 0);
    assert_int_equal(write(file, sample->bytes, size), size);
    char path[32];
    snprintf(path, sizeof path, "/proc/self/fd/%d", file);
    jitlamp_snapshot_options options = {.size = sizeof options, .threads = 1};
    jitlamp_status status = jitlamp_snapshot_open(path, &options, snapshot, error);
    close(file);
    return status;
}

static jitlamp_snapshot_node node_at(const jitlamp_snapshot *snapshot, uint64_t index)
{
    jitlamp_snapshot_node node = {.size = sizeof node};
    assert_true(jitlamp_snapshot_get_node(snapshot, index, &node));
    return node;
}

static void assert_whole(const jitlamp_snapshot *snapshot)
{
    jitlamp_snapshot_totals totals = {.size = sizeof totals};
    assert_true(jitlamp_snapshot_get_totals(snapshot, &totals));
    assert_true(totals.node_count == 11 && totals.edge_count == 14 && totals.root == 0);
    struct {
        jitlamp_snapshot_totals totals;
        uint64_t more;
    } newer = {{.size = sizeof newer}, 7};
    assert_true(jitlamp_snapshot_get_totals(snapshot, &newer.totals));
    assert_true(newer.totals.size == sizeof totals && newer.more == 7);
    assert_true(totals.total_size == 6380 && totals.class_count == 8);
    jitlamp_snapshot_class row = {.size = sizeof row};
    assert_true(jitlamp_snapshot_get_class(snapshot, 1, &row));
    assert_string_equal(row.name, "{next}");
    assert_true(row.count == 2 && row.shallow_size == 40 && row.retained_size == 5040 &&
                row.distance == 2);
    assert_false(jitlamp_snapshot_get_class(snapshot, totals.class_count, &row));
}

TEST(test_nodes_and_edges)
{
    jitlamp_snapshot *snapshot;
    assert_int_equal(jitlamp_snapshot_open(SAMPLE, NULL, &snapshot, NULL), JITLAMP_OK);
    assert_whole(snapshot);
    jitlamp_snapshot_node value = node_at(snapshot, 8);
    assert_string_equal(value.name, "café 😀\n");
    assert_true(value.id == 17 && value.dominator == 3 && value.distance == 4);
    assert_int_equal(node_at(snapshot, 4).shallow_size, 70);
    assert_string_equal(node_at(snapshot, 6).class_name, "Detached <div>");
    assert_string_equal(node_at(snapshot, 7).name, "Detached Text");
    assert_true(node_at(snapshot, 9).distance == JITLAMP_DISTANCE_NONE);
    assert_int_equal(node_at(snapshot, 0).distance, JITLAMP_DISTANCE_SYSTEM);
    assert_false(jitlamp_snapshot_get_node(snapshot, 11, &value));

    jitlamp_snapshot_edge edge = {.size = sizeof edge};
    assert_true(jitlamp_snapshot_get_edge(snapshot, 1, 3, &edge));
    assert_true(!edge.name && edge.index == 5 && edge.target == 6 && !edge.is_weak);
    assert_true(jitlamp_snapshot_get_edge(snapshot, 1, 4, &edge));
    assert_true(!strcmp(edge.name, "next") && edge.target == 9 && edge.is_weak);
    assert_false(jitlamp_snapshot_get_edge(snapshot, 1, node_at(snapshot, 1).edge_count, &edge));
    edge.size = 0;
    assert_false(jitlamp_snapshot_get_edge(snapshot, 1, 0, &edge));
    jitlamp_snapshot_close(snapshot);
}

static void note_progress(void *context, uint64_t done, uint64_t total)
{
    *(uint64_t *)context = done == total ? total : 0;
}

TEST(test_a_summary_has_classes_and_no_nodes)
{
    uint64_t finished = 0;
    jitlamp_snapshot_options options = {sizeof options, JITLAMP_SNAPSHOT_SUMMARY_ONLY,
                                        note_progress, &finished, 3};
    jitlamp_snapshot *snapshot;
    assert_int_equal(jitlamp_snapshot_open(SAMPLE, &options, &snapshot, NULL), JITLAMP_OK);
    assert_int_equal(finished, read_sample(SAMPLE).size);
    assert_whole(snapshot);
    assert_false(jitlamp_snapshot_get_node(
        snapshot, 0, &(jitlamp_snapshot_node){.size = sizeof(jitlamp_snapshot_node)}));
    jitlamp_snapshot_close(snapshot);
}

TEST(test_bad_arguments)
{
    jitlamp_snapshot *snapshot = NULL;
    jitlamp_snapshot_options unsized = {0};
    assert_int_equal(jitlamp_snapshot_open(SAMPLE, &unsized, &snapshot, NULL),
                     JITLAMP_ERROR_INVALID);
    jitlamp_snapshot_options later = {.size = sizeof later, .flags = (uint64_t)1 << 40};
    assert_int_equal(jitlamp_snapshot_open(SAMPLE, &later, &snapshot, NULL), JITLAMP_ERROR_INVALID);
    assert_int_equal(jitlamp_snapshot_open(NULL, NULL, &snapshot, NULL), JITLAMP_ERROR_INVALID);
    assert_int_equal(jitlamp_snapshot_open(SAMPLE ".absent", NULL, &snapshot, NULL),
                     JITLAMP_ERROR_NOT_FOUND);
    assert_null(snapshot);
    jitlamp_snapshot_close(NULL);
}

static sample as_zstd(const sample *plain)
{
    sample packed;
    packed.size = ZSTD_compress(packed.bytes, sizeof packed.bytes, plain->bytes, plain->size, 1);
    return packed;
}

static sample as_gzip(sample *plain)
{
    sample packed;
    z_stream stream = {.next_in = plain->bytes,
                       .avail_in = (uInt)plain->size,
                       .next_out = packed.bytes,
                       .avail_out = sizeof packed.bytes};
    REQUIRE(deflateInit2(&stream, 1, Z_DEFLATED, 16 + MAX_WBITS, 8, Z_DEFAULT_STRATEGY) == Z_OK);
    REQUIRE(deflate(&stream, Z_FINISH) == Z_STREAM_END && deflateEnd(&stream) == Z_OK);
    packed.size = stream.total_out;
    return packed;
}

TEST(test_a_cut_at_every_byte_is_called_one)
{
    sample plain = read_sample(SAMPLE);
    plain.size--; /* the line end */
    const sample forms[] = {plain, as_gzip(&plain), as_zstd(&plain)};
    for (size_t form = 0; form < sizeof forms / sizeof *forms; form++) {
        jitlamp_snapshot *snapshot = NULL;
        jitlamp_error error;
        /* Less than its magic number does not look compressed. */
        for (size_t size = form ? 4 : 0; size < forms[form].size; size++) {
            char expected[64];
            snprintf(expected, sizeof expected, form ? "is cut short" : "is cut short at byte %zu",
                     size);
            assert_int_equal(open_bytes(&forms[form], size, &snapshot, &error),
                             JITLAMP_ERROR_BAD_FILE);
            assert_non_null(strstr(error.message, size ? expected : "is empty"));
        }
        assert_int_equal(open_bytes(&forms[form], forms[form].size, &snapshot, &error), JITLAMP_OK);
        assert_whole(snapshot);
        jitlamp_snapshot_close(snapshot);
    }
}

TEST(test_each_allocation_may_fail)
{
    sample plain = read_sample(SAMPLE), packed = as_gzip(&plain);
    long failures = 0;
    for (bool has_failed = true; has_failed; failures++) {
        jitlamp_snapshot *snapshot = NULL;
        jitlamp_error error;
        countdown = failures + 1;
        jitlamp_status status = open_bytes(&packed, packed.size, &snapshot, &error);
        bool has_answered = !status && questions_ask(snapshot);
        has_failed = atomic_exchange(&countdown, 0) <= 0;
        assert_true(has_answered || has_failed);
        if (status)
            assert_int_equal(error.status, JITLAMP_ERROR_NO_MEMORY);
        else
            assert_whole(snapshot);
        jitlamp_snapshot_close(snapshot);
    }
    assert_true(failures > 150);
}

/* Each has one Box, and is whole without its last `spare` bytes. */
static const struct {
    const char *path;
    size_t magic_size;
    size_t spare;
    uint64_t box_retains;
} dumps[] = {{DUMPS "/small-4.hprof", sizeof "JAVA PROFILE 1.0.2", 0, 40},
             {DUMPS "/small-8.hprof", sizeof "JAVA PROFILE 1.0.2", 0, 72},
             {DUMPS "/small-ruby.json", sizeof "{\"type\":\"ROOT", 1, 192}};

static uint64_t retained_by(const jitlamp_snapshot *snapshot, const char *class_name)
{
    jitlamp_snapshot_class row = {.size = sizeof row};
    for (uint64_t at = 0; jitlamp_snapshot_get_class(snapshot, at, &row); at++)
        if (!strcmp(row.name, class_name))
            return row.retained_size;
    return 0;
}

/* Only its line ends could end a Ruby dump. */
TEST(test_a_dump_that_is_cut_at_any_byte)
{
    for (size_t at = 0; at < sizeof dumps / sizeof *dumps; at++) {
        sample dump = read_sample(dumps[at].path);
        for (size_t size = dumps[at].magic_size; size < dump.size - dumps[at].spare; size++) {
            if (dumps[at].spare && (dump.bytes[size] == '\n' || dump.bytes[size - 1] == '\n'))
                continue;
            jitlamp_snapshot *snapshot = NULL;
            jitlamp_error error;
            char expected[64];
            snprintf(expected, sizeof expected, "is cut short at byte %zu", size);
            assert_int_equal(open_bytes(&dump, size, &snapshot, &error), JITLAMP_ERROR_BAD_FILE);
            assert_non_null(strstr(error.message, expected));
        }
    }
}

TEST(test_each_allocation_for_a_dump_may_fail)
{
    for (size_t at = 0; at < sizeof dumps / sizeof *dumps; at++) {
        sample plain = read_sample(dumps[at].path), packed = as_gzip(&plain);
        long failures = 0;
        for (bool has_failed = true; has_failed; failures++) {
            jitlamp_snapshot *snapshot = NULL;
            jitlamp_error error;
            countdown = failures + 1;
            jitlamp_status status = open_bytes(&packed, packed.size, &snapshot, &error);
            has_failed = atomic_exchange(&countdown, 0) <= 0;
            if (status)
                assert_true(has_failed && error.status == JITLAMP_ERROR_NO_MEMORY);
            else
                assert_true(retained_by(snapshot, "Box") == dumps[at].box_retains &&
                            questions_ask(snapshot));
            jitlamp_snapshot_close(snapshot);
        }
        assert_true(failures > 50);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_nodes_and_edges),
        cmocka_unit_test(test_a_summary_has_classes_and_no_nodes),
        cmocka_unit_test(test_bad_arguments),
        cmocka_unit_test(test_a_cut_at_every_byte_is_called_one),
        cmocka_unit_test(test_each_allocation_may_fail),
        cmocka_unit_test(test_a_dump_that_is_cut_at_any_byte),
        cmocka_unit_test(test_each_allocation_for_a_dump_may_fail),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
