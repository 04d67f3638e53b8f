/* Runs a small program, and compares what the module reads of it with what jit.util says. A wrong
 * layout must not crash the host, so a pointer is followed only after it, or the fields around it,
 * have been compared. */
#include "luajit/samples.h"

#include "format/luajit_bytecode.h"
#include "luajit/cdata.h"
#include "luajit/instructions.h"

#include <lauxlib.h>
#include <lualib.h>

/* Its loop has each instruction that the module tells apart. It leaves its facts in globals. */
static const char source[] =
    "local may_compile = ...\n"
    "local util, ffi = require 'jit.util', package.preload.ffi and require 'ffi'\n"
    "captured = {}\n"
    "local held, cell, c = captured, {[0] = 0}, math\n"
    "function callee() return held end\n"
    "if ffi then\n"
    "    ffi.cdef 'int abs(int); struct sample { char bytes[40]; };'\n"
    "    cell, c, data = ffi.new 'int[1]', ffi.C, ffi.new 'struct sample'\n"
    "end\n"
    "if may_compile then jit.opt.start 'hotloop=2' else jit.off() end\n"
    "for _ = 1, 20 do cell[0] = c.abs(cell[0]) + 1; callee() end\n"
    "local info = util.traceinfo(1)\n"
    "if not info then return end\n"
    "instructions, constants, snapshots = info.nins, info.nk, info.nexit\n"
    "code, address, loop = util.tracemc(1)\n"
    "code_size, last_snapshot = #code, util.tracesnap(1, snapshots - 1)[0]\n";

static const void *object_named(lua_State *state, const char *name)
{
    lua_getglobal(state, name);
    const void *object = slot_object(((const lua_thread *)state)->top[-1]);
    lua_pop(state, 1);
    return object;
}

static bool is_number_named(lua_State *state, const char *name, uint64_t number)
{
    lua_getglobal(state, name);
    bool is_equal = lua_tonumber(state, -1) == (lua_Number)number;
    lua_pop(state, 1);
    return is_equal;
}

static const void *newest_object(lua_State *state, uint8_t tag)
{
    const header *object = global_of(state)->objects;
    while (object && object->tag != tag)
        object = object->next;
    return object;
}

static bool is_inside(const prototype *prototype, const void *address)
{
    return (uintptr_t)address - (uintptr_t)prototype < prototype->size;
}

/* A prototype is one block, with its constants and its names. Returning has closed the upvalue, so
 * the value is in its box. */
static bool functions_are_as_known(lua_State *state, const prototype *program)
{
    const function *callee = object_named(state, "callee");
    const prototype *code = function_prototype(callee);
    if (!code || code->first_line != 5 || code->upvalue_count != 1 ||
        !is_inside(code, code->upvalue_names) || strcmp(code->upvalue_names, "held") != 0 ||
        callee->upvalue_count != 1 || callee->upvalues[0].box != newest_object(state, TAG_UPVALUE))
        return false;
    const upvalue *box = callee->upvalues[0].box;
    return box && (uintptr_t)box->value - (uintptr_t)box < sizeof *box &&
           slot_object(*box->value) == object_named(state, "captured") &&
           is_inside(program, program->constants) && is_inside(program, program->locals) &&
           !strcmp((const char *)program->locals, "may_compile") &&
           bytecode_opcode(program->code[1]) == BYTECODE_VARARG;
}

static bool cdata_is_as_known(lua_State *state)
{
    const void *data = object_named(state, "data");
    if (!data)
        return true;
    if (!global_tail_of(global_of(state))->c_types)
        return false;
    vm *vm = lua_newuserdata(state, sizeof *vm);
    vm->tail = global_tail_of(global_of(state));
    char name[40];
    cdata_name(vm, data, name, sizeof name);
    return !strcmp(name, "cdata<struct sample>") && cdata_size(vm, data) == 56;
}

static bool has_opcode(const trace *trace, uint8_t opcode)
{
    for (uint32_t index = BASE_INSTRUCTION; index < trace->instructions_end; index++)
        if (trace->instructions[index].opcode == opcode)
            return true;
    return false;
}

static bool has_constant(const trace *trace, const void *wanted)
{
    const void *constant;
    for (uint32_t index = trace->instructions_start;
         (constant = next_constant_object(trace, &index));)
        if (constant == wanted)
            return true;
    return false;
}

static bool trace_header_is_as_known(lua_State *state, const trace *trace, const prototype *program)
{
    return trace->number == 1 && trace->start_prototype == program &&
           prototype_has(program, trace->start) &&
           bytecode_opcode(trace->start_bytecode) == BYTECODE_FOR_NEXT &&
           is_number_named(state, "instructions", trace->instructions_end - BASE_INSTRUCTION - 1) &&
           is_number_named(state, "constants", BASE_INSTRUCTION - trace->instructions_start) &&
           is_number_named(state, "snapshots", trace->snapshot_count) &&
           is_number_named(state, "address", (uintptr_t)trace->code) &&
           is_number_named(state, "code_size", trace->code_size) &&
           is_number_named(state, "loop", trace->loop_offset);
}

static bool trace_is_as_known(lua_State *state, const prototype *program)
{
    if (!object_named(state, "code"))
        return true;
    const trace *trace = newest_object(state, TAG_TRACE);
    if (!trace || !trace_header_is_as_known(state, trace, program))
        return false;
    const trace_snapshot *last = &trace->snapshots[trace->snapshot_count - 1];
    return is_number_named(state, "last_snapshot",
                           (uint64_t)last->first_instruction - BASE_INSTRUCTION) &&
           has_constant(trace, object_named(state, "callee")) && has_opcode(trace, OPCODE_LOOP) &&
           (!object_named(state, "data") ||
            (has_opcode(trace, OPCODE_C_LOAD) && has_opcode(trace, OPCODE_C_STORE) &&
             has_opcode(trace, OPCODE_C_CALL)));
}

int samples_check(lua_State *state)
{
    lua_gc(state, LUA_GCSTOP, 0);
    luaL_openlibs(state);
    if (global_tail_of(global_of(state))->c_types)
        return 0;
    if (luaL_loadbuffer(state, source, sizeof source - 1, "=sample"))
        lua_error(state);
    const prototype *program = function_prototype(lua_topointer(state, -1));
    lua_pushvalue(state, 1);
    lua_call(state, 1, 0);
    lua_pushboolean(state, functions_are_as_known(state, program) && cdata_is_as_known(state) &&
                               trace_is_as_known(state, program));
    return 1;
}
