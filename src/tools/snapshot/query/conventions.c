#include "tools/snapshot/query/conventions.h"

static const conventions of_v8 = {
    /* Chromium shows the C++ objects behind the page's. */
    .storage = {"blink::", "cppgc::", "InternalNode"},
    .scopes = {"system / Context", "system / NativeContext"},
    .modules = {"BuiltinModule", "ModuleJob", "ModuleWrap"},
    .stacks = {"(Stack roots)", "(Handle scope)"},
    .file_holders = {"ModuleJob"},
    .weak_lists = {"Node / CleanupQueue", "Node / BaseObjectList"},
    .library_files = {"node:", "/node_modules/"},
    .runtime_fields = {"process", "console", "get ", "set ", "<symbol"},
    .module_tables = {"loadCache"},
    .file_fields = {"filename", "path", "url"},
    .module_class = "Module",
    .code_is_loaded = true,
    .owner = "system / NativeContext",
    .owners_noun = "contexts"};

/* The adapters for Python and Lua. */
static const conventions of_own_writer = {
    .scopes = {"globals of ", "running ", "class "},
    .modules = {"globals of ", "module "},
    .globals = {"globals of __main__", "_G"},
    .runtime = {"class _frozen_importlib.BuiltinImporter",
                "class _frozen_importlib.FrozenImporter"},
    .library_files = {"/lib/python3", "/site-packages/", "/dist-packages/", "<frozen "},
    .module_tables = {"_LOADED"},
    .file_fields = {"__file__"},
    .owner = "(thread ",
    .owners_noun = "threads",
    .garbage = "(uncollected garbage)"};

static const conventions of_java = {
    .storage = {"java.lang.Object[]", "java.util.HashMap$", "java.util.LinkedHashMap$",
                "java.util.Hashtable$", "java.util.WeakHashMap$",
                "java.util.concurrent.ConcurrentHashMap$"},
    .wrappers = {"java.util.HashSet", "java.util.LinkedHashSet", "java.util.TreeSet",
                 "java.util.Collections$Synchronized", "java.util.Collections$SetFromMap",
                 "java.util.concurrent.CopyOnWriteArraySet",
                 "java.util.concurrent.ConcurrentSkipListSet",
                 "java.util.concurrent.ConcurrentHashMap$KeySetView"},
    .scopes = {"class "},
    .runtime = {"java.", "javax.", "jdk.", "sun.", "com.sun.", "class java.", "class javax.",
                "class jdk.", "class sun.", "class com.sun."},
    .classes_are_named = true,
    .owner = "(thread",
    .owners_noun = "threads",
    .soft_class = "class java.lang.ref.SoftReference"};

static const conventions of_ruby = {
    .storage = {"(internal "},
    .scopes = {"class ", "module ", "(VM env)"},
    .modules = {"class ", "module ", "(VM iseq)", "(VM ment)"},
    .file_holders = {"(VM ment)", "(VM iseq)", "(internal ", "(singleton class)"},
    .with_stacks = {"Thread", "Fiber"},
    .library_files = {"/lib/ruby/", "/gems/", "<internal:"},
    .file_ending = ".rb",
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

bool name_list_has(const name_list list, const char *name)
{
    for (size_t at = 0; name && at < LONGEST_NAME_LIST && list[at]; at++)
        if (!strcmp(name, list[at]))
            return true;
    return false;
}

bool node_is_listed(const snapshot *snapshot, uint32_t node, const name_list list)
{
    return node_kind_of(&snapshot->graph, node) != NODE_STRING &&
           name_list_begins(list, node_name(&snapshot->graph, node));
}

authorship file_author(const conventions *conventions, const char *file)
{
    for (size_t at = 0; at < LONGEST_NAME_LIST && conventions->library_files[at]; at++)
        if (strstr(file, conventions->library_files[at]))
            return AUTHOR_LIBRARY;
    return AUTHOR_USER;
}

authorship node_author(const snapshot *snapshot, uint32_t node)
{
    const conventions *conventions = conventions_of(snapshot);
    if (node_is_listed(snapshot, node, conventions->runtime))
        return AUTHOR_LIBRARY;
    const script_location *location = snapshot_location(snapshot, node);
    const char *file = location ? snapshot_script_name(snapshot, location->script) : NULL;
    if (file)
        return file_author(conventions, file);
    /* An array of numbers is nobody's. */
    return conventions->classes_are_named && node_kind_of(&snapshot->graph, node) == NODE_OBJECT &&
                   !strchr(node_name(&snapshot->graph, node), '[')
               ? AUTHOR_USER
               : AUTHOR_UNKNOWN;
}
