/* `jitlamp profile`: reads the options, has the target sampled, and gives the reports. */
#include "cli/child.h"
#include "cli/commands.h"
#include "cli/directories.h"
#include "cli/messages.h"
#include "cli/profile/files.h"
#include "cli/profile/json.h"
#include "cli/profile/progress.h"
#include "cli/profile/text.h"
#include "cli/syntax.h"

#include <fcntl.h>
#include <signal.h>
#include <unistd.h>

static const command_option options[] = {
    PID_OPTION("sample this running process, and leave it running"),
    OUTPUT_OPTION("also write a flame graph (.html), folded stacks (.folded) or a profile for "
                  "pprof (.pb.gz); may be repeated"),
    {.name = "duration",
     .value = "SECONDS",
     .key = 'd',
     .help = "stop sampling after this long; a command goes on"},
    {.name = "rate",
     .value = "HZ",
     .key = 'r',
     .help = "take this many samples a second (default: 99)"},
    {.name = "wall", .key = 'w', .help = "count waiting too, and not only time on the CPU"},
    {.name = "runtime-frames", .key = 'R', .help = "keep an interpreter's own native frames"},
    TOP_OPTION("print N rows of each table (default: 10)"),
    JSON_OPTION("print all rows as one JSON object on standard output, and send a command's own "
                "output to standard error"),
    SYSROOT_OPTION,
    DIRECTORY_OPTION,
    HELP_OPTION,
    {0},
};

static command_function run_command;

const command command_profile = {
    .name = "profile",
    .summary = "find where the time goes; draw a flame graph",
    .forms = STRINGS("[OPTIONS] -- COMMAND...", "[OPTIONS] -p PID"),
    .description = "Samples the stacks of a program, its threads and its children, through native "
                   "code, generated code and interpreters. When it ends, or at Ctrl-C, prints the "
                   "hottest functions and lines.\n\n"
                   "A command keeps its standard output, so the report goes to standard error, and "
                   "the exit status is the command's. With -p, the report goes to standard output.",
    .examples = STRINGS("jitlamp profile -o flame.html -- ./my-vm program.src",
                        "jitlamp profile -p 1234 --duration 10 --wall"),
    .options = options,
    .operands = {.most = SIZE_MAX, .first = ARGUMENT_PROGRAM},
    .run = run_command,
};

typedef struct request {
    sampler_request sampling;
    VECTOR(const char *) files;
    size_t top;
    bool is_json;
} request;

static void take_option(request *request, int option)
{
    sampler_request *sampling = &request->sampling;
    sampling->is_wall |= option == 'w';
    sampling->has_runtime_frames |= option == 'R';
    request->is_json |= option == OPTION_JSON;
    if (option == 'p')
        sampling->process_id = process_id_from(optarg);
    else if (option == 'o')
        require_memory(VECTOR_PUSH(&request->files, optarg));
    else if (option == 'd')
        sampling->duration = nanoseconds_from("--duration", optarg, false);
    else if (option == 'r')
        sampling->rate = number_from("--rate", optarg, 1, SAMPLER_MOST_RATE);
    else if (option == OPTION_TOP)
        request->top = count_from("--top", optarg, 0);
    else if (option == OPTION_SYSROOT)
        sampling->sysroot = optarg;
}

/* A reader of the JSON must get nothing else, so the command then inherits standard error twice. */
static jitlamp_status sample(request *request, call_tree *tree, sampler_result *result,
                             jitlamp_error *error)
{
    int kept = request->is_json ? fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1) : -1;
    if (kept >= 0)
        dup2(STDERR_FILENO, STDOUT_FILENO);
    profile_progress_start(&request->sampling);
    jitlamp_status status = sampler_run(&request->sampling, tree, result, error);
    profile_progress_erase(&request->sampling);
    if (kept >= 0) {
        dup2(kept, STDOUT_FILENO);
        close(kept);
    }
    return status;
}

/* It goes out in one piece, since a command that outlives the sampling may still be printing. */
static void print_text(const request *request, profile_summary *summary)
{
    FILE *target = request->sampling.command ? stderr : stdout;
    char *printed;
    size_t length;
    FILE *out = open_memstream(&printed, &length);
    require_memory(out);
    print_profile(out, palette_of(target), summary, request->top);
    require_memory(!fclose(out));
    fwrite(printed, 1, length, target);
    free(printed);
}

/* The files come first, because a reader such as `head` may end this process at any line. */
static int report(const request *request, const call_tree *tree, const sampler_result *result)
{
    int status = EXIT_SUCCESS;
    profile_summary summary = profile_summary_of(&request->sampling, result, tree);
    for (size_t at = 0; at < request->files.count; at++) {
        jitlamp_error error;
        if (profile_file_save(request->files.items[at], &summary, &error))
            status = complain("%s", error.message);
    }
    if (request->is_json)
        json_print_line(json_of_profile(&summary));
    else
        print_text(request, &summary);
    flush_output();
    profile_summary_release(&summary);
    return status;
}

static int run(request *request, call_tree *tree, sampler_result *result)
{
    jitlamp_error error;
    if (sample(request, tree, result, &error)) {
        complain("%s", error.message);
        return result->start_failure ? child_start_status(result->start_failure) : EXIT_BAD_INPUT;
    }
    /* A second Ctrl-C must not cost the report. With a command, the sampler still takes it. */
    sighandler_t before = request->sampling.command ? SIG_ERR : signal(SIGINT, SIG_IGN);
    int own_status = report(request, tree, result);
    int status = request->sampling.command
                     ? child_exit_status(*request->sampling.command, sampler_wait(result))
                     : EXIT_SUCCESS;
    if (before != SIG_ERR)
        signal(SIGINT, before);
    return status ? status : own_status;
}

static int run_command(const command *self, int argc, char **argv)
{
    static request request = {.sampling.rate = 99, .top = 10};
    for (int option; (option = syntax_next_option(self, argc, argv)) >= 0;)
        take_option(&request, option);
    if ((optind < argc) == (request.sampling.process_id != 0))
        syntax_refuse(self, "profile takes a command to run, or -p");
    request.sampling.command = optind < argc ? argv + optind : NULL;
    request.sampling.files = *directories_options();
    for (size_t at = 0; at < request.files.count; at++)
        profile_file_check(request.files.items[at]);
    call_tree tree = {0};
    sampler_result result = {0};
    int status = run(&request, &tree, &result);
    sampler_result_release(&result);
    call_tree_release(&tree);
    child_pass_on_interrupt();
    return status;
}
