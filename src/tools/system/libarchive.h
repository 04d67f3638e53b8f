/* The functions of libarchive that we call. libarchive.c loads the system's library, and the
 * portable command has a file of its own in place of that one. */
#ifndef JITLAMP_TOOLS_SYSTEM_LIBARCHIVE_H
#define JITLAMP_TOOLS_SYSTEM_LIBARCHIVE_H

#include <archive.h>

#define EACH_LIBARCHIVE_FUNCTION(DO)                                                               \
    DO(error_string)                                                                               \
    DO(read_data)                                                                                  \
    DO(read_free)                                                                                  \
    DO(read_new)                                                                                   \
    DO(read_next_header)                                                                           \
    DO(read_open)                                                                                  \
    DO(read_support_filter_bzip2)                                                                  \
    DO(read_support_filter_lz4)                                                                    \
    DO(read_support_filter_xz)                                                                     \
    DO(read_support_format_empty)                                                                  \
    DO(read_support_format_raw)

#define LIBARCHIVE_FIELD(name) __typeof__(archive_##name) *(name);

typedef struct libarchive {
    EACH_LIBARCHIVE_FUNCTION(LIBARCHIVE_FIELD)
} libarchive;

/* Returns NULL, or else why it failed. The functions stay valid until the process ends. */
const char *libarchive_load(libarchive *functions);

#endif
