#include "runtime/jit/extension.h"

#include "runtime/code/scopes.h"
#include "runtime/jit/breakpoint.h"
#include "runtime/jit/list.h"

/* Until an extension has written its patterns, everything matches. */
__attribute__((used)) static jit_extension_state state = {
    .version = JIT_EXTENSION_VERSION,
    .first_anchor = &list_first_anchor,
    .last_anchor = &list_last_anchor,
    .pattern_count = UINT64_MAX,
};

/* Apart from the state, so that it takes no room in the file. */
static jit_pattern many_patterns[JIT_PATTERN_COUNT];

/* For lldb, which does not let an extension take over the interface's own hook.
 * The body differs from the other hook's, or a linker might fold the two. */
__attribute__((noinline)) static void hook(void)
{
    __asm__ volatile("nop\n\tnop" ::"r"(&state) : "memory");
}

/* Each copy of the library in a process uses its own, by the local names. */
extern JITLAMP_API jit_extension_state jitlamp_debugger_state __attribute__((alias("state")));
JITLAMP_API void jitlamp_debugger_hook(void) __attribute__((alias("hook")));

/* An extension is present for as long as its breakpoint is. gdb's wants the interface's hook only
 * while it has patterns, so at other times a breakpoint there is a stock debugger's. */
bool extension_is_present(bool is_watched)
{
    if (breakpoint_is_at((uintptr_t)hook))
        return true;
    uint64_t count = __atomic_load_n(&state.pattern_count, __ATOMIC_RELAXED);
    return breakpoint_is_at((uintptr_t)&state.presence) &&
           (!is_watched || (count && count != UINT64_MAX));
}

void extension_forget(void)
{
    if (!breakpoint_is_at((uintptr_t)&state.presence))
        state.pattern_count = UINT64_MAX;
}

static bool is_word_byte(char byte)
{
    return byte == '_' || (byte >= '0' && byte <= '9') ||
           ((byte | 0x20) >= 'a' && (byte | 0x20) <= 'z');
}

/* A debugger finds `run` in `Task::run(int)` and in its mangled form, but not in `run2`. */
static bool has_word(const char *name, size_t name_length, const char *word, size_t length)
{
    const char *end = name + name_length;
    bool any_part = length == JIT_PATTERN_BYTES /* it was cut short */ ||
                    (name[0] == '_' && (name[1] == 'Z' || name[1] == 'R'));
    for (const char *at = name; (size_t)(end - at) >= length; at++)
        if (*at == *word && !memcmp(at, word, length) &&
            (any_part || ((at == name || !is_word_byte(at[-1])) && !is_word_byte(at[length]))))
            return true;
    return false;
}

/* In its own name, or in that of a function that is inlined into it. */
static bool names_word(const function_fields *fields, const char *word, size_t length)
{
    if (has_word(fields->name, fields->name_length, word, length))
        return true;
    if (!fields->scopes)
        return false;
    for (scope_fields in = scopes_unpack(fields->scopes); in.scopes < in.variables;) {
        const char *name = scopes_next_scope(&in.scopes).name;
        if (*name && has_word(name, strlen(name), word, length))
            return true;
    }
    return false;
}

static bool spans_line(const function_fields *fields, const char *tail, size_t length,
                       uint32_t line)
{
    bool before = false;
    bool after = false;
    line_reader lines = fields->lines; /* it starts on the declaration */
    do {
        const source_file *file = lines.row.file;
        if (lines.row.line && file->length >= length &&
            !memcmp(file->bytes + file->length - length, tail, length)) {
            before |= lines.row.line <= line;
            after |= lines.row.line >= line;
        }
    } while (line_reader_next(&lines));
    return before && after;
}

static bool matches_a_pattern(const code_function *function, bool is_moving)
{
    /* An extension may write between any two instructions, so each bound is read once. */
    uint64_t count = __atomic_load_n(&state.pattern_count, __ATOMIC_SEQ_CST);
    if (count > JIT_PATTERN_COUNT)
        return true;
    function_fields fields;
    function_unpack(function, &fields);
    const jit_pattern *pattern = count > JIT_FEW_PATTERNS ? many_patterns : state.patterns;
    for (; count; count--, pattern++) {
        size_t length = __atomic_load_n(&pattern->length, __ATOMIC_RELAXED);
        if (length > JIT_PATTERN_BYTES || (!length && is_moving) ||
            (pattern->line ? spans_line(&fields, pattern->text, length, pattern->line)
                           : names_word(&fields, pattern->text, length)))
            return true;
    }
    return false;
}

static void report(uint64_t start, uint64_t end, uint64_t copy)
{
    state.many_patterns = many_patterns;
    state.event_start = start;
    state.event_end = end;
    state.event_copy = copy;
    if (breakpoint_is_at((uintptr_t)hook))
        hook();
    else
        list_call_hook();
    state.event_end = 0;
}

static void report_span(const code_function *function)
{
    uint64_t start = UINT64_MAX;
    uint64_t end = 0;
    FOR_EACH_RANGE (range, function) {
        if (range->start < start)
            start = range->start;
        if (range_end(range) > end)
            end = range_end(range);
    }
    report(start, end, 0);
}

/* The host has copied the debugger's traps along with the code, and the extension takes them out.
 */
static void report_copies(const code_function *copy, const code_function *original)
{
    FOR_EACH_RANGE (range, original) {
        report(range->start, range_end(range), copy->start);
        copy = range_after(copy);
    }
}

void extension_report(const code_function *added, const code_function *removed)
{
    if (!matches_a_pattern(added ? added : removed, added && removed))
        return;
    if (added && removed)
        report_copies(added, removed);
    if (removed)
        report_span(removed);
    if (added)
        report_span(added);
}

void extension_report_all(void)
{
    if (__atomic_load_n(&state.pattern_count, __ATOMIC_SEQ_CST))
        report(0, UINT64_MAX, 0);
}
