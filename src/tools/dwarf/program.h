/* A program and all the files that hold its DWARF. */
#ifndef JITLAMP_TOOLS_DWARF_PROGRAM_H
#define JITLAMP_TOOLS_DWARF_PROGRAM_H

#include "tools/dwarf/unit.h"

enum {
    SPLIT_LOCK_COUNT = 64
};

typedef struct split_file {
    elf_file *elf;
    dwarf_file *dwarf;
} split_file;

typedef struct program {
    search search;
    elf_file *elf;
    elf_file *debug_elf; /* the separate debug file, or NULL */
    elf_file *alternate_elf;
    dwarf_file *dwarf; /* with no units if no debug info was found */
    dwarf_file *alternate;
    once package_sought;
    split_file package;
    pthread_mutex_t split_locks[SPLIT_LOCK_COUNT];
    pthread_mutex_t splits_lock;
    VECTOR(split_file) splits;
} program;

/* Opens the program, its debug file and its alternate file, which costs little. With
 * `keeps_stamps`, the search remembers each path that it tries. `options` may be NULL. The program
 * must not move. Close it whatever the result. */
jitlamp_status program_find(program *program, const char *path,
                            const jitlamp_program_options *options, bool keeps_stamps,
                            jitlamp_error *error);
/* Likewise, for a file that is open. It takes the file over. */
jitlamp_status program_adopt(program *program, elf_file *elf,
                             const jitlamp_program_options *options, jitlamp_error *error);
/* Fills in `dwarf` and `alternate`, which may mean inflating them. */
jitlamp_status program_read_dwarf(program *program, unsigned workers, jitlamp_error *error);
/* Undoes that, and closes the split files. */
void program_release_dwarf(program *program);
/* program_find, and then program_read_dwarf. */
jitlamp_status program_open(program *program, const char *path,
                            const jitlamp_program_options *options, bool keeps_stamps,
                            unsigned workers, jitlamp_error *error);
void program_close(program *program);

/* Fails if any of its files has been overwritten since it was opened. Thread-safe. */
jitlamp_status program_check(program *program, jitlamp_error *error);

/* The same in parts, for work on a few units of a program that may have thousands of .dwo files:
 * the files that all units share, and one unit's own. */
jitlamp_status program_check_shared(const program *program, jitlamp_error *error);
jitlamp_status program_check_dwo(const unit_header *header, jitlamp_error *error);

bool program_has_dwarf(const program *program);

/* A number that differs after any change to the files that program_find opened, and when a package
 * comes, goes or changes. It leaves out .dwo files, which only the DWARF names. */
jitlamp_status program_fingerprint(const program *program, uint64_t *fingerprint,
                                   jitlamp_error *error);

/* The debug file or the MiniDebugInfo, if it has a symbol table; otherwise the program itself. */
const elf_file *program_fullest_symbols(const program *program);

/* The split unit of a skeleton, from a package or a .dwo file. NULL, with a warning, if it is
 * missing. Thread-safe. */
unit_header *program_split(program *program, const unit *skeleton, jitlamp_error *fault);

/* The package, if the program has one. Thread-safe. */
const dwarf_file *program_package(program *program, jitlamp_error *fault);

/* The size of a skeleton's split unit or file, found without opening a .dwo file. */
uint64_t program_split_weight(program *program, const unit *skeleton);

#endif
