/* What the library takes away from a stock debugger, and when. The model checks after each call
 * that the debugger has every live function and no freed one. */
#include "runtime/jit/platform.h"
#include "support/testing.h"

enum {
    MANY = 600
};

static uintptr_t address_of(size_t slot)
{
    return CODE_BASE + slot * SLOT_BYTES;
}

static void add_slots(size_t first, size_t end)
{
    for (size_t slot = first; slot < end; slot++)
        assert_int_equal(model_add(placement_at(slot * SLOT_BYTES, 56)), JITLAMP_OK);
}

static size_t count_names_at(uintptr_t address)
{
    spans symbols = {0};
    size_t count = 0;
    debugger_read_symbols(&symbols);
    for (size_t index = 0; index < symbols.count; index++)
        count += symbols.items[index].start == address;
    spans_release(&symbols);
    return count;
}

TEST(gdb_holds_few_objects)
{
    debugger_attach(0);
    add_slots(0, MANY);
    assert_in_range(debugger_object_count(), 1, 24);
}

/* A recording has no breakpoints in its memory, and its replay has gdb's. */
TEST(under_rr_every_function_is_announced_whatever_is_in_memory)
{
    host_platform = PLATFORM_RR;
    for (int is_replay = 0; is_replay < 2; is_replay++) {
        debugger.is_lldb = !is_replay;
        debugger_load_list();
        add_slots(0, MANY);
        assert_int_equal(debugger_object_count(), MANY);
        model_clear();
    }
    platform_identify();
}

TEST(nothing_is_merged_for_lldb_for_threads_or_on_request)
{
    for (int way = 0; way < 3; way++) {
        debugger.is_lldb = way == 0;
        debugger.has_threads = way == 1;
        debugger_attach(way == 2 ? JITLAMP_JIT_ANNOUNCE_EACH : 0);
        add_slots(0, MANY);
        assert_int_equal(debugger_object_count(), MANY);
        model_clear();
        debugger_detach();
    }
}

static void refuse_old_objects(const spans *sections, __attribute__((unused)) const spans *symbols)
{
    assert_null(spans_overlap(sections, address_of(0), address_of(MANY)));
}

TEST(a_command_keeps_what_was_loaded_when_it_began)
{
    debugger_attach(0);
    add_slots(0, MANY);
    debugger_stop(true);
    debugger.on_unregister = refuse_old_objects;
    add_slots(MANY, 3 * (size_t)MANY);
    assert_in_range(debugger_object_count(), 1, 48);
    debugger.on_unregister = NULL;
}

/* With threads, the library cannot tell which stack has the command. */
TEST(a_freed_name_goes_once_the_command_that_uses_its_object_ends)
{
    add_slots(0, MANY);
    debugger.has_threads = true;
    debugger_attach(0);
    debugger_stop(true);
    debugger.on_unregister = refuse_old_objects;
    model_remove(address_of(5));
    model_remove(address_of(7));
    add_slots(7, 8);
    assert_int_equal(count_names_at(address_of(7)), 2);
    debugger.on_unregister = NULL;
    debugger_stop(false);
    add_slots(MANY, MANY + 1);
    assert_int_equal(count_names_at(address_of(5)), 0);
    assert_int_equal(count_names_at(address_of(7)), 1);
}

TEST(a_safe_flush_does_not_wait_for_the_command)
{
    add_slots(0, MANY);
    debugger.has_threads = true;
    debugger_attach(0);
    debugger_stop(true);
    model_remove(address_of(5));
    assert_int_equal(count_names_at(address_of(5)), 1);
    model_flush(JITLAMP_FLUSH_SAFE);
    assert_int_equal(count_names_at(address_of(5)), 0);
}

TEST(freeing_everything_loads_little_for_each_function)
{
    const size_t count = 9000;
    model.check_every = 1000;
    debugger_attach(0);
    add_slots(0, count);
    size_t for_adding = debugger.bytes_loaded;
    for (size_t slot = 0; slot < count; slot++)
        model_remove(address_of(slot));
    assert_in_range(debugger.bytes_loaded - for_adding, 1, 5 * for_adding);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        REGISTRY_TEST(gdb_holds_few_objects),
        REGISTRY_TEST(under_rr_every_function_is_announced_whatever_is_in_memory),
        REGISTRY_TEST(nothing_is_merged_for_lldb_for_threads_or_on_request),
        REGISTRY_TEST(a_command_keeps_what_was_loaded_when_it_began),
        REGISTRY_TEST(a_freed_name_goes_once_the_command_that_uses_its_object_ends),
        REGISTRY_TEST(a_safe_flush_does_not_wait_for_the_command),
        REGISTRY_TEST(freeing_everything_loads_little_for_each_function),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
