/* `jitlamp heap`: finds the subcommand, reads its options and runs it. */
#include "cli/heap.h"

#include "cli/meter.h"
#include "tools/system/input.h"

#include <errno.h>
#include <getopt.h>

enum {
    DEFAULT_DEPTH = 3
};

static const heap_command *const subcommands[] = {
    &heap_summary,  &heap_top,    &heap_paths,  &heap_diff,
    &heap_suspects, &heap_shrink, &heap_report, NULL};

static const struct option options[] = {
    {"top", required_argument, NULL, 't'},
    {"depth", required_argument, NULL, 'd'},
    {"keep", required_argument, NULL, 'k'},
    {"output", required_argument, NULL, 'o'},
    {"by-path", no_argument, NULL, 'p'},
    {"json", no_argument, NULL, 'J'},
    {"help", no_argument, NULL, 'h'},
    THREADS_OPTION,
    {0},
};

static snapshot *open_with(const char *path, jitlamp_snapshot_options options,
                           const interfaces *borrowed)
{
    options.progress = meter_if_terminal();
    options.context = "reading";
    snapshot *opened;
    jitlamp_error error;
    if (snapshot_open(strcmp(path, "-") ? path : "/dev/stdin", &options, borrowed, &opened, &error))
        exit(complain("%s", error.message));
    return opened;
}

snapshot *heap_open(const heap_request *request, size_t operand, const interfaces *borrowed)
{
    return open_with(request->operands[operand],
                     (jitlamp_snapshot_options){.threads = request->threads}, borrowed);
}

snapshot *heap_open_summary(const heap_request *request)
{
    return open_with(request->operands[0],
                     (jitlamp_snapshot_options){.threads = request->threads,
                                                .flags = JITLAMP_SNAPSHOT_SUMMARY_ONLY},
                     NULL);
}

bool heap_parse_number(const char *digits, uint64_t *number)
{
    errno = 0;
    *number = strtoull(digits, NULL, 10);
    return *digits && !digits[strspn(digits, "0123456789")] && !errno;
}

char *heap_output_path(const heap_request *request, const char *ending)
{
    const char *input = request->operands[0];
    if (!strcmp(request->output ? request->output : input, "-"))
        exit(complain("name a file for the output with -o"));
    const char *old_ending = strstr(basename(input), ".heapsnapshot");
    int stem = (int)(old_ending ? (size_t)(old_ending - input) : strlen(input));
    char *path;
    require_memory((request->output ? asprintf(&path, "%s", request->output)
                                    : asprintf(&path, "%.*s%s", stem, input, ending)) >= 0);
    file_stamp from = file_stamp_of(input), to = file_stamp_of(path);
    if (to.inode && to.inode == from.inode && to.device == from.device)
        exit(complain("%s is the snapshot itself: name another output", path));
    return path;
}

void heap_print_json(json_t *value)
{
    json_print(value);
    putchar('\n');
}

static void print_usage(FILE *out)
{
    fputs(
        "Usage: jitlamp heap COMMAND FILE [ARGUMENTS...]\n\n"
        "Analyses a .heapsnapshot from node, Chromium, Julia or jitlamp's writer: plain, gzip or\n"
        "zstd, and - for standard input. Sizes, distances and classes are those of Chrome "
        "DevTools.\n\nCommands:\n",
        out);
    for (const heap_command *const *command = subcommands; *command; command++)
        fprintf(out, "  %-9s %s\n", (*command)->name, (*command)->summary);
    fputs("\n`jitlamp heap COMMAND --help` describes one.\n"
          "\nExample:\n  jitlamp heap suspects server.heapsnapshot\n",
          out);
}

static size_t count_from(const char *option, const char *argument, uint64_t least)
{
    uint64_t count;
    if (!heap_parse_number(argument, &count) || count < least)
        exit(complain("--%s takes a number from %" PRIu64 " up, not \"%s\"", option, least,
                      argument));
    return count < UINT32_MAX ? count : UINT32_MAX;
}

static int run(const heap_command *command, int argc, char **argv)
{
    heap_request request = {.top = command->default_top, .depth = DEFAULT_DEPTH};
    for (int option; (option = getopt_long(argc, argv, "ho:", options, NULL)) >= 0;) {
        if (option == 'h')
            return fputs(command->help, stdout) < 0;
        if (option == OPTION_THREADS)
            request.threads = threads_from(optarg);
        else if (option == 'J')
            request.is_json = true;
        else if (option == '?')
            return complain("see `jitlamp heap %s --help`", command->name);
        else if (!strchr(command->options, option))
            return complain("that option is for another command; see `jitlamp heap %s --help`",
                            command->name);
        else if (option == 't')
            request.top = count_from("top", optarg, 0);
        else if (option == 'd')
            request.depth = count_from("depth", optarg, 1);
        else if (option == 'k')
            request.keep = count_from("keep", optarg, 1);
        else if (option == 'o')
            request.output = optarg;
        else
            request.is_by_path = true;
    }
    request.operands = argv + optind;
    request.operand_count = (size_t)(argc - optind);
    if (request.operand_count < command->fewest_operands ||
        request.operand_count > command->most_operands)
        return complain("heap %s takes %s; see `jitlamp heap %s --help`", command->name,
                        command->operands, command->name);
    int status = command->run(&request);
    flush_output();
    return status;
}

int command_heap(int argc, char **argv)
{
    if (argc < 2 || command_asks_for_help(argc, argv)) {
        print_usage(argc < 2 ? stderr : stdout);
        return argc < 2 ? EXIT_BAD_INPUT : EXIT_SUCCESS;
    }
    for (const heap_command *const *command = subcommands; *command; command++)
        if (!strcmp(argv[1], (*command)->name))
            return run(*command, argc - 1, argv + 1);
    return complain("heap has no command \"%s\"; see `jitlamp heap --help`", argv[1]);
}
