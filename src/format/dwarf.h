/* The DWARF 5 constants that jitlamp uses. */
#ifndef JITLAMP_FORMAT_DWARF_H
#define JITLAMP_FORMAT_DWARF_H

enum {
    DW_UT_compile = 0x01,
    DW_LANG_C99 = 0x0c,
    DW_CHILDREN_no = 0,
    DW_CHILDREN_yes = 1
};

enum dwarf_tag {
    DW_TAG_compile_unit = 0x11,
    DW_TAG_subprogram = 0x2e,
    DW_TAG_dwarf_procedure = 0x36
};

enum dwarf_attribute {
    DW_AT_name = 0x03,
    DW_AT_stmt_list = 0x10,
    DW_AT_low_pc = 0x11,
    DW_AT_high_pc = 0x12,
    DW_AT_language = 0x13,
    DW_AT_const_value = 0x1c,
    DW_AT_producer = 0x25,
    DW_AT_decl_file = 0x3a,
    DW_AT_decl_line = 0x3b,
    DW_AT_external = 0x3f,
    DW_AT_ranges = 0x55
};

enum dwarf_form {
    DW_FORM_addr = 0x01,
    DW_FORM_block4 = 0x04,
    DW_FORM_string = 0x08,
    DW_FORM_data1 = 0x0b,
    DW_FORM_strp = 0x0e,
    DW_FORM_udata = 0x0f,
    DW_FORM_sec_offset = 0x17,
    DW_FORM_flag_present = 0x19
};

enum dwarf_range_entry {
    DW_RLE_end_of_list = 0x00,
    DW_RLE_offset_pair = 0x04,
    DW_RLE_base_address = 0x05,
    DW_RLE_start_length = 0x07
};

enum dwarf_line_opcode {
    DW_LNS_extended = 0x00,
    DW_LNS_copy = 0x01,
    DW_LNS_advance_pc = 0x02,
    DW_LNS_advance_line = 0x03,
    DW_LNS_set_file = 0x04,
    DW_LNS_set_column = 0x05,
    DW_LNS_set_prologue_end = 0x0a
};

enum dwarf_line_extended_opcode {
    DW_LNE_end_sequence = 0x01,
    DW_LNE_set_address = 0x02
};

enum dwarf_line_content {
    DW_LNCT_path = 0x01
};

enum dwarf_frame_opcode {
    DW_CFA_nop = 0x00,
    DW_CFA_advance_loc1 = 0x02,
    DW_CFA_advance_loc2 = 0x03,
    DW_CFA_advance_loc4 = 0x04,
    DW_CFA_undefined = 0x07,
    DW_CFA_same_value = 0x08,
    DW_CFA_register = 0x09,
    DW_CFA_def_cfa = 0x0c,
    DW_CFA_def_cfa_register = 0x0d,
    DW_CFA_def_cfa_offset = 0x0e,
    DW_CFA_offset_extended_sf = 0x11,
    DW_CFA_def_cfa_sf = 0x12,
    /* These two keep an operand in their low six bits. */
    DW_CFA_advance_loc = 0x40,
    DW_CFA_offset = 0x80,
    DW_CFA_restore = 0xc0
};

#endif
