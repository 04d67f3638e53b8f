/* V8, as node has it. All its frames are on the native stack, so it unwinds and names them in one
 * pass, and needs no list of threads or isolates. */
#include "tools/languages/v8/runtime.h"
#include "tools/languages/v8/unwind.h"

#include <fnmatch.h>

static void *open_v8(modules *modules, module *module, const char **why_not)
{
    process *process = modules->loader.process;
    v8_runtime found = {.modules = modules, .module = module};
    if (!v8_layout_read(&found.layout, modules, module, why_not))
        return NULL;
    if (!v8_builtins_find(&found.builtins, &found.layout, process, module)) {
        *why_not = "the tables of V8's builtins are not laid out as those of its version are";
        return NULL;
    }
    found.held = arena_allocate(&process->arena, sizeof *found.held);
    v8_runtime *runtime = found.held ? arena_copy(&process->arena, &found, sizeof found) : NULL;
    process_allocated(process, runtime);
    return runtime;
}

static void close_v8(void *runtime)
{
    v8_descriptions_release(&((v8_runtime *)runtime)->descriptions);
}

static void hold_v8(const void *runtime, process *process, const thread *thread)
{
    v8_heap heap = v8_heap_of(runtime, process);
    v8_hold(&heap, ((const v8_runtime *)runtime)->held, thread);
}

/* A function's name may be mangled or not. */
static frame_role role_in_v8(const void *runtime, const module *module, const char *function)
{
    static const char *const plumbing[] = {"*v8*internal*HandleApiCall*",
                                           "*v8*internal*FunctionCallbackArguments*", NULL};
    static const char *const own_files[] = {"node", "nodejs", "libnode.so*", NULL};
    static const char *const own_functions[] = {"v8::*", "node::*", "_ZN2v8*", "_ZN4node*", NULL};
    if (module != ((const v8_runtime *)runtime)->module) /* distributions unbundle the event loop */
        return module && module->path && !fnmatch("libuv.so*", basename(module->path), 0)
                   ? ROLE_BUILTIN
                   : ROLE_FOREIGN;
    if (function && matches_any(plumbing, function))
        return ROLE_PLUMBING;
    /* A file that has V8 linked into it has functions of its own too. */
    return matches_any(own_files, basename(module->path)) ||
                   (function && matches_any(own_functions, function))
               ? ROLE_BUILTIN
               : ROLE_FOREIGN;
}

const language_reader v8_reader = {.language = "javascript",
                                   .title = "JavaScript",
                                   .files = {"libnode.so*"},
                                   .symbol = "v8dbg_TaggedSize",
                                   .launcher = "node",
                                   .walk_bytes = sizeof(v8_walk),
                                   .open = open_v8,
                                   .hold = hold_v8,
                                   .visit_frame = v8_visit_frame,
                                   .recognises_caller = v8_recognises_caller,
                                   .role_of = role_in_v8,
                                   .close = close_v8};
