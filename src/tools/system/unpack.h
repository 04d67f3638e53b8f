/* Some files must be read in any order, and yet arrive compressed or through a pipe. Such a file is
 * copied to a temporary one, which has no name, and is mapped from there. */
#ifndef JITLAMP_TOOLS_SYSTEM_UNPACK_H
#define JITLAMP_TOOLS_SYSTEM_UNPACK_H

#include "tools/system/decompress.h"
#include "tools/system/input.h"

/* Copies all of `stream`, or only its start if it does not begin with `magic`. */
jitlamp_status input_from_stream(input *input, byte_stream stream, const char *name,
                                 const char *magic, jitlamp_error *error);

/* input_from_descriptor, for a descriptor of any kind whose bytes may be compressed with zstd, xz,
 * lz4, gzip or bzip2. The file that is wanted begins with `magic`; of any other, only the start is
 * given, for the caller to refuse. If the compressed data breaks off, what came before is given,
 * and `damage` says why; otherwise its status is JITLAMP_OK. */
jitlamp_status input_unpack(input *input, int descriptor, const char *name, const char *magic,
                            jitlamp_error *damage, jitlamp_error *error);

#endif
