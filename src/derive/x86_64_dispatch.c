/* Compilers order a dispatch's instructions in many ways, and mix others in. So this matches no
 * patterns. It runs the path on symbols, and looks at the value that is jumped to: that must be
 * linear in something loaded from an array in the function. Whatever an instruction computes that
 * is not linear becomes a new symbol, of which nothing is known. */
#include "derive/x86_64_dispatch.h"

#include "derive/linear.h"
#include "derive/x86_64.h"

typedef ZydisDecodedOperand operand;

enum {
    FIRST_REGISTER_SYMBOL = 1, /* the registers' values before the path come first */
    MOST_SYMBOLS = 255,
    SYMBOLS_A_STEP = 32, /* more than one instruction can need */
    MOST_CELLS = 16,
    SMALL = 1 << 16 /* outside the function, a number closer to zero than this is no address */
};

typedef struct symbol {
    uint32_t bound; /* its low `bound_size` bytes are below this; 0 if that is not known */
    uint8_t bound_size;
    bool is_compared;
    /* A small constant is a symbol too. As an index, it is only the first that a loop uses. */
    bool is_number;
    int32_t number;
    /* For an element of an array in the function. */
    uint8_t element_size;
    uint32_t array;
    term index;
    bool is_outside_element; /* of an array elsewhere, or computed from one such */
    stack_slot slot;         /* that it was loaded from */
} symbol;

/* Memory whose value is known, as when it is compared and then loaded. */
typedef struct cell {
    linear address;
    linear value;
    unsigned size;
} cell;

/* What the flags say: they are from comparing `value` with `number`. */
typedef struct comparison {
    term value; /* no term if they say nothing */
    uint32_t number;
} comparison;

typedef struct evaluator {
    const code_bytes *bytes;
    dispatch result;
    linear registers[GENERAL_COUNT];
    cell cells[MOST_CELLS];
    unsigned cell_count;
    comparison flags;
    uint64_t next_address;
    unsigned symbol_count;
    symbol *symbols;
} evaluator;

static linear new_symbol(evaluator *evaluator, symbol facts, unsigned size)
{
    evaluator->symbols[evaluator->symbol_count] = facts;
    return (linear){.terms = {{1, (uint8_t)evaluator->symbol_count++, (uint8_t)size, false}}};
}

static linear unknown(evaluator *evaluator)
{
    return new_symbol(evaluator, (symbol){0}, WORD);
}

static bool is_address(const evaluator *evaluator, uint64_t number)
{
    return number + SMALL >= (uint64_t)2 * SMALL ||
           code_offset_of(evaluator->bytes, number) != NO_OFFSET;
}

static bool is_element(const evaluator *evaluator, term term)
{
    return term.symbol && evaluator->symbols[term.symbol].element_size;
}

static unsigned size_of(const operand *operand)
{
    return operand->size / 8U;
}

/* The low `size` bytes of a value, extended again. */
static linear extend(evaluator *evaluator, linear value, unsigned size, bool is_signed)
{
    term *first = value.terms;
    if (size >= WORD)
        return value;
    if (linear_is_symbol(value) && size <= first->size) {
        first->size = (uint8_t)size;
        first->is_signed = is_signed;
        return value;
    }
    if (linear_is_symbol(value) && (is_signed || !first->is_signed))
        return value;
    /* An index that is scaled in 32 bits does not overflow them, or it would miss its table. */
    bool is_kept = size == 4 && value.constant <= (is_signed ? INT32_MAX : UINT32_MAX) &&
                   !value.terms[1].symbol && !is_element(evaluator, *first) &&
                   !linear_is_symbol(value);
    return is_kept ? value : new_symbol(evaluator, (symbol){0}, is_signed ? WORD : size);
}

static linear register_value(evaluator *evaluator, ZydisRegister name)
{
    unsigned reg = x86_64_register_of(name);
    if (name == ZYDIS_REGISTER_RIP)
        return (linear){.constant = evaluator->next_address};
    if (!name)
        return (linear){0};
    return reg < GENERAL_COUNT && !x86_64_is_high_byte(name) ? evaluator->registers[reg]
                                                             : unknown(evaluator);
}

/* The large code model makes an address by adding a constant to another. */
static linear as_addend(const evaluator *evaluator, linear value, linear other)
{
    if (!linear_is_symbol(value) || other.terms[0].symbol || !is_address(evaluator, other.constant))
        return value;
    const symbol *symbol = &evaluator->symbols[value.terms[0].symbol];
    bool is_whole = value.terms[0].size >= (symbol->number < 0 ? WORD : 4);
    return symbol->is_number && is_whole ? (linear){.constant = (uint64_t)(int64_t)symbol->number}
                                         : value;
}

static linear sum_of(evaluator *evaluator, linear one, linear other, uint64_t factor)
{
    linear sum = factor == 1 ? as_addend(evaluator, one, other) : one;
    other = factor == 1 ? as_addend(evaluator, other, one) : other;
    return linear_add(&sum, other, factor) ? sum : unknown(evaluator);
}

static linear address_of(evaluator *evaluator, const operand *operand)
{
    if (operand->mem.segment == ZYDIS_REGISTER_FS || operand->mem.segment == ZYDIS_REGISTER_GS)
        return unknown(evaluator);
    linear address = register_value(evaluator, operand->mem.base);
    address.constant += (uint64_t)operand->mem.disp.value;
    return sum_of(evaluator, address, register_value(evaluator, operand->mem.index),
                  operand->mem.scale);
}

static void want_addresses(evaluator *evaluator, linear value)
{
    for (const term *at = value.terms; at < value.terms + 2 && at->symbol; at++) {
        if (at->factor != 1 || at->size != WORD)
            continue;
        if (at->symbol < FIRST_REGISTER_SYMBOL + GENERAL_COUNT)
            evaluator->result.wanted_registers |= 1U << (at->symbol - FIRST_REGISTER_SYMBOL);
        else if (evaluator->symbols[at->symbol].slot.base)
            evaluator->result.wanted_slot = evaluator->symbols[at->symbol].slot;
    }
}

static void remember(evaluator *evaluator, cell cell)
{
    if (evaluator->cell_count < MOST_CELLS)
        evaluator->cells[evaluator->cell_count++] = cell;
}

/* A store ends every cell but those that lie at a known distance from it. */
static void store(evaluator *evaluator, cell stored)
{
    unsigned count = evaluator->cell_count;
    evaluator->cell_count = 0;
    for (const cell *at = evaluator->cells; at < evaluator->cells + count; at++) {
        linear moved = at->address;
        moved.constant = stored.address.constant;
        if (linear_is_equal(moved, stored.address) &&
            at->address.constant - moved.constant >= stored.size &&
            moved.constant - at->address.constant >= at->size)
            remember(evaluator, *at);
    }
    remember(evaluator, stored);
}

static linear load(evaluator *evaluator, linear address, unsigned size)
{
    for (unsigned at = 0; at < evaluator->cell_count; at++)
        if (evaluator->cells[at].size >= size &&
            linear_is_equal(evaluator->cells[at].address, address))
            return extend(evaluator, evaluator->cells[at].value, size, false);
    symbol facts = {.array = code_offset_of(evaluator->bytes, address.constant),
                    .index = address.terms[0]};
    dispatch *result = &evaluator->result;
    if (address.terms[0].symbol && facts.array != NO_OFFSET && result->array_count < MOST_ARRAYS)
        result->arrays[result->array_count++] = facts.array;
    if (linear_has_one_term(address) && facts.array != NO_OFFSET)
        facts.element_size = (uint8_t)size;
    else if (address.terms[1].symbol)
        want_addresses(evaluator, address);
    facts.is_outside_element = linear_has_one_term(address) && facts.array == NO_OFFSET &&
                               address.terms[0].factor == size &&
                               is_address(evaluator, address.constant);
    unsigned base = address.terms[0].symbol - FIRST_REGISTER_SYMBOL;
    if (linear_has_one_term(address) && address.terms[0].factor == 1 &&
        (base == RSP || base == RBP))
        facts.slot = (stack_slot){(uint8_t)base, (int32_t)address.constant};
    linear value = new_symbol(evaluator, facts, size);
    remember(evaluator, (cell){address, value, size});
    return value;
}

static linear read_operand(evaluator *evaluator, const operand *operand)
{
    if (operand->type == ZYDIS_OPERAND_TYPE_IMMEDIATE)
        return (linear){.constant = operand->imm.value.u};
    if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER)
        return extend(evaluator, register_value(evaluator, operand->reg.value), size_of(operand),
                      false);
    return operand->type == ZYDIS_OPERAND_TYPE_MEMORY && size_of(operand) <= WORD
               ? load(evaluator, address_of(evaluator, operand), size_of(operand))
               : unknown(evaluator);
}

/* Arithmetic that only computes the index gives a new symbol. Otherwise the table's address would
 * absorb the lowest case, which a switch subtracts, and no room would be left for other terms. */
static linear as_result(evaluator *evaluator, linear value)
{
    term first = value.terms[0];
    if (!first.symbol && !is_address(evaluator, value.constant))
        return new_symbol(evaluator, (symbol){.is_number = true, .number = (int32_t)value.constant},
                          WORD);
    if (!first.symbol || is_element(evaluator, first) || is_element(evaluator, value.terms[1]))
        return value;
    if (value.terms[1].symbol) {
        want_addresses(evaluator, value);
        return unknown(evaluator);
    }
    bool is_scaled = first.factor == 2 || first.factor == 4 || first.factor == WORD;
    bool is_kept = value.constant ? code_offset_of(evaluator->bytes, value.constant) != NO_OFFSET ||
                                        (is_scaled && is_address(evaluator, value.constant))
                                  : is_scaled || first.factor == 1;
    if (is_kept)
        return value;
    want_addresses(evaluator, value);
    bool is_outside = evaluator->symbols[first.symbol].is_outside_element;
    return new_symbol(evaluator, (symbol){.is_outside_element = is_outside}, WORD);
}

static void write_operand(evaluator *evaluator, const operand *operand, linear value)
{
    unsigned size = size_of(operand);
    if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY) {
        store(evaluator, (cell){address_of(evaluator, operand), as_result(evaluator, value), size});
        return;
    }
    unsigned reg = x86_64_register_of(operand->reg.value);
    if (reg == RSP && size == WORD)
        evaluator->registers[reg] = value;
    else if (reg < GENERAL_COUNT)
        evaluator->registers[reg] =
            size < 4 ? unknown(evaluator)
                     : extend(evaluator, as_result(evaluator, value), size, false);
}

/* False unless the value is a small constant. */
static bool find_number(const evaluator *evaluator, linear value, uint32_t *number)
{
    if (!value.terms[0].symbol) {
        *number = (uint32_t)value.constant;
        return value.constant < INT32_MAX;
    }
    const symbol *symbol = &evaluator->symbols[value.terms[0].symbol];
    *number = (uint32_t)symbol->number;
    return linear_is_symbol(value) && symbol->is_number && symbol->number >= 0 &&
           value.terms[0].size >= 4;
}

static comparison compare(evaluator *evaluator, const operand *operands)
{
    linear value = read_operand(evaluator, operands), limit = read_operand(evaluator, operands + 1);
    if (size_of(operands) < WORD && !limit.terms[0].symbol)
        limit.constant &= ((uint64_t)1 << operands->size) - 1;
    comparison found = {0};
    if (linear_is_symbol(value) && find_number(evaluator, limit, &found.number))
        found.value = value.terms[0];
    return found;
}

/* What the compared value is below, when an instruction's condition is met or is not; or 0. */
static uint32_t bound_when(const evaluator *evaluator, unsigned opcode, bool is_met)
{
    enum {
        BELOW = 0x2,
        BELOW_OR_EQUAL = 0x6,
        LESS = 0xc,
        LESS_OR_EQUAL = 0xe
    };
    unsigned condition = (opcode & 0xf) ^ !is_met; /* the low bit negates it */
    if (!evaluator->flags.value.symbol)
        return 0;
    if (condition == BELOW_OR_EQUAL || condition == LESS_OR_EQUAL)
        return evaluator->flags.number + 1;
    return condition == BELOW || condition == LESS ? evaluator->flags.number : 0;
}

static void branch(evaluator *evaluator, unsigned opcode, bool is_taken)
{
    uint32_t bound = bound_when(evaluator, opcode, is_taken);
    if (!bound)
        return;
    symbol *symbol = &evaluator->symbols[evaluator->flags.value.symbol];
    if (symbol->bound && symbol->bound < bound)
        return;
    symbol->bound = bound;
    symbol->bound_size = evaluator->flags.value.size;
    symbol->is_compared = true;
}

/* A conditional move that chooses between an index that is in bounds and a constant. */
static linear clamp(evaluator *evaluator, unsigned opcode, const operand *operands)
{
    const linear choices[] = {read_operand(evaluator, operands),
                              read_operand(evaluator, operands + 1)};
    for (unsigned is_met = 0; is_met < 2; is_met++) {
        uint32_t bound = bound_when(evaluator, opcode, is_met), number;
        term index = choices[is_met].terms[0], compared = evaluator->flags.value;
        if (bound && linear_is_symbol(choices[is_met]) && index.symbol == compared.symbol &&
            (compared.size >= index.size || compared.size >= 4) &&
            find_number(evaluator, choices[!is_met], &number))
            return new_symbol(evaluator,
                              (symbol){.bound = number < bound ? bound : number + 1,
                                       .bound_size = WORD,
                                       .is_compared = true},
                              WORD);
    }
    return unknown(evaluator);
}

static linear mask(evaluator *evaluator, const operand *operands)
{
    uint32_t bits;
    if (!find_number(evaluator, read_operand(evaluator, operands + 1), &bits) || !bits)
        return unknown(evaluator);
    unsigned shift = (unsigned)__builtin_ctz(bits);
    linear value =
        new_symbol(evaluator, (symbol){.bound = (bits >> shift) + 1, .bound_size = WORD}, WORD);
    value.terms[0].factor <<= shift;
    return value;
}

/* What an instruction leaves in its first operand. False if that is not followed. */
static bool compute(evaluator *evaluator, const ZydisDecodedInstruction *instruction,
                    const operand *operands, linear *value)
{
    const operand *source = operands + 1;
    switch (instruction->mnemonic) {
    case ZYDIS_MNEMONIC_MOV:
    case ZYDIS_MNEMONIC_MOVZX:
        *value = read_operand(evaluator, source);
        if (size_of(operands) == 4 && !value->terms[0].symbol)
            value->constant &= UINT32_MAX;
        return true;
    case ZYDIS_MNEMONIC_MOVSX:
    case ZYDIS_MNEMONIC_MOVSXD:
    case ZYDIS_MNEMONIC_CDQE:
        *value = extend(evaluator, read_operand(evaluator, source), size_of(source), true);
        return true;
    case ZYDIS_MNEMONIC_LEA:
        *value = address_of(evaluator, source);
        return true;
    case ZYDIS_MNEMONIC_ADD:
    case ZYDIS_MNEMONIC_SUB:
        *value = read_operand(evaluator, operands);
        *value = sum_of(evaluator, *value, read_operand(evaluator, source),
                        instruction->mnemonic == ZYDIS_MNEMONIC_ADD ? 1 : UINT64_MAX);
        return true;
    case ZYDIS_MNEMONIC_SHL:
        *value = (linear){0};
        return source->type == ZYDIS_OPERAND_TYPE_IMMEDIATE && source->imm.value.u < 8 &&
               linear_add(value, read_operand(evaluator, operands), 1U << source->imm.value.u);
    case ZYDIS_MNEMONIC_AND:
        *value = mask(evaluator, operands);
        return true;
    default:
        if (instruction->meta.category != ZYDIS_CATEGORY_CMOV)
            return false;
        *value = clamp(evaluator, instruction->opcode, operands);
        return true;
    }
}

static void forget_results(evaluator *evaluator, const ZydisDecodedInstruction *instruction,
                           const operand *operands)
{
    uint64_t written = x86_64_registers_written(instruction, operands);
    bool is_push = instruction->mnemonic == ZYDIS_MNEMONIC_PUSH;
    bool is_pop = instruction->mnemonic == ZYDIS_MNEMONIC_POP &&
                  operands->type == ZYDIS_OPERAND_TYPE_REGISTER &&
                  operands->reg.value != ZYDIS_REGISTER_RSP;
    if ((is_push || is_pop) && instruction->operand_width == 64) {
        evaluator->registers[RSP].constant += (uint64_t)(is_push ? -WORD : WORD);
        written &= ~(uint64_t)(1U << RSP);
    }
    for (unsigned reg = 0; reg < GENERAL_COUNT; reg++)
        if (written >> reg & 1)
            evaluator->registers[reg] = unknown(evaluator);
    for (const operand *at = operands; at < operands + instruction->operand_count; at++)
        if (at->type == ZYDIS_OPERAND_TYPE_MEMORY && at->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE)
            evaluator->cell_count = 0;
}

static bool changes_flags(const ZydisDecodedInstruction *instruction)
{
    const ZydisAccessedFlags *flags = instruction->cpu_flags;
    return flags && flags->modified | flags->set_0 | flags->set_1 | flags->undefined;
}

/* `next` is the offset at which the path goes on. */
static void step(evaluator *evaluator, const ZydisDecodedInstruction *instruction,
                 const operand *operands, uint32_t next)
{
    ZydisMnemonic mnemonic = instruction->mnemonic;
    bool is_jcc = instruction->meta.category == ZYDIS_CATEGORY_COND_BR &&
                  (instruction->opcode >> 4 == 7 || instruction->opcode >> 4 == 8);
    if (is_jcc && operands->imm.value.s)
        branch(evaluator, instruction->opcode,
               code_offset_of(evaluator->bytes, evaluator->next_address) != next);
    comparison flags = changes_flags(instruction) ? (comparison){0} : evaluator->flags;
    if (mnemonic == ZYDIS_MNEMONIC_CMP || mnemonic == ZYDIS_MNEMONIC_SUB)
        flags = compare(evaluator, operands);
    linear value;
    if (compute(evaluator, instruction, operands, &value))
        write_operand(evaluator, operands, value);
    else
        forget_results(evaluator, instruction, operands);
    evaluator->flags = flags;
}

static void set_bound(const evaluator *evaluator, term index, table_layout *table)
{
    const symbol *symbol = &evaluator->symbols[index.symbol];
    /* Code that compares 32 bits and uses 64 knows that the others are zero. */
    if (symbol->bound && (symbol->bound_size >= index.size || symbol->bound_size >= 4)) {
        table->bound = symbol->bound;
        table->is_compared = symbol->is_compared;
    } else if (index.size == 1 && !index.is_signed) {
        table->bound = UINT8_MAX + 1;
    }
}

static void find_table(evaluator *evaluator, linear target)
{
    bool is_second = is_element(evaluator, target.terms[1]) &&
                     !(is_element(evaluator, target.terms[0]) &&
                       target.terms[0].symbol > target.terms[1].symbol);
    term entry = target.terms[is_second], other = target.terms[!is_second];
    if (!is_element(evaluator, entry)) {
        evaluator->result.is_outside =
            entry.symbol && evaluator->symbols[entry.symbol].is_outside_element;
        return;
    }
    const symbol *element = &evaluator->symbols[entry.symbol];
    unsigned size = element->element_size;
    bool is_from_entry = term_is_like(other, element->index) && other.factor == size;
    if (other.symbol && !is_from_entry) {
        want_addresses(evaluator, target);
    } else if (entry.size == size && element->index.factor == size) {
        evaluator->result.table = (table_layout){.base = target.constant,
                                                 .factor = entry.factor,
                                                 .step = is_from_entry ? size : 0,
                                                 .start = element->array,
                                                 .entry_size = (uint8_t)size,
                                                 .is_signed = entry.is_signed};
        set_bound(evaluator, element->index, &evaluator->result.table);
    }
}

/* Runs the path, and takes its last instruction for the jump if it is one. */
static void run(evaluator *evaluator, const ZydisDecoder *decoder, const dispatch_path *path)
{
    evaluator->symbol_count = FIRST_REGISTER_SYMBOL;
    for (unsigned reg = 0; reg < GENERAL_COUNT; reg++) {
        evaluator->registers[reg] = unknown(evaluator);
        if (path->addresses[reg])
            evaluator->registers[reg] = (linear){.constant = path->addresses[reg]};
    }
    if (path->slot_address) {
        linear address = evaluator->registers[path->slot.base];
        address.constant += (uint64_t)(int64_t)path->slot.offset;
        remember(evaluator, (cell){address, {.constant = path->slot_address}, WORD});
    }
    for (unsigned at = 0;
         at < path->count && evaluator->symbol_count < MOST_SYMBOLS - SYMBOLS_A_STEP; at++) {
        code_range rest = code_rest_at(evaluator->bytes, path->offsets[at]);
        ZydisDecodedInstruction instruction;
        operand operands[ZYDIS_MAX_OPERAND_COUNT];
        if (ZYAN_FAILED(
                ZydisDecoderDecodeFull(decoder, rest.bytes, rest.length, &instruction, operands)))
            return;
        evaluator->next_address = rest.address + instruction.length;
        bool is_last = at + 1 == path->count;
        if (is_last && instruction.mnemonic == ZYDIS_MNEMONIC_JMP)
            find_table(evaluator, read_operand(evaluator, operands));
        else
            step(evaluator, &instruction, operands, is_last ? NO_OFFSET : path->offsets[at + 1]);
    }
}

dispatch x86_64_read_dispatch(const ZydisDecoder *decoder, const code_bytes *bytes,
                              const dispatch_path *path)
{
    symbol symbols[MOST_SYMBOLS];
    evaluator evaluator = {.bytes = bytes, .symbols = symbols};
    run(&evaluator, decoder, path);
    return evaluator.result;
}

uint64_t x86_64_address_after(const ZydisDecoder *decoder, const code_bytes *bytes,
                              const dispatch_path *path, unsigned reg)
{
    symbol symbols[MOST_SYMBOLS];
    evaluator evaluator = {.bytes = bytes, .symbols = symbols};
    run(&evaluator, decoder, path);
    return evaluator.registers[reg].terms[0].symbol ? 0 : evaluator.registers[reg].constant;
}
