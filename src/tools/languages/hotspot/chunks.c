/* A chunk has the frames as they were on the stack, except that an interpreted frame's pointers
 * into the stack have become distances in words. */
#include "tools/languages/hotspot/chunks.h"

#include "tools/languages/hotspot/interpreter.h"
#include "tools/languages/hotspot/lookahead.h"

enum {
    LINK_BYTES = 2 * WORD,
    LARGEST_CHUNK = 1 << 24 /* words */
};

chunk_walk chunk_walk_of(const jvm *jvm, object virtual_thread)
{
    object continuation = object_follow(jvm, virtual_thread, VIRTUAL_THREAD_CONTINUATION);
    return (chunk_walk){.next = object_follow(jvm, continuation, CONTINUATION_CHUNK),
                        .is_broken = !continuation.address};
}

static bool take_chunk(const jvm *jvm, chunk_walk *walk)
{
    object chunk = walk->next;
    if (!chunk.address || walk->is_broken)
        return false;
    uint64_t size = object_number(jvm, chunk, CHUNK_SIZE, 4);
    uint64_t top = object_number(jvm, chunk, CHUNK_TOP, 4);
    uint64_t bottom = jvm->heap.members[CHUNK_BOTTOM]
                          ? object_number(jvm, chunk, CHUNK_BOTTOM, 4)
                          : size - object_number(jvm, chunk, CHUNK_ARGUMENT_SIZE, 4);
    uint64_t start = chunk.address + jvm->heap.chunk_header_size;
    walk->is_broken = chunk.may_be_stale || !object_is(jvm, chunk, CHUNK_CLASS) ||
                      size > LARGEST_CHUNK || bottom > size ||
                      is_in_cycle(&walk->cycle, chunk.address);
    walk->frames = (address_range){start + top * WORD, start + bottom * WORD};
    walk->link = walk->frames.start;
    walk->next = object_follow(jvm, chunk, CHUNK_PARENT);
    return !walk->is_broken;
}

static uint64_t follow_distance(const jvm *jvm, uint64_t base, int64_t slot)
{
    return base + jvm_word(jvm, base, slot) * WORD;
}

/* The last frame's variables reach to the chunk's end. */
static void pass_interpreted(const jvm *jvm, chunk_walk *walk, java_frame *frame)
{
    uint64_t base = follow_distance(jvm, walk->link - LINK_BYTES, 0);
    bool is_last = follow_distance(jvm, base, SLOT_LOCALS) + WORD >= walk->frames.end;
    frame->kind = FRAME_INTERPRETED;
    registers_set(&frame->registers, FRAME_POINTER, base);
    walk->is_broken = base < walk->link || base >= walk->frames.end;
    walk->frames.start = is_last ? walk->frames.end : follow_distance(jvm, base, SLOT_SENDER);
    walk->link = base + LINK_BYTES;
}

static void pass_compiled(const jvm *jvm, chunk_walk *walk, java_frame *frame)
{
    const hotspot_blob *blob = &frame->blob;
    uint64_t top = walk->frames.start, end = top + blob->frame_size;
    if (blob->is_method) {
        frame->kind = FRAME_COMPILED;
        frame->record = nmethod_find_record(
            jvm, blob, nmethod_original_pc(jvm, blob, frame->registers.pc, top));
    }
    walk->is_broken = end <= walk->link ||
                      (blob->is_method && !blob->is_native_method && !frame->record.is_exact);
    walk->frames.start = walk->link = end + LINK_BYTES >= walk->frames.end ? walk->frames.end : end;
}

bool chunk_walk_next(const jvm *jvm, chunk_walk *walk, java_frame *frame)
{
    while (walk->frames.start >= walk->frames.end)
        if (!take_chunk(jvm, walk))
            return false;
    *frame = (java_frame){.registers.pc = jvm_word(jvm, walk->link, -1)};
    if (!jvm_find_blob(jvm, frame->registers.pc, &frame->blob))
        walk->is_broken = true;
    else if (frame->blob.is_interpreter)
        pass_interpreted(jvm, walk, frame);
    else
        pass_compiled(jvm, walk, frame);
    return !walk->is_broken;
}

bool chunk_walk_next_chunk(const jvm *jvm, chunk_walk *walk, address_range *memory)
{
    bool is_found = take_chunk(jvm, walk);
    *memory = (address_range){walk->frames.start - LINK_BYTES, walk->frames.end + LINK_BYTES};
    return is_found;
}
