/* Faults below two generated functions, and aborts in its handler. */
#include "../../../src/format/jit_interface.h"

#include <jitlamp/jit.h>
#include <jitlamp/trace.h>

#include <elf.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

extern jit_descriptor __jit_debug_descriptor;

static const uint32_t program[] = {
    /* outer */
    0xa9bf7bfd, /* stp x29, x30, [sp, #-16]! */
    0x910003fd, /* mov x29, sp */
    0x94000003, /* bl leaf */
    0xa8c17bfd, /* ldp x29, x30, [sp], #16 */
    0xd65f03c0, /* ret */
    /* leaf */
    0xf9400000, /* ldr x0, [x0] */
    0xd65f03c0, /* ret */
};

static void describe(const char *name, const uint32_t *code, size_t count, jitlamp_frame_kind frame)
{
    jitlamp_range range = {(uintptr_t)code, count * sizeof *code};
    jitlamp_function function = {
        .size = sizeof function, .name = name, .ranges = &range, .range_count = 1, .frame = frame};
    if (jitlamp_jit_add(&function, NULL))
        exit(2);
}

/* As LLVM does it: a relocatable object, with its code's address filled in. */
static void register_object(const char *path, uint32_t *code)
{
    static _Alignas(8) uint8_t file[1 << 16];
    static jit_code_entry entry = {.symfile_addr = file};
    entry.symfile_size = (uint64_t)read(open(path, O_RDONLY), file, sizeof file);
    Elf64_Shdr *section = (Elf64_Shdr *)(file + ((Elf64_Ehdr *)file)->e_shoff);
    while (!(section->sh_flags & SHF_EXECINSTR))
        section++;
    section->sh_addr = (uintptr_t)memcpy(code, file + section->sh_offset, section->sh_size);
    entry.next_entry = __jit_debug_descriptor.first_entry;
    __jit_debug_descriptor.first_entry = &entry;
}

static void handle(int number, siginfo_t *info, void *context)
{
    (void)number;
    (void)info;
    (void)context;
    abort();
}

/* With the path of an object, that has the leaf, and outer has no frame rules. */
int main(int argc, char **argv)
{
    uint32_t *code = mmap(NULL, sizeof program, PROT_READ | PROT_WRITE | PROT_EXEC,
                          MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (code == MAP_FAILED || jitlamp_trace_start(NULL, NULL) ||
        jitlamp_trace_select("*", JITLAMP_TRACE_RECORD, NULL))
        return 2;
    memcpy(code, program, sizeof program);
    describe("outer", code, 5, argc > 1 ? JITLAMP_FRAME_UNKNOWN : JITLAMP_FRAME_POINTER);
    if (argc > 1)
        register_object(argv[1], code + 5);
    else
        describe("leaf", code + 5, 2, JITLAMP_FRAME_LEAF);
    __builtin___clear_cache((char *)code, (char *)code + sizeof program);
    sigaction(SIGSEGV, &(struct sigaction){.sa_sigaction = handle, .sa_flags = SA_SIGINFO}, NULL);
    JITLAMP_SPAN(vm, run, "%d", 7);
    return ((int (*)(long))(uintptr_t)code)(24) + 1;
}
