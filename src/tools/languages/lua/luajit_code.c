/* A Lua function has no name of its own. A traceback finds the bytecode that loaded it into the
 * slot that the caller calls, and takes the name of that variable or field. */
#include "tools/languages/lua/luajit_code.h"

#include "format/luajit_bytecode.h"

typedef struct function_code {
    lua_reading *reading;
    uint64_t code;
    prototype prototype;
} function_code;

/* Only a function's first bytecode is a header, and its prototype lies just before that. */
lua_frame luajit_frame_at(lua_reading *reading, uint64_t address)
{
    window code = {.reading = reading};
    uint64_t first = address;
    uint8_t opcode;
    while ((opcode = (uint8_t)window_read(&code, first, sizeof(bytecode))) <= BYTECODE_JUMP &&
           !code.has_failed)
        first -= sizeof(bytecode);
    if (first == address && opcode >= BYTECODE_FIRST_C_HEADER)
        return (lua_frame){0};
    prototype found;
    uint64_t position = (address - first) / sizeof(bytecode);
    if (code.has_failed || !READ_OBJECT(reading->process, first - sizeof found, &found) ||
        found.tag != TAG_PROTOTYPE || position >= found.code_count)
        return (lua_frame){.is_damaged = true};
    return (lua_frame){.prototype = first - sizeof found, .position = (int64_t)position};
}

static lua_text string_at(process *process, uint64_t address)
{
    string head;
    if (!READ_OBJECT(process, address, &head) || head.tag != TAG_STRING)
        return (lua_text){0};
    return (lua_text){address + offsetof(string, bytes), head.length, NULL};
}

static uint32_t find_line(lua_reading *reading, const prototype *prototype, int64_t position)
{
    unsigned size = prototype->line_count <= UINT8_MAX    ? 1
                    : prototype->line_count <= UINT16_MAX ? 2
                                                          : 4;
    uint64_t lines = remote(prototype->lines), row = 0;
    if (lines && position < 0 && !reading->walk) /* the report may know the position */
        touch_memory(reading->process, lines, (uint64_t)prototype->code_count * size);
    if (!lines || position < 0 ||
        (position &&
         !process_read(reading->process, lines + (uint64_t)(position - 1) * size, &row, size)))
        return 0;
    return row <= (uint64_t)prototype->line_count ? (uint32_t)prototype->first_line + (uint32_t)row
                                                  : 0;
}

lua_location luajit_locate(lua_reading *reading, const lua_frame *frame)
{
    prototype prototype;
    if (!READ_OBJECT(reading->process, frame->prototype, &prototype))
        return (lua_location){0};
    return (lua_location){string_at(reading->process, remote(prototype.chunk)),
                          find_line(reading, &prototype, frame->position), prototype.first_line,
                          !prototype.first_line && prototype.line_count};
}

/* Moves past a name and its zero byte. */
static lua_text take_name(window *names, uint64_t *next)
{
    lua_text name = {.address = *next};
    while (window_read(names, (*next)++, 1))
        name.length++;
    return names->has_failed ? (lua_text){0} : name;
}

static uint64_t take_number(window *names, uint64_t *next)
{
    uint64_t number = 0;
    for (unsigned shift = 0, byte = 0x80; byte & 0x80 && shift < 35; shift += 7)
        number |= (uint64_t)((byte = (unsigned)window_read(names, (*next)++, 1)) & 0x7f) << shift;
    return number;
}

/* The locals that are in scope fill the slots in the order of their declarations. */
static lua_text find_local(const function_code *function, uint64_t position, unsigned number)
{
    static const char *const hidden[LAST_HIDDEN_NAME] = {"(for index)", "(for limit)",
                                                         "(for step)",  "(for generator)",
                                                         "(for state)", "(for control)"};
    window names = {.reading = function->reading};
    uint64_t next = remote(function->prototype.locals), start = 0;
    for (uint64_t first; (first = window_read(&names, next, 1));) {
        lua_text name = first <= LAST_HIDDEN_NAME ? (lua_text){.literal = hidden[first - 1]}
                                                  : take_name(&names, &next);
        next += first <= LAST_HIDDEN_NAME;
        start += take_number(&names, &next);
        if (start > position)
            break;
        if (position < start + take_number(&names, &next) && !number--)
            return name;
    }
    return (lua_text){0};
}

static lua_text upvalue_name(const function_code *function, unsigned index)
{
    window names = {.reading = function->reading};
    uint64_t next = remote(function->prototype.upvalue_names);
    lua_text name = {0};
    for (unsigned at = 0; at <= index && index < function->prototype.upvalue_count; at++)
        name = take_name(&names, &next);
    return name;
}

static lua_text constant_text(const function_code *function, uint64_t index)
{
    process *process = function->reading->process;
    uint64_t entry = remote(function->prototype.constants) - (index + 1) * sizeof entry;
    return index < function->prototype.object_count
               ? string_at(process, read_pointer(process, entry))
               : (lua_text){0};
}

static bool sets_slot(bytecode code, unsigned number)
{
    unsigned first = bytecode_first_operand(code);
    switch (bytecode_opcode(code)) {
    case BYTECODE_SET_NIL:
        return number >= first && number <= code >> 16;
    case BYTECODE_SET_LIST:
    case BYTECODE_FIRST_CALL ... BYTECODE_RETURN_MANY:
    case BYTECODE_FIRST_FOR ... BYTECODE_LAST_ITERATOR_LOOP:
        return number >= first;
    case BYTECODE_LAST_COMPARISON + 1 ... BYTECODE_LAST_COMPARISON + 2: /* tests that copy */
    case BYTECODE_MOVE ... BYTECODE_SET_NIL - 1:
    case BYTECODE_GET_UPVALUE:
    case BYTECODE_CLOSE_AND_JUMP + 1 ... BYTECODE_GET_GLOBAL:
    case BYTECODE_FIRST_GET ... BYTECODE_FIRST_SET - 1:
        return number == first;
    default:
        return false;
    }
}

static lua_text name_slot(const function_code *function, uint64_t position, unsigned number)
{
    window code = {.reading = function->reading};
    lua_text name = find_local(function, position, number);
    while (!name.address && !name.literal && position-- > 1 && !code.has_failed) {
        bytecode setter =
            (bytecode)window_read(&code, function->code + position * sizeof setter, sizeof setter);
        if (!sets_slot(setter, number))
            continue;
        switch (bytecode_opcode(setter)) {
        case BYTECODE_MOVE:
            name = find_local(function, position, number = setter >> 16);
            break;
        case BYTECODE_GET_GLOBAL:
            return constant_text(function, setter >> 16);
        case BYTECODE_GET_FIELD:
            return constant_text(function, setter >> 16 & 0xff);
        case BYTECODE_GET_UPVALUE:
            return upvalue_name(function, setter >> 16);
        default:
            return name;
        }
    }
    return name;
}

static const char *metamethod_of(uint8_t opcode)
{
    static const char *const operators[] = {"__add", "__sub", "__mul", "__div", "__mod"};
    switch (opcode) {
    case 0 ... BYTECODE_LAST_COMPARISON:
        return opcode < 2 ? "__lt" : opcode < 4 ? "__le" : "__eq";
    case BYTECODE_FIRST_ARITHMETIC - 2:
        return "__unm";
    case BYTECODE_FIRST_ARITHMETIC - 1:
        return "__len";
    case BYTECODE_FIRST_ARITHMETIC ... BYTECODE_POWER - 1:
        return operators[(opcode - BYTECODE_FIRST_ARITHMETIC) % 5];
    case BYTECODE_POWER:
        return "__pow";
    case BYTECODE_POWER + 1:
        return "__concat";
    case BYTECODE_CLOSE_AND_JUMP + 1 ... BYTECODE_GET_GLOBAL - 1: /* these allocate */
        return "__gc";
    case BYTECODE_GET_GLOBAL:
    case BYTECODE_FIRST_GET ... BYTECODE_FIRST_SET - 1:
        return "__index";
    case BYTECODE_SET_GLOBAL:
    case BYTECODE_FIRST_SET ... BYTECODE_FIRST_CALL - 1:
        return "__newindex";
    default:
        return NULL;
    }
}

lua_text luajit_name(lua_reading *reading, const lua_frame *frame, const lua_frame *caller)
{
    (void)frame;
    function_code function = {reading, .code = caller->prototype + sizeof(prototype)};
    uint64_t position = (uint64_t)caller->position;
    bytecode call;
    if (!caller->prototype || caller->position < 0 ||
        !READ_OBJECT(reading->process, caller->prototype, &function.prototype) ||
        !READ_OBJECT(reading->process, function.code + position * sizeof call, &call))
        return (lua_text){0};
    uint8_t opcode = bytecode_opcode(call);
    if (opcode < BYTECODE_FIRST_CALL || opcode >= BYTECODE_VARARG)
        return (lua_text){.literal = metamethod_of(opcode)};
    /* An iterator is copied from three slots below. */
    return name_slot(&function, position,
                     bytecode_first_operand(call) - (opcode == BYTECODE_CALL_ITERATOR ? 3U : 0));
}
