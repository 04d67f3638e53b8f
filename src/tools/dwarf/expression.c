#include "tools/dwarf/expression.h"

/* A letter for each operand: a digit is that many bytes, `a` an address, `o` an offset, `l` a
 * LEB128, and `b` a block after one. These are the operations that LLVM 19 decodes: with gcc's
 * implicit pointers and typed values too, 0.01% more of ceph-osd's bytes would be entry values. */
static const char *const operands[256] = {
    [0x03] = "a",          /* addr */
    [0x06] = "",           /* deref */
    [0x08 ... 0x09] = "1", /* const1u, const1s */
    [0x0a ... 0x0b] = "2", /* const2u, const2s */
    [0x0c ... 0x0d] = "4", /* const4u, const4s */
    [0x0e ... 0x0f] = "8", /* const8u, const8s */
    [0x10 ... 0x11] = "l", /* constu, consts */
    [0x12 ... 0x14] = "",  /* dup, drop, over */
    [0x15] = "1",          /* pick */
    [0x16 ... 0x22] = "",  /* swap to plus */
    [0x23] = "l",          /* plus_uconst */
    [0x24 ... 0x27] = "",  /* shl to xor */
    [0x28] = "2",          /* bra */
    [0x29 ... 0x2e] = "",  /* eq to ne */
    [0x2f] = "2",          /* skip */
    [0x30 ... 0x6f] = "",  /* lit0 to reg31 */
    [0x70 ... 0x91] = "l", /* breg0 to fbreg */
    [0x92] = "ll",         /* bregx */
    [0x93] = "l",          /* piece */
    [0x94 ... 0x95] = "1", /* deref_size, xderef_size */
    [0x96 ... 0x97] = "",  /* nop, push_object_address */
    [0x98] = "2",          /* call2 */
    [0x99] = "4",          /* call4 */
    [0x9a] = "o",          /* call_ref */
    [0x9b ... 0x9c] = "",  /* form_tls_address, call_frame_cfa */
    [0x9d] = "ll",         /* bit_piece */
    [0x9e] = "b",          /* implicit_value */
    [0x9f] = "",           /* stack_value */
    [0xa1 ... 0xa2] = "l", /* addrx, constx */
    [0xa5] = "ll",         /* regval_type */
    [0xa8] = "l",          /* convert */
    [0xe0] = "",           /* GNU_push_tls_address */
    [0xfb ... 0xfc] = "l", /* GNU_addr_index, GNU_const_index */
};

static void skip_operand(cursor *expression, char kind, encoding encoding)
{
    if (kind == 'l')
        cursor_uleb(expression);
    else if (kind == 'b')
        cursor_skip(expression, cursor_uleb(expression));
    else if (kind == 'a' || (kind == 'o' && encoding.version == 2))
        cursor_skip(expression, encoding.address_size);
    else
        cursor_skip(expression, kind == 'o' ? encoding.offset_size : (unsigned)(kind - '0'));
}

bool expression_uses_entry_value(cursor expression, encoding encoding)
{
    while (cursor_left(&expression)) {
        uint8_t operation = cursor_byte(&expression);
        if (!operands[operation])
            return operation == DW_OP_entry_value || operation == DW_OP_GNU_entry_value;
        for (const char *kind = operands[operation]; *kind; kind++)
            skip_operand(&expression, *kind, encoding);
    }
    return false;
}
