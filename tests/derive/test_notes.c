/* A host hears of what deferred deriving declined, and loses nothing that it gave. The linker sends
 * calloc and realloc here, to make them fail.
 */
#include "support/listed.h"

#include <jitlamp/derive.h>
#include <jitlamp/jit.h>

#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include <cmocka.h>

/* push rax; jmp rax; pop rax; ret */
static const uint8_t declined[] = {0x50, 0xff, 0xe0, 0x58, 0xc3};
/* push rax; and edi, 1; lea rcx, table; movsxd rax, [rcx+rdi*4]; add rax, rcx; jmp rax;
 * table: two entries; pop rax; ret */
static const uint8_t whole[] = {0x50, 0x83, 0xe7, 1, 0x48, 0x8d, 0x0d, 9,    0,    0,
                                0,    0x48, 0x63, 4, 0xb9, 0x48, 1,    0xc8, 0xff, 0xe0,
                                8,    0,    0,    0, 8,    0,    0,    0,    0x58, 0xc3};

typedef struct heard {
    size_t count;
    uint64_t address;
    jitlamp_note note;
} heard;

static size_t allocations_left = SIZE_MAX;

void *real_calloc(size_t count, size_t size) __asm__("__real_calloc");
void *failing_calloc(size_t count, size_t size) __asm__("__wrap_calloc");

void *failing_calloc(size_t count, size_t size)
{
    return allocations_left-- ? real_calloc(count, size) : NULL;
}

void *real_realloc(void *block, size_t size) __asm__("__real_realloc");
void *failing_realloc(void *block, size_t size) __asm__("__wrap_realloc");

void *failing_realloc(void *block, size_t size)
{
    return allocations_left-- ? real_realloc(block, size) : NULL;
}

static void on_note(void *context, uint64_t address, const jitlamp_note *note)
{
    heard *heard = context;
    *heard = (struct heard){heard->count + 1, address, *note};
}

static void add(jitlamp_range range, size_t struct_size, heard *heard)
{
    jitlamp_machine_code code = {.size = struct_size,
                                 .ranges = &range,
                                 .range_count = 1,
                                 .on_note = on_note,
                                 .context = heard};
    jitlamp_function function = {
        .size = sizeof function, .name = "function", .ranges = &range, .range_count = 1};
    assert_int_equal(jitlamp_derive_later(&code, &function.deferred, NULL), JITLAMP_OK);
    assert_int_equal(jitlamp_jit_add(&function, NULL), JITLAMP_OK);
}

static void flush_and_clear(void)
{
    assert_int_equal(jitlamp_jit_flush(JITLAMP_FLUSH_NEW, NULL), JITLAMP_OK);
    assert_int_equal(jitlamp_jit_flush(JITLAMP_FLUSH_NEW, NULL), JITLAMP_OK);
    jitlamp_jit_clear();
}

#define RANGE_OF(bytes) ((jitlamp_range){(uintptr_t)(bytes), sizeof(bytes)})

static void a_flush_tells_once_of_what_is_declined(void **state)
{
    (void)state;
    heard heard = {0};
    add(RANGE_OF(declined), sizeof(jitlamp_machine_code), &heard);
    add(RANGE_OF(whole), sizeof(jitlamp_machine_code), &heard);
    assert_int_equal(heard.count, 0);
    flush_and_clear();
    assert_int_equal(heard.count, 1);
    assert_int_equal(heard.address, (uintptr_t)declined);
    assert_int_equal(heard.note.kind, JITLAMP_NOTE_NO_FRAME);
    assert_int_equal(heard.note.start, 3);
    assert_int_equal(heard.note.end, 5);
    assert_string_equal(heard.note.reason, "no known path leads here");
}

static void nothing_is_told_of_a_removed_function_or_to_an_older_host(void **state)
{
    (void)state;
    heard heard = {0};
    add(RANGE_OF(declined), sizeof(jitlamp_machine_code), &heard);
    assert_int_equal(jitlamp_jit_remove((uintptr_t)declined, NULL), JITLAMP_OK);
    add(RANGE_OF(declined), offsetof(jitlamp_machine_code, on_note), &heard);
    flush_and_clear();
    assert_int_equal(heard.count, 0);
}

static void a_lack_of_memory_is_told_as_a_note(void **state)
{
    (void)state;
    size_t failures = 0;
    for (heard heard = {.count = 1}; heard.count; failures += heard.count) {
        heard.count = 0;
        jitlamp_range range = RANGE_OF(whole);
        jitlamp_machine_code code = {.size = sizeof code,
                                     .ranges = &range,
                                     .range_count = 1,
                                     .on_note = on_note,
                                     .context = &heard};
        jitlamp_deferred *work;
        assert_int_equal(jitlamp_derive_later(&code, &work, NULL), JITLAMP_OK);
        allocations_left = failures;
        bool has_result = work->run(work, &range, 1) != NULL;
        allocations_left = SIZE_MAX;
        work->release(work);
        assert_int_equal(heard.count, !has_result);
        assert_int_equal(heard.note.end, sizeof whole);
        assert_string_equal(heard.note.reason, "memory ran out");
    }
    assert_true(failures > 5);
}

static void a_location_that_the_host_gave_stays_beside_the_derived(void **state)
{
    (void)state;
    const int64_t given = 0x1122334455667788, derived = 0x2233445566778899;
    jitlamp_range range = RANGE_OF(whole);
    jitlamp_machine_code code = {
        .size = sizeof code,
        .ranges = &range,
        .range_count = 1,
        .variable_count = 2,
        .bindings =
            &(jitlamp_binding){.variable = 1, .kind = JITLAMP_BIND_CONSTANT, .value = derived},
        .binding_count = 1};
    jitlamp_function function = {
        .size = sizeof function,
        .name = "function",
        .ranges = &range,
        .range_count = 1,
        .types = &(jitlamp_type){.kind = JITLAMP_TYPE_SIGNED, .name = "long", .byte_size = 8},
        .type_count = 1,
        .variables =
            (jitlamp_variable[]){{.name = "given", .type = 1}, {.name = "derived", .type = 1}},
        .variable_count = 2,
        .locations = &(jitlamp_location){0, 0, 4, JITLAMP_LOCATION_CONSTANT, 0, given},
        .location_count = 1};
    assert_int_equal(jitlamp_derive_later(&code, &function.deferred, NULL), JITLAMP_OK);
    assert_int_equal(jitlamp_jit_add(&function, NULL), JITLAMP_OK);
    assert_int_equal(jitlamp_jit_flush(JITLAMP_FLUSH_SAFE, NULL), JITLAMP_OK);
    const jit_code_entry *entry = listed_first()->next_entry;
    assert_non_null(memmem(entry->symfile_addr, entry->symfile_size, &given, sizeof given));
    assert_non_null(memmem(entry->symfile_addr, entry->symfile_size, &derived, sizeof derived));
    jitlamp_jit_clear();
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_flush_tells_once_of_what_is_declined),
        cmocka_unit_test(nothing_is_told_of_a_removed_function_or_to_an_older_host),
        cmocka_unit_test(a_location_that_the_host_gave_stays_beside_the_derived),
        cmocka_unit_test(a_lack_of_memory_is_told_as_a_note)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
