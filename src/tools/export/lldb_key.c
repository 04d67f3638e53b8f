/* An entry's name holds hashes of two paths, the program's and its debug file's, as lldb spells
 * them: absolute and without dots, but with symbolic links left in. A name that lldb does not ask
 * for costs only time, because lldb then scans the file itself. */
#include "tools/export/lldb_key.h"

#include "tools/export/lldb_hash.h"
#include "tools/system/cache.h"

#include <stdio.h>
#include <unistd.h>

enum {
    SIGNATURE_ID = 1,
    SIGNATURE_TIME = 2,
    SIGNATURE_END = 255,
    SHORTEST_BUILD_ID = 4
};

static const char *cpu_of(const elf_file *file)
{
    if (file->is_big_endian)
        return NULL;
    switch (file->machine) {
    case EM_X86_64:
        return "x86_64";
    case EM_386:
        return "i386";
    case EM_AARCH64:
        return "aarch64";
    case EM_RISCV:
        return file->is_64_bit ? "riscv64" : "riscv32";
    case EM_PPC64:
        return "powerpc64le";
    default:
        return NULL;
    }
}

/* Most shared libraries do not, and lldb leaves their system blank. */
static bool says_linux(const elf_file *file)
{
    if (file->input.data[EI_OSABI] == ELFOSABI_GNU)
        return true;
    for (uint32_t index = 0; index < file->section_count; index++) {
        if (file->sections[index].type != SHT_NOTE)
            continue;
        for (cursor notes = elf_cursor(file, &file->sections[index]); cursor_left(&notes);) {
            uint64_t owner_size = cursor_number(&notes, 4), size = cursor_number(&notes, 4);
            uint64_t type = cursor_number(&notes, 4);
            cursor owner = cursor_take(&notes, (owner_size + 3) & ~3ULL);
            cursor body = cursor_take(&notes, (size + 3) & ~3ULL);
            if (!notes.fault && type == NT_GNU_ABI_TAG && size == 16 &&
                !strcmp(cursor_string(&owner), "GNU"))
                return cursor_number(&body, 4) == ELF_NOTE_OS_LINUX;
        }
    }
    return false;
}

/* The name by which the dynamic loader, and so lldb, opens a shared library; or NULL. */
static const char *soname_of(const elf_file *file)
{
    const elf_section *section = elf_find(file, ".dynamic");
    if (!section || section->link >= file->section_count)
        return NULL;
    unsigned size = file->is_64_bit ? 8 : 4;
    for (cursor table = elf_cursor(file, section); cursor_left(&table);) {
        uint64_t tag = cursor_number(&table, size), value = cursor_number(&table, size);
        if (tag != DT_SONAME)
            continue;
        cursor strings = elf_cursor(file, &file->sections[section->link]);
        cursor_skip(&strings, value);
        return cursor_string(&strings);
    }
    return NULL;
}

/* Drops each "." and "..", without asking the file system. */
static void drop_dots(char *path)
{
    char *end = path;
    for (const char *part = path + strspn(path, "/"); *part; part += strspn(part, "/")) {
        size_t length = strcspn(part, "/");
        if (length == 2 && !memcmp(part, "..", 2)) {
            while (end > path && *--end != '/')
                continue;
        } else if (length != 1 || *part != '.') {
            *end++ = '/';
            end = (char *)memmove(end, part, length) + length;
        }
        part += length;
    }
    *end = 0;
}

/* Like lldb, this prefers $PWD to the true directory. NULL with errno after a failure. */
static char *spell(const char *path)
{
    char *directory = *path == '/' ? strdup("") : get_current_dir_name(), *whole;
    if (!directory || asprintf(&whole, "%s/%s", directory, path) < 0)
        whole = NULL;
    free(directory);
    if (whole)
        drop_dots(whole);
    return whole;
}

static uint32_t hash_of(const char *first, const char *second, const char *third)
{
    return lldb_hash(lldb_hash(lldb_hash(LLDB_HASH_SEED, first), second), third);
}

static bool add_entry(lldb_key *key, const program *program, const char *path,
                      const char *debug_path)
{
    char triple[32], *entry;
    snprintf(triple, sizeof triple, "%s--%s", cpu_of(program->elf),
             says_linux(program->elf) ? "linux" : "");
    bool is_fixed = program->dwarf->elf->type == ET_EXEC;
    const char *kind = debug_path ? "-debug info" : is_fixed ? "-executable" : "-shared library";
    if (asprintf(&entry, "%s/llvmcache-%s-%s-0x%08" PRIx32 "-dwarf-index%s-0x%08" PRIx32,
                 key->directory, triple, basename(path), hash_of(triple, "-", path),
                 key->rules == LLDB_RULES_20 ? "-full" : "",
                 hash_of(debug_path ? debug_path : path, kind, is_fixed ? "-user" : "-unknown")) <
        0)
        return false;
    for (size_t at = 0; at < key->entry_count; at++) {
        if (!strcmp(key->entries[at], entry)) {
            free(entry);
            return true;
        }
    }
    key->entries[key->entry_count++] = entry;
    return true;
}

/* Adds the entry for a path, and for the link beside it that bears a library's own name. */
static bool add_entries(lldb_key *key, const program *program, const char *path,
                        const char *debug_path)
{
    const char *soname = soname_of(program->elf);
    char *link;
    if (!add_entry(key, program, path, debug_path))
        return false;
    if (!soname)
        return true;
    if (asprintf(&link, "%.*s%s", (int)(basename(path) - path), path, soname) < 0)
        return false;
    file_stamp own = file_stamp_of(path), linked = file_stamp_of(link);
    bool has_memory = own.device != linked.device || own.inode != linked.inode ||
                      add_entry(key, program, link, debug_path);
    free(link);
    return has_memory;
}

static jitlamp_status name_entries(lldb_key *key, const program *program, jitlamp_error *error)
{
    const elf_file *separate = program->debug_elf;
    char *path = spell(program->elf->path);
    char *real = path ? realpath(program->elf->path, NULL) : NULL;
    char *debug_path = real && separate ? spell(separate->path) : NULL;
    jitlamp_status status = JITLAMP_OK;
    if (!real || (separate && !debug_path))
        status = file_failure("find the directory of", program->elf->path, error);
    else if (!add_entries(key, program, path, debug_path) ||
             !add_entries(key, program, real, debug_path))
        status = FAIL_NO_MEMORY(error);
    free(path);
    free(real);
    free(debug_path);
    return status;
}

/* What stands for a missing build id. */
static uint32_t checksum_of(const elf_file *file)
{
    const elf_section *section = elf_find(file, ".gnu_debuglink");
    if (section) {
        cursor link = elf_cursor(file, section);
        cursor_skip(&link, -(strlen(cursor_string(&link)) + 1) & 3);
        uint32_t stated = (uint32_t)cursor_number(&link, 4);
        if (stated)
            return stated;
    }
    return input_checksum(&file->input);
}

static bool sign(text *signature, const elf_file *file)
{
    bool has_id = file->build_id_size >= SHORTEST_BUILD_ID;
    uint32_t checksum = has_id ? 0 : htole32(checksum_of(file));
    size_t size = has_id ? file->build_id_size : sizeof checksum;
    uint32_t time = (uint32_t)(file_stamp_of(file->path).modified / 1000000000);
    const char id_tag[] = {SIGNATURE_ID, (char)size}, time_tag = SIGNATURE_TIME;
    const char end = (char)SIGNATURE_END;
    return text_append(signature, id_tag, 2) &&
           text_append(signature, has_id ? (const char *)file->build_id : (char *)&checksum,
                       size) &&
           (!time || (text_append(signature, &time_tag, 1) &&
                      text_append(signature, (const char *)&time, sizeof time))) &&
           text_append(signature, &end, 1);
}

jitlamp_status lldb_key_make(lldb_key *key, const program *program, jitlamp_error *error)
{
    if (!cpu_of(program->elf) || program->dwarf->elf->build_id_size > UINT8_MAX)
        return FAIL(error, JITLAMP_ERROR_BAD_FILE, "cannot write lldb's cache for %s: its %s",
                    program->elf->path,
                    cpu_of(program->elf) ? "build id is too long" : "CPU is not supported");
    jitlamp_status status = cache_folder_of("lldb", "/IndexCache", &key->directory, error);
    if (status)
        return status;
    return sign(&key->signature, program->dwarf->elf) ? name_entries(key, program, error)
                                                      : FAIL_NO_MEMORY(error);
}

void lldb_key_release(lldb_key *key)
{
    for (size_t at = 0; at < key->entry_count; at++)
        free(key->entries[at]);
    free(key->directory);
    free(key->signature.items);
}
