/* A libFuzzer target: takes its input as code, with a few leading bytes for the rest of the input.
 * Whatever is derived must be a description that the embedded library accepts. */
#include <jitlamp/derive.h>
#include <jitlamp/jit.h>

#include <stdio.h>
#include <stdlib.h>

enum {
    VARIABLES = 4,
    BINDINGS = 6,
    HEAD = 4 + 3 * BINDINGS
};

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void require_accepted(const jitlamp_machine_code *code, const jitlamp_details *details)
{
    static const jitlamp_type type = {.kind = JITLAMP_TYPE_SIGNED, .name = "byte", .byte_size = 1};
    jitlamp_variable variables[VARIABLES];
    for (size_t at = 0; at < VARIABLES; at++)
        variables[at] = (jitlamp_variable){.name = "variable", .type = 1};
    jitlamp_function function = {.size = sizeof function,
                                 .name = "fuzzed",
                                 .ranges = code->ranges,
                                 .range_count = code->range_count,
                                 .frame = JITLAMP_FRAME_RULES,
                                 .rules = details->rules,
                                 .rule_count = details->rule_count,
                                 .types = &type,
                                 .type_count = 1,
                                 .variables = variables,
                                 .variable_count = VARIABLES,
                                 .locations = details->locations,
                                 .location_count = details->location_count};
    jitlamp_error error;
    if (jitlamp_jit_add(&function, &error)) {
        puts(error.message);
        abort();
    }
    jitlamp_jit_clear();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const uint8_t sizes[VARIABLES] = {8, 8, 4, 1};
    if (size < HEAD + 2)
        return 0;
    uint32_t length = (uint32_t)(size - HEAD), cut = 1 + data[1] % (length - 1), offset = 0;
    jitlamp_binding bindings[BINDINGS];
    for (const uint8_t *at = data + 4; at < data + HEAD; at += 3) {
        offset = offset + *at % 32 < length ? offset + *at % 32 : offset;
        jitlamp_binding_kind kind = 1 + at[1] % JITLAMP_BIND_KILL;
        bindings[(at - data - 4) / 3] =
            (jitlamp_binding){offset,
                              at[1] >> 6,
                              kind,
                              at[2] % 16,
                              kind == JITLAMP_BIND_ALIAS ? at[2] >> 6 : at[2] >> 4 << 3,
                              *at >> 7};
    }
    const jitlamp_range ranges[] = {{0x1000, cut}, {0x1000 + cut + (data[0] >> 7), length - cut}};
    const void *const bytes[] = {data + HEAD, data + HEAD + cut};
    const jitlamp_frame_rule stated = {0, JITLAMP_RULE_SAVED, data[2] % 17, -data[3]};
    const jitlamp_jump jump = {data[2] % length, data[3] % length};
    const jitlamp_call call = {.offset = data[2] % length, .popped_bytes = data[3]};
    const jitlamp_slots escaped = {-data[3], 0};
    jitlamp_machine_code code = {.size = sizeof code,
                                 .flags = data[0] % 4,
                                 .ranges = ranges,
                                 .range_count = 2,
                                 .bytes = bytes,
                                 .calls = &call,
                                 .call_count = data[0] >> 4 & 1,
                                 .jumps = &jump,
                                 .jump_count = data[0] >> 5 & 1,
                                 .escaped = &escaped,
                                 .escaped_count = 1,
                                 .variable_sizes = sizes,
                                 .variable_count = VARIABLES,
                                 .bindings = bindings,
                                 .binding_count = data[0] & 4 ? 0 : BINDINGS,
                                 .claims = &stated,
                                 .claim_count = 1,
                                 .budget = data[0] & 8 ? 50U * data[1] : 0};
    jitlamp_derived *derived;
    if (jitlamp_derive(&code, &derived, NULL))
        abort();
    require_accepted(&code, derived->details);
    jitlamp_derived_destroy(derived);
    return 0;
}
