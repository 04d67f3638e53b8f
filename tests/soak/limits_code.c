/* The limits of a description: in the registry, ahead of time, and in deriving. */
#include "limits.h"
#include "support/listed.h"

#include <jitlamp/aot.h>
#include <jitlamp/derive.h>
#include <jitlamp/jit.h>

#include <elf.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define CODE ((uintptr_t)1 << 40)
#define ROWS(type, count) ((type *)zeros_of(count, sizeof(type)))

static const jitlamp_type word = {.kind = JITLAMP_TYPE_SIGNED, .name = "word", .byte_size = 8};
static const jitlamp_variable one_variable = {.name = "v", .type = 1};

static jitlamp_range whole = {CODE, 16};
static jitlamp_function function = {
    .size = sizeof function, .name = "f", .ranges = &whole, .range_count = 1, .file = "/f"};
static jitlamp_place last_place;
static size_t last_file_length;

static void keep_place(__attribute__((unused)) void *context, const jitlamp_place *place)
{
    last_place = *place;
    last_file_length = place->file ? strlen(place->file) : 0;
}

/* Adds the function, looks up its last byte, finds it in the debuggers' list, and removes it. */
static jitlamp_status add(void)
{
    const jitlamp_range *last = &function.ranges[function.range_count - 1];
    jitlamp_status status = jitlamp_jit_add(&function, &refusal);
    REQUIRE(jitlamp_jit_lookup(last->start + last->length - 1, keep_place, NULL) == !status);
    REQUIRE(listed_count().objects == !status);
    REQUIRE(status || (last_place.entry == CODE && !jitlamp_jit_remove(CODE, NULL)));
    return status;
}

#define ADD_AND_REQUIRE(condition) (add() ? refusal.status : (REQUIRE(condition), JITLAMP_OK))

static jitlamp_status name(size_t count)
{
    char *text = text_of(count);
    memset(text + 1, '0', count - 1); /* as the list's checks expect */
    function.name = text;
    return ADD_AND_REQUIRE(last_place.name_length == count);
}

static jitlamp_status path(size_t count)
{
    function.file = text_of(count);
    function.line = 1;
    return ADD_AND_REQUIRE(last_file_length == count);
}

static jitlamp_status line_number(size_t count)
{
    function.line = (uint32_t)count;
    return ADD_AND_REQUIRE(last_place.line == count);
}

static jitlamp_status code(size_t count)
{
    whole.length = count;
    return ADD_AND_REQUIRE(last_place.offset == count - 1);
}

static jitlamp_status ranges(size_t count)
{
    jitlamp_range *rows = ROWS(jitlamp_range, count);
    for (size_t at = 0; at < count; at++)
        rows[at] = (jitlamp_range){CODE + (at << 16), 1};
    function.ranges = rows;
    function.range_count = count;
    return ADD_AND_REQUIRE(last_place.offset == count - 1);
}

static jitlamp_status lines(size_t count)
{
    jitlamp_line *rows = ROWS(jitlamp_line, count);
    for (uint32_t at = 0; at < count; at++)
        rows[at] = (jitlamp_line){at, at + 1, 0, NULL};
    function.lines = rows;
    function.line_count = whole.length = count;
    return ADD_AND_REQUIRE(last_place.line == count);
}

static jitlamp_status returns(size_t count)
{
    uint32_t *rows = ROWS(uint32_t, count);
    for (uint32_t at = 0; at < count; at++)
        rows[at] = 8 + 2 * at;
    function.frame = JITLAMP_FRAME_POINTER;
    function.returns = rows;
    function.return_count = count;
    whole.length = 8 + 2 * count;
    return add();
}

static jitlamp_status rules(size_t count)
{
    jitlamp_frame_rule *rows = ROWS(jitlamp_frame_rule, count);
    for (uint32_t at = 0; at < count; at++)
        rows[at] = (jitlamp_frame_rule){at, JITLAMP_RULE_CFA, JITLAMP_X86_64_RSP, 8 * (int)at + 8};
    function.frame = JITLAMP_FRAME_RULES;
    function.rules = rows;
    function.rule_count = whole.length = count;
    return add();
}

/* A variable has the last type, which leads to all the others. */
static jitlamp_status add_with_types(const jitlamp_type *rows, size_t count)
{
    static jitlamp_variable variable = {.name = "v"};
    variable.type = (uint32_t)count;
    function.types = rows;
    function.type_count = count;
    function.variables = &variable;
    function.variable_count = 1;
    return add();
}

static jitlamp_status types(size_t count)
{
    jitlamp_type *rows = ROWS(jitlamp_type, count);
    for (uint32_t at = 0; at < count; at++)
        rows[at] = (jitlamp_type){.kind = JITLAMP_TYPE_POINTER, .byte_size = 8, .target = at};
    return add_with_types(rows, count);
}

/* Half are enumerators. */
static jitlamp_status members(size_t count)
{
    size_t half = count / 2;
    jitlamp_member *fields = ROWS(jitlamp_member, count - half);
    jitlamp_enumerator *values = ROWS(jitlamp_enumerator, half);
    for (size_t at = 0; at < count - half; at++)
        fields[at] = (jitlamp_member){"m", 1, 0};
    for (size_t at = 0; at < half; at++)
        values[at] = (jitlamp_enumerator){"e", (int64_t)at};
    static jitlamp_type rows[2];
    rows[0] = (jitlamp_type){JITLAMP_TYPE_ENUM, "e", 8, .enumerators = values, half};
    rows[1] = (jitlamp_type){JITLAMP_TYPE_UNION, "u", 8, .members = fields, count - half};
    return add_with_types(rows, 2);
}

static jitlamp_stretch *stretches_apart(size_t count)
{
    jitlamp_stretch *rows = ROWS(jitlamp_stretch, count);
    for (uint32_t at = 0; at < count; at++)
        rows[at] = (jitlamp_stretch){2 * at + 1, 2 * at + 2};
    whole.length = 2 * count;
    return rows;
}

static jitlamp_status scopes(size_t count)
{
    jitlamp_stretch *apart = stretches_apart(count);
    jitlamp_scope *rows = ROWS(jitlamp_scope, count);
    for (size_t at = 0; at < count; at++)
        rows[at] = (jitlamp_scope){"g", .stretches = &apart[at], 1};
    function.scopes = rows;
    function.scope_count = count;
    return ADD_AND_REQUIRE(last_place.inlined_count == 1);
}

static jitlamp_status stretches(size_t count)
{
    static jitlamp_scope scope;
    scope = (jitlamp_scope){"g", .stretches = stretches_apart(count), count};
    function.scopes = &scope;
    function.scope_count = 1;
    return ADD_AND_REQUIRE(last_place.inlined_count == 1);
}

static jitlamp_status depth(size_t count)
{
    static const jitlamp_stretch all = {0, 16};
    jitlamp_scope *rows = ROWS(jitlamp_scope, count);
    for (uint32_t at = 0; at < count; at++)
        rows[at] = (jitlamp_scope){"g", at, .stretches = &all, 1};
    function.scopes = rows;
    function.scope_count = count;
    return ADD_AND_REQUIRE(last_place.inlined_count == count);
}

static jitlamp_variable *give_variables(size_t count)
{
    jitlamp_variable *rows = ROWS(jitlamp_variable, count);
    for (size_t at = 0; at < count; at++)
        rows[at] = one_variable;
    function.types = &word;
    function.type_count = 1;
    function.variables = rows;
    function.variable_count = count;
    return rows;
}

static jitlamp_status variables(size_t count)
{
    give_variables(count);
    return add();
}

static jitlamp_status locations(size_t count)
{
    jitlamp_location *rows = ROWS(jitlamp_location, count);
    for (uint32_t at = 0; at < count; at++)
        rows[at] = (jitlamp_location){0, at, at + 1, JITLAMP_LOCATION_CONSTANT, 0, at};
    give_variables(1);
    function.locations = rows;
    function.location_count = whole.length = count;
    return add();
}

static jitlamp_status variable_name(size_t count)
{
    give_variables(1)->name = text_of(count);
    return add();
}

static jitlamp_status all_names(size_t count)
{
    const size_t most = JITLAMP_MAX_NAME_BYTES;
    size_t left = count - strlen(word.name);
    const char *text = text_of(most);
    for (jitlamp_variable *row = give_variables((left + most - 1) / most); left; row++) {
        size_t length = left < most ? left : most;
        row->name = text + most - length;
        left -= length;
    }
    return add();
}

/* Of `count` MiB, nearly all in different paths. */
static jitlamp_status debug_info(size_t count)
{
    const size_t most = JITLAMP_MAX_PATH_BYTES;
    const char *text = text_of(most);
    jitlamp_line *rows = ROWS(jitlamp_line, most);
    for (size_t at = 0, bytes = 0; bytes < count << 20; bytes += most - at++)
        rows[function.line_count++] = (jitlamp_line){(uint32_t)at, 1, 0, text + at};
    function.lines = rows;
    whole.length = function.line_count;
    return ADD_AND_REQUIRE(last_file_length == most + 1 - function.line_count);
}

/* Adds the function so many times. A large file is left unfinished, which halves its room. */
static jitlamp_status write_file(jitlamp_aot_options options, const jitlamp_linkage *linkage,
                                 size_t times)
{
    FILE *file = tmpfile();
    REQUIRE(file);
    options.size = sizeof options;
    options.descriptor = fileno(file);
    jitlamp_aot *aot = NULL;
    jitlamp_status status = jitlamp_aot_create(&options, &aot, &refusal);
    for (size_t turn = 0; turn < times && !status; turn++)
        status = jitlamp_aot_add(aot, &function, linkage, &refusal);
    if (!status && times == 1 && !(status = jitlamp_aot_finish(aot, &refusal))) {
        char magic[SELFMAG] = "";
        REQUIRE(pread(options.descriptor, magic, SELFMAG, 0) && !memcmp(magic, ELFMAG, SELFMAG));
    }
    jitlamp_aot_destroy(aot);
    fclose(file);
    return status;
}

static jitlamp_status write_debug_file(size_t id_bytes, size_t times)
{
    return write_file((jitlamp_aot_options){.kind = JITLAMP_AOT_DEBUG_FILE,
                                            .build_id = text_of(id_bytes),
                                            .build_id_length = id_bytes,
                                            .text = whole},
                      NULL, times);
}

static jitlamp_status aot_build_id(size_t count)
{
    return write_debug_file(count, 1);
}

/* Of `count` MiB. */
static jitlamp_status aot_section(size_t count)
{
    function.name = text_of((1 << 20) - 1);
    return write_debug_file(20, count);
}

static jitlamp_status write_object(jitlamp_linkage linkage)
{
    linkage.size = sizeof linkage;
    whole.start = (uintptr_t)zeros_of(whole.length, 1);
    return write_file((jitlamp_aot_options){.kind = JITLAMP_AOT_OBJECT}, &linkage, 1);
}

static jitlamp_status aot_alignment(size_t count)
{
    return write_object((jitlamp_linkage){.alignment = (uint32_t)count});
}

static jitlamp_status aot_relocations(size_t count)
{
    jitlamp_relocation *rows = ROWS(jitlamp_relocation, count);
    for (uint32_t at = 0; at < count; at++)
        rows[at] = (jitlamp_relocation){4 * at, R_X86_64_PC32, "g", 0};
    whole.length = 4 * count;
    return write_object((jitlamp_linkage){.relocations = rows, .relocation_count = count});
}

/* The code is `cld` after `cld`, and a return. Each binding gives its variable a new constant. */
static jitlamp_status derive(size_t bytes, size_t variable_count, size_t binding_count)
{
    uint8_t *code = memset(zeros_of(bytes, 1), 0xfc, bytes);
    code[bytes - 1] = 0xc3;
    jitlamp_binding *rows = ROWS(jitlamp_binding, binding_count);
    for (uint32_t at = 0; at < binding_count; at++)
        rows[at] = (jitlamp_binding){at, at % variable_count, JITLAMP_BIND_CONSTANT, 0, at, false};
    jitlamp_machine_code machine = {.size = sizeof machine,
                                    .ranges = &(jitlamp_range){(uintptr_t)code, bytes},
                                    .range_count = 1,
                                    .variable_count = variable_count,
                                    .bindings = rows,
                                    .binding_count = binding_count};
    jitlamp_derived *derived;
    if (jitlamp_derive(&machine, &derived, &refusal))
        return refusal.status;
    require_context("%s", derived->note_count ? derived->notes->reason : "");
    REQUIRE(derived->instruction_count == bytes && !derived->note_count);
    REQUIRE(derived->details->location_count == binding_count);
    jitlamp_derived_destroy(derived);
    return JITLAMP_OK;
}

static jitlamp_status derive_code(size_t count)
{
    return derive(count, 1, 1);
}

static jitlamp_status derive_variables(size_t count)
{
    return derive(count + 1, count, count);
}

static jitlamp_status derive_bindings(size_t count)
{
    return derive(count + 1, 1, count);
}

const attempt code_attempts[] = {ATTEMPT(name),
                                 ATTEMPT(path),
                                 ATTEMPT(line_number),
                                 ATTEMPT(code),
                                 ATTEMPT(ranges),
                                 ATTEMPT(lines),
                                 ATTEMPT(returns),
                                 ATTEMPT(rules),
                                 ATTEMPT(types),
                                 ATTEMPT(members),
                                 ATTEMPT(scopes),
                                 ATTEMPT(stretches),
                                 ATTEMPT(depth),
                                 ATTEMPT(variables),
                                 ATTEMPT(locations),
                                 ATTEMPT(variable_name),
                                 ATTEMPT(all_names),
                                 ATTEMPT(debug_info),
                                 ATTEMPT(aot_build_id),
                                 ATTEMPT(aot_section),
                                 ATTEMPT(aot_alignment),
                                 ATTEMPT(aot_relocations),
                                 ATTEMPT(derive_code),
                                 ATTEMPT(derive_variables),
                                 ATTEMPT(derive_bindings),
                                 {0}};
