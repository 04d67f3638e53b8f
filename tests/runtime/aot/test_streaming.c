/* Memory, failures and refusals of <jitlamp/aot.h>. test_linking.py checks what it writes. */
#include "support/described.h"
#include "support/testing.h"

#include <jitlamp/aot.h>

#include <elf.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/resource.h>
#include <unistd.h>

#define OBJECT JITLAMP_AOT_OBJECT
#define DEBUG_OBJECT JITLAMP_AOT_DEBUG_OBJECT
#define DEBUG_FILE JITLAMP_AOT_DEBUG_FILE

static FILE *file;
static jitlamp_aot *aot;
static jitlamp_aot_kind kind;
static jitlamp_error error;
static unsigned releases;

static jitlamp_aot_options options_for(jitlamp_aot_kind wanted)
{
    jitlamp_aot_options options = {
        .size = sizeof options, .kind = wanted, .descriptor = fileno(file)};
    kind = wanted;
    if (kind == DEBUG_FILE) {
        options.build_id = "12345";
        options.build_id_length = 5;
        options.text = (jitlamp_range){4096, 1 << 30};
    }
    return options;
}

static jitlamp_status create(jitlamp_aot_kind wanted)
{
    jitlamp_aot_options options = options_for(wanted);
    return jitlamp_aot_create(&options, &aot, &error);
}

static void destroy(void)
{
    jitlamp_aot_destroy(aot);
    aot = NULL;
    assert_int_equal(allocator.blocks, 0);
}

static const jitlamp_details *run(jitlamp_deferred *self, const jitlamp_range *ranges, size_t count)
{
    (void)self;
    REQUIRE(count == 1 && ranges->length == DESCRIBED_BYTES);
    return &described_details;
}

static void release(jitlamp_deferred *self)
{
    (void)self;
    releases++;
}

/* Every function has a name and a file of its own, and one in `period` the whole description. */
static jitlamp_status add(size_t number, size_t period)
{
    static jitlamp_deferred deferred = {run, release};
    char name[32];
    snprintf(name, sizeof name, "f%07zu", number);
    jitlamp_range range = {kind == DEBUG_FILE ? 4096 + 48 * number : (uintptr_t)described_bytes,
                           DESCRIBED_BYTES};
    jitlamp_function function = described_function(name, &range, 1);
    function.file = name;
    described_strip(&function);
    if (number % period)
        function.line_count = function.type_count = function.scope_count = function.variable_count =
            0;
    else
        function.deferred = &deferred;
    return jitlamp_aot_add(aot, &function, NULL, &error);
}

static size_t count_symbols(void)
{
    Elf64_Ehdr header;
    Elf64_Shdr section = {0};
    assert_int_equal(pread(fileno(file), &header, sizeof header, 0), sizeof header);
    assert_memory_equal(header.e_ident, ELFMAG, SELFMAG);
    for (off_t at = (off_t)header.e_shoff; section.sh_type != SHT_SYMTAB; at += sizeof section)
        assert_int_equal(pread(fileno(file), &section, sizeof section, at), sizeof section);
    return section.sh_size / sizeof(Elf64_Sym) - section.sh_info;
}

static size_t peak_for(jitlamp_aot_kind wanted, size_t count)
{
    allocator_install();
    assert_int_equal(create(wanted), JITLAMP_OK);
    for (size_t number = 0; number < count; number++)
        REQUIRE(add(number, 64) == JITLAMP_OK);
    assert_int_equal(jitlamp_aot_finish(aot, NULL), JITLAMP_OK);
    destroy();
    return allocator.peak_bytes;
}

TEST(a_million_functions_take_the_memory_of_a_thousand)
{
    size_t peak = peak_for(OBJECT, 1000);
    assert_in_range(peak, 1, 512 << 10);
    assert_in_range(peak_for(OBJECT, 1000000), 1, peak + 1024);
    assert_int_equal(count_symbols(), 1000000);
    assert_in_range(peak_for(DEBUG_OBJECT, 100000), 1, peak + 1024);
    assert_in_range(peak_for(DEBUG_FILE, 100000), 1, peak + 1024);
}

static uint64_t digest(void)
{
    uint8_t bytes[4096];
    uint64_t hash = 0;
    ssize_t count;
    for (off_t at = 0; (count = pread(fileno(file), bytes, sizeof bytes, at)) > 0; at += count)
        for (ssize_t index = 0; index < count; index++)
            hash = hash * 1000003 + bytes[index];
    return hash;
}

/* Tries each call again if memory lacked, and returns how often it did. */
static size_t persist(jitlamp_aot_kind wanted)
{
    enum {
        COUNT = 70
    };
    size_t failures = 0;
    releases = 0;
    for (size_t step = 0; step <= COUNT + 1;) {
        jitlamp_status status = !step           ? create(wanted)
                                : step <= COUNT ? add(step, 10)
                                                : jitlamp_aot_finish(aot, &error);
        assert_true(!status || status == JITLAMP_ERROR_NO_MEMORY);
        failures += status != JITLAMP_OK;
        step += !status;
    }
    assert_int_equal(releases, COUNT / 10);
    destroy();
    return failures;
}

TEST(any_allocation_may_fail_and_the_file_is_the_same)
{
    for (jitlamp_aot_kind wanted = OBJECT; wanted <= DEBUG_FILE; wanted++) {
        allocator_install();
        assert_int_equal(persist(wanted), 0);
        uint64_t whole = digest();
        for (size_t nth = 1, calls = allocator.calls; nth <= calls; nth++) {
            require_context("allocation %zu fails", nth);
            allocator_install();
            allocator.fail_from = allocator.fail_through = nth;
            assert_in_range(persist(wanted), 0, 1);
            assert_int_equal(digest(), whole);
        }
    }
}

static void check(jitlamp_status status, jitlamp_status expected, const char *cause)
{
    if (status != expected || !strstr(error.message, cause))
        fail_msg("wanted %d, \"%s\"; got %d, \"%s\"", expected, cause, status, error.message);
}

TEST(a_failed_write_sticks_and_leaves_no_elf_file)
{
    struct rlimit old;
    getrlimit(RLIMIT_FSIZE, &old);
    for (size_t count = 200; count <= 2000; count *= 10) {
        assert_int_equal(create(OBJECT), JITLAMP_OK);
        setrlimit(RLIMIT_FSIZE, &(struct rlimit){200 << 10, old.rlim_max});
        jitlamp_status status = JITLAMP_OK;
        for (size_t number = 0; number < count && !status; number++)
            status = add(number, 1);
        jitlamp_status of_finish = jitlamp_aot_finish(aot, &error);
        setrlimit(RLIMIT_FSIZE, &old);
        assert_true(count == 200 || status == JITLAMP_ERROR_SYSTEM);
        check(of_finish, JITLAMP_ERROR_SYSTEM, "File too large");
        check(add(0, 1), JITLAMP_ERROR_SYSTEM, "cannot write descriptor");
        char magic[SELFMAG] = {0};
        assert_true(pread(fileno(file), magic, sizeof magic, 0) >= 0);
        assert_memory_not_equal(magic, ELFMAG, SELFMAG);
        destroy();
    }
}

#define OPTIONS_REFUSED(wanted, change, cause)                                                     \
    do {                                                                                           \
        jitlamp_aot_options options = options_for(wanted);                                         \
        options.change;                                                                            \
        check(jitlamp_aot_create(&options, &aot, &error), JITLAMP_ERROR_INVALID, cause);           \
    } while (0)

TEST(bad_options)
{
    int read_only = open("/dev/null", O_RDONLY);
    OPTIONS_REFUSED(OBJECT, size = 0, "sizeof(jitlamp_aot_options)");
    /* NOLINTNEXTLINE(clang-analyzer-optin.core.EnumCastOutOfRange) */
    OPTIONS_REFUSED(OBJECT, kind = 0, "kind 0 is unknown");
    OPTIONS_REFUSED(OBJECT, machine = EM_386, "neither x86-64 nor AArch64");
    OPTIONS_REFUSED(OBJECT, descriptor = -1, "O_RDWR");
    OPTIONS_REFUSED(OBJECT, descriptor = read_only, "O_RDWR");
    OPTIONS_REFUSED(OBJECT, build_id_length = 1, "need JITLAMP_AOT_DEBUG_FILE");
    OPTIONS_REFUSED(DEBUG_FILE, build_id = NULL, "build_id");
    OPTIONS_REFUSED(DEBUG_FILE, text.length = 0, "text");
    close(read_only);
    jitlamp_aot_options options = options_for(DEBUG_FILE);
    options.build_id_length = 65;
    check(jitlamp_aot_create(&options, &aot, &error), JITLAMP_ERROR_LIMIT, "the limit is 64");
    options = options_for(OBJECT);
    options.descriptor = open("/dev/null", O_RDWR);
    check(jitlamp_aot_create(&options, &aot, &error), JITLAMP_ERROR_SYSTEM, "cannot empty");
    close(options.descriptor);
    assert_null(aot);
    assert_int_equal(allocator.blocks, 0);
}

static void check_add(const jitlamp_function *function, jitlamp_linkage linkage, const char *cause)
{
    linkage.size = sizeof linkage;
    check(jitlamp_aot_add(aot, function, &linkage, &error), JITLAMP_ERROR_INVALID, cause);
}

#define RELOCATION(...)                                                                            \
    (jitlamp_linkage){.relocations = &(jitlamp_relocation){__VA_ARGS__}, .relocation_count = 1}

TEST(bad_functions_are_refused_and_the_file_goes_on)
{
    jitlamp_range ranges[] = {{(uintptr_t)described_bytes, DESCRIBED_BYTES}, {16, 1}};
    jitlamp_function function = described_function("f", ranges, 1);
    assert_int_equal(create(OBJECT), JITLAMP_OK);
    check_add(&function, (jitlamp_linkage){.symbol = ""}, "a name is empty");
    check_add(&function, (jitlamp_linkage){.alignment = 24}, "no power of two");
    check_add(&function, (jitlamp_linkage){.relocation_count = 1}, "relocations is NULL");
    check_add(&function, RELOCATION(DESCRIBED_BYTES, 1, "g", 0), "outside the function");
    check_add(&function, RELOCATION(0, 0, "g", 0), "no type");
    check_add(&function, RELOCATION(0, 1, NULL, 0), "relocations[0]: a name is missing");
    function.name_length = 2;
    check_add(&function, (jitlamp_linkage){0}, "zero byte");
    function.name_length = 0;
    function.type_count = 1;
    check_add(&function, (jitlamp_linkage){0}, "they run from 1 to 1");
    assert_int_equal(add(0, 1), JITLAMP_OK);
    assert_int_equal(jitlamp_aot_finish(aot, NULL), JITLAMP_OK);
    assert_int_equal(count_symbols(), 1);
    check(add(1, 1), JITLAMP_ERROR_INVALID, "finished");
    check(jitlamp_aot_finish(aot, &error), JITLAMP_ERROR_INVALID, "finished");
    destroy();

    function = described_function("f", ranges, 2);
    assert_int_equal(create(DEBUG_OBJECT), JITLAMP_OK);
    check_add(&function, (jitlamp_linkage){0}, "one range");
    check_add(&function, (jitlamp_linkage){.is_hidden = true}, "only a linkage's symbol");
    destroy();
    assert_int_equal(create(DEBUG_FILE), JITLAMP_OK);
    check_add(&function, (jitlamp_linkage){0}, "no linkage");
    check(jitlamp_aot_add(aot, &function, NULL, &error), JITLAMP_ERROR_INVALID, "outside the text");
    assert_int_equal(add(0, 1), JITLAMP_OK);
    destroy();
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_million_functions_take_the_memory_of_a_thousand),
        cmocka_unit_test(any_allocation_may_fail_and_the_file_is_the_same),
        cmocka_unit_test(a_failed_write_sticks_and_leaves_no_elf_file),
        cmocka_unit_test(bad_options),
        cmocka_unit_test(bad_functions_are_refused_and_the_file_goes_on),
    };
    file = tmpfile();
    REQUIRE(file);
    allocator_install();
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    fclose(file);
    return failures;
}
