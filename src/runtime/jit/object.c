#include "runtime/jit/object.h"

#include "base/memory.h"

enum {
    /* Each add makes a small object that a merge soon frees, and malloc has no quick path for that
     * size. So a few such blocks are kept, in sizes that are rounded up to make them fit again. */
    SPARE_BLOCKS = 8,
    BLOCK_STEP_BYTES = 128,
    MOST_BLOCK_STEPS = 32
};

static jit_object *spare_blocks[SPARE_BLOCKS];
static unsigned spare_block_count;
static range_map sections;
static size_t section_total;
static uint64_t revision;

static range_node *first_slot(const jit_object *object)
{
    return (range_node *)((uintptr_t)(object + 1) + sizeof(section_slot));
}

static range_node *slot_after(const range_node *section)
{
    return (range_node *)((uintptr_t)range_after(section) + sizeof(section_slot));
}

static unsigned section_index(const range_node *section)
{
    return section_slot_of(section)->index;
}

elf_image object_image(const jit_object *object)
{
    const jit_code_entry *entry = &object->listed.entry;
    return (elf_image){(uint8_t *)(uintptr_t)entry->symfile_addr, entry->symfile_size};
}

/* After the change, so that an extension that copied half of it copies again. */
static void revise(jit_object *object)
{
    __atomic_store_n(&object->listed.revision, ++revision, __ATOMIC_RELEASE);
}

static void pack_slots(buffer *out, const object_plan *plan, unsigned first_text)
{
    const range_node *const *range = plan->ranges;
    for (size_t slot = 0; slot < plan->run_count + plan->spare_sections; slot++) {
        code_run run = slot < plan->run_count ? plan->runs[slot] : (code_run){0};
        while ((*range)->start < run.start)
            range++;
        buffer_append(out,
                      &(section_slot){.index = (uint32_t)(first_text + slot),
                                      .first_range = run.end ? *range : NULL},
                      sizeof(section_slot));
        range_node node = {.start = run.start,
                           .length = (uint32_t)(run.end - run.start),
                           .height = range_map_draw_height(&sections),
                           .tag = sizeof(jit_object) + out->size};
        range_node_pack(out, &node);
    }
}

/* Sets `block_steps` alone. */
static jit_object *allocate_block(size_t bytes)
{
    size_t steps = (bytes + BLOCK_STEP_BYTES - 1) / BLOCK_STEP_BYTES;
    bool is_small = steps <= MOST_BLOCK_STEPS;
    for (unsigned index = spare_block_count; is_small && index-- > 0;) {
        jit_object *block = spare_blocks[index];
        if (block->block_steps >= steps && block->block_steps < 2 * steps) {
            spare_blocks[index] = spare_blocks[--spare_block_count];
            return block;
        }
    }
    jit_object *block = memory_allocate(is_small ? steps * BLOCK_STEP_BYTES : bytes);
    if (block)
        block->block_steps = is_small ? (uint8_t)steps : 0;
    return block;
}

/* A debugger knows an object by its address, so one that it has loaded is not used again at once.
 */
void object_destroy(jit_object *object)
{
    if (!object->block_steps || object->is_loaded) {
        memory_release(object);
        return;
    }
    if (spare_block_count == SPARE_BLOCKS) {
        memory_release(spare_blocks[0]);
        spare_blocks[0] = spare_blocks[--spare_block_count];
    }
    spare_blocks[spare_block_count++] = object;
}

void objects_release_spares(void)
{
    while (spare_block_count)
        memory_release(spare_blocks[--spare_block_count]);
}

jit_object *object_create(const object_writer *writer, const object_plan *plan, buffer *scratch)
{
    pack_slots(scratch, plan, writer_first_text(writer));
    size_t head = sizeof(jit_object) + scratch->size;
    jit_object *object = scratch->failed ? NULL : allocate_block(head + writer_size(writer, plan));
    if (object) {
        elf_image image = writer_assemble(writer, plan, (uint8_t *)object + head);
        *object = (jit_object){
            .listed.entry = {.symfile_addr = image.bytes, .symfile_size = image.size},
            .section_count = (uint16_t)plan->run_count,
            .spare_count = (uint16_t)plan->spare_sections,
            .block_steps = object->block_steps,
            .has_scopes = writer->has_scopes,
        };
        memory_copy(object + 1, scratch->data, scratch->size);
        revise(object);
    }
    buffer_recycle(scratch);
    return object;
}

static void drop_section(range_node *section)
{
    range_map_remove(&sections, section);
    section->length = 0;
    section_total--;
}

void object_enter_map(jit_object *object)
{
    range_node *section = first_slot(object);
    for (unsigned left = object->section_count; left; left--, section = slot_after(section)) {
        for (range_node *old; (old = section_first(section->start, range_end(section)));)
            drop_section(old);
        range_map_insert(&sections, section);
    }
    section_total += object->section_count;
}

void object_leave_map(jit_object *object)
{
    range_node *section = first_slot(object);
    for (unsigned left = object->section_count; left; left--, section = slot_after(section))
        if (section->length)
            drop_section(section);
}

void section_collect(const range_node *section, buffer *functions)
{
    FOR_EACH_RANGE_IN (range, section)
        if (range_is_entry(range))
            buffer_pointer(functions, range);
}

void object_collect(const jit_object *object, buffer *functions)
{
    const range_node *section = first_slot(object);
    for (unsigned left = object->section_count; left; left--, section = slot_after(section))
        if (section->length)
            section_collect(section, functions);
}

void section_erase(const range_node *section)
{
    jit_object *object = section_object(section);
    uint32_t count =
        image_erase_until(object_image(object), section_first_range(section), range_end(section));
    object->live -= count;
    object->erased += count;
    revise(object);
}

void section_remove(range_node *section)
{
    jit_object *object = section_object(section);
    drop_section(section);
    image_narrow(object_image(object), section_index(section), section->start, 0);
    revise(object);
}

void object_erase(jit_object *object, const code_function *function)
{
    image_erase(object_image(object), function);
    object->live--;
    object->erased++;
    revise(object);
}

range_node *section_first(uint64_t start, uint64_t end)
{
    range_node *section = range_map_seek(&sections, start);
    return section && section->start < end ? section : NULL;
}

range_node *section_next(const range_node *section, uint64_t end)
{
    range_node *next = range_next(section);
    return next && next->start < end ? next : NULL;
}

/* Moves the section's part from `start` on into a spare section. */
static range_node *split_section(const range_node *section, uint64_t start)
{
    jit_object *object = section_object(section);
    range_node *spare = first_slot(object);
    for (unsigned left = object->section_count; left; left--)
        spare = slot_after(spare);
    object->section_count++;
    object->spare_count--;
    image_split(object_image(object), section_index(section), start);
    section_slot *slot = section_slot_of(section);
    if (slot->first_range && slot->first_range->start >= start) {
        section_slot_of(spare)->first_range = slot->first_range;
        slot->first_range = NULL;
    }
    spare->start = start;
    spare->length = (uint32_t)(range_end(section) - start);
    return spare;
}

static void cut_section(range_node *section, const range_node *range)
{
    range_node *upper =
        section_encloses(section, range) ? split_section(section, range_end(range)) : NULL;
    if (section->start < range->start) {
        section->length = (uint32_t)(range->start - section->start);
    } else if (range_end(section) > range_end(range)) {
        section->length = (uint32_t)(range_end(section) - range_end(range));
        section->start = range_end(range);
    } else {
        drop_section(section);
    }
    if (upper) {
        range_map_insert(&sections, upper);
        section_total++;
    }
    jit_object *object = section_object(section);
    image_narrow(object_image(object), section_index(section), section->start, section->length);
    revise(object);
}

void sections_forget(const code_function *function)
{
    FOR_EACH_RANGE (range, function) {
        section_slot *slot = section_slot_of(section_first(range->start, range_end(range)));
        if (slot->first_range == range)
            slot->first_range = NULL;
    }
}

void sections_cut(const range_node *range)
{
    for (range_node *section; (section = section_first(range->start, range_end(range)));)
        cut_section(section, range);
}

size_t sections_in_use(void)
{
    return section_total;
}

uint64_t objects_revision(void)
{
    return revision;
}
