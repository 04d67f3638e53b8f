/* The records of call frame information. An FDE describes one range of code, and points to a CIE,
 * which holds what many FDEs share. .eh_frame and .debug_frame differ in how an FDE points to its
 * CIE, and in how addresses are encoded. Reading a record takes constant time. */
#ifndef JITLAMP_TOOLS_DWARF_CFI_RECORD_H
#define JITLAMP_TOOLS_DWARF_CFI_RECORD_H

#include "tools/system/cursor.h"

/* The bytes of a table, and what is needed to read the addresses in them. */
typedef struct cfi_section {
    cursor bytes;     /* with their byte order */
    uint64_t address; /* of the first byte */
    /* What textrel and datarel pointers count from. With a base of 0, they cannot be read. */
    uint64_t text_base;
    uint64_t data_base;
    uint64_t shift;       /* of its file, which is added to the addresses in .debug_frame */
    uint16_t machine;     /* ELF's number, since two instructions differ between CPUs */
    uint8_t address_size; /* 4 or 8 */
    bool is_debug_frame;
} cfi_section;

typedef struct cfi_cie {
    cursor instructions;
    uint64_t code_factor;
    int64_t data_factor;
    uint16_t return_column;
    uint8_t address_size;
    uint8_t address_encoding;
    bool has_augmentation_data;
    bool is_signal;
} cfi_cie;

typedef struct cfi_fde {
    uint64_t address;
    uint64_t size;
    cursor instructions;
    cfi_cie cie;
} cfi_fde;

typedef enum cfi_record_kind {
    CFI_RECORD_FDE,
    CFI_RECORD_CIE,
    CFI_RECORD_TERMINATOR,  /* a length of zero */
    CFI_RECORD_UNSUPPORTED, /* an FDE whose CIE has an augmentation that cannot be skipped */
    CFI_RECORD_DAMAGED
} cfi_record_kind;

/* Reads the record at `offset`. Only an FDE fills in `fde`. */
cfi_record_kind cfi_record_read(const cfi_section *section, uint64_t offset, cfi_fde *fde);

/* Where the record's length says that the next one begins, or UINT64_MAX if that is past the end.
 */
uint64_t cfi_record_end(const cfi_section *section, uint64_t offset);

/* Whether a CIE, or a pointer to one, follows the length at `offset`. This tells the start of a
 * record from other bytes without trusting that length. */
bool cfi_record_seems_to_start(const cfi_section *section, uint64_t offset);

/* Reads a pointer with a DW_EH_PE encoding. `from` is within the section's bytes, and `function` is
 * the base of a funcrel pointer, or 0. An indirect pointer is a fault, as is an unknown base. */
uint64_t cfi_read_pointer(const cfi_section *section, cursor *from, unsigned encoding,
                          unsigned address_size, uint64_t function);

/* The bytes that such a pointer takes, or 0 if that varies. */
unsigned cfi_pointer_size(unsigned encoding, unsigned address_size);

/* Cuts a number to `size` bytes, and extends the sign of one that has so many. */
static inline uint64_t cfi_truncate(uint64_t value, unsigned size)
{
    return size < 8 ? value & (((uint64_t)1 << 8 * size) - 1) : value;
}

static inline uint64_t cfi_extend_sign(uint64_t value, unsigned size)
{
    uint64_t sign = (uint64_t)1 << ((8 * size - 1) & 63);
    return (value ^ sign) - sign;
}

#endif
