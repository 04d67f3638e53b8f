#include "runtime/code/validate.h"

#include "base/status.h"
#include "format/frame_rules.h"
#include "runtime/code/check.h"
#include "runtime/code/scopes.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

enum {
    MAX_TOTAL_NAME_BYTES = 1 << 28
};

bool check_refuse(check *check, jitlamp_status status, const char *format, ...)
{
    char cause[256];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(cause, sizeof cause, format, arguments);
    va_end(arguments);
    quoted name = status_quote(check->function->name, check->function->name_length);
    check->status = FAIL(check->error, status, "function %s: %s", name.text, cause);
    return false;
}

bool check_array(check *check, const char *field, const void *items, size_t count, size_t limit)
{
    if (count > limit)
        check_refuse(check, JITLAMP_ERROR_LIMIT, "%zu %s, and the limit is %zu", count, field,
                     limit);
    else if (count && !items)
        check_refuse(check, JITLAMP_ERROR_INVALID, "%s is NULL, with a count of %zu", field, count);
    else
        return true;
    return false;
}

bool check_name(check *check, const char *field, size_t index, const char *name, bool is_needed)
{
    if (!name && !is_needed)
        return true;
    if (!name || !*name)
        return check_refuse(check, JITLAMP_ERROR_INVALID, "%s[%zu]: a name is %s", field, index,
                            name ? "empty" : "missing");
    size_t length = strnlen(name, JITLAMP_MAX_NAME_BYTES + 1);
    if (length > JITLAMP_MAX_NAME_BYTES)
        return check_refuse(check, JITLAMP_ERROR_LIMIT,
                            "%s[%zu]: a name is past the limit of %u bytes", field, index,
                            JITLAMP_MAX_NAME_BYTES);
    check->name_bytes += length;
    return check->name_bytes <= MAX_TOTAL_NAME_BYTES ||
           check_refuse(check, JITLAMP_ERROR_LIMIT, "its names add up to more than %d bytes",
                        MAX_TOTAL_NAME_BYTES);
}

static bool check_range(check *check, size_t index)
{
    const jitlamp_range *ranges = check->function->ranges;
    jitlamp_range range = ranges[index];
    if (range.length == 0)
        return check_refuse(check, JITLAMP_ERROR_INVALID, "range %zu is empty", index);
    /* DWARF readers take address 0, and the last two, as marks of discarded code. */
    if (range.start == 0)
        return check_refuse(check, JITLAMP_ERROR_INVALID, "range %zu starts at address 0", index);
    if (range.length > JITLAMP_MAX_CODE_BYTES - check->code_length)
        return check_refuse(check, JITLAMP_ERROR_LIMIT, "more code than the limit of %u bytes",
                            JITLAMP_MAX_CODE_BYTES);
    if (range.start > UINTPTR_MAX - 2 - range.length)
        return check_refuse(check, JITLAMP_ERROR_INVALID, "range %zu runs past the end of memory",
                            index);
    for (size_t other = 0; other < index; other++)
        if (range.start < ranges[other].start + ranges[other].length &&
            ranges[other].start < range.start + range.length)
            return check_refuse(check, JITLAMP_ERROR_OVERLAP, "its ranges %zu and %zu overlap",
                                other, index);
    check->code_length += range.length;
    return true;
}

static bool check_ranges(check *check)
{
    const jitlamp_function *function = check->function;
    if (function->range_count == 0)
        return check_refuse(check, JITLAMP_ERROR_INVALID, "it has no range");
    if (!check_array(check, "ranges", function->ranges, function->range_count, JITLAMP_MAX_RANGES))
        return false;
    for (size_t index = 0; index < function->range_count; index++)
        if (!check_range(check, index))
            return false;
    return true;
}

static bool check_offset(check *check, const char *field, size_t index, uint32_t offset,
                         uint32_t earlier)
{
    if (offset >= check->code_length)
        return check_refuse(check, JITLAMP_ERROR_INVALID,
                            "%s[%zu] has offset %" PRIu32 ", outside the function's %" PRIu64
                            " bytes",
                            field, index, offset, check->code_length);
    if (offset < earlier)
        return check_refuse(check, JITLAMP_ERROR_INVALID,
                            "%s[%zu] has offset %" PRIu32 ", out of order after %" PRIu32, field,
                            index, offset, earlier);
    return true;
}

bool check_source(check *check, const char *file, uint32_t line)
{
    /* gdb keeps a line number in an int. */
    if (line > INT32_MAX)
        return check_refuse(check, JITLAMP_ERROR_LIMIT, "line %" PRIu32 " is past the limit of %d",
                            line, INT32_MAX);
    if (!file)
        return !line || check->function->file ||
               check_refuse(check, JITLAMP_ERROR_INVALID, "line %" PRIu32 " has no file", line);
    if (file == check->good_file)
        return true;
    if (!*file)
        return check_refuse(check, JITLAMP_ERROR_INVALID, "a file's path is empty");
    if (strnlen(file, JITLAMP_MAX_PATH_BYTES + 1) > JITLAMP_MAX_PATH_BYTES)
        return check_refuse(check, JITLAMP_ERROR_LIMIT,
                            "a file's path is past the limit of %u bytes", JITLAMP_MAX_PATH_BYTES);
    check->good_file = file;
    return true;
}

static bool check_lines(check *check)
{
    const jitlamp_function *function = check->function;
    const jitlamp_line *lines = function->lines;
    if (!check_source(check, function->file, function->line) ||
        !check_array(check, "lines", lines, function->line_count, JITLAMP_MAX_ROWS))
        return false;
    for (size_t index = 0; index < function->line_count; index++)
        if (!check_offset(check, "lines", index, lines[index].offset,
                          index ? lines[index - 1].offset : 0) ||
            !check_source(check, lines[index].file, lines[index].line))
            return false;
    return true;
}

static bool check_returns(check *check)
{
    const jitlamp_function *function = check->function;
    const uint32_t *returns = function->returns;
    if (!check_array(check, "returns", returns, function->return_count, JITLAMP_MAX_ROWS))
        return false;
    if (function->return_count && function->frame != JITLAMP_FRAME_POINTER)
        return check_refuse(check, JITLAMP_ERROR_INVALID, "returns need JITLAMP_FRAME_POINTER");
    for (size_t index = 0; index < function->return_count; index++)
        if (!check_offset(check, "returns", index, returns[index], index ? returns[index - 1] : 0))
            return false;
    return true;
}

static const char *fault_of_rule(const jitlamp_frame_rule *rule, bool remembered)
{
    if (rule->reg >= JITLAMP_REGISTER_COUNT)
        return "its register number is too high";
    switch (rule->kind) {
    case JITLAMP_RULE_CFA:
        return rule->value < 0 && rule->value % 4 ? "a negative value must be a multiple of 4"
                                                  : NULL;
    case JITLAMP_RULE_SAVED:
        return rule->value % 4 ? "a stack slot must be at a multiple of 4" : NULL;
    case JITLAMP_RULE_IN_REGISTER:
        return (uint32_t)rule->value >= JITLAMP_REGISTER_COUNT ? "its value is no register" : NULL;
    case JITLAMP_RULE_RECALL:
        return remembered ? NULL : "nothing was remembered before it";
    case JITLAMP_RULE_RESTORED:
    case JITLAMP_RULE_UNKNOWN:
    case JITLAMP_RULE_REMEMBER:
    case JITLAMP_RULE_SAVED_AT_SP:
    case JITLAMP_RULE_SAVED_AT_FP:
    case JITLAMP_RULE_CFA_INDIRECT:
        return NULL;
    }
    return "its kind is unknown";
}

/* Those with REGISTER_POINTER_AT_CFA, where it is allowed. Anywhere else it is no register. */
static size_t count_pointer_rules(const jitlamp_function *function)
{
    size_t count = 0;
    while (function->range_count == 1 && count < function->rule_count &&
           count < MOST_POINTERS_TO_CFA) {
        const jitlamp_frame_rule *rule = &function->rules[function->rule_count - 1 - count];
        if (rule->kind != JITLAMP_RULE_CFA || rule->reg != REGISTER_POINTER_AT_CFA)
            break;
        count++;
    }
    return count;
}

static bool check_rules(check *check)
{
    const jitlamp_function *function = check->function;
    const jitlamp_frame_rule *rules = function->rules;
    if ((unsigned)function->frame > JITLAMP_FRAME_RULES)
        return check_refuse(check, JITLAMP_ERROR_INVALID, "frame %d is unknown",
                            (int)function->frame);
    if (!check_array(check, "rules", rules, function->rule_count, JITLAMP_MAX_ROWS))
        return false;
    if (function->rule_count && function->frame != JITLAMP_FRAME_RULES)
        return check_refuse(check, JITLAMP_ERROR_INVALID, "rules need JITLAMP_FRAME_RULES");
    bool remembered = false;
    size_t plain_count = function->rule_count - count_pointer_rules(function);
    for (size_t index = 0; index < function->rule_count; index++) {
        if (!check_offset(check, "rules", index, rules[index].offset,
                          index ? rules[index - 1].offset : 0))
            return false;
        const char *fault = index < plain_count ? fault_of_rule(&rules[index], remembered) : NULL;
        if (fault)
            return check_refuse(check, JITLAMP_ERROR_INVALID, "rules[%zu]: %s", index, fault);
        remembered |= rules[index].kind == JITLAMP_RULE_REMEMBER;
    }
    return true;
}

static bool check_deferred(check *check)
{
    const jitlamp_deferred *deferred = check->function->deferred;
    return !deferred || (deferred->run && deferred->release) ||
           check_refuse(check, JITLAMP_ERROR_INVALID, "deferred needs run and release");
}

jitlamp_status validate_ranges(const jitlamp_function *function, jitlamp_error *error)
{
    check check = {.function = function, .error = error};
    check_ranges(&check);
    return check.status;
}

jitlamp_status validate_function(const jitlamp_function *given, jitlamp_function *copy,
                                 jitlamp_error *error)
{
    jitlamp_status status =
        status_copy_sized(copy, sizeof *copy, SIZE_THROUGH(jitlamp_function, rule_count), given,
                          "jitlamp_function", error);
    if (status)
        return status;
    if (copy->name && !copy->name_length)
        copy->name_length = strnlen(copy->name, JITLAMP_MAX_NAME_BYTES + 1);
    if (!copy->name || !copy->name_length)
        return FAIL(error, JITLAMP_ERROR_INVALID, "the function has no name");
    if (copy->name_length > JITLAMP_MAX_NAME_BYTES)
        return FAIL(error, JITLAMP_ERROR_LIMIT, "the function's name is past the limit of %u bytes",
                    JITLAMP_MAX_NAME_BYTES);

    check check = {.function = copy, .error = error};
    bool valid = check_ranges(&check) && check_lines(&check) && check_rules(&check) &&
                 check_returns(&check) && check_types(&check) && check_scopes(&check) &&
                 check_variables(&check) && check_locations(&check, NULL) && check_deferred(&check);
    return valid ? JITLAMP_OK : check.status;
}

static bool check_detailed_locations(check *check, const uint8_t *packed)
{
    if (!packed)
        return check_locations(check, NULL);
    buffer sizes = {0};
    scopes_variable_sizes(packed, &sizes);
    if (sizes.failed)
        check->status = FAIL_NO_MEMORY(check->error);
    bool valid = !sizes.failed && check_locations(check, BUFFER_ITEMS(&sizes, uint32_t));
    buffer_release(&sizes);
    return valid;
}

jitlamp_status validate_details(const code_function *function, const jitlamp_details *given,
                                jitlamp_details *copy, jitlamp_error *error)
{
    jitlamp_status status =
        status_copy_sized(copy, sizeof *copy, SIZE_THROUGH(jitlamp_details, location_count), given,
                          "jitlamp_details", error);
    if (!status)
        status = status_check_flags(copy->flags, JITLAMP_DETAILS_KEEP_LOCATIONS, error);
    if (status)
        return status;
    function_fields fields;
    function_unpack(function, &fields);
    bool has_frame = fields.frame || copy->rules || copy->rule_count;
    jitlamp_function detailed = {
        .name = fields.name,
        .name_length = fields.name_length,
        .frame = has_frame ? JITLAMP_FRAME_RULES : JITLAMP_FRAME_UNKNOWN,
        .rules = copy->rules,
        .rule_count = copy->rule_count,
        .variable_count = fields.scopes ? scopes_unpack(fields.scopes).variable_count : 0,
        .locations = copy->locations,
        .location_count = copy->location_count,
    };
    check check = {.function = &detailed, .error = error};
    FOR_EACH_RANGE (range, function)
        check.code_length += range->length;
    bool valid = check_rules(&check) && check_detailed_locations(&check, fields.scopes);
    return valid ? JITLAMP_OK : check.status;
}
