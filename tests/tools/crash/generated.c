#include "host.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum {
    SLOT_BYTES = 64,
    COLD_AT = 32,
    ARENA_BYTES = 1 << 20
};

#define COUNT(array) (sizeof(array) / sizeof *(array))

static const uint8_t with_pointer[] = {
    0x55, 0x48, 0x89, 0xe5, /* push rbp; mov rbp, rsp */
    0xff, 0xd6,             /* call rsi */
    0x5d, 0xc3,             /* pop rbp; ret */
};
static const uint8_t hot[] = {
    0x55, 0x48,        0x83, 0xec, 0x30, /* push rbp; sub rsp, 48 */
    0x31, 0xed,                          /* xor ebp, ebp */
    0xeb, COLD_AT - 9,                   /* jmp cold */
};
static const uint8_t cold[] = {
    0xff, 0xd6,                         /* call rsi */
    0x48, 0x83, 0xc4, 0x30, 0x5d, 0xc3, /* add rsp, 48; pop rbp; ret */
};
static const uint8_t lost[] = {
    0x31, 0xed, 0x48, 0x83, 0xe4, 0xc0, /* xor ebp, ebp; and rsp, -64 */
    0xff, 0xd6, 0x0f, 0x0b,             /* call rsi; ud2 */
};

static const jitlamp_frame_rule rules[] = {
    {1, JITLAMP_RULE_CFA, JITLAMP_X86_64_RSP, 16},
    {1, JITLAMP_RULE_SAVED, JITLAMP_X86_64_RBP, -16},
    {5, JITLAMP_RULE_CFA, JITLAMP_X86_64_RSP, 64},
};

static uint8_t *take_slot(void)
{
    static uint8_t *arena;
    static size_t used;
    if (!arena)
        arena = mmap(NULL, ARENA_BYTES, PROT_READ | PROT_WRITE | PROT_EXEC,
                     MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (arena == MAP_FAILED || used == ARENA_BYTES)
        exit(2);
    used += SLOT_BYTES;
    return arena + used - SLOT_BYTES;
}

static jitlamp_range put(uint8_t *place, const uint8_t *code, size_t size)
{
    return (jitlamp_range){(uintptr_t)memcpy(place, code, size), size};
}

static void describe_inlined_call(jitlamp_function *function)
{
    static const jitlamp_line lines[] = {{0, 10, 0, NULL}, {4, 31, 0, NULL}, {6, 13, 0, NULL}};
    static const jitlamp_stretch span = {4, 6};
    static const jitlamp_scope scope = {
        .name = "helper", .stretches = &span, .stretch_count = 1, .line = 30, .call_line = 12};
    function->frame = JITLAMP_FRAME_POINTER;
    function->lines = lines;
    function->line_count = COUNT(lines);
    function->scopes = &scope;
    function->scope_count = 1;
}

link_function *generate(code_shape shape, const char *name)
{
    uint8_t *slot = take_slot();
    jitlamp_range ranges[2];
    jitlamp_function function = {.size = sizeof function,
                                 .name = name,
                                 .ranges = ranges,
                                 .range_count = 1,
                                 .file = "gen.src",
                                 .line = 10};
    if (shape == SHAPE_POINTER) {
        ranges[0] = put(slot, with_pointer, sizeof with_pointer);
        describe_inlined_call(&function);
    } else if (shape == SHAPE_LOST) {
        ranges[0] = put(slot, lost, sizeof lost);
    } else {
        ranges[0] = put(slot, hot, sizeof hot);
        ranges[function.range_count++] = put(slot + COLD_AT, cold, sizeof cold);
    }
    if (shape == SHAPE_RULES) {
        function.frame = JITLAMP_FRAME_RULES;
        function.rules = rules;
        function.rule_count = COUNT(rules);
    }
    if (name && jitlamp_jit_add(&function, NULL))
        exit(2);
    return (link_function *)slot;
}
