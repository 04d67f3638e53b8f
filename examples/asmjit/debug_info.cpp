#include "debug_info.hpp"

using namespace asmjit;

namespace
{

enum : uint32_t {
    INT32 = 1,
    INT64,
    DOUBLE
};

const jitlamp_type types[] = {
    {JITLAMP_TYPE_SIGNED, "int", 4, 0, nullptr, 0, nullptr, 0},
    {JITLAMP_TYPE_SIGNED, "long", 8, 0, nullptr, 0, nullptr, 0},
    {JITLAMP_TYPE_FLOAT, "double", 8, 0, nullptr, 0, nullptr, 0},
};

uint32_t dwarf_number(bool is_general, uint32_t id)
{
    static const uint32_t general[8] = {0, 2, 1, 3, 7, 6, 4, 5};
    if (is_general)
        return id < 8 ? general[id] : id;
    return id < 16 ? JITLAMP_X86_64_XMM0 + id : JITLAMP_X86_64_XMM16 + id - 16;
}

uint32_t dwarf_number(const FuncValue &value)
{
    return dwarf_number(x86::Reg::groupOf(value.regType()) == RegGroup::kGp, value.regId());
}

bool is_move(InstId id)
{
    return id == x86::Inst::kIdMov || id == x86::Inst::kIdMovaps || id == x86::Inst::kIdMovapd ||
           id == x86::Inst::kIdVmovaps || id == x86::Inst::kIdVmovapd;
}

} // namespace

DebugInfo::DebugInfo(x86::Compiler &compiler, const char *name, const char *file, uint32_t line)
    : compiler(compiler), function(compiler.func())
{
    description.size = sizeof description;
    description.name = name;
    description.file = file;
    description.line = line;
}

void DebugInfo::add_variable(const BaseReg &reg, const char *name, bool is_parameter)
{
    uint32_t type = !reg.isGp() ? DOUBLE : reg.size() == 4 ? INT32 : INT64;
    variables_by_id[reg.id()] = uint32_t(variables.size());
    variables.push_back({name, type, scope, 0, is_parameter});
    sizes.push_back(uint8_t(types[type - 1].byte_size));
}

void DebugInfo::at_line(uint32_t line)
{
    line_marks.push_back({compiler.cursor(), line});
}

void DebugInfo::begin_inlined(const char *name, uint32_t line, uint32_t call_line)
{
    scopes.push_back({name, scope, nullptr, 0, nullptr, line, nullptr, call_line, 0});
    scope = uint32_t(scopes.size());
    scope_starts.push_back({compiler.cursor(), scope});
}

void DebugInfo::end_inlined()
{
    scope_ends.push_back({compiler.cursor(), scope});
    scope = scopes[scope - 1].parent;
}

int64_t DebugInfo::variable_of(const Operand_ &operand) const
{
    auto found = operand.isReg() ? variables_by_id.find(operand.id()) : variables_by_id.end();
    return found == variables_by_id.end() ? -1 : int64_t(found->second);
}

void DebugInfo::note_assignment(InstNode *node)
{
    Assignment assignment = {node, {}, -1};
    InstRWInfo effects;
    InstAPI::queryRWInfo(compiler.arch(), node->baseInst(), node->operands(), node->opCount(),
                         &effects);
    for (uint32_t at = 0; at < node->opCount() && !node->isInvoke(); at++)
        if (effects.operand(at).isWrite() && variable_of(node->op(at)) >= 0)
            assignment.writes.push_back({at, uint32_t(variable_of(node->op(at)))});
    if (node->isInvoke() && variable_of(node->as<InvokeNode>()->ret()) >= 0)
        assignment.writes.push_back({0, uint32_t(variable_of(node->as<InvokeNode>()->ret()))});
    if (!assignment.writes.empty() && is_move(node->id()))
        assignment.source = variable_of(node->op(1));
    if (!assignment.writes.empty() || node->isInvoke())
        assignments.push_back(assignment);
}

/* A node that the allocator has removed gets the place before the next that it kept. */
void DebugInfo::label_nodes(const std::vector<BaseNode *> &originals)
{
    first_own_label = compiler.code()->labelCount();
    auto label_after = [&](BaseNode *node) {
        Label label = compiler.newLabel();
        compiler.setCursor(node);
        compiler.bind(label);
        return compiler.cursor()->as<LabelNode>();
    };
    LabelNode *next = label_after(compiler.lastNode());
    for (auto node = originals.rbegin(); node != originals.rend(); ++node) {
        Place &place = places[*node] = {next, next, next};
        if ((*node)->isActive() && *node != function) {
            place.end = label_after(*node);
            next = place.start = label_after((*node)->prev());
        }
    }
}

uint32_t DebugInfo::offset_of(const LabelNode *label) const
{
    return uint32_t(compiler.code()->labelOffset(label->labelId()));
}

jitlamp_stretch DebugInfo::place_of(const BaseNode *node) const
{
    return {offset_of(places.at(node).start), offset_of(places.at(node).end)};
}

void DebugInfo::bind_parameters()
{
    for (uint32_t at = 0; at < function->argCount(); at++) {
        auto found = variables_by_id.find(function->argPack(at)[0].id());
        const FuncValue &value = function->detail().arg(at);
        if (found == variables_by_id.end())
            continue;
        if (value.isReg())
            bindings.push_back(
                {0, found->second, JITLAMP_BIND_REGISTER, dwarf_number(value), 0, false});
        else
            bindings.push_back({0, found->second, JITLAMP_BIND_MEMORY, JITLAMP_X86_64_RSP,
                                8 + value.stackOffset(), false});
    }
}

void DebugInfo::bind(const Assignment &assignment)
{
    const InstNode *node = assignment.node;
    jitlamp_stretch stretch = place_of(node);
    if (node->isInvoke())
        calls.push_back(
            {stretch.start, node->as<InvokeNode>()->detail().argStackSize(), 0, false, 0, 0});
    for (Write write : assignment.writes) {
        jitlamp_binding binding = {stretch.end, write.variable, JITLAMP_BIND_REGISTER, 0, 0, false};
        const Operand &operand = node->op(write.operand);
        if (node->isInvoke()) {
            binding.reg = dwarf_number(node->as<InvokeNode>()->detail().ret());
        } else if (operand.isReg()) {
            binding.reg = dwarf_number(operand.as<BaseReg>().isGp(), operand.id());
        } else { /* the allocator has made the instruction work on the spill slot */
            binding.kind = JITLAMP_BIND_MEMORY;
            binding.reg = dwarf_number(true, operand.as<x86::Mem>().baseId());
            binding.value = operand.as<x86::Mem>().offset();
        }
        bindings.push_back(binding);
    }
}

/* With no code of its own, it may share its offset with labels on either side. Between two, an
 * offset cannot say which jumps pass through it, so its variable is given up. */
void DebugInfo::bind_removed_move(const Assignment &move)
{
    uint32_t offset = place_of(move.node).start;
    auto is_beside_label = [&](BaseNode *(BaseNode::*step)() const noexcept) {
        for (BaseNode *node = places.at(move.node).start; node && !node->isInst();
             node = (node->*step)())
            if (node->isLabel() && node->as<LabelNode>()->labelId() < first_own_label &&
                offset_of(node->as<LabelNode>()) == offset)
                return true;
        return false;
    };
    bool is_after_label = is_beside_label(&BaseNode::prev);
    bool is_lost = move.source < 0 || (is_after_label && is_beside_label(&BaseNode::next));
    bindings.push_back({offset, move.writes[0].variable,
                        is_lost ? JITLAMP_BIND_KILL : JITLAMP_BIND_ALIAS, 0, move.source,
                        is_after_label});
}

Error DebugInfo::finalize()
{
    std::vector<BaseNode *> originals;
    for (BaseNode *node = function; node != function->endNode(); node = node->next()) {
        originals.push_back(node);
        if (node->isInst())
            note_assignment(node->as<InstNode>());
    }
    if (Error error = compiler.runPasses())
        return error;
    label_nodes(originals);
    x86::Assembler assembler(compiler.code());
    assembler.addEncodingOptions(compiler.encodingOptions());
    if (Error error = compiler.serializeTo(&assembler))
        return error;
    range.length = compiler.code()->textSection()->bufferSize();
    bind_parameters();
    for (const Assignment &assignment : assignments)
        assignment.node->isActive() ? bind(assignment) : bind_removed_move(assignment);
    return kErrorOk;
}

jitlamp_machine_code DebugInfo::machine_code(const void *address)
{
    range.start = uintptr_t(address);
    jitlamp_machine_code code = {};
    code.size = sizeof code;
    code.ranges = &range;
    code.range_count = 1;
    code.calls = calls.data();
    code.call_count = calls.size();
    code.variable_sizes = sizes.data();
    code.variable_count = sizes.size();
    code.bindings = bindings.data();
    code.binding_count = bindings.size();
    return code;
}

jitlamp_status DebugInfo::publish(const void *address, jitlamp_error *error)
{
    std::vector<jitlamp_line> lines;
    for (Mark mark : line_marks)
        if (offset_of(places.at(mark.node).next) < range.length)
            lines.push_back({offset_of(places.at(mark.node).next), mark.number, 0, nullptr});
    std::vector<jitlamp_stretch> stretches(scopes.size());
    for (Mark mark : scope_starts)
        stretches[mark.number - 1].start = offset_of(places.at(mark.node).next);
    for (Mark mark : scope_ends) {
        jitlamp_stretch &stretch = stretches[mark.number - 1];
        stretch.end = offset_of(places.at(mark.node).next);
        scopes[mark.number - 1].stretches = &stretch;
        scopes[mark.number - 1].stretch_count = stretch.start < stretch.end;
    }
    jitlamp_machine_code code = machine_code(address);
    jitlamp_function whole = description;
    whole.ranges = &range;
    whole.range_count = 1;
    whole.lines = lines.data();
    whole.line_count = lines.size();
    whole.types = types;
    whole.type_count = sizeof types / sizeof *types;
    whole.scopes = scopes.data();
    whole.scope_count = scopes.size();
    whole.variables = variables.data();
    whole.variable_count = variables.size();
    jitlamp_status status = jitlamp_derive_later(&code, &whole.deferred, error);
    if (!status && (status = jitlamp_jit_add(&whole, error)))
        whole.deferred->release(whole.deferred);
    return status;
}
