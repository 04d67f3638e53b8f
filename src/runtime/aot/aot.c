/* The public calls. An add first does all that can be refused or run out of memory, and only then
 * touches the file, which needs no memory. */
#include <jitlamp/aot.h>

#include "base/memory.h"
#include "base/status.h"
#include "runtime/aot/arguments.h"
#include "runtime/aot/batch.h"
#include "runtime/code/validate.h"

#include <errno.h>
#include <unistd.h>

enum {
    DEFAULT_ALIGNMENT = 16,
    /* Large functions make a smaller batch, so memory follows the largest and not 64 of them. */
    ROWS_PER_BATCH = 1 << 15
};

struct jitlamp_aot {
    bool is_finished;
    bool is_past_limit;
    range_map heights; /* stays empty: a node's height is drawn from a map */
    function_store store;
    batch batch;
    aot_file file;
};

jitlamp_status jitlamp_aot_create(const jitlamp_aot_options *options, jitlamp_aot **aot,
                                  jitlamp_error *error)
{
    jitlamp_aot_options copy;
    const target_cpu *cpu = NULL;
    if (!aot)
        return FAIL(error, JITLAMP_ERROR_INVALID, "there is no place for the handle");
    jitlamp_status status = arguments_check_options(options, &copy, &cpu, error);
    if (status)
        return status;
    jitlamp_aot *created = memory_allocate(sizeof *created);
    if (!created)
        return FAIL_NO_MEMORY(error);
    if (ftruncate(copy.descriptor, 0)) {
        status =
            FAIL(error, JITLAMP_ERROR_SYSTEM, "cannot empty descriptor %d: %m", copy.descriptor);
        memory_release(created);
        return status;
    }
    memset(created, 0, sizeof *created);
    file_begin(&created->file, &copy, cpu);
    *aot = created;
    return JITLAMP_OK;
}

static jitlamp_status check_file(const jitlamp_aot *aot, jitlamp_error *error)
{
    if (aot->file.spool.failure) {
        errno = aot->file.spool.failure;
        return FAIL(error, JITLAMP_ERROR_SYSTEM, "cannot write descriptor %d: %m",
                    aot->file.spool.descriptor);
    }
    if (aot->is_past_limit)
        return FAIL(error, JITLAMP_ERROR_LIMIT,
                    "a function's debug info is past the limit of %zu bytes", OBJECT_MAX_BYTES);
    if (!file_is_within_limit(&aot->file))
        return FAIL(error, JITLAMP_ERROR_LIMIT, "a section is past the limit of 4 GiB");
    return JITLAMP_OK;
}

static jitlamp_status check_open(const jitlamp_aot *aot, jitlamp_error *error)
{
    if (!aot)
        return FAIL(error, JITLAMP_ERROR_INVALID, "the jitlamp_aot is NULL");
    jitlamp_status status = check_file(aot, error);
    if (!status && aot->is_finished)
        return FAIL(error, JITLAMP_ERROR_INVALID, "the file is finished");
    return status;
}

static jitlamp_status flush_batch(jitlamp_aot *aot, jitlamp_error *error)
{
    jitlamp_status status = batch_write(&aot->batch, &aot->file);
    aot->is_past_limit = status == JITLAMP_ERROR_LIMIT;
    return status == JITLAMP_ERROR_NO_MEMORY ? FAIL_NO_MEMORY(error) : check_file(aot, error);
}

static size_t code_length(const jitlamp_function *description)
{
    size_t length = 0;
    for (size_t index = 0; index < description->range_count; index++)
        length += description->ranges[index].length;
    return length;
}

/* Puts a copy with the details in the place of `*function`, or frees that if it fails. */
static jitlamp_status complete_function(jitlamp_aot *aot, const jitlamp_function *description,
                                        code_function **function, jitlamp_error *error)
{
    jitlamp_deferred *deferred = description->deferred;
    const jitlamp_details *given =
        deferred->run(deferred, description->ranges, description->range_count);
    if (!given)
        return JITLAMP_OK;
    code_function *old = *function;
    jitlamp_details details;
    jitlamp_status status = validate_details(old, given, &details, error);
    if (!status) {
        *function = function_copy_with(old, &details, &aot->store);
        status = *function ? JITLAMP_OK : FAIL_NO_MEMORY(error);
        aot->batch.rows += details.rule_count + details.location_count;
    }
    function_destroy(old);
    return status;
}

static jitlamp_status pack(jitlamp_aot *aot, const jitlamp_function *description,
                           code_function **function, jitlamp_error *error)
{
    jitlamp_function placed = *description;
    jitlamp_range whole = {batch_next_address(&aot->batch), code_length(description)};
    if (file_is_relocatable(&aot->file)) {
        placed.ranges = &whole;
        placed.range_count = 1;
    }
    *function = function_create(&placed, NULL, &aot->heights, &aot->store);
    if (!*function)
        return FAIL_NO_MEMORY(error);
    return description->deferred ? complete_function(aot, description, function, error)
                                 : JITLAMP_OK;
}

/* A linker joins symbols by name, so a name may come any number of times, and none is looked up. */
static uint32_t refer_to(aot_file *file, const char *name, size_t length)
{
    Elf64_Sym symbol = {.st_info = ELF64_ST_INFO(STB_GLOBAL, STT_NOTYPE)};
    return file_add_symbol(file, symbol, name, length);
}

static uint64_t write_code(aot_file *file, const jitlamp_function *description,
                           const jitlamp_linkage *linkage)
{
    uint32_t alignment = linkage->alignment ? linkage->alignment : DEFAULT_ALIGNMENT;
    if (alignment > file->text_alignment)
        file->text_alignment = alignment;
    spool_fill(&file->spool, FILE_TEXT, file->cpu->padding,
               -file_size(file, FILE_TEXT) % alignment);
    uint64_t start = file_size(file, FILE_TEXT);
    for (size_t index = 0; index < description->range_count; index++)
        file_append(file, FILE_TEXT, (const void *)description->ranges[index].start,
                    description->ranges[index].length);
    for (size_t index = 0; index < linkage->relocation_count; index++) {
        const jitlamp_relocation *relocation = &linkage->relocations[index];
        file_relocate(file, FILE_TEXT, start + relocation->offset, relocation->type,
                      refer_to(file, relocation->symbol, strlen(relocation->symbol)),
                      relocation->addend);
    }
    return start;
}

static anchor write_anchor(aot_file *file, const jitlamp_function *description,
                           const jitlamp_linkage *linkage)
{
    const char *name = linkage->symbol ? linkage->symbol : description->name;
    size_t length = linkage->symbol ? strlen(name) : description->name_length;
    if (file->kind == JITLAMP_AOT_DEBUG_OBJECT)
        return (anchor){refer_to(file, name, length), 0};
    Elf64_Sym symbol = {.st_info = ELF64_ST_INFO(STB_GLOBAL, STT_FUNC),
                        .st_other = linkage->is_hidden ? STV_HIDDEN : STV_DEFAULT,
                        .st_shndx = FILE_TEXT,
                        .st_value = write_code(file, description, linkage),
                        .st_size = code_length(description)};
    file_add_symbol(file, symbol, name, length);
    return (anchor){FILE_TEXT, symbol.st_value};
}

static size_t rows_of(const jitlamp_function *description)
{
    return description->name_length / 16 + description->line_count + description->return_count +
           description->rule_count + description->scope_count + description->variable_count +
           description->location_count;
}

jitlamp_status jitlamp_aot_add(jitlamp_aot *aot, const jitlamp_function *function,
                               const jitlamp_linkage *linkage, jitlamp_error *error)
{
    jitlamp_function description;
    jitlamp_linkage links;
    jitlamp_status status = check_open(aot, error);
    if (!status)
        status = validate_function(function, &description, error);
    if (!status)
        status = arguments_check_linkage(&aot->file, &description, linkage, &links, error);
    if (!status)
        status = validate_nesting(&description, error);
    if (status)
        return status;

    batch *batch = &aot->batch;
    code_function *packed = NULL;
    if (batch->count == FUNCTIONS_PER_UNIT || batch->rows + rows_of(&description) > ROWS_PER_BATCH)
        status = flush_batch(aot, error);
    if (!status)
        status = pack(aot, &description, &packed, error);
    if (status)
        return status;
    if (file_is_relocatable(&aot->file))
        batch->anchors[batch->count] = write_anchor(&aot->file, &description, &links);
    batch->functions[batch->count++] = packed;
    batch->rows += rows_of(&description);
    status = check_file(aot, error);
    if (!status && description.deferred)
        description.deferred->release(description.deferred);
    return status;
}

jitlamp_status jitlamp_aot_finish(jitlamp_aot *aot, jitlamp_error *error)
{
    jitlamp_status status = check_open(aot, error);
    if (!status)
        status = flush_batch(aot, error);
    if (status)
        return status;
    aot->is_finished = true;
    file_finish(&aot->file);
    return aot->file.spool.failure ? check_file(aot, error) : JITLAMP_OK;
}

void jitlamp_aot_destroy(jitlamp_aot *aot)
{
    if (!aot)
        return;
    batch_release(&aot->batch);
    buffer_release(&aot->store.scratch);
    memory_release(aot);
}
