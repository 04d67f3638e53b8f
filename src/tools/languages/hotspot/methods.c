#include "tools/languages/hotspot/methods.h"

enum {
    ACCESS_NATIVE = 0x100,
    ACCESS_SYNTHETIC = 0x1000,
    CONSTANT_FLAG_HIDDEN = 1 << 12, /* since JDK 21, whose tables do not give it */
    LONG_LINE_ENTRY = 0xff,
    LONGEST_LINE_ENTRY = 11,
    LARGEST_CONSTANT_PART = 1 << 20
};

bool method_read(const jvm *jvm, uint64_t address, java_method *method)
{
    uint64_t constant_part = jvm_read(jvm, address, METHOD_CONSTANT_PART);
    uint64_t start = constant_part + jvm_value(jvm, SIZE_OF_CONSTANT_PART);
    *method = (java_method){address,
                            constant_part,
                            jvm_read(jvm, constant_part, METHOD_POOL),
                            {start, start + jvm_read(jvm, constant_part, METHOD_CODE_SIZE)},
                            jvm_read(jvm, address, METHOD_ACCESS_FLAGS) & ACCESS_NATIVE};
    return method->pool && !((address | constant_part | method->pool) % WORD) &&
           method->is_native == (method->bytecodes.end == start);
}

static uint64_t name_of(const jvm *jvm, const java_method *method)
{
    return jvm_pool_symbol(jvm, method->pool,
                           jvm_read(jvm, method->constant_part, METHOD_NAME_INDEX));
}

static uint64_t class_name_of(const jvm *jvm, const java_method *method)
{
    return jvm_read(jvm, jvm_read(jvm, method->pool, POOL_CLASS), CLASS_NAME);
}

static uint64_t file_of(const jvm *jvm, const java_method *method)
{
    return jvm_pool_symbol(jvm, method->pool, jvm_read(jvm, method->pool, POOL_FILE_INDEX));
}

static uint64_t constant_size_of(const jvm *jvm, const java_method *method)
{
    uint64_t size = jvm_read(jvm, method->constant_part, METHOD_CONSTANT_WORDS) * WORD;
    return size < LARGEST_CONSTANT_PART ? size : LARGEST_CONSTANT_PART;
}

void method_hold(const jvm *jvm, const java_method *method)
{
    uint64_t symbols[] = {name_of(jvm, method), class_name_of(jvm, method), file_of(jvm, method)};
    for (size_t at = 0; at < sizeof symbols / sizeof *symbols; at++)
        touch_memory(jvm->process, symbols[at] + jvm_value(jvm, SYMBOL_BODY),
                     jvm_read(jvm, symbols[at], SYMBOL_LENGTH));
    touch_memory(jvm->process, method->constant_part, constant_size_of(jvm, method));
    touch_memory(jvm->process, method->pool, jvm_value(jvm, SIZE_OF_POOL));
    method_is_hidden(jvm, method);
}

bool method_is_named(const jvm *jvm, const java_method *method, const char *name)
{
    return jvm_symbol_is(jvm, name_of(jvm, method), name);
}

/* The native ones that are synthetic link method handles, and have no frames in Java's view. */
bool method_is_hidden(const jvm *jvm, const java_method *method)
{
    if (method->is_native &&
        (jvm_read(jvm, method->address, METHOD_ACCESS_FLAGS) & ACCESS_SYNTHETIC ||
         method_is_named(jvm, method, "enterSpecial")))
        return true;
    return jvm_has(jvm, METHOD_IS_HIDDEN)
               ? jvm_read(jvm, method->address, METHOD_FLAGS) & jvm_value(jvm, METHOD_IS_HIDDEN)
               : jvm_read(jvm, method->constant_part, METHOD_CONSTANT_FLAGS) & CONSTANT_FLAG_HIDDEN;
}

/* A symbol is in modified UTF-8, which has two bytes for zero, and encodes each half of a surrogate
 * pair by itself. The result is no longer, and other bytes are left for the printer to escape. */
static char *put_as_utf8(char *out, const uint8_t *at, const uint8_t *end)
{
    while (at < end) {
        if (end - at >= 6 && at[0] == 0xed && at[1] >> 4 == 0xa && at[3] == 0xed &&
            at[4] >> 4 == 0xb) {
            uint32_t point = 0x10000 + ((at[1] & 0xfU) << 16 | (at[2] & 0x3fU) << 10 |
                                        (at[4] & 0xfU) << 6 | (at[5] & 0x3fU));
            *out++ = (char)(0xf0 | point >> 18);
            for (int shift = 12; shift >= 0; shift -= 6)
                *out++ = (char)(0x80 | (point >> shift & 0x3f));
            at += 6;
        } else {
            *out++ = (char)*at++;
        }
    }
    return out;
}

/* Returns the new end, or NULL if the symbol is damaged. */
static char *append_symbol(const jvm *jvm, char *out, uint64_t symbol)
{
    uint8_t bytes[LONGEST_LANGUAGE_TEXT];
    size_t length = jvm_read(jvm, symbol, SYMBOL_LENGTH);
    length = length < sizeof bytes ? length : sizeof bytes;
    if (!length ||
        !process_read(jvm->process, symbol + jvm_value(jvm, SYMBOL_BODY), bytes, length) ||
        memchr(bytes, 0, length))
        return NULL;
    return put_as_utf8(out, bytes, bytes + length);
}

static const char *keep(const jvm *jvm, const char *start, const char *end)
{
    const char *kept =
        end ? arena_copy(&jvm->process->look_arena, start, (size_t)(end - start)) : NULL;
    process_allocated(jvm->process, kept || !end);
    return kept;
}

/* A hidden class has its address after its name, with a plus that Java shows as a slash. */
static const char *function_of(const jvm *jvm, const java_method *method)
{
    char text[2 * LONGEST_LANGUAGE_TEXT + 1];
    char *end = append_symbol(jvm, text, class_name_of(jvm, method));
    if (!end)
        return NULL;
    for (char *at = text; at < end; at++)
        if (*at == '/')
            *at = '.';
        else if (end - at > 3 && !memcmp(at, "+0x", 3))
            *at = '/';
    *end++ = '.';
    return keep(jvm, text, append_symbol(jvm, end, name_of(jvm, method)));
}

static uint32_t take_difference(const jvm *jvm, cursor *stream)
{
    uint32_t number = jvm_take_number(jvm, stream);
    return number >> 1 ^ -(number & 1);
}

/* The table follows the bytecodes. Each entry gives a bytecode's index and its line as differences
 * from the entry before, and the entries need not be in order. */
static uint32_t line_of(const jvm *jvm, const java_method *method, uint32_t wanted)
{
    if (wanted >= method->bytecodes.end - method->bytecodes.start ||
        !(jvm_read(jvm, method->constant_part, METHOD_CONSTANT_FLAGS) &
          jvm_value(jvm, METHOD_HAS_LINES)))
        return 0;
    uint64_t end = method->constant_part + constant_size_of(jvm, method);
    uint32_t index = 0, line = 0, best_index = 0, best_line = 0;
    for (uint64_t at = method->bytecodes.end; at < end;) {
        uint8_t room[LONGEST_LINE_ENTRY];
        cursor entry = process_read_some(jvm->process, at, room, sizeof room);
        uint8_t first = cursor_byte(&entry);
        index += first == LONG_LINE_ENTRY ? take_difference(jvm, &entry) : first >> 3;
        line += first == LONG_LINE_ENTRY ? take_difference(jvm, &entry) : first & 7U;
        if (entry.fault || line > UINT16_MAX)
            break;
        if (!first)
            return best_line;
        if (index == wanted)
            return line;
        if (index < wanted && index >= best_index) {
            best_index = index;
            best_line = line;
        }
        at += (uint64_t)(entry.at - room);
    }
    return 0;
}

language_call method_describe(const jvm *jvm, const java_method *method, uint32_t index)
{
    char text[LONGEST_LANGUAGE_TEXT];
    const char *function = function_of(jvm, method);
    if (!function)
        return (language_call){0};
    jitlamp_source_frame source = {
        .function = function,
        .file = keep(jvm, text, append_symbol(jvm, text, file_of(jvm, method))),
        .line = line_of(jvm, method, index)};
    return (language_call){source, {.line = line_of(jvm, method, 0)}};
}
