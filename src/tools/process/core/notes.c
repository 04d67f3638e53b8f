/* The layouts of the notes are the kernel's, and are the same on both CPUs up to the registers. */
#include "tools/process/core/notes.h"

#include "tools/elf/headers.h"

static bool read_status(process *process, cursor note)
{
    cursor_skip(&note, 12);
    int32_t signal = (int32_t)cursor_number(&note, 2);
    cursor_skip(&note, 18);
    uint32_t id = (uint32_t)cursor_number(&note, 4);
    cursor_skip(&note, 76);
    saved_thread saved = process->cpu->read_thread(&note);
    if (note.fault)
        return false;
    if (!process->threads.count)
        process->signal.number = signal;
    thread thread = {.id = id,
                     .own_id = id,
                     .registers = saved.registers,
                     .call = saved.call,
                     .thread_pointer = saved.thread_pointer};
    /* The kernel clears both in a thread that it starts for its own work, to say so. */
    if (!saved.registers.pc && !saved.registers.values[process->cpu->stack_pointer] &&
        process->threads.count)
        thread.capture = THREAD_KERNEL_WORKER;
    process_allocated(process, VECTOR_PUSH(&process->threads, thread));
    return true;
}

/* AArch64's follows the other registers of its thread. */
static bool read_thread_pointer(process *process, cursor note)
{
    uint64_t pointer = cursor_number(&note, 8);
    if (process->threads.count)
        process->threads.items[process->threads.count - 1].thread_pointer = pointer;
    return !note.fault;
}

static bool read_process(process *process, cursor note)
{
    cursor_skip(&note, 16);
    process->user = (uint32_t)cursor_number(&note, 4);
    cursor_skip(&note, 4);
    process->id = process->own_id = (uint32_t)cursor_number(&note, 4);
    cursor_skip(&note, 12);
    cursor name = cursor_take(&note, THREAD_NAME_BYTES);
    /* The kernel writes this note after a thread's, and gives the main thread's name. gdb writes it
     * first, and gives the program's. */
    if (process->threads.count && !note.fault)
        memcpy(process->main_thread_name, name.at, THREAD_NAME_BYTES - 1);
    cursor command = cursor_take(&note, 80);
    size_t length = strnlen((const char *)command.at, cursor_left(&command));
    /* The kernel ends a whole command line with a space, and cuts a long one. */
    bool is_cut = length >= 79 && command.at[length - 1] != ' ';
    while (length && command.at[length - 1] == ' ')
        length--;
    process->command =
        process_format(process, "%.*s%s", (int)length, command.at, is_cut ? "..." : "");
    return !note.fault;
}

/* gdb writes one of these after each thread, and the kernel only after the first. */
static bool read_signal(process *process, cursor note)
{
    if (cursor_left(&note) < sizeof process->signal)
        return false;
    if (process->threads.count == 1) {
        memcpy(&process->signal, note.at, sizeof process->signal);
        process->has_signal_details = true;
    }
    return true;
}

static bool read_mappings(process *process, cursor note)
{
    uint64_t count = cursor_number(&note, 8), page_size = cursor_number(&note, 8);
    if (count > cursor_left(&note) / 24)
        return false;
    for (cursor ranges = cursor_take(&note, 24 * count); cursor_left(&ranges) && !note.fault;) {
        mapping mapping = {.path = cursor_string(&note)};
        mapping.start = cursor_number(&ranges, 8);
        mapping.end = cursor_number(&ranges, 8);
        mapping.offset = cursor_number(&ranges, 8) * page_size;
        if (!note.fault && mapping.end > mapping.start)
            process_allocated(process, VECTOR_PUSH(&process->mappings, mapping));
    }
    return !note.fault;
}

static bool read_signature_bits(process *process, cursor note)
{
    cursor_skip(&note, 8); /* those of pointers to data */
    process->signature_bits = cursor_number(&note, 8);
    return !note.fault;
}

static bool read_note(process *process, uint64_t type, cursor note)
{
    switch (type) {
    case NT_PRSTATUS:
        return read_status(process, note);
    case NT_PRPSINFO:
        return read_process(process, note);
    case NT_SIGINFO:
        return read_signal(process, note);
    case NT_AUXV:
        return process_read_auxiliary_vector(process, note);
    case NT_FILE:
        return read_mappings(process, note);
    case NT_ARM_TLS:
        return read_thread_pointer(process, note);
    case NT_ARM_PAC_MASK:
        return read_signature_bits(process, note);
    default:
        return true;
    }
}

bool core_read_notes(process *process, cursor notes)
{
    bool is_sound = true;
    for (elf_note note; elf_note_read(&notes, 4, &note);)
        if (elf_note_is_from(&note, "CORE") || elf_note_is_from(&note, "LINUX"))
            is_sound &= read_note(process, note.type, note.data);
    return is_sound && !notes.fault;
}
