#include "tools/profile/namer.h"

#include "base/status.h"

#include <errno.h>
#include <pthread.h>

enum {
    BATCH_TIME = 100 * MILLISECOND,
    /* What waits is measured in frames, each of which takes about 100 bytes. */
    FRAMES_PER_JOB = 4,
    FRAMES_PER_PROGRAM = 1 << 11,
    FULL_BATCH = 1 << 13,
    LARGEST_BATCH = 1 << 20
};

typedef struct job {
    message_type kind;
    raw_sample sample; /* a text is its `stop` */
    raw_stack *stack;
    sampled_program *retired; /* if it is set, the job is only to close this */
} job;

typedef struct batch {
    VECTOR(job) jobs;
    arena arena;
    size_t frames;
} batch;

struct namer {
    pthread_t thread;
    bool folds;

    /* The sampling thread's. */
    file_names files;
    batch open;
    int64_t handed_over_at;
    bool is_out_of_memory;

    pthread_mutex_t lock;
    pthread_cond_t has_work;
    batch ready; /* the naming thread's, while `is_busy` */
    bool is_busy;
    bool is_finished; /* so the open batch and the summary are the naming thread's too */
    run_summary summary;

    /* The naming thread's. Warnings come in the middle of a sample, and so have their own. */
    message_writer writer;
    message_writer warnings;
};

static void write_text(message_writer *writer, message_type kind, const char *text)
{
    message_begin(writer, kind);
    message_add_text(writer, text);
    message_end(writer);
}

static void warn(void *context, const char *message)
{
    write_text(context, MESSAGE_WARNING, message);
}

static void write_sample(namer *namer, const job *job)
{
    message_writer *writer = &namer->writer;
    message_begin(writer, job->kind);
    message_add(writer, &job->sample.header, sizeof job->sample.header);
    if (job->kind == MESSAGE_SAMPLE) {
        message_add_text(writer, job->sample.process_name);
        message_add_text(writer, job->sample.thread_name);
        message_add_text(writer, job->sample.stop);
    }
    if (job->stack)
        raw_stack_write(job->stack, namer->folds, writer);
    message_end(writer);
}

static void work_through(namer *namer, batch *batch)
{
    for (size_t at = 0; at < batch->jobs.count; at++) {
        const job *job = &batch->jobs.items[at];
        if (job->retired)
            sampled_program_close(job->retired);
        else if (job->kind == MESSAGE_SAMPLE || job->kind == MESSAGE_REPEAT)
            write_sample(namer, job);
        else
            write_text(&namer->writer, job->kind, job->sample.stop);
    }
    messages_flush(&namer->writer);
    messages_flush(&namer->warnings);
    free(batch->jobs.items);
    arena_release(&batch->arena);
    *batch = (struct batch){0};
}

/* Closing a file waits for its cache to be written, and only the exit need wait for that. */
static void finish(namer *namer)
{
    work_through(namer, &namer->open);
    if (namer->is_out_of_memory || namer->writer.is_out_of_memory)
        (void)FAIL_NO_MEMORY(&namer->summary.failure);
    message_begin(&namer->warnings, MESSAGE_END);
    message_add(&namer->warnings, &namer->summary, sizeof namer->summary);
    message_end(&namer->warnings);
    messages_flush(&namer->warnings);
    file_names_release(&namer->files);
}

static void *run(void *context)
{
    namer *namer = context;
    pthread_mutex_lock(&namer->lock);
    while (namer->is_busy || !namer->is_finished) {
        if (!namer->is_busy) {
            pthread_cond_wait(&namer->has_work, &namer->lock);
            continue;
        }
        pthread_mutex_unlock(&namer->lock);
        work_through(namer, &namer->ready);
        pthread_mutex_lock(&namer->lock);
        namer->is_busy = false;
    }
    pthread_mutex_unlock(&namer->lock);
    finish(namer);
    return NULL;
}

namer *namer_start(const sampler_request *request, int socket)
{
    namer *namer = malloc(sizeof *namer);
    if (!namer)
        return NULL;
    *namer = (struct namer){.folds = !request->has_runtime_frames,
                            .files.options = request->files,
                            .lock = PTHREAD_MUTEX_INITIALIZER,
                            .has_work = PTHREAD_COND_INITIALIZER,
                            .writer.socket = socket,
                            .warnings.socket = socket};
    namer->files.options.warn = warn;
    namer->files.options.context = &namer->warnings;
    int failure = pthread_create(&namer->thread, NULL, run, namer);
    if (!failure)
        return namer;
    free(namer);
    errno = failure;
    return NULL;
}

static const char *keep_text(namer *namer, const char *text)
{
    const char *kept = text ? arena_copy(&namer->open.arena, text, strlen(text)) : NULL;
    namer->is_out_of_memory |= text && !kept;
    return kept;
}

static void add(namer *namer, job job, size_t frames)
{
    namer->open.frames += FRAMES_PER_JOB + frames;
    namer->is_out_of_memory |= !VECTOR_PUSH(&namer->open.jobs, job);
}

void namer_add_sample(namer *namer, const raw_sample *sample, sampled_program *program)
{
    job job = {MESSAGE_SAMPLE,
               .sample = {sample->header, keep_text(namer, sample->process_name),
                          keep_text(namer, sample->thread_name), keep_text(namer, sample->stop)}};
    job.stack = program ? raw_stack_keep(&namer->open.arena, program, &namer->files) : NULL;
    namer->is_out_of_memory |= program && (!job.stack || program->process.is_out_of_memory);
    add(namer, job, program ? program->native.frames.count + program->language.frames.count : 0);
}

void namer_add_repeat(namer *namer, sample_header header)
{
    add(namer, (job){MESSAGE_REPEAT, .sample.header = header}, 0);
}

void namer_add_text(namer *namer, message_type kind, const char *text)
{
    add(namer, (job){kind, .sample.stop = keep_text(namer, text)}, 0);
}

void namer_retire(namer *namer, sampled_program *program)
{
    const warnings *warnings = &program->process.warnings;
    for (size_t at = 0; at < warnings->count && at < MOST_WARNINGS; at++)
        namer_add_text(namer, MESSAGE_WARNING, warnings->messages[at]);
    add(namer, (job){.retired = program}, FRAMES_PER_PROGRAM);
}

bool namer_hand_over(namer *namer)
{
    int64_t now = clock_now();
    if (!namer->open.jobs.count ||
        (now - namer->handed_over_at < BATCH_TIME && namer->open.frames < FULL_BATCH))
        return true;
    pthread_mutex_lock(&namer->lock);
    if (!namer->is_busy) {
        namer->ready = namer->open;
        namer->open = (batch){0};
        namer->is_busy = true;
        namer->handed_over_at = now;
        pthread_cond_signal(&namer->has_work);
    }
    pthread_mutex_unlock(&namer->lock);
    return namer->open.frames < LARGEST_BATCH;
}

void namer_finish(namer *namer, run_summary summary)
{
    pthread_mutex_lock(&namer->lock);
    namer->summary = summary;
    namer->is_finished = true;
    pthread_cond_signal(&namer->has_work);
    pthread_mutex_unlock(&namer->lock);
}

void namer_join(namer *namer)
{
    pthread_join(namer->thread, NULL);
    free(namer->writer.bytes.items);
    free(namer->warnings.bytes.items);
    free(namer);
}
