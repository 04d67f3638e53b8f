/* The samples of a profile, added up by stack.
 *
 * Stacks that begin alike share their nodes, in all threads, and a stack that was seen before only
 * gains weight. So memory grows with the number of different stacks, and not with time. Everything
 * has a number, which is its index in one of the tree's arrays. */
#ifndef JITLAMP_TOOLS_PROFILE_CALL_TREE_H
#define JITLAMP_TOOLS_PROFILE_CALL_TREE_H

#include "tools/system/name_set.h"

#define CALL_TREE_NONE UINT32_MAX

/* The name of the one frame that a sample gets if it has none. */
#define CALL_TREE_NO_FRAMES "[no frames]"

/* The name of the thread, and of the process, that has the CPU time for which there is no sample.
 */
#define CALL_TREE_UNSAMPLED "[not sampled]"

enum {
    /* A program may start threads without end. This many are kept apart. Later ones are merged by
     * name, under as many names again, and the rest into one. */
    CALL_TREE_MOST_THREADS = 256
};

/* A frame has the last of these that applies to it. */
typedef enum frame_kind {
    FRAME_NATIVE,
    FRAME_LANGUAGE,  /* a call in a language that a runtime runs */
    FRAME_GENERATED, /* machine code that a JIT made */
    FRAME_INLINED,
    FRAME_UNKNOWN, /* its function has no name */
    FRAME_KIND_COUNT
} frame_kind;

/* What is unknown is NULL or 0. The tree copies the strings. */
typedef struct frame_description {
    const char *function;
    const char *file;
    uint32_t line;
    uint32_t start_line; /* these two are where its function begins */
    uint32_t start_column;
    const char *module;   /* the path of the file that holds the code */
    const char *language; /* NULL for native code */
    bool is_generated;
    bool is_inlined;
} frame_description;

typedef struct thread_description {
    uint32_t process_id;
    uint32_t id;
    const char *process_name;
    const char *name;
} thread_description;

typedef struct profile_weight {
    uint64_t nanoseconds;
    uint64_t samples;
} profile_weight;

typedef struct profile_sample {
    thread_description thread;
    const uint32_t *frames; /* from call_tree_frame, innermost first */
    size_t frame_count;
    const char *stop; /* why the stack was cut short, or NULL if it is whole */
    profile_weight weight;
} profile_sample;

/* In the records below, a name is a number for call_tree_text. Number 0 is the empty text. */
typedef struct profile_function {
    uint32_t name; /* never empty */
    uint32_t file;
    uint32_t module;
    uint32_t language;
    uint32_t start_line;
    uint32_t start_column;
} profile_function;

typedef struct profile_frame {
    uint32_t function;
    uint32_t line;
    frame_kind kind;
} profile_frame;

/* The ids are 0 if it stands for several threads. */
typedef struct profile_thread {
    uint32_t process_id;
    uint32_t id;
    uint32_t process_name;
    uint32_t name;
} profile_thread;

/* A node comes after its parent. Node 0 is the root, which has no frame. */
typedef struct call_node {
    uint32_t parent;
    uint32_t frame;
    uint32_t recent_child; /* the one that the last sample went through, or 0 */
} call_node;

typedef struct profile_stack {
    uint32_t node; /* the innermost; never the root */
    uint32_t thread;
    uint32_t stop; /* a name */
    profile_weight weight;
} profile_stack;

/* All zeros is an empty tree. It is not thread-safe. */
typedef struct call_tree {
    VECTOR(profile_function) functions;
    VECTOR(profile_frame) frames;
    VECTOR(profile_thread) threads;
    VECTOR(call_node) nodes;
    VECTOR(profile_stack) stacks;
    profile_weight total;
    bool is_out_of_memory; /* so a sample was lost; it sticks */

    name_set names;
    name_set function_keys, frame_keys, thread_keys, stack_keys;
    map children; /* from a parent and a frame to a node */
    text scratch;
} call_tree;

/* The number of a frame, which equal frames share. It hashes the strings, so keep the number for
 * code that is seen again. CALL_TREE_NONE when memory has run out. */
uint32_t call_tree_frame(call_tree *tree, const frame_description *frame);

/* Returns the number of the sample's stack, or CALL_TREE_NONE when memory has run out. A stack that
 * was cut short gets one more outermost frame, which says so. */
uint32_t call_tree_add(call_tree *tree, const profile_sample *sample);

/* Adds to a stack from call_tree_add, for a thread that has not moved since. */
void call_tree_add_again(call_tree *tree, uint32_t stack, profile_weight weight);

/* After the last sample. Readers of every format take functions with one name and one file for the
 * same function. So each of those gets the line on which it begins after its name, as in
 * "<anonymous>:12", and the column too if another begins on that line. */
void call_tree_rename_namesakes(call_tree *tree);

/* It is escaped as escape_append does, so it is printable UTF-8. It moves when the tree grows. */
static inline const char *call_tree_text(const call_tree *tree, uint32_t name)
{
    return name ? name_set_at(&tree->names, name - 1) : "";
}

static inline size_t call_tree_name_count(const call_tree *tree)
{
    return (size_t)name_set_count(&tree->names) + 1;
}

/* Whether it was written in a runtime's language. A runtime's built-in functions have no file. */
static inline bool profile_function_is_of_language(const profile_function *function)
{
    return function->language && function->file;
}

static inline void profile_weight_add(profile_weight *sum, profile_weight more)
{
    sum->nanoseconds += more.nanoseconds;
    sum->samples += more.samples;
}

/* "native", "language" and so on. */
const char *frame_kind_name(frame_kind kind);

void call_tree_release(call_tree *tree);

#endif
