#include "snapshot.h"

static jitlamp_status roots(void *context, jitlamp_heap_writer *writer)
{
    const runtime *runtime = context;
    jitlamp_heap_field(writer, JITLAMP_HEAP_INTERNAL, "globals", runtime->globals);
    return JITLAMP_OK;
}

/* The slots that the shape names, and then all of them. jitlamp leaves out the repeats. */
static void describe_slots(jitlamp_heap_writer *writer, const object *self)
{
    const shape *shape = self->shape;
    jitlamp_heap_edge_kind edge =
        shape->layout == CLOSURE ? JITLAMP_HEAP_VARIABLE : JITLAMP_HEAP_PROPERTY;
    for (uint32_t at = 0; at < self->count && shape->fields[at]; at++)
        jitlamp_heap_slot(writer, edge, shape->fields[at], at, object_in(self->slots[at]));
    for (uint32_t at = 0; at < self->count; at++)
        jitlamp_heap_slot(writer, edge, NULL, at, object_in(self->slots[at]));
}

static jitlamp_status describe(void *context, jitlamp_heap_writer *writer, const void *address)
{
    (void)context;
    const object *self = address;
    layout layout = self->shape->layout;
    if (layout == STRING) {
        jitlamp_heap_string(writer, self->text, self->count, sizeof *self + self->count,
                            self->serial);
        return JITLAMP_OK;
    }
    jitlamp_heap_object(writer, layout == CLOSURE ? JITLAMP_HEAP_FUNCTION : JITLAMP_HEAP_OBJECT,
                        self->shape->name, sizeof *self + self->capacity * sizeof(value),
                        self->serial);
    if (layout == WEAK_MAP)
        for (uint32_t at = 0; at < self->count; at += 2)
            jitlamp_heap_weak_entry(writer, object_in(self->slots[at]),
                                    object_in(self->slots[at + 1]));
    else
        describe_slots(writer, self);
    return JITLAMP_OK;
}

jitlamp_heap_options snapshot_options(runtime *runtime)
{
    return (jitlamp_heap_options){.size = sizeof(jitlamp_heap_options),
                                  .roots = roots,
                                  .describe = describe,
                                  .context = runtime};
}
