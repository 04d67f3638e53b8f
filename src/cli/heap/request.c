#include "cli/heap/request.h"

#include "cli/meter.h"

#include "tools/system/input.h"
#include <sys/stat.h>

enum {
    DEFAULT_DEPTH = 3
};

heap_request heap_request_read(const command *command, size_t default_top, int argc, char **argv)
{
    heap_request request = {.top = default_top, .depth = DEFAULT_DEPTH};
    for (int option; (option = syntax_next_option(command, argc, argv)) >= 0;) {
        request.is_json |= option == OPTION_JSON;
        request.is_by_path |= option == 'p';
        if (option == OPTION_THREADS)
            request.threads = threads_from(optarg);
        else if (option == OPTION_TOP)
            request.top = count_from("--top", optarg, 0);
        else if (option == 'd')
            request.depth = count_from("--depth", optarg, 1);
        else if (option == 'k')
            request.keep = count_from("--keep", optarg, 1);
        else if (option == 'o')
            request.output = optarg;
    }
    request.operands = argv + optind;
    request.operand_count = (size_t)(argc - optind);
    return request;
}

static const char *path_of(const char *operand)
{
    return strcmp(operand, "-") ? operand : "/dev/stdin";
}

static snapshot *open_with(const char *path, jitlamp_snapshot_options options,
                           const interfaces *borrowed)
{
    options.progress = meter_if_terminal();
    options.context = "reading";
    snapshot *opened;
    jitlamp_error error;
    if (snapshot_open(path_of(path), &options, borrowed, &opened, &error))
        exit(complain("%s", error.message));
    return opened;
}

snapshot *heap_open(const heap_request *request, size_t operand, const interfaces *borrowed)
{
    return open_with(request->operands[operand],
                     (jitlamp_snapshot_options){.threads = request->threads}, borrowed);
}

snapshot *heap_open_without_edges(const heap_request *request)
{
    return open_with(
        request->operands[0],
        (jitlamp_snapshot_options){.threads = request->threads, .flags = SNAPSHOT_WITHOUT_EDGES},
        NULL);
}

snapshot *heap_open_summary(const heap_request *request)
{
    return open_with(request->operands[0],
                     (jitlamp_snapshot_options){.threads = request->threads,
                                                .flags = JITLAMP_SNAPSHOT_SUMMARY_ONLY},
                     NULL);
}

static const char *const compressions[] = {".gz", ".zst", ".xz", ".lz4", ".bz2", NULL};

/* `length` less that of the first of `endings` that the name has after its first character. */
static size_t without_ending(const char *name, size_t length, const char *const *endings)
{
    for (; *endings; endings++) {
        size_t size = strlen(*endings);
        if (length > size && !memcmp(name + length - size, *endings, size))
            return length - size;
    }
    return length;
}

static size_t stem_length(const char *path)
{
    static const char *const formats[] = {".hprof", ".json", NULL};
    const char *name = basename(path), *ending = strstr(name, ".heapsnapshot");
    if (ending)
        return (size_t)(ending - path);
    size_t length = without_ending(name, strlen(name), compressions);
    return (size_t)(name - path) + without_ending(name, length, formats);
}

char *heap_output_path(const heap_request *request, const char *ending)
{
    const char *input = request->operands[0];
    if (!strcmp(request->output ? request->output : input, "-"))
        exit(complain("name a file for the output with -o"));
    size_t length = request->output ? strlen(request->output) : 0;
    size_t plain = without_ending(request->output, length, compressions);
    if (plain < length)
        exit(complain("the output is not compressed, so its name cannot end in %s",
                      request->output + plain));
    int stem = (int)stem_length(input);
    char *path;
    require_memory((request->output ? asprintf(&path, "%s", request->output)
                                    : asprintf(&path, "%.*s%s", stem, input, ending)) >= 0);
    return path;
}

static bool is_regular(const char *path)
{
    struct stat about;
    return !stat(path, &about) && S_ISREG(about.st_mode);
}

static bool holds_snapshot(const char *path, const snapshot *wanted, unsigned threads)
{
    jitlamp_snapshot_options options = {.threads = threads};
    snapshot *found;
    if (!is_regular(path) || snapshot_open(path, &options, NULL, &found, &(jitlamp_error){0}))
        return false;
    bool is_same = found->graph.node_count == wanted->graph.node_count &&
                   found->graph.edge_count == wanted->graph.edge_count &&
                   snapshot_total_size(found) == snapshot_total_size(wanted);
    jitlamp_snapshot_close(found);
    return is_same;
}

/* A pipe does not say which file feeds it, so the output's contents are compared with its own. */
snapshot *heap_open_for_output(const heap_request *request, const char *output)
{
    const char *input = path_of(request->operands[0]);
    snapshot *opened = file_is_same(output, input) ? NULL : heap_open(request, 0, NULL);
    if (opened && (is_regular(input) || !holds_snapshot(output, opened, request->threads)))
        return opened;
    jitlamp_snapshot_close(opened);
    exit(complain("%s is the snapshot itself: name another output", output));
}
