/* The size and the references of each of LuaJIT's objects. */
#include "luajit/cdata.h"
#include "luajit/instructions.h"

object_kind object_kind_of(const void *object)
{
    static const uint8_t kinds[] = {
        [TAG_STRING] = OBJECT_STRING,     [TAG_UPVALUE] = OBJECT_UPVALUE,
        [TAG_THREAD] = OBJECT_THREAD,     [TAG_PROTOTYPE] = OBJECT_PROTOTYPE,
        [TAG_FUNCTION] = OBJECT_FUNCTION, [TAG_TRACE] = OBJECT_TRACE,
        [TAG_CDATA] = OBJECT_CDATA,       [TAG_TABLE] = OBJECT_TABLE,
        [TAG_USERDATA] = OBJECT_USERDATA};
    return kinds[tag_of(object)];
}

text string_text(const void *object)
{
    const string *string = object;
    return (text){string->bytes, string->length};
}

const void *object_metatable(const void *object)
{
    if (tag_of(object) == TAG_TABLE)
        return ((const table *)object)->metatable;
    return tag_of(object) == TAG_USERDATA ? ((const userdata *)object)->metatable : NULL;
}

const void *function_prototype(const void *object)
{
    const function *function = object;
    return function->builtin ? NULL : (const prototype *)function->code - 1;
}

const void *prototype_chunk(const void *object)
{
    return ((const prototype *)object)->chunk;
}

int prototype_line(const void *object)
{
    return ((const prototype *)object)->first_line;
}

static size_t table_size(const table *table)
{
    size_t slots = (size_t)(table->inner_slots & INT8_MAX);
    if (table->inner_slots <= 0)
        slots += table->array_slots;
    return sizeof *table + slots * sizeof(lua_slot) + table_hash_slots(table) * sizeof(node);
}

static const buffer *buffer_in(const userdata *block)
{
    return block->variant == USERDATA_BUFFER && block->length > sizeof(buffer)
               ? (const buffer *)(block + 1)
               : NULL;
}

static size_t userdata_size(const userdata *block)
{
    const buffer *buffer = buffer_in(block);
    bool owns_bytes = buffer && !(buffer->flags & BUFFER_IS_LENT);
    return sizeof *block + block->length + (owns_bytes ? (size_t)(buffer->end - buffer->start) : 0);
}

static size_t function_size(const function *function)
{
    return sizeof *function +
           (function->upvalue_count + (function->builtin != 0)) * sizeof(lua_slot);
}

static size_t trace_size(const trace *trace)
{
    return sizeof *trace +
           (trace->instructions_end - trace->instructions_start) * sizeof(instruction) +
           trace->snapshot_count * sizeof(trace_snapshot) + trace->entry_count * sizeof(uint32_t);
}

size_t object_size(const vm *vm, const void *object)
{
    switch (tag_of(object)) {
    case TAG_STRING:
        return sizeof(string) + ((string_text(object).length + 4) & ~(size_t)3);
    case TAG_UPVALUE:
        return sizeof(upvalue);
    case TAG_THREAD:
        return sizeof(lua_thread) + ((const lua_thread *)object)->stack_slots * sizeof(lua_slot);
    case TAG_PROTOTYPE:
        return ((const prototype *)object)->size;
    case TAG_FUNCTION:
        return function_size(object);
    case TAG_TRACE:
        return trace_size(object);
    case TAG_CDATA:
        return cdata_size(vm, object);
    case TAG_TABLE:
        return table_size(object);
    default:
        return userdata_size(object);
    }
}

/* A variable leads straight to its value, so that a path names it. The box that closures share is
 * there for its size. */
static void function_references(const function *function, visitor *visitor)
{
    const prototype *prototype = function_prototype(function);
    const char *name = prototype ? prototype->upvalue_names : NULL;
    visit_internal(visitor, "environment", function->environment);
    visit_internal(visitor, "prototype", prototype);
    for (size_t index = 0; index < function->upvalue_count; index++) {
        if (!prototype) {
            visit_variable(visitor, NULL, "(upvalue)",
                           slot_object(function->upvalues[index + 1].value));
            continue;
        }
        const upvalue *box = function->upvalues[index].box;
        visit_variable(visitor, prototype, name ? name : "(upvalue)", slot_object(*box->value));
        visit_internal(visitor, "upvalue", box);
        name = name ? name + strlen(name) + 1 : NULL;
    }
}

static void prototype_references(const vm *vm, const prototype *prototype, visitor *visitor)
{
    visit_internal(visitor, "chunk", prototype->chunk);
    for (ptrdiff_t index = 1; index <= prototype->object_count; index++)
        visit_internal(visitor, "constant", prototype->constants[-index]);
    visit_internal(visitor, "trace", vm->traces[prototype->first_trace]);
}

static void trace_references(const vm *vm, const trace *trace, visitor *visitor)
{
    if (!trace->number)
        return;
    const void *constant;
    for (uint32_t index = trace->instructions_start;
         (constant = next_constant_object(trace, &index));)
        visit_internal(visitor, "constant", constant);
    visit_internal(visitor, "prototype", trace->start_prototype);
    visit_internal(visitor, "trace", vm->traces[trace->link]);
    visit_internal(visitor, "trace", vm->traces[trace->next_root]);
    visit_internal(visitor, "trace", vm->traces[trace->next_side]);
}

static void userdata_references(const userdata *block, visitor *visitor)
{
    visit_internal(visitor, "environment", block->environment);
    const buffer *buffer = buffer_in(block);
    if (!buffer)
        return;
    if (buffer->flags & BUFFER_IS_LENT)
        visit_internal(visitor, "contents", buffer->lender);
    visit_internal(visitor, "dictionary", buffer->dictionaries[0]);
    visit_internal(visitor, "dictionary", buffer->dictionaries[1]);
}

void object_references(const vm *vm, const void *object, visitor *visitor)
{
    switch (tag_of(object)) {
    case TAG_FUNCTION:
        function_references(object, visitor);
        break;
    case TAG_USERDATA:
        userdata_references(object, visitor);
        break;
    case TAG_THREAD:
        thread_references(object, visitor);
        break;
    case TAG_PROTOTYPE:
        prototype_references(vm, object, visitor);
        break;
    case TAG_TRACE:
        trace_references(vm, object, visitor);
        break;
    default:
        break;
    }
}
