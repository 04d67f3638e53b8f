#include "runtime/aot/arguments.h"

#include "base/status.h"
#include "runtime/code/check.h"

#include <fcntl.h>
#include <inttypes.h>
#include <string.h>

#define INVALID JITLAMP_ERROR_INVALID

static jitlamp_status check_program(const jitlamp_aot_options *options, jitlamp_error *error)
{
    jitlamp_range text = options->text;
    if (options->kind != JITLAMP_AOT_DEBUG_FILE)
        return options->build_id_length || text.length
                   ? FAIL(error, INVALID, "build_id and text need JITLAMP_AOT_DEBUG_FILE")
                   : JITLAMP_OK;
    if (!options->build_id || !options->build_id_length)
        return FAIL(error, INVALID, "a debug file needs its program's build_id");
    if (options->build_id_length > JITLAMP_AOT_MAX_BUILD_ID_BYTES)
        return FAIL(error, JITLAMP_ERROR_LIMIT, "a build id of %zu bytes, and the limit is %u",
                    options->build_id_length, JITLAMP_AOT_MAX_BUILD_ID_BYTES);
    if (!text.length || text.start > UINTPTR_MAX - text.length)
        return FAIL(error, INVALID, "a debug file needs the range of its program's text");
    return JITLAMP_OK;
}

jitlamp_status arguments_check_options(const jitlamp_aot_options *given, jitlamp_aot_options *copy,
                                       const target_cpu **cpu, jitlamp_error *error)
{
    jitlamp_status status =
        status_copy_sized(copy, sizeof *copy, SIZE_THROUGH(jitlamp_aot_options, text), given,
                          "jitlamp_aot_options", error);
    if (status)
        return status;
    if (copy->kind < JITLAMP_AOT_OBJECT || copy->kind > JITLAMP_AOT_DEBUG_FILE)
        return FAIL(error, INVALID, "kind %d is unknown", (int)copy->kind);
    *cpu = copy->machine == EM_X86_64 ? &cpu_x86_64 : &cpu_aarch64;
    if (!copy->machine)
        *cpu = HOST_CPU;
    else if (copy->machine != (*cpu)->elf_machine)
        return FAIL(error, INVALID, "machine %" PRIu32 " is neither x86-64 nor AArch64",
                    copy->machine);
    int flags = fcntl(copy->descriptor, F_GETFL);
    if (flags < 0 || (flags & (O_ACCMODE | O_APPEND)) != O_RDWR)
        return FAIL(error, INVALID, "descriptor %d must be open with O_RDWR, and without O_APPEND",
                    copy->descriptor);
    return check_program(copy, error);
}

static bool check_within_text(check *check, jitlamp_range text)
{
    for (size_t index = 0; index < check->function->range_count; index++) {
        jitlamp_range range = check->function->ranges[index];
        if (range.start < text.start || range.start + range.length > text.start + text.length)
            return check_refuse(check, INVALID,
                                "range %zu is outside the text at 0x%" PRIxPTR "-0x%" PRIxPTR,
                                index, text.start, text.start + text.length);
    }
    return true;
}

static bool check_symbol(check *check, const char *symbol)
{
    const jitlamp_function *function = check->function;
    if (symbol)
        return check_name(check, "linkage", 0, symbol, true);
    return !memchr(function->name, 0, function->name_length) ||
           check_refuse(check, INVALID, "its name has a zero byte, so it needs another symbol");
}

static bool check_code(check *check, const jitlamp_linkage *linkage)
{
    if (linkage->alignment & (linkage->alignment - 1) ||
        linkage->alignment > JITLAMP_AOT_MAX_ALIGNMENT)
        return check_refuse(check, INVALID, "alignment %" PRIu32 " is no power of two up to %u",
                            linkage->alignment, JITLAMP_AOT_MAX_ALIGNMENT);
    if (!check_array(check, "relocations", linkage->relocations, linkage->relocation_count,
                     JITLAMP_MAX_ROWS))
        return false;
    for (size_t index = 0; index < check->function->range_count; index++)
        check->code_length += check->function->ranges[index].length;
    for (size_t index = 0; index < linkage->relocation_count; index++) {
        const jitlamp_relocation *relocation = &linkage->relocations[index];
        if (relocation->offset >= check->code_length || !relocation->type)
            return check_refuse(check, INVALID, "relocations[%zu]: %s", index,
                                relocation->type ? "it is outside the function" : "it has no type");
        if (!check_name(check, "relocations", index, relocation->symbol, true))
            return false;
    }
    return true;
}

static bool check_no_code(check *check, const jitlamp_linkage *linkage)
{
    if (linkage->is_hidden || linkage->alignment || linkage->relocation_count)
        return check_refuse(check, INVALID, "a debug object takes only a linkage's symbol");
    return check->function->range_count == 1 ||
           check_refuse(check, INVALID, "a debug object takes one range for each symbol");
}

jitlamp_status arguments_check_linkage(const aot_file *file, const jitlamp_function *function,
                                       const jitlamp_linkage *given, jitlamp_linkage *copy,
                                       jitlamp_error *error)
{
    *copy = (jitlamp_linkage){0};
    check check = {.function = function, .error = error};
    if (given)
        check.status =
            status_copy_sized(copy, sizeof *copy, SIZE_THROUGH(jitlamp_linkage, relocation_count),
                              given, "jitlamp_linkage", error);
    if (check.status)
        return check.status;
    if (file->kind == JITLAMP_AOT_DEBUG_FILE && given)
        check_refuse(&check, INVALID, "a debug file takes no linkage");
    else if (file->kind == JITLAMP_AOT_DEBUG_FILE)
        check_within_text(&check, file->text);
    else if (check_symbol(&check, copy->symbol))
        (file->kind == JITLAMP_AOT_OBJECT ? check_code : check_no_code)(&check, copy);
    return check.status;
}
