/* From addresses in an ELF file to functions, inlined calls, files and lines.
 * Link with `pkg-config --libs jitlamp-tools`. */
#ifndef JITLAMP_SYMBOLIZE_H
#define JITLAMP_SYMBOLIZE_H

#include <jitlamp/program.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct jitlamp_symbolizer jitlamp_symbolizer;

/* What is unknown is NULL or 0. The strings last until the symbolizer is closed; they are the
 * file's own bytes, so escape them for display. */
typedef struct jitlamp_source_frame {
    size_t size;
    const char *function; /* its linkage name, if it has one */
    const char *file;
    uint32_t line;
    uint32_t column;
    uint32_t discriminator;
    bool is_inlined; /* into the frame that follows */
} jitlamp_source_frame;

enum {
    JITLAMP_SYMBOLIZE_DEMANGLE = 1 << 0,   /* C++ and Rust */
    JITLAMP_SYMBOLIZE_INNERMOST = 1 << 1,  /* leave out the callers of inlined code */
    JITLAMP_SYMBOLIZE_SHORT_NAMES = 1 << 2 /* the name in the source, not the linkage name */
};

/* Gets each frame of addresses[index], innermost first. An address of which nothing is known has
 * none. `frame` lasts for the call. The function may call jitlamp again. */
typedef void jitlamp_frame_visitor(void *context, size_t index, const jitlamp_source_frame *frame);

/* `options` may be NULL. A file without debug info opens with a warning, and is answered from its
 * symbol table. If the cache has a table from `jitlamp index --addresses`, the same answers come
 * from that. Thread-safe. */
JITLAMP_API jitlamp_status jitlamp_symbolizer_open(const char *path,
                                                   const jitlamp_program_options *options,
                                                   jitlamp_symbolizer **symbolizer,
                                                   jitlamp_error *error);

/* Addresses are the file's own: subtract the load bias from a process's. They are visited in the
 * order that is quickest, so pass many at once. Only the units that hold them are read, and a
 * damaged one costs a warning. Any number of threads may share a symbolizer. Not signal-safe. */
JITLAMP_API jitlamp_status jitlamp_symbolize(jitlamp_symbolizer *symbolizer,
                                             const uint64_t *addresses, size_t count,
                                             uint64_t flags, jitlamp_frame_visitor *visit,
                                             void *context, jitlamp_error *error);

/* Takes NULL. No other thread may be using the symbolizer. If a lookup found the address table
 * stale or damaged, this builds it again, which takes seconds for a large program. */
JITLAMP_API void jitlamp_symbolizer_close(jitlamp_symbolizer *symbolizer);

#ifdef __cplusplus
}
#endif

#endif
