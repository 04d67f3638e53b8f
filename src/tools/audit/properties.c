#include "tools/audit/properties.h"

#include "tools/elf/build_id.h"

#include <stdarg.h>
#include <xxhash.h>

enum {
    VERSION_IS_HIDDEN = 0x8000
};

typedef struct lister {
    const elf_file *elf;
    arena *strings;
    properties *list;
    map versions; /* from a version's number to its name */
    bool is_out_of_memory;
} lister;

__attribute__((format(printf, 2, 3))) static const char *spell(lister *lister, const char *format,
                                                               ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *loose;
    int length = vasprintf(&loose, format, arguments);
    va_end(arguments);
    const char *kept = length < 0 ? NULL : arena_copy(lister->strings, loose, (size_t)length);
    if (length >= 0)
        free(loose);
    lister->is_out_of_memory |= !kept;
    return kept ? kept : "";
}

static void add_keyed(lister *lister, uint64_t key, const char *name, const char *value)
{
    lister->is_out_of_memory |= !VECTOR_PUSH(lister->list, (property){key, name, value});
}

static void add(lister *lister, const char *name, const char *value)
{
    add_keyed(lister, XXH3_64bits(name, strlen(name)), name, value);
}

/* From the string table that a section names. */
static const char *string_at(const elf_file *elf, const elf_section *user, uint64_t offset)
{
    if (user->link >= elf->section_count)
        return "";
    cursor strings = elf_cursor(elf, &elf->sections[user->link]);
    cursor_skip(&strings, offset);
    return cursor_string(&strings);
}

static void add_dynamic_tags(lister *lister, const elf_section *section)
{
    static const struct {
        uint64_t tag;
        const char *name;
        enum {
            AS_STRING,
            AS_NUMBER,
            AS_PRESENCE
        } form;
    } known[] = {
        {DT_NEEDED, "DT_NEEDED", AS_STRING},       {DT_SONAME, "DT_SONAME", AS_STRING},
        {DT_RPATH, "DT_RPATH", AS_STRING},         {DT_RUNPATH, "DT_RUNPATH", AS_STRING},
        {DT_AUDIT, "DT_AUDIT", AS_STRING},         {DT_DEPAUDIT, "DT_DEPAUDIT", AS_STRING},
        {DT_FILTER, "DT_FILTER", AS_STRING},       {DT_AUXILIARY, "DT_AUXILIARY", AS_STRING},
        {DT_FLAGS, "DT_FLAGS", AS_NUMBER},         {DT_FLAGS_1, "DT_FLAGS_1", AS_NUMBER},
        {DT_BIND_NOW, "DT_BIND_NOW", AS_PRESENCE}, {DT_SYMBOLIC, "DT_SYMBOLIC", AS_PRESENCE},
        {DT_INIT, "DT_INIT", AS_PRESENCE},         {DT_FINI, "DT_FINI", AS_PRESENCE},
    };
    size_t needed_count = 0;
    cursor table = elf_cursor(lister->elf, section);
    for (uint64_t tag; (tag = cursor_number(&table, 8));) {
        uint64_t value = cursor_number(&table, 8);
        for (size_t at = 0; at < sizeof known / sizeof *known; at++)
            if (known[at].tag == tag)
                add(lister,
                    tag == DT_NEEDED ? spell(lister, "DT_NEEDED %zu", ++needed_count)
                                     : known[at].name,
                    known[at].form == AS_STRING   ? string_at(lister->elf, section, value)
                    : known[at].form == AS_NUMBER ? spell(lister, "0x%" PRIx64, value)
                                                  : "present");
    }
}

static void add_segments(lister *lister)
{
    cursor entries = elf_segments(lister->elf);
    for (elf_segment segment; elf_segment_read(&lister->elf->header, &entries, &segment);)
        if (segment.type == PT_GNU_STACK)
            add(lister, "PT_GNU_STACK",
                spell(lister, "%sexecutable, of size 0x%" PRIx64,
                      segment.flags & PF_X ? "" : "not ", segment.memory_size));
        else if (segment.type == PT_GNU_RELRO || segment.type == PT_GNU_EH_FRAME)
            add(lister, segment.type == PT_GNU_RELRO ? "PT_GNU_RELRO" : "PT_GNU_EH_FRAME",
                "present");
}

/* These demand a kernel's version, a CPU's features, or a shadow stack. */
static void add_notes(lister *lister, const elf_section *section)
{
    cursor notes = elf_cursor(lister->elf, section);
    for (elf_note note; elf_note_read(&notes, section->alignment, &note);)
        if (elf_note_is_from(&note, "GNU") &&
            (note.type == NT_GNU_ABI_TAG || note.type == NT_GNU_PROPERTY_TYPE_0))
            add(lister, note.type == NT_GNU_ABI_TAG ? "NT_GNU_ABI_TAG" : "NT_GNU_PROPERTY_TYPE_0",
                spell(lister, "%s", build_id_spell(note.data.at, cursor_left(&note.data)).text));
}

static void name_version(lister *lister, const elf_section *section, uint64_t number, uint64_t name)
{
    lister->is_out_of_memory |= !map_put(&lister->versions, number & ~(uint64_t)VERSION_IS_HIDDEN,
                                         (uintptr_t)string_at(lister->elf, section, name));
}

/* Copies a record of a chain. False if it is not all there. */
static bool read_at(cursor bytes, uint64_t offset, void *record, size_t size)
{
    cursor_skip(&bytes, offset);
    if (cursor_left(&bytes) < size)
        return false;
    memcpy(record, bytes.at, size);
    return true;
}

static void read_defined_versions(lister *lister, const elf_section *section)
{
    cursor bytes = elf_cursor(lister->elf, section);
    Elf64_Verdef version = {.vd_next = 1};
    Elf64_Verdaux name;
    for (uint64_t at = 0; version.vd_next && read_at(bytes, at, &version, sizeof version);
         at += version.vd_next)
        if (!(version.vd_flags & VER_FLG_BASE) &&
            read_at(bytes, at + version.vd_aux, &name, sizeof name))
            name_version(lister, section, version.vd_ndx, name.vda_name);
}

static void read_needed_versions(lister *lister, const elf_section *section)
{
    cursor bytes = elf_cursor(lister->elf, section);
    size_t most = cursor_left(&bytes) / sizeof(Elf64_Vernaux); /* chains could share records */
    Elf64_Verneed library = {.vn_next = 1};
    for (uint64_t at = 0; library.vn_next && read_at(bytes, at, &library, sizeof library);
         at += library.vn_next) {
        Elf64_Vernaux version = {.vna_next = 1};
        for (uint64_t inner = at + library.vn_aux;
             most && version.vna_next && read_at(bytes, inner, &version, sizeof version);
             inner += version.vna_next, most--)
            name_version(lister, section, version.vna_other, version.vna_name);
    }
}

/* An object's imports are all in its references, but for the weakness of one. */
static bool is_shared(const lister *lister, const elf_symbol *symbol, bool is_defined)
{
    if (symbol->binding == STB_LOCAL || name_is_nameless(symbol->name))
        return false;
    if (symbol->section)
        return section_holds_code(symbol->section) || section_holds_data(symbol->section);
    return lister->elf->type != ET_REL || is_defined || symbol->binding == STB_WEAK;
}

static void add_symbols(lister *lister, const elf_file *view)
{
    static const char *const visibilities[] = {"", ", internal", ", hidden", ", protected"};
    const elf_section *numbers = elf_find(lister->elf, ".gnu.version");
    elf_symbol symbol;
    Elf64_Sym raw;
    for (uint64_t index = 1; view->symbol_table && elf_symbol_read(view, index, &symbol) &&
                             read_at(elf_cursor(view, &view->sections[view->symbol_table]),
                                     index * sizeof raw, &raw, sizeof raw);
         index++) {
        uint16_t number = 0;
        if (!is_shared(lister, &symbol, raw.st_shndx != SHN_UNDEF))
            continue;
        if (numbers)
            read_at(elf_cursor(view, numbers), index * sizeof number, &number, sizeof number);
        const char *version =
            (const char *)(uintptr_t)map_get(&lister->versions, number & ~VERSION_IS_HIDDEN);
        add_keyed(lister, hash_mix(name_hash_of_stem(symbol.name), 1), symbol.name,
                  spell(lister, "%s%s%s%s%s%s", raw.st_shndx ? "exported" : "imported",
                        symbol.binding == STB_WEAK         ? ", weak"
                        : symbol.binding == STB_GNU_UNIQUE ? ", unique"
                                                           : "",
                        visibilities[ELF64_ST_VISIBILITY(raw.st_other)],
                        raw.st_shndx && symbol.type == STT_GNU_IFUNC ? ", indirect" : "",
                        !version                     ? ""
                        : number & VERSION_IS_HIDDEN ? ", in the old version "
                                                     : ", in version ",
                        version ? version : ""));
    }
}

static int compare_properties(const void *first, const void *second)
{
    const property *one = first, *other = second;
    return one->key != other->key ? (one->key > other->key) - (one->key < other->key)
                                  : strcmp(one->value, other->value);
}

/* Without symbols, nothing else shows the size of a section's last variable if it ends in zeros. */
static void add_size(lister *lister, const elf_section *section)
{
    static const char *const names[] = {".data", ".bss", ".tdata", ".tbss", ".ldata", ".lbss"};
    for (size_t at = 0; at < sizeof names / sizeof *names; at++)
        if (!strcmp(section->name, names[at]) && section->size)
            add(lister, section->name, spell(lister, "%" PRIu64 " bytes", section->size));
}

bool properties_list(const image *image, arena *strings, properties *list)
{
    const elf_file *elf = image->file.elf;
    lister lister = {.elf = elf, .strings = strings, .list = list};
    for (uint32_t index = 1; index < elf->section_count; index++) {
        const elf_section *section = &elf->sections[index];
        if (section->type == SHT_DYNAMIC)
            add_dynamic_tags(&lister, section);
        else if (section->type == SHT_GNU_verdef)
            read_defined_versions(&lister, section);
        else if (section->type == SHT_GNU_verneed)
            read_needed_versions(&lister, section);
        else if (section->type == SHT_NOTE)
            add_notes(&lister, section);
        else if (!strcmp(section->name, ".note.GNU-stack"))
            add(&lister, section->name,
                section->flags & SHF_EXECINSTR ? "executable" : "not executable");
        else if (image->file.names != NAMES_ALL)
            add_size(&lister, section);
    }
    add_segments(&lister);
    add_symbols(&lister, elf->type == ET_REL ? elf : &image->dynamic);
    map_release(&lister.versions);
    if (list->count)
        qsort(list->items, list->count, sizeof(property), compare_properties);
    return !lister.is_out_of_memory;
}
