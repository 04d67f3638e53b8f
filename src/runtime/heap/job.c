#include "runtime/heap/job.h"

#include "base/memory.h"
#include "base/status.h"
#include "runtime/heap/document.h"
#include "runtime/heap/survey.h"

#include <errno.h>
#include <time.h>

static uint64_t milliseconds_since_1970(void)
{
    struct timespec now = {0};
    clock_gettime(CLOCK_REALTIME, &now);
    return (uint64_t)now.tv_sec * 1000 + (uint64_t)now.tv_nsec / 1000000;
}

jitlamp_status job_open(snapshot_job *job, const jitlamp_heap_options *options,
                        jitlamp_error *error)
{
    *job = (struct snapshot_job){.time = milliseconds_since_1970()};
    jitlamp_heap_options *copy = &job->options;
    jitlamp_status status =
        status_copy_sized(copy, sizeof *copy, SIZE_THROUGH(jitlamp_heap_options, note), options,
                          "jitlamp_heap_options", error);
    if (status)
        return status;
    if (status_check_flags(copy->flags, JITLAMP_HEAP_OMIT_STRINGS | JITLAMP_HEAP_LEND_WORD, error))
        return JITLAMP_ERROR_INVALID;
    if (!copy->roots || !copy->describe)
        return FAIL(error, JITLAMP_ERROR_INVALID, "a snapshot needs roots and describe");
    if (!copy->path == !copy->sink)
        return FAIL(error, JITLAMP_ERROR_INVALID, "a snapshot needs either a path or a sink");
    if (copy->word_offset && !(copy->flags & JITLAMP_HEAP_LEND_WORD))
        return FAIL(error, JITLAMP_ERROR_INVALID, "word_offset needs JITLAMP_HEAP_LEND_WORD");
    if (!copy->path)
        return JITLAMP_OK;
    copy->sink = draft_write;
    copy->sink_context = &job->draft;
    return draft_open(&job->draft, copy->path, error);
}

jitlamp_status job_run(snapshot_job *job, jitlamp_error *error)
{
    writer *writer = memory_allocate(sizeof *writer);
    if (!writer)
        return FAIL_NO_MEMORY(error);
    memset(writer, 0, sizeof *writer);
    writer->options = job->options;
    writer->error = error;
    writer->time = job->time;
    writer->omits_strings = job->options.flags & JITLAMP_HEAP_OMIT_STRINGS;
    if (job->options.flags & JITLAMP_HEAP_LEND_WORD)
        census_use_word(&writer->census, job->options.word_offset);

    survey_run(writer);
    document_write(writer);

    jitlamp_status status = writer->status;
    int failure = writer->sink_failure;
    census_release(&writer->census);
    names_release(&writer->names);
    scripts_release(&writer->scripts);
    buffer_release(&writer->slot_marks);
    buffer_release(&writer->weak_maps);
    blocks_release(&writer->memory);
    memory_release(writer);
    return failure ? draft_failure(job->options.path, failure, error) : status;
}

jitlamp_status job_commit(snapshot_job *job, jitlamp_error *error)
{
    int failure = draft_commit(&job->draft);
    return failure ? draft_failure(job->options.path, failure, error) : JITLAMP_OK;
}

jitlamp_status jitlamp_heap_write(const jitlamp_heap_options *options, jitlamp_error *error)
{
    snapshot_job job;
    jitlamp_status status = job_open(&job, options, error);
    if (!status)
        status = job_run(&job, error);
    if (!status)
        status = job_commit(&job, error);
    int cause = errno;
    draft_close(&job.draft);
    errno = cause;
    return status;
}
