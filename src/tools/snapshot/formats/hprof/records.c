#include "tools/snapshot/formats/hprof/records.h"

enum {
    HEADER_NAME = sizeof "JAVA PROFILE 1.0.2",
    HEADER = HEADER_NAME + 4 + 8, /* the size of an id, and the time */
    RECORD_HEADER = 1 + 4 + 4,    /* a tag, a time and a length */
    TRACE_SERIAL = 4,             /* after each object's address, and of no use */
    FORGET_STEP = 8 << 20
};

static uint32_t u4_at(const uint8_t *bytes)
{
    return (uint32_t)hprof_id_at(bytes, sizeof(uint32_t));
}

static const uint8_t *file_end(const hprof_walk *walk)
{
    return walk->input->data + walk->input->size;
}

static uint64_t offset_of(const hprof_walk *walk, const uint8_t *at)
{
    return (uint64_t)(at - walk->input->data);
}

static bool end_walk(hprof_walk *walk, hprof_ending ending, const char *damage)
{
    walk->ending = ending;
    walk->plain_end = walk->at;
    walk->damage = damage;
    input_forget(walk->input, walk->input->data, walk->input->size);
    return false;
}

hprof_walk hprof_walk_begin(const input *input, const source *source, unsigned pass,
                            unsigned passes)
{
    hprof_walk walk = {.input = input,
                       .at = input->data,
                       .plain_end = input->data,
                       .record = input->data,
                       .forgotten = input->data,
                       .source = source,
                       .pass = pass,
                       .passes = passes};
    if (input->size < HEADER) {
        end_walk(&walk, HPROF_CUT_SHORT, NULL);
        return walk;
    }
    walk.id_size = u4_at(input->data + HEADER_NAME);
    walk.at += HEADER;
    if (walk.id_size != 4 && walk.id_size != 8)
        end_walk(&walk, HPROF_DAMAGED, "its header gives ids a size other than 4 or 8");
    return walk;
}

uint64_t hprof_time_of(const input *input)
{
    return input->size < HEADER ? 0 : hprof_id_at(input->data + HEADER_NAME + 4, sizeof(uint64_t));
}

java_type hprof_take_type(cursor *cursor)
{
    uint8_t type = cursor_left(cursor) ? *cursor->at : 0;
    return java_type_size(type, 1) ? cursor_byte(cursor) : (java_type)cursor_fail(cursor);
}

/* The superclass, loader, signers, protection domain, two spare ids, a size, and the constants. */
void hprof_skip_to_statics(cursor *body, unsigned id_size)
{
    cursor_skip(body, TRACE_SERIAL + 6 * id_size + 4);
    for (uint64_t count = cursor_number(body, 2); count && !body->fault; count--) {
        cursor_skip(body, 2);
        cursor_skip(body, java_type_size(hprof_take_type(body), id_size));
    }
}

/* The size of a class's record after its address; more than the file has, if it is cut short. */
static uint64_t measure_class(hprof_walk *walk, const uint8_t *start)
{
    cursor body = {start, file_end(walk), NULL, true};
    hprof_skip_to_statics(&body, walk->id_size);
    for (int has_values = 1; has_values >= 0; has_values--) {
        for (uint64_t count = cursor_number(&body, 2); count && !body.fault; count--) {
            cursor_skip(&body, walk->id_size);
            java_type type = hprof_take_type(&body);
            cursor_skip(&body, has_values ? java_type_size(type, walk->id_size) : 0);
        }
    }
    /* No one read is longer than the fixed part, so a fault further from the end is not a cut. */
    if (body.fault && (walk->segment_end <= walk->input->size ||
                       (size_t)(body.end - body.fault) > TRACE_SERIAL + 6 * walk->id_size + 4))
        walk->damage = "a class has a field of an unknown type, or too many fields";
    return body.fault ? walk->input->size : (uint64_t)(body.at - start);
}

/* How many bytes come between the address and the body of a record in a segment. */
static unsigned fixed_size(hprof_tag tag, unsigned id_size)
{
    return tag == HPROF_INSTANCE || tag == HPROF_OBJECT_ARRAY ? TRACE_SERIAL + id_size + 4
           : tag == HPROF_PRIMITIVE_ARRAY                     ? TRACE_SERIAL + 4 + 1
                                                              : 0;
}

/* Reads the fixed part, which is at `fixed`, and gives the size of the body. */
static uint64_t measure_body(hprof_walk *walk, hprof_record *record, const uint8_t *fixed)
{
    unsigned id_size = walk->id_size;
    switch (record->tag) {
    case HPROF_INSTANCE:
        record->class_address = hprof_id_at(fixed + TRACE_SERIAL, id_size);
        return u4_at(fixed + TRACE_SERIAL + id_size);
    case HPROF_OBJECT_ARRAY:
        record->length = u4_at(fixed + TRACE_SERIAL);
        record->class_address = hprof_id_at(fixed + TRACE_SERIAL + 4, id_size);
        record->element_type = JAVA_OBJECT;
        return (uint64_t)record->length * id_size;
    case HPROF_PRIMITIVE_ARRAY:
        record->length = u4_at(fixed + TRACE_SERIAL);
        record->element_type = fixed[TRACE_SERIAL + 4];
        if (!java_type_size(record->element_type, 0))
            walk->damage = "an array has elements of an unknown type";
        return (uint64_t)record->length * java_type_size(record->element_type, 0);
    case HPROF_CLASS:
        return measure_class(walk, fixed);
    case HPROF_ROOT_JNI_GLOBAL:
        return id_size;
    case HPROF_ROOT_JNI_LOCAL:
    case HPROF_ROOT_FRAME:
    case HPROF_ROOT_THREAD:
        return 4 + 4;
    case HPROF_ROOT_NATIVE_STACK:
    case HPROF_ROOT_THREAD_BLOCK:
        return 4;
    case HPROF_ROOT_STICKY_CLASS:
    case HPROF_ROOT_MONITOR:
    case HPROF_ROOT_UNKNOWN:
        return 0;
    default:
        walk->damage = "a record in the heap has an unknown tag";
        return 0;
    }
}

static const uint8_t *find_plain_end(const hprof_walk *walk)
{
    uint64_t end = offset_of(walk, walk->forgotten) + FORGET_STEP;
    end = end < walk->segment_end ? end : walk->segment_end;
    return walk->input->data + (end < walk->input->size ? end : walk->input->size);
}

static bool next_in_segment(hprof_walk *walk, hprof_record *record)
{
    const uint8_t *at = walk->at;
    uint64_t left = (uint64_t)(file_end(walk) - at);
    record->tag = HPROF_IN_HEAP | (left ? *at : 0);
    unsigned head = 1 + walk->id_size + fixed_size(record->tag, walk->id_size);
    if (left < head)
        return end_walk(walk, HPROF_CUT_SHORT, NULL);
    record->address = hprof_id_at(at + 1, walk->id_size);
    uint64_t size = head + measure_body(walk, record, at + 1 + walk->id_size);
    if (walk->damage)
        return end_walk(walk, HPROF_DAMAGED, walk->damage);
    /* Older JVMs let a segment pass 4 GB, and wrote only the low bits of its length. */
    uint64_t end = offset_of(walk, at) + size;
    while (end > walk->segment_end && walk->segment_end + (1ULL << 32) <= walk->input->size)
        walk->segment_end += 1ULL << 32;
    if (end > walk->segment_end && walk->segment_end <= walk->input->size)
        return end_walk(walk, HPROF_DAMAGED, "a record runs past the end of its segment");
    if (size > left)
        return end_walk(walk, HPROF_CUT_SHORT, NULL);
    record->body = (cursor){at + head, at + size, NULL, true};
    walk->at += size;
    if (walk->id_size == sizeof(uint64_t))
        walk->plain_end = find_plain_end(walk);
    return true;
}

static void enter_segment(hprof_walk *walk, hprof_tag tag, uint32_t length)
{
    walk->is_last_segment = tag == HPROF_HEAP_DUMP;
    walk->segment_end = offset_of(walk, walk->at) + length;
    /* Up to Java 13 the length is filled in afterwards, so a killed JVM leaves 0. */
    unsigned next = walk->at < file_end(walk) ? HPROF_IN_HEAP | *walk->at : 0;
    if (!length && next >= HPROF_CLASS && next <= HPROF_PRIMITIVE_ARRAY)
        walk->segment_end = INT64_MAX;
}

static bool next_in_file(hprof_walk *walk, hprof_record *record)
{
    cursor rest = {walk->at, file_end(walk), NULL, true};
    if (cursor_left(&rest) < RECORD_HEADER)
        return end_walk(walk, HPROF_CUT_SHORT, NULL);
    record->tag = *rest.at;
    uint32_t length = u4_at(rest.at + RECORD_HEADER - 4);
    walk->at = rest.at += RECORD_HEADER;
    if (record->tag == HPROF_HEAP_END)
        return end_walk(walk, HPROF_WHOLE, NULL);
    if (record->tag == HPROF_SEGMENT || record->tag == HPROF_HEAP_DUMP) {
        enter_segment(walk, record->tag, length);
        length = 0;
    } else if (!record->tag || record->tag > HPROF_SETTINGS) {
        return end_walk(walk, HPROF_DAMAGED, "a record has an unknown tag");
    }
    record->body = cursor_take(&rest, length);
    walk->at = rest.at;
    return !rest.fault || end_walk(walk, HPROF_CUT_SHORT, NULL);
}

/* The file may be larger than all that is made of it, so it does not stay in memory. */
static void forget_pages(hprof_walk *walk)
{
    input_forget(walk->input, walk->forgotten, (size_t)(walk->at - walk->forgotten));
    walk->forgotten = walk->at;
    uint64_t done = walk->pass * walk->input->size + offset_of(walk, walk->at);
    if (source_is_plain_file(walk->source) && walk->at < file_end(walk))
        source_report_progress(walk->source, done / walk->passes);
}

bool hprof_walk_next_checked(hprof_walk *walk, hprof_record *record)
{
    if (walk->ending)
        return false;
    if (walk->at - walk->forgotten >= FORGET_STEP)
        forget_pages(walk);
    walk->record = walk->at;
    if (offset_of(walk, walk->at) < walk->segment_end)
        return next_in_segment(walk, record);
    return walk->is_last_segment ? end_walk(walk, HPROF_WHOLE, NULL) : next_in_file(walk, record);
}
