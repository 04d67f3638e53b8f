/* Writes a runtime's heap as a .heapsnapshot, which Chrome DevTools and `jitlamp heap` read.
 *
 *     static jitlamp_status describe(void *vm, jitlamp_heap_writer *writer, const void *object)
 *     {
 *         const pair *pair = object;
 *         jitlamp_heap_object(writer, JITLAMP_HEAP_OBJECT, "Pair", sizeof *pair, 0);
 *         jitlamp_heap_field(writer, JITLAMP_HEAP_PROPERTY, "next", pair->next);
 *         return JITLAMP_OK;
 *     }
 *
 *     jitlamp_heap_options options = {.size = sizeof options, .roots = roots, .describe = describe,
 *                                     .context = vm, .path = "app.heapsnapshot"};
 *     jitlamp_heap_write(&options, &error);
 *
 * Snapshots share nothing but the allocator, which they call with no lock held, so threads may
 * write different heaps at once. Nothing here is signal-safe. */
#ifndef JITLAMP_HEAP_H
#define JITLAMP_HEAP_H

#include <jitlamp/base.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Text is UTF-8; other bytes become U+FFFD. What is longer than this is cut, and ends in an
 * ellipsis. Of a string or a key, no more is read, whatever its length. */
#define JITLAMP_HEAP_MAX_TEXT_BYTES 1024u
#define JITLAMP_HEAP_MAX_ID 0x7ffffffeu

typedef struct jitlamp_heap_writer jitlamp_heap_writer;

enum {
    /* Leave out the contents of strings and of keys. */
    JITLAMP_HEAP_OMIT_STRINGS = 1 << 0,
    /* Mark objects in the 32 bits at `word_offset`, in place of a table of address pages. The word
     * may hold anything, and has it back when the call returns. Callbacks must not use it. */
    JITLAMP_HEAP_LEND_WORD = 1 << 1
};

typedef struct jitlamp_heap_options {
    size_t size; /* sizeof(jitlamp_heap_options) */
    uint64_t flags;

    /* `roots` reports references. `describe` reports what one object is, and its references. Each
     * is called several times, and has to say the same each time: the heap must stand still. They
     * must return, and any status but JITLAMP_OK ends the snapshot with that status.
     *
     * An object is an address, with or without tag bits. Only a lent word is read through it. */
    jitlamp_status (*roots)(void *context, jitlamp_heap_writer *writer);
    jitlamp_status (*describe)(void *context, jitlamp_heap_writer *writer, const void *object);
    /* Optional; false cancels. `total` is 0 until the heap has been counted, and `done` equals it
     * in the last call. It may be called from within any call that takes the writer. */
    bool (*progress)(void *context, uint64_t done, uint64_t total);
    void *context;

    /* Give a path or a sink. The file is readable by its owner alone, and gets its name only once
     * it is whole. The sink gets the bytes in order, and then, if all went well, a count of 0. It
     * returns 0, or an errno value. */
    const char *path;
    int (*sink)(void *sink_context, const void *bytes, size_t count);
    void *sink_context;

    ptrdiff_t word_offset; /* from the object's address */
    const char *note;      /* optional, for the file's header: which sizes are estimates, say */
    /* Optional, for the header too: the process's resident memory, from which a reader learns how
     * much the heap does not explain. See jitlamp_heap_resident_bytes. */
    uint64_t resident_bytes;
} jitlamp_heap_options;

/* The calling process's resident memory now, or 0 if that is unknown. It reads /proc/self/statm,
 * which a snapshot never does by itself. It allocates nothing, and is thread-safe. */
JITLAMP_API uint64_t jitlamp_heap_resident_bytes(void);

/* Writes every object that the roots reach, by weak references too. A call that fails leaves the
 * heap as it was, and whatever was at `path`. If the file or the sink failed, the status is
 * JITLAMP_ERROR_SYSTEM and errno has the cause. */
JITLAMP_API jitlamp_status jitlamp_heap_write(const jitlamp_heap_options *options,
                                              jitlamp_error *error);

typedef struct jitlamp_heap_child jitlamp_heap_child;

/* Writes from a forked child, so the heap has to stand still only for this call. All callbacks and
 * the allocator run in the child, with signals blocked. It takes no lent word, since marks would
 * copy every page. The options are not needed afterwards. You own the handle. */
JITLAMP_API jitlamp_status jitlamp_heap_fork(const jitlamp_heap_options *options,
                                             jitlamp_heap_child **child, jitlamp_error *error);

typedef enum jitlamp_heap_wait_kind {
    JITLAMP_HEAP_BLOCK = 0,
    JITLAMP_HEAP_POLL,  /* JITLAMP_ERROR_BUSY while the child is at work */
    JITLAMP_HEAP_CANCEL /* ends the child, unless it already has its result */
} jitlamp_heap_wait_kind;

/* Returns the child's result and frees the handle; only a poll that is busy leaves it yours. For
 * the process that forked, which may also ignore SIGCHLD or reap the child itself. */
JITLAMP_API jitlamp_status jitlamp_heap_wait(jitlamp_heap_child *child, jitlamp_heap_wait_kind how,
                                             jitlamp_error *error);

/* The rest is for use inside `roots` and `describe`. Text is needed only during the call that it is
 * passed to. A failure sticks: later calls do nothing, and the snapshot ends with the cause. */

typedef enum jitlamp_heap_kind {
    JITLAMP_HEAP_OBJECT = 0, /* its name is its class */
    JITLAMP_HEAP_NATIVE,     /* likewise, for memory outside the managed heap */
    JITLAMP_HEAP_FUNCTION,   /* of the class "Function", whatever its name */
    JITLAMP_HEAP_CODE,       /* of the class "(compiled code)" */
    JITLAMP_HEAP_SYSTEM,     /* of the class "(system)" */
    JITLAMP_HEAP_GROUP       /* a heading for roots, such as a thread; of size 0, it needs no id */
} jitlamp_heap_kind;

/* Says what the object is. `describe` makes exactly one of these two calls, at any point.
 *
 * `id` is a number that this object has in every snapshot and no other ever has, or 0. The file
 * shows it as 2 * id + 3. If any object has 0, or more than JITLAMP_HEAP_MAX_ID, all are numbered
 * afresh, and the file says that its ids are not stable. */
JITLAMP_API void jitlamp_heap_object(jitlamp_heap_writer *writer, jitlamp_heap_kind kind,
                                     const char *name, size_t bytes, uint64_t id);
JITLAMP_API void jitlamp_heap_string(jitlamp_heap_writer *writer, const char *text, size_t length,
                                     size_t bytes, uint64_t id);

/* Says where the source of a function, a class or the like begins. `describe` may call it once.
 * Lines count from 1, and 0 gives the file alone. A NULL or empty `file` gives nothing. File names
 * are kept in memory, and JITLAMP_HEAP_OMIT_STRINGS does not hide them. Readers take objects of one
 * name but of different locations for different classes. */
JITLAMP_API void jitlamp_heap_location(jitlamp_heap_writer *writer, const char *file,
                                       uint32_t line);

typedef enum jitlamp_heap_edge_kind {
    JITLAMP_HEAP_PROPERTY = 0, /* the program can see it */
    JITLAMP_HEAP_VARIABLE,     /* a local or a captured variable */
    JITLAMP_HEAP_INTERNAL,     /* the runtime's own */
    JITLAMP_HEAP_WEAK          /* it does not keep the target alive */
} jitlamp_heap_edge_kind;

/* Each reports one reference, or none if `target` is NULL. A field's name is one of the program's
 * identifiers, and is kept in memory. A key is the program's data: there may be any number, and
 * JITLAMP_HEAP_OMIT_STRINGS hides them. */
JITLAMP_API void jitlamp_heap_field(jitlamp_heap_writer *writer, jitlamp_heap_edge_kind edge,
                                    const char *name, const void *target);
JITLAMP_API void jitlamp_heap_key(jitlamp_heap_writer *writer, jitlamp_heap_edge_kind edge,
                                  const char *key, size_t length, const void *target);
JITLAMP_API void jitlamp_heap_element(jitlamp_heap_writer *writer, jitlamp_heap_edge_kind edge,
                                      uint64_t index, const void *target);

/* A field, or with a NULL name an element, that counts only if it is the object's first report of
 * slot `index`. So name the slots that you know, and then let your collector's visitor report every
 * slot: each appears exactly once. A first report with a NULL target hides the slot. */
JITLAMP_API void jitlamp_heap_slot(jitlamp_heap_writer *writer, jitlamp_heap_edge_kind edge,
                                   const char *name, uint32_t index, const void *target);

/* An entry of the weak map that is being described: `value` lives while both the map and `key` do,
 * and counts towards what the key retains. Give NULL for a side that is not an object. */
JITLAMP_API void jitlamp_heap_weak_entry(jitlamp_heap_writer *writer, const void *key,
                                         const void *value);

#ifdef __cplusplus
}
#endif

#endif
