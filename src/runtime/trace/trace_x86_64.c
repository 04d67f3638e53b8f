/* The trampoline that compiled sites jump to, which leaves every register as it was but r11; and
 * rax, in which a span's entry gives its frame and gets its token.
 *
 * It saves the general registers and tries the fast path. Only if that declines does it save the
 * vector state, which costs several times as much as a whole event. A copy of the library that has
 * a primary one jumps to that one's trampoline instead. */
#include "runtime/trace/cpu.h"

#ifdef __x86_64__

#include "runtime/trace/hit.h"

#include <cpuid.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#ifndef __has_feature
#define __has_feature(feature) 0 /* NOLINT(bugprone-reserved-identifier) */
#endif

/* An unoptimised or instrumented fast path may call what uses vector registers. */
#if !defined(__OPTIMIZE__) || defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__) ||     \
    __has_feature(address_sanitizer) || __has_feature(thread_sanitizer) ||                         \
    __has_feature(memory_sanitizer) || __has_feature(coverage_sanitizer)
#define TRY_FAST ""
#else
#define TRY_FAST                                                                                   \
    "mov %rbp, %rdi\n"                                                                             \
    "mov %r11, %rsi\n"                                                                             \
    "call jitlamp__fast_from_trampoline\n"                                                         \
    "test %al, %al\n"                                                                              \
    "jnz 3f\n"
#endif

/* The components for XSAVE, or 0 for FXSAVE; and the bytes that they take. */
__attribute__((used)) uint32_t vector_state[2] INTERNAL(vector_state) = {0, 576};

/* The frame, up from rbp: 14 registers in the order of <jitlamp/trace_x86_64.h>, the site's stack
 * pointer, the way back, and the site's red zone. The way back is a jump, since no call was made
 * for a shadow stack to match. */
/* clang-format off */
__asm__(".pushsection .text\n"
        ".globl jitlamp__trampoline\n"
        ".type jitlamp__trampoline, @function\n"
        ".p2align 5\n"
        "jitlamp__trampoline:\n"
        ".cfi_startproc\n"
        ".cfi_def_cfa %rsp, 0\n"
        ".cfi_register %rip, %r11\n"
        ".cfi_signal_frame\n" /* the site may be a leaf, whose CFA is all but this frame's */
        "endbr64\n"
        "cmpq $0, jitlamp__primary(%rip)\n"
        "jne 4f\n"
        "sub $256, %rsp\n"
        ".cfi_def_cfa_offset 256\n"
        "mov %rax, (%rsp)\n"
        "mov %rcx, 8(%rsp)\n"
        "mov %rdx, 16(%rsp)\n"
        "mov %rsi, 24(%rsp)\n"
        "mov %rdi, 32(%rsp)\n"
        "mov %r8, 40(%rsp)\n"
        "mov %r9, 48(%rsp)\n"
        "mov %r10, 56(%rsp)\n"
        "mov %rbx, 64(%rsp)\n"
        "mov %rbp, 72(%rsp)\n"
        "mov %r12, 80(%rsp)\n"
        "mov %r13, 88(%rsp)\n"
        "mov %r14, 96(%rsp)\n"
        "mov %r15, 104(%rsp)\n"
        "mov %r11, 120(%rsp)\n"
        ".cfi_remember_state\n"
        ".cfi_offset %rip, -136\n"
        ".cfi_offset %rbp, -184\n"
        ".cfi_offset %rax, -256\n"
        ".cfi_offset %rcx, -248\n"
        ".cfi_offset %rdx, -240\n"
        ".cfi_offset %rsi, -232\n"
        ".cfi_offset %rdi, -224\n"
        ".cfi_offset %r8, -216\n"
        ".cfi_offset %r9, -208\n"
        ".cfi_offset %r10, -200\n"
        "mov %rsp, %rbp\n"
        ".cfi_def_cfa_register %rbp\n"
        "lea 256(%rsp), %rax\n"
        "mov %rax, 112(%rsp)\n"
        "and $-16, %rsp\n"
        TRY_FAST
        "mov jitlamp__vector_state+4(%rip), %eax\n"
        "sub %rax, %rsp\n"
        "and $-64, %rsp\n"
        "xor %edx, %edx\n"
        ".irp offset, 512, 520, 528, 536, 544, 552, 560, 568\n"
        "mov %rdx, \\offset(%rsp)\n"
        ".endr\n"
        "mov jitlamp__vector_state(%rip), %eax\n"
        "test %eax, %eax\n"
        "jz 1f\n"
        "xsave64 (%rsp)\n"
        "jmp 2f\n"
        "1: fxsave64 (%rsp)\n"
        "2: emms\n"
        "mov %rbp, %rdi\n"
        "mov 120(%rbp), %rsi\n"
        "call jitlamp__slow_from_trampoline\n"
        "xor %edx, %edx\n"
        "mov jitlamp__vector_state(%rip), %eax\n"
        "test %eax, %eax\n"
        "jz 1f\n"
        "xrstor64 (%rsp)\n"
        "jmp 3f\n"
        "1: fxrstor64 (%rsp)\n"
        "3: mov %rbp, %rsp\n"
        ".cfi_def_cfa_register %rsp\n"
        "mov 120(%rsp), %r11\n"
        "mov (%rsp), %rax\n"
        "mov 8(%rsp), %rcx\n"
        "mov 16(%rsp), %rdx\n"
        "mov 24(%rsp), %rsi\n"
        "mov 32(%rsp), %rdi\n"
        "mov 40(%rsp), %r8\n"
        "mov 48(%rsp), %r9\n"
        "mov 56(%rsp), %r10\n"
        "mov 72(%rsp), %rbp\n"
        ".cfi_restore_state\n"
        "add $256, %rsp\n"
        ".cfi_def_cfa_offset 0\n"
        "notrack jmp *%r11\n"
        "4: jmp *jitlamp__primary(%rip)\n"
        ".cfi_endproc\n"
        ".size jitlamp__trampoline, . - jitlamp__trampoline\n"
        ".popsection\n");
/* clang-format on */

void cpu_prepare(void)
{
    /* Not the protection keys, or the 8 KiB of AMX tiles, which nothing here touches. */
    const uint32_t untouched = 1u << 9 | 3u << 17;
    uint32_t a = 0, b = 0, c = 0, d = 0, components, size = vector_state[1];
    if (vector_state[0] || !__get_cpuid(1, &a, &b, &c, &d) || !(c & bit_OSXSAVE))
        return;
    __asm__("xgetbv" : "=a"(components), "=d"(d) : "c"(0));
    components &= ~untouched;
    for (unsigned component = 2; component < 32; component++)
        if (components >> component & 1 && __get_cpuid_count(0xd, component, &a, &b, &c, &d))
            size = a + b > size ? a + b : size;
    vector_state[1] = size;
    vector_state[0] = components;
}

/* Whatever the CPU promises, the kernel has measured whether its cores agree. */
bool cpu_has_steady_ticks(void)
{
    char source[8] = "";
    int file = open("/sys/devices/system/clocksource/clocksource0/current_clocksource",
                    O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return false;
    bool is_trusted = read(file, source, sizeof source - 1) > 0 && !strcmp(source, "tsc\n");
    close(file);
    return is_trusted;
}

/* valgrind's request to discard its translation. On a CPU, the rotations add up to nothing. */
void cpu_code_has_changed(const void *byte)
{
    uint64_t request[6] = {0x1002, (uintptr_t)byte, 1}, answer = 0;
    __asm__ volatile("rol $3, %%rdi\nrol $13, %%rdi\nrol $61, %%rdi\nrol $51, %%rdi\n"
                     "xchg %%rbx, %%rbx"
                     : "+d"(answer)
                     : "a"(request)
                     : "cc", "memory");
}

#endif
