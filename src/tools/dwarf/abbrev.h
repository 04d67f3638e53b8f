/* Abbreviations, compiled. Most entries have a fixed size and are skipped by one addition; reading
 * one takes a step for each attribute that jitlamp wants, and none for the others. */
#ifndef JITLAMP_TOOLS_DWARF_ABBREV_H
#define JITLAMP_TOOLS_DWARF_ABBREV_H

#include "tools/dwarf/form.h"

/* The attributes that are read. */
typedef enum slot {
    SLOT_NONE,
    SLOT_NAME,
    SLOT_LINKAGE_NAME,
    SLOT_LOW_PC,
    SLOT_HIGH_PC,
    SLOT_RANGES,
    SLOT_ENTRY_PC,
    SLOT_ORIGIN, /* abstract_origin, specification or extension */
    SLOT_SIGNATURE,
    SLOT_DECL_FILE,
    SLOT_DECL_LINE,
    SLOT_CALL_FILE,
    SLOT_CALL_LINE,
    SLOT_CALL_COLUMN,
    SLOT_DISCRIMINATOR,
    SLOT_DECLARATION,
    SLOT_EXTERNAL,
    SLOT_INLINE,
    SLOT_MAIN_SUBPROGRAM,
    SLOT_ENUM_CLASS,
    SLOT_EXPORT_SYMBOLS,
    SLOT_LOCATION,
    SLOT_CONST_VALUE,
    SLOT_IMPORT,
    SLOT_TYPE,
    SLOT_BYTE_SIZE,
    SLOT_ELEMENT_COUNT,
    SLOT_LOWER_BOUND,
    SLOT_UPPER_BOUND,
    SLOT_FRAME_BASE,
    SLOT_TAG_OFFSET,
    SLOT_STMT_LIST,
    SLOT_COMP_DIR,
    SLOT_LANGUAGE,
    SLOT_PRODUCER,
    SLOT_STR_OFFSETS_BASE,
    SLOT_ADDR_BASE,
    SLOT_RNGLISTS_BASE,
    SLOT_RANGES_BASE,
    SLOT_LOCLISTS_BASE,
    SLOT_DWO_NAME,
    SLOT_DWO_ID,
    SLOT_COUNT
} slot;

/* What an entry is, so that an outline can keep just some. */
enum role {
    ROLE_NAMESPACE = 1 << 0, /* or a module */
    ROLE_TYPE = 1 << 1,      /* of a kind that may have a name */
    ROLE_FUNCTION = 1 << 2,
    ROLE_INLINED = 1 << 3,
    ROLE_CODE = 1 << 4,     /* a function or an inlined call that states addresses */
    ROLE_VARIABLE = 1 << 5, /* or a static member */
    ROLE_STORED = 1 << 6,   /* a variable with one location, or a constant value */
    ROLE_ENUMERATOR = 1 << 7,
    ROLE_IMPORT = 1 << 8, /* of a unit */
    ROLE_BLOCK = 1 << 9,
    ROLE_PARAMETER = 1 << 10,
    ROLE_ALIAS = 1 << 11, /* another name, as for a namespace */
    ROLE_LABEL = 1 << 12,
    ROLE_OTHER = 1 << 13,
    ROLE_HOLDER = 1 << 14 /* an entry of ROLE_OTHER that has children */
};

typedef struct step {
    uint32_t skip; /* bytes before the value */
    int32_t implicit;
    form form;
    uint8_t slot;
} step;

enum {
    SIZE_VARIES = UINT16_MAX
};

typedef struct abbrev {
    uint16_t size; /* of all attributes, or SIZE_VARIES */
    uint16_t roles;
    uint16_t tag;
    int8_t nesting; /* 1 with children, 0 without, and -1 for the null entry */
    bool is_declaration;
    uint32_t first_step;
    uint16_t step_count;
    uint16_t skip_count; /* more steps follow, for the values whose size varies and then the rest */
} abbrev;

/* What a walk needs of an abbreviation whose code takes one or two bytes. */
typedef struct quick_abbrev {
    uint8_t size; /* with the code; or 0 if that varies, or is large */
    int8_t nesting;
    uint16_t roles;
} quick_abbrev;

typedef struct abbrev_code {
    uint64_t code;
    uint64_t index;
} abbrev_code;

typedef struct abbrev_table {
    const step *steps;
    const abbrev_code *other_codes; /* sorted */
    const quick_abbrev *quick;      /* by key */
    size_t quick_count;
    size_t other_count;
    size_t dense_count; /* below this, a code is its own index; 0 is the null entry */
    abbrev abbrevs[];
} abbrev_table;

/* A key stands for an index in a table. Where that index is also a code of one or two bytes, the
 * key is those bytes as they lie in an entry, so that a walk need not decode them. */
static inline size_t abbrev_key(size_t index)
{
    return index < 0x80 ? index : index >> 7 << 8 | 0x80 | index % 0x80;
}

static inline size_t abbrev_index(size_t key)
{
    return key >> 8 << 7 | key % 0x80;
}

/* Compiled on first use, and owned by the file. Thread-safe. NULL after a fault. */
const abbrev_table *abbrev_table_of(const unit_header *header, jitlamp_error *fault);

const abbrev *abbrev_find_sparse(const abbrev_table *table, uint64_t code);

static inline const abbrev *abbrev_find(const abbrev_table *table, uint64_t code)
{
    return __builtin_expect(code < table->dense_count, 1) ? &table->abbrevs[code]
                                                          : abbrev_find_sparse(table, code);
}

#endif
