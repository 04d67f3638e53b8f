/* A core's notes. Their layouts are the kernel's, and are the same on both CPUs up to the
 * registers. */
#include "tools/crash/core.h"

#include <elf.h>

static bool read_status(core *core, cursor note, gaps *gaps)
{
    cursor_skip(&note, 12);
    int32_t signal = (int32_t)cursor_number(&note, 2);
    cursor_skip(&note, 18);
    core_thread thread = {.id = (uint32_t)cursor_number(&note, 4)};
    cursor_skip(&note, 76);
    thread.registers = core->cpu->read_thread(&note);
    if (note.fault)
        return false;
    if (!core->threads.count)
        core->signal.number = signal;
    gaps_got(gaps, VECTOR_PUSH(&core->threads, thread));
    return true;
}

static bool read_process(core *core, cursor note)
{
    cursor_skip(&note, 24);
    core->process_id = (uint32_t)cursor_number(&note, 4);
    cursor_skip(&note, 28);
    cursor command = cursor_take(&note, sizeof core->command - 1);
    memcpy(core->command, command.at, cursor_left(&command));
    for (size_t end = strlen(core->command); end && core->command[end - 1] == ' ';)
        core->command[--end] = 0;
    return !note.fault;
}

/* gdb writes one of these after each thread, and the kernel only after the first. */
static bool read_signal(core *core, cursor note)
{
    if (cursor_left(&note) < sizeof core->signal)
        return false;
    if (core->threads.count == 1) {
        memcpy(&core->signal, note.at, sizeof core->signal);
        core->has_signal_details = true;
    }
    return true;
}

static bool read_auxiliary_vector(core *core, cursor note)
{
    while (cursor_left(&note)) {
        uint64_t type = cursor_number(&note, 8), value = cursor_number(&note, 8);
        if (type == AT_ENTRY)
            core->entry = value;
        else if (type == AT_PHDR)
            core->program_headers = value;
        else if (type == AT_SYSINFO_EHDR)
            core->vdso = value;
    }
    return !note.fault;
}

static bool read_mappings(core *core, cursor note, gaps *gaps)
{
    uint64_t count = cursor_number(&note, 8), page_size = cursor_number(&note, 8);
    if (count > cursor_left(&note) / 24)
        return false;
    for (cursor ranges = cursor_take(&note, 24 * count); cursor_left(&ranges) && !note.fault;) {
        core_mapping mapping = {.path = cursor_string(&note)};
        mapping.start = cursor_number(&ranges, 8);
        mapping.end = cursor_number(&ranges, 8);
        mapping.offset = cursor_number(&ranges, 8) * page_size;
        if (!note.fault && mapping.end > mapping.start)
            gaps_got(gaps, VECTOR_PUSH(&core->mappings, mapping));
    }
    return !note.fault;
}

static bool read_signature_bits(core *core, cursor note)
{
    cursor_skip(&note, 8); /* those of pointers to data */
    core->signature_bits = cursor_number(&note, 8);
    return !note.fault;
}

static bool read_note(core *core, uint64_t type, cursor note, gaps *gaps)
{
    switch (type) {
    case NT_PRSTATUS:
        return read_status(core, note, gaps);
    case NT_PRPSINFO:
        return read_process(core, note);
    case NT_SIGINFO:
        return read_signal(core, note);
    case NT_AUXV:
        return read_auxiliary_vector(core, note);
    case NT_FILE:
        return read_mappings(core, note, gaps);
    case NT_ARM_PAC_MASK:
        return read_signature_bits(core, note);
    default:
        return true;
    }
}

bool core_read_notes(core *core, cursor notes, gaps *gaps)
{
    bool is_sound = true;
    while (cursor_left(&notes)) {
        uint64_t name_size = cursor_number(&notes, 4), size = cursor_number(&notes, 4);
        uint64_t type = cursor_number(&notes, 4);
        cursor name = cursor_take(&notes, (name_size + 3) & ~(uint64_t)3);
        cursor note = cursor_take(&notes, size);
        const char *owner = cursor_string(&name);
        if (!notes.fault && (!strcmp(owner, "CORE") || !strcmp(owner, "LINUX")))
            is_sound &= read_note(core, type, note, gaps);
        cursor_skip(&notes, -size & 3);
    }
    return is_sound && !notes.fault;
}
