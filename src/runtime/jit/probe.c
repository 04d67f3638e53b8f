/* A debugger tells its inferior nothing, but gdb sets breakpoints of its own on certain symbols in
 * every object that it loads. The probe gives those names to words of our data, which never run.
 * Reading the words then shows which of gdb's breakpoints are inserted.
 *
 * - gdb keeps one on __jit_debug_register_code, in each object that also has a descriptor.
 * - During a command that waits for a frame, gdb has one on _Unwind_DebugHook and on each longjmp,
 *   in case the program leaves that frame by a throw or a jump.
 *
 * The symbols' sections are empty, so that they hide none of the host's own from a debugger. */
#include "runtime/jit/probe.h"

#include "runtime/emit/writer.h"
#include "runtime/jit/breakpoint.h"
#include "runtime/jit/platform.h"

typedef struct probe_strings {
    char none[1];
    char text[sizeof ".text"];
    char data[sizeof ".bss"];
    char symbols[sizeof ".symtab"];
    char strings[sizeof ".strtab"];
    char hook[sizeof "__jit_debug_register_code"];
    char descriptor[sizeof "__jit_debug_descriptor"];
    char unwind_hook[sizeof "_Unwind_DebugHook"];
    char jump[sizeof "_siglongjmp"];
} probe_strings;

enum {
    PROBE_STRINGS = 1,
    PROBE_TEXT,
    PROBE_DATA,
    PROBE_SYMBOLS,
    PROBE_SECTION_COUNT
};

typedef struct probe_object {
    Elf64_Ehdr header;
    Elf64_Shdr sections[PROBE_SECTION_COUNT];
    Elf64_Sym symbols[5];
    probe_strings names;
} probe_object;

static struct {
    uint32_t loaded;
    uint32_t in_command;
    jit_descriptor descriptor;
} marks = {.descriptor = {.version = 1}};

static void write_probe_header(jit_code_entry *entry, probe_object *object, size_t section_count)
{
    object->header = writer_file_header(HOST_CPU, offsetof(probe_object, sections), section_count,
                                        PROBE_STRINGS);
    object->names = (probe_strings){"",
                                    ".text",
                                    ".bss",
                                    ".symtab",
                                    ".strtab",
                                    "__jit_debug_register_code",
                                    "__jit_debug_descriptor",
                                    "_Unwind_DebugHook",
                                    "_siglongjmp"};
    object->sections[PROBE_STRINGS] = (Elf64_Shdr){.sh_name = offsetof(probe_strings, strings),
                                                   .sh_type = SHT_STRTAB,
                                                   .sh_offset = offsetof(probe_object, names),
                                                   .sh_size = sizeof object->names};
    entry->symfile_addr = (const uint8_t *)object;
    entry->symfile_size = sizeof *object;
}

static Elf64_Sym probe_symbol(size_t name, unsigned section, const void *address)
{
    return (Elf64_Sym){.st_name = (Elf64_Word)name,
                       .st_info =
                           ELF64_ST_INFO(STB_GLOBAL, section == PROBE_TEXT ? STT_FUNC : STT_OBJECT),
                       .st_shndx = (Elf64_Section)section,
                       .st_value = (uintptr_t)address};
}

void probe_write(jit_code_entry *entry)
{
    static probe_object object;
    write_probe_header(entry, &object, PROBE_SECTION_COUNT);
    object.sections[PROBE_TEXT] = (Elf64_Shdr){.sh_name = offsetof(probe_strings, text),
                                               .sh_type = SHT_NOBITS,
                                               .sh_flags = SHF_ALLOC | SHF_EXECINSTR,
                                               .sh_addr = (uintptr_t)&marks};
    object.sections[PROBE_DATA] = (Elf64_Shdr){.sh_name = offsetof(probe_strings, data),
                                               .sh_type = SHT_NOBITS,
                                               .sh_flags = SHF_ALLOC | SHF_WRITE,
                                               .sh_addr = (uintptr_t)&marks};
    object.sections[PROBE_SYMBOLS] = (Elf64_Shdr){.sh_name = offsetof(probe_strings, symbols),
                                                  .sh_type = SHT_SYMTAB,
                                                  .sh_offset = offsetof(probe_object, symbols),
                                                  .sh_size = sizeof object.symbols,
                                                  .sh_link = PROBE_STRINGS,
                                                  .sh_info = 1,
                                                  .sh_entsize = sizeof(Elf64_Sym)};
    object.symbols[1] = probe_symbol(offsetof(probe_strings, hook), PROBE_TEXT, &marks.loaded);
    object.symbols[2] =
        probe_symbol(offsetof(probe_strings, descriptor), PROBE_DATA, &marks.descriptor);
    object.symbols[3] =
        probe_symbol(offsetof(probe_strings, unwind_hook), PROBE_TEXT, &marks.in_command);
    object.symbols[4] = probe_symbol(offsetof(probe_strings, jump), PROBE_TEXT, &marks.in_command);
}

void probe_write_empty(jit_code_entry *entry)
{
    static probe_object object;
    write_probe_header(entry, &object, PROBE_STRINGS + 1);
}

bool probe_sees_gdb(void)
{
    return host_platform != PLATFORM_RR && breakpoint_is_at((uintptr_t)&marks.loaded);
}

bool probe_sees_command(void)
{
    return probe_sees_gdb() && breakpoint_is_at((uintptr_t)&marks.in_command);
}
