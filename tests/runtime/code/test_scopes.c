/* Types, scopes, variables and locations: what is refused, the limits, and what they cost. */
#include "support/allocator.h"
#include "support/described.h"
#include "support/listed.h"
#include "support/testing.h"

#include <stdlib.h>

#define ROWS(type, field, count, ...)                                                              \
    .field = (type[]){__VA_ARGS__}, .count = sizeof((type[]){__VA_ARGS__}) / sizeof(type)
#define TYPES(...) ROWS(jitlamp_type, types, type_count, __VA_ARGS__)
#define MEMBERS(...) ROWS(jitlamp_member, members, member_count, __VA_ARGS__)
#define ENUMERATORS(...) ROWS(jitlamp_enumerator, enumerators, enumerator_count, __VA_ARGS__)
#define SCOPES(...) ROWS(jitlamp_scope, scopes, scope_count, __VA_ARGS__)
#define STRETCHES(...) ROWS(jitlamp_stretch, stretches, stretch_count, __VA_ARGS__)
#define VARIABLES(...) ROWS(jitlamp_variable, variables, variable_count, __VA_ARGS__)
#define LOCATIONS(...) ROWS(jitlamp_location, locations, location_count, __VA_ARGS__)
#define TYPE(kind_, size, ...) {.kind = JITLAMP_TYPE_##kind_, .byte_size = (size), __VA_ARGS__}
#define INT TYPE(SIGNED, 4, .name = "int")
#define VARIABLE(type_, ...) {.name = "v", .type = (type_), __VA_ARGS__}
#define AT(kind) JITLAMP_LOCATION_##kind

static jitlamp_error error;

static jitlamp_status add(size_t slot, jitlamp_function function)
{
    function.size = sizeof function;
    function.name = "f";
    function.ranges = &(jitlamp_range){CODE_BASE + slot * 4096, 4096};
    function.range_count = 1;
    return jitlamp_jit_add(&function, &error);
}

static void check_refusal(jitlamp_status expected, const char *cause, jitlamp_function function)
{
    jitlamp_status status = add(0, function);
    if (status != expected || !strstr(error.message, cause))
        fail_msg("wanted %d, \"%s\"; got %d, \"%s\"", expected, cause, status, error.message);
    assert_false(jitlamp_jit_lookup(CODE_BASE, NULL, NULL));
    assert_int_equal(allocator.blocks, 0);
}

#define REFUSED(cause, ...)                                                                        \
    check_refusal(JITLAMP_ERROR_INVALID, cause, (jitlamp_function){__VA_ARGS__})
#define TOO_MUCH(cause, ...)                                                                       \
    check_refusal(JITLAMP_ERROR_LIMIT, cause, (jitlamp_function){__VA_ARGS__})
#define LOCATION_REFUSED(cause, ...)                                                               \
    REFUSED(cause, TYPES(INT, TYPE(ARRAY, 12, .target = 1), TYPE(ARRAY, 68, .target = 1)),         \
            VARIABLES(VARIABLE(1), VARIABLE(2), VARIABLE(3)), LOCATIONS(__VA_ARGS__))

TEST(bad_types)
{
    REFUSED("types is NULL", .type_count = 1);
    /* NOLINTNEXTLINE(clang-analyzer-optin.core.EnumCastOutOfRange) */
    REFUSED("types[1]: kind 0 is unknown", TYPES(INT, {0}));
    /* NOLINTNEXTLINE(clang-analyzer-optin.core.EnumCastOutOfRange) */
    REFUSED("kind 11 is unknown", TYPES({.kind = JITLAMP_TYPE_ENUM + 1}));
    REFUSED("cannot have 3 bytes", TYPES(TYPE(SIGNED, 3, .name = "odd")));
    REFUSED("cannot have 0 bytes", TYPES(TYPE(POINTER, 0)));
    REFUSED("cannot have 2 bytes", TYPES(TYPE(FLOAT, 2, .name = "half")));
    REFUSED("types[0]: a name is missing", TYPES(TYPE(BOOLEAN, 1)));
    REFUSED("a name is empty", TYPES(TYPE(STRUCT, 1, .name = "")));
    REFUSED("takes no target", TYPES(INT, TYPE(STRUCT, 4, .target = 1)));
    REFUSED("type 2, and they run from 1 to 1", TYPES(TYPE(POINTER, 8, .target = 2)));
    REFUSED("type 1, which does not come before", TYPES(TYPE(POINTER, 8, .target = 1)));
    REFUSED("type 2, which does not come before",
            TYPES(TYPE(POINTER, 8, .target = 2), TYPE(ARRAY, 8, .target = 1)));
    REFUSED("type 0, and they run", TYPES(TYPE(ARRAY, 8)));
    REFUSED("6 bytes are no multiple of its element's 4", TYPES(INT, TYPE(ARRAY, 6, .target = 1)));
    REFUSED("its element's 0",
            TYPES(INT, TYPE(ARRAY, 0, .target = 1), TYPE(ARRAY, 0, .target = 2)));
    REFUSED("not an integer type of its size", TYPES(INT, TYPE(ENUM, 8, .target = 1)));
    REFUSED("only an enum", TYPES(TYPE(STRUCT, 4, ENUMERATORS({"a", 0}))));
    REFUSED("a name is missing", TYPES(TYPE(ENUM, 4, ENUMERATORS({NULL, 0}))));
}

TEST(bad_members)
{
    REFUSED("members is NULL", TYPES(TYPE(STRUCT, 4, .member_count = 1)));
    REFUSED("only a struct or a union", TYPES(INT, TYPE(ENUM, 4, MEMBERS({"a", 1, 0}))));
    REFUSED("does not come before", TYPES(TYPE(STRUCT, 4, MEMBERS({"self", 1, 0}))));
    REFUSED("which is opaque", TYPES(TYPE(STRUCT, 0), TYPE(STRUCT, 4, MEMBERS({"a", 1, 0}))));
    REFUSED("members[0] ends past its 4", TYPES(INT, TYPE(STRUCT, 4, MEMBERS({"a", 1, 1}))));
    REFUSED("ends past", TYPES(INT, TYPE(STRUCT, 4, MEMBERS({"a", 1, UINT32_MAX}))));
    REFUSED("not at offset 0", TYPES(INT, TYPE(UNION, 8, MEMBERS({"a", 1, 4}))));
}

TEST(bad_scopes)
{
    REFUSED("scopes is NULL", .scope_count = 1);
    REFUSED("stretches is NULL", SCOPES({.stretch_count = 1}));
    REFUSED("its parent, scope 1, does not come before", SCOPES({.parent = 1}));
    REFUSED("stretch 4-4 is empty", SCOPES({STRETCHES({4, 4})}));
    REFUSED("ends outside the function", SCOPES({STRETCHES({0, 4097})}));
    REFUSED("stretch 3-9 starts before", SCOPES({STRETCHES({0, 4}, {3, 9})}));
    REFUSED("needs the inlined function's name", SCOPES({.call_line = 3}));
    REFUSED("path is empty", SCOPES({.name = "g", .call_file = ""}));
    TOO_MUCH("past the limit", SCOPES({.name = "g", .call_line = UINT32_MAX}));
    REFUSED("scopes[1]: offset 300 is in scope 1, which is not its parent",
            SCOPES({STRETCHES({256, 301})}, {STRETCHES({300, 302})}));
    REFUSED("scopes[1]: its stretch 2-9 is not inside",
            SCOPES({STRETCHES({0, 4}, {5, 9})}, {.parent = 1, STRETCHES({2, 9})}));
    REFUSED("is not inside", SCOPES({STRETCHES({2, 9})}, {.parent = 1, STRETCHES({1, 3})}));
    REFUSED("is not inside", SCOPES({0}, {.parent = 1, STRETCHES({1, 3})}));
}

TEST(bad_variables_and_locations)
{
    REFUSED("variables is NULL", .variable_count = 1);
    REFUSED("it has type 0", TYPES(INT), VARIABLES(VARIABLE(0)));
    REFUSED("type 2, and they run from 1 to 1", TYPES(INT), VARIABLES(VARIABLE(2)));
    REFUSED("its type has no bytes", TYPES(TYPE(STRUCT, 0)), VARIABLES(VARIABLE(1)));
    REFUSED("variables[0]: a name is missing", TYPES(INT), VARIABLES({.type = 1}));
    REFUSED("in scope 1, and the last is 0", TYPES(INT), VARIABLES(VARIABLE(1, .scope = 1)));
    REFUSED("has no parameters", TYPES(INT), SCOPES({0}),
            VARIABLES(VARIABLE(1, .scope = 1, .is_parameter = true)));
    REFUSED("locations is NULL", .location_count = 1);
    LOCATION_REFUSED("variable 3, and there are 3", {3, 0, 1, AT(MEMORY), 0, 0});
    LOCATION_REFUSED("out of order", {1, 0, 1, AT(MEMORY), 0, 0}, {0, 1, 2, AT(MEMORY), 0, 0});
    LOCATION_REFUSED("starts before", {0, 0, 2, AT(MEMORY), 0, 0}, {0, 1, 3, AT(MEMORY), 0, 0});
    LOCATION_REFUSED("2-1 is empty", {0, 2, 1, AT(MEMORY), 0, 0});
    LOCATION_REFUSED("ends outside", {0, 0, 4097, AT(MEMORY), 0, 0});
    /* NOLINTNEXTLINE(clang-analyzer-optin.core.EnumCastOutOfRange) */
    LOCATION_REFUSED("kind is unknown", {0, 0, 1, 0, 0, 0});
    LOCATION_REFUSED("too high", {0, 0, 1, AT(MEMORY), JITLAMP_REGISTER_COUNT, 0});
    LOCATION_REFUSED("wider than the register", {1, 0, 1, AT(REGISTER), JITLAMP_X86_64_RAX, 0});
    LOCATION_REFUSED("wider than the register", {2, 0, 1, AT(REGISTER), JITLAMP_X86_64_XMM0, 0});
    LOCATION_REFUSED("at most 8 bytes", {1, 0, 1, AT(CONSTANT), 0, 0});
    LOCATION_REFUSED("no CFA", {0, 0, 1, AT(FRAME), 0, 0});
    REFUSED("needs run and release", .deferred = &(jitlamp_deferred){0});
}

static void count_calls(void *count, const jitlamp_place *place)
{
    jitlamp_inlined_call call = {0};
    REQUIRE(!jitlamp_jit_get_inlined_call(place, 0, &call));
    call.size = sizeof call;
    REQUIRE(jitlamp_jit_get_inlined_call(place, place->inlined_count - 1, &call));
    REQUIRE(!jitlamp_jit_get_inlined_call(place, place->inlined_count, &call));
    *(size_t *)count = place->inlined_count;
}

TEST(scopes_nest_up_to_the_limit)
{
    static jitlamp_scope scopes[JITLAMP_MAX_SCOPE_DEPTH + 1];
    static const jitlamp_stretch stretch = {0, 16};
    for (uint32_t index = 0; index < COUNT_OF(scopes); index++)
        scopes[index] = (jitlamp_scope){"g", index, .stretches = &stretch, .stretch_count = 1};
    TOO_MUCH("deeper than the limit of 1024", .scopes = scopes, .scope_count = COUNT_OF(scopes));
    jitlamp_function deepest = {.scopes = scopes, .scope_count = JITLAMP_MAX_SCOPE_DEPTH};
    assert_int_equal(add(0, deepest), JITLAMP_OK);
    size_t count = 0;
    assert_true(jitlamp_jit_lookup(CODE_BASE, count_calls, &count));
    assert_int_equal(count, JITLAMP_MAX_SCOPE_DEPTH);
}

TEST(names_have_a_limit_in_total)
{
    static char name[JITLAMP_MAX_NAME_BYTES + 1];
    static jitlamp_variable variables[257];
    memset(name, 'x', JITLAMP_MAX_NAME_BYTES);
    for (size_t index = 0; index < COUNT_OF(variables); index++)
        variables[index] = (jitlamp_variable){.name = name, .type = 1};
    TOO_MUCH("names add up", TYPES(INT), .variables = variables,
             .variable_count = COUNT_OF(variables));
    TOO_MUCH("4194305 variables", .variables = variables, .variable_count = JITLAMP_MAX_ROWS + 1);
}

/* Each type points to the one before. */
static jitlamp_type *make_chain(uint32_t count)
{
    jitlamp_type *types = calloc(count, sizeof *types);
    for (uint32_t index = 0; index < count; index++)
        types[index] = (jitlamp_type)TYPE(POINTER, 8, .target = index);
    return types;
}

TEST(a_long_chain_of_types_needs_no_stack)
{
    enum {
        COUNT = 1000000
    };
    jitlamp_type *types = make_chain(COUNT);
    assert_int_equal(
        add(0, (jitlamp_function){.types = types, .type_count = COUNT, VARIABLES(VARIABLE(COUNT))}),
        JITLAMP_OK);
    assert_true(listed_first()->next_entry->symfile_size > 6 * (size_t)(COUNT - 1));
    free(types);
}

static size_t bytes_for_1000_functions(uint32_t type_count)
{
    jitlamp_type *types = make_chain(type_count);
    for (size_t slot = 0; slot < 1000; slot++)
        assert_int_equal(add(slot, (jitlamp_function){.types = types,
                                                      .type_count = type_count,
                                                      VARIABLES(VARIABLE(1))}),
                         JITLAMP_OK);
    size_t bytes = allocator.bytes;
    jitlamp_jit_clear();
    free(types);
    return bytes;
}

TEST(equal_types_are_kept_once_and_unused_ones_never_written)
{
    size_t few = bytes_for_1000_functions(1);
    assert_in_range(bytes_for_1000_functions(2000), few, few + (size_t)2000 * 16);
}

TEST(erasing_allocates_nothing_and_keeps_the_neighbours_types)
{
    for (uintptr_t slot = 0; slot < 64; slot++) {
        jitlamp_range range = {CODE_BASE + 48 * slot, DESCRIBED_BYTES};
        jitlamp_function function = described_function("f1", &range, 1);
        assert_int_equal(jitlamp_jit_add(&function, NULL), JITLAMP_OK);
    }
    size_t calls = allocator.calls;
    for (uintptr_t slot = 0; slot < 32; slot++)
        assert_int_equal(jitlamp_jit_remove(CODE_BASE + 48 * slot, NULL), JITLAMP_OK);
    assert_int_equal(allocator.calls, calls);
    const jit_code_entry *entry = listed_first()->next_entry;
    assert_non_null(memmem(entry->symfile_addr, entry->symfile_size, "is_last", 7));
}

static int begin(void **state)
{
    (void)state;
    allocator_install();
    return 0;
}

static int end(void **state)
{
    (void)state;
    jitlamp_jit_clear();
    return allocator.blocks != 0;
}

#define SCOPE_TEST(test) cmocka_unit_test_setup_teardown(test, begin, end)

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCOPE_TEST(bad_types),
        SCOPE_TEST(bad_members),
        SCOPE_TEST(bad_scopes),
        SCOPE_TEST(bad_variables_and_locations),
        SCOPE_TEST(scopes_nest_up_to_the_limit),
        SCOPE_TEST(names_have_a_limit_in_total),
        SCOPE_TEST(a_long_chain_of_types_needs_no_stack),
        SCOPE_TEST(equal_types_are_kept_once_and_unused_ones_never_written),
        SCOPE_TEST(erasing_allocates_nothing_and_keeps_the_neighbours_types),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
