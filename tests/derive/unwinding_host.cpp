// Runs a function from a file of machine code, with libgcc's unwinder on:
//
//     derive_unwinding_host MODE FILE [OFFSET KIND REGISTER VALUE]...
//
// With no rules, they are derived. The function takes a callee and the number 32, and must call
// that callee, which does what MODE says. MODE may also be "object", to write generated.o instead.
#include "verifier.h"

#include <jitlamp/aot.h>
#include <jitlamp/jit.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <exception>
#include <fcntl.h>
#include <string>
#include <sys/mman.h>
#include <ucontext.h>
#include <unistd.h>
#include <unwind.h>
#include <vector>

namespace
{

const int preserved[] = {JITLAMP_X86_64_RBX, JITLAMP_X86_64_RBP, 12, 13, 14, 15};
std::string mode;
jitlamp_range range;
uintptr_t return_address;
unsigned long right_walks, ended_walks, wrong_walks;

// Each callee-saved register holds 1000 plus its number, from before the call until after it.
extern "C" [[gnu::noinline]] void call_generated(void (*callee)())
{
    auto *function = reinterpret_cast<void (*)(void (*)(), long)>(range.start);
    register long rbx asm("rbx") = 1003, r12 asm("r12") = 1012, r13 asm("r13") = 1013,
                      r14 asm("r14") = 1014, r15 asm("r15") = 1015;
    asm volatile("" : "+r"(rbx), "+r"(r12), "+r"(r13), "+r"(r14), "+r"(r15));
    try {
        function(callee, 32);
    } catch (int) {
        asm volatile("" : "+r"(rbx), "+r"(r12), "+r"(r13), "+r"(r14), "+r"(r15));
        std::printf("caught %ld %ld %ld %ld %ld\n", rbx, r12, r13, r14, r15);
    }
}

uint64_t at_entry[6];

_Unwind_Reason_Code check_caller(_Unwind_Context *frame, void *verdict)
{
    if (_Unwind_GetIP(frame) != return_address)
        return _URC_NO_REASON;
    *static_cast<unsigned long **>(verdict) = &right_walks;
    for (size_t at = 0; at < 6; at++)
        if (_Unwind_GetGR(frame, preserved[at]) != at_entry[at])
            *static_cast<unsigned long **>(verdict) = &wrong_walks;
    return _URC_END_OF_STACK;
}

void walk_at_step(int, siginfo_t *, void *context)
{
    const greg_t *now = static_cast<ucontext_t *>(context)->uc_mcontext.gregs;
    if (static_cast<uint64_t>(now[REG_RIP]) == range.start) {
        return_address = *reinterpret_cast<uintptr_t *>(now[REG_RSP]);
        size_t at = 0;
        for (int reg : {REG_RBX, REG_RBP, REG_R12, REG_R13, REG_R14, REG_R15})
            at_entry[at++] = static_cast<uint64_t>(now[reg]);
    }
    if (static_cast<uint64_t>(now[REG_RIP]) == return_address) {
        std::printf("%lu %lu %lu\n", right_walks, ended_walks, wrong_walks);
        std::exit(0);
    }
    unsigned long *verdict = &ended_walks;
    if (return_address) {
        _Unwind_Backtrace(check_caller, &verdict);
        ++*verdict;
    }
}

void do_nothing()
{
}

void act()
{
    if (mode == "throw")
        throw 1;
    if (mode == "crash")
        std::abort();
    jitlamp_jit_print_backtrace(STDOUT_FILENO, nullptr);
    std::exit(0);
}

void run(const jitlamp_details *details)
{
    if (mode == "verify") {
        subject subject = {range, details, nullptr, 0, nullptr, 0};
        tally tally = {};
        verify(&subject, [](void *) { call_generated(do_nothing); }, nullptr, &tally);
        tally_print(&tally);
        std::puts("}");
    } else if (mode == "step") {
        struct sigaction action = {};
        action.sa_sigaction = walk_at_step;
        action.sa_flags = SA_SIGINFO;
        sigaction(SIGTRAP, &action, nullptr);
        __builtin_ia32_writeeflags_u64(__builtin_ia32_readeflags_u64() | 0x100);
        call_generated(do_nothing);
    } else {
        call_generated(mode == "return" ? do_nothing : act);
    }
}

void check(jitlamp_status status, const jitlamp_error &error)
{
    if (status) {
        std::fprintf(stderr, "%s\n", error.message);
        std::exit(1);
    }
}

void write_object(const jitlamp_function &function)
{
    jitlamp_error error;
    jitlamp_aot *aot;
    jitlamp_aot_options options = {};
    options.size = sizeof options;
    options.kind = JITLAMP_AOT_OBJECT;
    options.descriptor = open("generated.o", O_RDWR | O_CREAT, S_IRUSR | S_IWUSR);
    check(jitlamp_aot_create(&options, &aot, &error), error);
    check(jitlamp_aot_add(aot, &function, nullptr, &error), error);
    check(jitlamp_aot_finish(aot, &error), error);
    jitlamp_aot_destroy(aot);
}

} // namespace

int main(int count, char **arguments)
{
    const size_t most = 4096;
    void *code =
        mmap(nullptr, most, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    FILE *file = count > 2 && code != MAP_FAILED ? std::fopen(arguments[2], "rb") : nullptr;
    if (!file)
        return 1;
    mode = arguments[1];
    range = {reinterpret_cast<uintptr_t>(code), std::fread(code, 1, most, file)};
    std::fclose(file);
    std::vector<jitlamp_frame_rule> rules;
    for (char **at = arguments + 3; at + 4 <= arguments + count; at += 4)
        rules.push_back({static_cast<uint32_t>(std::stoi(at[0])),
                         static_cast<jitlamp_rule_kind>(std::stoi(at[1])),
                         static_cast<uint32_t>(std::stoi(at[2])), std::stoi(at[3])});

    jitlamp_error error;
    jitlamp_jit_options options = {};
    options.size = sizeof options;
    options.flags = JITLAMP_JIT_UNWINDER;
    check(jitlamp_jit_configure(&options, &error), error);
    jitlamp_machine_code machine = {};
    machine.size = sizeof machine;
    machine.ranges = &range;
    machine.range_count = 1;
    static jitlamp_derived *derived;
    check(jitlamp_derive(&machine, &derived, &error), error);
    jitlamp_function function = {};
    function.size = sizeof function;
    function.name = "generated";
    function.ranges = &range;
    function.range_count = 1;
    function.frame = JITLAMP_FRAME_RULES;
    function.rules = rules.empty() ? derived->details->rules : rules.data();
    function.rule_count = rules.empty() ? derived->details->rule_count : rules.size();
    check(jitlamp_jit_add(&function, &error), error);
    check(jitlamp_jit_flush(JITLAMP_FLUSH_NEW, &error), error);

    std::set_terminate([] {
        std::puts("terminated");
        std::exit(0);
    });
    if (mode == "object")
        write_object(function);
    else
        run(derived->details);
}
