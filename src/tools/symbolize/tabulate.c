#include "tools/symbolize/tabulate.h"

#include "tools/symbolize/sweep.h"
#include "tools/symbolize/table/cached.h"
#include "tools/system/cache.h"
#include "tools/system/workers.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/resource.h>
#include <unistd.h>

/* The fingerprint was taken after the files were opened, so it is theirs only if they are as they
 * were before. */
static bool is_as_opened(const search *search)
{
    for (size_t at = 0; at < search->tried.count; at++) {
        file_stamp now = file_stamp_of(search->tried.items[at].path);
        if (memcmp(&now, &search->tried.items[at].stamp, sizeof now) != 0)
            return false;
    }
    return true;
}

static jitlamp_status build(program *program, const cached_table *cached, unsigned threads,
                            table_header *header, jitlamp_error *error)
{
    output output;
    uint64_t fingerprint;
    jitlamp_status status = program_fingerprint(program, &fingerprint, error);
    status = status ? status : cache_create(&output, cached->path, error);
    if (status)
        return status;
    search *search = &program->search;
    search->is_unrepeatable |= !is_as_opened(search);
    if (!search->is_unrepeatable)
        status = sweep_program(program, workers_for(threads), &output, fingerprint, header, error);
    if (!status && search->is_unrepeatable)
        status = FAIL(error, JITLAMP_ERROR_SYSTEM,
                      "%s gets no address table yet: one of its files changed just now, or a "
                      "debuginfod server lacks one",
                      program->elf->path);
    status = status ? status : output_commit(&output, error);
    output_close(&output);
    if (!status)
        cache_trim(cached->path);
    return status;
}

static jitlamp_status find_or_build(program *program, cached_table *cached, unsigned threads,
                                    table_summary *summary, jitlamp_error *error)
{
    if (!program_has_dwarf(program))
        return FAIL(error, JITLAMP_ERROR_NOT_FOUND, "%s has no debug info", program->elf->path);
    jitlamp_status status = cached_table_open(cached, program, error);
    if (status)
        return status;
    if (!cached->path)
        return FAIL(error, JITLAMP_ERROR_INVALID,
                    "the address table of %s has no place in a cache: that takes a file with a "
                    "path of its own, and HOME or XDG_CACHE_HOME",
                    program->elf->path);
    table_header header = cached->table.header;
    summary->is_new = cached->state != CACHED_USABLE || !table_is_whole(&cached->table);
    if (summary->is_new)
        status = build(program, cached, threads, &header, error);
    summary->functions = header.directories[RECORD_FUNCTION].count;
    summary->bytes = header.size;
    return status;
}

/* The sweep restarts its search for each unit, so another search leaves out repeated warnings. */
static void pass_on(void *context, const char *message)
{
    search_warn(context, "%s", message);
}

jitlamp_status tabulate(const char *path, const jitlamp_program_options *options, unsigned threads,
                        table_summary *summary, jitlamp_error *error)
{
    *summary = (table_summary){0};
    search outer;
    jitlamp_status status = search_init(&outer, options, error);
    if (!status) {
        program program;
        cached_table cached = {0};
        jitlamp_program_options inner = outer.options;
        inner.warn = pass_on;
        inner.context = &outer;
        status = program_find(&program, path, &inner, true, error);
        status = status ? status : find_or_build(&program, &cached, threads, summary, error);
        if (!status && !(summary->path = strdup(cached.path)))
            status = FAIL_NO_MEMORY(error);
        cached_table_close(&cached);
        program_close(&program);
    }
    search_release(&outer);
    return status;
}

void tabulate_again(const char *table_path, const char *path, jitlamp_program_options options)
{
    /* Writing past a limit on the size of files would kill a process that has asked for no file. */
    struct rlimit limit;
    if (getrlimit(RLIMIT_FSIZE, &limit) || limit.rlim_cur < UINT32_MAX)
        return;
    int lock = open(table_path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (lock < 0)
        return;
    table_summary summary = {0};
    jitlamp_error error;
    options.warn = NULL;
    jitlamp_status status =
        flock(lock, LOCK_EX | LOCK_NB) ? JITLAMP_OK : tabulate(path, &options, 0, &summary, &error);
    /* Every later run would try, and fail in the same way. */
    if (status == JITLAMP_ERROR_BAD_FILE || status == JITLAMP_ERROR_LIMIT)
        unlink(table_path);
    free(summary.path);
    close(lock);
}
