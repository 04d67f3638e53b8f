/* LuaJIT's roots, and its lists of objects. */
#include "luajit/cdata.h"

#include <stdlib.h>

const char runtime_size_note[] =
    "LuaJIT: sizes are those that LuaJIT asked its allocator for. Machine code, and memory that C "
    "code keeps behind a userdata or a pointer, are not counted.";
const bool runtime_has_ephemerons = false;

static void note_trace(const void *object, void *context)
{
    const trace *trace = object;
    if (trace->tag == TAG_TRACE && trace->number)
        ((vm *)context)->traces[trace->number] = trace;
}

/* A list ends in NULL, or is a ring. */
static size_t list_size(const vm *vm, const header *first)
{
    size_t size = 0;
    for (const header *object = first; object;
         object = object->next == first ? NULL : object->next) {
        size += object_size(vm, object);
        const header *box =
            object->tag == TAG_THREAD ? ((const lua_thread *)object)->open_upvalues : NULL;
        for (; box; box = box->next)
            size += sizeof(upvalue);
    }
    return size;
}

/* What the collector counts and no object has, garbage included. The compiler's buffers are most of
 * it, and their offset differs between releases. */
static size_t own_size(const vm *vm)
{
    const global *global = vm->global;
    size_t objects = list_size(vm, global->objects) + list_size(vm, global->last_to_finalize);
    for (size_t chain = 0; chain <= global->string_mask; chain++)
        objects += list_size(vm, (const header *)(global->string_table[chain] & ~(uintptr_t)1));
    return objects < global->total_bytes ? global->total_bytes - objects : 0;
}

vm *vm_open(lua_State *state)
{
    vm *vm = calloc(1, sizeof *vm);
    if (!vm)
        return NULL;
    vm->global = global_of(state);
    vm->tail = global_tail_of(vm->global);
    vm->size = own_size(vm);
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
    return vm->size;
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
