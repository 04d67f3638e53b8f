/* Usage: verify_asmjit FIRST_SEED COUNT [frame|value|binding]
 * Verifies random programs, perhaps with a fault of that kind planted, and prints the totals. */
#include "random_program.hpp"

#include <algorithm>
#include <cinttypes>
#include <cstring>
#include <string>

namespace
{

struct Totals {
    tally checked = {};
    uint64_t identical = 0, right_results = 0, uses = 0, located_uses = 0;
};

struct Call {
    const Compilation *compiled;
    uint64_t result;
};

void call(void *context)
{
    Call *call = static_cast<Call *>(context);
    call->result = call->compiled->function(1, 2, 3, 4, 5, 6, 7, 8);
}

void count_uses(const Program &program, const Compilation &compiled, const DebugInfo &debug,
                const std::vector<jitlamp_location> &locations, Totals &totals)
{
    for (size_t at = 0; at < program.statements.size(); at++)
        for (uint32_t variable : program.uses(program.statements[at])) {
            uint32_t offset = debug.place_of(compiled.nodes[at]).start;
            totals.uses++;
            totals.located_uses += std::any_of(
                locations.begin(), locations.end(), [&](const jitlamp_location &location) {
                    return location.variable == variable && location.start <= offset &&
                           offset < location.end;
                });
        }
}

void check(uint64_t seed, const std::string &fault, Totals &totals)
{
    asmjit::JitRuntime runtime;
    Program program(seed, 300);
    Compilation plain(program, runtime, false), described(program, runtime, true);
    if (!described.debug)
        abort();
    DebugInfo &debug = *described.debug;
    jitlamp_machine_code code = debug.machine_code((const void *)described.function);
    totals.identical += plain.code.codeSize() == described.code.codeSize() &&
                        !memcmp((const void *)plain.function, (const void *)described.function,
                                plain.code.codeSize());
    std::vector<jitlamp_binding> bindings(code.bindings, code.bindings + code.binding_count);
    for (jitlamp_binding &binding : bindings) /* a compiler that mistakes rcx for rdx */
        if (fault == "binding" && binding.kind == JITLAMP_BIND_REGISTER &&
            binding.reg == JITLAMP_X86_64_RCX)
            binding.reg = JITLAMP_X86_64_RDX;
    code.bindings = bindings.data();
    jitlamp_derived *derived;
    jitlamp_error error;
    if (jitlamp_derive(&code, &derived, &error) ||
        debug.publish((const void *)described.function, &error) ||
        jitlamp_jit_flush(JITLAMP_FLUSH_NEW, &error)) {
        fprintf(stderr, "seed %" PRIu64 ": %s\n", seed, error.message);
        exit(1);
    }
    jitlamp_jit_clear();
    jitlamp_details details = *derived->details;
    std::vector<jitlamp_frame_rule> rules(details.rules, details.rules + details.rule_count);
    std::vector<jitlamp_location> locations(details.locations,
                                            details.locations + details.location_count);
    if (fault == "frame")
        rules.front().value += 8;
    if (fault == "value")
        locations.front().reg = JITLAMP_X86_64_RSI;
    details.rules = rules.data();
    details.locations = locations.data();
    std::vector<scripted> script = interpret(program, described, debug);
    subject subject = {*code.ranges,        &details,      code.variable_sizes,
                       code.variable_count, script.data(), script.size()};
    Call run = {&described, 0};
    verify(&subject, call, &run, &totals.checked);
    totals.right_results += run.result == script.back().value;
    count_uses(program, described, debug, locations, totals);
    jitlamp_derived_destroy(derived);
}

} // namespace

int main(int argc, char **argv)
{
    if (argc < 3)
        return 2;
    Totals totals;
    for (uint64_t seed = strtoull(argv[1], nullptr, 10), left = strtoull(argv[2], nullptr, 10);
         left--;)
        check(seed++, argc > 3 ? argv[3] : "", totals);
    tally_print(&totals.checked);
    printf(", \"identical\": %" PRIu64 ", \"right_results\": %" PRIu64 ", \"uses\": %" PRIu64
           ", \"located_uses\": %" PRIu64 "}\n",
           totals.identical, totals.right_results, totals.uses, totals.located_uses);
}
