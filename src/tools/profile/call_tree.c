#include "tools/profile/call_tree.h"

#include "tools/system/escape.h"

#include <stdio.h>
#include <string.h>

static bool check(call_tree *tree, bool has_memory)
{
    tree->is_out_of_memory |= !has_memory;
    return !tree->is_out_of_memory;
}

/* The index in `records` of the one whose first `key_size` bytes are those of `record`, which is
 * added if it is new. Once memory has run out nothing more is added, so the tree stays whole. */
#define INTERN(tree, keys, records, record, key_size)                                              \
    __extension__({                                                                                \
        uint32_t number_ = check(tree, VECTOR_RESERVE(records, 1))                                 \
                               ? name_set_add(keys, &(record), key_size)                           \
                               : NO_NAME;                                                          \
        if (check(tree, number_ != NO_NAME) && number_ == (records)->count)                        \
            (records)->items[(records)->count++] = (record);                                       \
        number_;                                                                                   \
    })

/* The number of the name that is in `scratch`. */
static uint32_t intern_scratch(call_tree *tree)
{
    if (tree->is_out_of_memory || !tree->scratch.count)
        return 0;
    uint32_t number = name_set_add(&tree->names, tree->scratch.items, tree->scratch.count);
    return check(tree, number != NO_NAME) ? number + 1 : 0;
}

static void spell(call_tree *tree, const char *name)
{
    tree->scratch.count = 0;
    check(tree, escape_append(&tree->scratch, name ? name : ""));
}

static uint32_t intern_name(call_tree *tree, const char *name)
{
    spell(tree, name);
    return intern_scratch(tree);
}

/* Code without a name is counted together for each module: "[libc.so.6]". */
static uint32_t intern_unknown_name(call_tree *tree, const frame_description *frame)
{
    const char *slash = frame->module ? strrchr(frame->module, '/') : NULL;
    const char *holder = slash ? slash + 1 : frame->module;
    if (!holder)
        holder = frame->is_generated ? "generated code" : "unknown";
    if (*holder == '[') /* as "[vdso]" is */
        return intern_name(tree, holder);
    spell(tree, "[");
    check(tree, escape_append(&tree->scratch, holder) && text_append(&tree->scratch, "]", 1));
    return intern_scratch(tree);
}

static frame_kind kind_of(const frame_description *frame)
{
    if (!frame->function || !*frame->function)
        return FRAME_UNKNOWN;
    if (frame->is_inlined)
        return FRAME_INLINED;
    if (frame->is_generated)
        return FRAME_GENERATED;
    return frame->language ? FRAME_LANGUAGE : FRAME_NATIVE;
}

static uint32_t intern_frame(call_tree *tree, profile_function function, uint32_t line,
                             frame_kind kind)
{
    profile_frame frame = {
        INTERN(tree, &tree->function_keys, &tree->functions, function, sizeof function), line,
        kind};
    return INTERN(tree, &tree->frame_keys, &tree->frames, frame, sizeof frame);
}

uint32_t call_tree_frame(call_tree *tree, const frame_description *frame)
{
    frame_kind kind = kind_of(frame);
    profile_function function = {.name = kind == FRAME_UNKNOWN
                                             ? intern_unknown_name(tree, frame)
                                             : intern_name(tree, frame->function)};
    function.start_line = frame->start_line;
    function.start_column = frame->start_column;
    function.file = intern_name(tree, frame->file);
    /* A language's function is one function, whether its runtime's code or a JIT's runs it. */
    function.module = frame->language ? 0 : intern_name(tree, frame->module);
    function.language = intern_name(tree, frame->language);
    return intern_frame(tree, function, frame->line, kind);
}

/* Writes one `mark` in place of each run of `digits` that follows `prefix`. */
static void drop_numbers(text *name, const char *prefix, const char *digits, char mark)
{
    size_t kept = 0, skip = strlen(prefix);
    for (size_t at = 0; at < name->count;) {
        const char *rest = name->items + at;
        size_t length = strncmp(rest, prefix, skip) ? 0 : strspn(rest + skip, digits);
        name->items[kept++] = (char)(length ? mark : *rest);
        at += length ? skip + length : 1;
    }
    name->count = kept;
}

/* A reason names an address, and there is no end to those. */
static uint32_t intern_stop(call_tree *tree, const char *stop)
{
    spell(tree, stop);
    drop_numbers(&tree->scratch, "0x", "0123456789abcdef", '*');
    return intern_scratch(tree);
}

/* Whether the name in `scratch` has a number, or may be given one. */
static bool take_name(call_tree *tree, bool may_add, uint32_t *name)
{
    const text *spelled = &tree->scratch;
    bool is_taken = may_add || !spelled->count ||
                    name_set_find(&tree->names, spelled->items, spelled->count) != NO_NAME;
    *name = is_taken ? intern_scratch(tree) : 0;
    return is_taken;
}

/* A new thread is added only while there are fewer than `most`. A merged one has no ids, and no
 * numbers in its names, so that "worker-1" and "worker-2" are "worker-*". */
static uint32_t find_thread(call_tree *tree, const thread_description *given, bool is_merged,
                            size_t most)
{
    bool may_add = tree->threads.count < most;
    profile_thread thread = {.process_id = is_merged ? 0 : given->process_id,
                             .id = is_merged ? 0 : given->id};
    const char *names[] = {given->process_name, given->name};
    uint32_t *numbers[] = {&thread.process_name, &thread.name};
    for (size_t at = 0; at < 2; at++) {
        spell(tree, names[at]);
        if (is_merged)
            drop_numbers(&tree->scratch, "", "0123456789", '*');
        if (!take_name(tree, may_add, numbers[at]))
            return CALL_TREE_NONE;
    }
    return may_add ? INTERN(tree, &tree->thread_keys, &tree->threads, thread, sizeof thread)
                   : name_set_find(&tree->thread_keys, &thread, sizeof thread);
}

static uint32_t intern_thread(call_tree *tree, const thread_description *given)
{
    static const thread_description others = {.process_name = "*", .name = "*"};
    /* Only the time that was not sampled has no id, and it is never merged with a thread's. */
    uint32_t number =
        find_thread(tree, given, false, given->id ? CALL_TREE_MOST_THREADS : SIZE_MAX);
    if (number == CALL_TREE_NONE)
        number = find_thread(tree, given, true, (size_t)2 * CALL_TREE_MOST_THREADS);
    return number == CALL_TREE_NONE ? find_thread(tree, &others, true, SIZE_MAX) : number;
}

/* Most of a stack is as it was at the last sample, so most steps need no look in the table. */
static uint32_t child_of(call_tree *tree, uint32_t parent, uint32_t frame)
{
    uint32_t child = tree->nodes.items[parent].recent_child;
    if (child && tree->nodes.items[child].frame == frame)
        return child;
    uint64_t key = (uint64_t)parent << 32 | frame;
    child = (uint32_t)map_get(&tree->children, key);
    if (!child) {
        child = (uint32_t)tree->nodes.count;
        if (!check(tree, child != CALL_TREE_NONE && VECTOR_RESERVE(&tree->nodes, 1)) ||
            !check(tree, map_put(&tree->children, key, child)))
            return 0;
        tree->nodes.items[tree->nodes.count++] = (call_node){parent, frame, 0};
    }
    return tree->nodes.items[parent].recent_child = child;
}

/* The node under which the sample's outermost frame belongs. */
static uint32_t base_of(call_tree *tree, const profile_sample *sample)
{
    if (!sample->stop && sample->frame_count)
        return 0;
    profile_function function = {
        .name = intern_name(tree, sample->stop ? "[cut short]" : CALL_TREE_NO_FRAMES)};
    return child_of(tree, 0, intern_frame(tree, function, 0, FRAME_UNKNOWN));
}

uint32_t call_tree_add(call_tree *tree, const profile_sample *sample)
{
    if (!check(tree, tree->nodes.count ||
                         VECTOR_PUSH(&tree->nodes, (call_node){.frame = CALL_TREE_NONE})))
        return CALL_TREE_NONE;
    profile_stack stack = {.node = base_of(tree, sample)};
    for (size_t at = sample->frame_count; at--;)
        stack.node = child_of(tree, stack.node, sample->frames[at]);
    stack.thread = intern_thread(tree, &sample->thread);
    stack.stop = intern_stop(tree, sample->stop);
    uint32_t number = INTERN(tree, &tree->stack_keys, &tree->stacks, stack,
                             offsetof(profile_stack, stop) + sizeof stack.stop);
    call_tree_add_again(tree, number, sample->weight);
    return number;
}

void call_tree_add_again(call_tree *tree, uint32_t stack, profile_weight weight)
{
    if (stack == CALL_TREE_NONE)
        return;
    profile_weight_add(&tree->stacks.items[stack].weight, weight);
    profile_weight_add(&tree->total, weight);
}

/* Functions that have the same key cannot be told apart by their names, nor by their lines if the
 * key is `with_line`. */
static uint64_t namesake_key(const profile_function *function, bool with_line)
{
    return hash_mix(hash_mix(0, (uint64_t)function->name << 32 | function->file),
                    with_line ? function->start_line : 0);
}

static void rename_by_start(call_tree *tree, profile_function *function, bool with_column)
{
    const char *name = call_tree_text(tree, function->name);
    char start[sizeof ":4294967295:4294967295"];
    snprintf(start, sizeof start, with_column ? ":%u:%u" : ":%u", function->start_line,
             function->start_column);
    tree->scratch.count = 0;
    if (check(tree, text_append(&tree->scratch, name, strlen(name)) &&
                        text_append(&tree->scratch, start, strlen(start))))
        function->name = intern_scratch(tree);
}

void call_tree_rename_namesakes(call_tree *tree)
{
    map counts = {0};
    profile_function *functions = tree->functions.items;
    for (size_t at = 0; at < tree->functions.count; at++)
        for (int with_line = 0; functions[at].start_line && with_line < 2; with_line++) {
            uint64_t key = namesake_key(&functions[at], with_line);
            check(tree, map_put(&counts, key, map_get(&counts, key) + 1));
        }
    for (size_t at = 0; at < tree->functions.count; at++)
        if (functions[at].start_line && map_get(&counts, namesake_key(&functions[at], false)) > 1)
            rename_by_start(tree, &functions[at],
                            map_get(&counts, namesake_key(&functions[at], true)) > 1);
    map_release(&counts);
}

const char *frame_kind_name(frame_kind kind)
{
    static const char *const names[FRAME_KIND_COUNT] = {"native", "language", "generated",
                                                        "inlined", "unknown"};
    return names[kind];
}

void call_tree_release(call_tree *tree)
{
    free(tree->functions.items);
    free(tree->frames.items);
    free(tree->threads.items);
    free(tree->nodes.items);
    free(tree->stacks.items);
    name_set_release(&tree->names);
    name_set_release(&tree->function_keys);
    name_set_release(&tree->frame_keys);
    name_set_release(&tree->thread_keys);
    name_set_release(&tree->stack_keys);
    map_release(&tree->children);
    free(tree->scratch.items);
    *tree = (call_tree){0};
}
