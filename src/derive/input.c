#include "derive/input.h"

#include "base/status.h"
#include "derive/graph.h"

#include <inttypes.h>

enum {
    KNOWN_FLAGS = JITLAMP_DERIVE_GUESS_JUMPS | JITLAMP_DERIVE_ESCAPES_LISTED |
                  JITLAMP_DERIVE_FROM_STACK_POINTER,
    BUDGET_A_BYTE = 1000,
    LEAST_BUDGETED_BYTES = 256
};

#define REFUSE(error, ...) FAIL(error, JITLAMP_ERROR_INVALID, __VA_ARGS__)

static jitlamp_status check_array(const char *field, const void *items, size_t count, size_t limit,
                                  jitlamp_error *error)
{
    if (count > limit)
        return FAIL(error, JITLAMP_ERROR_LIMIT, "%zu %s, and the limit is %zu", count, field,
                    limit);
    return count && !items ? REFUSE(error, "%s is NULL, with a count of %zu", field, count)
                           : JITLAMP_OK;
}

static jitlamp_status check_ranges(const jitlamp_machine_code *code, uint32_t *length,
                                   jitlamp_error *error)
{
    jitlamp_status status =
        check_array("ranges", code->ranges, code->range_count, JITLAMP_MAX_RANGES, error);
    if (!status && !code->range_count)
        return REFUSE(error, "the code has no range");
    for (size_t at = 0; !status && at < code->range_count; at++) {
        jitlamp_range range = code->ranges[at];
        if (range.length > JITLAMP_DERIVE_MAX_CODE_BYTES - *length)
            return FAIL(error, JITLAMP_ERROR_LIMIT, "more code than the limit of %u bytes",
                        JITLAMP_DERIVE_MAX_CODE_BYTES);
        if (!range.length || range.start > UINTPTR_MAX - range.length ||
            (code->bytes ? !code->bytes[at] : !range.start))
            return REFUSE(error, "range %zu is empty, has no bytes, or runs past the end of memory",
                          at);
        for (const jitlamp_range *other = code->ranges; other < code->ranges + at; other++)
            if (range.start < other->start + other->length &&
                other->start < range.start + range.length)
                return FAIL(error, JITLAMP_ERROR_OVERLAP, "ranges %td and %zu overlap",
                            other - code->ranges, at);
        *length += (uint32_t)range.length;
    }
    return status;
}

/* Each record begins with an offset, which must be below `end`. */
static jitlamp_status check_rows(const char *field, const void *rows, size_t count, size_t size,
                                 uint32_t end, jitlamp_error *error)
{
    jitlamp_status status = check_array(field, rows, count, JITLAMP_MAX_ROWS, error);
    uint32_t earlier = 0;
    for (size_t at = 0; !status && at < count; at++) {
        uint32_t offset = *(const uint32_t *)((const char *)rows + at * size);
        if (offset >= end || offset < earlier)
            return REFUSE(error, "%s[%zu] has offset %" PRIu32 ", %s", field, at, offset,
                          offset >= end ? "outside the code" : "out of order");
        earlier = offset;
    }
    return status;
}

#define CHECK_ROWS(field, count, end)                                                              \
    check_rows(#field, code->field, code->count, sizeof *code->field, end, error)

/* Both kinds of row are two words. The `data` of the largest code has no sign bit either. */
static jitlamp_status check_intervals(const char *field, const void *rows, size_t count,
                                      int32_t start, int32_t end, jitlamp_error *error)
{
    const int32_t(*bounds)[2] = rows;
    jitlamp_status status = check_array(field, rows, count, JITLAMP_MAX_ROWS, error);
    for (size_t at = 0; !status && at < count; start = bounds[at++][1])
        if (bounds[at][0] < start || bounds[at][1] < bounds[at][0] || bounds[at][1] > end)
            return REFUSE(error,
                          "%s[%zu] is out of order, overlaps the one before, or is out of range",
                          field, at);
    return status;
}

static const char *fault_of_binding(const jitlamp_machine_code *code,
                                    const jitlamp_binding *binding)
{
    if (binding->variable >= code->variable_count)
        return "there is no such variable";
    unsigned size = code->variable_sizes ? code->variable_sizes[binding->variable] : WORD;
    if (!size || size > WIDEST)
        return "its variable's size is not between 1 and 16";
    switch (binding->kind) {
    case JITLAMP_BIND_REGISTER:
        return register_from_dwarf(binding->reg) == NO_REGISTER
                   ? "its register is neither a general nor an xmm one"
               : binding->reg < GENERAL_COUNT && size > WORD
                   ? "its variable is wider than its register"
                   : NULL;
    case JITLAMP_BIND_MEMORY:
        return binding->reg >= GENERAL_COUNT || binding->value != (int32_t)binding->value
                   ? "its address is not a general register plus 32 bits"
                   : NULL;
    case JITLAMP_BIND_ALIAS:
        return (uint64_t)binding->value >= code->variable_count ? "its value is no variable" : NULL;
    case JITLAMP_BIND_CONSTANT:
    case JITLAMP_BIND_KILL:
        return NULL;
    }
    return "its kind is unknown";
}

static jitlamp_status check_contents(const jitlamp_machine_code *code, uint32_t length,
                                     jitlamp_error *error)
{
    for (size_t at = 0; at < code->binding_count; at++) {
        const char *fault = fault_of_binding(code, &code->bindings[at]);
        if (fault)
            return REFUSE(error, "bindings[%zu]: %s", at, fault);
    }
    for (size_t at = 0; at < code->jump_count; at++)
        if (code->jumps[at].to >= length && code->jumps[at].to != JITLAMP_JUMP_LEAVES)
            return REFUSE(error, "jumps[%zu] has a target outside the code", at);
    for (size_t at = 0; at < code->entry_rule_count; at++) {
        jitlamp_frame_rule rule = code->entry_rules[at];
        if (rule.kind == JITLAMP_RULE_CFA
                ? rule.reg >= GENERAL_COUNT
                : rule.kind != JITLAMP_RULE_SAVED && rule.kind != JITLAMP_RULE_IN_REGISTER &&
                      rule.kind != JITLAMP_RULE_UNKNOWN)
            return REFUSE(error, "entry_rules[%zu] has a kind or a register that no entry can have",
                          at);
    }
    for (size_t at = 0; at < code->claim_count; at++)
        if (!code->claims[at].kind || (unsigned)code->claims[at].kind > JITLAMP_RULE_CFA_INDIRECT)
            return REFUSE(error, "claims[%zu]: its kind is unknown", at);
    if (status_check_flags(code->flags, KNOWN_FLAGS, error))
        return JITLAMP_ERROR_INVALID;
    return code->variable_count > JITLAMP_DERIVE_MAX_VARIABLES
               ? FAIL(error, JITLAMP_ERROR_LIMIT, "%zu variables, and the limit is %u",
                      code->variable_count, JITLAMP_DERIVE_MAX_VARIABLES)
               : JITLAMP_OK;
}

jitlamp_status machine_code_check(const jitlamp_machine_code *given, jitlamp_machine_code *code,
                                  jitlamp_error *error)
{
    uint32_t length = 0;
    jitlamp_status status =
        status_copy_sized(code, sizeof *code, SIZE_THROUGH(jitlamp_machine_code, budget), given,
                          "jitlamp_machine_code", error);
    status = status ? status : check_ranges(code, &length, error);
    status = status ? status : CHECK_ROWS(entries, entry_count, length);
    status = status ? status : CHECK_ROWS(entry_rules, entry_rule_count, length);
    status = status ? status : CHECK_ROWS(calls, call_count, length);
    status = status ? status : CHECK_ROWS(jumps, jump_count, length);
    status = status ? status : CHECK_ROWS(claims, claim_count, length);
    status = status ? status : CHECK_ROWS(bindings, binding_count, length + 1);
    status = status
                 ? status
                 : check_intervals("data", code->data, code->data_count, 0, (int32_t)length, error);
    status = status ? status
                    : check_intervals("escaped", code->escaped, code->escaped_count, INT32_MIN,
                                      INT32_MAX, error);
    status = status ? status : check_contents(code, length, error);
    code->size = sizeof *code;
    return status;
}

void machine_code_fill_defaults(jitlamp_machine_code *code)
{
    static const uint32_t start = 0;
    uint64_t length = 0;
    for (size_t at = 0; at < code->range_count; at++)
        length += code->ranges[at].length;
    code->flags |= (code->entry_count || code->entry_rule_count ? 0 : DERIVE_ASSUMES_ENTRY) |
                   (code->preserved ? 0 : DERIVE_ASSUMES_CONVENTION);
    if (!code->entry_count) {
        code->entries = &start;
        code->entry_count = 1;
    }
    code->preserved = code->preserved ? code->preserved : SYSTEM_V_PRESERVED;
    code->budget = code->budget ? code->budget : BUDGET_A_BYTE * (length + LEAST_BUDGETED_BYTES);
}
