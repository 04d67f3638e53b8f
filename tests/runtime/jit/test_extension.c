/* The library's side of `jitlamp gdb`: which functions stop the host, and what it leaves alone. */
#include "runtime/jit/extension.h"
#include "runtime/jit/list.h"
#include "support/testing.h"
#include "support/wrap.h"

extern jit_extension_state jitlamp_debugger_state;

WRAP(extension_is_present);
bool wrap_extension_is_present(__attribute__((unused)) bool is_watched)
{
    return true;
}

static jitlamp_range reported;

WRAP(list_call_hook);
void wrap_list_call_hook(void)
{
    const jit_extension_state *state = &jitlamp_debugger_state;
    reported = (jitlamp_range){state->event_start, state->event_end - state->event_start};
}

static void want(const char *text, uint32_t line)
{
    jit_pattern *pattern = jitlamp_debugger_state.patterns;
    *pattern = (jit_pattern){.line = line, .length = (uint8_t)strlen(text)};
    memcpy(pattern->text, text, pattern->length);
    jitlamp_debugger_state.pattern_count = 1;
}

/* Adds and removes a function on lines 10 to 14, with line 50 of another file inside. */
static bool is_reported(const char *name)
{
    jitlamp_range ranges[] = {{0x2000, 16}, {0x1000, 8}};
    jitlamp_line lines[] = {{0, 12, 0, NULL}, {4, 50, 0, "lib.x"}, {8, 14, 0, NULL}};
    jitlamp_function function = {.size = sizeof function,
                                 .name = name,
                                 .ranges = ranges,
                                 .range_count = COUNT_OF(ranges),
                                 .file = "/src/main.x",
                                 .line = 10,
                                 .lines = lines,
                                 .line_count = COUNT_OF(lines)};
    reported = (jitlamp_range){0};
    assert_int_equal(jitlamp_jit_add(&function, NULL), JITLAMP_OK);
    bool is_wanted = reported.start == 0x1000 && reported.length == 0x1010;
    reported.length = 0;
    assert_int_equal(jitlamp_jit_remove(0x2000, NULL), JITLAMP_OK);
    assert_int_equal(reported.length, is_wanted ? 0x1010 : 0);
    assert_int_equal(jitlamp_debugger_state.event_end, 0);
    return is_wanted;
}

TEST(the_count_of_patterns_can_ask_for_everything_or_nothing)
{
    jitlamp_debugger_state.pattern_count = JIT_PATTERN_COUNT + 1;
    assert_true(is_reported("run"));
    jitlamp_debugger_state.pattern_count = 0;
    assert_false(is_reported("run"));
}

TEST(a_name_matches_by_whole_words)
{
    want("run", 0);
    assert_true(is_reported("run"));
    assert_true(is_reported("Task::run(int)"));
    assert_true(is_reported("_ZN4Task3runEi"));
    assert_false(is_reported("run2"));
    assert_false(is_reported("rerun"));
    assert_false(is_reported("ru"));
}

TEST(a_line_matches_within_a_files_span)
{
    for (uint32_t line = 9; line <= 51; line++) {
        want("main.x", line);
        assert_int_equal(is_reported("run"), line >= 10 && line <= 14);
        want("lib.x", line);
        assert_int_equal(is_reported("run"), line == 50);
    }
}

TEST(a_held_object_is_not_merged_and_its_revision_follows_its_image)
{
    jitlamp_debugger_state.pattern_count = 0;
    for (uintptr_t index = 0; index < 8; index++)
        model_add(placement_at(index * SLOT_BYTES, 32));
    jit_listed_entry *held = (jit_listed_entry *)jitlamp_debugger_state.first_anchor->next_entry;
    held->held = 1;
    uint64_t revision = held->revision;
    for (uintptr_t index = 8; index < 200; index++)
        model_add(placement_at(index * SLOT_BYTES, 32));
    assert_ptr_equal(jitlamp_debugger_state.first_anchor->next_entry, held);
    assert_int_equal(held->revision, revision);
    assert_in_range(listed_count().objects, 2, 16);
    model_remove(CODE_BASE);
    assert_true(held->revision > revision);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        REGISTRY_TEST(the_count_of_patterns_can_ask_for_everything_or_nothing),
        REGISTRY_TEST(a_name_matches_by_whole_words),
        REGISTRY_TEST(a_line_matches_within_a_files_span),
        REGISTRY_TEST(a_held_object_is_not_merged_and_its_revision_follows_its_image),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
