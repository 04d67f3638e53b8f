/* The tree's frames are pprof's locations, and its names begin pprof's table of strings. pprof
 * keeps id 0 for "none", so each id is one more than the tree's number. */
#include "tools/profile/pprof.h"

#include "base/leb128.h"
#include "tools/profile/writer.h"

#include <string.h>

/* The numbers of the fields, for each kind of message. */
enum {
    PROFILE_SAMPLE_TYPE = 1,
    PROFILE_SAMPLE = 2,
    PROFILE_MAPPING = 3,
    PROFILE_LOCATION = 4,
    PROFILE_FUNCTION = 5,
    PROFILE_STRING = 6,
    PROFILE_TIME = 9,
    PROFILE_DURATION = 10,
    PROFILE_PERIOD_TYPE = 11,
    PROFILE_PERIOD = 12,

    VALUE_TYPE = 1,
    VALUE_UNIT = 2,

    SAMPLE_LOCATIONS = 1,
    SAMPLE_VALUES = 2,
    SAMPLE_LABEL = 3,

    LABEL_KEY = 1,
    LABEL_STRING = 2,
    LABEL_NUMBER = 3,

    MAPPING_ID = 1,
    MAPPING_FILE = 5,
    MAPPING_HAS_FUNCTIONS = 7,
    MAPPING_HAS_INLINE_FRAMES = 10,

    LOCATION_ID = 1,
    LOCATION_MAPPING = 2,
    LOCATION_LINE = 4,

    LINE_FUNCTION = 1,
    LINE_NUMBER = 2,

    FUNCTION_ID = 1,
    FUNCTION_NAME = 2,
    FUNCTION_FILE = 4
};

enum {
    WIRE_NUMBER = 0,
    WIRE_BYTES = 2
};

/* The strings that follow the tree's names. */
typedef enum word {
    WORD_SAMPLES,
    WORD_COUNT,
    WORD_CPU,
    WORD_WALL,
    WORD_NANOSECONDS,
    WORD_PROCESS,
    WORD_PROCESS_ID,
    WORD_THREAD,
    WORD_THREAD_ID,
    WORD_CUT_SHORT
} word;

static const char *const words[] = {"samples", "count",      "cpu",    "wall",      "nanoseconds",
                                    "process", "process_id", "thread", "thread_id", "cut_short"};

/* A message begins with its length, so each level of nesting is built apart. */
typedef struct encoder {
    const call_tree *tree;
    writer writer;
    text profile; /* what has not been written yet */
    text record;  /* a field of the profile */
    text part;    /* a field of that */
} encoder;

static void put_varint(encoder *encoder, text *message, uint64_t value)
{
    uint8_t bytes[LEB128_MAX_BYTES];
    writer_check(&encoder->writer, text_append(message, (char *)bytes, uleb_write(bytes, value)));
}

/* Zero is the default, and is left out. */
static void put_number(encoder *encoder, text *message, unsigned field, uint64_t value)
{
    if (!value)
        return;
    put_varint(encoder, message, field << 3 | WIRE_NUMBER);
    put_varint(encoder, message, value);
}

static void put_bytes(encoder *encoder, text *message, unsigned field, const char *bytes,
                      size_t count)
{
    put_varint(encoder, message, field << 3 | WIRE_BYTES);
    put_varint(encoder, message, count);
    writer_check(&encoder->writer, !count || text_append(message, bytes, count));
}

static void end_part(encoder *encoder, unsigned field)
{
    put_bytes(encoder, &encoder->record, field, encoder->part.items, encoder->part.count);
    encoder->part.count = 0;
}

static void write_field(encoder *encoder, unsigned field, const char *bytes, size_t count)
{
    put_bytes(encoder, &encoder->profile, field, bytes, count);
    writer_put(&encoder->writer, encoder->profile.items, encoder->profile.count);
    encoder->profile.count = 0;
}

static void end_record(encoder *encoder, unsigned field)
{
    write_field(encoder, field, encoder->record.items, encoder->record.count);
    encoder->record.count = 0;
}

static uint64_t string_of(const encoder *encoder, word word)
{
    return call_tree_name_count(encoder->tree) + word;
}

static void write_value_type(encoder *encoder, unsigned field, word type, word unit)
{
    put_number(encoder, &encoder->record, VALUE_TYPE, string_of(encoder, type));
    put_number(encoder, &encoder->record, VALUE_UNIT, string_of(encoder, unit));
    end_record(encoder, field);
}

static void write_header(encoder *encoder, const pprof_header *header)
{
    word time = header->is_wall ? WORD_WALL : WORD_CPU;
    put_number(encoder, &encoder->profile, PROFILE_TIME, header->start);
    put_number(encoder, &encoder->profile, PROFILE_DURATION, header->duration);
    put_number(encoder, &encoder->profile, PROFILE_PERIOD, header->period);
    write_value_type(encoder, PROFILE_PERIOD_TYPE, time, WORD_NANOSECONDS);
    write_value_type(encoder, PROFILE_SAMPLE_TYPE, WORD_SAMPLES, WORD_COUNT);
    write_value_type(encoder, PROFILE_SAMPLE_TYPE, time, WORD_NANOSECONDS);
}

static void put_label(encoder *encoder, word key, unsigned field, uint64_t value)
{
    if (!value)
        return;
    put_number(encoder, &encoder->part, LABEL_KEY, string_of(encoder, key));
    put_number(encoder, &encoder->part, field, value);
    end_part(encoder, SAMPLE_LABEL);
}

static void write_sample(encoder *encoder, const profile_stack *stack)
{
    const call_node *nodes = encoder->tree->nodes.items;
    const profile_thread *thread = &encoder->tree->threads.items[stack->thread];
    for (uint32_t node = stack->node; node; node = nodes[node].parent)
        put_varint(encoder, &encoder->part, nodes[node].frame + 1);
    end_part(encoder, SAMPLE_LOCATIONS);
    put_varint(encoder, &encoder->part, stack->weight.samples);
    put_varint(encoder, &encoder->part, stack->weight.nanoseconds);
    end_part(encoder, SAMPLE_VALUES);
    put_label(encoder, WORD_PROCESS, LABEL_STRING, thread->process_name);
    put_label(encoder, WORD_PROCESS_ID, LABEL_NUMBER, thread->process_id);
    put_label(encoder, WORD_THREAD, LABEL_STRING, thread->name);
    put_label(encoder, WORD_THREAD_ID, LABEL_NUMBER, thread->id);
    put_label(encoder, WORD_CUT_SHORT, LABEL_STRING, stack->stop);
    end_record(encoder, PROFILE_SAMPLE);
}

/* It says that everything is named already, so that pprof looks for no file. */
static void write_mapping(encoder *encoder, uint64_t id, uint32_t file)
{
    put_number(encoder, &encoder->record, MAPPING_ID, id);
    put_number(encoder, &encoder->record, MAPPING_FILE, file);
    for (unsigned field = MAPPING_HAS_FUNCTIONS; field <= MAPPING_HAS_INLINE_FRAMES; field++)
        put_number(encoder, &encoder->record, field, true);
    end_record(encoder, PROFILE_MAPPING);
}

/* pprof takes the first mapping for the program. That one holds the code that is in no file. */
static void write_mappings(encoder *encoder)
{
    const call_tree *tree = encoder->tree;
    map written = {0};
    write_mapping(encoder, 1, tree->threads.count ? tree->threads.items[0].process_name : 0);
    for (size_t at = 0; at < tree->functions.count; at++) {
        uint32_t module = tree->functions.items[at].module;
        if (module && !map_get(&written, module)) {
            writer_check(&encoder->writer, map_put(&written, module, true));
            write_mapping(encoder, module + 1, module);
        }
    }
    map_release(&written);
}

static void write_location(encoder *encoder, size_t number)
{
    const profile_frame *frame = &encoder->tree->frames.items[number];
    put_number(encoder, &encoder->record, LOCATION_ID, number + 1);
    put_number(encoder, &encoder->record, LOCATION_MAPPING,
               encoder->tree->functions.items[frame->function].module + 1);
    put_number(encoder, &encoder->part, LINE_FUNCTION, frame->function + 1);
    put_number(encoder, &encoder->part, LINE_NUMBER, frame->line);
    end_part(encoder, LOCATION_LINE);
    end_record(encoder, PROFILE_LOCATION);
}

/* Given an equal "system name", pprof would take "<module>" for a C++ template, and drop it. */
static void write_function(encoder *encoder, size_t number)
{
    const profile_function *function = &encoder->tree->functions.items[number];
    put_number(encoder, &encoder->record, FUNCTION_ID, number + 1);
    put_number(encoder, &encoder->record, FUNCTION_NAME, function->name);
    put_number(encoder, &encoder->record, FUNCTION_FILE, function->file);
    end_record(encoder, PROFILE_FUNCTION);
}

static void write_strings(encoder *encoder)
{
    size_t names = call_tree_name_count(encoder->tree);
    for (uint32_t at = 0; at < names + sizeof words / sizeof *words; at++) {
        const char *string = at < names ? call_tree_text(encoder->tree, at) : words[at - names];
        write_field(encoder, PROFILE_STRING, string, strlen(string));
    }
}

jitlamp_status pprof_save(const char *path, const call_tree *tree, const pprof_header *header,
                          jitlamp_error *error)
{
    encoder encoder = {.tree = tree};
    jitlamp_status status = writer_start(&encoder.writer, path, true, error);
    if (status)
        return status;
    write_header(&encoder, header);
    for (size_t at = 0; at < tree->stacks.count && !encoder.writer.status; at++)
        write_sample(&encoder, &tree->stacks.items[at]);
    write_mappings(&encoder);
    for (size_t at = 0; at < tree->frames.count; at++)
        write_location(&encoder, at);
    for (size_t at = 0; at < tree->functions.count; at++)
        write_function(&encoder, at);
    write_strings(&encoder);
    free(encoder.profile.items);
    free(encoder.record.items);
    free(encoder.part.items);
    return writer_finish(&encoder.writer);
}
