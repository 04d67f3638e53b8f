/* The instructions of a site on AArch64, for <jitlamp/trace_sites.h>: a flag and a plain call. */
#ifndef JITLAMP_TRACE_AARCH64_H
#define JITLAMP_TRACE_AARCH64_H

/* clang-format off */
#define JITLAMP__ADDRESS "S"
#define JITLAMP__LOAD(r, symbol) "adrp " r "," symbol "\nadd " r "," r ",:lo12:" symbol "\n"
#define JITLAMP__STUBS                                                                             \
    ".Ljitlamp_load: hint 34\n" JITLAMP__LOAD("x0", ".Ljitlamp_module")                            \
    JITLAMP__LOAD("x1", "__start_jitlamp_sites1") JITLAMP__LOAD("x2", "__stop_jitlamp_sites1")     \
    "b jitlamp__site_load_module\n.Ljitlamp_unload: hint 34\n"                                     \
    JITLAMP__LOAD("x0", ".Ljitlamp_module") "b jitlamp__site_unload_module\n"

#define JITLAMP__SWITCH(site, ...)                                                                 \
    __extension__({                                                                                \
        uint32_t jitlamp__flag;                                                                    \
        __asm__ __inline__ __volatile__(                                                           \
            JITLAMP__SLOT "7784: adrp %x0,7781b\nldrb %w0,[%x0,:lo12:7781b]\n" JITLAMP__MODULE     \
            JITLAMP__SITE_RECORD("7781b", "0", "0", "0") JITLAMP__USDT("7784b", site, "", "")      \
            : "=r"(jitlamp__flag) : JITLAMP__SITE_OPERANDS(site, __VA_ARGS__));                    \
        jitlamp__flag != 0;                                                                        \
    })

/* The two kinds of hit. */
#define JITLAMP__ENTRY(site, words)                                                                \
    jitlamp__token = jitlamp__site_enter(site, words, (char *)__builtin_frame_address(0) + 8,      \
                                         __builtin_dwarf_cfa())
#define JITLAMP__MOMENT(site, words) jitlamp_trace_emit(site, words, NULL)
#define JITLAMP__ELEMENT(index, argument) jitlamp__word##index,

#define JITLAMP__HIT(site, kind, ...)                                                              \
    JITLAMP__WITH_WORDS(({                                                                         \
        const uint64_t jitlamp__words[] = {JITLAMP__EACH(JITLAMP__ELEMENT, __VA_ARGS__) 0};        \
        const jitlamp_site *jitlamp__site;                                                         \
        __asm__ __inline__ __volatile__(                                                           \
            JITLAMP__SLOT JITLAMP__LOAD("%0", "7781b")                                             \
            JITLAMP__SITE_RECORD("7781b", "2", JITLAMP__COUNT(__VA_ARGS__), "0")                   \
            : "=r"(jitlamp__site) : JITLAMP__SITE_OPERANDS(site, __VA_ARGS__));                    \
        kind(jitlamp__site, jitlamp__words);                                                       \
    }), __VA_ARGS__)

/* Not a tail call, which would look as if the span's frame had gone. */
#define JITLAMP__EXIT(token, text, line, type, value)                                              \
    __extension__({                                                                                \
        jitlamp__site_leave(token, text, line, type, value);                                       \
        __asm__ __volatile__("");                                                                  \
    })
/* clang-format on */

#endif
