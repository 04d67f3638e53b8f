#include "tools/dwarf/line_table.h"

enum {
    ROWS_APART = 32
};

static const line_row first_row = {.file = 1, .line = 1};

typedef struct machine {
    cursor program;
    line_row row;
    bool is_dropped; /* the address is a linker's tombstone, or counts from one */
} machine;

typedef enum event {
    EVENT_NONE,
    EVENT_ROW,
    EVENT_END_OF_SEQUENCE,
    EVENT_END_OF_PROGRAM
} event;

static inline event run_extended(const line_header *header, machine *machine)
{
    cursor operands = cursor_take(&machine->program, cursor_uleb(&machine->program));
    uint8_t opcode = cursor_byte(&operands);
    if (opcode == DW_LNE_set_discriminator) {
        machine->row.discriminator = (uint32_t)cursor_uleb(&operands);
    } else if (opcode == DW_LNE_set_address && cursor_left(&operands) <= 8) {
        machine->row.address = cursor_number(&operands, (unsigned)cursor_left(&operands));
        machine->is_dropped = elf_is_tombstone(header->section->file, machine->row.address);
    }
    return opcode == DW_LNE_end_sequence ? EVENT_END_OF_SEQUENCE : EVENT_NONE;
}

static inline __attribute__((always_inline)) event run_standard(const line_header *header,
                                                                machine *machine, unsigned opcode)
{
    cursor *program = &machine->program;
    line_row *row = &machine->row;
    switch (opcode) {
    case DW_LNS_extended:
        return run_extended(header, machine);
    case DW_LNS_copy:
        return EVENT_ROW;
    case DW_LNS_advance_pc:
        row->address += cursor_uleb(program) * header->instruction_size;
        break;
    case DW_LNS_advance_line:
        row->line += (uint32_t)cursor_sleb(program);
        break;
    case DW_LNS_set_file:
        row->file = (uint32_t)cursor_uleb(program);
        break;
    case DW_LNS_set_column:
        row->column = (uint32_t)cursor_uleb(program);
        break;
    case DW_LNS_negate_stmt:
        break;
    case DW_LNS_const_add_pc:
        row->address += (uint64_t)((255U - header->opcode_base) / header->line_range) *
                        header->instruction_size;
        break;
    case DW_LNS_fixed_advance_pc:
        row->address += cursor_number(program, 2);
        break;
    default:
        for (unsigned left = header->operand_counts[opcode - 1]; left; left--)
            cursor_uleb(program);
    }
    return EVENT_NONE;
}

/* Runs to the next row of code that the linker kept, or to the end of a sequence. */
static inline __attribute__((always_inline)) event run(const line_header *header, machine *machine)
{
    machine->row.discriminator = 0;
    while (cursor_left(&machine->program)) {
        unsigned opcode = *machine->program.at++;
        event event = EVENT_ROW;
        if (opcode >= header->opcode_base) {
            opcode -= header->opcode_base;
            unsigned advance = opcode / header->line_range;
            machine->row.address += (uint64_t)advance * header->instruction_size;
            machine->row.line +=
                (uint32_t)header->line_base + opcode - advance * header->line_range;
        } else {
            event = run_standard(header, machine, opcode);
        }
        if (event == EVENT_ROW && machine->is_dropped)
            machine->row.discriminator = 0;
        else if (event != EVENT_NONE)
            return event;
    }
    return EVENT_END_OF_PROGRAM;
}

static bool close_stretch(line_table *table, uint64_t end)
{
    size_t last = table->checkpoints.count - 1;
    span stretch = {table->checkpoints.items[last].row.address, end, (uint32_t)last, false};
    if (stretch.start < end)
        return VECTOR_PUSH(&table->stretches, stretch);
    table->checkpoints.count--;
    return true;
}

/* Of the sequences at 0 that are long enough, the one that starts closest below the function's
 * declaration. Returns the opcode after its first row, or NULL. */
static const uint8_t *find_sequence_at_zero(const line_header *header, code_at_zero zero)
{
    line_checkpoint best = {0}, first = {0};
    machine machine = {header->program, first_row, false};
    for (event event; zero.size && (event = run(header, &machine)) != EVENT_END_OF_PROGRAM;) {
        if (event == EVENT_ROW) {
            first = first.next ? first : (line_checkpoint){machine.row, machine.program.at};
            continue;
        }
        if (first.next && !first.row.address && machine.row.address >= zero.size &&
            (!best.next || first.row.line - zero.line < best.row.line - zero.line))
            best = first;
        first.next = NULL;
        machine = (struct machine){machine.program, first_row, false};
    }
    return best.next;
}

static bool run_program(line_table *table, cursor *program, const uint8_t *kept_at_zero)
{
    const line_header header = table->header;
    machine machine = {*program, first_row, false};
    uint64_t last = 0;
    size_t rows = 0; /* in the open stretch */
    for (event event = EVENT_NONE; event != EVENT_END_OF_PROGRAM;) {
        event = run(&header, &machine);
        if (!rows && event == EVENT_ROW && !machine.row.address &&
            machine.program.at != kept_at_zero) {
            machine.is_dropped = true;
            continue;
        }
        bool goes_on =
            event != EVENT_END_OF_PROGRAM && !machine.is_dropped && machine.row.address >= last;
        if (rows && (event != EVENT_ROW || !goes_on || rows >= ROWS_APART)) {
            rows = 0;
            if (!close_stretch(table, goes_on ? machine.row.address : last))
                return false;
        }
        last = machine.row.address;
        if (event != EVENT_ROW)
            machine = (struct machine){machine.program, first_row, false};
        else if (!rows++ && !VECTOR_PUSH(&table->checkpoints,
                                         (line_checkpoint){machine.row, machine.program.at}))
            return false;
    }
    *program = machine.program;
    return true;
}

bool line_table_build(line_table *table, const unit *unit, code_at_zero zero, jitlamp_error *fault)
{
    *table = (line_table){0};
    if (!line_header_read(&table->header, unit, fault))
        return false;
    cursor program = table->header.program;
    if (!run_program(table, &program, find_sequence_at_zero(&table->header, zero)) ||
        !spans_settle(&table->stretches, SPAN_LOWEST)) {
        table->stretches.count = 0;
        return FAULT_NO_MEMORY(fault);
    }
    const contents *section = table->header.section;
    return !program.fault || FAULT_AT(fault, section, (uint64_t)(program.fault - section->data),
                                      "the line program runs past its table's end");
}

void line_table_release(line_table *table)
{
    line_header_release(&table->header);
    free(table->checkpoints.items);
    free(table->stretches.items);
}

static inline machine resume(const line_table *table, const line_checkpoint *checkpoint)
{
    machine machine = {table->header.program, checkpoint->row, false};
    machine.program.at = checkpoint->next;
    return machine;
}

/* False if the next row lies past the address, or in another stretch. */
static inline __attribute__((always_inline)) bool step_towards(const line_table *table,
                                                               uint64_t address, machine *machine)
{
    uint64_t last = machine->row.address;
    return run(&table->header, machine) == EVENT_ROW && machine->row.address <= address &&
           machine->row.address >= last;
}

bool line_table_find(line_table *table, uint64_t address, line_row *row, uint64_t *until)
{
    const span *stretch = spans_seek(&table->stretches, address, until);
    if (!stretch)
        return false;
    line_checkpoint *found = &table->recent;
    if (table->recent_from != stretch->value + 1 || found->row.address > address)
        *found = table->checkpoints.items[stretch->value];
    table->recent_from = stretch->value + 1;
    machine machine = resume(table, found);
    while (step_towards(table, address, &machine))
        *found = (line_checkpoint){machine.row, machine.program.at};
    if (machine.row.address > address && machine.row.address < *until)
        *until = machine.row.address;
    *row = found->row;
    return true;
}

size_t line_table_find_all(const line_table *table, uint64_t address, line_row *rows, size_t room)
{
    const span *stretch = spans_find(&table->stretches, address);
    if (!stretch)
        return 0;
    machine machine = resume(table, &table->checkpoints.items[stretch->value]);
    size_t count = 0;
    do {
        if (count && rows->address != machine.row.address)
            count = 0;
        if (count < room)
            rows[count++] = machine.row;
    } while (step_towards(table, address, &machine));
    return count;
}
