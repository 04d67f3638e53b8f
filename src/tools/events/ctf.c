#include "tools/events/ctf.h"

#include <inttypes.h>
#include <string.h>

enum {
    CLASSES_OF_A_SITE = 3 /* one for each of an event, an entry and an exit */
};

typedef struct ctf_writer {
    FILE *stream;
    const trace_files *files;
    trace_filter *filter;
    uint64_t last_time;
} ctf_writer;

static unsigned argument_count(const trace_site *site)
{
    return site->signature.count < JITLAMP_TRACE_MAX_ARGUMENTS ? site->signature.count
                                                               : JITLAMP_TRACE_MAX_ARGUMENTS;
}

static void put_number(trace_line *line, uint64_t value, size_t bytes)
{
    line_bytes(line, (const char *)&value, bytes);
}

/* The value that the format shows: %u of -1 has 32 bits. */
static uint64_t narrowed(uint64_t word, argument_type type, unsigned bits)
{
    unsigned unused = bits ? 64 - bits : 0; /* a stand-in for a site has no format */
    return type == ARGUMENT_SIGNED     ? (uint64_t)((int64_t)(word << unused) >> unused)
           : type == ARGUMENT_UNSIGNED ? word << unused >> unused
                                       : word;
}

static void write_event(ctf_writer *writer, const merged_event *merged)
{
    const trace_event *event = &merged->event;
    char bytes[2 * TRACE_LINE_BYTES];
    trace_line line = {bytes, bytes + TRACE_LINE_BYTES};
    /* Two cores' counters may be a few ticks apart, and readers refuse time that runs backwards. */
    writer->last_time = event->time > writer->last_time ? event->time : writer->last_time;
    put_number(&line, merged->site->index * CLASSES_OF_A_SITE + event->type, 4);
    put_number(&line, writer->last_time, 8);
    put_number(&line, merged->header->process_id, 4);
    put_number(&line, event->thread_id, 4);
    put_number(&line, event->coroutine, 4);
    line_message(&line, event);
    line.end = bytes + sizeof bytes;
    put_number(&line, 0, 1);
    if (event->type == TRACE_EXIT)
        put_number(&line, event->duration, 8);
    size_t at = 0;
    for (unsigned index = 0; event->type != TRACE_EXIT && index < argument_count(merged->site);
         index++) {
        argument_type type = merged->site->signature.types[index];
        uint64_t word;
        const char *string = "";
        if (!trace_take_argument(event, &at, type, &word, &string))
            word = 0;
        word = narrowed(word, type, merged->site->signature.bits[index]);
        if (type == ARGUMENT_STRING)
            line_text(&line, string, word & TRACE_STRING_LENGTH);
        put_number(&line, type == ARGUMENT_STRING ? 0 : word, type == ARGUMENT_STRING ? 1 : 8);
    }
    fwrite(bytes, 1, (size_t)(line.at - bytes), writer->stream);
}

static bool take_event(void *context, const merged_event *merged)
{
    ctf_writer *writer = context;
    if (trace_filter_passes(writer->filter, writer->files, merged))
        write_event(writer, merged);
    return true;
}

bool ctf_write_stream(FILE *out, trace_files *files, trace_filter *filter)
{
    ctf_writer writer = {.stream = out, .files = files, .filter = filter};
    return trace_merge(files, &(merge_visitor){take_event, NULL, &writer});
}

/* Inside a string of the metadata's language. */
static void print_name(FILE *out, const char *name)
{
    char bytes[TRACE_LINE_BYTES];
    trace_line line = {bytes, bytes + sizeof bytes};
    line_text(&line, name, strlen(name));
    for (const char *at = bytes; at < line.at; at++)
        fprintf(out, *at == '"' || *at == '\\' ? "\\%c" : "%c", *at);
}

static void print_class(FILE *out, const trace_site *site, trace_record_type type)
{
    static const char *const suffixes[] = {"", "_entry", "_exit"};
    static const char *const types[] = {[ARGUMENT_SIGNED] = "s64",
                                        [ARGUMENT_UNSIGNED] = "u64",
                                        [ARGUMENT_POINTER] = "x64",
                                        [ARGUMENT_DOUBLE] = "f64",
                                        [ARGUMENT_STRING] = "string"};
    fputs("event {\n  name = \"", out);
    print_name(out, site->info.component);
    fputc(':', out);
    print_name(out, site->info.name);
    fprintf(out, "%s\";\n  id = %u;\n  fields := struct { string %s", suffixes[type],
            site->index * CLASSES_OF_A_SITE + type,
            type == TRACE_EXIT ? "result; u64 duration;" : "message;");
    for (unsigned index = 0; type != TRACE_EXIT && index < argument_count(site); index++)
        fprintf(out, " %s arg%u;", types[site->signature.types[index]], index);
    fputs(" };\n};\n", out);
}

void ctf_write_metadata(FILE *out, const trace_files *files)
{
    fprintf(out,
            "/* CTF 1.8 */\n"
            "typealias integer { size = 32; align = 8; signed = false; } := u32;\n"
            "typealias integer { size = 64; align = 8; signed = false; } := u64;\n"
            "typealias integer { size = 64; align = 8; signed = true; } := s64;\n"
            "typealias integer { size = 64; align = 8; signed = false; base = 16; } := x64;\n"
            "typealias floating_point { exp_dig = 11; mant_dig = 53; align = 8; } := f64;\n"
            "trace { major = 1; minor = 8; byte_order = le; };\n"
            "env { tracer_name = \"jitlamp\"; };\n"
            "clock { name = monotonic; freq = 1000000000; offset_s = %" PRIu64 "; offset = %" PRIu64
            "; absolute = true; };\n"
            "stream {\n"
            "  event.header := struct {\n"
            "    u32 id;\n"
            "    integer { size = 64; align = 8; map = clock.monotonic.value; } timestamp;\n"
            "  };\n"
            "  event.context := struct { u32 pid; u32 tid; u32 coroutine; };\n"
            "};\n",
            files->epoch_time / 1000000000, files->epoch_time % 1000000000);
    for (size_t at = 0; at < files->sites.count; at++) {
        const trace_site *site = files->sites.items[at];
        bool is_span = site->info.kind == JITLAMP_SITE_SPAN;
        for (trace_record_type type = TRACE_EVENT; type <= TRACE_EXIT; type++)
            if (site->is_stand_in || is_span == (type != TRACE_EVENT))
                print_class(out, site, type);
    }
}
