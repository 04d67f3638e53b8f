/* A program in a form that does not depend on where things lie: parts, which are runs of bytes, and
 * references, which are the fields in those bytes that hold an address. Code and data are alike
 * here, and so are objects and linked files.
 *
 * Data without a symbol has no stated size. It is cut into pieces, each from an address that
 * something refers to until the next, so that every byte belongs to a part or to a piece. */
#ifndef JITLAMP_TOOLS_AUDIT_IMAGE_H
#define JITLAMP_TOOLS_AUDIT_IMAGE_H

#include "tools/audit/functions.h"
#include "tools/elf/symbols.h"

typedef struct reference {
    uint64_t address; /* of the field */
    uint64_t target;
    int64_t addend;
    uint64_t reach;   /* an addend below this stays within what `target` begins */
    const char *name; /* of a target in another file; otherwise NULL */
    uint16_t type;    /* R_X86_64_, with one for each set that mean the same */
    uint8_t width;
    uint8_t access;     /* the bytes that an instruction reads or writes just there, or 0 */
    bool is_guess;      /* a number that lies among the addresses of a file that cannot move */
    bool is_to_section; /* `target` begins a section, and not a symbol */
} reference;

/* Where a reference leads: a distance from an address, which says what thing is meant. */
typedef struct target_address {
    uint64_t address;
    int64_t distance;
} target_address;

typedef struct part {
    uint64_t address;
    uint64_t size;
    const uint8_t *bytes; /* NULL for zeros */
    const char *name;     /* empty if it has none */
    const char *source;   /* or NULL */
    const struct part *partner;
    bool is_code;
    bool has_padding; /* no symbol states its size */
} part;

typedef struct piece {
    uint64_t address;
    uint64_t size; /* without the zeros at its end, which may be padding */
} piece;

typedef struct global_name {
    uint64_t address;
    const char *name;
} global_name;

/* An address that an instruction takes, and that may begin a table of addresses. */
typedef struct table_hint {
    uint64_t address;
    const part *user;
    uint8_t width;
    bool is_added_to_entry; /* the code was seen to do so */
} table_hint;

/* An FDE of .eh_frame, in a form that does not depend on where things lie. */
typedef struct unwind_record {
    uint64_t address;  /* of its code */
    uint64_t rules;    /* a hash of how to leave the frame */
    uint64_t lsda;     /* the address of its exception table, or 0 */
    uint64_t handlers; /* a hash of the numbers in that table */
    /* Among the image's unwind_pointers: the personality routine, and the types that are caught. */
    size_t first_pointer;
    size_t pointer_count;
} unwind_record;

/* Parts, pieces, references and unwind records are in address order. */
typedef struct image {
    code_file file;
    elf_file dynamic; /* a view of the file whose symbols are the dynamic ones; it owns nothing */
    bool has_rust;
    uint64_t thread_start; /* of the thread-local block */
    uint64_t thread_size;
    VECTOR(part) parts;
    VECTOR(piece) pieces;
    VECTOR(reference) references;
    VECTOR(global_name) globals;
    VECTOR(table_hint) hints;
    VECTOR(unwind_record) unwind_records;
    VECTOR(reference) unwind_pointers;
    /* From the address of an object that states no size, or of an empty cold part, to a hash of its
     * name. */
    map labels;
} image;

/* The image must not move. Close it whatever the result. */
jitlamp_status image_open(image *image, const char *path, const jitlamp_program_options *options,
                          jitlamp_error *error);
void image_close(image *image);

/* The last part or piece that begins at or before an address, or NULL. */
const part *image_part_before(const image *image, uint64_t address);
const piece *image_piece_before(const image *image, uint64_t address);
/* NULL unless it holds the address. */
const part *image_part_at(const image *image, uint64_t address);
/* The index of the first reference at or after an address. */
size_t image_first_reference(const image *image, uint64_t address);
/* Among the first `count`, which are sorted. NULL if there is none. */
reference *image_reference_at(const image *image, size_t count, uint64_t address);
/* From an address to the end of its section, as a part. Its size is 0 outside every section. */
part image_rest(const image *image, uint64_t address);

/* Whether a number is an address of code or data in a file that cannot move. */
bool image_may_point_to(const image *image, uint64_t number);

/* Thread-local zeros take no room in a linked file, so they are given addresses past all others. */
uint64_t image_thread_address(const image *image, uint64_t offset);
uint64_t image_symbol_address(const image *image, const elf_symbol *symbol);

bool name_is_rust(const char *name);
/* Compilers number their constants, and the numbers say nothing. */
bool name_is_nameless(const char *name);
/* Leaves out the numbers that compilers add to make a name unique, and Rust's hash. */
uint64_t name_hash_of_stem(const char *name);

target_address reference_target(const reference *reference);

/* The program's own data, as against tables for the loader, the unwinder or a debugger. */
bool section_holds_data(const elf_section *section);
bool section_serves_unwinder(const elf_section *section);
/* An array of constructors or destructors, for the loader to call. */
bool section_lists_calls(const elf_section *section);
bool section_is_got(const elf_section *section);
bool section_is_plt(const elf_section *section);

#endif
