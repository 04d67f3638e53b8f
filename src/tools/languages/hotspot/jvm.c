#include "tools/languages/hotspot/jvm.h"

enum {
    MOST_FLAGS = 4096 /* a JDK has about 1,200 */
};

static void read_options(jvm *jvm)
{
    jvm_options *options = &jvm->options;
    const struct {
        const char *name;
        bool *value;
    } switches[] = {{"UseCompressedOops", &options->has_narrow_references},
                    {"UseCompressedClassPointers", &options->has_narrow_classes},
                    {"UseCompactObjectHeaders", &options->has_compact_headers},
                    {"UseShenandoahGC", &options->uses_shenandoah},
                    {"UseZGC", &options->uses_z},
                    {"ZGenerational", &options->is_z_generational}};
    uint64_t flag = jvm_read(jvm, 0, FLAGS), count = 0;
    modules_read_code(jvm->modules, jvm_value(jvm, FLAG_COUNT), &count, sizeof count);
    for (size_t index = 0; index < count && index < MOST_FLAGS;
         index++, flag += jvm_value(jvm, SIZE_OF_FLAG)) {
        hotspot_name name = hotspot_read_name(jvm->modules, jvm_read(jvm, flag, FLAG_NAME));
        uint64_t address = jvm_read(jvm, flag, FLAG_ADDRESS);
        for (size_t at = 0; at < sizeof switches / sizeof *switches; at++)
            if (!strcmp(name.text, switches[at].name))
                *switches[at].value = read_number(jvm->process, address, 1);
        if (!strcmp(name.text, "CodeEntryAlignment"))
            options->code_alignment = (uint32_t)read_number(jvm->process, address, 4);
    }
}

/* The tables leave out a few facts, such as how streams are compressed, so a version is read only
 * if those have been checked for it. */
static bool is_known_version(unsigned version)
{
    return version == 17 || version == 21 || version == 25;
}

static const char *find_objection(const jvm *jvm)
{
    const char *absent = hotspot_layout_lacks(&jvm->layout, JAVA_FIELD_COUNT);
    uint64_t first_class = jvm_read(jvm, 0, KNOWN_CLASSES);
    hotspot_blob blob;
    if (jvm->process->cpu != &cpu_x86_64)
        return "HotSpot's frames can be read only on x86-64";
    if (!is_known_version(jvm->version))
        return process_format(jvm->process, "it is JDK %u, and only 17, 21 and 25 are known",
                              jvm->version);
    if (absent)
        return process_format(jvm->process, "it does not describe %s", absent);
    if (!jvm_find_blob(jvm, jvm->call_stub_return, &blob) ||
        !jvm_symbol_is(jvm, jvm_read(jvm, first_class, CLASS_NAME), "java/lang/Object"))
        return "its memory is not laid out as its own tables say";
    return NULL;
}

static bool has_interpreter(const jvm *jvm)
{
    return !jvm_has(jvm, INTERPRETER_CODELETS) || jvm_read(jvm, 0, INTERPRETER_CODELETS);
}

/* The tables themselves are filled in only when the library's constructors run. */
const char *jvm_verify(jvm *jvm)
{
    if (!jvm_has(jvm, CALL_STUB_RETURN) || hotspot_layout_lacks(&jvm->layout, JAVA_FIELD_COUNT))
        hotspot_layout_read(&jvm->layout, jvm->modules, jvm->module);
    jvm->call_stub_return = jvm_read(jvm, 0, CALL_STUB_RETURN);
    if (!jvm->call_stub_return || !has_interpreter(jvm) ||
        (jvm_has(jvm, KNOWN_CLASSES) && !jvm_read(jvm, 0, KNOWN_CLASSES)))
        return NULL;
    jvm->version = (unsigned)jvm_read(jvm, 0, MAJOR_VERSION);
    const char *objection = find_objection(jvm);
    jvm->state = objection ? JVM_REFUSED : JVM_VERIFIED;
    if (objection)
        return objection;
    uint64_t queue = jvm_read(jvm, 0, INTERPRETER_CODELETS);
    uint64_t codelets = jvm_read(jvm, queue, QUEUE_BUFFER);
    jvm->interpreter = (address_range){codelets, codelets + jvm_read(jvm, queue, QUEUE_SIZE)};
    jvm->code_cache =
        (address_range){jvm_read(jvm, 0, CODE_CACHE_LOW), jvm_read(jvm, 0, CODE_CACHE_HIGH)};
    read_options(jvm);
    return NULL;
}

uint64_t jvm_pool_symbol(const jvm *jvm, uint64_t pool, uint64_t index)
{
    return index && index < jvm_read(jvm, pool, POOL_LENGTH)
               ? jvm_word(jvm, pool + jvm_value(jvm, SIZE_OF_POOL), (int64_t)index)
               : 0;
}

bool jvm_symbol_is(const jvm *jvm, uint64_t symbol, const char *text)
{
    char bytes[64];
    size_t length = strlen(text);
    return jvm_read(jvm, symbol, SYMBOL_LENGTH) == length &&
           process_read(jvm->process, symbol + jvm_value(jvm, SYMBOL_BODY), bytes, length) &&
           !memcmp(bytes, text, length);
}

/* Each of up to five bytes is worth 64 times as much as the one before, and one below 192 is the
 * last. Since JDK 20 no byte is zero, and each stands for one less. */
uint32_t jvm_take_number(const jvm *jvm, cursor *stream)
{
    uint32_t number = 0, excess = jvm->version >= 20;
    for (unsigned shift = 0; shift <= 24; shift += 6) {
        uint32_t byte = cursor_byte(stream);
        if (byte < excess)
            return (uint32_t)cursor_fail(stream);
        number += (byte - excess) << shift;
        if (byte < 192)
            break;
    }
    return number;
}
