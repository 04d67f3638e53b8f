#include "tools/events/namer.h"

#include "format/trace_frames.h"
#include "tools/elf/build_id.h"
#include "tools/elf/search.h"

#include <jitlamp/symbolize.h>

#include <stdio.h>
#include <sys/stat.h>
#include <xxhash.h>

typedef struct namer {
    trace_namer calls;
    trace_files *files;
    namer_paths paths;
    map numbers;                           /* by a hash of the path and the build id */
    VECTOR(jitlamp_symbolizer *) programs; /* NULL for one that cannot be used */
} namer;

typedef struct wanted_module {
    const char *build_id;
    uint64_t time; /* with no build id to go by, a file must be older than the trace */
} wanted_module;

static const char *check(void *context, const elf_file *file)
{
    const wanted_module *wanted = context;
    if (strcmp(build_id_spell(file->build_id, file->build_id_size).text, wanted->build_id) != 0)
        return "its build id differs";
    return *wanted->build_id || (uint64_t)file_stamp_of(file->path).modified <= wanted->time
               ? NULL
               : "it is newer than the trace";
}

/* Opening a device can have effects. */
static void try_recorded_path(file_lookup *lookup, const char *sysroot, const char *path)
{
    char *whole;
    struct stat about;
    if (asprintf(&whole, "%s%s", sysroot ? sysroot : "", path) < 0)
        return;
    if (!stat(whole, &about) && S_ISREG(about.st_mode))
        file_lookup_try(lookup, "%s", whole);
    free(whole);
}

static jitlamp_symbolizer *find_program(const namer *namer, const char *path, const char *build_id)
{
    jitlamp_program_options options = {.size = sizeof options,
                                       .debug_directories = namer->paths.debug_directories};
    search search;
    wanted_module wanted = {build_id, namer->files->epoch_time};
    file_lookup lookup = {.search = &search, .check = check, .context = &wanted};
    if (!search_init(&search, &options, NULL)) {
        try_recorded_path(&lookup, namer->paths.sysroot, path);
        if (*build_id && namer->paths.program)
            file_lookup_try(&lookup, "%s", namer->paths.program);
        file_lookup_try_build_id(&lookup, build_id);
    }
    file_lookup_finish(&lookup, NULL, NULL, NULL);
    jitlamp_symbolizer *symbolizer = NULL;
    if (lookup.found)
        jitlamp_symbolizer_open(lookup.found->path, &options, &symbolizer, NULL);
    elf_close(lookup.found);
    search_release(&search);
    return symbolizer;
}

static jitlamp_symbolizer *open_program(namer *namer, const char *path, const char *build_id)
{
    jitlamp_symbolizer *symbolizer = find_program(namer, path, build_id);
    if (symbolizer)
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

bool namer_attach(trace_files *files, namer_paths paths)
{
    namer *namer = malloc(sizeof *namer);
    if (namer)
        *namer = (struct namer){.calls = {name}, .files = files, .paths = paths};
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
