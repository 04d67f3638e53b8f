#include "walk.h"

void walk_report_name(walk *walk, jitlamp_heap_edge_kind edge, PyObject *name, PyObject *target)
{
    text_room room;
    jitlamp_heap_field(walk->writer, edge, text_encode(name, &room).bytes, target);
}

void walk_report_key(walk *walk, PyObject *key, PyObject *target)
{
    text_room room;
    text text = text_encode(key, &room);
    jitlamp_heap_key(walk->writer, JITLAMP_HEAP_PROPERTY, text.bytes, text.length, target);
}
