/* How the macros of <jitlamp/trace.h> work. Nothing here is for hosts to use by name.
 *
 * A site is a switch in the hot path and a hit in a cold one. Each leaves a record in the section
 * jitlamp_sites1, made of relative offsets, so loading relocates nothing. One constructor for each
 * executable or library hands that section to jitlamp. */
#ifndef JITLAMP_TRACE_SITES_H
#define JITLAMP_TRACE_SITES_H

#ifndef JITLAMP_TRACE_MAX_LEVEL
#define JITLAMP_TRACE_MAX_LEVEL 9
#endif

#ifdef __cplusplus
extern "C" {
#endif
JITLAMP_API void jitlamp__site_load_module(void *module, const void *first, const void *end);
JITLAMP_API void jitlamp__site_unload_module(void *module);
JITLAMP_API uint64_t jitlamp__site_enter(const jitlamp_site *site, const uint64_t *arguments,
                                         const void *frame, const void *frame_end);
JITLAMP_API void jitlamp__site_leave(uint64_t token, const char *text, uint64_t line, uint64_t type,
                                     uint64_t value);
#ifdef __cplusplus
}
#endif

#define JITLAMP__INLINE static inline __attribute__((always_inline, unused))
#define JITLAMP__FIRST(first, ...) first
#define JITLAMP__SECOND(first, second, ...) second

/* A site is (component, name, omitted, level, groups, kind). `omitted` is 1 or an unknown word. */
#define JITLAMP__PROBE(component, name, ...) component "\"\n.asciz \"" name
#define JITLAMP__NAMES(component, name, omitted, level, groups, kind)                              \
    component "\0" name "\0" groups "\0"
#define JITLAMP__TRAITS(component, name, omitted, level, groups, kind) ((kind) | (level) << 8)
#define JITLAMP__IS_KEPT(component, name, omitted, level, groups, kind)                            \
    (sizeof(char[(level) >= 0 && (level) <= 9 ? 1 : -1]) && (level) <= JITLAMP_TRACE_MAX_LEVEL &&  \
     JITLAMP__IS_NOT_ONE(JITLAMP__COMMA_IF_##omitted))
#define JITLAMP__COMMA_IF_1 ,
/* NOLINTNEXTLINE(bugprone-macro-parentheses): the argument may be a comma */
#define JITLAMP__IS_NOT_ONE(comma) JITLAMP__SECOND(comma 0, 1, )

/* clang-format off */
/* Applies m(index, argument) to what follows the format. */
#define JITLAMP__EACH(m, ...)                                                                      \
    JITLAMP__PICK(__VA_ARGS__, JITLAMP__MANY, JITLAMP__MANY, JITLAMP__10, JITLAMP__9, JITLAMP__8,  \
                  JITLAMP__7, JITLAMP__6, JITLAMP__5, JITLAMP__4, JITLAMP__3, JITLAMP__2,          \
                  JITLAMP__1, JITLAMP__0, )(m, __VA_ARGS__, )
#define JITLAMP__PICK(f, a, b, c, d, e, g, h, i, j, k, l, n, picked, ...) picked
#define JITLAMP__MANY(...) a_site_takes_at_most_ten_arguments
#define JITLAMP__0(m, ...)
#define JITLAMP__1(m, f, a, ...) m(0, a)
#define JITLAMP__2(m, f, a, b, ...) m(0, a) m(1, b)
#define JITLAMP__3(m, f, a, b, c, ...) m(0, a) m(1, b) m(2, c)
#define JITLAMP__4(m, f, a, b, c, d, ...) m(0, a) m(1, b) m(2, c) m(3, d)
#define JITLAMP__5(m, f, a, b, c, d, e, ...) m(0, a) m(1, b) m(2, c) m(3, d) m(4, e)
#define JITLAMP__6(m, f, a, b, c, d, e, g, ...) JITLAMP__5(m, f, a, b, c, d, e, ) m(5, g)
#define JITLAMP__7(m, f, a, b, c, d, e, g, h, ...) JITLAMP__6(m, f, a, b, c, d, e, g, ) m(6, h)
#define JITLAMP__8(m, f, a, b, c, d, e, g, h, i, ...)                                              \
    JITLAMP__7(m, f, a, b, c, d, e, g, h, ) m(7, i)
#define JITLAMP__9(m, f, a, b, c, d, e, g, h, i, j, ...)                                           \
    JITLAMP__8(m, f, a, b, c, d, e, g, h, i, ) m(8, j)
#define JITLAMP__10(m, f, a, b, c, d, e, g, h, i, j, k, ...)                                       \
    JITLAMP__9(m, f, a, b, c, d, e, g, h, i, j, ) m(9, k)
/* clang-format on */

/* A wrong format is an error at any warning level, since %s would follow a wild pointer. */
static inline __attribute__((format(printf, 1, 2), unused)) void
jitlamp__check(__attribute__((unused)) const char *format, ...)
{
}
#ifdef __clang__
#define JITLAMP__EVEN_FROM_SYSTEM_HEADERS
#else
#define JITLAMP__EVEN_FROM_SYSTEM_HEADERS _Pragma("GCC diagnostic warning \"-Wsystem-headers\"")
#endif
/* clang-format off */
#define JITLAMP__CHECK(...)                                                                        \
    _Pragma("GCC diagnostic push") _Pragma("GCC diagnostic error \"-Wformat\"")                    \
    JITLAMP__EVEN_FROM_SYSTEM_HEADERS                                                              \
    if (0) jitlamp__check(" " __VA_ARGS__);                                                        \
    _Pragma("GCC diagnostic pop")
/* clang-format on */

/* The type of a variable, and its value if it is a floating one. */
#define JITLAMP__TEXT 255
#ifdef __cplusplus
#define JITLAMP__AUTO auto
#define JITLAMP__TYPE jitlamp__type
#define JITLAMP__REAL jitlamp__real
/* clang-format off */
extern "C++" {
template <typename T> JITLAMP__INLINE int jitlamp__type(T) { return JITLAMP_RESULT_SIGNED; }
template <typename T> JITLAMP__INLINE int jitlamp__type(T *) { return JITLAMP_RESULT_POINTER; }
template <typename T> JITLAMP__INLINE double jitlamp__real(T) { return 0; }
#define JITLAMP__CASE(T, type, real)                                                               \
    JITLAMP__INLINE int jitlamp__type(T) { return type; }                                          \
    JITLAMP__INLINE double jitlamp__real(__attribute__((unused)) T it) { return (double)(real); }
#else
#define JITLAMP__AUTO __auto_type
#define JITLAMP__TYPE(it)                                                                          \
    _Generic(it, JITLAMP__CASES(JITLAMP__TYPE_CASE, it) default:                                   \
             __builtin_classify_type(it) == 5 ? JITLAMP_RESULT_POINTER : JITLAMP_RESULT_SIGNED)
#define JITLAMP__REAL(it) (double)_Generic(it, JITLAMP__CASES(JITLAMP__REAL_CASE, it) default: 0)
#define JITLAMP__TYPE_CASE(T, type, real) T: (type),
#define JITLAMP__REAL_CASE(T, type, real) T: (real),
#endif
#define JITLAMP__CASES(m, it)                                                                      \
    m(float, JITLAMP_RESULT_DOUBLE, it) m(double, JITLAMP_RESULT_DOUBLE, it)                       \
    m(long double, JITLAMP_RESULT_DOUBLE, it) m(unsigned long, JITLAMP_RESULT_UNSIGNED, 0)         \
    m(unsigned long long, JITLAMP_RESULT_UNSIGNED, 0) m(char *, JITLAMP__TEXT, 0)                  \
    m(const char *, JITLAMP__TEXT, 0) m(unsigned char *, JITLAMP__TEXT, 0)                         \
    m(const unsigned char *, JITLAMP__TEXT, 0) m(signed char *, JITLAMP__TEXT, 0)                  \
    m(const signed char *, JITLAMP__TEXT, 0)
#ifdef __cplusplus
JITLAMP__CASES(JITLAMP__CASE, it)
}
#endif
/* clang-format on */

JITLAMP__INLINE uint64_t jitlamp__bits(double value)
{
    uint64_t bits;
    __builtin_memcpy(&bits, &value, sizeof bits);
    return bits;
}
#define JITLAMP__WORD(it)                                                                          \
    (JITLAMP__TYPE(it) == JITLAMP_RESULT_DOUBLE ? jitlamp__bits(JITLAMP__REAL(it)) : (uint64_t)(it))

/* The sum is 0 only for a macro that is 0. For an empty one, it is 2. */
#if defined(JITLAMP_TRACE_OMIT) && 1 - JITLAMP_TRACE_OMIT - 1

#define JITLAMP__EVENT(site, condition, ...)                                                       \
    do {                                                                                           \
        JITLAMP__CHECK(__VA_ARGS__)                                                                \
        (void)(0 && (condition));                                                                  \
    } while (0)
#define JITLAMP__SPAN(latch, site, ...)                                                            \
    __attribute__((unused)) int latch = __extension__({ JITLAMP__CHECK(__VA_ARGS__) 0; })
#define JITLAMP__RESULT(latch, value) ((void)latch, (value))
#define JITLAMP__TWINS(how, site, type, function, parameters, ...) type function parameters

#else

/* clang-format off */
/* A record, as src/format/trace_site.h reads it. It follows its code into a COMDAT group. */
#define JITLAMP__RECORD(target, text, line, role, traits, count, registers)                         \
    ".pushsection jitlamp_sites1,\"aR?\",%%progbits\n.balign 8\n"                                  \
    "7780: .long " target "-.\n.long " text "-.\n.long " line "\n.short " traits "\n"               \
    ".byte " role "," count "\n.quad " registers "\n.popsection\n"
/* clang-format on */

#if defined(__x86_64__)
#include <jitlamp/trace_x86_64.h>
#elif defined(__aarch64__)
#include <jitlamp/trace_aarch64.h>
#else
#error "jitlamp's sites need x86-64 or AArch64; define JITLAMP_TRACE_OMIT"
#endif

/* clang-format off */
#define JITLAMP__SITE_RECORD(target, role, count, registers)                                        \
    JITLAMP__RECORD(target, "%c[text]", "%c[line]", role, "%c[traits]", count, registers)
#define JITLAMP__SITE_TEXT(site, ...) JITLAMP__NAMES site __FILE__ "\0" JITLAMP__FIRST(__VA_ARGS__, )
#define JITLAMP__SITE_OPERANDS(site, ...)                                                          \
    [text] JITLAMP__ADDRESS(JITLAMP__SITE_TEXT(site, __VA_ARGS__)),                                \
    [line] "i"(__LINE__), [traits] "i"(JITLAMP__TRAITS site)
#define JITLAMP__SLOT                                                                              \
    ".pushsection .bss.jitlamp,\"aw?\",%%nobits\n.balign 8\n7781: .zero 8\n.popsection\n"

#define JITLAMP__USDT(target, site, suffix, arguments)                                              \
    ".pushsection .note.stapsdt,\"?\",\"note\"\n.balign 4\n.long 8,7783f-7782f,3\n"                \
    ".asciz \"stapsdt\"\n7782: .quad " target ",_.stapsdt.base,0\n"                                 \
    ".asciz \"" JITLAMP__PROBE site suffix "\"\n.asciz \"" arguments "\"\n"                        \
    "7783: .balign 4\n.popsection\n"

/* What an object file needs once. The linker keeps one copy of each group. */
#define JITLAMP__GROUP(name, flags, type)                                                          \
    ".pushsection " name ",\"" flags "G\",%%" type ",jitlamp__module1,comdat\n.balign 8\n"
#define JITLAMP__MODULE                                                                            \
    ".ifndef _.stapsdt.base\n.pushsection .stapsdt.base,\"aG\",%%progbits,.stapsdt.base,comdat\n"  \
    ".weak _.stapsdt.base\n.hidden _.stapsdt.base\n_.stapsdt.base: .zero 1\n"                      \
    ".size _.stapsdt.base,1\n.popsection\n.endif\n"                                                \
    ".ifndef .Ljitlamp_load\n.hidden __start_jitlamp_sites1\n.hidden __stop_jitlamp_sites1\n"      \
    JITLAMP__GROUP(".bss.jitlamp_module", "aw", "nobits")                                          \
    ".Ljitlamp_module: .zero 64\n.popsection\n"                                                    \
    JITLAMP__GROUP(".text.jitlamp_module", "ax", "progbits") JITLAMP__STUBS ".popsection\n"        \
    JITLAMP__GROUP(".init_array.00100", "aw", "init_array") ".quad .Ljitlamp_load\n.popsection\n"  \
    JITLAMP__GROUP(".fini_array.00100", "aw", "fini_array")                                        \
    ".quad .Ljitlamp_unload\n.popsection\n.endif\n"

/* The arguments and the hit are one expression, so that a temporary string lasts until it has been
 * copied. */
#define JITLAMP__WITH_WORDS(statements, ...)                                                       \
    __extension__({                                                                                \
        JITLAMP__EACH(JITLAMP__DECLARE, __VA_ARGS__)                                               \
        (void)(JITLAMP__EACH(JITLAMP__ASSIGN, __VA_ARGS__) __extension__ statements);              \
    })
#ifdef __cplusplus
#define JITLAMP__DECLARE(index, argument) uint64_t jitlamp__word##index; int jitlamp__type##index;
#define JITLAMP__ASSIGN(index, argument)                                                           \
    jitlamp__word##index = jitlamp__word((argument), jitlamp__type##index),
#define JITLAMP__OR_TEXT(index, argument) || jitlamp__type##index == JITLAMP__TEXT
extern "C++" {
template <typename T> JITLAMP__INLINE uint64_t jitlamp__word(T it, int &type)
{
    type = JITLAMP__TYPE(it);
    return JITLAMP__WORD(it);
}
}
#else
#define JITLAMP__DECLARE(index, argument)                                                          \
    uint64_t jitlamp__word##index; __typeof__((void)0, (argument)) jitlamp__value##index;
#define JITLAMP__ASSIGN(index, argument)                                                           \
    jitlamp__value##index = (argument), jitlamp__word##index = JITLAMP__WORD(jitlamp__value##index),
#define JITLAMP__OR_TEXT(index, argument) || JITLAMP__TYPE(jitlamp__value##index) == JITLAMP__TEXT
#endif
#define JITLAMP__PLUS_ONE(index, argument) "+1"
#define JITLAMP__COUNT(...) "0" JITLAMP__EACH(JITLAMP__PLUS_ONE, __VA_ARGS__)
/* clang-format on */

/* Without optimisation, clang keeps dead code that has a label in it. */
#ifdef __clang__
#define JITLAMP__IF_KEPT(site, value) __builtin_choose_expr(JITLAMP__IS_KEPT site, value, false)
#else
#define JITLAMP__IF_KEPT(site, value) (JITLAMP__IS_KEPT site && (value))
#endif
#define JITLAMP__IS_ON(its_switch, site, ...)                                                      \
    JITLAMP__IF_KEPT(site, __builtin_expect(its_switch(site, __VA_ARGS__), 0) != 0)

#define JITLAMP__EVENT(site, condition, ...)                                                       \
    do {                                                                                           \
        JITLAMP__CHECK(__VA_ARGS__)                                                                \
        if (JITLAMP__IS_ON(JITLAMP__SWITCH, site, __VA_ARGS__) && (condition))                     \
            JITLAMP__HIT(site, JITLAMP__MOMENT, __VA_ARGS__);                                      \
    } while (0)

/* An exit must be traced exactly if its entry was, and be paired with that entry wherever a
 * coroutine has taken it since. So the entry returns a token, which has its top bit set, and the
 * span keeps that in its latch. The other fields need no register. */
typedef struct jitlamp__latch {
    uint64_t token;
    struct jitlamp__latch *volatile *slot;
    /* Each is a constant in one case alone, and so tells whether that has code of its own. */
    uint64_t constant_if_traced;
    uint64_t constant_if_not;
    const char *text;
    uint64_t line;
    uint64_t type;
    uint64_t value;
} jitlamp__latch;

#define JITLAMP__IS_TOKEN(word) ((int64_t)(word) < 0)

/* gcc mostly gives the traced case code of its own, but one prologue serves both. A register for
 * the token would be saved in every call, so there it goes in a slot on the stack. clang mostly
 * keeps a register to tell the cases apart, which can as well hold the token. */
#ifdef __clang__
#define JITLAMP__KEEP(slot, token) JITLAMP__IS_TOKEN(token) ? (token) : (__builtin_unreachable(), 0)
#define JITLAMP__KEPT(latch) (latch)->token
#else
#define JITLAMP__KEEP(slot, token) ((slot) = (jitlamp__latch *)(token), UINT64_MAX)
#define JITLAMP__KEPT(latch) (uint64_t)*(latch)->slot
#endif

#ifdef JITLAMP__SPAN_SWITCH
JITLAMP__INLINE bool jitlamp__is_traced(jitlamp__latch *latch)
{
    if (__builtin_expect(JITLAMP__IS_TOKEN(latch->token), 0)) {
        if (__builtin_constant_p(latch->constant_if_traced))
            return true;
    } else if (__builtin_constant_p(latch->constant_if_not)) {
        return false;
    }
    if (__builtin_expect(!jitlamp__exit_is_on(latch->line), 1))
        return false;
    __asm__ __volatile__("" : "+r"(latch->token)); /* or else the test above would be kept */
    return JITLAMP__IS_TOKEN(latch->token);
}
#else
#define JITLAMP__SPAN_SWITCH JITLAMP__SWITCH
#define jitlamp__is_traced(latch) __builtin_expect(JITLAMP__IS_TOKEN((latch)->token), 0)
#endif

JITLAMP__INLINE void jitlamp__end(jitlamp__latch *latch)
{
    if (jitlamp__is_traced(latch))
        JITLAMP__EXIT(JITLAMP__KEPT(latch), latch->text, latch->line, latch->type, latch->value);
}

/* The slot has a pointer's type only so that the two make one declaration. */
#define JITLAMP__LATCH(latch, is_on, site, ...)                                                    \
    jitlamp__latch *volatile jitlamp__slot_##latch,                                                \
        latch __attribute__((cleanup(jitlamp__end), unused)) = __extension__({                     \
            JITLAMP__CHECK(__VA_ARGS__)                                                            \
            jitlamp__latch jitlamp__new = {0,                                                      \
                                           &jitlamp__slot_##latch,                                 \
                                           0,                                                      \
                                           0,                                                      \
                                           JITLAMP__SITE_TEXT(site, __VA_ARGS__),                  \
                                           __LINE__,                                               \
                                           0,                                                      \
                                           0};                                                     \
            uint64_t jitlamp__token = 0;                                                           \
            if (JITLAMP__IS_KEPT site && (is_on)) {                                                \
                JITLAMP__HIT(site, JITLAMP__ENTRY, __VA_ARGS__);                                   \
                jitlamp__new.token = JITLAMP__KEEP(jitlamp__slot_##latch, jitlamp__token);         \
                jitlamp__new.constant_if_not = jitlamp__token;                                     \
            } else {                                                                               \
                if (JITLAMP__IS_TOKEN(jitlamp__token))                                             \
                    __builtin_unreachable();                                                       \
                jitlamp__new.token = jitlamp__new.constant_if_traced = jitlamp__token;             \
            }                                                                                      \
            jitlamp__new;                                                                          \
        })

#define JITLAMP__SPAN(latch, site, ...)                                                            \
    JITLAMP__LATCH(latch, JITLAMP__IS_ON(JITLAMP__SPAN_SWITCH, site, __VA_ARGS__), site,           \
                   __VA_ARGS__)

#define JITLAMP__RESULT(latch, result)                                                             \
    __extension__({                                                                                \
        JITLAMP__AUTO jitlamp__result = ((void)0, (result));                                       \
        (latch).type = JITLAMP__TYPE(jitlamp__result) == JITLAMP__TEXT                             \
                           ? (uint64_t)JITLAMP_RESULT_POINTER                                      \
                           : (uint64_t)JITLAMP__TYPE(jitlamp__result);                             \
        (latch).value = JITLAMP__WORD(jitlamp__result);                                            \
        jitlamp__result;                                                                           \
    })

#define JITLAMP__TWINS(how, site, type, function, parameters, arguments, ...)                      \
    type function parameters;                                                                      \
    how type function##_body parameters;                                                           \
    __extension__ static __attribute__((noinline, cold, unused)) type function##_traced parameters \
    {                                                                                              \
        JITLAMP__LATCH(jitlamp__span, true, site, __VA_ARGS__);                                    \
        return function##_body arguments;                                                          \
    }                                                                                              \
    __extension__ type function parameters                                                         \
    {                                                                                              \
        if (JITLAMP__IS_ON(JITLAMP__SWITCH, site, __VA_ARGS__))                                    \
            return function##_traced arguments;                                                    \
        return function##_body arguments;                                                          \
    }                                                                                              \
    how type function##_body parameters

#endif
#endif
