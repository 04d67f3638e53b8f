#include "tools/dwarf/cfi_record.h"

#include "format/dwarf.h"

enum {
    FORMAT_MASK = 0x0f,
    BASE_MASK = 0x70,
    /* Each FDE reads its CIE again, so a CIE is bounded, far above what any compiler writes. */
    LONGEST_AUGMENTATION = 16,
    MOST_INITIAL_BYTES = 1024,
    /* Bytes that only look like an FDE usually claim more code than this. */
    LARGEST_LIKELY_FUNCTION = 1 << 24
};

/* What every record begins with. */
typedef struct record_header {
    uint64_t length;
    unsigned id_size;
    uint64_t cie_offset; /* of an FDE's CIE */
    bool is_cie;
    cursor rest; /* after the id, to the end of the section */
} record_header;

unsigned cfi_pointer_size(unsigned encoding, unsigned address_size)
{
    switch (encoding & FORMAT_MASK & ~DW_EH_PE_signed) {
    case DW_EH_PE_absptr:
        return address_size;
    case DW_EH_PE_udata2:
        return 2;
    case DW_EH_PE_udata4:
        return 4;
    case DW_EH_PE_udata8:
        return 8;
    default:
        return 0;
    }
}

static uint64_t address_of(const cfi_section *section, const cursor *from)
{
    return section->address + (uint64_t)(from->at - section->bytes.at);
}

/* The pointer before its base is added. */
static uint64_t read_stored(const cfi_section *section, cursor *from, unsigned encoding,
                            unsigned address_size)
{
    if ((encoding & BASE_MASK) == DW_EH_PE_aligned)
        cursor_skip(from, -address_of(section, from) & (address_size - 1));
    bool is_signed = encoding & DW_EH_PE_signed;
    if ((encoding & FORMAT_MASK & ~DW_EH_PE_signed) == DW_EH_PE_uleb128)
        return cursor_leb(from, is_signed);
    unsigned size = cfi_pointer_size(encoding, address_size);
    if (!size)
        return cursor_fail(from);
    uint64_t value = cursor_number(from, size);
    return is_signed ? cfi_extend_sign(value, size) : value;
}

uint64_t cfi_read_pointer(const cfi_section *section, cursor *from, unsigned encoding,
                          unsigned address_size, uint64_t function)
{
    uint64_t base = 0;
    switch (encoding & ~FORMAT_MASK) {
    case DW_EH_PE_absptr:
    case DW_EH_PE_aligned:
        break;
    case DW_EH_PE_pcrel:
        base = address_of(section, from);
        break;
    case DW_EH_PE_textrel:
        base = section->text_base ? section->text_base : cursor_fail(from);
        break;
    case DW_EH_PE_datarel:
        base = section->data_base ? section->data_base : cursor_fail(from);
        break;
    case DW_EH_PE_funcrel:
        base = function ? function : cursor_fail(from);
        break;
    default:
        return cursor_fail(from);
    }
    uint64_t pointer = base + read_stored(section, from, encoding, address_size);
    bool is_tombstone = !pointer || pointer >= UINT64_MAX - 1;
    return cfi_truncate(is_tombstone ? pointer : pointer + section->shift, address_size);
}

static cursor read_length(const cfi_section *section, uint64_t offset, uint64_t *length,
                          bool *is_wide)
{
    cursor rest = section->bytes;
    cursor_skip(&rest, offset);
    *length = cursor_number(&rest, 4);
    *is_wide = *length == UINT32_MAX;
    if (*is_wide)
        *length = cursor_number(&rest, 8);
    return rest;
}

uint64_t cfi_record_end(const cfi_section *section, uint64_t offset)
{
    uint64_t length;
    bool is_wide;
    cursor rest = read_length(section, offset, &length, &is_wide);
    cursor_skip(&rest, length);
    return rest.fault ? UINT64_MAX : (uint64_t)(rest.at - section->bytes.at);
}

static record_header read_header(const cfi_section *section, uint64_t offset)
{
    record_header header = {0};
    bool is_wide;
    header.rest = read_length(section, offset, &header.length, &is_wide);
    if (!header.length)
        return header;
    uint64_t id_offset = (uint64_t)(header.rest.at - section->bytes.at);
    header.id_size = is_wide && section->is_debug_frame ? 8 : 4;
    uint64_t id = cursor_number(&header.rest, header.id_size);
    header.is_cie = id == (section->is_debug_frame ? cfi_truncate(UINT64_MAX, header.id_size) : 0);
    header.cie_offset = section->is_debug_frame ? id : id_offset - id;
    return header;
}

static cursor take_body(record_header *header)
{
    if (header->length < header->id_size)
        cursor_fail(&header->rest);
    return cursor_take(&header->rest, header->length - header->id_size);
}

static bool is_known_version(unsigned version)
{
    return version == 1 || version == 3 || version == 4;
}

/* `letters` says what the data holds, in order. False if the encoding of addresses cannot be had.
 */
static bool read_augmentation_data(const cfi_section *section, cursor *data, const char *letters,
                                   cfi_cie *cie)
{
    for (; *letters; letters++) {
        switch (*letters) {
        case 'R':
            cie->address_encoding = cursor_byte(data);
            break;
        case 'L': /* the encoding of each FDE's pointer to its exception table */
            cursor_byte(data);
            break;
        case 'P': { /* the personality routine */
            unsigned encoding = cursor_byte(data);
            if (encoding != DW_EH_PE_omit)
                read_stored(section, data, encoding, cie->address_size);
            break;
        }
        case 'S':
            cie->is_signal = true;
            break;
        case 'B': /* AArch64's second key for return addresses */
        case 'G': /* and its tagged stack */
            break;
        default: /* The data of any later letter cannot be found. */
            cie->is_signal |= strchr(letters, 'S') != NULL;
            return !strchr(letters, 'R');
        }
    }
    return true;
}

static cfi_record_kind read_augmentation(const cfi_section *section, cursor *body,
                                         const char *letters, cfi_cie *cie)
{
    cie->has_augmentation_data = *letters == 'z';
    if (!cie->has_augmentation_data) {
        cie->is_signal = *letters == 'S';
        return letters[cie->is_signal] ? CFI_RECORD_UNSUPPORTED : CFI_RECORD_CIE;
    }
    cursor data = cursor_take(body, cursor_uleb(body));
    bool is_supported = read_augmentation_data(section, &data, letters + 1, cie);
    return data.fault ? CFI_RECORD_DAMAGED : is_supported ? CFI_RECORD_CIE : CFI_RECORD_UNSUPPORTED;
}

static cfi_record_kind read_cie(const cfi_section *section, uint64_t offset, cfi_cie *cie)
{
    record_header header = read_header(section, offset);
    cursor body = take_body(&header);
    unsigned version = cursor_byte(&body);
    size_t most =
        cursor_left(&body) < LONGEST_AUGMENTATION ? cursor_left(&body) : LONGEST_AUGMENTATION;
    if (!header.is_cie || !is_known_version(version) || !memchr(body.at, 0, most))
        return CFI_RECORD_DAMAGED;
    const char *letters = cursor_string(&body);
    *cie = (cfi_cie){.address_size = section->address_size};
    if (!strncmp(letters, "eh", 2)) { /* gcc 2's pointer to its exception table */
        cursor_skip(&body, cie->address_size);
        letters += 2;
    }
    if (version == 4) {
        cie->address_size = cursor_byte(&body);
        if (cursor_byte(&body)) /* the size of a segment selector */
            return CFI_RECORD_UNSUPPORTED;
    }
    cie->code_factor = cursor_uleb(&body);
    cie->data_factor = cursor_sleb(&body);
    uint64_t column = version == 1 ? cursor_byte(&body) : cursor_uleb(&body);
    if (body.fault || column >= UINT16_MAX || (cie->address_size != 4 && cie->address_size != 8))
        return CFI_RECORD_DAMAGED;
    cie->return_column = (uint16_t)column;
    cfi_record_kind kind = read_augmentation(section, &body, letters, cie);
    cie->instructions = body;
    return cursor_left(&body) > MOST_INITIAL_BYTES ? CFI_RECORD_DAMAGED : kind;
}

static void read_range(const cfi_section *section, cursor *body, cfi_fde *fde)
{
    const cfi_cie *cie = &fde->cie;
    fde->address = cfi_read_pointer(section, body, cie->address_encoding, cie->address_size, 0);
    fde->size = read_stored(section, body, cie->address_encoding & FORMAT_MASK, cie->address_size);
}

bool cfi_record_seems_to_start(const cfi_section *section, uint64_t offset)
{
    record_header own = read_header(section, offset);
    if (!own.length || own.rest.fault)
        return false;
    record_header cie = own.is_cie ? own : read_header(section, own.cie_offset);
    if (!cie.is_cie || !is_known_version(cursor_byte(&cie.rest)))
        return false;
    /* In .debug_frame, any four zeros point to the first CIE, so more must fit. */
    cfi_fde fde;
    if (own.is_cie || !section->is_debug_frame ||
        read_cie(section, own.cie_offset, &fde.cie) != CFI_RECORD_CIE)
        return true;
    read_range(section, &own.rest, &fde);
    return !own.rest.fault && fde.size <= LARGEST_LIKELY_FUNCTION;
}

cfi_record_kind cfi_record_read(const cfi_section *section, uint64_t offset, cfi_fde *fde)
{
    record_header header = read_header(section, offset);
    cursor body = take_body(&header);
    if (body.fault)
        return CFI_RECORD_DAMAGED;
    if (!header.length || header.is_cie)
        return header.is_cie ? CFI_RECORD_CIE : CFI_RECORD_TERMINATOR;
    const cfi_cie *cie = &fde->cie;
    cfi_record_kind kind = read_cie(section, header.cie_offset, &fde->cie);
    if (kind != CFI_RECORD_CIE)
        return kind;
    read_range(section, &body, fde);
    cursor_skip(&body, cie->has_augmentation_data ? cursor_uleb(&body) : 0);
    fde->instructions = body;
    /* A linker marks the FDE of a dropped function with an address that may be near the top. */
    if (fde->size > UINT64_MAX - fde->address)
        fde->size = 0;
    return body.fault ? CFI_RECORD_DAMAGED : CFI_RECORD_FDE;
}
