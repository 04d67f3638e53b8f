/* The calls that a host makes while it describes. Each is checked, counted, put in the file's
 * terms, and handed to the current pass. */
#include "base/decimal.h"
#include "base/status.h"
#include "runtime/heap/slot_marks.h"
#include "runtime/heap/writer.h"

/* More than an address space holds: a negative size, most likely. */
#define MAX_OBJECT_BYTES ((uint64_t)1 << 48)

static const uint8_t node_types[] = {
    [JITLAMP_HEAP_OBJECT] = NODE_OBJECT,    [JITLAMP_HEAP_NATIVE] = NODE_NATIVE,
    [JITLAMP_HEAP_FUNCTION] = NODE_CLOSURE, [JITLAMP_HEAP_CODE] = NODE_CODE,
    [JITLAMP_HEAP_SYSTEM] = NODE_HIDDEN,    [JITLAMP_HEAP_GROUP] = NODE_SYNTHETIC,
};

static const uint8_t edge_types[] = {
    [JITLAMP_HEAP_PROPERTY] = EDGE_PROPERTY,
    [JITLAMP_HEAP_VARIABLE] = EDGE_CONTEXT,
    [JITLAMP_HEAP_INTERNAL] = EDGE_INTERNAL,
    [JITLAMP_HEAP_WEAK] = EDGE_WEAK,
};

static __attribute__((cold)) void refuse(writer *writer, jitlamp_status status, const char *what)
{
    if (writer->subject.object)
        WRITER_FAIL(writer, status, "the object at %p has %s", writer->subject.object, what);
    else
        WRITER_FAIL(writer, status, "the roots have %s", what);
}

static __attribute__((cold)) void split_into_parts(writer *writer, size_t bytes)
{
    subject *subject = &writer->subject;
    if (bytes > MAX_OBJECT_BYTES) {
        refuse(writer, JITLAMP_ERROR_LIMIT, "a size of over 2^48 bytes");
        return;
    }
    subject->part_count = (uint32_t)(bytes / PART_BYTES - 1);
    subject->size = (uint32_t)(bytes - subject->part_count * PART_BYTES);
    writer->tally.parts += subject->part_count;
}

static inline void describe_as(writer *writer, node_type type, size_t bytes, uint64_t id)
{
    subject *subject = &writer->subject;
    subject->descriptions++;
    subject->type = type;
    subject->size = (uint32_t)bytes;
    subject->part_count = 0;
    subject->id = id <= JITLAMP_HEAP_MAX_ID ? (uint32_t)id : 0;
    writer->tally.without_id += !subject->id && (type != NODE_SYNTHETIC || bytes);
    if (bytes > UINT32_MAX)
        split_into_parts(writer, bytes);
}

void jitlamp_heap_object(writer *writer, jitlamp_heap_kind kind, const char *name, size_t bytes,
                         uint64_t id)
{
    if ((unsigned)kind >= sizeof node_types || !name) {
        refuse(writer, JITLAMP_ERROR_INVALID, name ? "an unknown kind" : "a NULL name");
        return;
    }
    describe_as(writer, node_types[kind], bytes, id);
    if (writer->pass.name)
        writer->pass.name(writer, name);
}

void jitlamp_heap_string(writer *writer, const char *text, size_t length, size_t bytes, uint64_t id)
{
    describe_as(writer, NODE_STRING, bytes, id);
    if (writer->omits_strings || !length) {
        writer->subject.name = writer->omits_strings ? NAME_OMITTED : NAME_EMPTY;
    } else if (!text) {
        refuse(writer, JITLAMP_ERROR_INVALID, "a length, but NULL for its text");
    } else {
        writer->tally.texts++;
        if (writer->pass.text)
            writer->pass.text(writer, text, length);
    }
}

void jitlamp_heap_location(writer *writer, const char *file, uint32_t line)
{
    subject *subject = &writer->subject;
    if (!file || !*file)
        return;
    if (subject->has_location || !subject->object) {
        refuse(writer, JITLAMP_ERROR_INVALID, subject->object ? "two locations" : "a location");
        return;
    }
    subject->has_location = true;
    writer->tally.locations++;
    if (writer->pass.location)
        writer->pass.location(writer, file, line);
}

/* Counts a reference. False if there is none to pass on. */
static inline bool admit(writer *writer, jitlamp_heap_edge_kind edge, const void *target)
{
    if (!target)
        return false;
    if ((unsigned)edge >= sizeof edge_types) {
        refuse(writer, JITLAMP_ERROR_INVALID, "a reference of an unknown kind");
        return false;
    }
    writer->subject.edge_count++;
    return true;
}

static inline void pass_numbered(writer *writer, edge_type type, uint32_t number,
                                 const void *target)
{
    if (writer->pass.numbered)
        writer->pass.numbered(writer, type, number, target);
}

static inline void pass_key(writer *writer, edge_type type, const char *bytes, size_t length,
                            const void *target)
{
    writer->subject.key_count++;
    if (writer->pass.key)
        writer->pass.key(writer, type, bytes, length, target);
}

static inline void report_field(writer *writer, jitlamp_heap_edge_kind edge, const char *name,
                                const void *target)
{
    if (!admit(writer, edge, target))
        return;
    if (!name)
        refuse(writer, JITLAMP_ERROR_INVALID, "a field with a NULL name");
    else if (writer->pass.field)
        writer->pass.field(writer, edge_types[edge], name, target);
}

static __attribute__((noinline)) void spell_index(writer *writer, edge_type type, uint64_t index,
                                                  const void *target)
{
    char digits[DECIMAL_ROOM];
    pass_key(writer, type, digits, (size_t)(decimal_write(digits, index) - digits), target);
}

/* The format has an index only on two types of edge, and DevTools keeps 32 bits of it. */
static inline void report_element(writer *writer, jitlamp_heap_edge_kind edge, uint64_t index,
                                  const void *target)
{
    if (!admit(writer, edge, target))
        return;
    if (index <= UINT32_MAX && (edge == JITLAMP_HEAP_PROPERTY || edge == JITLAMP_HEAP_INTERNAL))
        pass_numbered(writer, edge == JITLAMP_HEAP_PROPERTY ? EDGE_ELEMENT : EDGE_HIDDEN,
                      (uint32_t)index, target);
    else
        spell_index(writer, edge_types[edge], index, target);
}

void jitlamp_heap_field(writer *writer, jitlamp_heap_edge_kind edge, const char *name,
                        const void *target)
{
    report_field(writer, edge, name, target);
}

void jitlamp_heap_element(writer *writer, jitlamp_heap_edge_kind edge, uint64_t index,
                          const void *target)
{
    report_element(writer, edge, index, target);
}

void jitlamp_heap_key(writer *writer, jitlamp_heap_edge_kind edge, const char *key, size_t length,
                      const void *target)
{
    if (!admit(writer, edge, target))
        return;
    if (writer->omits_strings || !length)
        pass_numbered(writer, edge_types[edge], writer->omits_strings ? NAME_OMITTED : NAME_EMPTY,
                      target);
    else if (!key)
        refuse(writer, JITLAMP_ERROR_INVALID, "a key with a length, but NULL for its text");
    else
        pass_key(writer, edge_types[edge], key, length, target);
}

static inline void report_slot(writer *writer, jitlamp_heap_edge_kind edge, const char *name,
                               uint32_t index, const void *target)
{
    if (!slot_marks_claim(&writer->slot_marks, writer->visit, index))
        return;
    if (name)
        report_field(writer, edge, name, target);
    else
        report_element(writer, edge, index, target);
}

/* Apart, so that the usual case needs no frame. */
static __attribute__((noinline)) void report_new_slot(writer *writer, jitlamp_heap_edge_kind edge,
                                                      const char *name, uint32_t index,
                                                      const void *target)
{
    if (slot_marks_extend(&writer->slot_marks, index))
        report_slot(writer, edge, name, index, target);
    else
        writer_fail_memory(writer);
}

void jitlamp_heap_slot(writer *writer, jitlamp_heap_edge_kind edge, const char *name,
                       uint32_t index, const void *target)
{
    if (slot_marks_reach(&writer->slot_marks, index))
        report_slot(writer, edge, name, index, target);
    else
        report_new_slot(writer, edge, name, index, target);
}

void jitlamp_heap_weak_entry(writer *writer, const void *key, const void *value)
{
    if (admit(writer, JITLAMP_HEAP_WEAK, key))
        pass_numbered(writer, EDGE_WEAK, NAME_KEY, key);
    if (!admit(writer, JITLAMP_HEAP_INTERNAL, value))
        return;
    /* A key that is no object, or is the map, lives as long as the map does. */
    if (!key || key == writer->subject.object) {
        pass_numbered(writer, EDGE_INTERNAL, NAME_VALUE, value);
        return;
    }
    writer->tally.weak_entries++;
    if (writer->pass.weak_entry)
        writer->pass.weak_entry(writer, key, value);
}
