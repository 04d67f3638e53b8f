/* From names to the functions, variables and types of an ELF file.
 * Link with `pkg-config --libs jitlamp-tools`. */
#ifndef JITLAMP_INDEX_H
#define JITLAMP_INDEX_H

#include <jitlamp/program.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct jitlamp_index jitlamp_index;

typedef struct jitlamp_index_options {
    size_t size;                            /* sizeof(jitlamp_index_options) */
    const jitlamp_program_options *program; /* or NULL */
    /* NULL stands for $XDG_CACHE_HOME/jitlamp, and "" for no cache. */
    const char *cache_directory;
    /* Told about ten times a second how many bytes are scanned, from a thread that the scan never
     * waits for. The last call of a scan that succeeds has done == total. May be NULL. */
    void (*progress)(void *context, uint64_t done, uint64_t total);
    void *context;
    uint32_t threads; /* 0 for every CPU */
} jitlamp_index_options;

typedef enum jitlamp_symbol_kind {
    JITLAMP_SYMBOL_FUNCTION,
    JITLAMP_SYMBOL_INLINED, /* one place where a function was inlined */
    JITLAMP_SYMBOL_VARIABLE,
    JITLAMP_SYMBOL_THREAD_LOCAL, /* its address is an offset in each thread's block */
    JITLAMP_SYMBOL_TYPE
} jitlamp_symbol_kind;

/* What is unknown is NULL or 0. The strings are the file's own bytes, so escape them for display.
 */
typedef struct jitlamp_symbol {
    size_t size;
    jitlamp_symbol_kind kind;
    bool has_address; /* a type has none, nor has a variable that became a constant */
    uint64_t address;
    const char *name; /* with its scopes, joined by "::" */
    const char *linkage_name;
    const char *file;      /* where it is declared */
    const char *call_file; /* where an inlined function was called */
    uint32_t line;
    uint32_t call_line;
} jitlamp_symbol;

typedef enum jitlamp_match_kind {
    /* A linkage name; or a plain name after any number of its innermost scopes, with a leading "::"
     * to demand them all. Template arguments may be left out, and spaces do not count. */
    JITLAMP_MATCH_NAME,
    /* A shell pattern for the plain, the qualified or the linkage name; or for the name without
     * template arguments and outer scopes, unless it begins with "::". */
    JITLAMP_MATCH_GLOB,
    /* A POSIX extended expression, found anywhere in the plain, qualified or linkage name. */
    JITLAMP_MATCH_REGEX
} jitlamp_match_kind;

/* `symbol` and its strings last for the call. Return false to stop. */
typedef bool jitlamp_symbol_visitor(void *context, const jitlamp_symbol *symbol);

/* Takes the index from the cache if no file that it rests on has changed, and otherwise builds and
 * stores it. `options` may be NULL; it is copied, but its contexts must last until the index is
 * closed, because a damaged cache is rebuilt when it is noticed. JITLAMP_ERROR_NOT_FOUND if the
 * file or its debug info is missing. Thread-safe. */
JITLAMP_API jitlamp_status jitlamp_index_open(const char *path,
                                              const jitlamp_index_options *options,
                                              jitlamp_index **index, jitlamp_error *error);

/* Visits the matches in a fixed order: by name, then by source location. Finding none is no
 * failure. Any number of threads may share an index, and `visit` may call jitlamp again. Not
 * signal-safe. */
JITLAMP_API jitlamp_status jitlamp_index_lookup(jitlamp_index *index, const char *name,
                                                jitlamp_match_kind match,
                                                jitlamp_symbol_visitor *visit, void *context,
                                                jitlamp_error *error);

/* Takes NULL. No other thread may be using the index. */
JITLAMP_API void jitlamp_index_close(jitlamp_index *index);

#ifdef __cplusplus
}
#endif

#endif
