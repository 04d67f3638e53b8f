/* The C interface as a profiler uses it. The program under study is this one: the compiler says
 * what is true through __LINE__ and the addresses of functions. */
#include <jitlamp/index.h>
#include <jitlamp/symbolize.h>

#include "support/require.h"
#include "tools/symbolize/symbolizer.h"
#include "tools/symbolize/tabulate.h"

#include <ftw.h>
#include <link.h>
#include <pthread.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#define TEST(name) static void name(__attribute__((unused)) void **state)
#define SELF "/proc/self/exe"

enum {
    THREADS = 8,
    ADDRESSES = 3000
};

extern const char etext[];
static char cache[] = "/tmp/jitlamp-test-XXXXXX";
static uintptr_t load_bias;
static uint64_t call_address;
static uint32_t inner_line, outer_line;

static __attribute__((noinline)) void note_caller(uint32_t line)
{
    call_address = (uintptr_t)__builtin_return_address(0) - 1 - load_bias;
    inner_line = line;
}

static inline __attribute__((always_inline)) void inner_function(uint32_t line)
{
    note_caller(__LINE__);
    *(volatile uint32_t *)&outer_line = line;
}

static __attribute__((noinline)) void outer_function(void)
{
    inner_function(__LINE__);
}

static void in_threads(void *(*work)(void *), void *shared)
{
    pthread_t threads[THREADS];
    for (size_t at = 0; at < THREADS; at++)
        assert_int_equal(pthread_create(&threads[at], NULL, work, shared), 0);
    for (size_t at = 0; at < THREADS; at++)
        assert_int_equal(pthread_join(threads[at], NULL), 0);
}

static uint64_t mix(uint64_t digest, const char *string, uint64_t number)
{
    for (; string && *string; string++)
        digest = digest * 31 + (unsigned char)*string;
    return digest * 1000003 + number + 1;
}

static jitlamp_symbolizer *open_symbolizer(void)
{
    jitlamp_symbolizer *symbolizer;
    jitlamp_error error;
    REQUIRE(!jitlamp_symbolizer_open(SELF, NULL, &symbolizer, &error));
    return symbolizer;
}

static jitlamp_index *open_index(const char *directory, uint32_t threads)
{
    jitlamp_index_options options = {
        .size = sizeof options, .cache_directory = directory, .threads = threads};
    jitlamp_index *index;
    jitlamp_error error;
    REQUIRE(!jitlamp_index_open(SELF, &options, &index, &error));
    return index;
}

typedef struct stack {
    jitlamp_source_frame frames[2];
    size_t count;
} stack;

static void keep_frame(void *context, size_t index, const jitlamp_source_frame *frame)
{
    stack *stack = context;
    REQUIRE(frame->size == sizeof *frame && index == 1 && stack->count < COUNT_OF(stack->frames));
    stack->frames[stack->count++] = *frame;
}

TEST(an_inlined_call_gives_two_frames)
{
    outer_function();
    jitlamp_symbolizer *symbolizer = open_symbolizer();
    const uint64_t addresses[] = {UINT64_MAX, call_address};
    stack all = {0}, innermost = {0};
    jitlamp_error error;
    assert_false(jitlamp_symbolize(symbolizer, addresses, 2, 0, keep_frame, &all, &error));
    assert_false(jitlamp_symbolize(symbolizer, addresses, 2, JITLAMP_SYMBOLIZE_INNERMOST,
                                   keep_frame, &innermost, &error));
    assert_int_equal(all.count, 2);
    assert_string_equal(all.frames[0].function, "inner_function");
    assert_string_equal(all.frames[0].file, __FILE__);
    assert_int_equal(all.frames[0].line, inner_line);
    assert_string_equal(all.frames[1].function, "outer_function");
    assert_int_equal(all.frames[1].line, outer_line);
    assert_true(all.frames[0].is_inlined && !all.frames[1].is_inlined);
    assert_int_equal(innermost.count, 1);
    assert_int_equal(innermost.frames[0].line, inner_line);
    jitlamp_symbolizer_close(symbolizer);
}

typedef struct profile {
    jitlamp_symbolizer *symbolizer;
    uint64_t addresses[ADDRESSES];
    uint64_t digests[ADDRESSES];
    unsigned started;
} profile;

static void digest_frame(void *context, size_t index, const jitlamp_source_frame *frame)
{
    uint64_t *digest = (uint64_t *)context + index;
    *digest = mix(mix(*digest, frame->function, frame->line), frame->file, frame->column);
}

/* Half of the threads ask for a batch, and half for one address at a time. */
static void *symbolize_profile(void *context)
{
    profile *profile = context;
    size_t step = __atomic_fetch_add(&profile->started, 1, __ATOMIC_RELAXED) % 2 ? 1 : ADDRESSES;
    uint64_t digests[ADDRESSES] = {0};
    jitlamp_error error;
    for (size_t at = 0; at < ADDRESSES; at += step)
        REQUIRE(!jitlamp_symbolize(profile->symbolizer, profile->addresses + at, step,
                                   JITLAMP_SYMBOLIZE_DEMANGLE, digest_frame, digests + at, &error));
    REQUIRE(!memcmp(digests, profile->digests, sizeof digests));
    return NULL;
}

/* Returns whether the threads needed the DWARF. */
static bool share_a_symbolizer(profile *profile)
{
    profile->symbolizer = open_symbolizer();
    in_threads(symbolize_profile, profile);
    bool has_read_dwarf = profile->symbolizer->program.dwarf;
    jitlamp_symbolizer_close(profile->symbolizer);
    return has_read_dwarf;
}

static void zero_all_but_the_ends(const table_summary *table)
{
    FILE *file = fopen(table->path, "r+");
    REQUIRE(file && !fseek(file, (long)table->bytes / 8, SEEK_SET));
    for (uint64_t left = table->bytes / 4 * 3; left; left--)
        fputc(0, file);
    REQUIRE(!fclose(file));
}

TEST(threads_that_share_a_symbolizer_agree_with_one_thread)
{
    static profile profile;
    uint64_t start = (uintptr_t)outer_function - load_bias, end = (uintptr_t)etext - load_bias;
    for (uint64_t at = 0; at < ADDRESSES; at++)
        profile.addresses[at] = start + at * 2654435761U % (end - start);
    jitlamp_symbolizer *alone = open_symbolizer();
    jitlamp_error error;
    assert_false(jitlamp_symbolize(alone, profile.addresses, ADDRESSES, JITLAMP_SYMBOLIZE_DEMANGLE,
                                   digest_frame, profile.digests, &error));
    jitlamp_symbolizer_close(alone);
    assert_true(profile.digests[0]);
    assert_true(share_a_symbolizer(&profile));
    table_summary table;
    assert_false(tabulate(SELF, NULL, 0, &table, &error));
    assert_false(share_a_symbolizer(&profile));
    zero_all_but_the_ends(&table);
    assert_true(share_a_symbolizer(&profile));
    assert_false(share_a_symbolizer(&profile)); /* Closing has built the table again. */
    assert_false(remove(table.path));
    free(table.path);
}

static bool digest_symbol(void *context, const jitlamp_symbol *symbol)
{
    uint64_t *digest = context;
    *digest = mix(mix(*digest, symbol->name, symbol->address), symbol->file, symbol->line);
    return true;
}

static uint64_t digest_index(jitlamp_index *index)
{
    const char *const names[] = {[JITLAMP_MATCH_NAME] = "cursor_left",
                                 [JITLAMP_MATCH_GLOB] = "jitlamp_*",
                                 [JITLAMP_MATCH_REGEX] = "_(open|close)$"};
    uint64_t digest = 0;
    for (size_t match = 0; match < COUNT_OF(names); match++) {
        uint64_t before = digest;
        jitlamp_error error;
        REQUIRE(!jitlamp_index_lookup(index, names[match], (jitlamp_match_kind)match, digest_symbol,
                                      &digest, &error));
        REQUIRE(digest != before);
    }
    return digest;
}

typedef struct inquiry {
    jitlamp_index *index; /* or NULL, for each thread to open its own */
    uint64_t digest;
} inquiry;

static void *inquire(void *context)
{
    const inquiry *inquiry = context;
    jitlamp_index *own = inquiry->index ? NULL : open_index(cache, 2);
    REQUIRE(digest_index(own ? own : inquiry->index) == inquiry->digest);
    jitlamp_index_close(own);
    return NULL;
}

TEST(threads_may_race_to_fill_the_cache_and_may_share_an_index)
{
    jitlamp_index *alone = open_index("", 1);
    inquiry inquiry = {NULL, digest_index(alone)};
    jitlamp_index_close(alone);
    in_threads(inquire, &inquiry);
    const char *const directories[] = {cache, ""};
    for (size_t at = 0; at < COUNT_OF(directories); at++) {
        inquiry.index = open_index(directories[at], 4);
        in_threads(inquire, &inquiry);
        jitlamp_index_close(inquiry.index);
    }
}

static bool keep_symbol(void *context, const jitlamp_symbol *symbol)
{
    jitlamp_symbol *kept = context;
    REQUIRE(!kept->name && symbol->size == sizeof *symbol);
    *kept = *symbol;
    return false;
}

static jitlamp_symbol first_match(jitlamp_index *index, const char *pattern)
{
    jitlamp_symbol symbol = {0};
    jitlamp_error error;
    REQUIRE(
        !jitlamp_index_lookup(index, pattern, JITLAMP_MATCH_GLOB, keep_symbol, &symbol, &error));
    return symbol;
}

TEST(a_lookup_gives_kinds_and_addresses_until_it_is_stopped)
{
    outer_function();
    jitlamp_index *index = open_index("", 0);
    assert_int_equal(first_match(index, "in_threads_not").line, 0);
    assert_int_equal(first_match(index, "keep_symbol").address, (uintptr_t)keep_symbol - load_bias);
    assert_int_equal(first_match(index, "inner_function").kind, JITLAMP_SYMBOL_INLINED);
    assert_int_equal(first_match(index, "inner_function").call_line, outer_line);
    assert_int_equal(first_match(index, "outer_line").address, (uintptr_t)&outer_line - load_bias);
    assert_int_equal(first_match(index, "inquiry").kind, JITLAMP_SYMBOL_TYPE);
    assert_non_null(first_match(index, "*").name);
    jitlamp_index_close(index);
}

static void keep_progress(void *context, uint64_t done, uint64_t total)
{
    uint64_t *last = context;
    REQUIRE(done >= last[0] && done <= total);
    last[0] = done;
    last[1] = total;
}

TEST(progress_rises_to_its_total)
{
    uint64_t last[2] = {0};
    jitlamp_index_options options = {sizeof options, NULL, "", keep_progress, last, 3};
    jitlamp_index *index;
    jitlamp_error error;
    assert_false(jitlamp_index_open(SELF, &options, &index, &error));
    assert_true(last[0] && last[0] == last[1]);
    jitlamp_index_close(index);
}

TEST(refusals_name_their_cause)
{
    jitlamp_symbolizer *symbolizer;
    jitlamp_index *index;
    jitlamp_error error;
    assert_int_equal(jitlamp_symbolizer_open("/no/file", NULL, &symbolizer, &error),
                     JITLAMP_ERROR_NOT_FOUND);
    assert_non_null(strstr(error.message, "/no/file"));
    assert_int_equal(jitlamp_index_open(__FILE__, NULL, &index, NULL), JITLAMP_ERROR_BAD_FILE);
    assert_true(jitlamp_index_open(SELF, &(jitlamp_index_options){0}, &index, &error));
    assert_non_null(strstr(error.message, "size"));
    index = open_index("", 1);
    assert_true(jitlamp_index_lookup(index, "(", JITLAMP_MATCH_REGEX, keep_symbol, NULL, &error));
    jitlamp_index_close(index);
    jitlamp_symbolizer_close(NULL);
}

static int take_load_bias(struct dl_phdr_info *program, size_t size, void *context)
{
    (void)size, (void)context;
    load_bias = program->dlpi_addr;
    return 1;
}

static int remove_path(const char *path, const struct stat *status, int kind, struct FTW *walk)
{
    (void)status, (void)kind, (void)walk;
    return remove(path);
}

int main(void)
{
    REQUIRE(mkdtemp(cache) && !setenv("XDG_CACHE_HOME", cache, 1) && !unsetenv("DEBUGINFOD_URLS"));
    dl_iterate_phdr(take_load_bias, NULL);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_inlined_call_gives_two_frames),
        cmocka_unit_test(threads_that_share_a_symbolizer_agree_with_one_thread),
        cmocka_unit_test(threads_may_race_to_fill_the_cache_and_may_share_an_index),
        cmocka_unit_test(a_lookup_gives_kinds_and_addresses_until_it_is_stopped),
        cmocka_unit_test(progress_rises_to_its_total),
        cmocka_unit_test(refusals_name_their_cause),
    };
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    REQUIRE(!nftw(cache, remove_path, 8, FTW_DEPTH | FTW_PHYS));
    return failures;
}
