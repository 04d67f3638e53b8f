/* Plug-ins come and go in a host that has a JIT of its own, and exports that JIT's descriptor. */
#include "format/jit_interface.h"
#include "jit/plugin.h"
#include "support/testing.h"

#include <dlfcn.h>
#include <sys/wait.h>
#include <unistd.h>

static jit_code_entry hosts_entry;
jit_descriptor __jit_debug_descriptor = {.version = 1, .first_entry = &hosts_entry};

/* It faults if a link leads into a module that has gone. */
static size_t count_entries(void)
{
    size_t count = 0;
    const jit_code_entry *previous = NULL;
    for (const jit_code_entry *entry = listed_first(); entry; entry = entry->next_entry) {
        assert_ptr_equal(entry->prev_entry, previous);
        previous = entry;
        count++;
    }
    assert_ptr_equal(previous, &hosts_entry);
    return count;
}

/* musl's dlclose does nothing, so the two anchors of a plug-in's own copy stay in the list. */
#ifdef __GLIBC__
#define UNLOADS true
#else
#define UNLOADS false
#endif
#define LEFT (UNLOADS ? 0 : 2)

typedef struct module {
    void *handle;
    const plugin *calls;
} module;

static module load(const char *path)
{
    void *handle = dlopen(path, RTLD_NOW);
    REQUIRE(handle);
    module module = {handle, dlsym(handle, "the_plugin")};
    REQUIRE(module.calls);
    return module;
}

static void add(module module, uintptr_t entry)
{
    jitlamp_range range = {entry, 16};
    jitlamp_function function = {
        .size = sizeof function, .name = "f1", .ranges = &range, .range_count = 1};
    assert_int_equal(module.calls->add(&function, NULL), JITLAMP_OK);
}

static void unload(module module, const char *path)
{
    assert_int_equal(dlclose(module.handle), 0);
    assert_int_equal(!dlopen(path, RTLD_NOW | RTLD_NOLOAD), UNLOADS);
    /* No fork handler is left behind. */
    pid_t child = fork();
    if (child == 0)
        _exit(0);
    int status = -1;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
}

TEST(a_static_plugin_leaves_the_list_as_it_found_it)
{
    size_t before = count_entries();
    for (int round = 0; round < 3; round++) {
        module module = load(STATIC_PLUGIN);
        assert_false(module.calls->lookup(CODE_BASE, NULL, NULL));
        add(module, CODE_BASE);
        assert_int_equal(count_entries(), before + 3);
        module.calls->clear();
        unload(module, STATIC_PLUGIN);
        assert_int_equal(count_entries(), before + LEFT);
    }
}

TEST(the_shared_registry_outlives_its_plugins)
{
    size_t before = count_entries() - LEFT;
    module other_copy = load(STATIC_PLUGIN);
    module module = load(SHARED_PLUGIN);
    add(module, CODE_BASE);
    add(other_copy, 2 * CODE_BASE);
    assert_int_equal(count_entries(), before + 6);
    unload(module, SHARED_PLUGIN);
    other_copy.calls->clear();
    unload(other_copy, STATIC_PLUGIN);
    assert_int_equal(count_entries(), before + 3 + LEFT);

    module = load(SHARED_PLUGIN);
    assert_true(module.calls->lookup(CODE_BASE, NULL, NULL));
    module.calls->clear();
    unload(module, SHARED_PLUGIN);
    assert_int_equal(count_entries(), before + 2 + LEFT);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_static_plugin_leaves_the_list_as_it_found_it),
        cmocka_unit_test(the_shared_registry_outlives_its_plugins),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
