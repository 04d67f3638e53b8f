// Usage: unwinding MODE. Throws or crashes below two generated AArch64 functions. It has only C's
// headers, which are all that the cross compiler comes with.
#include <jitlamp/jit.h>

// NOLINTBEGIN(modernize-deprecated-headers)
#include <signal.h>
#include <string.h>
// NOLINTEND(modernize-deprecated-headers)
#include <sys/mman.h>
#include <unistd.h>

namespace
{

// Each takes the last function to call in x0. `inner` keeps no frame pointer, and overwrites two
// registers that its callers rely on.
const uint32_t program[] = {
    0xa9bf7bfd, // outer: stp x29, x30, [sp, #-16]!
    0x910003fd, //        mov x29, sp
    0x94000003, //        bl inner
    0xa8c17bfd, //        ldp x29, x30, [sp], #16
    0xd65f03c0, //        ret
    0xa9be7bf3, // inner: stp x19, x30, [sp, #-32]!
    0xfd000be8, //        str d8, [sp, #16]
    0x92800013, //        mov x19, #-1
    0x9e6703e8, //        fmov d8, xzr
    0xd63f0000, //        blr x0
    0x00000000, //        udf #0
};

using callee = void (*)();
void (*outer)(callee);

void add(const char *name, jitlamp_range range, const jitlamp_frame_rule *rules, size_t count)
{
    jitlamp_function function = {};
    function.size = sizeof function;
    function.name = name;
    function.ranges = &range;
    function.range_count = 1;
    function.frame = rules ? JITLAMP_FRAME_RULES : JITLAMP_FRAME_POINTER;
    function.rules = rules;
    function.rule_count = count;
    if (jitlamp_jit_add(&function, nullptr))
        _exit(2);
}

void generate()
{
    jitlamp_jit_options options = {sizeof options, JITLAMP_JIT_UNWINDER, nullptr, 0};
    void *code = mmap(nullptr, sizeof program, PROT_READ | PROT_WRITE | PROT_EXEC,
                      MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (code == MAP_FAILED || jitlamp_jit_configure(&options, nullptr))
        _exit(2);
    memcpy(code, program, sizeof program);
    __builtin___clear_cache((char *)code, (char *)code + sizeof program);
    const jitlamp_frame_rule rules[] = {{4, JITLAMP_RULE_CFA, JITLAMP_AARCH64_SP, 32},
                                        {4, JITLAMP_RULE_SAVED, 19, -32},
                                        {4, JITLAMP_RULE_SAVED, 30, -24},
                                        {8, JITLAMP_RULE_SAVED, 72, -16}};
    add("outer", {(uintptr_t)code, 20}, nullptr, 0);
    add("inner", {(uintptr_t)code + 20, 24}, rules, sizeof rules / sizeof *rules);
    outer = (void (*)(callee))code;
}

__attribute__((noinline)) bool is_caught()
{
    try {
        outer([] { throw 7; });
    } catch (int) {
        return true;
    }
    return false;
}

// An optimiser keeps both values across the call in the registers that `inner` overwrites.
__attribute__((noinline)) bool throw_keeps(uint64_t integer, double real)
{
    bool has_arrived = is_caught();
    __asm__ volatile("" : "+r"(integer));
    return has_arrived && integer == 42 && real == 1.5;
}

void on_signal(int, siginfo_t *, void *context)
{
    jitlamp_jit_print_backtrace(STDOUT_FILENO, context);
    _exit(0);
}

} // namespace

int main(int argc, char **argv)
{
    struct sigaction action = {};
    action.sa_sigaction = on_signal;
    action.sa_flags = SA_SIGINFO;
    sigaction(SIGSEGV, &action, nullptr);
    sigaction(SIGILL, &action, nullptr);
    generate();
    if (!strcmp(argv[1], "throw"))
        return !throw_keeps(40 + argc, argc - 0.5);
    callee returns = [] {};
    outer(strcmp(argv[1], "null") ? returns : nullptr);
    return 1;
}
