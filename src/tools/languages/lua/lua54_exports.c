/* To search every module takes too long for a thread to wait, and too long to repeat for each
 * sample of a profile. So the search is made while the process runs, and its results are kept. A
 * result is only a hint: the two table entries that it names are read again before each use. */
#include "tools/languages/lua/lua54_exports.h"

#include "format/lua54.h"
#include "tools/languages/lua/lua54_code.h"

enum {
    FEWEST_USES_BETWEEN_SEARCHES = 64,
    MOST_USES_BETWEEN_SEARCHES = 4096,
    NO_LONGER_THERE = 1, /* in place of an entry's address */
    MOST_SEARCHED_NODES = 1 << 18,
    LONGEST_KEY = 256
};

typedef struct module_search {
    lua54_exports *exports;
    process *process;
    uint64_t nodes_left;
} module_search;

/* The hash part of the table that an entry holds. It is empty for any other value. */
static address_range nodes_of(process *process, payload value, uint8_t tag)
{
    table table;
    if (tag != (TAG_TABLE | TAG_IS_OBJECT) || !READ_OBJECT(process, remote(value.object), &table) ||
        table.tag != TAG_TABLE || table.log_node_count > 30)
        return (address_range){0};
    return (address_range){remote(table.nodes),
                           remote(table.nodes) + (sizeof(node) << table.log_node_count)};
}

static bool read_named_node(process *process, uint64_t address, node *entry)
{
    return READ_OBJECT(process, address, entry) &&
           (entry->key_tag & TAG_TYPE_BITS) == TAG_SHORT_STRING;
}

static bool holds_function(const node *entry)
{
    return (entry->value_tag & TAG_TYPE_BITS) == TAG_LUA_FUNCTION;
}

static bool read_key(process *process, const node *entry, char key[LONGEST_KEY])
{
    lua_text text = lua54_string(process, remote(entry->key.object));
    if (!text.address || text.length >= LONGEST_KEY)
        return false;
    key[text.length] = '\0';
    return process_read(process, text.address, key, text.length);
}

/* Takes the last entry that has a string for its key off the range, which then ends at it. */
static bool take_last(module_search *search, address_range *nodes, node *entry)
{
    while (nodes->end > nodes->start && search->nodes_left) {
        search->nodes_left--;
        if (read_named_node(search->process, nodes->end -= sizeof *entry, entry))
            return true;
    }
    return false;
}

static address_range find_loaded(module_search *search, uint64_t global_address)
{
    lua_slot registry;
    node entry;
    char key[LONGEST_KEY];
    if (!READ_OBJECT(search->process, global_address + offsetof(global, registry), &registry))
        return (address_range){0};
    for (address_range rest = nodes_of(search->process, registry.payload, registry.tag);
         take_last(search, &rest, &entry);)
        if (read_key(search->process, &entry, key) && !strcmp(key, "_LOADED"))
            return nodes_of(search->process, entry.value, entry.value_tag);
    return (address_range){0};
}

static void note(module_search *search, const node *entry, uint64_t address, uint64_t module)
{
    uint64_t function = remote(entry->value.object);
    if (holds_function(entry))
        process_allocated(search->process,
                          map_put(&search->exports->nodes, function, address) &&
                              map_put(&search->exports->modules, function, module));
}

/* A traceback takes the first name that it finds. This goes backwards, so that one is noted last.
 */
static void search_modules(lua54_exports *exports, process *process, uint64_t global)
{
    module_search search = {exports, process, MOST_SEARCHED_NODES};
    node module, field;
    if (exports->nodes.count > MOST_SEARCHED_NODES)
        lua54_exports_release(exports);
    for (address_range modules = find_loaded(&search, global);
         take_last(&search, &modules, &module);) {
        note(&search, &module, modules.end, modules.end);
        for (address_range fields = nodes_of(process, module.value, module.value_tag);
             take_last(&search, &fields, &field);)
            note(&search, &field, fields.end, modules.end);
    }
}

static const char *read_name(const lua54_exports *exports, process *process, uint64_t function)
{
    uint64_t field_address = map_get(&exports->nodes, function);
    uint64_t module_address = map_get(&exports->modules, function);
    node module, field;
    char module_key[LONGEST_KEY], field_key[LONGEST_KEY];
    if (!read_named_node(process, field_address, &field) || !holds_function(&field) ||
        remote(field.value.object) != function || !read_key(process, &field, field_key) ||
        !read_named_node(process, module_address, &module) ||
        !read_key(process, &module, module_key))
        return NULL;
    address_range fields = nodes_of(process, module.value, module.value_tag);
    bool is_module = field_address == module_address;
    if (!is_module && !is_within(fields, field_address))
        return NULL;
    return is_module || !strcmp(module_key, "_G")
               ? process_format_for_look(process, "%s", field_key)
               : process_format_for_look(process, "%s.%s", module_key, field_key);
}

/* A function may have been freed since the stop, and another exported at its address. */
static bool is_same_function(process *process, const lua_frame *frame)
{
    const thread *viewer = process->point_of_view;
    process->point_of_view = NULL;
    uint64_t now = read_pointer(process, frame->function + offsetof(lua_function, prototype));
    process->point_of_view = viewer;
    return !frame->prototype || now == frame->prototype;
}

/* A program loads most of its modules early, so searches begin often and then thin out. */
static bool is_search_due(lua54_exports *exports, process *process, uint64_t global)
{
    uint64_t uses = map_get(&exports->uses, global);
    process_allocated(process, map_put(&exports->uses, global, uses + 1));
    return uses % MOST_USES_BETWEEN_SEARCHES == 0 ||
           (uses >= FEWEST_USES_BETWEEN_SEARCHES && !(uses & (uses - 1)));
}

const char *lua54_exported_name(lua_reading *reading, const lua_frame *frame)
{
    lua54_exports *exports = &((lua_runtime *)reading->walk->runtime)->exports;
    process *process = reading->process;
    if (is_search_due(exports, process, reading->global))
        search_modules(exports, process, reading->global);
    if (map_get(&exports->nodes, frame->function) <= NO_LONGER_THERE ||
        !is_same_function(process, frame))
        return NULL;
    const char *name = read_name(exports, process, frame->function);
    if (name ||
        !process_allocated(process, map_put(&exports->nodes, frame->function, NO_LONGER_THERE)))
        return name;
    search_modules(exports, process, reading->global); /* a table that grows moves its entries */
    return read_name(exports, process, frame->function);
}

void lua54_exports_release(lua54_exports *exports)
{
    map_release(&exports->nodes);
    map_release(&exports->modules);
    map_release(&exports->uses);
    *exports = (lua54_exports){0};
}
