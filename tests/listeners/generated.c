#include "generated.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

void register_frame(void *frames) __asm__("__register_frame");
void deregister_frame(void *frames) __asm__("__deregister_frame");

static void check(bool has_failed, const char *message)
{
    if (has_failed) {
        fprintf(stderr, "%s\n", message);
        exit(2);
    }
}

uint8_t *generated_map(size_t bytes)
{
    void *memory =
        mmap(NULL, bytes, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    check(memory == MAP_FAILED, "cannot map memory");
    return memory;
}

chain_link generated_write(const generated *function)
{
    /* clang-format off */
    static const uint8_t code[] = {
        0x53,                                     /*  0 push rbx */
        0x48, 0x81, 0xec, 0, 0, 0, 0,             /*  1 sub rsp, frame */
        0x48, 0xc7, 0xc3, 0xff, 0xff, 0xff, 0xff, /*  8 mov rbx, -1 */
        0xb9, 0, 0, 0, 0,                         /* 15 mov ecx, spins */
        0xff, 0xc9, 0x75, 0xfc,                   /* 20 dec ecx; jnz 20 */
        0x48, 0x8b, 0x07, 0x48, 0x83, 0xc7, 8,    /* 24 mov rax, [rdi]; add rdi, 8 */
        0xff, 0xd0,                               /* 31 call rax */
        0x48, 0x81, 0xc4, 0, 0, 0, 0,             /* 33 add rsp, frame */
        0x5b, 0xc3};                              /* 40 pop rbx; ret */
    /* clang-format on */
    uint32_t frame = 16 * function->frame_size;
    memcpy(function->code, code, sizeof code);
    memcpy(function->code + 4, &frame, sizeof frame);
    memcpy(function->code + 16, &function->spins, sizeof function->spins);
    memcpy(function->code + 36, &frame, sizeof frame);
    return (chain_link){(void (*)(const chain_link *))function->code};
}

chain_link generated_add(const generated *function)
{
    enum {
        RSP = JITLAMP_X86_64_RSP,
        RBX = JITLAMP_X86_64_RBX
    };
    chain_link link = generated_write(function);
    uintptr_t start = (uintptr_t)function->code;
    char file[256];
    snprintf(file, sizeof file, "%s.src", function->name);
    jitlamp_range ranges[] = {{start, function->is_cut ? GENERATED_CUT : GENERATED_BYTES},
                              {start + GENERATED_CUT, GENERATED_BYTES - GENERATED_CUT}};
    jitlamp_line lines[] = {{0, 1, 0, NULL}, {8, 2, 0, NULL}, {24, 3, 0, NULL}, {33, 4, 0, NULL}};
    jitlamp_frame_rule rules[] = {
        {1, JITLAMP_RULE_CFA, RSP, 16},
        {1, JITLAMP_RULE_SAVED, RBX, -16},
        {8, JITLAMP_RULE_CFA, RSP, 16 + 16 * (int32_t)function->frame_size},
        {40, JITLAMP_RULE_CFA, RSP, 16},
        {41, JITLAMP_RULE_CFA, RSP, 8},
        {41, JITLAMP_RULE_RESTORED, RBX, 0}};
    jitlamp_function description = {.size = sizeof description,
                                    .name = function->name,
                                    .ranges = ranges,
                                    .range_count = 1 + function->is_cut,
                                    .file = file,
                                    .lines = lines,
                                    .line_count = sizeof lines / sizeof *lines,
                                    .frame = JITLAMP_FRAME_RULES,
                                    .rules = rules,
                                    .rule_count = sizeof rules / sizeof *rules};
    jitlamp_error error;
    check(jitlamp_jit_add(&description, &error), error.message);
    return link;
}

void generated_configure(uint64_t flags)
{
    jitlamp_error error;
    jitlamp_jit_options options = {.size = sizeof options, .flags = flags};
    check(jitlamp_jit_configure(&options, &error), error.message);
}

/* The rules hold at the call, which is all that a throw needs. The frame is under 8 KiB. */
void *generated_register_alone(const generated *function)
{
    uint32_t offset = 16 + 16 * function->frame_size;
    struct __attribute__((packed)) {
        uint32_t common_length, id;
        uint8_t common[16];
        uint32_t length, back;
        uint64_t start, size;
        uint8_t rules[8];
        uint32_t end;
    } frames = {20,
                0,
                {1, 0, 1, 0x78, 16, 0x0c, 7, 8, 0x90, 1},
                28,
                28,
                (uintptr_t)function->code,
                GENERATED_BYTES,
                {0x0e, (uint8_t)(offset | 0x80), (uint8_t)(offset >> 7), 0x83, 2},
                0};
    void *kept = malloc(sizeof frames);
    check(!kept, "out of memory");
    register_frame(memcpy(kept, &frames, sizeof frames));
    return kept;
}

void generated_deregister(void *registration)
{
    deregister_frame(registration);
    free(registration);
}
