/* `jitlamp trace export`. */
#include "cli/command.h"
#include "cli/messages.h"
#include "cli/syntax.h"
#include "cli/trace/input.h"
#include "cli/trace/json.h"
#include "tools/events/ctf.h"
#include "tools/system/input.h"
#include "tools/system/output.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

static const char help[] =
    "Usage: jitlamp trace export FILE... [OPTIONS]\n\n"
    "Converts a trace to Chrome's JSON, which Perfetto, DevTools and speedscope open, or to the\n"
    "Common Trace Format, which babeltrace2 and Trace Compass do.\n\n"
    "      --format FORMAT     chrome, the default, or ctf\n"
    "      --chrome, --ctf     short for those\n"
    "  -o, --output OUT        the JSON file (default: standard output), or the CTF "
    "directory\n" FILTER_HELP "\nExample:\n  jitlamp trace export vm.trace -o vm.json\n"
    "  jitlamp trace export vm.trace --ctf -o vm.ctf && babeltrace2 vm.ctf\n";

static const struct option options[] = {
    FILTER_OPTIONS,
    {"format", required_argument, NULL, 'f'},
    {"chrome", no_argument, NULL, 'c'},
    {"ctf", no_argument, NULL, 'C'},
    {"output", required_argument, NULL, 'o'},
    HELP_OPTION,
    {0},
};

static const syntax usage = {.name = "trace export",
                             .help = help,
                             .letters = ":o:h" FILTER_SHORT_OPTIONS,
                             .options = options,
                             .operands = "one or more traces",
                             .fewest_operands = 1,
                             .most_operands = SIZE_MAX};

typedef struct exporter {
    trace_input input;
    FILE *out;
    ctf_writer ctf;
    map named_threads;
    bool has_events;
} exporter;

static void put_object(exporter *exporter, json_t *object)
{
    char *text = json_dumps(object, JSON_COMPACT | JSON_REAL_PRECISION(15));
    require_memory(text);
    fprintf(exporter->out, "%s%s", exporter->has_events ? ",\n" : "\n", text);
    exporter->has_events = true;
    free(text);
    json_decref(object);
}

static void name_thread(exporter *exporter, const trace_header *header)
{
    char name[sizeof header->thread_name + 1] = "";
    uint64_t key = (uint64_t)header->process_id << 32 | header->thread_id;
    if (map_get(&exporter->named_threads, key))
        return;
    require_memory(map_put(&exporter->named_threads, key, 1));
    memcpy(name, header->thread_name, sizeof header->thread_name);
    put_object(exporter,
               json_pack("{ss ss sI sI s{so}}", "ph", "M", "name", "thread_name", "pid",
                         (json_int_t)header->process_id, "tid", (json_int_t)header->thread_id,
                         "args", "name", json_of_text(name)));
}

static json_t *json_of_details(const trace_event *event)
{
    return json_pack("{so so*}", "message", json_of_message(event), "stack", json_of_stack(event));
}

/* Takes over `details`. A span is one object, written at its exit, so that none can be unpaired. */
static void put_event(exporter *exporter, const merged_event *merged, json_t *details)
{
    const trace_event *event = &merged->event;
    bool is_exit = event->type == TRACE_EXIT, is_instant = event->type == TRACE_EVENT;
    if (!trace_input_passes(&exporter->input, merged)) {
        json_decref(details);
        return;
    }
    details = details ? details : json_object();
    if (trace_result_kind(event))
        require_memory(!json_object_set_new(details, "result", json_of_message(event)));
    name_thread(exporter, merged->header);
    put_object(exporter,
               json_pack("{ss so so sf so* ss* sI sI so}", "ph",
                         is_exit      ? "X"
                         : is_instant ? "i"
                                      : "B",
                         "name", json_of_site_name(event->site), "cat",
                         json_of_text(event->site->component), "ts",
                         (double)(event->time - event->duration) / 1000, "dur",
                         is_exit ? json_real((double)event->duration / 1000) : NULL, "s",
                         is_instant ? "t" : NULL, "pid", (json_int_t)merged->header->process_id,
                         "tid", (json_int_t)event->thread_id, "args", details));
}

static bool to_chrome(void *exporter, const merged_event *merged)
{
    if (merged->event.type == TRACE_ENTRY)
        *merged->kept = json_of_details(&merged->event);
    else if (merged->event.type == TRACE_EXIT)
        put_event(exporter, merged, merged->has_entry ? *merged->kept : NULL);
    else
        put_event(exporter, merged, json_of_details(&merged->event));
    return true;
}

static bool open_to_chrome(void *exporter, const merged_event *entry)
{
    put_event(exporter, entry, *entry->kept);
    return true;
}

static void write_chrome(exporter *exporter)
{
    fputs("{\"displayTimeUnit\":\"ns\",\"traceEvents\":[", exporter->out);
    require_memory(
        trace_merge(&exporter->input.files, &(merge_visitor){to_chrome, open_to_chrome, exporter}));
    fputs("\n]}\n", exporter->out);
    map_release(&exporter->named_threads);
}

static bool to_ctf(void *context, const merged_event *merged)
{
    exporter *exporter = context;
    if (trace_input_passes(&exporter->input, merged))
        ctf_write_event(&exporter->ctf, merged);
    return true;
}

static void write_ctf_stream(exporter *exporter)
{
    exporter->ctf.stream = exporter->out;
    require_memory(trace_merge(&exporter->input.files, &(merge_visitor){to_ctf, NULL, exporter}));
}

static void write_ctf_metadata(exporter *exporter)
{
    ctf_write_metadata(exporter->out, &exporter->input.files);
}

static int write_file(exporter *exporter, const char *path, void (*write)(struct exporter *))
{
    output output;
    jitlamp_error error;
    if (output_create(&output, path, 0666, &error))
        return complain("%s", error.message);
    int descriptor = dup(output.descriptor);
    exporter->out = descriptor < 0 ? NULL : fdopen(descriptor, "w");
    require_memory(exporter->out);
    write(exporter);
    bool has_failed = ferror(exporter->out);
    int result = fclose(exporter->out) || has_failed
                     ? complain("cannot write %s: %s", path, strerror(errno))
                 : output_commit(&output, &error) ? complain("%s", error.message)
                                                  : EXIT_SUCCESS;
    output_close(&output);
    return result;
}

static int write_ctf(exporter *exporter, const char *directory)
{
    char *stream, *metadata;
    if (mkdir(directory, 0777) && errno != EEXIST)
        return complain("cannot make %s: %s", directory, strerror(errno));
    require_memory(asprintf(&stream, "%s/stream", directory) >= 0);
    require_memory(asprintf(&metadata, "%s/metadata", directory) >= 0);
    int result = write_file(exporter, stream, write_ctf_stream);
    result = result ? result : write_file(exporter, metadata, write_ctf_metadata);
    free(stream);
    free(metadata);
    return result;
}

int command_trace_export(int argc, char **argv)
{
    static exporter exporter;
    const char *format = NULL, *target = NULL;
    for (int option; (option = syntax_next_option(&usage, argc, argv)) >= 0;) {
        const char *named = option == 'c'   ? "chrome"
                            : option == 'C' ? "ctf"
                            : option == 'f' ? optarg
                                            : NULL;
        if (named && format && strcmp(named, format) != 0)
            return complain("give one format, and not both %s and %s", format, named);
        if (named)
            format = named;
        else if (option == 'o')
            target = strcmp(optarg, "-") != 0 ? optarg : NULL;
        else
            trace_input_take_option(&exporter.input, option, optarg);
    }
    bool is_ctf = format && !strcmp(format, "ctf");
    if (format && !is_ctf && strcmp(format, "chrome") != 0)
        return complain("--format takes chrome or ctf, not \"%s\"", format);
    if (is_ctf && !target)
        return complain("CTF is a directory: name one with -o");
    for (int at = optind; target && at < argc; at++)
        if (file_is_same(target, argv[at]))
            return complain("%s is the trace itself: name another output", target);
    trace_input_open(&exporter.input, argc, argv);
    exporter.out = stdout;
    int result = EXIT_SUCCESS;
    if (target)
        result =
            is_ctf ? write_ctf(&exporter, target) : write_file(&exporter, target, write_chrome);
    else
        write_chrome(&exporter);
    flush_output();
    trace_input_close(&exporter.input);
    return result;
}
