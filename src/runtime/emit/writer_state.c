#include "runtime/emit/writer_state.h"

void writer_offset(object_writer *writer, buffer *entries, unsigned target, size_t offset)
{
    writer_note_link(writer, SECTION_INFO, entries->size, target);
    if (writer->lists_offsets && target != SECTION_ABBREVS) {
        image_offset field = {.at = (uint32_t)entries->size, .target = target};
        uint32_t bits;
        memcpy(&bits, &field, sizeof bits);
        buffer_u32(&writer->offsets, bits);
    }
    buffer_u32(entries, (uint32_t)offset);
}

void writer_reset(object_writer *writer, void (*reset)(buffer *))
{
    for (unsigned section = SECTION_SYMBOLS; section < SECTION_ABBREVS; section++)
        reset(&writer->sections[section]);
    reset(&writer->entries);
    reset(&writer->lines.program);
    reset(&writer->lines.files);
    reset(&writer->units);
    reset(&writer->lengths);
    if (writer->keeps_links)
        reset(&writer->links);
    if (writer->offsets.capacity || writer->offsets.failed)
        reset(&writer->offsets);
    if (writer->has_scopes || reset == buffer_release)
        for (unsigned index = 0; index < SCOPE_BUFFER_COUNT; index++)
            reset(&writer->scopes[index]);
}
