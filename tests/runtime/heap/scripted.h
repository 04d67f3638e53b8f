/* A host whose heap is a script: each object lists the calls that describe it. */
#ifndef JITLAMP_TESTS_SCRIPTED_H
#define JITLAMP_TESTS_SCRIPTED_H

#include <jitlamp/heap.h>

/* The host's bytes, and what a reader of the file must find for them. */
typedef struct wording {
    const char *given;
    const char *written;
} wording;

typedef enum call_kind {
    CALL_FIELD,
    CALL_KEY,
    CALL_ELEMENT,
    CALL_SLOT,
    CALL_WEAK_ENTRY
} call_kind;

typedef struct thing thing;

typedef struct call {
    call_kind kind;
    jitlamp_heap_edge_kind edge;
    wording name;
    uint64_t index;
    thing *target;
    thing *weak_key;
} call;

struct thing {
    bool is_string;
    jitlamp_heap_kind kind;
    wording name; /* or the string's text */
    size_t bytes;
    uint64_t id;
    call *calls;
    size_t call_count;
    char *address; /* what the writer knows it by */
    uint32_t word; /* what the lent word must hold between snapshots */
};

typedef struct script {
    thing roots;
    thing *things;
    size_t count;
    /* Thing N is at `memory + N * stride`, and its lent word is just below that. */
    char *memory;
    size_t stride;
    char *texts;
    /* What the sink has received. */
    char *bytes;
    size_t length;
    size_t ends;
} script;

/* Makes objects of class "Thing" that refer to nothing, with words that look like marks. */
void script_create(script *script, size_t count, size_t stride);

/* Every kind of object and of call, chosen by the seed. */
void script_create_random(script *script, size_t count, uint64_t seed);

/* One of `count` texts that all differ. */
const char *script_text(const script *script, size_t number);

void script_add(thing *from, call call);

/* Options that play the script into its own sink, which is emptied. */
jitlamp_heap_options script_options(script *script, uint64_t flags);

void script_require_words_whole(const script *script);
void script_destroy(script *script);

#endif
