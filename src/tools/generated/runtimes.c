#include "tools/generated/runtimes.h"

#include <fnmatch.h>

const char *const general_remedy =
    "have its JIT use the GDB JIT interface, or write a jitdump or a perf map";

enum {
    V8_TRAITS = RUNTIME_HOLDS_MAP | RUNTIME_KEEPS_FRAME_POINTER | RUNTIME_HAS_CODE_IN_FILE
};

/* One that embeds another comes before it. */
static const jit_runtime runtimes[] = {
    {{"deno"}, NULL, "run deno with --v8-flags=--perf-basic-prof", V8_TRAITS},
    {{"chrome", "chromium", "electron"},
     NULL,
     "run it with --no-sandbox --js-flags=--perf-basic-prof",
     V8_TRAITS},
    {{"node", "nodejs", "libnode.so*"},
     "node_module_register",
     "run node with --perf-basic-prof, or with --perf-prof to have lines too",
     V8_TRAITS},
    {{"d8", "libv8.so*"},
     "_ZN2v82V810GetVersionEv",
     "give V8 the flag --perf-basic-prof",
     V8_TRAITS},
    {{"libjvm.so"}, NULL, NULL, 0},
    {{"ruby", "ruby[0-9]*", "libruby*.so*"},
     "ruby_init",
     "run ruby 3.3 or later with --yjit --yjit-perf",
     RUNTIME_LOGS_BLOCKS | RUNTIME_CALLS_RETURN},
    {{"beam.smp", "beam.*.smp"},
     NULL,
     "run erl with +JPperf true",
     RUNTIME_HOLDS_MAP | RUNTIME_SWITCHES_STACKS | RUNTIME_HAS_OWN_FORMAT},
    {{"libjulia-internal.so*"},
     NULL,
     "run julia with ENABLE_GDBLISTENER=1 or ENABLE_JITPROFILING=1 in its environment",
     0},
    {{"libcoreclr.so"}, NULL, "run .NET with DOTNET_PerfMapEnabled=1 in its environment", 0},
    {{"mono", "mono-sgen", "libmonosgen*.so*"}, NULL, "run mono with --jitmap", 0},
    {{"luajit*", "libluajit*.so*"},
     "luaJIT_setmode",
     "load jitlamp's module into LuaJIT, or build LuaJIT with -DLUAJIT_USE_GDBJIT",
     0},
    {{"php", "php[-0-9]*", "libphp*.so"},
     "zend_execute",
     "run php with -d opcache.jit_debug=0x10 for a perf map, or 0x100 for the GDB JIT interface",
     0},
    {{"postgres"}, NULL, "set jit_debugging_support = on in PostgreSQL", 0},
    {{"wasmtime", "libwasmtime.so"}, NULL, "run wasmtime with --profile=perfmap", 0},
    {{"libllvmlite.so"}, NULL, "run Numba with NUMBA_DEBUGINFO=1 in its environment", 0},
    {{"python3*", "libpython3*.so*"},
     "Py_Initialize",
     "run python 3.12 or later with -X perf, and keep the map that it writes in /tmp",
     RUNTIME_CALLS_RETURN},
};

enum {
    RUNTIME_COUNT = sizeof runtimes / sizeof *runtimes
};

static const jit_runtime *find_by_name(const char *name)
{
    for (const jit_runtime *runtime = runtimes; runtime < runtimes + RUNTIME_COUNT; runtime++)
        for (size_t at = 0; at < sizeof runtime->files / sizeof *runtime->files; at++)
            if (runtime->files[at] && !fnmatch(runtime->files[at], name, 0))
                return runtime;
    return NULL;
}

static const jit_runtime *find_by_symbol(const elf_file *elf)
{
    size_t first = RUNTIME_COUNT;
    elf_symbol symbol;
    for (uint32_t index = 1; index && elf_symbol_read(elf, index, &symbol); index++)
        for (size_t at = 0; symbol.section && symbol.binding != STB_LOCAL && at < first; at++)
            if (runtimes[at].symbol && *runtimes[at].symbol == *symbol.name &&
                !strcmp(runtimes[at].symbol, symbol.name))
                first = at;
    return first < RUNTIME_COUNT ? &runtimes[first] : NULL;
}

/* HotSpot writes its map only when it is asked to, which a dead process cannot be. */
const char *runtime_remedy(const jit_runtime *runtime, process *process)
{
    if (runtime->remedy)
        return runtime->remedy;
    if (process->is_live)
        return process_format(process, "run `jcmd %u Compiler.perfmap`, and then look again",
                              process->id);
    return process_format(
        process,
        "run `jcmd PID Compiler.perfmap` before taking a core with `gcore`. A JVM "
        "that crashes writes no map, but lists the failed thread's Java frames "
        "in hs_err_pid%u.log",
        process->own_id);
}

const jit_runtime *runtime_in(module *file, module_loader *loader)
{
    if (!file->path)
        return NULL;
    const jit_runtime *named =
        find_by_name(basename(process_local_path(loader->process, file->path)));
    const elf_file *elf = !named && file->kind == MODULE_PROGRAM ? module_open(file, loader) : NULL;
    return elf ? find_by_symbol(elf) : named;
}

bool runtime_never_names_code(const char *path)
{
    return !fnmatch("libpcre*.so*", basename(path), 0) ||
           !fnmatch("liborc-*.so*", basename(path), 0);
}
