/* What no installed compiler writes, from bytes: pointer encodings, rare instructions, and every
 * operation of an expression. test_cfi.py has the real files. */
#include "format/dwarf.h"
#include "tools/dwarf/cfi_table.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

#define TEST(name) static void name(__attribute__((unused)) void **state)
#define BYTES(...) (const uint8_t[]){__VA_ARGS__}, sizeof((const uint8_t[]){__VA_ARGS__})
#define LIT(number) (DW_OP_lit0 + (number))
#define MINUS(number) DW_OP_const1s, (uint8_t)-(number)

enum {
    TABLE = 0x5000,
    TEXT = 0x1000,
    DATA = 0x3000,
    CODE = 0x1020,
    CODE_SIZE = 0x30,
    POINTER_AT = 30, /* in a table that `make_table` writes */
    CFA = 0x7000,
    BIAS = 0x100000
};

static uint8_t table_bytes[512];
static size_t table_size;

static void append(const uint8_t *bytes, size_t count)
{
    memcpy(table_bytes + table_size, bytes, count);
    table_size += count;
}

/* One CIE, which puts the CFA at r7+8 and r16 under it, and one FDE. `range` has the FDE's address
 * and size. */
static cfi_table make_table(uint8_t encoding, const uint8_t *range, size_t range_size,
                            const uint8_t *program, size_t program_size)
{
    table_size = 0;
    append(BYTES(18, 0, 0, 0, 0, 0, 0, 0, 1, 'z', 'R', 0, 2, 0x78, 16, 1, encoding, DW_CFA_def_cfa,
                 7, 8, DW_CFA_offset + 16, 1));
    append(BYTES((uint8_t)(5 + range_size + program_size), 0, 0, 0, 26, 0, 0, 0));
    append(range, range_size);
    append(BYTES(0));
    append(program, program_size);
    cfi_table table;
    cfi_table_open_bytes(
        &table, &(cfi_section){.bytes = {.at = table_bytes, .end = table_bytes + table_size},
                               .address = TABLE,
                               .text_base = TEXT,
                               .data_base = DATA,
                               .machine = EM_X86_64,
                               .address_size = 8});
    return table;
}

static bool covers_code(uint8_t encoding, const uint8_t *range, size_t size)
{
    cfi_table table = make_table(encoding, range, size, BYTES(DW_CFA_nop));
    cfi_fde fde;
    bool is_found = !cfi_table_find_fde(&table, CODE, &fde);
    cfi_table_close(&table);
    return is_found && fde.address == CODE && fde.size == CODE_SIZE;
}

TEST(every_pointer_encoding)
{
#define TWO(value) (uint8_t)(value), (uint8_t)((uint64_t)(value) >> 8)
#define FOUR(value) TWO(value), TWO((uint64_t)(value) >> 16)
#define EIGHT(value) FOUR(value), FOUR((uint64_t)(value) >> 32)
    const int64_t relative = CODE - (TABLE + POINTER_AT);
    assert_true(covers_code(DW_EH_PE_absptr, BYTES(EIGHT(CODE), EIGHT(CODE_SIZE))));
    assert_true(covers_code(DW_EH_PE_uleb128, BYTES(0xa0, 0x20, CODE_SIZE)));
    assert_true(covers_code(DW_EH_PE_udata2, BYTES(TWO(CODE), TWO(CODE_SIZE))));
    assert_true(covers_code(DW_EH_PE_udata8, BYTES(EIGHT(CODE), EIGHT(CODE_SIZE))));
    assert_true(
        covers_code(DW_EH_PE_pcrel | DW_EH_PE_sdata2, BYTES(TWO(relative), TWO(CODE_SIZE))));
    assert_true(
        covers_code(DW_EH_PE_pcrel | DW_EH_PE_sdata8, BYTES(EIGHT(relative), EIGHT(CODE_SIZE))));
    assert_true(
        covers_code(DW_EH_PE_textrel | DW_EH_PE_udata4, BYTES(FOUR(CODE - TEXT), FOUR(CODE_SIZE))));
    assert_true(covers_code(DW_EH_PE_datarel | DW_EH_PE_sleb128, BYTES(0xa0, 0x40, CODE_SIZE)));
    assert_true(covers_code(DW_EH_PE_aligned, BYTES(9, 9, EIGHT(CODE), EIGHT(CODE_SIZE))));
    assert_false(
        covers_code(DW_EH_PE_indirect | DW_EH_PE_udata2, BYTES(TWO(CODE), TWO(CODE_SIZE))));
    assert_false(covers_code(DW_EH_PE_funcrel | DW_EH_PE_udata2, BYTES(TWO(CODE), TWO(CODE_SIZE))));
}

static cfi_result find_row(unsigned offset, cfi_row *row, const uint8_t *program, size_t size)
{
    cfi_table table = make_table(DW_EH_PE_udata2, BYTES(TWO(CODE), TWO(CODE_SIZE)), program, size);
    cfi_fde fde;
    cfi_result result = cfi_table_find_row(&table, CODE + offset, &fde, row);
    cfi_table_close(&table);
    return result;
}

static cfi_row row_at(unsigned offset, const uint8_t *program, size_t size)
{
    cfi_row row = {0};
    assert_int_equal(find_row(offset, &row, program, size), CFI_FOUND);
    return row;
}

static void assert_rule(register_rule rule, rule_kind kind, bool is_in_memory, int64_t offset)
{
    assert_int_equal(rule.kind, kind);
    assert_int_equal(rule.is_in_memory, is_in_memory);
    assert_int_equal(rule.offset, offset);
}

TEST(rare_rules)
{
    cfi_row row = row_at(
        0, BYTES(DW_CFA_val_offset, 1, 2, DW_CFA_val_offset_sf, 2, 0x7f, DW_CFA_offset_extended_sf,
                 3, 0x7e, DW_CFA_GNU_negative_offset_extended, 4, 3, DW_CFA_same_value, 5,
                 DW_CFA_undefined, 6, DW_CFA_register, 8, 40, DW_CFA_offset_extended, 0xff, 0x7f, 1,
                 DW_CFA_GNU_args_size, 16, DW_CFA_undefined, 16, DW_CFA_restore_extended, 16,
                 DW_CFA_def_cfa_sf, 6, 0x7e, DW_CFA_val_expression, 9, 1, DW_OP_nop));
    const register_rule *rules = row.rules.registers;
    assert_rule(rules[0], RULE_UNSPECIFIED, false, 0);
    assert_rule(rules[1], RULE_FROM_CFA, false, -16);
    assert_rule(rules[2], RULE_FROM_CFA, false, 8);
    assert_rule(rules[3], RULE_FROM_CFA, true, 16);
    assert_rule(rules[4], RULE_FROM_CFA, true, 24);
    assert_rule(rules[5], RULE_SAME, false, 0);
    assert_rule(rules[6], RULE_LOST, false, 0);
    assert_true(rules[8].kind == RULE_FROM_REGISTER && rules[8].reg == 40);
    assert_true(rules[9].kind == RULE_EXPRESSION && !rules[9].is_in_memory);
    assert_rule(row.return_address, RULE_FROM_CFA, true, -8);
    assert_rule(row.rules.cfa, RULE_FROM_REGISTER, false, 16);
}

TEST(rows_begin_and_end_where_the_instructions_say)
{
    static const uint8_t program[] = {DW_CFA_remember_state,
                                      DW_CFA_def_cfa_offset_sf,
                                      0x7c,
                                      DW_CFA_advance_loc + 2,
                                      DW_CFA_restore_state,
                                      DW_CFA_set_loc,
                                      TWO(CODE + 9),
                                      DW_CFA_def_cfa_expression,
                                      1,
                                      LIT(0),
                                      DW_CFA_advance_loc4,
                                      FOUR(1),
                                      DW_CFA_def_cfa_register,
                                      6,
                                      DW_CFA_advance_loc2,
                                      TWO(999)};
    cfi_row row = row_at(3, program, sizeof program);
    assert_true(row.start == CODE && row.end == CODE + 4 && row.rules.cfa.offset == 32);
    row = row_at(4, program, sizeof program);
    assert_true(row.end == CODE + 9 && row.rules.cfa.offset == 8);
    assert_int_equal(row_at(10, program, sizeof program).rules.cfa.kind, RULE_EXPRESSION);
    row = row_at(11, program, sizeof program);
    assert_true(row.end == CODE + CODE_SIZE && row.rules.cfa.reg == 6 && row.rules.cfa.offset == 8);
    assert_int_equal(find_row(CODE_SIZE, &row, program, sizeof program), CFI_ABSENT);
}

TEST(bad_instructions_give_no_row)
{
    cfi_row row;
    uint8_t remembering[CFI_MOST_REMEMBERED + 1];
    memset(remembering, DW_CFA_remember_state, sizeof remembering);
    assert_int_equal(find_row(0, &row, remembering, sizeof remembering - 1), CFI_FOUND);
    assert_int_equal(find_row(0, &row, remembering, sizeof remembering), CFI_DAMAGED);
    assert_int_equal(find_row(0, &row, BYTES(DW_CFA_restore_state)), CFI_DAMAGED);
    assert_int_equal(find_row(0, &row, BYTES(DW_CFA_AARCH64_negate_ra_state)), CFI_DAMAGED);
    assert_int_equal(find_row(0, &row, BYTES(DW_CFA_set_loc, TWO(CODE - 1))), CFI_DAMAGED);
    assert_int_equal(find_row(0, &row, BYTES(DW_CFA_expression, 1, 9, 0)), CFI_DAMAGED);
}

/* Register N holds 100 N, up to 40. Each word of memory below the CFA holds its own address, with
 * every bit flipped. */
static bool read_register(void *context, uint64_t number, uint64_t *value)
{
    (void)context;
    *value = 100 * number;
    return number <= 40;
}

static bool read_memory(void *context, uint64_t address, unsigned size, uint64_t *value)
{
    (void)context;
    *value = cfi_truncate(~address, size);
    return address < CFA;
}

static cfi_value evaluate(cfi_frame frame, const uint8_t *code, size_t size)
{
    frame.read_register = read_register;
    frame.read_memory = read_memory;
    frame.bias = BIAS;
    register_rule rule = {RULE_EXPRESSION, .expression_size = (uint32_t)size, .expression = code};
    return cfi_evaluate_register(&rule, 0, CFA, &frame);
}

static const cfi_frame wide = {.address_size = 8};
static const cfi_frame narrow = {.address_size = 4, .is_big_endian = true};

#define GIVES_IN(frame, expected, ...)                                                             \
    assert_known(evaluate(frame, BYTES(__VA_ARGS__)), (uint64_t)(expected), __LINE__)
#define GIVES(expected, ...) GIVES_IN(wide, expected, __VA_ARGS__)
#define IS_UNKNOWN(...)                                                                            \
    assert_int_equal(evaluate(wide, BYTES(__VA_ARGS__)).status, CFI_VALUE_UNKNOWN)

static void assert_known(cfi_value result, uint64_t expected, int line)
{
    if (result.status || result.value != expected)
        fail_msg("line %d: status %d, value %#lx", line, result.status, (long)result.value);
}

TEST(constants_registers_and_memory)
{
    GIVES(CFA, DW_OP_nop);
    GIVES(31, DW_OP_lit31);
    GIVES(BIAS + 5, DW_OP_addr, EIGHT(5));
    GIVES(0xfe, DW_OP_const1u, 0xfe);
    GIVES(0xfffe, DW_OP_const2u, TWO(-2));
    GIVES(-2, DW_OP_const2s, TWO(-2));
    GIVES(0xfffffffe, DW_OP_const4u, FOUR(-2));
    GIVES(-2, DW_OP_const4s, FOUR(-2));
    GIVES(-2, DW_OP_const8u, EIGHT(-2));
    GIVES(-2, DW_OP_const8s, EIGHT(-2));
    GIVES(0x7e, DW_OP_constu, 0x7e);
    GIVES(-2, DW_OP_consts, 0x7e);
    GIVES(3100, DW_OP_reg31);
    GIVES(4000, DW_OP_regx, 40);
    GIVES(698, DW_OP_breg0 + 7, 0x7e);
    GIVES(4003, DW_OP_bregx, 40, 3);
    GIVES(~8, LIT(8), DW_OP_deref);
    GIVES(0xfff7, LIT(8), DW_OP_deref_size, 2);
    GIVES(~8, LIT(0), LIT(8), DW_OP_xderef);
    GIVES(0xf7, LIT(0), LIT(8), DW_OP_xderef_size, 1);
    cfi_value unread = evaluate(wide, BYTES(DW_OP_deref, DW_OP_deref));
    assert_true(unread.status == CFI_VALUE_UNREADABLE && unread.address == CFA);
}

TEST(the_stack_and_branches)
{
    GIVES(6, LIT(3), DW_OP_dup, DW_OP_plus);
    GIVES(1, LIT(1), LIT(2), DW_OP_drop);
    GIVES(1, LIT(1), LIT(2), DW_OP_over);
    GIVES(CFA, LIT(1), LIT(2), DW_OP_pick, 2);
    GIVES(1, LIT(1), LIT(2), DW_OP_swap, DW_OP_minus);
    GIVES(2, LIT(1), LIT(2), LIT(3), DW_OP_rot);
    GIVES(1, LIT(1), LIT(2), LIT(3), DW_OP_rot, DW_OP_drop);
    GIVES(3, LIT(1), LIT(2), LIT(3), DW_OP_rot, DW_OP_drop, DW_OP_drop);
    GIVES(1, LIT(1), DW_OP_skip, TWO(1), LIT(2));
    GIVES(2, LIT(0), DW_OP_bra, TWO(1), LIT(2));
    /* Adds 2 to the CFA five times. */
    GIVES(CFA + 10, LIT(5), DW_OP_swap, DW_OP_plus_uconst, 2, DW_OP_swap, LIT(1), DW_OP_minus,
          DW_OP_dup, DW_OP_bra, TWO(-10), DW_OP_drop);
}

TEST(arithmetic)
{
    GIVES(3, MINUS(3), DW_OP_abs);
    GIVES(-3, LIT(3), DW_OP_neg);
    GIVES(-4, LIT(3), DW_OP_not);
    GIVES(8, LIT(12), LIT(10), DW_OP_and);
    GIVES(14, LIT(12), LIT(10), DW_OP_or);
    GIVES(6, LIT(12), LIT(10), DW_OP_xor);
    GIVES(-21, MINUS(7), LIT(3), DW_OP_mul);
    GIVES(-2, MINUS(7), LIT(3), DW_OP_div);
    GIVES(INT64_MIN, DW_OP_const8s, EIGHT(INT64_MIN), MINUS(1), DW_OP_div);
    GIVES(1, LIT(7), LIT(3), DW_OP_mod);
    GIVES(56, LIT(7), LIT(3), DW_OP_shl);
    GIVES(0, LIT(7), DW_OP_const1u, 64, DW_OP_shl);
    GIVES(INT64_MAX - 3, MINUS(8), LIT(1), DW_OP_shr);
    GIVES(-4, MINUS(8), LIT(1), DW_OP_shra);
    for (int left = -1; left <= 1; left++) {
        GIVES(left == 0, MINUS(-left), LIT(0), DW_OP_eq);
        GIVES(left != 0, MINUS(-left), LIT(0), DW_OP_ne);
        GIVES(left >= 0, MINUS(-left), LIT(0), DW_OP_ge);
        GIVES(left > 0, MINUS(-left), LIT(0), DW_OP_gt);
        GIVES(left <= 0, MINUS(-left), LIT(0), DW_OP_le);
        GIVES(left < 0, MINUS(-left), LIT(0), DW_OP_lt);
    }
}

TEST(a_narrow_big_endian_target)
{
    GIVES_IN(narrow, 0x0102, DW_OP_const2u, 1, 2);
    GIVES_IN(narrow, 0x7ffffffc, MINUS(8), LIT(1), DW_OP_shr);
    GIVES_IN(narrow, 0xfffffffc, MINUS(8), LIT(1), DW_OP_shra);
    GIVES_IN(narrow, 1, MINUS(8), LIT(1), DW_OP_lt);
    GIVES_IN(narrow, 0xfffffff7, LIT(8), DW_OP_deref);
}

TEST(bad_expressions_are_unknown)
{
    IS_UNKNOWN(DW_OP_drop);
    IS_UNKNOWN(DW_OP_plus);
    IS_UNKNOWN(DW_OP_rot);
    IS_UNKNOWN(DW_OP_pick, 1);
    IS_UNKNOWN(DW_OP_regx, 41);
    IS_UNKNOWN(LIT(0), DW_OP_div);
    IS_UNKNOWN(LIT(0), DW_OP_mod);
    IS_UNKNOWN(LIT(8), DW_OP_deref_size, 9);
    IS_UNKNOWN(LIT(1), LIT(8), DW_OP_xderef);
    IS_UNKNOWN(DW_OP_const4u, 1);
    IS_UNKNOWN(DW_OP_skip, TWO(1));
    IS_UNKNOWN(DW_OP_skip, TWO(-4));
    IS_UNKNOWN(DW_OP_skip, TWO(-3));
    IS_UNKNOWN(DW_OP_dup, DW_OP_skip, TWO(-4));
    IS_UNKNOWN(LIT(1), DW_OP_call_frame_cfa);
    /* The CFA's own expression starts with an empty stack. */
    register_rule rule = {RULE_EXPRESSION, .expression_size = 1,
                          .expression = (uint8_t[]){DW_OP_dup}};
    assert_int_equal(cfi_evaluate_cfa(&rule, &wide).status, CFI_VALUE_UNKNOWN);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_pointer_encoding),
        cmocka_unit_test(rare_rules),
        cmocka_unit_test(rows_begin_and_end_where_the_instructions_say),
        cmocka_unit_test(bad_instructions_give_no_row),
        cmocka_unit_test(constants_registers_and_memory),
        cmocka_unit_test(the_stack_and_branches),
        cmocka_unit_test(arithmetic),
        cmocka_unit_test(a_narrow_big_endian_target),
        cmocka_unit_test(bad_expressions_are_unknown),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
