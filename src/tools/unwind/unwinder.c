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
    map_release(&unwinder->inferences[0]);
    map_release(&unwinder->inferences[1]);
    deriver_release(&unwinder->deriver);
}

static unwind_table *tables_of(unwinder *unwinder, const module *module)
{
    unwind_table *tables = (unwind_table *)map_get(&unwinder->tables, (uintptr_t)module);
    if (tables)
        return tables;
    tables = arena_allocate(&unwinder->process->code_arena, UNWIND_TABLE_KINDS * sizeof *tables);
    return process_allocated(unwinder->process,
                             tables &&
                                 map_put(&unwinder->tables, (uintptr_t)module, (uintptr_t)tables))
               ? tables
               : NULL;
}

/* NULL if it cannot be read. */
static const elf_file *file_with_table(module *module, module_loader *loader,
                                       unwind_table_kind kind)
{
    if (kind == UNWIND_EH_FRAME && module_is_named_elsewhere(module, loader))
        return module_open(module, loader);
    if (!module_read(module, loader))
        return NULL;
    const elf_file *debug = module->symbolizer->program.debug_elf;
    return kind == UNWIND_DEBUG_FRAME && debug ? debug : module->elf;
}

static bool find_in_tables(unwinder *unwinder, module_address code, frame_rules *rules,
                           jitlamp_range *function)
{
    unwind_table *tables = tables_of(unwinder, code.module);
    for (unsigned kind = 0; tables && kind < UNWIND_TABLE_KINDS; kind++) {
        const elf_file *file = file_with_table(code.module, &unwinder->modules->loader, kind);
        if (!file)
            return false;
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

static bool keep_rules(unwinder *unwinder, const frame_rules *rules, unwind_method method,
                       code_rules *found)
{
    found->rules = arena_copy(&unwinder->process->code_arena, rules, sizeof *rules);
    found->why_no_rules = NULL;
    if (process_allocated(unwinder->process, found->rules))
        found->method = method;
    return true;
}

static bool use_table(unwinder *unwinder, uint64_t address, module_address code, code_rules *found)
{
    frame_rules rules = {0};
    jitlamp_range function;
    if (!code.module || !find_in_tables(unwinder, code, &rules, &function) ||
        !correct(unwinder, address, code, &rules))
        return false;
    rules.bias = address - code.address;
    found->function = (jitlamp_range){function.start + rules.bias, function.length};
    return keep_rules(unwinder, &rules, UNWIND_TABLE, found);
}

static bool use_go_table(unwinder *unwinder, uint64_t address, module_address code,
                         code_rules *found)
{
    const go_table *table = generated_go_table(unwinder->generated, code.module);
    frame_rules rules;
    return table && go_rules_from_table(table, address, &rules, &found->function) &&
           keep_rules(unwinder, &rules, UNWIND_TABLE, found);
}

static bool use_symbol(unwinder *unwinder, uint64_t address, module_address code, code_rules *found)
{
    if (!code.module)
        return false;
    if (!code.module->symbolizer) {
        found->why_no_rules = "its file cannot be read";
        return false;
    }
    frame_rules rules = {0};
    found->function = deriver_symbol_range(unwinder->modules, address, code);
    found->why_no_rules =
        deriver_find(&unwinder->deriver, unwinder->modules, address, code, &rules);
    found->is_tentative =
        generated_has_trait_at(unwinder->generated, code.module, RUNTIME_KEEPS_FRAME_POINTER);
    return !found->why_no_rules && keep_rules(unwinder, &rules, UNWIND_DERIVED, found);
}

static bool find_in_logged_table(process *process, const logged_code *code, uint64_t address,
                                 frame_rules *rules)
{
    unwind_table table = {.was_opened = true};
    cfi_table_open_bytes(&table.cfi, &(cfi_section){.bytes = code->eh_frame,
                                                    .address = code->eh_frame_address,
                                                    .machine = process->cpu->machine,
                                                    .address_size = sizeof address});
    bool is_found = unwind_table_find(&table, process, address, rules, &(jitlamp_range){0});
    unwind_table_close(&table);
    return is_found;
}

static void use_log(unwinder *unwinder, uint64_t address, code_rules *found)
{
    const logged_code *code = generated_find_logged(unwinder->generated, address);
    hotspot_blob blob;
    if (!code || generated_find_blob(unwinder->generated, address, &blob) ||
        generated_has_trait(unwinder->generated, RUNTIME_LOGS_BLOCKS))
        return;
    frame_rules rules = {0};
    found->is_tentative = true;
    found->function = (jitlamp_range){code->start, code->size};
    if (cursor_left(&code->eh_frame) &&
        find_in_logged_table(unwinder->process, code, address, &rules)) {
        keep_rules(unwinder, &rules, UNWIND_TABLE, found);
        return;
    }
    found->why_no_rules = deriver_find_in_range(&unwinder->deriver, unwinder->modules,
                                                found->function, address, &rules);
    if (!found->why_no_rules)
        keep_rules(unwinder, &rules, UNWIND_DERIVED, found);
}

/* A JIT's object may cover code in a file, as V8's do its builtins. The file's table is then the
 * better one, since it was made with the code. */
static void work_out(unwinder *unwinder, uint64_t address, code_rules *found)
{
    module_address code = generated_find_module(unwinder->generated, address);
    module_address file = modules_find(unwinder->modules, address);
    *found = (code_rules){.module = code.module,
                          .is_code = generated_is_code(unwinder->generated, address),
                          .why_no_rules = "no file or JIT describes it"};
    if (use_table(unwinder, address, file, found) ||
        (code.module != file.module && use_table(unwinder, address, code, found)) ||
        use_go_table(unwinder, address, file, found) || use_symbol(unwinder, address, code, found))
        return;
    if (!found->function.length)
        use_log(unwinder, address, found);
}

const code_rules *unwinder_find_rules(unwinder *unwinder, uint64_t address)
{
    process *process = unwinder->process;
    code_rules *found = (code_rules *)map_get(&unwinder->by_address, address);
    if (found)
        return found;
    found = arena_allocate(&process->code_arena, sizeof *found);
    if (!process_allocated(process,
                           found && map_put(&unwinder->by_address, address, (uintptr_t)found)))
        return NULL;
    work_out(unwinder, address, found);
    return process->is_out_of_memory ? NULL : found;
}
