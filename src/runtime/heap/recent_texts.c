#include "runtime/heap/recent_texts.h"

uint32_t recent_texts_number(recent_texts *texts, const char *bytes, size_t length)
{
    bool is_cut = length > JITLAMP_HEAP_MAX_TEXT_BYTES;
    uint32_t used = is_cut ? JITLAMP_HEAP_MAX_TEXT_BYTES : (uint32_t)length;
    uint64_t hash = text_hash(is_cut, bytes, used);
    uint16_t check = (uint16_t)(hash / RECENT_TEXTS);
    recent_text *text = &texts->by_hash[hash % RECENT_TEXTS];
    bool is_whole = texts->end - text->start <= RECENT_BYTES;
    if (text->check == check && text->length == used + is_cut && is_whole &&
        text_is_equal(texts->ring + text->start % RECENT_BYTES, bytes, used))
        return text->number;
    *text = (recent_text){texts->end, texts->count++, (uint16_t)(used + is_cut), check};
    memcpy(texts->ring + texts->end % RECENT_BYTES, bytes, used);
    texts->end += used;
    return text->number;
}
