/* Calling the host: for one object, for a pass, with progress, and with bytes for its sink. */
#include "runtime/heap/writer.h"

#include "base/status.h"

enum {
    STEPS_BETWEEN_REPORTS = 1 << 14,
    LOOK_AHEAD = 8
};

bool writer_stop(writer *writer, jitlamp_status status)
{
    if (writer->status)
        return false;
    writer->status = status;
    writer->pass = (pass){0};
    return true;
}

void writer_fail_memory(writer *writer)
{
    WRITER_FAIL(writer, JITLAMP_ERROR_NO_MEMORY, "out of memory");
}

void writer_fail_changed(writer *writer)
{
    WRITER_FAIL(writer, JITLAMP_ERROR_INVALID,
                "the heap changed during the snapshot: roots and describe must say the same each "
                "time");
}

void *writer_take(writer *writer, size_t bytes)
{
    void *memory = writer->status ? NULL : blocks_take(&writer->memory, bytes ? bytes : 1);
    if (!memory)
        writer_fail_memory(writer);
    return memory;
}

ranked *writer_take_ordinal_set(writer *writer)
{
    return writer_take(writer, RANKED_CELLS(writer_end_of_objects(writer)) * sizeof(ranked));
}

static void tell_host(writer *writer, uint64_t done)
{
    const jitlamp_heap_options *options = &writer->options;
    if (!writer->status && options->progress &&
        !options->progress(options->context, done, writer->step_count))
        WRITER_FAIL(writer, JITLAMP_ERROR_CANCELLED, "the snapshot was cancelled");
}

void writer_report_progress(writer *writer)
{
    writer->next_report = writer->steps_done + STEPS_BETWEEN_REPORTS;
    /* The count of steps is an estimate, as the last passes visit only some objects. */
    bool is_past = writer->step_count && writer->steps_done >= writer->step_count;
    tell_host(writer, is_past ? writer->step_count - 1 : writer->steps_done);
}

void writer_report_end(writer *writer)
{
    tell_host(writer, writer->step_count);
}

void writer_begin_pass(writer *writer, const pass *pass)
{
    if (!writer->status)
        writer->pass = *pass;
    writer->tally = (tally){0};
}

static __attribute__((cold)) void refuse_answer(writer *writer, jitlamp_status status)
{
    const subject *subject = &writer->subject;
    if (status && subject->object)
        WRITER_FAIL(writer, status, "describe failed for the object at %p", subject->object);
    else if (status)
        WRITER_FAIL(writer, status, "roots failed");
    else if (subject->object)
        WRITER_FAIL(writer, JITLAMP_ERROR_INVALID,
                    "describe made %u calls of jitlamp_heap_object and jitlamp_heap_string for the "
                    "object at %p, and has to make one",
                    subject->descriptions, subject->object);
    else
        WRITER_FAIL(writer, JITLAMP_ERROR_INVALID, "roots may report only references");
}

static inline void visit(writer *writer, const void *object, uint32_t ordinal)
{
    const jitlamp_heap_options *options = &writer->options;
    subject *subject = &writer->subject;
    writer->visit++;
    jitlamp_status status;
    if (object) {
        subject->object = object;
        subject->ordinal = ordinal;
        subject->descriptions = 0;
        subject->edge_count = subject->key_count = 0;
        subject->has_location = false;
        status = options->describe(options->context, writer, object);
    } else {
        *subject = (struct subject){
            .ordinal = ordinal, .descriptions = 1, .type = NODE_SYNTHETIC, .name = NAME_ROOTS};
        status = options->roots(options->context, writer);
    }
    if (status || subject->descriptions != 1)
        refuse_answer(writer, status);

    uint64_t weight = ((uintptr_t)object + 1) * 0x9e3779b97f4a7c15U;
    uint64_t edge_count = subject->edge_count + subject->part_count + subject->has_location;
    writer->tally.edges += subject->edge_count;
    writer->tally.holders += edge_count != 0;
    writer->tally.checksum += (weight ^ weight >> 32) * edge_count;
    if (writer->pass.finish)
        writer->pass.finish(writer);
    writer_step(writer, 1);
}

void writer_visit(writer *writer, const void *object, uint32_t ordinal)
{
    if (!writer->status)
        visit(writer, object, ordinal);
}

static inline uint32_t next_ordinal(const ranked *only, uint32_t ordinal, uint32_t end)
{
    return only ? ranked_next(only, ordinal, end) : ordinal;
}

void writer_run(writer *writer, const pass *pass, const ranked *only)
{
    if (writer->status)
        return;
    writer_begin_pass(writer, pass);
    if (!only || ranked_has(only, ORDINAL_OF_ROOTS))
        writer_visit(writer, NULL, ORDINAL_OF_ROOTS);
    census_cursor cursor = {0};
    uint32_t end = writer_end_of_objects(writer);
    uint32_t ordinal = next_ordinal(only, ORDINAL_OF_OBJECTS, end);
    while (ordinal < end && !writer->status) {
        census_run run = census_seek(&writer->census, &cursor, ordinal - ORDINAL_OF_OBJECTS);
        for (uint32_t at;
             (at = ordinal - ORDINAL_OF_OBJECTS - run.first) < run.count && !writer->status;
             ordinal = next_ordinal(only, ordinal + 1, end)) {
            if (at + LOOK_AHEAD < run.count)
                __builtin_prefetch(run.objects[at + LOOK_AHEAD]);
            visit(writer, run.objects[at], ordinal);
        }
    }
    if (!only && memcmp(&writer->tally, &writer->surveyed, sizeof(tally)) != 0)
        writer_fail_changed(writer);
}

static void send_bytes(writer *writer, const char *bytes, size_t count)
{
    const jitlamp_heap_options *options = &writer->options;
    int failure = writer->status ? 0 : options->sink(options->sink_context, bytes, count);
    if (failure && writer_stop(writer, JITLAMP_ERROR_SYSTEM))
        writer->sink_failure = failure;
}

void writer_begin_output(writer *writer)
{
    char *start = writer_take(writer, OUTPUT_BYTES + OUTPUT_RECORD_BYTES);
    if (start)
        writer->output = (output_buffer){start, start + OUTPUT_BYTES};
}

/* Writes of whole pages are the cheapest, so what is past the mark waits for the next one. */
void writer_flush_output(writer *writer)
{
    output_buffer *output = &writer->output;
    char *start = output->full - OUTPUT_BYTES;
    send_bytes(writer, start, OUTPUT_BYTES);
    output->next = mempcpy(start, output->full, (size_t)(output->next - output->full));
}

void writer_end_output(writer *writer)
{
    char *start = writer->output.full - OUTPUT_BYTES;
    if (writer->output.next > start)
        send_bytes(writer, start, (size_t)(writer->output.next - start));
    send_bytes(writer, start, 0);
}
