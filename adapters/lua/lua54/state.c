/* Lua 5.4's roots, and its lists of objects. */
#include "lua54/layout.h"

#include <stdlib.h>

const char runtime_size_note[] =
    "Lua 5.4: sizes are those that Lua asked its allocator for. Memory that C code keeps behind a "
    "userdata is not counted.";
const bool runtime_has_ephemerons = true;

vm *vm_open(lua_State *state)
{
    vm *vm = malloc(sizeof *vm);
    if (vm)
        vm->global = ((const lua_thread *)state)->global;
    return vm;
}

void vm_close(vm *vm)
{
    free(vm);
}

const void *vm_registry(const vm *vm)
{
    return slot_object(&vm->global->registry);
}

/* A program can overwrite the registry's entry, and then has no table of globals to speak of. */
const void *vm_globals(const vm *vm)
{
    const table *registry = vm_registry(vm);
    if (table_array_slots(registry) < LUA_RIDX_GLOBALS)
        return NULL;
    const lua_slot *globals = &registry->array[LUA_RIDX_GLOBALS - 1];
    return globals->tag == (TAG_TABLE | TAG_IS_OBJECT) ? slot_object(globals) : NULL;
}

const void *vm_main_thread(const vm *vm)
{
    return vm->global->main_thread;
}

size_t vm_size(const vm *vm)
{
    return sizeof(global) + (size_t)vm->global->string_table_slots * sizeof(void *);
}

void vm_references(const vm *vm, visitor *visitor)
{
    const global *global = vm->global;
    for (size_t type = 0; type < LUA_NUMTYPES; type++)
        visit_internal(visitor, "metatable of a type", global->type_metatables[type]);
    for (const header *object = global->objects_to_finalize; object; object = object->next)
        visit_internal(visitor, "to be finalized", object);
    for (const header *object = global->fixed_objects; object; object = object->next)
        visit_internal(visitor, "reserved", object);
}

/* While the collector sweeps, an object of the old white may refer to one that is gone. The main
 * thread is at the end of `objects`. */
void vm_each_object(const vm *vm, void (*visit)(const void *object, void *context), void *context)
{
    const global *global = vm->global;
    const header *lists[] = {global->objects, global->objects_with_finalizers,
                             global->objects_to_finalize};
    uint8_t old_white = (global->current_white ^ MARK_WHITES) & MARK_WHITES;
    for (size_t list = 0; list < sizeof lists / sizeof *lists; list++)
        for (const header *object = lists[list]; object; object = object->next)
            if (!(object->mark & old_white))
                visit(object, context);
}
