#include "tools/dwarf/form.h"

enum {
    ADDRESS_SIZED = 0xfe,
    OFFSET_SIZED = 0xff
};

static const form standard_forms[] = {
    [DW_FORM_addr] = {READ_FIXED, ADDRESS_SIZED, VALUE_ADDRESS},
    [DW_FORM_block2] = {READ_BLOCK, 2, VALUE_BLOCK},
    [DW_FORM_block4] = {READ_BLOCK, 4, VALUE_BLOCK},
    [DW_FORM_data2] = {READ_FIXED, 2, VALUE_CONSTANT},
    [DW_FORM_data4] = {READ_FIXED, 4, VALUE_CONSTANT},
    [DW_FORM_data8] = {READ_FIXED, 8, VALUE_CONSTANT},
    [DW_FORM_string] = {READ_STRING, 0, VALUE_STRING_INLINE},
    [DW_FORM_block] = {READ_BLOCK, 0, VALUE_BLOCK},
    [DW_FORM_block1] = {READ_BLOCK, 1, VALUE_BLOCK},
    [DW_FORM_data1] = {READ_FIXED, 1, VALUE_CONSTANT},
    [DW_FORM_flag] = {READ_FIXED, 1, VALUE_CONSTANT},
    [DW_FORM_sdata] = {READ_SLEB, 0, VALUE_CONSTANT},
    [DW_FORM_strp] = {READ_FIXED, OFFSET_SIZED, VALUE_STRING},
    [DW_FORM_udata] = {READ_ULEB, 0, VALUE_CONSTANT},
    [DW_FORM_ref_addr] = {READ_FIXED, OFFSET_SIZED, VALUE_REFERENCE},
    [DW_FORM_ref1] = {READ_FIXED, 1, VALUE_REFERENCE_IN_UNIT},
    [DW_FORM_ref2] = {READ_FIXED, 2, VALUE_REFERENCE_IN_UNIT},
    [DW_FORM_ref4] = {READ_FIXED, 4, VALUE_REFERENCE_IN_UNIT},
    [DW_FORM_ref8] = {READ_FIXED, 8, VALUE_REFERENCE_IN_UNIT},
    [DW_FORM_ref_udata] = {READ_ULEB, 0, VALUE_REFERENCE_IN_UNIT},
    [DW_FORM_indirect] = {READ_INDIRECT, 0, VALUE_ABSENT},
    [DW_FORM_sec_offset] = {READ_FIXED, OFFSET_SIZED, VALUE_CONSTANT},
    [DW_FORM_exprloc] = {READ_BLOCK, 0, VALUE_BLOCK},
    [DW_FORM_flag_present] = {READ_IMPLICIT, 0, VALUE_CONSTANT},
    [DW_FORM_strx] = {READ_ULEB, 0, VALUE_STRING_INDEX},
    [DW_FORM_addrx] = {READ_ULEB, 0, VALUE_ADDRESS_INDEX},
    [DW_FORM_ref_sup4] = {READ_FIXED, 4, VALUE_REFERENCE_TO_ALTERNATE},
    [DW_FORM_strp_sup] = {READ_FIXED, OFFSET_SIZED, VALUE_STRING_OF_ALTERNATE},
    [DW_FORM_data16] = {READ_FIXED, 16, VALUE_WIDE_CONSTANT},
    [DW_FORM_line_strp] = {READ_FIXED, OFFSET_SIZED, VALUE_STRING_OF_LINES},
    [DW_FORM_ref_sig8] = {READ_FIXED, 8, VALUE_SIGNATURE},
    [DW_FORM_implicit_const] = {READ_IMPLICIT, 0, VALUE_CONSTANT},
    [DW_FORM_loclistx] = {READ_ULEB, 0, VALUE_LIST_INDEX},
    [DW_FORM_rnglistx] = {READ_ULEB, 0, VALUE_LIST_INDEX},
    [DW_FORM_ref_sup8] = {READ_FIXED, 8, VALUE_REFERENCE_TO_ALTERNATE},
    [DW_FORM_strx1] = {READ_FIXED, 1, VALUE_STRING_INDEX},
    [DW_FORM_strx2] = {READ_FIXED, 2, VALUE_STRING_INDEX},
    [DW_FORM_strx3] = {READ_FIXED, 3, VALUE_STRING_INDEX},
    [DW_FORM_strx4] = {READ_FIXED, 4, VALUE_STRING_INDEX},
    [DW_FORM_addrx1] = {READ_FIXED, 1, VALUE_ADDRESS_INDEX},
    [DW_FORM_addrx2] = {READ_FIXED, 2, VALUE_ADDRESS_INDEX},
    [DW_FORM_addrx3] = {READ_FIXED, 3, VALUE_ADDRESS_INDEX},
    [DW_FORM_addrx4] = {READ_FIXED, 4, VALUE_ADDRESS_INDEX},
};

form form_of(uint64_t code, encoding encoding)
{
    code = code == DW_FORM_GNU_addr_index  ? DW_FORM_addrx
           : code == DW_FORM_GNU_str_index ? DW_FORM_strx
           : code == DW_FORM_GNU_strp_alt  ? DW_FORM_strp_sup
                                           : code;
    if (code == DW_FORM_GNU_ref_alt)
        return (form){READ_FIXED, encoding.offset_size, VALUE_REFERENCE_TO_ALTERNATE};
    if (code >= sizeof standard_forms / sizeof *standard_forms)
        return (form){READ_UNKNOWN, 0, VALUE_ABSENT};
    form form = standard_forms[code];
    if (form.size == ADDRESS_SIZED || (code == DW_FORM_ref_addr && encoding.version == 2))
        form.size = encoding.address_size;
    else if (form.size == OFFSET_SIZED)
        form.size = encoding.offset_size;
    return form;
}

uint64_t form_read(form *form, encoding encoding, const contents *section, cursor *cursor)
{
    while (form->reading == READ_INDIRECT)
        *form = form_of(cursor_uleb(cursor), encoding);
    uint64_t start = (uint64_t)(cursor->at - section->data), length;
    switch (form->reading) {
    case READ_FIXED:
        if (form->size <= 8)
            return cursor_number(cursor, form->size);
        cursor_skip(cursor, form->size);
        return 0;
    case READ_IMPLICIT:
        return 1;
    case READ_ULEB:
        return cursor_uleb(cursor);
    case READ_SLEB:
        return (uint64_t)cursor_sleb(cursor);
    case READ_STRING:
        cursor_string(cursor);
        return start;
    case READ_BLOCK:
        length = form->size ? cursor_number(cursor, form->size) : cursor_uleb(cursor);
        start = (uint64_t)(cursor->at - section->data);
        cursor_skip(cursor, length);
        return start << 24 | (length >> 24 ? 0 : length);
    default:
        return cursor_fail(cursor);
    }
}
