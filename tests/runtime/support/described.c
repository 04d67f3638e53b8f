#include "described.h"

#include "require.h"

#define WITH(field, count, array) .field = (array), .count = COUNT_OF(array)

/* clang-format off */
const uint8_t described_bytes[DESCRIBED_BYTES] = {
    0x53,                               /*  0 push rbx */
    0x48, 0x83, 0xec, 0x20,             /*  1 sub rsp, 32 */
    0x48, 0x89, 0xfb,                   /*  5 mov rbx, rdi */
    0x48, 0x89, 0x34, 0x24,             /*  8 mov [rsp], rsi */
    0xf2, 0x0f, 0x11, 0x44, 0x24, 0x08, /* 12 movsd [rsp + 8], xmm0 */
    0x48, 0x8d, 0x1c, 0x5b,             /* 18 lea rbx, [rbx + 2 * rbx] */
    0xe9, 0, 0, 0, 0,                   /* 22 jmp 27 */
    0xc7, 0x44, 0x24, 0x10, 7, 0, 0, 0, /* 27 mov dword [rsp + 16], 7 */
    0xff, 0xd2,                         /* 35 call rdx */
    0x90,                               /* 37 nop */
    0x48, 0x89, 0xd8,                   /* 38 mov rax, rbx */
    0x48, 0x83, 0xc4, 0x20,             /* 41 add rsp, 32 */
    0x5b,                               /* 45 pop rbx */
    0xc3,                               /* 46 ret */
};
/* clang-format on */

static const jitlamp_line lines[] = {
    {0, 10, 0, NULL},       {5, 11, 0, NULL},      {18, 3, 0, "lib.src"}, {27, 21, 0, "lib.src"},
    {35, 22, 0, "lib.src"}, {37, 5, 0, "lib.src"}, {38, 13, 0, NULL},     {45, 14, 0, NULL},
};

static const jitlamp_frame_rule rules[] = {
    {1, JITLAMP_RULE_CFA, JITLAMP_X86_64_RSP, 16},
    {1, JITLAMP_RULE_SAVED, JITLAMP_X86_64_RBX, -16},
    {5, JITLAMP_RULE_CFA, JITLAMP_X86_64_RSP, 48},
    {45, JITLAMP_RULE_CFA, JITLAMP_X86_64_RSP, 16},
    {46, JITLAMP_RULE_CFA, JITLAMP_X86_64_RSP, 8},
    {46, JITLAMP_RULE_RESTORED, JITLAMP_X86_64_RBX, 0},
};

enum {
    LONG = 1,
    INT,
    UNSIGNED,
    SHORT,
    DOUBLE,
    FLOAT,
    BOOL,
    CHAR,
    COLOUR,
    TAG,
    ROW,
    GRID,
    VALUE,
    NODE_POINTER,
    OWNER,
    HANDLE,
    NODE,
    VOID_POINTER,
    UNUSED
};

static const jitlamp_enumerator colours[] = {{"RED", 0}, {"GREEN", 1}, {"BLUE", 200}};
static const jitlamp_member value_members[] = {{"real", FLOAT, 0}, {"bits", UNSIGNED, 0}};
static const jitlamp_member node_members[] = {
    {"key", INT, offsetof(described_node, key)},
    {"colour", COLOUR, offsetof(described_node, colour)},
    {"tag", TAG, offsetof(described_node, tag)},
    {"is_last", BOOL, offsetof(described_node, is_last)},
    {"next", NODE_POINTER, offsetof(described_node, next)},
    {"value", VALUE, offsetof(described_node, value)},
    {"owner", HANDLE, offsetof(described_node, owner)},
    {"grid", GRID, offsetof(described_node, grid)},
};

static const jitlamp_type types[] = {
    {.kind = JITLAMP_TYPE_SIGNED, .name = "long", .byte_size = 8},
    {.kind = JITLAMP_TYPE_SIGNED, .name = "int", .byte_size = 4},
    {.kind = JITLAMP_TYPE_UNSIGNED, .name = "u32", .byte_size = 4},
    {.kind = JITLAMP_TYPE_SIGNED, .name = "i16", .byte_size = 2},
    {.kind = JITLAMP_TYPE_FLOAT, .name = "double", .byte_size = 8},
    {.kind = JITLAMP_TYPE_FLOAT, .name = "f32", .byte_size = 4},
    {.kind = JITLAMP_TYPE_BOOLEAN, .name = "bool", .byte_size = 1},
    {.kind = JITLAMP_TYPE_CHARACTER, .name = "char", .byte_size = 1},
    {JITLAMP_TYPE_ENUM, "colour", 4, UNSIGNED, WITH(enumerators, enumerator_count, colours)},
    {.kind = JITLAMP_TYPE_ARRAY, .byte_size = 4, .target = CHAR},
    {.kind = JITLAMP_TYPE_ARRAY, .byte_size = 4, .target = SHORT},
    {.kind = JITLAMP_TYPE_ARRAY, .byte_size = 8, .target = ROW},
    {JITLAMP_TYPE_UNION, NULL, 4, WITH(members, member_count, value_members)},
    {.kind = JITLAMP_TYPE_POINTER, .byte_size = 8, .target = NODE},
    {.kind = JITLAMP_TYPE_STRUCT, .name = "hidden"},
    {.kind = JITLAMP_TYPE_POINTER, .name = "handle", .byte_size = 8, .target = OWNER},
    {JITLAMP_TYPE_STRUCT, "node", sizeof(described_node),
     WITH(members, member_count, node_members)},
    {.kind = JITLAMP_TYPE_POINTER, .byte_size = 8},
    {.kind = JITLAMP_TYPE_SIGNED, .name = "never_reached", .byte_size = 16},
};

/* Not in the order of the tree, and `triple` is in two stretches that touch. */
static const jitlamp_scope scopes[] = {
    {"triple", 0, (const jitlamp_stretch[]){{18, 22}, {22, 38}}, 2, "lib.src", 2, NULL, 12, 5},
    {.stretches = (const jitlamp_stretch[]){{38, 45}}, .stretch_count = 1},
    {"notify", 1, (const jitlamp_stretch[]){{27, 37}}, 1, "lib.src", 20, NULL, 4, 9},
    {.name = "folded_away"},
};

static const jitlamp_variable variables[] = {
    {"n", LONG, 0, 10, true},       {"list", NODE_POINTER, 0, 10, true},
    {"x", LONG, 1, 2, true},        {"callback", VOID_POINTER, 0, 10, true},
    {"ratio", DOUBLE, 0, 10, true}, {"code", INT, 3, 21, false},
    {"tripled", LONG, 1, 3, false}, {"kept", NODE, 0, 11, false},
    {"limit", LONG, 0, 11, false},  {"half", DOUBLE, 0, 11, false},
    {"unused", INT, 0, 0, false},   {"result", LONG, 2, 13, false},
    {"lost", INT, 4, 0, false},
};

static const jitlamp_location locations[] = {
    {0, 0, 35, JITLAMP_LOCATION_REGISTER, JITLAMP_X86_64_RDI, 0},
    {1, 0, 12, JITLAMP_LOCATION_REGISTER, JITLAMP_X86_64_RSI, 0},
    {1, 12, 45, JITLAMP_LOCATION_FRAME, 0, -48},
    {2, 18, 22, JITLAMP_LOCATION_REGISTER, JITLAMP_X86_64_RBX, 0},
    {3, 0, 36, JITLAMP_LOCATION_REGISTER, JITLAMP_X86_64_RDX, 0},
    {4, 0, 22, JITLAMP_LOCATION_REGISTER, JITLAMP_X86_64_XMM0, 0},
    {4, 22, 45, JITLAMP_LOCATION_MEMORY, JITLAMP_X86_64_RSP, 8},
    {5, 35, 37, JITLAMP_LOCATION_FRAME, 0, -32},
    {6, 22, 38, JITLAMP_LOCATION_REGISTER, JITLAMP_X86_64_RBX, 0},
    {7, 0, 35, JITLAMP_LOCATION_MEMORY, JITLAMP_X86_64_RSI, 0},
    {8, 0, 47, JITLAMP_LOCATION_CONSTANT, 0, -5},
    {9, 0, 47, JITLAMP_LOCATION_CONSTANT, 0, 0x3fe0000000000000},
    {11, 38, 45, JITLAMP_LOCATION_REGISTER, JITLAMP_X86_64_RBX, 0},
};

const jitlamp_details described_details = {sizeof described_details, WITH(rules, rule_count, rules),
                                           WITH(locations, location_count, locations)};

jitlamp_function described_function(const char *name, const jitlamp_range *ranges, size_t count)
{
    return (jitlamp_function){
        .size = sizeof(jitlamp_function),
        .name = name,
        .ranges = ranges,
        .range_count = count,
        .file = "gen.src",
        .line = 10,
        .frame = JITLAMP_FRAME_RULES,
        WITH(lines, line_count, lines),
        WITH(rules, rule_count, rules),
        WITH(types, type_count, types),
        WITH(scopes, scope_count, scopes),
        WITH(variables, variable_count, variables),
        WITH(locations, location_count, locations),
    };
}

void described_strip(jitlamp_function *function)
{
    function->frame = JITLAMP_FRAME_UNKNOWN;
    function->rule_count = function->location_count = 0;
}

bool described_call(described_code *code, void (*callback)(void))
{
    described_node last = {.key = -2, .colour = 200, .tag = "end", .is_last = true};
    described_node first = {1, 1, "top", false, &last, {1.5F}, NULL, {{1, 2}, {3, -4}}};
    return code(14, &first, callback, 2.25) == 42;
}
