/* `jitlamp profile`: reads the options, has the target sampled, and gives the reports. */
#include "cli/command.h"
#include "cli/directories.h"
#include "cli/messages.h"
#include "cli/profile/files.h"
#include "cli/profile/json.h"
#include "cli/profile/progress.h"
#include "cli/profile/text.h"
#include "cli/syntax.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

static const char help[] =
    "Usage: jitlamp profile [OPTIONS] -- COMMAND...\n"
    "       jitlamp profile [OPTIONS] -p PID\n\n"
    "Samples the stacks of a program, its threads and its children, through native code, "
    "generated\n"
    "code and interpreters. When it ends, or at Ctrl-C, prints the hottest functions and lines.\n\n"
    "A command keeps its standard output, so the report goes to standard error, and the exit "
    "status\n"
    "is the command's. With -p, the report goes to standard output.\n\n"
    "  -p, --pid PID         sample this running process, and leave it running\n"
    "  -o, --output FILE     also write a flame graph (.html), folded stacks (.folded) or a "
    "profile\n"
    "                        for pprof (.pb.gz); may be repeated\n"
    "      --duration SECONDS\n"
    "                        stop sampling after this long; a command goes on\n"
    "      --rate HZ         take this many samples a second (default: 99)\n"
    "      --wall            count waiting too, and not only time on the CPU\n"
    "      --runtime-frames  keep an interpreter's own native frames\n"
    "      --top N           print N rows of each table (default: 10)\n"
    "      --json            print all rows as one JSON object on standard output, and send a\n"
    "                        command's own output to standard error\n"
    "      --sysroot DIR     look for the process's files under DIR\n" DIRECTORY_HELP
    "\nExample:\n  jitlamp profile -o flame.html -- ./my-vm program.src\n"
    "  jitlamp profile -p 1234 --duration 10 --wall\n";

static const struct option options[] = {
    {"pid", required_argument, NULL, 'p'},
    {"output", required_argument, NULL, 'o'},
    {"duration", required_argument, NULL, 'd'},
    {"rate", required_argument, NULL, 'r'},
    {"wall", no_argument, NULL, 'w'},
    {"runtime-frames", no_argument, NULL, 'R'},
    {"top", required_argument, NULL, 't'},
    {"sysroot", required_argument, NULL, 's'},
    JSON_OPTION,
    HELP_OPTION,
    DIRECTORY_OPTION,
    {0},
};

static const syntax usage = {.name = "profile",
                             .help = help,
                             .letters = "+:p:o:h",
                             .options = options,
                             .most_operands = SIZE_MAX};

enum {
    EXIT_NOT_RUN = 126,
    EXIT_NOT_FOUND = 127
};

typedef struct request {
    sampler_request sampling;
    VECTOR(const char *) files;
    size_t top;
    bool is_json;
    bool is_interrupted; /* the command died of SIGINT */
} request;

static uint64_t duration_from(const char *value)
{
    char *end;
    double seconds = strtod(value, &end);
    if (*end || !(seconds >= 1e-9 && seconds < 1e9))
        exit(complain("--duration takes a number of seconds above 0, not \"%s\"", value));
    return (uint64_t)(seconds * 1e9 + 0.5);
}

static void take_option(request *request, int option)
{
    sampler_request *sampling = &request->sampling;
    sampling->is_wall |= option == 'w';
    sampling->has_runtime_frames |= option == 'R';
    request->is_json |= option == OPTION_JSON;
    if (option == 'p')
        sampling->process_id = number_from("-p", optarg, 1, INT32_MAX);
    else if (option == 'o')
        require_memory(VECTOR_PUSH(&request->files, optarg));
    else if (option == 'd')
        sampling->duration = duration_from(optarg);
    else if (option == 'r')
        sampling->rate = number_from("--rate", optarg, 1, SAMPLER_MOST_RATE);
    else if (option == 't')
        request->top = count_from("--top", optarg, 0);
    else if (option == 's')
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
    char *printed;
    size_t length;
    FILE *out = open_memstream(&printed, &length);
    require_memory(out);
    print_profile(out, summary, request->top);
    require_memory(!fclose(out));
    fwrite(printed, 1, length, request->sampling.command ? stderr : stdout);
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

static int wait_for_command(request *request, sampler_result *result)
{
    const char *program = *request->sampling.command;
    int status = sampler_wait(result);
    request->is_interrupted = WIFSIGNALED(status) && WTERMSIG(status) == SIGINT;
    if (WIFSIGNALED(status))
        complain("%s was ended by a signal: %s", program, strsignal(WTERMSIG(status)));
    return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

static int run(request *request, call_tree *tree, sampler_result *result)
{
    jitlamp_error error;
    if (sample(request, tree, result, &error)) {
        complain("%s", error.message);
        return !result->start_failure            ? EXIT_BAD_INPUT
               : result->start_failure == ENOENT ? EXIT_NOT_FOUND
                                                 : EXIT_NOT_RUN;
    }
    /* A second Ctrl-C must not cost the report. A command gets its own from the terminal. */
    sighandler_t before = signal(SIGINT, SIG_IGN);
    int own_status = report(request, tree, result);
    int status = request->sampling.command ? wait_for_command(request, result) : EXIT_SUCCESS;
    signal(SIGINT, before);
    return status ? status : own_status;
}

int command_profile(int argc, char **argv)
{
    static request request = {.sampling.rate = 99, .top = 10};
    for (int option; (option = syntax_next_option(&usage, argc, argv)) >= 0;)
        take_option(&request, option);
    if ((optind < argc) == (request.sampling.process_id != 0))
        return complain("profile takes a command to run, or -p; see `jitlamp profile --help`");
    request.sampling.command = optind < argc ? argv + optind : NULL;
    request.sampling.files = *directories_options();
    for (size_t at = 0; at < request.files.count; at++)
        profile_file_check(request.files.items[at]);
    call_tree tree = {0};
    sampler_result result = {0};
    int status = run(&request, &tree, &result);
    sampler_result_release(&result);
    call_tree_release(&tree);
    /* A shell stops its script at Ctrl-C only if the program that it waits for dies of it. */
    if (request.is_interrupted) {
        signal(SIGINT, SIG_DFL);
        raise(SIGINT);
    }
    return status;
}
