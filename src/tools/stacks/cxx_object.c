/* `what` is virtual, and a class that derives from std::runtime_error may return something other
 * than the text that it stored there. So no member is assumed to hold the text. The function in the
 * object's vtable is evaluated instead, which works for all that merely return a member or a
 * literal. */
#include "tools/stacks/cxx_object.h"

#include "tools/stacks/constants.h"
#include "tools/stacks/instructions_aarch64.h"
#include "tools/stacks/instructions_x86_64.h"

#include <inttypes.h>

enum {
    MOST_BASES = 64,
    /* In a type_info, after its vtable. */
    TYPE_NAME = 8,
    SINGLE_BASE = 16,
    BASE_COUNT = 20,
    BASES = 24,
    BASE_IS_VIRTUAL = 1,
    BASE_OFFSET_SHIFT = 8,
    /* In the vtable of a std::exception, after its two destructors. */
    WHAT = 16
};

/* As it is mangled. Empty if it cannot be read. */
static const char *name_of(modules *modules, uint64_t type)
{
    uint64_t address;
    const char *name = constant_read_word(modules, type + TYPE_NAME, &address)
                           ? constant_read_string(modules, address)
                           : NULL;
    return name ? name + (*name == '*') : ""; /* a star marks a type that is local to its file */
}

const char *cxx_type_name(modules *modules, uint64_t type)
{
    static const char prefix[] = "typeinfo name for ";
    process *process = modules->loader.process;
    demangler demangler = {0};
    const char *name =
        demangle(&demangler, process_format(process, "_ZTS%s", name_of(modules, type)));
    name = process_allocated(process, name) && !strncmp(name, prefix, strlen(prefix))
               ? process_format(process, "%.*s", LONGEST_MESSAGE, name + strlen(prefix))
               : NULL;
    demangler_release(&demangler);
    return name;
}

typedef struct subobject {
    uint64_t type;
    uint64_t address;
} subobject;

typedef struct subobjects {
    subobject items[MOST_BASES];
    size_t count;
} subobjects;

/* The offset of a virtual base is in the vtable, and the type_info says where. */
static bool place_base(modules *modules, uint64_t derived, uint64_t flags, uint64_t *address)
{
    uint64_t offset = (uint64_t)((int64_t)flags >> BASE_OFFSET_SHIFT), vtable;
    if (flags & BASE_IS_VIRTUAL && !(constant_read_word(modules, derived, &vtable) &&
                                     constant_read_word(modules, vtable + offset, &offset)))
        return false;
    *address = derived + offset;
    return true;
}

/* A type_info's own class, which the word before its vtable gives, tells how it lists the bases. */
static void add_bases(modules *modules, subobject derived, subobjects *all)
{
    uint64_t vtable, class, base[2];
    uint32_t count;
    if (!constant_read_word(modules, derived.type, &vtable) ||
        !constant_read_word(modules, vtable - 8, &class))
        return;
    const char *kind = name_of(modules, class);
    if (!strcmp(kind, "N10__cxxabiv120__si_class_type_infoE") && all->count < MOST_BASES &&
        constant_read_word(modules, derived.type + SINGLE_BASE, base))
        all->items[all->count++] = (subobject){base[0], derived.address};
    if (strcmp(kind, "N10__cxxabiv121__vmi_class_type_infoE") != 0 ||
        !constant_read(modules, derived.type + BASE_COUNT, &count, sizeof count))
        return;
    for (uint64_t at = 0, address; at < count && all->count < MOST_BASES; at++) {
        if (!constant_read(modules, derived.type + BASES + at * sizeof base, base, sizeof base) ||
            !place_base(modules, derived.address, base[1], &address))
            return;
        all->items[all->count++] = (subobject){base[0], address};
    }
}

/* The object's std::exception. 0 if it has none, or more than one. */
static uint64_t find_exception_base(modules *modules, uint64_t type, uint64_t object)
{
    subobjects all = {{{type, object}}, 1};
    uint64_t found = 0;
    for (size_t at = 0; at < all.count; at++) {
        if (strcmp(name_of(modules, all.items[at].type), "St9exception") != 0)
            add_bases(modules, all.items[at], &all);
        else if (found && found != all.items[at].address)
            return 0;
        else
            found = all.items[at].address;
    }
    return found;
}

static const char *call_what(modules *modules, uint64_t exception)
{
    uint64_t vtable, function, text;
    if (!exception || !constant_read_word(modules, exception, &vtable) ||
        !constant_read_word(modules, vtable + WHAT, &function))
        return NULL;
    bool is_known = modules->loader.process->cpu->machine == EM_X86_64
                        ? x86_64_evaluate_getter(modules, function, exception, &text)
                        : aarch64_evaluate_getter(modules, function, exception, &text);
    return is_known ? constant_read_string(modules, text) : NULL;
}

static const char *read_integer(process *process, const char *type, uint64_t object)
{
    static const struct {
        char code;
        uint8_t size;
        bool is_signed;
    } integers[] = {{'s', 2, true}, {'t', 2, false}, {'i', 4, true}, {'j', 4, false},
                    {'l', 8, true}, {'m', 8, false}, {'x', 8, true}, {'y', 8, false}};
    for (size_t at = 0; at < sizeof integers / sizeof *integers; at++) {
        uint64_t bits = 0;
        unsigned unused = 64 - 8 * integers[at].size;
        if (integers[at].code == *type && process_read(process, object, &bits, integers[at].size))
            return integers[at].is_signed
                       ? process_format(process, "%" PRId64, (int64_t)(bits << unused) >> unused)
                       : process_format(process, "%" PRIu64, bits);
    }
    return NULL;
}

const char *cxx_object_text(modules *modules, uint64_t type, uint64_t object)
{
    process *process = modules->loader.process;
    const char *name = name_of(modules, type);
    uint64_t text;
    if (strlen(name) == 1)
        return read_integer(process, name, object);
    /* libstdc++'s std::string begins with a pointer to its bytes. */
    if (!strcmp(name, "PKc") || !strcmp(name, "Pc") ||
        !strcmp(name, "NSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEE"))
        return process_read_word(process, object, &text) ? constant_read_string(modules, text)
                                                         : NULL;
    return call_what(modules, find_exception_base(modules, type, object));
}
