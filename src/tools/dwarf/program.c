#include "tools/dwarf/program.h"

#include "tools/dwarf/address_zero.h"
#include "tools/dwarf/root.h"
#include "tools/elf/debug_file.h"
#include "tools/elf/mini_debug_info.h"

#include <limits.h>
#include <stdio.h>
#include <xxhash.h>

/* The file that stands in for what was stripped from the program, or NULL. */
static elf_file *debug_file_of(const program *program)
{
    return program->debug_elf ? program->debug_elf : program->elf->embedded;
}

static jitlamp_status find_debug_file(program *program, jitlamp_error *error)
{
    search *search = &program->search;
    jitlamp_status status = debug_file_find(search, program->elf, &program->debug_elf, error);
    if (!status && !program->debug_elf)
        status = mini_debug_info_load(search, program->elf, error);
    /* With DWARF, it is a debug file like any other, and no export may take it for the program. */
    if (program->elf->embedded && debug_file_has_dwarf(program->elf->embedded)) {
        program->debug_elf = program->elf->embedded;
        program->elf->embedded = NULL;
    }
    if (debug_file_of(program))
        debug_file_attach(debug_file_of(program), program->elf);
    return status;
}

static const elf_file *file_with_dwarf(const program *program)
{
    const elf_file *debug = program->debug_elf;
    return debug && debug_file_has_dwarf(debug) ? debug : program->elf;
}

static jitlamp_status find_debug_files(program *program, jitlamp_error *error)
{
    search *search = &program->search;
    jitlamp_status status = JITLAMP_OK;
    if (!debug_file_has_dwarf(program->elf))
        status = find_debug_file(program, error);
    return status ? status
                  : debug_file_find_alternate(search, file_with_dwarf(program),
                                              &program->alternate_elf, error);
}

jitlamp_status program_find(program *program, const char *path,
                            const jitlamp_program_options *options, bool keeps_stamps,
                            jitlamp_error *error)
{
    memset(program, 0, sizeof *program);
    jitlamp_status status = search_init(&program->search, options, error);
    program->search.keeps_stamps = keeps_stamps;
    status = status ? status : search_open(&program->search, path, &program->elf, error);
    return status ? status : find_debug_files(program, error);
}

jitlamp_status program_adopt(program *program, elf_file *elf,
                             const jitlamp_program_options *options, jitlamp_error *error)
{
    memset(program, 0, sizeof *program);
    program->elf = elf;
    jitlamp_status status = search_init(&program->search, options, error);
    status = status ? status : search_set_root(&program->search, elf->root, error);
    return status ? status : find_debug_files(program, error);
}

bool program_has_dwarf(const program *program)
{
    return debug_file_has_dwarf(file_with_dwarf(program));
}

jitlamp_status program_read_dwarf(program *program, unsigned workers, jitlamp_error *error)
{
    search *search = &program->search;
    const elf_file *elf = file_with_dwarf(program);
    bool is_split = !elf_find(elf, ".debug_info") && debug_file_has_dwarf(elf);
    jitlamp_status status = dwarf_file_open(elf, is_split, search, workers, &program->dwarf, error);
    if (!status && !address_zero_survey(program->dwarf))
        status = FAIL_NO_MEMORY(error);
    if (!status && program->alternate_elf)
        status = dwarf_file_open(program->alternate_elf, false, search, workers,
                                 &program->alternate, error);
    if (!status)
        program->dwarf->alternate = program->alternate;
    return status;
}

jitlamp_status program_open(program *program, const char *path,
                            const jitlamp_program_options *options, bool keeps_stamps,
                            unsigned workers, jitlamp_error *error)
{
    jitlamp_status status = program_find(program, path, options, keeps_stamps, error);
    return status ? status : program_read_dwarf(program, workers, error);
}

static void close_split(split_file split)
{
    dwarf_file_close(split.dwarf);
    elf_close(split.elf);
}

void program_release_dwarf(program *program)
{
    for (size_t at = 0; at < program->splits.count; at++)
        close_split(program->splits.items[at]);
    free(program->splits.items);
    close_split(program->package);
    once_release(&program->package_sought);
    dwarf_file_close(program->alternate);
    address_zero_release(program->dwarf);
    dwarf_file_close(program->dwarf);
    program->dwarf = program->alternate = NULL;
    program->package = (split_file){0};
    program->package_sought = (once){0};
    memset(&program->splits, 0, sizeof program->splits);
}

void program_close(program *program)
{
    program_release_dwarf(program);
    elf_close(program->alternate_elf);
    elf_close(program->debug_elf);
    elf_close(program->elf);
    search_release(&program->search);
}

jitlamp_status program_check_shared(const program *program, jitlamp_error *error)
{
    const elf_file *files[] = {program->elf, program->debug_elf, program->alternate_elf};
    jitlamp_status status = JITLAMP_OK;
    for (size_t at = 0; at < sizeof files / sizeof *files && !status; at++)
        if (files[at] && (!program->dwarf || files[at] != program->dwarf->elf))
            status = input_check(&files[at]->input, error);
    status = status ? status : dwarf_file_check(program->dwarf, error);
    status = status ? status : dwarf_file_check(program->alternate, error);
    if (!status && program->package_sought.is_done)
        status = dwarf_file_check(program->package.dwarf, error);
    return status;
}

jitlamp_status program_check_dwo(const unit_header *header, jitlamp_error *error)
{
    const unit_header *split = __atomic_load_n(&header->partner, __ATOMIC_ACQUIRE);
    return split && !split->file->is_package ? dwarf_file_check(split->file, error) : JITLAMP_OK;
}

jitlamp_status program_check(program *program, jitlamp_error *error)
{
    jitlamp_status status = program_check_shared(program, error);
    pthread_mutex_lock(&program->splits_lock);
    for (size_t at = 0; at < program->splits.count && !status; at++)
        status = dwarf_file_check(program->splits.items[at].dwarf, error);
    pthread_mutex_unlock(&program->splits_lock);
    return status;
}

const elf_file *program_fullest_symbols(const program *program)
{
    const elf_file *debug = debug_file_of(program);
    return debug && debug->symbol_table && debug->sections[debug->symbol_table].type == SHT_SYMTAB
               ? debug
               : program->elf;
}

/* The lookup of a package, or for the .dwo file with one unit. */
typedef struct split_lookup {
    file_lookup lookup;
    const unit *skeleton;
    dwarf_file *dwarf;
    unit_header *header;
    jitlamp_error flaw;
} split_lookup;

static unit_header *find_split_unit(const dwarf_file *file, uint64_t id, jitlamp_error *fault)
{
    unit_header *header = dwarf_file_unit_with_id(file, id);
    /* Before DWARF 5, the id is an attribute of the root. */
    for (size_t at = 0; !header && !file->is_package && at < file->info_unit_count; at++) {
        unit unit;
        if (unit_open(&unit, &file->units.items[at], fault) && unit.split_id == id)
            header = unit.header;
    }
    return header && !header_is_of_type(header) ? header : NULL;
}

static const char *check_split(void *context, const elf_file *candidate)
{
    split_lookup *split = context;
    split->flaw.status = JITLAMP_OK;
    dwarf_file *dwarf = NULL;
    const char *verdict = NULL;
    if (!dwarf_file_open(candidate, true, split->lookup.search, 1, &dwarf, &split->flaw)) {
        if (split->skeleton)
            split->header = find_split_unit(dwarf, split->skeleton->split_id, &split->flaw);
        if (split->skeleton ? !split->header : !dwarf->is_package)
            verdict = split->skeleton ? "it is from another build" : "it is not a package";
    }
    split->lookup.is_out_of_memory |= split->flaw.status == JITLAMP_ERROR_NO_MEMORY;
    verdict = split->flaw.status ? split->flaw.message : verdict;
    if (verdict)
        dwarf_file_close(dwarf);
    else
        split->dwarf = dwarf;
    return verdict;
}

/* The package of "program.debug" may be "program.dwp". */
static void try_package_beside(file_lookup *lookup, const char *path)
{
    const char *suffix = strrchr(path, '.');
    file_lookup_try(lookup, "%s.dwp", path);
    if (suffix && (!strcmp(suffix, ".debug") || !strcmp(suffix, ".dbg")))
        file_lookup_try(lookup, "%.*s.dwp", (int)(suffix - path), path);
}

static void try_packages_of(file_lookup *lookup, const elf_file *file)
{
    char *real = search_real_path(lookup->search, file->path);
    if (real)
        try_package_beside(lookup, real);
    try_package_beside(lookup, file->path);
    free(real);
}

static void try_packages(file_lookup *lookup, const program *program)
{
    try_packages_of(lookup, program->elf);
    if (program->debug_elf)
        try_packages_of(lookup, program->debug_elf);
    for (size_t at = 0; at < program->search.directories.count; at++)
        file_lookup_try(lookup, "%s/%s.dwp", program->search.directories.items[at],
                        basename(program->elf->path));
}

static const char *refuse(void *context, const elf_file *candidate)
{
    (void)context, (void)candidate;
    return "it is only being listed";
}

static uint64_t mix_stamp(uint64_t hash, file_stamp stamp)
{
    return XXH3_64bits_withSeed(&stamp, sizeof stamp, hash);
}

jitlamp_status program_fingerprint(const program *program, uint64_t *fingerprint,
                                   jitlamp_error *error)
{
    const elf_file *files[] = {program->elf, program->debug_elf, program->alternate_elf};
    *fingerprint = XXH3_64bits(program->elf->build_id, program->elf->build_id_size);
    for (size_t at = 0; at < sizeof files / sizeof *files; at++)
        *fingerprint =
            mix_stamp(*fingerprint, files[at] ? file_stamp_of(files[at]->path) : (file_stamp){0});
    search packages;
    file_lookup lookup = {.search = &packages, .check = refuse};
    lookup.is_out_of_memory = search_init(&packages, NULL, NULL) != JITLAMP_OK;
    packages.keeps_stamps = true;
    try_packages(&lookup, program);
    /* How many paths lead to one package depends on how the program's path is spelled. */
    for (size_t at = 0; at < packages.tried.count; at++) {
        file_stamp stamp = packages.tried.items[at].stamp;
        bool is_new = stamp.inode;
        for (size_t earlier = 0; earlier < at; earlier++)
            is_new &= memcmp(&packages.tried.items[earlier].stamp, &stamp, sizeof stamp) != 0;
        if (is_new)
            *fingerprint = mix_stamp(*fingerprint, stamp);
    }
    search_release(&packages);
    return file_lookup_finish(&lookup, NULL, NULL, error);
}

static jitlamp_status seek_package(void *context, jitlamp_error *error)
{
    program *program = context;
    split_lookup split = {
        .lookup = {.search = &program->search, .check = check_split, .context = &split}};
    try_packages(&split.lookup, program);
    program->package = (split_file){split.lookup.found, split.dwarf};
    /* A package that is there but of no use is worth a warning. An absent one is usual. */
    bool was_refused = split.lookup.searched.count && strchr(split.lookup.searched.items, '(');
    return file_lookup_finish(&split.lookup, was_refused ? "a usable package for" : NULL,
                              program->elf->path, error);
}

const dwarf_file *program_package(program *program, jitlamp_error *fault)
{
    return once_run(&program->package_sought, seek_package, program, fault)
               ? NULL
               : program->package.dwarf;
}

static unit_header *seek_dwo(program *program, const unit *skeleton, jitlamp_error *fault)
{
    split_lookup split = {
        .lookup = {.search = &program->search, .check = check_split, .context = &split},
        .skeleton = skeleton};
    file_lookup *lookup = &split.lookup;
    const char *name = skeleton->split_name;
    const char *directory = skeleton->directory && *name != '/' ? skeleton->directory : "";
    const char *slash = *directory ? "/" : "";
    if (*directory == '/' || *name == '/')
        file_lookup_try(lookup, "%s%s%s%s", program->search.root, directory, slash, name);
    file_lookup_try(lookup, "%s%s%s", directory, slash, name);
    char *home = lookup->found ? NULL : search_directory_of(&program->search, program->elf->path);
    for (size_t at = 0; home && at <= program->search.directories.count; at++) {
        const char *base = at ? program->search.directories.items[at - 1] : home;
        if (*directory != '/' && *name != '/')
            file_lookup_try(lookup, "%s/%s%s%s", base, directory, slash, name);
        if (*name != '/')
            file_lookup_try(lookup, "%s/%s", base, name);
        file_lookup_try(lookup, "%s/%s", base, basename(name));
    }
    char package[PATH_MAX];
    snprintf(package, sizeof package, "%s.dwp", program->elf->path);
    if (program->package.elf)
        file_lookup_note(lookup, program->package.elf->path, "it lacks the unit");
    else
        file_lookup_note(lookup, package, NULL);
    lookup->is_out_of_memory |= !lookup->found && !home;
    free(home);
    split_file found = {lookup->found, split.dwarf};
    if (file_lookup_finish(lookup, "the split debug file", name, fault) || !found.dwarf)
        return NULL;
    found.dwarf->skeleton = skeleton->header;
    pthread_mutex_lock(&program->splits_lock);
    bool is_kept = VECTOR_PUSH(&program->splits, found) || FAULT_NO_MEMORY(fault);
    pthread_mutex_unlock(&program->splits_lock);
    if (!is_kept)
        close_split(found);
    return is_kept ? split.header : NULL;
}

unit_header *program_split(program *program, const unit *skeleton, jitlamp_error *fault)
{
    unit_header *header = skeleton->header;
    const dwarf_file *package = program_package(program, fault);
    /* Skeletons with one id take one lock, because they would share a unit of the package. */
    pthread_mutex_t *lock = &program->split_locks[skeleton->split_id % SPLIT_LOCK_COUNT];
    pthread_mutex_lock(lock);
    if (!header->has_sought_partner && !fault->status) {
        unit_header *split = package ? find_split_unit(package, skeleton->split_id, fault) : NULL;
        split = split ? split : seek_dwo(program, skeleton, fault);
        if (split && !split->partner)
            split->partner = header;
        __atomic_store_n(&header->partner, split, __ATOMIC_RELEASE);
        header->has_sought_partner = !fault->status;
    }
    unit_header *split = header->partner;
    pthread_mutex_unlock(lock);
    return split;
}

uint64_t program_split_weight(program *program, const unit *skeleton)
{
    jitlamp_error fault = {0};
    const dwarf_file *package = program_package(program, &fault);
    const unit_header *packed = package ? find_split_unit(package, skeleton->split_id, &fault) : 0;
    if (packed)
        return packed->end - packed->offset;
    char path[PATH_MAX];
    const char *name = skeleton->split_name;
    bool is_relative = skeleton->directory && *name != '/';
    snprintf(path, sizeof path, "%s%s%s", is_relative ? skeleton->directory : "",
             is_relative ? "/" : "", name);
    uint64_t size = file_stamp_of(path).size;
    char *home = size ? NULL : search_directory_of(&program->search, program->elf->path);
    for (int attempt = 0; home && !size && attempt < 2; attempt++) {
        snprintf(path, sizeof path, "%s/%s", home, attempt ? basename(name) : name);
        size = file_stamp_of(path).size;
    }
    free(home);
    return size;
}
