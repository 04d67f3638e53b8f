/* The headers of a loaded ELF file, as the process has them in memory. Both the kernel and gcore
 * keep the first page of each such file, so that its build id can be checked. */
#ifndef JITLAMP_TOOLS_PROCESS_LOADED_HEADERS_H
#define JITLAMP_TOOLS_PROCESS_LOADED_HEADERS_H

#include "tools/process/process.h"

typedef struct loaded_headers {
    elf_header file;
    uint64_t first_address; /* the file's own, of its first byte */
    uint64_t extent;        /* from there to the end of what comes from the file */
    cursor segments;        /* its program headers */
    cursor build_id;        /* empty if it has none */
    cursor go_build_id;     /* Go's linker leaves the other one out of the note segment */
    bool has_all_notes;
} loaded_headers;

/* `bytes` begins at the ELF header. False if it is not that of a file that can be loaded. */
bool loaded_headers_read(cursor bytes, loaded_headers *headers);

/* From the ELF header at an address. What they point to lasts as long as the process is open. */
bool loaded_headers_copy(process *process, uint64_t address, loaded_headers *headers);

/* BOLT and patchelf move the program headers to the end of a file, and no core has that part. This
 * takes them from the file, if its first page is the one at that address. */
bool loaded_headers_copy_from_file(process *process, uint64_t address, loaded_headers *headers);

/* Whether the segments lie where the headers in `first` put them. They do not where a program has
 * mapped a file only to read it, as one that prints its own backtraces does. */
bool loaded_headers_are_laid_out(const loaded_headers *headers, const process *process,
                                 const mapping *first);

/* If a mapping of the file has some of its code, this gives the file's own address for the
 * mapping's first byte. */
bool loaded_headers_place_code(const loaded_headers *headers, const mapping *mapping,
                               uint64_t *address);

/* False, with the reason, if the file is not the one that was loaded. */
bool loaded_headers_match(const loaded_headers *loaded, const process *process,
                          const elf_file *file, jitlamp_error *error);

#endif
