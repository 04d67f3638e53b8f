#include "runtime/heap/output.h"

#include "runtime/heap/writer.h"

static void send_bytes(writer *writer, const char *bytes, size_t count)
{
    const jitlamp_heap_options *options = &writer->options;
    int failure = writer->status ? 0 : options->sink(options->sink_context, bytes, count);
    if (failure && writer_stop(writer, JITLAMP_ERROR_SYSTEM))
        writer->sink_failure = failure;
}

void output_begin(writer *writer)
{
    char *start = writer_take(writer, OUTPUT_BYTES + OUTPUT_RECORD_BYTES);
    if (start)
        writer->output = (output){start, start + OUTPUT_BYTES};
}

/* Writes of whole pages are the cheapest, so what is past the mark waits for the next one. */
void output_flush(writer *writer)
{
    output *output = &writer->output;
    char *start = output->full - OUTPUT_BYTES;
    send_bytes(writer, start, OUTPUT_BYTES);
    output->next = mempcpy(start, output->full, (size_t)(output->next - output->full));
}

void output_end(writer *writer)
{
    char *start = writer->output.full - OUTPUT_BYTES;
    if (writer->output.next > start)
        send_bytes(writer, start, (size_t)(writer->output.next - start));
    send_bytes(writer, start, 0);
}
