/* <jitlamp/process.h>, on top of a report. */
#include "base/status.h"
#include "tools/stacks/backtrace.h"
#include "tools/system/escape.h"

#include <jitlamp/process.h>

struct jitlamp_process {
    report *report; /* visits only read it, as every frame has been named */
};

static jitlamp_status read_options(const jitlamp_process_options *given, report_options *wanted,
                                   jitlamp_error *error)
{
    jitlamp_process_options options = {0};
    jitlamp_status status = given ? status_copy_sized(&options, sizeof options,
                                                      SIZE_THROUGH(jitlamp_process_options, flags),
                                                      given, "jitlamp_process_options", error)
                                  : JITLAMP_OK;
    status =
        status ? status : status_check_flags(options.flags, JITLAMP_PROCESS_RUNTIME_FRAMES, error);
    if (!status && options.files)
        status = status_copy_sized(&wanted->files, sizeof wanted->files,
                                   SIZE_THROUGH(jitlamp_program_options, context), options.files,
                                   "jitlamp_program_options", error);
    wanted->files.size = sizeof wanted->files;
    wanted->program = options.program;
    wanted->sysroot = options.sysroot;
    wanted->has_runtime_frames = options.flags & JITLAMP_PROCESS_RUNTIME_FRAMES;
    return status;
}

static jitlamp_status pass_on_warnings(const warnings *warnings,
                                       const jitlamp_program_options *files, jitlamp_error *error)
{
    text escaped = {0};
    bool has_memory = true;
    for (size_t at = 0; files->warn && has_memory && at < warnings->count && at < MOST_WARNINGS;
         at++) {
        escaped.count = 0;
        has_memory = escape_append(&escaped, warnings->messages[at]);
        if (has_memory)
            files->warn(files->context, escaped.items);
    }
    free(escaped.items);
    return has_memory ? JITLAMP_OK : FAIL_NO_MEMORY(error);
}

/* Fails if the core, or a file of a module, has been overwritten. */
static jitlamp_status check_files(const report *report, jitlamp_error *error)
{
    jitlamp_status status =
        report->process.core ? input_check(report->process.core, error) : JITLAMP_OK;
    for (size_t at = 0; at < report->modules.files.count && !status; at++) {
        const module *file = report->modules.files.items[at];
        if (file->symbolizer)
            status = program_check(&file->symbolizer->program, error);
        else if (file->elf)
            status = input_check(&file->elf->input, error);
    }
    return status;
}

static jitlamp_status open_process(report_options wanted, const jitlamp_process_options *options,
                                   jitlamp_process **opened, jitlamp_error *error)
{
    if (!opened)
        return FAIL(error, JITLAMP_ERROR_INVALID, "the pointer for the result is NULL");
    *opened = NULL;
    jitlamp_status status = read_options(options, &wanted, error);
    if (status)
        return status;
    jitlamp_process *process = malloc(sizeof *process + sizeof(report));
    if (!process)
        return FAIL_NO_MEMORY(error);
    process->report = (report *)(process + 1);
    jitlamp_error own;
    status = report_open(process->report, &wanted, error ? error : &own);
    status = status ? status : check_files(process->report, error);
    if (!status)
        status = pass_on_warnings(&process->report->process.warnings, &wanted.files, error);
    if (status)
        jitlamp_process_close(process);
    else
        *opened = process;
    return status;
}

jitlamp_status jitlamp_process_open(uint32_t id, const jitlamp_process_options *options,
                                    jitlamp_process **process, jitlamp_error *error)
{
    return open_process((report_options){.process_id = id}, options, process, error);
}

jitlamp_status jitlamp_process_open_core(const char *path, const jitlamp_process_options *options,
                                         jitlamp_process **process, jitlamp_error *error)
{
    return path ? open_process((report_options){.core = path}, options, process, error)
                : FAIL(error, JITLAMP_ERROR_INVALID, "the path is NULL");
}

void jitlamp_process_visit_threads(const jitlamp_process *process, jitlamp_thread_visitor *visit,
                                   void *context)
{
    report *report = process->report;
    jitlamp_error change;
    bool has_changed = check_files(report, &change);
    for (size_t at = 0; at < report->process.threads.count; at++) {
        const thread *own = &report->process.threads.items[at];
        const char *stop = report->stacks[at].stop;
        stop = stop ? stop : report->language_stacks[at].stop;
        jitlamp_thread thread = {
            .size = sizeof thread,
            .name = *thread_name(own) ? thread_name(own) : NULL,
            .early_stop = has_changed ? change.message : stop,
            .frame_count = has_changed ? 0 : backtrace_of(report, at, 0).count,
            .id = own->id,
            .signal = !at && report_has_signal(report) ? report->process.signal.number : 0};
        if (!visit(context, at, &thread))
            return;
    }
}

void jitlamp_process_visit_frames(const jitlamp_process *process, size_t thread,
                                  jitlamp_stack_frame_visitor *visit, void *context)
{
    if (thread >= process->report->process.threads.count || check_files(process->report, NULL))
        return;
    backtrace frames = backtrace_of(process->report, thread, 0);
    for (backtrace_frame own; backtrace_next(&frames, &own);) {
        const module *file = own.file;
        jitlamp_source_frame source = *own.source;
        source.size = sizeof source;
        jitlamp_stack_frame frame = {.size = sizeof frame,
                                     .source = &source,
                                     .module = file ? module_name(file) : NULL,
                                     .module_address = file ? own.address - file->bias : 0,
                                     .address = own.address,
                                     .stack_pointer = own.stack_pointer,
                                     .language = own.language,
                                     .is_approximate = own.is_approximate,
                                     .is_generated = own.is_generated,
                                     .is_signal = own.method == UNWIND_SIGNAL,
                                     .is_caller_guessed =
                                         own.method == UNWIND_FRAME_POINTER && !source.is_inlined};
        if (!visit(context, &frame))
            return;
    }
}

void jitlamp_process_close(jitlamp_process *process)
{
    if (process)
        report_close(process->report);
    free(process);
}
