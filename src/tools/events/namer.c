#include "tools/events/namer.h"

#include "format/trace_frames.h"
#include "tools/elf/file.h"

#include <jitlamp/symbolize.h>

#include <stdio.h>
#include <sys/stat.h>
#include <xxhash.h>

enum {
    MOST_ID_DIGITS = 128
};

typedef struct namer {
    trace_namer calls;
    trace_files *files;
    map numbers;                           /* by a hash of the path and the build id */
    VECTOR(jitlamp_symbolizer *) programs; /* NULL for one that cannot be used */
} namer;

/* With no build id to go by, a file must be older than the trace. */
static bool is_the_one(const namer *namer, const char *path, const char *build_id)
{
    elf_file *file;
    struct stat about;
    if (stat(path, &about) || !S_ISREG(about.st_mode) || elf_open(path, &file, NULL))
        return false;
    char own[MOST_ID_DIGITS + 1] = "";
    for (size_t at = 0; at < file->build_id_size && at < MOST_ID_DIGITS / 2; at++)
        snprintf(own + 2 * at, 3, "%02x", file->build_id[at]);
    elf_close(file);
    uint64_t changed = (uint64_t)about.st_mtim.tv_sec * 1000000000 + about.st_mtim.tv_nsec;
    return !strcmp(own, build_id) && (*own || changed <= namer->files->epoch_time);
}

static jitlamp_symbolizer *open_program(namer *namer, const char *path, const char *build_id)
{
    char installed[MOST_ID_DIGITS + 64];
    snprintf(installed, sizeof installed, "/usr/lib/debug/.build-id/%.2s/%.*s.debug", build_id,
             MOST_ID_DIGITS, build_id + strnlen(build_id, 2));
    const char *found = is_the_one(namer, path, build_id)                     ? path
                        : *build_id && is_the_one(namer, installed, build_id) ? installed
                                                                              : NULL;
    jitlamp_symbolizer *symbolizer = NULL;
    if (found && !jitlamp_symbolizer_open(found, NULL, &symbolizer, NULL))
        return symbolizer;
    char shown[512];
    trace_line line = {shown, shown + sizeof shown - 1};
    line_text(&line, path, strlen(path));
    *line.at = 0;
    trace_files_report(namer->files, FAULT_NOTE, 1,
                       "%s is missing or is another build, so its code has no names", shown);
    return NULL;
}

static jitlamp_symbolizer *program_of(namer *namer, const trace_frame *frame)
{
    const char *build_id = frame->build_id ? frame->build_id : "";
    uint64_t key = XXH3_64bits_withSeed(frame->module, strlen(frame->module),
                                        XXH3_64bits(build_id, strlen(build_id)));
    size_t number = map_get(&namer->numbers, key);
    if (number)
        return namer->programs.items[number - 1];
    if (!VECTOR_RESERVE(&namer->programs, 1) ||
        !map_put(&namer->numbers, key, namer->programs.count + 1))
        return NULL;
    return namer->programs.items[namer->programs.count++] =
               open_program(namer, frame->module, build_id);
}

typedef struct naming {
    trace_frame frame;
    trace_frame_visitor *visit;
    void *context;
    bool is_named;
} naming;

static void take_frame(void *context, __attribute__((unused)) size_t index,
                       const jitlamp_source_frame *source)
{
    naming *naming = context;
    naming->frame.function = source->function;
    naming->frame.file = source->file;
    naming->frame.line = source->line;
    naming->frame.is_inlined = source->is_inlined;
    naming->is_named = true;
    naming->visit(naming->context, &naming->frame);
}

static void name(trace_namer *self, const trace_frame *frame, trace_frame_visitor *visit,
                 void *context)
{
    naming naming = {*frame, visit, context, false};
    jitlamp_symbolizer *program = program_of((namer *)self, frame);
    if (program)
        jitlamp_symbolize(program, &frame->address, 1, JITLAMP_SYMBOLIZE_DEMANGLE, take_frame,
                          &naming, NULL);
    if (!naming.is_named)
        visit(context, frame);
}

bool namer_attach(trace_files *files)
{
    namer *namer = malloc(sizeof *namer);
    if (namer)
        *namer = (struct namer){.calls = {name}, .files = files};
    files->namer = (trace_namer *)namer;
    return namer;
}

void namer_detach(trace_files *files)
{
    namer *namer = (struct namer *)files->namer;
    if (!namer)
        return;
    for (size_t at = 0; at < namer->programs.count; at++)
        jitlamp_symbolizer_close(namer->programs.items[at]);
    map_release(&namer->numbers);
    free((void *)namer->programs.items);
    free(namer);
    files->namer = NULL;
}
