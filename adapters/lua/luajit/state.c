/* LuaJIT's roots, and its lists of objects. */
#include "luajit/cdata.h"

#include <stdlib.h>

/* The compiler's state and the dispatch table, which differ a little between releases. */
#define ESTIMATED_STATE_BYTES 6000

const char runtime_size_note[] =
    "LuaJIT: sizes are those that LuaJIT asked its allocator for, but that of the Lua state is an "
    "estimate. Machine code, the compiler's buffers, and memory that C code keeps behind a "
    "userdata or a pointer are not counted.";
const bool runtime_has_ephemerons = false;

static void note_trace(const void *object, void *context)
{
    const trace *trace = object;
    if (trace->tag == TAG_TRACE && trace->number)
        ((vm *)context)->traces[trace->number] = trace;
}

vm *vm_open(lua_State *state)
{
    vm *vm = calloc(1, sizeof *vm);
    if (!vm)
        return NULL;
    vm->global = global_of(state);
    vm->tail = global_tail_of(vm->global);
    vm_each_object(vm, note_trace, vm);
    return vm;
}

void vm_close(vm *vm)
{
    free(vm);
}

const void *vm_registry(const vm *vm)
{
    return slot_object(vm->global->registry);
}

const void *vm_globals(const vm *vm)
{
    return vm->global->main_thread->environment;
}

const void *vm_main_thread(const vm *vm)
{
    return vm->global->main_thread;
}

size_t vm_size(const vm *vm)
{
    const global *global = vm->global;
    return ESTIMATED_STATE_BYTES + (global->string_mask + (size_t)1) * sizeof(void *) +
           (size_t)(global->scratch_end - global->scratch_start) + c_types_size(vm->tail->c_types);
}

void vm_references(const vm *vm, visitor *visitor)
{
    for (size_t index = 0; index < sizeof vm->tail->roots / sizeof(void *); index++)
        visit_internal(visitor, "reserved", vm->tail->roots[index]);
    c_types_references(vm->tail->c_types, visitor);
    const header *last = vm->global->last_to_finalize;
    for (const header *object = last; object; object = object->next == last ? NULL : object->next)
        visit_internal(visitor, "to be finalized", object);
}

/* While the collector sweeps, an object of the old white may refer to one that is gone. */
void vm_each_object(const vm *vm, void (*visit)(const void *object, void *context), void *context)
{
    uint8_t old_white = (vm->global->current_white ^ MARK_WHITES) & MARK_WHITES;
    for (const header *object = vm->global->objects; object; object = object->next)
        if (!(object->mark & old_white))
            visit(object, context);
}
