#include "program.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

static const function *find_function(const program *program, const symbol *symbol)
{
    return symbol->function ? &program->functions.items[symbol->function - 1] : NULL;
}

static void resolve_call(program *program, const call *call)
{
    const function *callee = find_function(program, call->callee);
    if (!callee)
        fail_at(call->at, "there is no function '%s'", call->callee->name);
    if (call->argument_count != callee->parameter_count)
        fail_at(call->at, "'%s' takes %zu argument%s, not %zu", call->callee->name,
                callee->parameter_count, callee->parameter_count == 1 ? "" : "s",
                call->argument_count);
    patch_target(&program->code, call->target, callee->start);
}

static uint8_t *make_executable(const machine_code *code)
{
    uint8_t *memory =
        mmap(NULL, code->count, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED)
        fail("cannot map memory for the code: %s", strerror(errno));
    memcpy(memory, code->items, code->count);
    if (mprotect(memory, code->count, PROT_READ | PROT_EXEC) != 0)
        fail("cannot make the code executable: %s", strerror(errno));
    return memory;
}

const function *program_link(program *program)
{
    for (size_t index = 0; index < program->calls.count; index++)
        resolve_call(program, &program->calls.items[index]);
    const function *entry =
        find_function(program, symbols_intern(&program->symbols, "main", strlen("main")));
    if (!entry)
        fail("no file defines the function 'main'");
    if (entry->parameter_count)
        fail_at(entry->at, "'main' takes no parameters");
    program->executable = make_executable(&program->code);
    return entry;
}

void program_release(program *program)
{
    if (program->executable)
        munmap(program->executable, program->code.count);
    for (size_t index = 0; index < program->functions.count; index++) {
        free(program->functions.items[index].lines.items);
        free(program->functions.items[index].returns.items);
    }
    free(program->functions.items);
    free(program->calls.items);
    free(program->code.items);
    symbols_release(&program->symbols);
}
