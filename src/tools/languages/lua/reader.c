/* LuaJIT 2.1 and Lua 5.4. Neither has a list of its states, or a variable for the running one, so
 * a thread's states are found on its C stack. */
#include "tools/languages/lua/lua54_calls.h"
#include "tools/languages/lua/lua54_code.h"
#include "tools/languages/lua/lua54_exports.h"
#include "tools/languages/lua/luajit_calls.h"
#include "tools/languages/lua/luajit_code.h"
#include "tools/languages/lua/luajit_x86_64.h"
#include "tools/process/module_symbols.h"

enum {
    /* Every program is searched for Lua, which must cost little where there is none. */
    MOST_CONSTANTS_OF_STRIPPED_HOST = 4 << 20,
    OLDEST_RELEASE = 3 /* of Lua 5.4 */
};

static bool defines(modules *modules, module *module, const char *symbol)
{
    return module_find_symbols(module, &modules->loader, &symbol, 1, &(jitlamp_range){0});
}

/* What follows a text among a file's constants. It is empty if the text is not there. */
static cursor after_text(cursor constants, const char *text)
{
    size_t length = strlen(text);
    const uint8_t *found = cursor_left(&constants)
                               ? memmem(constants.at, cursor_left(&constants), text, length)
                               : NULL;
    return found ? (cursor){.at = found + length, .end = constants.end} : (cursor){0};
}

/* False if the file is not Lua's reference implementation, whose `lua_ident` has its version. */
static bool read_version(cursor constants, char *version, size_t room)
{
    cursor rest = after_text(constants, "$LuaVersion: Lua ");
    if (!cursor_left(&rest))
        rest = after_text(constants, "$Lua: Lua ");
    size_t length = 0;
    for (int byte; length + 1 < room && (byte = cursor_byte(&rest)) && strchr("0123456789.", byte);)
        version[length++] = (char)byte;
    version[length] = '\0';
    return length;
}

static bool recognise(lua_runtime *lua, modules *modules, module *module, const char **why_not)
{
    const elf_file *elf = module_open(module, &modules->loader);
    const elf_section *section = elf ? elf_find(elf, ".rodata") : NULL;
    cursor constants = section ? elf_cursor(elf, section) : (cursor){0};
    if (cursor_left(&constants) > MOST_CONSTANTS_OF_STRIPPED_HOST &&
        !defines(modules, module, "lua_pushvalue"))
        return false;
    char version[16];
    if (read_version(constants, version, sizeof version)) {
        if (!strncmp(version, "5.4.", 4) && strtol(version + 4, NULL, 10) >= OLDEST_RELEASE)
            return true;
        *why_not = process_format(modules->loader.process,
                                  "it is Lua %s, and only Lua 5.4 from 5.4.3 on and LuaJIT 2.1 "
                                  "can be read",
                                  version);
        return false;
    }
    /* In two parts, or jitlamp itself would have the text. */
    cursor rest = after_text(constants, "luaJIT_BC_");
    lua->is_luajit = cursor_left(&rest) && !strcmp(cursor_string(&rest), "%s");
    if (lua->is_luajit && !luajit_vm_find(&lua->vm, modules->loader.process, module))
        *why_not = "its interpreter is not that of LuaJIT 2.1 for x86-64, with 64-bit references "
                   "and its compiler";
    return lua->is_luajit && !*why_not;
}

static void *open_lua(modules *modules, module *module, const char **why_not)
{
    static const char *const own_files[] = {"lua", "lua[0-9]*", "luajit*", "liblua*", NULL};
    process *process = modules->loader.process;
    lua_runtime lua = {module, .is_whole_file = matches_any(own_files, basename(module->path))};
    if (!recognise(&lua, modules, module, why_not))
        return NULL;
    void *kept = arena_copy(&process->arena, &lua, sizeof lua);
    process_allocated(process, kept);
    return kept;
}

static void close_lua(void *runtime)
{
    lua54_exports_release(&((lua_runtime *)runtime)->exports);
}

static void read_thread(const lua_runtime *lua, process *process, const thread *thread,
                        language_walk *walk)
{
    static const lua_dialect luajit = {luajit_locate, luajit_name, NULL, 48};
    static const lua_dialect lua54 = {lua54_locate, lua54_name, lua54_exported_name, 44};
    lua_reading reading = {lua->is_luajit ? &luajit : &lua54, process, thread, .walk = walk};
    lua_reading_begin(&reading);
    if (lua->is_luajit)
        luajit_read_thread(&reading, &lua->vm);
    else
        lua54_read_thread(&reading, lua);
}

static void hold_lua(const void *runtime, process *process, const thread *thread)
{
    read_thread(runtime, process, thread, NULL);
}

static guide_verdict visit_lua(language_walk *walk, const guided_frame *frame, frame_step *step)
{
    const lua_runtime *lua = walk->runtime;
    lua_walk *own = walk->own;
    activation found = {.native = walk->native->frames.count,
                        .is_interrupted = frame->is_interrupted,
                        .registers = *frame->registers};
    guide_verdict verdict = GUIDE_PASSES;
    bool runs_lua = lua->is_luajit ? luajit_visit_frame(walk, frame, &found, step, &verdict)
                                   : lua54_may_be_interpreter(lua->module, frame->code);
    own->has_runtime_frames |= runs_lua || frame->code->module == lua->module;
    if (runs_lua)
        process_allocated(walk->process, VECTOR_PUSH(&own->activations, found));
    return verdict;
}

static bool recognise_lua_caller(language_walk *walk, const registers *frame)
{
    return ((const lua_runtime *)walk->runtime)->is_luajit && luajit_is_trace_frame(walk, frame);
}

static void finish_lua(language_walk *walk)
{
    lua_walk *own = walk->own;
    if (own->has_runtime_frames || walk->native->stop)
        read_thread(walk->runtime, walk->process, walk->thread, walk);
    free(own->activations.items);
}

static frame_role role_in_lua(const void *runtime, const module *module, const char *function)
{
    static const char *const plumbing[] = {"luaV_execute*", "luaD_*", "lj_BC_*",   "lj_vm_*",
                                           "lj_cont_*",     "ccall*", "precallC*", NULL};
    static const char *const builtins[] = {"lua_*", "lua[A-Z]_*", "lj_*", NULL};
    const lua_runtime *lua = runtime;
    if (module != lua->module)
        return ROLE_FOREIGN;
    if (function ? matches_any(plumbing, function) : lua->is_whole_file)
        return ROLE_PLUMBING;
    return lua->is_whole_file || (function && matches_any(builtins, function)) ? ROLE_BUILTIN
                                                                               : ROLE_FOREIGN;
}

const language_reader lua_reader = {
    .language = "lua",
    .title = "Lua",
    .files = {"liblua*"},
    .symbol = "lua_pushvalue",
    .tries_every_program = true,
    .entries = {"lua_call", "lua_callk", "lua_pcall", "lua_pcallk", "lua_cpcall", "lua_resume"},
    .walk_bytes = sizeof(lua_walk),
    .open = open_lua,
    .hold = hold_lua,
    .visit_frame = visit_lua,
    .recognises_caller = recognise_lua_caller,
    .finish_thread = finish_lua,
    .role_of = role_in_lua,
    .close = close_lua};
