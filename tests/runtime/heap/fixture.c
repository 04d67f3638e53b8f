#include "heap/fixture.h"

#include <dirent.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

script heap;
jitlamp_error error;

static char directory[32];
static size_t descriptor_count;

static size_t count_entries(const char *path)
{
    DIR *listing = opendir(path);
    REQUIRE(listing);
    size_t count = 0;
    while (readdir(listing))
        count++;
    closedir(listing);
    return count - 2;
}

static void assert_nothing_left(void)
{
    assert_int_equal(allocator.blocks, 0);
    script_require_words_whole(&heap);
    assert_int_equal(count_entries("/proc/self/fd"), descriptor_count);
    assert_int_equal(count_entries(directory), !access(TARGET, F_OK));
}

int fixture_begin(void **state)
{
    (void)state;
    allocator_install();
    snprintf(directory, sizeof directory, "/tmp/jitlamp-test-XXXXXX");
    descriptor_count = count_entries("/proc/self/fd");
    return !mkdtemp(directory) || chdir(directory);
}

int fixture_end(void **state)
{
    (void)state;
    assert_nothing_left();
    script_destroy(&heap);
    unlink(TARGET);
    return chdir("/") || rmdir(directory);
}

void create_held(size_t count)
{
    script_create(&heap, count, 16);
    for (size_t at = 0; at < count; at++)
        script_add(&heap.roots,
                   (call){.kind = CALL_ELEMENT, .index = at, .target = &heap.things[at]});
}

jitlamp_heap_options options_for_file(uint64_t flags)
{
    FILE *old = fopen(TARGET, "w");
    REQUIRE(old);
    fputs("old", old);
    fclose(old);
    jitlamp_heap_options options = script_options(&heap, flags);
    options.sink = NULL;
    options.path = TARGET;
    return options;
}

void read_file(void)
{
    FILE *file = fopen(TARGET, "r");
    REQUIRE(file);
    size_t capacity = 0;
    free(heap.bytes);
    heap.bytes = NULL;
    ssize_t length = getdelim(&heap.bytes, &capacity, '\0', file);
    fclose(file);
    REQUIRE(length > 0);
    heap.length = (size_t)length;
}

void assert_failed(jitlamp_status status, jitlamp_status expected, const char *words)
{
    if (status != expected || error.status != expected || !strstr(error.message, words))
        fail_msg("wanted %d \"%s\", and got %d \"%s\"", expected, words, status, error.message);
    error = (jitlamp_error){0};
    assert_nothing_left();
    assert_int_equal(heap.ends, 0);
    if (!access(TARGET, F_OK)) {
        read_file();
        assert_string_equal(heap.bytes, "old");
    }
}
