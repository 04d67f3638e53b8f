/* A Lua function has no name of its own. A traceback finds the instruction that loaded it into the
 * register that the caller calls, and takes the name of that variable or field. */
#include "tools/languages/lua/lua54_code.h"

#include "format/lua54.h"

enum {
    OP_MOVE = 0,
    OP_LOAD_CONSTANT = 3,
    OP_LOAD_FAR_CONSTANT = 4,
    OP_LOAD_NIL = 8,
    OP_GET_UPVALUE = 9,
    OP_SET_UPVALUE = 10,
    OP_GET_GLOBAL = 11,
    OP_GET_TABLE = 12,
    OP_GET_INDEX = 13,
    OP_GET_FIELD = 14,
    OP_FIRST_SET = 15,
    OP_LAST_SET = 18,
    OP_GET_METHOD = 20,
    OP_FIRST_METAMETHOD = 46,
    OP_LAST_METAMETHOD = 48,
    OP_CLOSE = 54,
    OP_JUMP = 56,
    OP_TEST_AND_SET = 67,
    OP_CALL = 68,
    OP_TAIL_CALL = 69,
    OP_RETURN = 70,
    OP_FOR_NEXT = 73,
    OP_FOR_BEGIN = 74,
    OP_CALL_ITERATOR = 76,
    OP_ITERATOR_NEXT = 77,
    OP_CLOSURE = 79,
    OP_VARARG_BEGIN = 81,

    JUMP_BIAS = (1 << 24) - 1,
    MOST_STEPS_BETWEEN_MARKS = 128
};

typedef struct decoded {
    unsigned opcode, a, b, c;
    bool has_constant;
    uint32_t bits;
} decoded;

typedef struct function_code {
    process *process;
    prototype prototype;
    window code;
} function_code;

static decoded decode(uint32_t bits)
{
    return (decoded){bits & 0x7f, bits >> 7 & 0xff, bits >> 16 & 0xff,
                     bits >> 24,  bits >> 15 & 1,   bits};
}

static decoded instruction_at(function_code *function, int64_t position)
{
    uint64_t address = remote(function->prototype.code) + 4 * (uint64_t)position;
    return decode((uint32_t)window_read(&function->code, address, 4));
}

lua_text lua54_string(process *process, uint64_t address)
{
    string head;
    if (!READ_OBJECT(process, address, &head) ||
        (head.tag != TAG_SHORT_STRING && head.tag != TAG_LONG_STRING))
        return (lua_text){0};
    return (lua_text){address + sizeof head,
                      head.tag == TAG_SHORT_STRING ? head.short_length : head.long_length, NULL};
}

int lua54_called_register(process *process, const lua_frame *frame)
{
    if (!frame->prototype || frame->status & (CALL_RUNS_HOOK | CALL_RUNS_FINALIZER))
        return -1;
    uint64_t code = read_pointer(process, frame->prototype + offsetof(prototype, code));
    decoded call = decode((uint32_t)read_number(process, code + 4 * (uint64_t)frame->position, 4));
    return call.opcode == OP_CALL || call.opcode == OP_TAIL_CALL ? (int)call.a : -1;
}

static uint32_t find_line(lua_reading *reading, const prototype *prototype, int64_t position)
{
    window table = {.reading = reading};
    int64_t line = prototype->first_line, from = -1;
    for (int64_t at = 0; at < prototype->line_mark_count && !table.has_failed; at++) {
        uint64_t mark = remote(prototype->line_marks) + (uint64_t)at * sizeof(line_mark);
        int64_t marked = (int32_t)window_read(&table, mark + offsetof(line_mark, position), 4);
        if (marked > position)
            break;
        from = marked;
        line = (int32_t)window_read(&table, mark + offsetof(line_mark, line), 4);
    }
    if (position >= prototype->line_step_count || position - from > MOST_STEPS_BETWEEN_MARKS + 1)
        return 0;
    while (from++ < position)
        line += (int8_t)window_read(&table, remote(prototype->line_steps) + (uint64_t)from, 1);
    return !table.has_failed && line > 0 && line <= INT32_MAX ? (uint32_t)line : 0;
}

lua_location lua54_locate(lua_reading *reading, const lua_frame *frame)
{
    prototype prototype;
    if (!READ_OBJECT(reading->process, frame->prototype, &prototype))
        return (lua_location){0};
    return (lua_location){lua54_string(reading->process, remote(prototype.chunk)),
                          prototype.line_steps ? find_line(reading, &prototype, frame->position)
                                               : 0,
                          prototype.first_line, !prototype.first_line};
}

/* The locals that are in scope fill the registers in the order of their declarations. */
static uint64_t find_local(function_code *function, int64_t position, unsigned number)
{
    window table = {.reading = function->code.reading};
    for (int64_t at = 0; at < function->prototype.local_count; at++) {
        uint64_t local = remote(function->prototype.locals) + (uint64_t)at * sizeof(local_info);
        if ((int32_t)window_read(&table, local + offsetof(local_info, start), 4) > position ||
            table.has_failed)
            break;
        if (position < (int32_t)window_read(&table, local + offsetof(local_info, end), 4) &&
            !number--)
            return window_read(&table, local + offsetof(local_info, name), 8);
    }
    return 0;
}

static bool sets_register(decoded instruction, unsigned number)
{
    switch (instruction.opcode) {
    case OP_LOAD_NIL:
        return number >= instruction.a && number <= instruction.a + instruction.b;
    case OP_CALL_ITERATOR:
        return number >= instruction.a + 2;
    case OP_CALL:
    case OP_TAIL_CALL:
        return number >= instruction.a;
    case OP_SET_UPVALUE:
    case OP_FIRST_SET ... OP_LAST_SET:
    case OP_FIRST_METAMETHOD ... OP_LAST_METAMETHOD:
        return false;
    case OP_TEST_AND_SET:
    case OP_FOR_NEXT:
    case OP_FOR_BEGIN:
    case OP_ITERATOR_NEXT:
    case OP_CLOSURE ... OP_VARARG_BEGIN:
        return number == instruction.a;
    default:
        return instruction.opcode < OP_CLOSE && number == instruction.a;
    }
}

/* The last instruction before `end` that sets a register. -1 if a jump may have passed over it. */
static int64_t find_setter(function_code *function, int64_t end, unsigned number)
{
    int64_t setter = end - 1;
    while (setter >= 0 && !sets_register(instruction_at(function, setter), number) &&
           !function->code.has_failed)
        setter--;
    for (int64_t at = 0; at < setter && !function->code.has_failed; at++) {
        decoded jump = instruction_at(function, at);
        int64_t target = at + 1 + (jump.bits >> 7) - JUMP_BIAS;
        if (jump.opcode == OP_JUMP && target > setter && target <= end)
            return -1;
    }
    return function->code.has_failed ? -1 : setter;
}

static lua_text constant_text(function_code *function, uint64_t index)
{
    lua_slot constant;
    bool is_string =
        index < (uint64_t)function->prototype.constant_count &&
        READ_OBJECT(function->process,
                    remote(function->prototype.constants) + index * sizeof constant, &constant) &&
        (constant.tag & TAG_TYPE_BITS) == TAG_SHORT_STRING;
    return is_string ? lua54_string(function->process, remote(constant.payload.object))
                     : (lua_text){0};
}

/* Follows moves back to where a register's value came from. Returns the name, if that is a local.
 * Otherwise `*position` becomes the instruction that made the value, or -1. */
static uint64_t find_origin(function_code *function, int64_t *position, unsigned number)
{
    for (;;) {
        uint64_t local = find_local(function, *position, number);
        *position = local ? -1 : find_setter(function, *position, number);
        if (*position < 0)
            return local;
        decoded setter = instruction_at(function, *position);
        if (setter.opcode != OP_MOVE || setter.b >= setter.a)
            return 0;
        number = setter.b;
    }
}

static lua_text loaded_constant(function_code *function, int64_t position)
{
    decoded load = position < 0 ? (decoded){0} : instruction_at(function, position);
    if (load.opcode == OP_LOAD_FAR_CONSTANT)
        return constant_text(function, instruction_at(function, position + 1).bits >> 7);
    return load.opcode == OP_LOAD_CONSTANT ? constant_text(function, load.bits >> 15)
                                           : (lua_text){0};
}

static lua_text name_register(function_code *function, int64_t position, unsigned number)
{
    process *process = function->process;
    uint64_t local = find_origin(function, &position, number);
    if (position < 0)
        return lua54_string(process, local);
    decoded setter = instruction_at(function, position);
    unsigned opcode = setter.opcode;
    if (opcode == OP_GET_UPVALUE && (int)setter.b < function->prototype.upvalue_count)
        return lua54_string(process, read_pointer(process, remote(function->prototype.upvalues) +
                                                               setter.b * sizeof(upvalue_info)));
    if (opcode == OP_GET_INDEX)
        return (lua_text){.literal = "integer index"};
    if (opcode == OP_GET_GLOBAL || opcode == OP_GET_FIELD ||
        (opcode == OP_GET_METHOD && setter.has_constant))
        return constant_text(function, setter.c);
    if (opcode == OP_GET_TABLE || opcode == OP_GET_METHOD)
        find_origin(function, &position, setter.c);
    return loaded_constant(function, position);
}

static const char *metamethod_of(decoded instruction)
{
    static const char *const operators[] = {[6] = "add", "sub",  "mul", "mod",  "pow", "div",
                                            "idiv",      "band", "bor", "bxor", "shl", "shr"};
    static const char *const others[] = {[OP_GET_GLOBAL] = "index",
                                         "index",
                                         "index",
                                         "index",
                                         [OP_FIRST_SET] = "newindex",
                                         "newindex",
                                         "newindex",
                                         "newindex",
                                         [OP_GET_METHOD] = "index",
                                         [OP_LAST_METAMETHOD + 1] = "unm",
                                         "bnot",
                                         NULL,
                                         "len",
                                         "concat",
                                         "close",
                                         [OP_JUMP + 1] = "eq",
                                         "lt",
                                         "le",
                                         NULL,
                                         NULL,
                                         "lt",
                                         "le",
                                         "lt",
                                         "le",
                                         [OP_RETURN] = "close",
                                         [OP_CALL_ITERATOR] = "for iterator"};
    if (instruction.opcode >= OP_FIRST_METAMETHOD && instruction.opcode <= OP_LAST_METAMETHOD)
        return instruction.c < sizeof operators / sizeof *operators ? operators[instruction.c]
                                                                    : NULL;
    return instruction.opcode < sizeof others / sizeof *others ? others[instruction.opcode] : NULL;
}

lua_text lua54_name(lua_reading *reading, const lua_frame *frame, const lua_frame *caller)
{
    function_code function = {reading->process, .code.reading = reading};
    if (frame->status & CALL_IS_TAIL || caller->status & CALL_RUNS_HOOK)
        return (lua_text){0};
    if (caller->status & CALL_RUNS_FINALIZER)
        return (lua_text){.literal = "__gc"};
    if (!caller->prototype || caller->position < 0 ||
        !READ_OBJECT(reading->process, caller->prototype, &function.prototype))
        return (lua_text){0};
    decoded call = instruction_at(&function, caller->position);
    if (call.opcode == OP_CALL || call.opcode == OP_TAIL_CALL)
        return name_register(&function, caller->position, call.a);
    return (lua_text){.literal = metamethod_of(call)};
}
