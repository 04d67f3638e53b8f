/* Debug info for a function of asmjit's Compiler, with asmjit unpatched.
 *
 * It compares each instruction's operands before and after register allocation, to learn where each
 * variable gets a value. It changes nothing until allocation is over, and then adds only labels. */
#ifndef JITLAMP_EXAMPLES_ASMJIT_DEBUG_INFO_HPP
#define JITLAMP_EXAMPLES_ASMJIT_DEBUG_INFO_HPP

#include <jitlamp/derive.h>
#include <jitlamp/jit.h>

#include <asmjit/x86.h>

#include <unordered_map>
#include <vector>

class DebugInfo
{
  public:
    /* Make it just after addFunc. Every string must last until `publish`. */
    DebugInfo(asmjit::x86::Compiler &compiler, const char *name, const char *file, uint32_t line);

    /* A virtual register of 32 or 64 bits, or a double, in the current scope. */
    void add_variable(const asmjit::BaseReg &reg, const char *name, bool is_parameter = false);
    void at_line(uint32_t line);
    void begin_inlined(const char *name, uint32_t line, uint32_t call_line);
    void end_inlined();

    /* In place of the compiler's own `finalize`. */
    asmjit::Error finalize();

    /* For jitlamp_derive, once the code is at `address`. It points into this object. */
    jitlamp_machine_code machine_code(const void *address);

    /* Registers the function, and leaves the deriving until a flush or a debugger needs it. */
    jitlamp_status publish(const void *address, jitlamp_error *error);

    /* Where an instruction begins and ends, after `finalize`. */
    jitlamp_stretch place_of(const asmjit::BaseNode *node) const;

  private:
    struct Write {
        uint32_t operand;
        uint32_t variable;
    };
    struct Assignment {
        asmjit::InstNode *node;
        std::vector<Write> writes;
        int64_t source; /* the variable that a move copies, or -1 */
    };
    struct Place {
        asmjit::LabelNode *start;
        asmjit::LabelNode *end;
        asmjit::LabelNode *next; /* the start of the next instruction that the host emitted */
    };
    struct Mark {
        asmjit::BaseNode *node; /* the one before it */
        uint32_t number;        /* a line, or a scope */
    };

    int64_t variable_of(const asmjit::Operand_ &operand) const;
    void note_assignment(asmjit::InstNode *node);
    void label_nodes(const std::vector<asmjit::BaseNode *> &originals);
    uint32_t offset_of(const asmjit::LabelNode *label) const;
    void bind_parameters();
    void bind(const Assignment &assignment);
    void bind_removed_move(const Assignment &move);

    asmjit::x86::Compiler &compiler;
    asmjit::FuncNode *function;
    jitlamp_function description = {};
    jitlamp_range range = {};
    uint32_t scope = 0;
    std::unordered_map<uint32_t, uint32_t> variables_by_id;
    std::vector<Assignment> assignments;
    std::unordered_map<const asmjit::BaseNode *, Place> places;
    uint32_t first_own_label = 0;
    std::vector<Mark> line_marks, scope_starts, scope_ends;
    std::vector<jitlamp_scope> scopes;
    std::vector<jitlamp_variable> variables;
    std::vector<uint8_t> sizes;
    std::vector<jitlamp_binding> bindings;
    std::vector<jitlamp_call> calls;
};

#endif
