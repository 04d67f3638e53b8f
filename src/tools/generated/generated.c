#include "tools/generated/generated.h"

void generated_open(generated *generated, modules *modules)
{
    *generated = (struct generated){.modules = modules};
    jit_lists_read(&generated->lists, modules);
}

void generated_close(generated *generated)
{
    jit_lists_release(&generated->lists);
}

/* Any library may hold the list that describes some code. */
static void warn_of_unread_files(modules *modules)
{
    for (size_t at = 0; at < modules->files.count; at++)
        if (modules->files.items[at].failure)
            module_read(&modules->files.items[at], &modules->loader);
}

module_address generated_find_module(generated *generated, uint64_t address)
{
    modules *modules = generated->modules;
    module_address found = jit_lists_find(&generated->lists, modules, address);
    if (!found.module)
        found = modules_find(modules, address);
    if (!found.module && !generated->has_undescribed_code && modules_is_code(modules, address)) {
        generated->has_undescribed_code = true;
        warn_of_unread_files(modules);
    }
    return found;
}

bool generated_is_code(generated *generated, uint64_t address)
{
    return modules_is_code(generated->modules, address) ||
           (!process_region_at(generated->modules->loader.process, address) &&
            spans_find(&generated->lists.ranges, address));
}
