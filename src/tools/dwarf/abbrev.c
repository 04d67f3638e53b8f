#include "tools/dwarf/abbrev.h"

#include "containers/keyed.h"

enum {
    /* Attributes that take no bytes would otherwise make a tiny entry cost any time. */
    MOST_ATTRIBUTES = 256,
    /* Threads that race each parse a shared table. Only overlapping tables are parsed more. */
    MOST_PARSES = 1024,
    MOST_QUICK_CODES = 1 << 14
};

static const uint8_t standard_slots[] = {
    [DW_AT_location] = SLOT_LOCATION,
    [DW_AT_name] = SLOT_NAME,
    [DW_AT_byte_size] = SLOT_BYTE_SIZE,
    [DW_AT_stmt_list] = SLOT_STMT_LIST,
    [DW_AT_low_pc] = SLOT_LOW_PC,
    [DW_AT_high_pc] = SLOT_HIGH_PC,
    [DW_AT_language] = SLOT_LANGUAGE,
    [DW_AT_import] = SLOT_IMPORT,
    [DW_AT_comp_dir] = SLOT_COMP_DIR,
    [DW_AT_const_value] = SLOT_CONST_VALUE,
    [DW_AT_inline] = SLOT_INLINE,
    [DW_AT_lower_bound] = SLOT_LOWER_BOUND,
    [DW_AT_producer] = SLOT_PRODUCER,
    [DW_AT_upper_bound] = SLOT_UPPER_BOUND,
    [DW_AT_abstract_origin] = SLOT_ORIGIN,
    [DW_AT_count] = SLOT_ELEMENT_COUNT,
    [DW_AT_decl_file] = SLOT_DECL_FILE,
    [DW_AT_decl_line] = SLOT_DECL_LINE,
    [DW_AT_declaration] = SLOT_DECLARATION,
    [DW_AT_external] = SLOT_EXTERNAL,
    [DW_AT_frame_base] = SLOT_FRAME_BASE,
    [DW_AT_specification] = SLOT_ORIGIN,
    [DW_AT_type] = SLOT_TYPE,
    [DW_AT_entry_pc] = SLOT_ENTRY_PC,
    [DW_AT_extension] = SLOT_ORIGIN,
    [DW_AT_ranges] = SLOT_RANGES,
    [DW_AT_call_column] = SLOT_CALL_COLUMN,
    [DW_AT_call_file] = SLOT_CALL_FILE,
    [DW_AT_call_line] = SLOT_CALL_LINE,
    [DW_AT_signature] = SLOT_SIGNATURE,
    [DW_AT_main_subprogram] = SLOT_MAIN_SUBPROGRAM,
    [DW_AT_enum_class] = SLOT_ENUM_CLASS,
    [DW_AT_linkage_name] = SLOT_LINKAGE_NAME,
    [DW_AT_str_offsets_base] = SLOT_STR_OFFSETS_BASE,
    [DW_AT_addr_base] = SLOT_ADDR_BASE,
    [DW_AT_rnglists_base] = SLOT_RNGLISTS_BASE,
    [DW_AT_dwo_name] = SLOT_DWO_NAME,
    [DW_AT_export_symbols] = SLOT_EXPORT_SYMBOLS,
    [DW_AT_loclists_base] = SLOT_LOCLISTS_BASE,
};

static slot slot_of(uint64_t attribute)
{
    switch (attribute) {
    case DW_AT_MIPS_linkage_name:
        return SLOT_LINKAGE_NAME;
    case DW_AT_GNU_dwo_name:
        return SLOT_DWO_NAME;
    case DW_AT_GNU_dwo_id:
        return SLOT_DWO_ID;
    case DW_AT_GNU_ranges_base:
        return SLOT_RANGES_BASE;
    case DW_AT_GNU_addr_base:
        return SLOT_ADDR_BASE;
    case DW_AT_GNU_discriminator:
        return SLOT_DISCRIMINATOR;
    case DW_AT_LLVM_tag_offset:
        return SLOT_TAG_OFFSET;
    default:
        return attribute < sizeof standard_slots ? standard_slots[attribute] : SLOT_NONE;
    }
}

static unsigned roles_of(uint64_t tag, uint64_t slots, bool is_stored)
{
    unsigned code = slots & (1ULL << SLOT_LOW_PC | 1ULL << SLOT_RANGES) ? ROLE_CODE : 0;
    switch (tag) {
    case DW_TAG_namespace:
    case DW_TAG_module:
        return ROLE_NAMESPACE;
    case DW_TAG_class_type:
    case DW_TAG_structure_type:
    case DW_TAG_union_type:
    case DW_TAG_enumeration_type:
    case DW_TAG_interface_type:
    case DW_TAG_typedef:
    case DW_TAG_template_alias:
    case DW_TAG_base_type:
        return ROLE_TYPE;
    case DW_TAG_array_type:
    case DW_TAG_pointer_type:
    case DW_TAG_string_type:
    case DW_TAG_subroutine_type:
    case DW_TAG_set_type:
    case DW_TAG_subrange_type:
    case DW_TAG_unspecified_type:
        return slots & 1ULL << SLOT_NAME ? ROLE_TYPE : ROLE_OTHER;
    case DW_TAG_subprogram:
    case DW_TAG_entry_point:
        return ROLE_FUNCTION | code;
    case DW_TAG_inlined_subroutine:
        return ROLE_INLINED | code;
    case DW_TAG_variable:
    case DW_TAG_constant:
        return ROLE_VARIABLE | (is_stored ? ROLE_STORED : 0);
    case DW_TAG_member:
        return slots & 1ULL << SLOT_DECLARATION ? ROLE_VARIABLE | (is_stored ? ROLE_STORED : 0)
                                                : ROLE_OTHER;
    case DW_TAG_enumerator:
        return ROLE_ENUMERATOR;
    case DW_TAG_imported_unit:
        return ROLE_IMPORT;
    case DW_TAG_imported_declaration:
        return slots & 1ULL << SLOT_NAME ? ROLE_ALIAS : ROLE_OTHER;
    case DW_TAG_label:
        return ROLE_LABEL;
    case DW_TAG_lexical_block:
        return ROLE_BLOCK;
    case DW_TAG_formal_parameter:
        return ROLE_PARAMETER;
    default:
        return ROLE_OTHER;
    }
}

typedef struct compiler {
    const contents *section;
    cursor source;
    encoding encoding;
    VECTOR(abbrev) abbrevs;
    VECTOR(step) steps;
    VECTOR(abbrev_code) other_codes;
} compiler;

/* Folds the fixed values among `count` steps into the skips of the others. */
static uint16_t plan_skips(const step *steps, size_t count, step *skips)
{
    uint16_t made = 0;
    uint32_t skip = 0;
    for (const step *at = steps; at < steps + count; at++) {
        skip += at->skip;
        if (at->form.reading == READ_FIXED || at->form.reading == READ_IMPLICIT) {
            skip += at->form.size;
        } else {
            skips[made++] = (step){.skip = skip, .form = at->form};
            skip = 0;
        }
    }
    skips[made] = (step){.skip = skip};
    return made;
}

static bool compile_one(compiler *compiler, jitlamp_error *fault)
{
    cursor *source = &compiler->source;
    uint64_t start = (uint64_t)(source->at - compiler->section->data);
    uint64_t tag = cursor_uleb(source), slots = 0;
    abbrev abbrev = {.tag = tag > UINT16_MAX ? 0 : (uint16_t)tag,
                     .nesting = cursor_byte(source) ? 1 : 0,
                     .first_step = (uint32_t)compiler->steps.count};
    if (!VECTOR_RESERVE(&compiler->steps, 2 * (size_t)(MOST_ATTRIBUTES + 1)))
        return FAULT_NO_MEMORY(fault);
    step *steps = compiler->steps.items + compiler->steps.count;
    uint32_t skip = 0, size = 0;
    bool varies = false, is_stored = false;
    for (unsigned count = 0;; count++) {
        uint64_t attribute = cursor_uleb(source), code = cursor_uleb(source);
        if (!attribute && !code)
            break;
        if (count == MOST_ATTRIBUTES)
            return FAULT_AT(fault, compiler->section, start,
                            "the abbreviation is past the limit of %d attributes", MOST_ATTRIBUTES);
        int64_t implicit = code == DW_FORM_implicit_const ? cursor_sleb(source) : 1;
        step step = {skip, (int32_t)implicit, form_of(code, compiler->encoding),
                     (uint8_t)slot_of(attribute)};
        if (step.implicit != implicit)
            step.form.class = VALUE_WIDE_CONSTANT;
        bool is_fixed = step.form.reading == READ_FIXED || step.form.reading == READ_IMPLICIT;
        varies |= !is_fixed;
        size += step.form.size;
        slots |= 1ULL << step.slot;
        is_stored |= step.slot == SLOT_CONST_VALUE ||
                     (step.slot == SLOT_LOCATION && step.form.class == VALUE_BLOCK);
        abbrev.is_declaration |= step.slot == SLOT_DECLARATION && code == DW_FORM_flag_present;
        skip = is_fixed && !step.slot ? skip + step.form.size : 0;
        if (!is_fixed || step.slot)
            steps[abbrev.step_count++] = step;
    }
    if (skip)
        steps[abbrev.step_count++] = (step){skip, 0, {READ_IMPLICIT, 0, VALUE_ABSENT}, SLOT_NONE};
    if (varies)
        abbrev.skip_count = plan_skips(steps, abbrev.step_count, steps + abbrev.step_count);
    compiler->steps.count += abbrev.step_count + abbrev.skip_count + (size_t)varies;
    abbrev.size = varies ? SIZE_VARIES : (uint16_t)size;
    abbrev.roles = (uint16_t)roles_of(tag, slots, is_stored);
    if (abbrev.roles & ROLE_OTHER && abbrev.nesting)
        abbrev.roles |= ROLE_HOLDER;
    if (source->fault)
        return FAULT_AT(fault, compiler->section, start, "the abbreviation is cut short");
    return VECTOR_PUSH(&compiler->abbrevs, abbrev) || FAULT_NO_MEMORY(fault);
}

static void *append(void *at, const void *bytes, size_t count)
{
    return count ? mempcpy(at, bytes, count) : at;
}

static void fill_quick(quick_abbrev *quick, const abbrev *abbrevs, size_t count)
{
    memset(quick, 0, (abbrev_key(count - 1) + 1) * sizeof *quick);
    for (size_t code = 0; code < count; code++) {
        unsigned size = abbrevs[code].size + (code < 0x80 ? 1U : 2U);
        quick[abbrev_key(code)] = (quick_abbrev){size > UINT8_MAX ? 0 : (uint8_t)size,
                                                 abbrevs[code].nesting, abbrevs[code].roles};
    }
}

/* One block, so that free releases it. */
static abbrev_table *pack(const compiler *compiler)
{
    size_t dense_count = compiler->abbrevs.count - compiler->other_codes.count;
    size_t quick_codes = dense_count < MOST_QUICK_CODES ? dense_count : MOST_QUICK_CODES;
    size_t quick_count = abbrev_key(quick_codes - 1) + 1;
    size_t abbrev_bytes = compiler->abbrevs.count * sizeof(abbrev);
    size_t code_bytes = compiler->other_codes.count * sizeof(abbrev_code);
    size_t step_bytes = compiler->steps.count * sizeof(step);
    abbrev_table *table = malloc(sizeof *table + abbrev_bytes + code_bytes + step_bytes +
                                 quick_count * sizeof(quick_abbrev));
    if (!table)
        return NULL;
    void *codes = append(table->abbrevs, compiler->abbrevs.items, abbrev_bytes);
    void *steps = append(codes, compiler->other_codes.items, code_bytes);
    quick_abbrev *quick = append(steps, compiler->steps.items, step_bytes);
    fill_quick(quick, table->abbrevs, quick_codes);
    table->quick = quick;
    table->quick_count = quick_count;
    table->steps = steps;
    table->other_codes = codes;
    table->other_count = compiler->other_codes.count;
    table->dense_count = dense_count;
    if (keyed_sort(codes, table->other_count, sizeof(abbrev_code)))
        return table;
    free(table);
    return NULL;
}

static abbrev_table *compile(const unit_header *header, jitlamp_error *fault)
{
    dwarf_file *file = header->file;
    const contents *section = &file->sections[SECTION_ABBREV];
    compiler compiler = {.section = section,
                         .source = contents_cursor(section, header->abbrev_offset),
                         .encoding = header->encoding};
    const uint8_t *start = compiler.source.at;
    bool is_whole =
        VECTOR_PUSH(&compiler.abbrevs, (abbrev){.nesting = -1}) || FAULT_NO_MEMORY(fault);
    if (file->abbrev_bytes_parsed / MOST_PARSES > section->size)
        is_whole = FAULT_AT(fault, section, header->abbrev_offset,
                            "too many tables of abbreviations overlap, or are damaged");
    for (uint64_t code; is_whole && (code = cursor_uleb(&compiler.source));) {
        abbrev_code other = {code, compiler.abbrevs.count};
        if (other.code != other.index || compiler.other_codes.count)
            is_whole = VECTOR_PUSH(&compiler.other_codes, other) || FAULT_NO_MEMORY(fault);
        is_whole = is_whole && compile_one(&compiler, fault);
    }
    file->abbrev_bytes_parsed += (size_t)(compiler.source.at - start);
    abbrev_table *table = is_whole ? pack(&compiler) : NULL;
    if (is_whole && !table)
        (void)FAULT_NO_MEMORY(fault);
    free(compiler.abbrevs.items);
    free(compiler.steps.items);
    free(compiler.other_codes.items);
    return table;
}

const abbrev_table *abbrev_table_of(const unit_header *header, jitlamp_error *fault)
{
    _Atomic(abbrev_table *) *shared = &header->file->abbrevs[header->abbrev_slot];
    abbrev_table *known = atomic_load_explicit(shared, memory_order_acquire);
    abbrev_table *new = known ? NULL : compile(header, fault);
    if (new && atomic_compare_exchange_strong(shared, &known, new))
        return new;
    free(new);
    return known;
}

const abbrev *abbrev_find_sparse(const abbrev_table *table, uint64_t code)
{
    const abbrev_code *codes = table->other_codes;
    size_t rank = keyed_rank(codes, table->other_count, sizeof *codes, code);
    return rank && codes[rank - 1].code == code ? &table->abbrevs[codes[rank - 1].index] : NULL;
}
