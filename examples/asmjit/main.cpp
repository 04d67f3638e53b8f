/* Compiles energy.src twice with asmjit, with debug info and without, compares the bytes, and runs
 * it. Try: jitlamp gdb -ex 'break energy.src:3' -ex run -ex bt -ex 'info locals' asmjit-energy */
#include "debug_info.hpp"

#include <cstdio>
#include <optional>

using namespace asmjit;

namespace
{

/* What a compiler would emit for the source. Nothing in it depends on whether `debug` is there. */
void emit_body(x86::Compiler &cc, DebugInfo *debug)
{
    auto variable = [&](const char *name, bool is_parameter = false) {
        x86::Gp reg = cc.newInt64();
        if (debug)
            debug->add_variable(reg, name, is_parameter);
        return reg;
    };
    auto at_line = [&](uint32_t line) {
        if (debug)
            debug->at_line(line);
    };
    x86::Gp count = variable("count", true), mass = variable("mass", true);
    x86::Gp total = variable("total"), step = variable("step"), term = cc.newInt64();
    Label again = cc.newLabel();
    cc.func()->setArg(0, count);
    cc.func()->setArg(1, mass);
    at_line(7);
    cc.xor_(total, total);
    at_line(8);
    cc.mov(step, 1);
    cc.bind(again);

    if (debug)
        debug->begin_inlined("square", 1, 9);
    x86::Gp side = variable("side", true), area = variable("area");
    at_line(1);
    cc.lea(side, x86::ptr(step, 10));
    at_line(2);
    cc.mov(area, side);
    cc.imul(area, side);
    at_line(3);
    cc.lea(term, x86::ptr(area, 1));
    if (debug)
        debug->end_inlined();

    at_line(9);
    cc.imul(term, mass);
    cc.add(total, term);
    at_line(8);
    cc.inc(step);
    cc.cmp(step, count);
    cc.jle(again);
    at_line(10);
    cc.ret(total);
    cc.endFunc();
}

struct Compiled {
    long (*energy)(long count, long mass) = nullptr;
    std::vector<uint8_t> bytes; /* from before a debugger can put a breakpoint there */
};

Compiled compile(JitRuntime &runtime, bool has_debug_info)
{
    CodeHolder code;
    code.init(runtime.environment());
    x86::Compiler cc(&code);
    cc.addFunc(FuncSignatureT<long, long, long>());
    std::optional<DebugInfo> debug;
    if (has_debug_info)
        debug.emplace(cc, "energy", SOURCE_PATH, 6);
    emit_body(cc, debug ? &*debug : nullptr);
    Compiled compiled;
    if ((debug ? debug->finalize() : cc.finalize()) || runtime.add(&compiled.energy, &code))
        return {};
    const uint8_t *start = (const uint8_t *)compiled.energy;
    compiled.bytes.assign(start, start + code.codeSize());
    jitlamp_error error;
    if (debug && debug->publish((const void *)compiled.energy, &error))
        fprintf(stderr, "%s\n", error.message);
    return compiled;
}

} // namespace

int main()
{
    JitRuntime runtime;
    Compiled plain = compile(runtime, false), described = compile(runtime, true);
    if (!plain.energy || !described.energy) {
        fputs("asmjit failed\n", stderr);
        return 2;
    }
    bool is_same = plain.bytes == described.bytes;
    printf("The code with debug info and without: %zu and %zu bytes, %s.\n", described.bytes.size(),
           plain.bytes.size(), is_same ? "identical" : "DIFFERENT");
    fflush(stdout);
    printf("energy(3, 2) = %ld\n", described.energy(3, 2));
    jitlamp_jit_clear();
    return !is_same;
}
