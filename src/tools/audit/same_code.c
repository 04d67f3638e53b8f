#include "tools/audit/same_code.h"

#include "containers/keyed.h"
#include "tools/audit/comparison.h"
#include "tools/audit/excerpt.h"
#include "tools/audit/image_build.h"
#include "tools/audit/instruction.h"
#include "tools/audit/pairing.h"
#include "tools/audit/properties.h"
#include "tools/audit/targets.h"
#include "tools/system/workers.h"

#include <stdio.h>
#include <xxhash.h>

typedef struct audit {
    same_code_report *report;
    comparison comparison;
    excerpt excerpts[2];
    bool is_out_of_memory;
} audit;

static const char *keep_line(audit *audit, int side)
{
    const text *line = &audit->excerpts[side].line;
    const char *copy =
        line->items ? arena_copy(&audit->report->strings, line->items, line->count) : NULL;
    audit->is_out_of_memory |= !copy;
    return copy;
}

static difference_side side_of(const audit *audit, int side, const part *part)
{
    const elf_file *elf = audit->report->images[side].file.elf;
    bool has_address = elf_section_at(elf, part->address);
    return (difference_side){.is_present = true,
                             .address = has_address ? elf_own_address(elf, part->address) : 0,
                             .size = part->size};
}

static difference difference_of(audit *audit, int side, const part *part)
{
    excerpt_part(&audit->excerpts[side], part);
    difference difference = {.kind = part->is_code ? DIFFERENCE_FUNCTION : DIFFERENCE_DATA,
                             .name = keep_line(audit, side)};
    difference.sides[side] = side_of(audit, side, part);
    if (part->partner)
        difference.sides[!side] = side_of(audit, !side, part->partner);
    return difference;
}

static void add_difference(audit *audit, const difference *difference)
{
    audit->is_out_of_memory |= !VECTOR_PUSH(&audit->report->differences, *difference);
}

/* Whether both sides have the same kind of branch here, to an address in their own function. */
static bool is_inward_branch(const part *code, part_instruction *instruction, uint64_t offset)
{
    const part *both[2] = {code, code->partner};
    ZydisMnemonic mnemonics[2];
    uint64_t ends[2];
    for (int side = 0; side < 2; side++) {
        if (offset >= both[side]->size)
            return false;
        instruction_read(instruction, both[side], offset);
        const ZydisDecodedInstruction *decoded = &instruction->decoded;
        ends[side] = offset + instruction->length;
        if (!instruction->is_valid || !decoded->raw.imm[0].is_relative ||
            !decoded->raw.imm[0].value.s ||
            ends[side] + (uint64_t)decoded->raw.imm[0].value.s >= both[side]->size)
            return false;
        mnemonics[side] = decoded->mnemonic;
    }
    return mnemonics[0] == mnemonics[1] && ends[0] == ends[1];
}

/* Returns the offset of the instruction to show. When a function changes size, so do the branches
 * over the change, and the change itself says more. */
static uint64_t find_instruction(audit *audit, const part *code, mismatch *mismatch)
{
    part_instruction instruction;
    instruction_init(&instruction);
    for (uint64_t offset = 0;;) {
        for (; offset < code->size; offset += instruction.length) {
            instruction_read(&instruction, code, offset);
            if (offset + instruction.length > mismatch->offset)
                break;
        }
        if (code->size == code->partner->size || !is_inward_branch(code, &instruction, offset))
            return offset;
        offset += instruction.length;
        comparison_find(&audit->comparison, code, offset, mismatch);
    }
}

static void show_side(audit *audit, int side, const part *part, uint64_t offset,
                      const mismatch *mismatch, difference_side *shown)
{
    excerpt *excerpt = &audit->excerpts[side];
    size_t wanted = part->is_code && !mismatch->is_in_data ? SHOWN_INSTRUCTIONS : 1;
    do {
        shown_line *line = &shown->lines[shown->line_count++];
        line->offset = offset;
        if (part->is_code && offset < part->size)
            offset += excerpt_instruction(excerpt, part, offset);
        else
            line->offset = excerpt_data(excerpt, part, offset);
        line->text = keep_line(audit, side);
    } while (shown->line_count < wanted && offset < part->size);
    if (mismatch->is_in_data) {
        struct part run = image_rest(excerpt->image, mismatch->data[side] - mismatch->data_offset);
        excerpt_data(excerpt, &run, mismatch->data_offset);
        shown->data = keep_line(audit, side);
    }
}

/* Shows what each side has, in one line. */
static void add_lines(audit *audit, difference difference, const char *const lines[2])
{
    for (int side = 0; side < 2; side++) {
        difference.sides[side].is_present = lines[side];
        difference.sides[side].lines[0].text = lines[side];
        difference.sides[side].line_count = lines[side] != NULL;
    }
    add_difference(audit, &difference);
}

static bool has_same_handlers(audit *audit, const unwind_record *const both[2])
{
    const image *images = audit->report->images;
    bool is_same =
        both[0]->handlers == both[1]->handlers && both[0]->pointer_count == both[1]->pointer_count;
    for (size_t at = 0; is_same && at < both[0]->pointer_count; at++)
        is_same = comparison_has_same_target(
            &audit->comparison,
            (const reference *[]){&images[0].unwind_pointers.items[both[0]->first_pointer + at],
                                  &images[1].unwind_pointers.items[both[1]->first_pointer + at]});
    return is_same;
}

/* The record with this number among those that begin in a part, or NULL. */
static const unwind_record *record_in(const image *image, const part *code, size_t number)
{
    const unwind_record *all = image->unwind_records.items;
    size_t count = image->unwind_records.count;
    size_t at =
        number + (code->address ? keyed_rank(all, count, sizeof *all, code->address - 1) : 0);
    return at < count && all[at].address - code->address < code->size ? &all[at] : NULL;
}

static void compare_unwinding(audit *audit, const part *code)
{
    const image *images = audit->report->images;
    for (size_t number = 0;; number++) {
        const unwind_record *both[2] = {record_in(&images[0], code, number),
                                        record_in(&images[1], code->partner, number)};
        if (!both[0] && !both[1])
            return;
        bool has_same_rules =
            both[0] && both[1] && both[0]->rules == both[1]->rules &&
            both[0]->address - code->address == both[1]->address - code->partner->address;
        if (has_same_rules && has_same_handlers(audit, both))
            continue;
        difference difference = difference_of(audit, 0, code);
        difference.kind = has_same_rules ? DIFFERENCE_EXCEPTION_TABLE : DIFFERENCE_UNWIND_TABLE;
        for (int side = 0; side < 2; side++)
            difference.sides[side].is_present = both[side] || number;
        add_difference(audit, &difference);
        return;
    }
}

static void compare_access(audit *audit, const part *data)
{
    const char *access[2];
    for (int side = 0; side < 2; side++) {
        const elf_section *section = elf_section_at(audit->report->images[side].file.elf,
                                                    (side ? data->partner : data)->address);
        access[side] = !section || section->flags & SHF_WRITE ? "writable" : "read-only";
    }
    if (strcmp(access[0], access[1]) != 0)
        add_lines(audit, difference_of(audit, 0, data), access);
}

/* The name of an array of constructors has their priority. And a program may walk a section whose
 * name has no dot from its __start_ symbol, so the order of its entries matters. */
static const char *describe_placement(audit *audit, int side, const part *data)
{
    const elf_section *section =
        elf_section_at(audit->report->images[side].file.elf, data->address);
    if (!section || (strchr(section->name, '.') && !section_lists_calls(section)))
        return "in an ordinary section";
    char *text;
    if (asprintf(&text, "at offset %" PRIu64 " of %s", data->address - section->address,
                 section->name) < 0)
        return NULL;
    const char *kept = arena_copy(&audit->report->strings, text, strlen(text));
    free(text);
    return kept;
}

static void compare_placement(audit *audit, const part *data)
{
    const char *places[] = {describe_placement(audit, 0, data),
                            describe_placement(audit, 1, data->partner)};
    if (!places[0] || !places[1])
        audit->is_out_of_memory = true;
    else if (strcmp(places[0], places[1]) != 0)
        add_lines(audit, difference_of(audit, 0, data), places);
}

static bool may_have_moved_at(const audit *audit, const uint64_t fields[2])
{
    const image *images = audit->report->images;
    const reference *both[2];
    for (int side = 0; side < 2; side++)
        both[side] = image_reference_at(&images[side], images[side].references.count, fields[side]);
    return targets_may_have_moved(images, both);
}

/* Nameless data is compared up to the next address that something refers to. What lies past the
 * bytes that an instruction reads, or past the end of a string, may belong to nothing. */
static bool may_be_past_data(const image *image, const reference *field, const mismatch *mismatch)
{
    const uint8_t *bytes = image_rest(image, mismatch->data[0] - mismatch->data_offset).bytes;
    if (field->access || !bytes)
        return field->access && mismatch->data_offset >= field->access;
    uint64_t length = 0;
    while (length < mismatch->data_offset && bytes[length] >= '\a')
        length++;
    return length && length < mismatch->data_offset && !bytes[length];
}

static bool is_data_in_doubt(const audit *audit, const reference *field, const mismatch *mismatch)
{
    return mismatch->is_in_data &&
           (mismatch->is_past_number || may_have_moved_at(audit, mismatch->data) ||
            may_be_past_data(&audit->report->images[0], field, mismatch));
}

/* Whether a move would explain each of a part's mismatches, from this one on. */
static bool is_in_doubt(audit *audit, const part *first, mismatch mismatch)
{
    const image *image = &audit->report->images[0];
    for (;;) {
        uint64_t fields[2] = {first->address + mismatch.offset,
                              first->partner->address + mismatch.offset};
        const reference *field = image_reference_at(image, image->references.count, fields[0]);
        if (!field || first->size != first->partner->size ||
            !(may_have_moved_at(audit, fields) || is_data_in_doubt(audit, field, &mismatch)))
            return false;
        if (!comparison_find(&audit->comparison, first, mismatch.offset + field->width, &mismatch))
            return true;
    }
}

static void compare_part(audit *audit, const part *first)
{
    same_code_report *report = audit->report;
    report->function_count += first->is_code;
    report->data_count += !first->is_code;
    report->code_bytes += first->is_code ? first->size : 0;
    mismatch mismatch;
    if (!comparison_find(&audit->comparison, first, 0, &mismatch)) {
        (first->is_code ? compare_unwinding : compare_access)(audit, first);
        if (!first->is_code)
            compare_placement(audit, first);
        return;
    }
    uint64_t offset = first->is_code ? find_instruction(audit, first, &mismatch) : mismatch.offset;
    difference difference = difference_of(audit, 0, first);
    difference.is_in_doubt = is_in_doubt(audit, first, mismatch);
    show_side(audit, 0, first, offset, &mismatch, &difference.sides[0]);
    show_side(audit, 1, first->partner, offset, &mismatch, &difference.sides[1]);
    add_difference(audit, &difference);
}

static void compare_global(audit *audit, const global_name *const both[2])
{
    const part *parts[2];
    for (int side = 0; side < 2; side++)
        parts[side] = image_part_at(&audit->report->images[side], both[side]->address);
    if (!parts[0] || !parts[1] ||
        (parts[0]->partner == parts[1] &&
         both[0]->address - parts[0]->address == both[1]->address - parts[1]->address))
        return;
    difference difference = {.kind = DIFFERENCE_SYMBOL,
                             .name = demangle(&audit->report->demangler, both[0]->name)};
    audit->is_out_of_memory |= !difference.name;
    for (int side = 0; side < 2; side++) {
        difference_side *shown = &difference.sides[side];
        *shown = side_of(audit, side, parts[side]);
        excerpt_address(&audit->excerpts[side], both[side]->address);
        shown->lines[shown->line_count++].text = keep_line(audit, side);
    }
    add_difference(audit, &difference);
}

/* A name that other files may use must stand for the same thing, though the part has another. One
 * that a file has twice, in two versions, is left to its parts. */
static void compare_globals(audit *audit)
{
    const uint64_t TWICE = UINT64_MAX;
    const image *images = audit->report->images;
    map names[2] = {0};
    for (int side = 0; side < 2; side++)
        for (size_t at = 0; at < images[side].globals.count; at++) {
            const char *name = images[side].globals.items[at].name;
            uint64_t key = XXH3_64bits(name, strlen(name));
            audit->is_out_of_memory |=
                !map_put(&names[side], key, map_get(&names[side], key) ? TWICE : at + 1);
        }
    for (size_t at = 0; at < images[0].globals.count; at++) {
        const global_name *first = &images[0].globals.items[at];
        uint64_t key = XXH3_64bits(first->name, strlen(first->name));
        uint64_t found = map_get(&names[1], key);
        if (found && found != TWICE && map_get(&names[0], key) != TWICE)
            compare_global(audit,
                           (const global_name *[]){first, &images[1].globals.items[found - 1]});
    }
    map_release(&names[0]);
    map_release(&names[1]);
}

static void add_unmatched(audit *audit, int side, const part *part)
{
    difference difference = difference_of(audit, side, part);
    add_difference(audit, &difference);
}

/* Nameless data that only points to itself is reached from no part. After a difference, so is
 * whatever the rest of that part refers to, and the verdict is known. */
static void compare_unreached(audit *audit)
{
    for (size_t next[2] = {0}; !audit->report->differences.count && !audit->is_out_of_memory;) {
        part first = comparison_next_unreached(&audit->comparison, 0, &next[0]);
        part second = comparison_next_unreached(&audit->comparison, 1, &next[1]);
        if (!first.size && !second.size)
            return;
        if (!first.size || !second.size) {
            add_unmatched(audit, !first.size, first.size ? &first : &second);
        } else {
            first.partner = &second;
            compare_part(audit, &first);
        }
    }
}

static void compare_sorted_properties(audit *audit, const properties lists[2])
{
    for (size_t next[2] = {0}; next[0] < lists[0].count || next[1] < lists[1].count;) {
        const property *both[2];
        for (int side = 0; side < 2; side++)
            both[side] = next[side] < lists[side].count ? &lists[side].items[next[side]] : NULL;
        if (both[0] && both[1] && both[0]->key != both[1]->key)
            both[both[0]->key < both[1]->key] = NULL;
        const char *values[2], *name = "";
        for (int side = 0; side < 2; side++) {
            values[side] = both[side] ? both[side]->value : NULL;
            name = both[side] ? both[side]->name : name;
            next[side] += both[side] != NULL;
        }
        if (values[0] && values[1] && !strcmp(values[0], values[1]))
            continue;
        name = demangle(&audit->report->demangler, name);
        audit->is_out_of_memory |= !name;
        add_lines(audit, (difference){.kind = DIFFERENCE_PROPERTY, .name = name}, values);
    }
}

/* Code that differs brings its own imports and exports, which would only repeat the finding. */
static void compare_properties(audit *audit)
{
    same_code_report *report = audit->report;
    if (report->differences.count)
        return;
    properties lists[2] = {0};
    if (properties_list(&report->images[0], &report->strings, &lists[0]) &&
        properties_list(&report->images[1], &report->strings, &lists[1]))
        compare_sorted_properties(audit, lists);
    else
        audit->is_out_of_memory = true;
    free(lists[0].items);
    free(lists[1].items);
}

static bool compare_images(same_code_report *report)
{
    image *images = report->images;
    audit audit = {.report = report,
                   .comparison = {.images = images},
                   .excerpts = {{.image = &images[0], .demangler = &report->demangler},
                                {.image = &images[1], .demangler = &report->demangler}}};
    for (int side = 0; side < 2; side++)
        for (size_t at = 0; at < images[side].parts.count; at++) {
            const part *part = &images[side].parts.items[at];
            if (!part->partner)
                add_unmatched(&audit, side, part);
            else if (!side)
                compare_part(&audit, part);
        }
    compare_globals(&audit);
    compare_unreached(&audit);
    compare_properties(&audit);
    comparison_release(&audit.comparison);
    free(audit.excerpts[0].line.items);
    free(audit.excerpts[1].line.items);
    return !audit.is_out_of_memory && !audit.comparison.is_out_of_memory &&
           !audit.excerpts[0].is_out_of_memory && !audit.excerpts[1].is_out_of_memory;
}

static jitlamp_status build_image(void *context, unsigned worker, size_t side, jitlamp_error *error)
{
    (void)worker;
    same_code_report *report = context;
    return image_build(&report->images[side], report->has_symbols[0] && report->has_symbols[1],
                       error);
}

jitlamp_status same_code_compare(same_code_report *report, const char *const paths[2],
                                 const jitlamp_program_options *options, jitlamp_error *error)
{
    memset(report, 0, sizeof *report);
    image *images = report->images;
    for (int side = 0; side < 2; side++) {
        jitlamp_status status = image_open(&images[side], paths[side], options, error);
        if (status)
            return status;
        report->has_symbols[side] = images[side].file.names == NAMES_ALL;
    }
    bool is_object = images[0].file.elf->type == ET_REL;
    if (is_object != (images[1].file.elf->type == ET_REL))
        return FAIL(error, JITLAMP_ERROR_BAD_FILE,
                    "%s is an object and %s is linked: compare two of a kind", paths[!is_object],
                    paths[is_object]);
    for (int side = 0; side < 2; side++)
        if (elf_find(images[side].file.elf, ".gnu.lto_.opts") && !images[side].file.functions.count)
            return FAIL(error, JITLAMP_ERROR_BAD_FILE,
                        "%s was built with -flto, and has no code yet: link it first", paths[side]);
    jitlamp_status status = workers_run(workers_for(0) > 1 ? 2 : 1, 2, build_image, report, error);
    if (!status && !(pair_parts(images) && compare_images(report)))
        status = FAIL_NO_MEMORY(error);
    return status;
}

void same_code_release(same_code_report *report)
{
    free(report->differences.items);
    arena_release(&report->strings);
    demangler_release(&report->demangler);
    image_close(&report->images[0]);
    image_close(&report->images[1]);
}
