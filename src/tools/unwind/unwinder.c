#include "tools/unwind/unwinder.h"

#include "tools/unwind/go_rules.h"
#include "tools/unwind/unwind_table.h"

void unwinder_open(unwinder *unwinder, generated *generated)
{
    process *process = generated->modules->loader.process;
    /* Nearly every frame has a return address of its own in memory. */
    *unwinder = (struct unwinder){process, generated->modules, generated,
                                  .frames_left = process->memory_size / sizeof(uint64_t)};
}

void unwinder_close(unwinder *unwinder)
{
    for (size_t at = 0; at < unwinder->tables.capacity; at++) {
        unwind_table *tables = (unwind_table *)unwinder->tables.slots[at].value;
        for (unsigned kind = 0; tables && kind < UNWIND_TABLE_KINDS; kind++)
            unwind_table_close(&tables[kind]);
    }
    map_release(&unwinder->tables);
    map_release(&unwinder->by_address);
    map_release(&unwinder->frame_sizes);
    deriver_release(&unwinder->deriver);
}

static unwind_table *tables_of(unwinder *unwinder, const module *module)
{
    unwind_table *tables = (unwind_table *)map_get(&unwinder->tables, (uintptr_t)module);
    if (tables)
        return tables;
    tables = arena_allocate(&unwinder->process->arena, UNWIND_TABLE_KINDS * sizeof *tables);
    return process_allocated(unwinder->process,
                             tables &&
                                 map_put(&unwinder->tables, (uintptr_t)module, (uintptr_t)tables))
               ? tables
               : NULL;
}

static bool find_in_tables(unwinder *unwinder, module_address code, frame_rules *rules,
                           jitlamp_range *function)
{
    unwind_table *tables = tables_of(unwinder, code.module);
    const elf_file *debug = code.module->symbolizer->program.debug_elf;
    for (unsigned kind = 0; tables && kind < UNWIND_TABLE_KINDS; kind++) {
        const elf_file *file = kind == UNWIND_DEBUG_FRAME && debug ? debug : code.module->elf;
        unwind_table_open(&tables[kind], kind, file, unwinder->process);
        if (unwind_table_find(&tables[kind], unwinder->process, code.address, rules, function))
            return true;
    }
    return false;
}

/* False if the table's rules cannot be believed at that address. V8 gives all its code the same
 * table, which assumes a frame pointer, though much of it has none between its calls. */
static bool correct(unwinder *unwinder, uint64_t address, module_address code, frame_rules *rules)
{
    if (rules->writer == WRITER_GO)
        go_rules_complete(unwinder->modules, address, code, rules);
    return rules->writer != WRITER_V8 || (rules->cfa.reg == unwinder->process->cpu->frame_pointer &&
                                          code_follows_call(unwinder->modules, address + 1));
}

static void work_out(unwinder *unwinder, uint64_t address, code_rules *found)
{
    module_address code = generated_find_module(unwinder->generated, address);
    *found = (code_rules){.module = code.module,
                          .is_code = generated_is_code(unwinder->generated, address),
                          .why_no_rules = "no file or JIT describes it"};
    if (!code.module)
        return;
    if (!module_read(code.module, &unwinder->modules->loader)) {
        found->why_no_rules = "its file cannot be read";
        return;
    }
    frame_rules rules = {0};
    bool has_table = find_in_tables(unwinder, code, &rules, &found->function) &&
                     correct(unwinder, address, code, &rules);
    found->why_no_rules =
        has_table ? NULL
                  : deriver_find(&unwinder->deriver, unwinder->modules, address, code, &rules);
    if (found->why_no_rules)
        return;
    rules.bias = address - code.address;
    found->function.start += rules.bias;
    found->rules = arena_copy(&unwinder->process->arena, &rules, sizeof rules);
    if (process_allocated(unwinder->process, found->rules))
        found->method = has_table ? UNWIND_TABLE : UNWIND_DERIVED;
}

const code_rules *unwinder_find_rules(unwinder *unwinder, uint64_t address)
{
    process *process = unwinder->process;
    code_rules *found = (code_rules *)map_get(&unwinder->by_address, address);
    if (found)
        return found;
    found = arena_allocate(&process->arena, sizeof *found);
    if (!process_allocated(process,
                           found && map_put(&unwinder->by_address, address, (uintptr_t)found)))
        return NULL;
    work_out(unwinder, address, found);
    return process->is_out_of_memory ? NULL : found;
}
