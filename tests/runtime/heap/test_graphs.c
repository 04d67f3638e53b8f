/* What the writer writes, against the plain model. test_devtools.py has the outside oracle. */
#include "heap/fixture.h"
#include "support/random.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

#define LEND JITLAMP_HEAP_LEND_WORD
#define OMIT JITLAMP_HEAP_OMIT_STRINGS

static size_t write_and_compare(uint64_t flags)
{
    jitlamp_heap_options options = script_options(&heap, flags);
    if (jitlamp_heap_write(&options, &error))
        fail_msg("%s", error.message);
    assert_int_equal(heap.ends, 1);
    assert_int_equal(allocator.blocks, 0);
    script_require_words_whole(&heap);
    return require_expected(&heap, flags);
}

static size_t occurrences(const char *text)
{
    size_t count = 0;
    for (const char *at = heap.bytes; (at = strstr(at, text)); at++)
        count++;
    return count;
}

static call named(call_kind kind, const char *name, size_t target)
{
    return (call){.kind = kind, .name = {name, name}, .target = &heap.things[target]};
}

TEST(random_heaps_agree_with_the_model)
{
    size_t objects = 0;
    for (uint64_t seed = 1; seed <= 150; seed++) {
        require_context("seed %u", (unsigned)seed);
        script_destroy(&heap);
        script_create_random(&heap, seed % 50 ? seed * seed % 300 + 1 : 7000, seed);
        uint64_t secrecy = seed % 3 ? 0 : OMIT;
        size_t count = write_and_compare(secrecy);
        assert_int_equal(write_and_compare(secrecy | LEND), count);
        objects += count;
    }
    assert_true(objects > 20000);
}

TEST(an_empty_heap_is_a_whole_file)
{
    script_create(&heap, 0, 8);
    assert_int_equal(write_and_compare(0), 0);
    assert_int_equal(write_and_compare(LEND), 0);
}

TEST(a_deep_list_needs_no_stack)
{
    script_create(&heap, 200000, 8);
    for (size_t at = 0; at < heap.count; at++)
        script_add(at ? &heap.things[at - 1] : &heap.roots, named(CALL_FIELD, "next", at));
    assert_int_equal(write_and_compare(0), heap.count);
}

TEST(slots_appear_once_and_their_marks_do_not_outlive_the_object)
{
    create_held(3);
    for (size_t object = 0; object < 3; object++) {
        call known = named(CALL_SLOT, "known", 1);
        known.index = 70 + object;
        script_add(&heap.things[object], known);
        script_add(&heap.things[object], (call){.kind = CALL_SLOT, .index = 5}); /* hidden */
        for (size_t slot = 0; slot < 200; slot++)
            script_add(&heap.things[object],
                       (call){.kind = CALL_SLOT, .index = slot % 100, .target = heap.things});
    }
    write_and_compare(0);
    assert_int_equal(occurrences("\"edge_count\":301,"), 1); /* 1 + 3 + 3 * 99 */
}

TEST(ids_are_stable_only_if_every_object_has_one_that_fits)
{
    create_held(3);
    heap.things[0] = (thing){.kind = JITLAMP_HEAP_GROUP,
                             .name = {"(main thread)", "(main thread)"},
                             .address = heap.things[0].address};
    heap.things[1].id = 1;
    const uint64_t ids[] = {JITLAMP_HEAP_MAX_ID, 0, JITLAMP_HEAP_MAX_ID + 1, (uint64_t)1 << 32 | 2};
    for (size_t at = 0; at < COUNT_OF(ids); at++) {
        heap.things[2].id = ids[at];
        write_and_compare(0);
        assert_int_equal(occurrences("\"stable_ids\":true"), at == 0);
    }
}

TEST(secrets_can_be_left_out)
{
    create_held(2);
    heap.things[0].is_string = true;
    heap.things[0].name = (wording){"hunter2", "hunter2"};
    script_add(&heap.things[1], named(CALL_KEY, "hunter2", 0));
    script_add(&heap.things[1], named(CALL_FIELD, "password", 0));
    script_add(&heap.things[1],
               (call){.kind = CALL_WEAK_ENTRY, .weak_key = heap.things, .target = heap.things});
    write_and_compare(0);
    assert_int_equal(occurrences("hunter2"), 2);
    write_and_compare(OMIT);
    assert_int_equal(occurrences("hunter2"), 0);
    assert_int_equal(occurrences("password"), 1);
}

/* The longest records that there are: every byte takes six. */
TEST(long_names_are_cut_and_those_that_then_agree_are_one_class)
{
    static char given[2][1500], written[1500];
    memset(given, 1, sizeof given);
    given[0][1400] = given[1][1499] = '\0';
    memcpy((char *)memset(written, 1, 1024) + 1024, "\xe2\x80\xa6", 4);
    create_held(60);
    for (size_t at = 0; at < heap.count; at++) {
        thing *thing = &heap.things[at];
        thing->name = (wording){given[at % 2], written};
        thing->is_string = at % 3 == 0;
        script_add(thing, (call){CALL_KEY, .name = thing->name, .target = thing});
        script_add(thing, (call){CALL_FIELD, .name = thing->name, .target = thing});
        script_add(thing, (call){CALL_WEAK_ENTRY, .weak_key = &heap.things[1], .target = thing});
    }
    write_and_compare(0);
}

TEST(keys_that_recur_are_written_once_and_others_take_bounded_memory)
{
    create_held(100000);
    for (size_t at = 0; at < heap.count; at++) {
        script_add(&heap.things[at], named(CALL_KEY, "common", at));
        script_add(&heap.things[at], named(CALL_KEY, script_text(&heap, at), at));
    }
    write_and_compare(0);
    assert_int_equal(occurrences("\"common\""), 1);
    assert_in_range(allocator.peak_bytes, 0, 16 * heap.count);
}

TEST(copies_of_a_text_are_seldom_repeated_and_long_texts_stay_apart)
{
    enum {
        DISTINCT = 700 /* more than fit in the writer's memory */
    };
    static char texts[DISTINCT][1030], longer[1030], cut[1030];
    create_held(20000);
    for (size_t at = 0; at < DISTINCT; at++) {
        size_t length = at ? 1000 + at % 22 : 1021;
        snprintf((char *)memset(texts[at], 'x', length) + length, 4, "%03u", (unsigned)at);
    }
    memcpy(mempcpy(longer, texts[0], 1024), "+", 2);
    memcpy(mempcpy(cut, texts[0], 1024), "\xe2\x80\xa6", 4);
    uint64_t seed = 1;
    for (size_t at = 0; at < heap.count; at++) {
        const char *text = at % 2 ? "the same again" : texts[random_below(&seed, DISTINCT)];
        heap.things[at].is_string = true;
        heap.things[at].name = at % 50 ? (wording){text, text} : (wording){longer, cut};
    }
    write_and_compare(0);
    assert_in_range(occurrences("the same again"), 1, 100);
}

static const char *with_time_zeroed(char *file)
{
    char *time = strstr(file, "\"time\":") + strlen("\"time\":");
    memset(time, '0', strspn(time, "0123456789"));
    return file;
}

TEST(a_path_gets_the_bytes_that_a_sink_gets_and_is_private)
{
    script_create_random(&heap, 3000, 5);
    write_and_compare(0);
    assert_true(heap.length > 300000);
    char *sunk = heap.bytes;
    heap.bytes = NULL;
    jitlamp_heap_options options = options_for_file(0);
    error.status = JITLAMP_ERROR_BUSY;
    assert_int_equal(jitlamp_heap_write(&options, &error), JITLAMP_OK);
    assert_int_equal(error.status, JITLAMP_ERROR_BUSY);
    read_file();
    assert_string_equal(with_time_zeroed(heap.bytes), with_time_zeroed(sunk));
    free(sunk);
    struct stat file;
    assert_int_equal(stat(TARGET, &file), 0);
    assert_int_equal(file.st_mode & 0077, 0);
}

static uintptr_t far_apart[3000];
static size_t descriptions;

static jitlamp_status far_roots(void *context, jitlamp_heap_writer *writer)
{
    (void)context;
    for (size_t at = 0; at < 2 * COUNT_OF(far_apart); at++)
        jitlamp_heap_element(writer, JITLAMP_HEAP_PROPERTY, at,
                             (const void *)far_apart[at % COUNT_OF(far_apart)]);
    return JITLAMP_OK;
}

static jitlamp_status describe_far(void *context, jitlamp_heap_writer *writer, const void *object)
{
    (void)context;
    size_t at = 0;
    while (far_apart[at] != (uintptr_t)object)
        REQUIRE(++at < COUNT_OF(far_apart));
    jitlamp_heap_object(writer, JITLAMP_HEAP_OBJECT, "Far", 8, at + 1);
    descriptions++;
    return JITLAMP_OK;
}

TEST(the_table_takes_any_address_and_reads_none)
{
    uint64_t seed = 1;
    for (size_t at = 0; at < COUNT_OF(far_apart); at++) {
        uintptr_t region = random_below(&seed, 12) << (30 + 10 * (at % 4));
        far_apart[at] = region + (random_below(&seed, 4) << 21) + 1 + at;
    }
    far_apart[0] = UINTPTR_MAX;
    script_create(&heap, 0, 8);
    jitlamp_heap_options options = script_options(&heap, 0);
    options.roots = far_roots;
    options.describe = describe_far;
    assert_int_equal(jitlamp_heap_write(&options, &error), JITLAMP_OK);
    assert_int_equal(occurrences("\"node_count\":3002,\"edge_count\":6001,"), 1);
    assert_int_equal(descriptions, 2 * COUNT_OF(far_apart)); /* none is asked for its edges */
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        HEAP_TEST(random_heaps_agree_with_the_model),
        HEAP_TEST(an_empty_heap_is_a_whole_file),
        HEAP_TEST(a_deep_list_needs_no_stack),
        HEAP_TEST(slots_appear_once_and_their_marks_do_not_outlive_the_object),
        HEAP_TEST(ids_are_stable_only_if_every_object_has_one_that_fits),
        HEAP_TEST(secrets_can_be_left_out),
        HEAP_TEST(long_names_are_cut_and_those_that_then_agree_are_one_class),
        HEAP_TEST(keys_that_recur_are_written_once_and_others_take_bounded_memory),
        HEAP_TEST(copies_of_a_text_are_seldom_repeated_and_long_texts_stay_apart),
        HEAP_TEST(a_path_gets_the_bytes_that_a_sink_gets_and_is_private),
        HEAP_TEST(the_table_takes_any_address_and_reads_none),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
