/* `jitlamp trace record`: sets the variables that the program's own tracer reads, and waits.
 * With -p, attach.c does the work. */
#include "cli/child.h"
#include "cli/commands.h"
#include "cli/messages.h"
#include "cli/syntax.h"
#include "cli/trace/attach.h"
#include "cli/trace/input.h"
#include "format/trace_environment.h"
#include "format/trace_triggers.h"
#include "tools/events/recording.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

static const command_option options[] = {
    PID_OPTION("trace this running process, without its children"),
    {.name = "duration", .value = "SECONDS", .key = 'd', .help = "with -p, stop after this long"},
    {.name = "force",
     .key = 'F',
     .help = "with -p, trace even a process that has a seccomp filter"},
    EVENTS_OPTION("the sites to record (default: *); may be repeated"),
    OUTPUT_OPTION("the trace (default: jitlamp.trace)"),
    {.name = "ring",
     .value = "SIZE",
     .key = 'z',
     .help = "the most for each thread, as in 512K or 1G (default: 16M)"},
    {.name = "stream",
     .key = 's',
     .help = "keep every event; a kill loses up to 8 KiB of each thread's newest"},
    {.name = "rotate",
     .value = "SIZE",
     .key = 'r',
     .help = "stream, and at this size move OUT to OUT.1, and so on"},
    {.name = "files", .value = "N", .key = 'f', .help = "keep N files when rotating (default: 4)"},
    {.name = "print",
     .value = "SELECTION",
     .rule = VALUE_OPTIONAL,
     .key = 'P',
     .help = "also print these sites live, on standard error (default: as -e)"},
    {.name = "count",
     .value = "SELECTION",
     .rule = VALUE_OPTIONAL,
     .key = 'c',
     .help = "also count these sites, and print the counts at the end"},
    {.name = "stacks",
     .value = "SELECTION",
     .key = 'k',
     .help = "record and print these sites with their stacks"},
    {.name = "trigger",
     .value = "TRIGGER",
     .key = 'T',
     .help = "ACTION[,delay=N][,count=N]@SELECTION; may be repeated. The actions are suspend, "
             "resume, abort, and snap, which writes OUT.PID.snap.N"},
    {.name = "suspended", .key = 'S', .help = "record nothing until a trigger resumes"},
    HELP_OPTION,
    {0},
};

static command_function run_command;

const command command_trace_record = {
    .name = "trace record",
    .summary = "record the sites of a program, or of a running process",
    .forms = STRINGS("[OPTIONS] -- COMMAND...", "[OPTIONS] -p PID"),
    .description =
        "Runs a program that calls jitlamp_trace_start_from_env(), and records it and its "
        "children. Each thread has a ring in OUT that overwrites its oldest events, so the newest "
        "outlive a kill. The exit status is the command's, or 2 if that succeeded and recorded "
        "nothing.\n\n"
        "With -p, it switches sites on in such a program while that runs, and off again at Ctrl-C. "
        "--print and --count then go to standard output, and alone they write no file."
        "\n\nA selection is terms with commas between them, and the last that matches a site "
        "decides:\n"
        "  gc  gc:mark*  *:alloc  !gc:sweep  vm{level3}\n"
        "  *{group=memory}  *{kind=span,level>=2}",
    .examples =
        STRINGS("jitlamp trace record -e 'gc,jit{level3}' -o vm.trace -- ./my-vm program.src",
                "jitlamp trace record -p 1234 -e gc --duration 10 -o vm.trace"),
    .options = options,
    .operands = {.most = SIZE_MAX, .first = ARGUMENT_PROGRAM},
    .run = run_command,
};

typedef struct request {
    char *path;
    bool is_stream;
    text events;
    text printed;
    text counted;
    text stacked;
    text triggers;
    text options;
    bool prints_events; /* these two were given with no selection */
    bool counts_events;
    attach_options attach;
    const char *for_process; /* an option that needs -p */
    const char *for_command; /* and one that rules it out */
} request;

static void append(text *text, const char *string)
{
    require_memory(text_append(text, string, strlen(string)));
}

static void add_option(request *request, const char *name, const char *value)
{
    jitlamp_error error;
    append(&request->options, ",");
    size_t start = request->options.count;
    append(&request->options, name);
    append(&request->options, value ? "=" : "");
    append(&request->options, value ? value : "");
    if (trace_options_read(request->options.items + start, &(jitlamp_trace_options){0}, &error))
        exit(complain("--%s: %s", name, error.message));
}

static void add_trigger(request *request, const char *trigger)
{
    jitlamp_error error;
    trigger_list list;
    append(&request->triggers, request->triggers.count ? ";" : "");
    append(&request->triggers, trigger);
    if (triggers_read(trigger, &list, &error) ||
        triggers_read(request->triggers.items, &list, &error))
        exit(complain("%s", error.message));
}

static void note_mode(request *request, int letter)
{
    const command_option *option = options;
    while (option_key(option) != letter)
        option++;
    if (strchr("dF", letter))
        request->for_process = option->name;
    if (strchr("rfTS", letter))
        request->for_command = option->name;
}

static void take_option(request *request, int option, char *value)
{
    note_mode(request, option);
    request->is_stream |= option == 's' || option == 'r';
    request->prints_events |= option == 'P' && !value;
    request->counts_events |= option == 'c' && !value;
    request->attach.is_forced |= option == 'F';
    if (option == 'e')
        trace_add_selection(&request->events, value);
    else if (option == 'P' && value)
        trace_add_selection(&request->printed, value);
    else if (option == 'c' && value)
        trace_add_selection(&request->counted, value);
    else if (option == 'p')
        request->attach.process_id = process_id_from(value);
    else if (option == 'd')
        request->attach.nanoseconds = nanoseconds_from("--duration", value, true);
    else if (option == 'k')
        trace_add_selection(&request->stacked, value);
    else if (option == 'o')
        request->path = value;
    else if (option == 'T')
        add_trigger(request, value);
    else if (option == 'z')
        add_option(request, "ring", value);
    else if (option == 'r')
        add_option(request, "rotate", value);
    else if (option == 'f')
        add_option(request, "files", value);
    else if (option == 'S')
        add_option(request, "suspended", NULL);
}

static const char *events_of(const request *request)
{
    return request->events.count ? request->events.items : "*";
}

static void set_variable(const char *name, const char *value)
{
    require_memory(!(value ? setenv(name, value, true) : unsetenv(name)));
}

static void set_variables(request *request)
{
    text pattern = {0};
    char *path = realpath(request->path, NULL);
    if (!path)
        exit(complain("cannot write %s: %s", request->path, strerror(errno)));
    for (const char *at = path; *at; at++)
        require_memory(text_append(&pattern, *at == '%' ? "%%" : at, *at == '%' ? 2 : 1));
    set_variable(VARIABLE_FILE, request->is_stream ? NULL : pattern.items);
    set_variable(VARIABLE_STREAM, request->is_stream ? pattern.items : NULL);
    append(&pattern, ".%p.snap");
    set_variable(VARIABLE_SNAP, pattern.items);
    set_variable(VARIABLE_RECORD, events_of(request));
    set_variable(VARIABLE_PRINT, request->printed.items);
    set_variable(VARIABLE_COUNT, request->counted.items);
    set_variable(VARIABLE_STACKS, request->stacked.items);
    set_variable(VARIABLE_TRIGGERS, request->triggers.items);
    set_variable(VARIABLE_OPTIONS, request->options.items);
    free(pattern.items);
    free(path);
}

static volatile pid_t child;

/* The terminal has sent its own to the child too. */
static void pass_on(int signal, siginfo_t *info, __attribute__((unused)) void *context)
{
    if (info->si_code != SI_KERNEL)
        kill(child, signal);
}

static int refuse_program(const char *program, int failure)
{
    complain("cannot run %s: %s", program, strerror(failure));
    return child_start_status(failure);
}

static int run(char **command)
{
    pid_t parent = getpid();
    if ((child = fork()) < 0)
        return complain("cannot run %s: %s", *command, strerror(errno));
    if (!child) {
        if (prctl(PR_SET_PDEATHSIG, SIGKILL) || getppid() == parent)
            execvp(*command, command);
        _exit(refuse_program(*command, errno));
    }
    static const int signals[] = {SIGINT, SIGQUIT, SIGTERM, SIGHUP, SIGUSR1, SIGUSR2};
    for (size_t at = 0; at < sizeof signals / sizeof *signals; at++)
        sigaction(signals[at],
                  &(struct sigaction){.sa_sigaction = pass_on, .sa_flags = SA_SIGINFO | SA_RESTART},
                  NULL);
    int status;
    if (waitpid(child, &status, 0) < 0)
        return complain("cannot wait for %s: %s", *command, strerror(errno));
    return child_exit_status(*command, status);
}

static void pass_on_warning(__attribute__((unused)) void *context, trace_fault fault,
                            const char *message)
{
    if (fault == FAULT_NOTE)
        print_warning(NULL, message);
}

/* Shows the program's warnings, and returns the status for `record` to exit with. */
static int check_recording(char *path, const char *program, int status)
{
    trace_files files = {.report = pass_on_warning};
    bool has_started = !trace_files_open(&files, &path, 1, NULL), has_sites = files.sites.count;
    trace_files_close(&files);
    if (status)
        return status;
    if (!has_started)
        return complain("nothing was recorded: %s has to call jitlamp_trace_start_from_env()",
                        program);
    return has_sites ? EXIT_SUCCESS : complain("nothing was recorded: no site was selected");
}

static int record_command(request *request, char **command)
{
    if (request->for_process)
        return complain("--%s needs -p", request->for_process);
    bool rotates = strstr(request->options.items, "rotate");
    if (!rotates && strstr(request->options.items, "files"))
        return complain("--files needs --rotate");
    /* A mistyped name must not cost the trace of an earlier run. */
    int failure = child_find(*command);
    if (failure)
        return refuse_program(*command, failure);
    jitlamp_error error;
    if (recording_prepare(request->path, rotates, &error))
        return complain("%s", error.message);
    set_variables(request);
    int status = run(command);
    recording_finish(request->path);
    child_pass_on_interrupt();
    return check_recording(request->path, *command, status);
}

static int record_process(const request *request, bool has_file)
{
    if (request->for_command)
        return complain("--%s cannot be used with -p", request->for_command);
    jitlamp_trace_options sizes = {0};
    trace_options_read(request->options.items, &sizes, NULL);
    attach_options attach = request->attach;
    attach.path = request->path;
    attach.recorded = has_file ? events_of(request) : NULL;
    attach.printed = request->printed.items;
    attach.counted = request->counted.items;
    attach.stacked = request->stacked.items;
    attach.ring_bytes = sizes.ring_bytes;
    attach.is_stream = request->is_stream;
    return trace_attach(&attach);
}

/* With -p, --print and --count write a file only beside -o, or an -e that they do not use. */
static bool wants_file(const request *request)
{
    return request->path || request->is_stream ||
           (!request->prints_events && !request->counts_events &&
            (request->events.count || !(request->printed.count || request->counted.count)));
}

static int run_command(const command *self, int argc, char **argv)
{
    static request request = {.attach.nanoseconds = UINT64_MAX};
    append(&request.options, "append");
    for (int option; (option = syntax_next_option(self, argc, argv)) >= 0;)
        take_option(&request, option, optarg);
    if ((optind < argc) == (request.attach.process_id != 0))
        syntax_refuse(self, "trace record takes a command to run, or -p");
    bool has_file = wants_file(&request);
    request.path = request.path ? request.path : "jitlamp.trace";
    if (!strcmp(request.path, "-"))
        return complain("the trace cannot go to standard output: name a file with -o");
    if (request.prints_events)
        trace_add_selection(&request.printed, events_of(&request));
    if (request.counts_events)
        trace_add_selection(&request.counted, events_of(&request));
    return request.attach.process_id ? record_process(&request, has_file)
                                     : record_command(&request, argv + optind);
}
