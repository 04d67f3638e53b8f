/* Seeded programs with loops, branches, calls and more live values than registers. Each can be
 * interpreted, and compiled by asmjit. */
#ifndef JITLAMP_TESTS_DERIVE_RANDOM_PROGRAM_HPP
#define JITLAMP_TESTS_DERIVE_RANDOM_PROGRAM_HPP

#include "asmjit/debug_info.hpp"
#include "verifier.h"

#include <optional>

enum class Kind {
    CONSTANT,
    COPY,
    ADD,
    XOR,
    MULTIPLY,
    SHIFT,
    CONVERT,
    CALL,
    DECREMENT,
    SKIP_IF_ODD,
    REPEAT,
    LABEL
};
enum class Shape {
    LONG,
    INT,
    DOUBLE
};

struct Statement {
    Kind kind;
    uint32_t to;
    uint32_t from;
    uint32_t number; /* a constant, or a label */
};

constexpr uint32_t PARAMETERS = 8; /* so two come on the stack */

struct Program {
    Program(uint64_t seed, size_t length);

    /* The variables that a statement reads. */
    std::vector<uint32_t> uses(const Statement &statement) const;

    std::vector<Shape> types; /* the last variable is the result */
    std::vector<Statement> statements;
    uint32_t label_count = 0;
    bool has_frame_pointer;
    bool aligns_stack;
};

struct Compilation {
    Compilation(const Program &program, asmjit::JitRuntime &runtime, bool has_debug_info);

    asmjit::CodeHolder code;
    asmjit::x86::Compiler compiler;
    std::optional<DebugInfo> debug;
    std::vector<asmjit::BaseNode *> nodes; /* for each statement that assigns */
    uint64_t (*function)(uint64_t, uint64_t, uint64_t, uint64_t, uint64_t, uint64_t, uint64_t,
                         uint64_t);
};

/* Runs it with the arguments 1 to 8. The last assignment is of the result. */
std::vector<scripted> interpret(const Program &program, const Compilation &compiled,
                                const DebugInfo &debug);

#endif
