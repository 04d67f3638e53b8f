#include "tools/process/process.h"

#include "containers/keyed.h"

#include <stdarg.h>
#include <stdio.h>

void process_close(process *process)
{
    if (process->state)
        process->backend->release(process->state);
    free(process->regions.items);
    free(process->mappings.items);
    free(process->threads.items);
    arena_release(&process->arena);
    arena_release(&process->code_arena);
    arena_release(&process->look_arena);
}

bool process_read_auxiliary_vector(process *process, cursor vector)
{
    while (cursor_left(&vector)) {
        uint64_t type = cursor_number(&vector, 8), value = cursor_number(&vector, 8);
        if (type == AT_ENTRY)
            process->entry = value;
        else if (type == AT_PHDR)
            process->program_headers = value;
        else if (type == AT_EXECFN)
            process->program_name = value;
        else if (type == AT_SYSINFO_EHDR)
            process->vdso = value;
    }
    return !vector.fault;
}

const region *process_region_at(const process *process, uint64_t address)
{
    const region *all = process->regions.items;
    size_t rank = keyed_rank(all, process->regions.count, sizeof *all, address);
    return rank && address < all[rank - 1].end ? &all[rank - 1] : NULL;
}

const mapping *process_mapping_at(const process *process, uint64_t address)
{
    const mapping *all = process->mappings.items;
    size_t rank = keyed_rank(all, process->mappings.count, sizeof *all, address);
    return rank && address < all[rank - 1].end ? &all[rank - 1] : NULL;
}

const char *process_read_string(process *process, uint64_t address, size_t most)
{
    char room[SMALLEST_PAGE];
    cursor bytes =
        process_read_some(process, address, room, most < sizeof room ? most : sizeof room);
    const char *string = cursor_string(&bytes);
    return bytes.fault ? NULL : process_format(process, "%s", string);
}

const char *process_local_path(process *process, const char *path)
{
    static const char mark[] = " (deleted)";
    size_t length = strlen(path), mark_length = strlen(mark);
    if (length > mark_length && !strcmp(path + length - mark_length, mark))
        length -= mark_length;
    return process_format_for_look(process, "%s%.*s", process->root ? process->root : "",
                                   (int)length, path);
}

__attribute__((format(printf, 3, 0))) static const char *keep(process *process, arena *arena,
                                                              const char *format, va_list arguments)
{
    char *made;
    int length = vasprintf(&made, format, arguments);
    if (!process_allocated(process, length >= 0))
        return "";
    const char *kept = arena_copy(arena, made, (size_t)length);
    free(made);
    return process_allocated(process, kept) ? kept : "";
}

void process_warn(process *process, const char *format, ...)
{
    warnings *warnings = &process->warnings;
    va_list arguments;
    va_start(arguments, format);
    if (warnings->count < MOST_WARNINGS)
        warnings->messages[warnings->count] = keep(process, &process->arena, format, arguments);
    warnings->count++;
    va_end(arguments);
}

void process_warn_of(process *process, const jitlamp_error *error)
{
    if (process_allocated(process, error->status != JITLAMP_ERROR_NO_MEMORY))
        process_warn(process, "%s", error->message);
}

const char *process_format(process *process, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const char *kept = keep(process, &process->arena, format, arguments);
    va_end(arguments);
    return kept;
}

const char *process_format_for_code(process *process, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const char *kept = keep(process, &process->code_arena, format, arguments);
    va_end(arguments);
    return kept;
}

const char *process_format_for_look(process *process, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const char *kept = keep(process, &process->look_arena, format, arguments);
    va_end(arguments);
    return kept;
}
