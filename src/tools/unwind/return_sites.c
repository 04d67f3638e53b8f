#include "tools/unwind/return_sites.h"

bool is_signal_return(modules *modules, uint64_t pc)
{
    const cpu *cpu = modules->loader.process->cpu;
    char code[16];
    return modules_read_code(modules, pc, code, cpu->signal_return_bytes) &&
           !memcmp(code, cpu->signal_return, cpu->signal_return_bytes);
}

/* HotSpot's interpreter pushes a return address and jumps. */
bool is_plausible(generated *generated, const frame_step *step)
{
    uint64_t pc = step->caller.pc;
    hotspot_blob blob;
    return !step->result && generated_is_code(generated, pc - 1) &&
           (code_follows_call(generated->modules, pc) || is_signal_return(generated->modules, pc) ||
            (generated_find_blob(generated, pc, &blob) && blob.is_interpreter));
}
