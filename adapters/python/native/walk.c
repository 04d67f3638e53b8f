#include "walk.h"

void walk_report_name(walk *walk, jitlamp_heap_edge_kind edge, PyObject *name, PyObject *target)
{
    text_room room;
    const char *bytes = text_of(name, &room).bytes;
    jitlamp_heap_field(walk->writer, edge,
                       walk->omits_strings ? spellings_filter(&walk->spellings, bytes) : bytes,
                       target);
}

const char *walk_qualified_name(const walk *walk, PyObject *name, text_room *room)
{
    text_room own_room;
    return walk->omits_strings
               ? spellings_filter_parts(&walk->spellings, text_of(name, &own_room).bytes, room)
               : text_of(name, room).bytes;
}

void walk_report_key(walk *walk, PyObject *key, PyObject *target)
{
    text_room room;
    text text = text_encode(key, &room);
    jitlamp_heap_key(walk->writer, JITLAMP_HEAP_PROPERTY, text.bytes, text.length, target);
}
