#include "tools/process/module_file.h"

#include "base/status.h"
#include "tools/elf/debuginfod.h"

jitlamp_status module_file_check(const process *process, const loaded_headers *headers,
                                 elf_file **file, jitlamp_error *error)
{
    if (!headers || loaded_headers_match(headers, process, *file, error))
        return JITLAMP_OK;
    elf_close(*file);
    *file = NULL;
    return JITLAMP_ERROR_BAD_FILE;
}

static bool try_path(const process *process, const char *path, const loaded_headers *headers,
                     elf_file **file)
{
    return path && !elf_open(path, file, NULL) && !module_file_check(process, headers, file, NULL);
}

static bool try_beside_core(process *process, const char *path, const loaded_headers *headers,
                            elf_file **file)
{
    const char *name = basename(process_local_path(process, path));
    return process->core_directory &&
           try_path(process, process_format(process, "%s/%s", process->core_directory, name),
                    headers, file);
}

static bool try_debuginfod(const process *process, const loaded_headers *headers, elf_file **file,
                           jitlamp_error *error)
{
    size_t size = cursor_left(&headers->build_id);
    if (!size || !*debuginfod_servers())
        return false;
    jitlamp_error fault = {0}, first = *error;
    char *path = debuginfod_fetch(DEBUGINFOD_EXECUTABLE, headers->build_id.at, size, &fault);
    if (!path)
        status_describe(error, first.status, "%s; nor does debuginfod have it (%s)", first.message,
                        fault.message);
    bool is_found = try_path(process, path, headers, file);
    free(path);
    return is_found;
}

jitlamp_status module_file_find(process *process, uint64_t start, const char *path,
                                const loaded_headers *headers, elf_file **file,
                                jitlamp_error *error)
{
    const mapping *first = process_mapping_at(process, start);
    if (!first && !*path)
        return FAIL(error, JITLAMP_ERROR_NOT_FOUND, "%s does not say which file the program is",
                    process->backend->noun);
    jitlamp_status status = first ? process->backend->open_file(process, first, file, error)
                                  : elf_open(process_local_path(process, path), file, error);
    status = status ? status : module_file_check(process, headers, file, error);
    if (!status || status == JITLAMP_ERROR_NO_MEMORY || !headers)
        return status;
    return try_beside_core(process, path, headers, file) ||
                   try_debuginfod(process, headers, file, error)
               ? JITLAMP_OK
               : status;
}
