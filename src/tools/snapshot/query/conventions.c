#include "tools/snapshot/query/conventions.h"

static const conventions of_v8 = {
    /* Chromium shows the C++ objects behind the page's. */
    .storage = {"blink::", "cppgc::", "InternalNode"},
    .scopes = {"system / Context", "system / NativeContext"},
    .modules = {"BuiltinModule", "ModuleJob", "ModuleWrap"},
    .stacks = {"(Stack roots)", "(Handle scope)"},
    .weak_lists = {"Node / CleanupQueue", "Node / BaseObjectList"},
    .library_files = {"node:", "/node_modules/"},
    .runtime_fields = {"process", "console", "get ", "set ", "<symbol"},
    .module_tables = {"_cache"},
    .code_is_loaded = true,
    .owner = "system / NativeContext",
    .owners_noun = "contexts"};

/* The adapters for Python and Lua. */
static const conventions of_own_writer = {
    .scopes = {"globals of ", "running ", "class "},
    .modules = {"globals of ", "module "},
    .library_files = {"/lib/python3", "/site-packages/", "/dist-packages/", "<frozen "},
    .owner = "(thread ",
    .owners_noun = "threads",
    .garbage = "(uncollected garbage)"};

static const conventions of_java = {.storage = {"java.lang.Object[]", "java.util.HashMap$",
                                                "java.util.LinkedHashMap$", "java.util.Hashtable$",
                                                "java.util.WeakHashMap$",
                                                "java.util.concurrent.ConcurrentHashMap$"},
                                    .scopes = {"class "},
                                    .runtime = {"java.", "jdk.", "sun.", "com.sun.", "class java.",
                                                "class jdk.", "class sun.", "class com.sun."},
                                    .classes_are_named = true,
                                    .owner = "(thread",
                                    .owners_noun = "threads"};

static const conventions of_ruby = {.storage = {"(internal "},
                                    .scopes = {"class ", "module ", "(VM env)"},
                                    .modules = {"class ", "module ", "(VM iseq)", "(VM ment)"},
                                    .code_is_loaded = true};

static const conventions of_others = {0};

const conventions *conventions_of(const snapshot *snapshot)
{
    switch (snapshot->graph.origin.runtime) {
    case RUNTIME_UNKNOWN:
    case RUNTIME_V8:
        return &of_v8;
    case RUNTIME_OWN_WRITER:
        return &of_own_writer;
    case RUNTIME_JAVA:
        return &of_java;
    case RUNTIME_RUBY:
        return &of_ruby;
    default:
        return &of_others;
    }
}

bool name_list_begins(const name_list list, const char *name)
{
    for (size_t at = 0; at < LONGEST_NAME_LIST && list[at]; at++)
        if (*name == *list[at] && !strncmp(name, list[at], strlen(list[at])))
            return true;
    return false;
}

bool node_is_listed(const snapshot *snapshot, uint32_t node, const name_list list)
{
    return node_kind_of(&snapshot->graph, node) != NODE_STRING &&
           name_list_begins(list, node_name(&snapshot->graph, node));
}

authorship node_author(const snapshot *snapshot, uint32_t node)
{
    const conventions *conventions = conventions_of(snapshot);
    if (node_is_listed(snapshot, node, conventions->runtime))
        return AUTHOR_LIBRARY;
    const script_location *location = snapshot_location(snapshot, node);
    const char *file = location ? snapshot_script_name(snapshot, location->script) : NULL;
    if (!file)
        return conventions->classes_are_named && node_is_listed(snapshot, node, conventions->scopes)
                   ? AUTHOR_USER
                   : AUTHOR_UNKNOWN;
    for (size_t at = 0; at < LONGEST_NAME_LIST && conventions->library_files[at]; at++)
        if (strstr(file, conventions->library_files[at]))
            return AUTHOR_LIBRARY;
    return AUTHOR_USER;
}
