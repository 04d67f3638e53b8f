#include "runtime/emit/abbrevs.h"

#include "format/dwarf.h"

/* clang-format off */
#define NAME DW_AT_name, DW_FORM_string
#define TYPE DW_AT_type, DW_FORM_ref4
#define SIZE DW_AT_byte_size, DW_FORM_udata
#define SOURCE DW_AT_decl_file, DW_FORM_udata, DW_AT_decl_line, DW_FORM_udata
#define CALL_SOURCE \
    DW_AT_call_file, DW_FORM_udata, DW_AT_call_line, DW_FORM_udata, DW_AT_call_column, DW_FORM_udata
#define ONE_RANGE DW_AT_low_pc, DW_FORM_addr, DW_AT_high_pc, DW_FORM_udata
#define RANGES DW_AT_ranges, DW_FORM_sec_offset
#define LOCATION DW_AT_location, DW_FORM_sec_offset
#define SYMBOL DW_AT_name, DW_FORM_strp, DW_AT_external, DW_FORM_flag_present
#define FRAME_BASE DW_AT_frame_base, DW_FORM_exprloc
#define ORIGIN DW_AT_abstract_origin, DW_FORM_ref4
#define INLINE DW_AT_inline, DW_FORM_implicit_const, DW_INL_inlined
#define DECLARATION DW_AT_declaration, DW_FORM_flag_present

#define LEAF(code, tag, ...) (code), tag, DW_CHILDREN_no, __VA_ARGS__, 0, 0
#define PARENT(code, tag, ...) (code), tag, DW_CHILDREN_yes, __VA_ARGS__, 0, 0
#define EITHER(code, tag, ...) \
    LEAF(code, tag, __VA_ARGS__), PARENT((code) + ABBREV_WITH_CHILDREN, tag, __VA_ARGS__)
#define CODE(code, tag, first, source, ...) \
    EITHER(code, tag, first, ONE_RANGE, ##__VA_ARGS__), \
    EITHER((code) + ABBREV_WITH_SOURCE, tag, first, source, ONE_RANGE, ##__VA_ARGS__), \
    EITHER((code) + ABBREV_WITH_RANGES, tag, first, RANGES, ##__VA_ARGS__), \
    EITHER((code) + ABBREV_WITH_SOURCE + ABBREV_WITH_RANGES, tag, first, source, RANGES, \
           ##__VA_ARGS__)
#define VARIABLE(code, tag) \
    LEAF(code, tag, NAME, TYPE), \
    LEAF((code) + ABBREV_WITH_SOURCE, tag, NAME, TYPE, SOURCE), \
    LEAF((code) + ABBREV_WITH_LOCATION, tag, NAME, TYPE, LOCATION), \
    LEAF((code) + ABBREV_WITH_SOURCE + ABBREV_WITH_LOCATION, tag, NAME, TYPE, SOURCE, LOCATION)
#define RECORD(code, tag) \
    EITHER(code, tag, SIZE), EITHER((code) + ABBREV_WITH_NAME, tag, NAME, SIZE)

#define WITHOUT_SCOPES \
    PARENT(ABBREV_UNIT, DW_TAG_compile_unit, DW_AT_producer, DW_FORM_string, \
           DW_AT_language, DW_FORM_data1, NAME, DW_AT_low_pc, DW_FORM_addr, RANGES, \
           DW_AT_stmt_list, DW_FORM_sec_offset), \
    LEAF(ABBREV_ERASED, DW_TAG_dwarf_procedure, DW_AT_const_value, DW_FORM_block4), \
    LEAF(ABBREV_FUNCTION, DW_TAG_subprogram, SYMBOL, ONE_RANGE), \
    LEAF(ABBREV_FUNCTION + ABBREV_WITH_SOURCE, DW_TAG_subprogram, SYMBOL, SOURCE, ONE_RANGE), \
    LEAF(ABBREV_FUNCTION + ABBREV_WITH_RANGES, DW_TAG_subprogram, SYMBOL, RANGES), \
    LEAF(ABBREV_FUNCTION + ABBREV_WITH_SOURCE + ABBREV_WITH_RANGES, DW_TAG_subprogram, SYMBOL, \
         SOURCE, RANGES)

static const uint8_t table[] = {
    WITHOUT_SCOPES,
    CODE(ABBREV_FRAMED_FUNCTION, DW_TAG_subprogram, SYMBOL, SOURCE, FRAME_BASE),
    CODE(ABBREV_CALL, DW_TAG_inlined_subroutine, ORIGIN, CALL_SOURCE),
    EITHER(ABBREV_BLOCK, DW_TAG_lexical_block, ONE_RANGE),
    EITHER(ABBREV_BLOCK + ABBREV_WITH_RANGES, DW_TAG_lexical_block, RANGES),
    LEAF(ABBREV_ORIGIN, DW_TAG_subprogram, NAME, INLINE),
    LEAF(ABBREV_ORIGIN + ABBREV_WITH_SOURCE, DW_TAG_subprogram, NAME, INLINE, SOURCE),
    VARIABLE(ABBREV_VARIABLE, DW_TAG_variable),
    VARIABLE(ABBREV_PARAMETER, DW_TAG_formal_parameter),
    LEAF(ABBREV_POINTER, DW_TAG_pointer_type, SIZE),
    LEAF(ABBREV_POINTER + ABBREV_WITH_TYPE, DW_TAG_pointer_type, SIZE, TYPE),
    RECORD(ABBREV_STRUCT, DW_TAG_structure_type),
    RECORD(ABBREV_UNION, DW_TAG_union_type),
    RECORD(ABBREV_ENUM, DW_TAG_enumeration_type),
    EITHER(ABBREV_ENUM + ABBREV_WITH_TYPE, DW_TAG_enumeration_type, SIZE, TYPE),
    EITHER(ABBREV_ENUM + ABBREV_WITH_NAME + ABBREV_WITH_TYPE, DW_TAG_enumeration_type, NAME, SIZE,
           TYPE),
    LEAF(ABBREV_OPAQUE_STRUCT, DW_TAG_structure_type, NAME, DECLARATION),
    LEAF(ABBREV_OPAQUE_UNION, DW_TAG_union_type, NAME, DECLARATION),
    LEAF(ABBREV_ERASED_WITH_LIST, DW_TAG_dwarf_procedure, DW_AT_const_value, DW_FORM_block4,
         LOCATION),
    LEAF(ABBREV_SCALAR, DW_TAG_base_type, NAME, SIZE, DW_AT_encoding, DW_FORM_data1),
    LEAF(ABBREV_TYPEDEF, DW_TAG_typedef, NAME, TYPE),
    PARENT(ABBREV_ARRAY, DW_TAG_array_type, TYPE),
    LEAF(ABBREV_SUBRANGE, DW_TAG_subrange_type, DW_AT_count, DW_FORM_udata),
    LEAF(ABBREV_MEMBER, DW_TAG_member, NAME, TYPE, DW_AT_data_member_location, DW_FORM_udata),
    LEAF(ABBREV_ENUMERATOR, DW_TAG_enumerator, NAME, DW_AT_const_value, DW_FORM_sdata),
    0,
};
/* clang-format on */

const uint8_t *const abbrevs = table;

size_t abbrevs_size(bool has_scopes)
{
    return has_scopes ? sizeof table : sizeof((const uint8_t[]){WITHOUT_SCOPES, 0});
}
