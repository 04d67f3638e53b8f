#include "tools/profile/raw_stack.h"

#include "tools/stacks/backtrace.h"
#include "tools/stacks/folding.h"

/* What is known of one address. */
typedef struct raw_name {
    struct raw_name *next;
    uint64_t address;
    code_name name;   /* without what its file's debug info has */
    named_file *file; /* NULL if it is in none */
    uint64_t file_address;
} raw_name;

struct raw_stack {
    native_stack native;
    language_stack language;
    languages languages; /* only its runtimes */
    raw_name *names;
};

typedef struct keeper {
    arena *arena;
    map strings; /* from a string to its copy, since a deep stack has few different ones */
    map addresses;
    const native_frame *unnamed; /* one in generated code that has no name, or NULL */
    bool has_failed;
} keeper;

static void *keep(keeper *keeper, const void *bytes, size_t size)
{
    void *kept = arena_copy(keeper->arena, bytes, size);
    keeper->has_failed |= !kept;
    return kept;
}

static const char *keep_string(keeper *keeper, const char *string)
{
    const char *kept = (const char *)map_get(&keeper->strings, (uintptr_t)string);
    if (!kept && string && (kept = keep(keeper, string, strlen(string))))
        keeper->has_failed |= !map_put(&keeper->strings, (uintptr_t)string, (uintptr_t)kept);
    return kept;
}

static void keep_strings(keeper *keeper, jitlamp_source_frame *source)
{
    source->function = keep_string(keeper, source->function);
    source->file = keep_string(keeper, source->file);
}

static code_name keep_name(keeper *keeper, code_name name)
{
    jitlamp_source_frame *sources = keep(keeper, name.sources, name.source_count * sizeof *sources);
    for (size_t at = 0; sources && at < name.source_count; at++)
        keep_strings(keeper, &sources[at]);
    name.sources = sources;
    if (name.start_lines)
        name.start_lines = keep(keeper, name.start_lines, name.source_count * sizeof(uint32_t));
    return name;
}

static raw_name find_name(keeper *keeper, sampled_program *program, file_names *files,
                          const native_frame *frame)
{
    static const jitlamp_source_frame unknown;
    raw_name found = {.address = native_frame_address(frame),
                      .name = {.sources = &unknown, .source_count = 1, .is_generated = true}};
    module_address code = modules_find(&program->modules, found.address);
    if (frame->is_replaced || map_get(&program->changes.doubtful, found.address)) {
        found.name.file = code.module;
        found.name.is_generated = !code.module;
        return found;
    }
    found.name = keep_name(keeper, *names_find(&program->names, found.address));
    found.name.is_generated |= found.name.is_unnamed;
    if (found.name.is_unnamed)
        keeper->unnamed = frame;
    if (code.module &&
        generated_find_module(&program->generated, found.address).module == code.module) {
        found.file = file_names_open(files, program, code.module);
        found.file_address = code.address;
        keeper->has_failed |= !found.file;
    }
    return found;
}

static void keep_names(keeper *keeper, raw_stack *stack, sampled_program *program,
                       file_names *files)
{
    for (size_t at = 0; !keeper->has_failed && at < stack->native.frames.count; at++) {
        const native_frame *frame = &program->native.frames.items[at];
        if (map_get(&keeper->addresses, native_frame_address(frame)))
            continue;
        raw_name found = find_name(keeper, program, files, frame);
        found.next = stack->names;
        stack->names = keep(keeper, &found, sizeof found);
        keeper->has_failed |= !map_put(&keeper->addresses, found.address, 1);
    }
}

#define KEEP_VECTOR(keeper, to, from)                                                              \
    ((to).items = keep(keeper, (from).items, (from).count * sizeof *(from).items),                 \
     (to).count = (from).count)

raw_stack *raw_stack_keep(arena *arena, sampled_program *program, file_names *files)
{
    keeper keeper = {.arena = arena};
    raw_stack stack = {0};
    KEEP_VECTOR(&keeper, stack.native.frames, program->native.frames);
    KEEP_VECTOR(&keeper, stack.language.frames, program->language.frames);
    KEEP_VECTOR(&keeper, stack.languages.runtimes, program->languages.runtimes);
    for (size_t at = 0; !keeper.has_failed && at < stack.language.frames.count; at++)
        keep_strings(&keeper, &stack.language.frames.items[at].source);
    keep_names(&keeper, &stack, program, files);
    sampled_program_count(program, keeper.unnamed);
    raw_stack *kept = keep(&keeper, &stack, sizeof stack);
    map_release(&keeper.strings);
    map_release(&keeper.addresses);
    return keeper.has_failed ? NULL : kept;
}

static bool has_function(const code_name *name)
{
    return name->sources[name->source_count - 1].function;
}

/* As in names.c, Go's table stands in for missing lines, and a log for a missing function. */
static bool complete(raw_name *raw)
{
    const code_name *own = named_file_find(raw->file, raw->file_address);
    code_name *name = &raw->name;
    if (own &&
        (!has_function(name) || (name->is_generated ? has_function(own) : own->sources->line))) {
        name->sources = own->sources;
        name->source_count = own->source_count;
        name->start_lines = own->start_lines;
        name->is_generated = false;
    }
    return own;
}

static frame_description describe(const backtrace_frame *frame)
{
    const jitlamp_source_frame *source = frame->source;
    return (frame_description){
        .function = frame->method == UNWIND_SIGNAL ? "[signal handler called]" : source->function,
        .file = source->file,
        .line = source->line,
        .start_line = frame->start.line,
        .start_column = frame->start.column,
        .module = frame->file ? module_name(frame->file) : NULL,
        .language = frame->language,
        .is_generated = frame->is_generated,
        .is_inlined = source->is_inlined};
}

void raw_stack_write(raw_stack *stack, bool folds, message_writer *writer)
{
    names names = {0};
    for (raw_name *raw = stack->names; raw; raw = raw->next)
        writer->is_out_of_memory |=
            (raw->file && !complete(raw)) ||
            !map_put(&names.by_address, raw->address, (uintptr_t)&raw->name);
    fold_stack(&stack->languages, &names, &stack->native, &stack->language,
               folds ? FOLD_FOR_PROFILE : FOLD_NOTHING);
    backtrace frames = backtrace_of_stack(&names, &stack->native, &stack->language);
    for (backtrace_frame frame; backtrace_next(&frames, &frame);) {
        frame_description description = describe(&frame);
        message_add_frame(writer, &description);
    }
    names_release(&names);
}
