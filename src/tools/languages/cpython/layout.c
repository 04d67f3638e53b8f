#include "tools/languages/cpython/layout.h"

#include "tools/process/module_symbols.h"

enum {
    OLDEST_MINOR = 11,
    FIRST_PUBLISHING_MINOR = 13,
    NEWEST_MINOR = 14,
    PUBLISHED_WORDS = 96,
    LARGEST_OFFSET = 1 << 20
};

/* For 3.11 and 3.12, each is an offset. For 3.13 and 3.14, it is the index of the word of
 * _Py_DebugOffsets that has the offset; or 0 where `complete` works it out. */
static const uint16_t known[PYTHON_FIELD_COUNT][NEWEST_MINOR - OLDEST_MINOR + 1] = {
    [RUNTIME_INTERPRETERS] = {40, 40, 5, 5},
    [RUNTIME_GIL] = {360, 0, 15, 16},
    [INTERPRETER_NEXT] = {0, 0, 8, 8},
    [INTERPRETER_THREADS] = {16, 72, 9, 9},
    [INTERPRETER_GIL] = {0, 384, 14, 15},
    [GIL_HOLDER] = {8, 8, 18, 19},
    [GIL_IS_LOCKED] = {16, 16, 17, 18},
    [THREAD_NEXT] = {8, 8, 21, 24},
    [THREAD_INTERPRETER] = {16, 16, 22, 25},
    [THREAD_FRAME] = {56, 56, 23, 26},
    [THREAD_PTHREAD] = {152, 136, 24, 27},
    [THREAD_ID] = {160, 144, 25, 28},
    [C_FRAME_FRAME] = {8, 0},
    [C_FRAME_PREVIOUS] = {16, 8},
    [FRAME_PREVIOUS] = {48, 8, 29, 32},
    [FRAME_CODE] = {32, 0, 30, 33},
    [FRAME_INSTRUCTION] = {56, 56, 31, 34},
    [FRAME_OWNER] = {69, 70, 33, 36},
    [FRAME_COPY_INDEX] = {0, 0, 0, 38},
    [CODE_FILE] = {112, 112, 35, 40},
    [CODE_NAME] = {120, 120, 36, 41},
    [CODE_LINE_TABLE] = {136, 136, 38, 43},
    [CODE_FIRST_LINE] = {72, 68, 39, 44},
    [CODE_BYTECODE] = {184, 192, 43, 48},
    [CODE_COPIES] = {0, 0, 0, 49},
    [OBJECT_TYPE] = {8, 8, 45, 51},
    [TYPE_NAME] = {24, 24, 47, 53},
    [BYTES_SIZE] = {16, 16, 65, 75},
    [BYTES_DATA] = {32, 32, 66, 76},
    [STRING_STATE] = {32, 32, 68, 78},
    [STRING_LENGTH] = {16, 16, 69, 79},
    [STRING_ASCII_DATA] = {48, 40, 70, 80},
    [STRING_OTHER_DATA] = {72, 56},
    [STRING_KIND_SHIFT] = {2, 2},
};

/* The GIL's fields are published as those of an interpreter's own, which it may not be using. */
static void complete(python_layout *layout, bool is_free_threaded)
{
    uint32_t *offsets = layout->offsets;
    offsets[GIL_HOLDER] -= offsets[RUNTIME_GIL];
    offsets[GIL_IS_LOCKED] -= offsets[RUNTIME_GIL];
    offsets[RUNTIME_GIL] = 0;
    offsets[STRING_OTHER_DATA] = offsets[STRING_ASCII_DATA] + 2 * sizeof(uint64_t);
    offsets[STRING_KIND_SHIFT] = is_free_threaded && layout->minor >= 14 ? 8 : 2;
}

static bool read_offsets(python_layout *layout, process *process, uint64_t version)
{
    uint64_t words[PUBLISHED_WORDS];
    bool is_published = layout->minor >= FIRST_PUBLISHING_MINOR;
    if (is_published && (!process_read(process, layout->runtime, words, sizeof words) ||
                         memcmp(words, "xdebugpy", sizeof *words) != 0 || words[1] != version))
        return false;
    for (size_t field = 0; field < PYTHON_FIELD_COUNT; field++) {
        uint64_t entry = known[field][layout->minor - OLDEST_MINOR];
        uint64_t offset = is_published && entry ? words[entry] : entry;
        if (offset > LARGEST_OFFSET)
            return false;
        layout->offsets[field] = (uint32_t)offset;
    }
    if (is_published)
        complete(layout, words[2]);
    return true;
}

bool python_layout_read(python_layout *layout, modules *modules, module *module,
                        const char **why_not)
{
    static const char *const names[] = {"Py_Initialize", "Py_Version", "_PyRuntime"};
    process *process = modules->loader.process;
    jitlamp_range found[3];
    uint64_t version = 0;
    module_find_symbols(module, &modules->loader, names, 3, found);
    if (!found[0].start)
        return false;
    if (!found[1].start || !found[2].start ||
        !modules_read_code(modules, found[1].start, &version, sizeof version)) {
        *why_not = "it is older than CPython 3.11, the first that can be read";
        return false;
    }
    *layout = (python_layout){.runtime = found[2].start, .minor = version >> 16 & 255};
    bool is_release =
        (version & 0xf0) >= 0xc0; /* the layout is fixed from the first candidate on */
    if (version >> 24 != 3 || layout->minor < OLDEST_MINOR || layout->minor > NEWEST_MINOR ||
        !is_release)
        *why_not = process_format(
            process, "only releases of CPython 3.%d to 3.%d can be read, and it is %s%u.%u",
            OLDEST_MINOR, NEWEST_MINOR, is_release ? "" : "a preview of ",
            (unsigned)(version >> 24 & 255), layout->minor);
    else if (!read_offsets(layout, process, version))
        *why_not = "the offsets that it publishes are damaged";
    return !*why_not;
}
