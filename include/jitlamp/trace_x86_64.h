/* The instructions of a site on x86-64, for <jitlamp/trace_sites.h>.
 *
 * The switch is `test eax, imm32`, whose first byte can become that of `jmp rel32`. A hit is not a
 * call, which would make the hot path save registers. It jumps to a trampoline with the way back
 * in r11, and its record says which registers hold the arguments. The stack pointer does not move,
 * so the red zone and the function's unwind table stay right. */
#ifndef JITLAMP_TRACE_X86_64_H
#define JITLAMP_TRACE_X86_64_H

/* clang-format off */
#if defined(__code_model_large__) && !defined(__clang__)
#define JITLAMP__ADDRESS                                                                           \
    _Pragma("GCC error \"sites need -mcmodel=medium or less; or define JITLAMP_TRACE_OMIT\"") "i"
#else
#define JITLAMP__ADDRESS "i"
#endif
#define JITLAMP__STUBS                                                                             \
    ".Ljitlamp_load: endbr64\n.byte 0x48,0x8d,0x3d\n.long .Ljitlamp_module-.-4\n"                  \
    ".byte 0x48,0x8d,0x35\n.long __start_jitlamp_sites1-.-4\n"                                     \
    ".byte 0x48,0x8d,0x15\n.long __stop_jitlamp_sites1-.-4\njmp jitlamp__site_load_module@PLT\n"   \
    ".Ljitlamp_unload: endbr64\n.byte 0x48,0x8d,0x3d\n.long .Ljitlamp_module-.-4\n"                \
    "jmp jitlamp__site_unload_module@PLT\n"

/* A register's number is its index among those that the trampoline saves. */
#define JITLAMP__NUMBER_REGISTERS                                                                  \
    ".ifndef .Ljitlamp_rax\n.set .Ljitlamp_rax,0\n.set .Ljitlamp_rcx,1\n.set .Ljitlamp_rdx,2\n"    \
    ".set .Ljitlamp_rsi,3\n.set .Ljitlamp_rdi,4\n.set .Ljitlamp_r8,5\n.set .Ljitlamp_r9,6\n"       \
    ".set .Ljitlamp_r10,7\n.set .Ljitlamp_rbx,8\n.set .Ljitlamp_rbp,9\n.set .Ljitlamp_r12,10\n"    \
    ".set .Ljitlamp_r13,11\n.set .Ljitlamp_r14,12\n.set .Ljitlamp_r15,13\n"                        \
    ".set .Ljitlamp_rsp,14\n.endif\n"

/* Before version 17, clang refuses an `asm goto` in a function that has another scope to clean. */
#if (defined(JITLAMP_TRACE_FLAG_BUILD) && 1 - JITLAMP_TRACE_FLAG_BUILD - 1) || (defined(__clang__) && __clang_major__ < 17)
#define JITLAMP__SWITCH(site, ...)                                                                 \
    __extension__({                                                                                \
        bool jitlamp__is_on;                                                                       \
        __asm__ __inline__ __volatile__(                                                           \
            JITLAMP__SLOT "7784: .byte 0x80,0x3d\n.long 7781b-.-5\n.byte 0\n" JITLAMP__MODULE      \
            JITLAMP__SITE_RECORD("7781b", "0", "0", "0") JITLAMP__USDT("7784b", site, "", "")      \
            : "=@ccne"(jitlamp__is_on) : JITLAMP__SITE_OPERANDS(site, __VA_ARGS__));               \
        jitlamp__is_on;                                                                            \
    })
#else
#ifdef __clang__
#define JITLAMP__COLD_LABEL
#else
#define JITLAMP__COLD_LABEL __attribute__((cold))
#endif
/* clang allows no `asm goto` in a coroutine itself. */
#if defined(__clang__) && defined(__cplusplus)
#define JITLAMP__APART(...) [&]() __attribute__((always_inline)) { return __VA_ARGS__; }()
#else
#define JITLAMP__APART(...) __VA_ARGS__
#endif
#define JITLAMP__BRANCH(prefix, opcode, output, clobbered, site, ...)                              \
    JITLAMP__APART(__extension__({                                                                 \
        __label__ jitlamp__on;                                                                     \
        bool jitlamp__is_on = false;                                                               \
        __asm__ __inline__ goto(                                                                   \
            "7784: " prefix "7785: .byte " opcode "\n.long %l[jitlamp__on]-.-4\n" JITLAMP__MODULE  \
            JITLAMP__SITE_RECORD("7785b", "1", opcode, "0") JITLAMP__USDT("7784b", site, "", "")   \
            : output : JITLAMP__SITE_OPERANDS(site, __VA_ARGS__) : clobbered : jitlamp__on);       \
        if (0) {                                                                                   \
        jitlamp__on: JITLAMP__COLD_LABEL;                                                          \
            jitlamp__is_on = true;                                                                 \
        }                                                                                          \
        jitlamp__is_on;                                                                            \
    }))
#define JITLAMP__SWITCH(...) JITLAMP__BRANCH("", "0xa9", , "cc", __VA_ARGS__)

/* clang cannot give a span's traced case code of its own if that would copy another switch. It would
 * then clear the latch at the entry and test it at the exit, in three more instructions. So a span's
 * switch is `mov reg, imm32`, which also gives the latch a value that is no token. And where the
 * cases share their code, the exit has a switch too, which is on while such a span may be open. */
#if defined(__clang__) && defined(__OPTIMIZE__)
#define JITLAMP__ENCODING "(0xfedc53a9876210>>(4*.Ljitlamp_%V0))" /* of the register, in 4 bits */
#define JITLAMP__NOT_FOR_LATCH "r11", "rax" /* a hit takes the one, and a result the other */
#define JITLAMP__SPAN_SWITCH(...)                                                                  \
    JITLAMP__BRANCH(JITLAMP__NUMBER_REGISTERS ".byte 0x40|((" JITLAMP__ENCODING ">>3)&1)\n",       \
                    "0xb8|(" JITLAMP__ENCODING "&7)", "=r"(jitlamp__token),\
                    JITLAMP__NOT_FOR_LATCH, __VA_ARGS__)

JITLAMP__INLINE bool jitlamp__exit_is_on(uint64_t line)
{
    if (!__builtin_constant_p(line))
        return true;
    __asm__ __inline__ goto(
        "7784: .byte 0xa9\n.long %l[jitlamp__on]-.-4\n"
        JITLAMP__RECORD("7784b", ".", "%c0", "4", "0", "0xa9", "0")
        : : "i"(line) : "cc" : jitlamp__on);
    return false;
jitlamp__on:
    return true;
}
#endif
#endif

/* The address of the return address, without a frame pointer. */
#if !defined(__clang__)
#define JITLAMP__FRAME_ADDRESS ((char *)__builtin_dwarf_cfa() - 8)
#elif __clang_major__ >= 17
void *jitlamp__frame_address(void) __asm__("llvm.addressofreturnaddress.p0");
#define JITLAMP__FRAME_ADDRESS jitlamp__frame_address()
#else
#define JITLAMP__FRAME_ADDRESS ((char *)__builtin_frame_address(0) + 8)
#endif
/* The operands of the two kinds of hit. An entry gets its token back in place of its frame. */
#define JITLAMP__ENTRY(...) "=a"(jitlamp__token) : "0"(JITLAMP__FRAME_ADDRESS), __VA_ARGS__
#define JITLAMP__MOMENT(...) : __VA_ARGS__

/* `lea r11, [rip + 6]`; a jump that no lazy binding can disturb; and a nop that points at the
 * record. */
#define JITLAMP__JUMP                                                                              \
    JITLAMP__NUMBER_REGISTERS ".byte 0x4c,0x8d,0x1d,6,0,0,0\n"                                     \
    "jmp {*jitlamp__trampoline@GOTPCREL(%%rip)|"                                                   \
    "qword ptr [rip+jitlamp__trampoline@GOTPCREL]}\n"                                              \
    "7784: .byte 0x0f,0x1f,0x05\n.long 7780f-.-4\n"
#define JITLAMP__REGISTER(index, argument) "|(.Ljitlamp_%V[w" #index "]<<(4*" #index "))"
#define JITLAMP__OPERAND(index, argument) , [w##index] "r"(jitlamp__word##index)
#define JITLAMP__PROBE_ARGUMENT(index, argument) "-8@%%%V[w" #index "] "

/* Only a site that reads a string makes the compiler finish its stores. */
#define JITLAMP__FENCE(...)                                                                        \
    if (0 JITLAMP__EACH(JITLAMP__OR_TEXT, __VA_ARGS__))                                            \
        __asm__ __volatile__("" : : : "memory");

#define JITLAMP__HIT(site, kind, ...)                                                                 \
    JITLAMP__WITH_WORDS(({                                                                         \
        JITLAMP__FENCE(__VA_ARGS__)                                                                \
        __asm__ __inline__ __volatile__(                                                           \
            JITLAMP__SLOT JITLAMP__JUMP                                                            \
            JITLAMP__SITE_RECORD("7781b", "2", JITLAMP__COUNT(__VA_ARGS__),                        \
                                 "0" JITLAMP__EACH(JITLAMP__REGISTER, __VA_ARGS__))                \
            JITLAMP__USDT("7784b", site, "_hit",                                                   \
                          JITLAMP__EACH(JITLAMP__PROBE_ARGUMENT, __VA_ARGS__))                     \
            : kind(JITLAMP__SITE_OPERANDS(site, __VA_ARGS__)                                       \
                   JITLAMP__EACH(JITLAMP__OPERAND, __VA_ARGS__))                                   \
            : "r11", "cc");                                                                        \
        JITLAMP__FENCE(__VA_ARGS__)                                                                \
    }), __VA_ARGS__)

#define JITLAMP__EXIT(token, text, line, type, value)                                              \
    __asm__ __inline__ __volatile__(                                                               \
        JITLAMP__JUMP                                                                              \
        JITLAMP__RECORD(".", ".", "0", "3", "0", "5",                                              \
                        "0" JITLAMP__REGISTER(0, ) JITLAMP__REGISTER(1, ) JITLAMP__REGISTER(2, )   \
                        JITLAMP__REGISTER(3, ) JITLAMP__REGISTER(4, ))                             \
        : : [w0] "r"(token), [w1] "r"(text), [w2] "r"(line), [w3] "r"(type), [w4] "r"(value)       \
        : "r11", "cc")
/* clang-format on */

#endif
