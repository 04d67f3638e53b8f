/* Checks of scopes, variables and locations. */
#include "base/status.h"
#include "runtime/code/check.h"
#include "runtime/code/validate.h"

#include <inttypes.h>

#define REFUSE(field, format, ...)                                                                 \
    check_refuse(check, JITLAMP_ERROR_INVALID, field "[%zu]: " format, index, ##__VA_ARGS__)

enum {
    /* No CPU has a vector register with a lower number. */
    FIRST_VECTOR_REGISTER = JITLAMP_X86_64_XMM0,
    WIDEST_VECTOR_BYTES = 64
};

static const char *fault_of_stretch(const check *check, uint32_t start, uint32_t end,
                                    uint32_t earlier)
{
    if (start >= end)
        return "is empty";
    if (end > check->code_length)
        return "ends outside the function";
    return start < earlier ? "starts before the end of the one before" : NULL;
}

/* These lines need no file: where none is inherited either, the line is left out. */
static bool check_line(check *check, const char *file, uint32_t line)
{
    return check_source(check, file ? file : "inherited", line);
}

static bool check_scope(check *check, size_t index)
{
    const jitlamp_scope *scope = &check->function->scopes[index];
    if (scope->parent > index)
        return REFUSE("scopes", "its parent, scope %" PRIu32 ", does not come before it",
                      scope->parent);
    for (size_t at = 0; at < scope->stretch_count; at++) {
        jitlamp_stretch stretch = scope->stretches[at];
        const char *fault = fault_of_stretch(check, stretch.start, stretch.end,
                                             at ? scope->stretches[at - 1].end : 0);
        if (fault)
            return REFUSE("scopes", "its stretch %" PRIu32 "-%" PRIu32 " %s", stretch.start,
                          stretch.end, fault);
    }
    if (!scope->name)
        return !(scope->file || scope->call_file || scope->call_line || scope->call_column) ||
               REFUSE("scopes", "a file or a call needs the inlined function's name");
    return check_name(check, "scopes", index, scope->name, true) &&
           check_line(check, scope->file, scope->line) &&
           check_line(check, scope->call_file, scope->call_line);
}

bool check_scopes(check *check)
{
    const jitlamp_function *function = check->function;
    if (!check_array(check, "scopes", function->scopes, function->scope_count, JITLAMP_MAX_ROWS))
        return false;
    size_t stretches = 0;
    for (size_t index = 0; index < function->scope_count; index++) {
        const jitlamp_scope *scope = &function->scopes[index];
        if (!check_array(check, "stretches", scope->stretches, scope->stretch_count,
                         JITLAMP_MAX_ROWS))
            return false;
        stretches += scope->stretch_count;
        if (!check_array(check, "stretches", scope, stretches, JITLAMP_MAX_ROWS) ||
            !check_scope(check, index))
            return false;
    }
    return true;
}

static bool check_variable(check *check, size_t index)
{
    const jitlamp_function *function = check->function;
    const jitlamp_variable *variable = &function->variables[index];
    if (variable->type == 0 || variable->type > function->type_count)
        return REFUSE("variables", "it has type %" PRIu32 ", and they run from 1 to %zu",
                      variable->type, function->type_count);
    if (!function->types[variable->type - 1].byte_size)
        return REFUSE("variables", "its type has no bytes");
    if (variable->scope > function->scope_count)
        return REFUSE("variables", "it is in scope %" PRIu32 ", and the last is %zu",
                      variable->scope, function->scope_count);
    if (variable->is_parameter && variable->scope && !function->scopes[variable->scope - 1].name)
        return REFUSE("variables", "a lexical scope has no parameters");
    return check_name(check, "variables", index, variable->name, true) &&
           check_line(check, NULL, variable->line);
}

bool check_variables(check *check)
{
    const jitlamp_function *function = check->function;
    if (!check_array(check, "variables", function->variables, function->variable_count,
                     JITLAMP_MAX_ROWS))
        return false;
    for (size_t index = 0; index < function->variable_count; index++)
        if (!check_variable(check, index))
            return false;
    return true;
}

static const char *fault_of_location(const check *check, const jitlamp_location *location,
                                     uint32_t size)
{
    if (location->reg >= JITLAMP_REGISTER_COUNT)
        return "its register number is too high";
    switch (location->kind) {
    case JITLAMP_LOCATION_REGISTER:
        return size > (location->reg < FIRST_VECTOR_REGISTER ? 8 : WIDEST_VECTOR_BYTES)
                   ? "its variable is wider than the register"
                   : NULL;
    case JITLAMP_LOCATION_MEMORY:
        return NULL;
    case JITLAMP_LOCATION_FRAME:
        return check->function->frame ? NULL : "JITLAMP_FRAME_UNKNOWN gives it no CFA";
    case JITLAMP_LOCATION_CONSTANT:
        return size > sizeof location->value ? "a constant has at most 8 bytes" : NULL;
    }
    return "its kind is unknown";
}

static bool check_location(check *check, size_t index, const uint32_t *sizes)
{
    const jitlamp_function *function = check->function;
    const jitlamp_location *location = &function->locations[index];
    uint32_t variable = location->variable;
    if (variable >= function->variable_count)
        return REFUSE("locations", "it is of variable %" PRIu32 ", and there are %zu", variable,
                      function->variable_count);
    if (index && variable < location[-1].variable)
        return REFUSE("locations", "variable %" PRIu32 " is out of order after %" PRIu32, variable,
                      location[-1].variable);
    uint32_t earlier = index && variable == location[-1].variable ? location[-1].end : 0;
    const char *fault = fault_of_stretch(check, location->start, location->end, earlier);
    if (fault)
        return REFUSE("locations", "%" PRIu32 "-%" PRIu32 " %s", location->start, location->end,
                      fault);
    fault = fault_of_location(
        check, location,
        sizes ? sizes[variable]
              : function->types[function->variables[variable].type - 1].byte_size);
    return !fault || REFUSE("locations", "%s", fault);
}

bool check_locations(check *check, const uint32_t *sizes)
{
    const jitlamp_function *function = check->function;
    if (!check_array(check, "locations", function->locations, function->location_count,
                     JITLAMP_MAX_ROWS))
        return false;
    for (size_t index = 0; index < function->location_count; index++)
        if (!check_location(check, index, sizes))
            return false;
    return true;
}

typedef struct scope_stretch {
    uint32_t start;
    uint32_t end;
    uint32_t scope;
} scope_stretch;

/* Stretches of one scope that touch become one. */
static size_t collect_stretches(const jitlamp_function *function, scope_stretch *stretches)
{
    size_t count = 0;
    for (uint32_t number = 1; number <= function->scope_count; number++) {
        const jitlamp_scope *scope = &function->scopes[number - 1];
        for (size_t at = 0; at < scope->stretch_count; at++) {
            if (!at || scope->stretches[at].start != scope->stretches[at - 1].end)
                stretches[count++] = (scope_stretch){scope->stretches[at].start, 0, number};
            stretches[count - 1].end = scope->stretches[at].end;
        }
    }
    return count;
}

/* One stable pass of a radix sort. So of stretches that start together, the parent's stays first.
 */
static void sort_by_byte(const scope_stretch *from, scope_stretch *to, size_t count, unsigned shift)
{
    uint32_t starts[UINT8_MAX + 2] = {0};
    for (size_t at = 0; at < count; at++)
        starts[(uint8_t)(from[at].start >> shift) + 1]++;
    for (unsigned byte = 0; byte < UINT8_MAX; byte++)
        starts[byte + 1] += starts[byte];
    for (size_t at = 0; at < count; at++)
        to[starts[(uint8_t)(from[at].start >> shift)]++] = from[at];
}

/* Walks the stretches in order, with a stack of those that are open. */
static bool sweep_stretches(check *check, const scope_stretch *stretches, size_t count,
                            scope_stretch *open)
{
    size_t depth = 0;
    for (const scope_stretch *stretch = stretches; stretch < stretches + count; stretch++) {
        while (depth && open[depth - 1].end <= stretch->start)
            depth--;
        size_t index = stretch->scope - 1;
        uint32_t parent = check->function->scopes[index].parent;
        uint32_t around = depth ? open[depth - 1].scope : 0;
        if (around != parent && around)
            return REFUSE("scopes",
                          "offset %" PRIu32 " is in scope %" PRIu32 ", which is not its parent",
                          stretch->start, around);
        if (around != parent || (depth && stretch->end > open[depth - 1].end))
            return REFUSE("scopes", "its stretch %" PRIu32 "-%" PRIu32 " is not inside its parent",
                          stretch->start, stretch->end);
        if (depth == JITLAMP_MAX_SCOPE_DEPTH)
            return check_refuse(check, JITLAMP_ERROR_LIMIT,
                                "scopes[%zu] is deeper than the limit of %u", index,
                                JITLAMP_MAX_SCOPE_DEPTH);
        open[depth++] = *stretch;
    }
    return true;
}

jitlamp_status validate_nesting(const jitlamp_function *function, jitlamp_error *error)
{
    size_t count = 0;
    for (size_t index = 0; index < function->scope_count; index++)
        count += function->scopes[index].stretch_count;
    if (!count)
        return JITLAMP_OK;
    scope_stretch few[64];
    buffer memory = BUFFER_IN(few);
    scope_stretch *stretches = buffer_zeros(&memory, 2 * count * sizeof *stretches);
    if (!stretches)
        return FAIL_NO_MEMORY(error);
    scope_stretch *spare = stretches + count;
    count = collect_stretches(function, stretches);
    uint64_t start_bits = 0;
    bool is_sorted = true;
    for (size_t at = 0; at < count; at++) {
        start_bits |= stretches[at].start;
        is_sorted &= !at || stretches[at - 1].start <= stretches[at].start;
    }
    for (unsigned shift = 0; !is_sorted && start_bits >> shift; shift += 8) {
        scope_stretch *sorted = spare;
        sort_by_byte(stretches, sorted, count, shift);
        spare = stretches;
        stretches = sorted;
    }
    check check = {.function = function, .error = error};
    sweep_stretches(&check, stretches, count, spare);
    buffer_release(&memory);
    return check.status;
}
