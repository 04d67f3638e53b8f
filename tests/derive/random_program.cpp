#include "random_program.hpp"

#include <cstring>
#include <random>

using namespace asmjit;

/* Returns its first argument plus its last, and spoils all that it may: every scratch register, and
 * its arguments on the stack. */
extern "C" uint64_t spoil(uint64_t, uint64_t, uint64_t, uint64_t, uint64_t, uint64_t, uint64_t,
                          uint64_t);
__asm__(".pushsection .text\n"
        "spoil: mov %rdi, %rax; add 16(%rsp), %rax; notq 8(%rsp); notq 16(%rsp)\n"
        ".irp reg, rcx, rdx, rsi, rdi, r8, r9, r10, r11\n not %\\reg\n .endr\n"
        ".irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15\n pcmpeqb %xmm\\n, %xmm\\n\n "
        ".endr\n"
        "ret\n.popsection");

namespace
{

constexpr uint32_t DEEPEST = 3, LONGS = 20, INTS = 8, DOUBLES = 18;
constexpr uint32_t VALUES = LONGS + INTS + DOUBLES;

Statement random_assignment(std::mt19937_64 &random)
{
    auto below = [&](uint32_t limit) { return uint32_t(random() % limit); };
    uint32_t to = below(VALUES);
    if (to >= LONGS + INTS) {
        Kind kind = below(2) ? Kind::COPY : below(2) ? Kind::ADD : Kind::CONVERT;
        return {kind, to, kind == Kind::CONVERT ? below(LONGS) : LONGS + INTS + below(DOUBLES), 0};
    }
    const Kind kinds[] = {Kind::CONSTANT, Kind::COPY, Kind::COPY,     Kind::COPY,  Kind::ADD,
                          Kind::ADD,      Kind::XOR,  Kind::MULTIPLY, Kind::SHIFT, Kind::CALL};
    return {kinds[below(to < LONGS ? 10 : 9)], to, to < LONGS ? below(LONGS) : LONGS + below(INTS),
            below(1000)};
}

uint32_t argument_of(const Statement &call, uint32_t index)
{
    return (call.from + index * call.number) % LONGS;
}

uint64_t evaluate(const Statement &statement, Shape type, const std::vector<uint64_t> &values)
{
    uint64_t to = values[statement.to], from = values[statement.from];
    double sum, term;
    memcpy(&sum, &to, sizeof sum);
    memcpy(&term, &from, sizeof term);
    sum = statement.kind == Kind::CONVERT ? double(int64_t(from)) : sum + term;
    if (type == Shape::DOUBLE && statement.kind != Kind::COPY)
        memcpy(&from, &sum, sizeof from);
    switch (type == Shape::DOUBLE ? Kind::COPY : statement.kind) {
    case Kind::CONSTANT:
        return statement.number;
    case Kind::ADD:
        return to + from;
    case Kind::XOR:
        return to ^ from;
    case Kind::MULTIPLY:
        return to * from;
    case Kind::SHIFT:
        return to << from % (type == Shape::INT ? 32 : 64);
    case Kind::CALL:
        return from + values[argument_of(statement, PARAMETERS - 1)];
    case Kind::DECREMENT:
        return to - 1;
    default:
        return from;
    }
}

void emit_call(x86::Compiler &cc, const Statement &statement, const std::vector<x86::Reg> &regs)
{
    using Word = uint64_t;
    x86::Gp target = cc.newUIntPtr();
    cc.mov(target, uintptr_t(spoil));
    InvokeNode *call;
    cc.invoke(&call, target,
              FuncSignatureT<Word, Word, Word, Word, Word, Word, Word, Word, Word>());
    for (uint32_t at = 0; at < PARAMETERS; at++)
        call->setArg(at, regs[argument_of(statement, at)]);
    call->setRet(0, regs[statement.to]);
}

void emit(x86::Compiler &cc, const Statement &statement, const std::vector<x86::Reg> &regs,
          const std::vector<Label> &labels)
{
    using namespace x86::Inst;
    const x86::Reg &to = regs[statement.to], &from = regs[statement.from];
    switch (statement.kind) {
    case Kind::CONSTANT:
        cc.emit(kIdMov, to, imm(statement.number));
        break;
    case Kind::COPY:
        cc.emit(to.isGp() ? kIdMov : kIdMovaps, to, from);
        break;
    case Kind::ADD:
        cc.emit(to.isGp() ? kIdAdd : kIdAddsd, to, from);
        break;
    case Kind::XOR:
        cc.emit(kIdXor, to, from);
        break;
    case Kind::MULTIPLY:
        cc.emit(kIdImul, to, from);
        break;
    case Kind::SHIFT:
        cc.emit(kIdShl, to, from.as<x86::Gp>().r8());
        break;
    case Kind::CONVERT:
        cc.emit(kIdCvtsi2sd, to, from);
        break;
    case Kind::CALL:
        emit_call(cc, statement, regs);
        break;
    case Kind::DECREMENT:
        cc.emit(kIdDec, to);
        break;
    case Kind::LABEL:
        cc.bind(labels[statement.number]);
        break;
    default:
        cc.emit(kIdTest, from, imm(statement.kind == Kind::REPEAT ? -1 : 1));
        cc.jnz(labels[statement.number]);
    }
}

} // namespace

Program::Program(uint64_t seed, size_t length)
    : has_frame_pointer(seed % 2), aligns_stack(seed % 4 == 1)
{
    std::mt19937_64 random(seed);
    types.assign(LONGS, Shape::LONG);
    types.resize(LONGS + INTS, Shape::INT);
    types.resize(VALUES, Shape::DOUBLE);
    types.resize(VALUES + DEEPEST + 1, Shape::LONG);
    for (uint32_t at = PARAMETERS; at < VALUES; at++)
        statements.push_back({types[at] == Shape::DOUBLE ? Kind::CONVERT : Kind::CONSTANT, at,
                              at % LONGS, at * 7919});
    std::vector<std::vector<Statement>> endings;
    while (statements.size() < length || !endings.empty()) {
        uint64_t choice = random() % 24;
        uint32_t counter = VALUES + uint32_t(endings.size());
        if (!endings.empty() && (choice < 3 || statements.size() >= length)) {
            statements.insert(statements.end(), endings.back().begin(), endings.back().end());
            endings.pop_back();
        } else if (choice == 3 && endings.size() < DEEPEST) {
            statements.push_back({Kind::CONSTANT, counter, 0, 2 + uint32_t(random() % 2)});
            statements.push_back({Kind::LABEL, 0, 0, label_count});
            endings.push_back(
                {{Kind::DECREMENT, counter, 0, 0}, {Kind::REPEAT, 0, counter, label_count++}});
        } else if (choice < 6 && endings.size() < DEEPEST) {
            statements.push_back({Kind::SKIP_IF_ODD, 0, uint32_t(random() % LONGS), label_count});
            endings.push_back({{Kind::LABEL, 0, 0, label_count++}});
        } else {
            statements.push_back(random_assignment(random));
        }
    }
    uint32_t result = uint32_t(types.size() - 1);
    statements.push_back({Kind::CONSTANT, result, 0, 0});
    for (uint32_t at = 0; at < LONGS; at += 1 + random() % 2)
        statements.push_back({Kind::ADD, result, at, 0});
}

std::vector<uint32_t> Program::uses(const Statement &statement) const
{
    switch (statement.kind) {
    case Kind::COPY:
    case Kind::CONVERT:
    case Kind::CALL:
        return {statement.from};
    case Kind::ADD:
    case Kind::MULTIPLY:
    case Kind::SHIFT:
    case Kind::XOR:
        return {statement.to, statement.from};
    case Kind::DECREMENT:
        return {statement.to};
    default:
        return {};
    }
}

Compilation::Compilation(const Program &program, JitRuntime &runtime, bool has_debug_info)
{
    using Word = uint64_t;
    x86::Compiler &cc = compiler;
    code.init(runtime.environment());
    code.attach(&cc);
    FuncNode *node =
        cc.addFunc(FuncSignatureT<Word, Word, Word, Word, Word, Word, Word, Word, Word>());
    if (program.has_frame_pointer)
        node->frame().setPreservedFP();
    if (program.aligns_stack)
        cc.mov(cc.newStack(64, 64).cloneAdjusted(0), cc.newUInt64());
    if (has_debug_info)
        debug.emplace(cc, "random", "/random", 1);
    std::vector<x86::Reg> regs;
    for (Shape type : program.types) {
        regs.push_back(type == Shape::DOUBLE
                           ? x86::Reg(cc.newXmmSd())
                           : x86::Reg(type == Shape::INT ? cc.newUInt32() : cc.newUInt64()));
        if (debug)
            debug->add_variable(regs.back(), "variable");
    }
    for (uint32_t at = 0; at < PARAMETERS; at++)
        node->setArg(at, regs[at]);
    std::vector<Label> labels;
    while (labels.size() < program.label_count)
        labels.push_back(cc.newLabel());
    for (const Statement &statement : program.statements) {
        if (debug)
            debug->at_line(uint32_t(nodes.size() + 2));
        emit(cc, statement, regs, labels);
        nodes.push_back(statement.kind < Kind::SKIP_IF_ODD ? cc.cursor() : nullptr);
    }
    cc.ret(regs.back());
    cc.endFunc();
    if ((debug ? debug->finalize() : cc.finalize()) || runtime.add(&function, &code))
        abort();
}

std::vector<scripted> interpret(const Program &program, const Compilation &compiled,
                                const DebugInfo &debug)
{
    std::vector<scripted> script;
    std::vector<uint64_t> values(program.types.size());
    std::vector<size_t> labels(program.label_count);
    for (size_t at = 0; at < program.statements.size(); at++)
        if (program.statements[at].kind == Kind::LABEL)
            labels[program.statements[at].number] = at;
    script.reserve(PARAMETERS);
    for (uint32_t at = 0; at < PARAMETERS; at++)
        script.push_back({0, at, values[at] = at + 1, false});
    bool has_jumped = false;
    for (size_t at = 0; at < program.statements.size(); at++) {
        const Statement &statement = program.statements[at];
        Shape type = program.types[statement.to];
        uint64_t from = values[statement.from];
        if ((statement.kind == Kind::SKIP_IF_ODD && from % 2) ||
            (statement.kind == Kind::REPEAT && from)) {
            at = labels[statement.number];
            has_jumped = true;
        } else if (compiled.nodes[at]) {
            uint64_t value = evaluate(statement, type, values);
            values[statement.to] = type == Shape::INT ? uint32_t(value) : value;
            script.push_back({debug.place_of(compiled.nodes[at]).end, statement.to,
                              values[statement.to], has_jumped});
            has_jumped = false;
        }
    }
    return script;
}
