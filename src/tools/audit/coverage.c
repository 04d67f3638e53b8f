#include "tools/audit/coverage.h"

#include "tools/dwarf/identity.h"
#include "tools/dwarf/locations.h"
#include "tools/dwarf/root.h"
#include "tools/dwarf/scan.h"

static void visit_unit(scan *scan, void *context, unsigned worker, const unit *unit,
                       jitlamp_error *fault)
{
    (void)scan;
    coverage_tally_unit((coverage_tally *)context + worker, unit, fault);
}

static bool merge(coverage_report *report, const coverage_tally *tally)
{
    coverage_totals *totals = &report->totals;
    coverage_add(&totals->parameters, &tally->totals.parameters);
    coverage_add(&totals->locals, &tally->totals.locals);
    coverage_add(&totals->all, &tally->totals.all);
    coverage_add(&totals->codeless, &tally->totals.codeless);
    totals->function_bytes += tally->totals.function_bytes;
    totals->inlined_bytes += tally->totals.inlined_bytes;
    for (size_t at = 0; at < tally->functions.count; at++)
        if (!VECTOR_PUSH(&report->worst, tally->functions.items[at]))
            return false;
    return true;
}

/* No two functions tie, so the order does not depend on which worker met which. */
static int compare_functions(const void *first, const void *second)
{
    const covered_function *one = first, *other = second;
    const uint64_t keys[][2] = {
        {coverage_missing_bytes(&other->coverage), coverage_missing_bytes(&one->coverage)},
        {one->address, other->address},
        {one->position.offset, other->position.offset},
    };
    for (size_t at = 0; at < sizeof keys / sizeof *keys; at++)
        if (keys[at][0] != keys[at][1])
            return keys[at][0] < keys[at][1] ? -1 : 1;
    return strcmp(one->position.header->file->elf->path, other->position.header->file->elf->path);
}

static bool name_function(coverage_report *report, covered_function *function)
{
    jitlamp_error fault = {0};
    unit unit = {0};
    entry entry;
    identity identity = {0};
    if (entry_visit(&unit, function->position, &entry, &fault))
        identity_resolve(&unit, &entry, &identity, &fault);
    unit_warn_of_fault(function->position.header, &fault);
    function->address = elf_own_address(report->program.elf, function->address);
    function->name =
        identity.linkage_name ? demangle(&report->demangler, identity.linkage_name) : identity.name;
    return !fault.status && (function->name || !identity.linkage_name);
}

/* Each unit that has a copy of an inline function may describe the one that the linker kept. */
static bool keep_worst(coverage_report *report, size_t wanted)
{
    covered_function *all = report->worst.items;
    if (all)
        qsort(all, report->worst.count, sizeof *all, compare_functions);
    map seen = {0};
    size_t kept = 0;
    bool has_memory = true;
    for (size_t at = 0; all && at < report->worst.count && kept < wanted && has_memory; at++) {
        if (map_get(&seen, all[at].address))
            continue;
        all[kept] = all[at];
        has_memory = map_put(&seen, all[kept].address, 1) && name_function(report, &all[kept]);
        kept++;
    }
    report->worst.count = kept;
    map_release(&seen);
    return has_memory;
}

static jitlamp_status scan_all(coverage_report *report, unsigned workers, jitlamp_error *error)
{
    coverage_tally *tallies = aligned_alloc(_Alignof(coverage_tally), workers * sizeof *tallies);
    if (!tallies)
        return FAIL_NO_MEMORY(error);
    memset(tallies, 0, workers * sizeof *tallies);
    jitlamp_status status =
        scan_program(&report->program, workers, (progress_report){0}, visit_unit, tallies, error);
    for (unsigned worker = 0; worker < workers; worker++) {
        if (!status && !merge(report, &tallies[worker]))
            status = FAIL_NO_MEMORY(error);
        coverage_tally_release(&tallies[worker]);
    }
    free(tallies);
    return status;
}

/* A skeleton has no variables, so totals without its split unit would pass for the whole. */
static jitlamp_status check_splits(const dwarf_file *dwarf, const char *path, jitlamp_error *error)
{
    size_t missing = 0;
    for (size_t at = 0; at < dwarf->units.count; at++)
        missing += dwarf->units.items[at].has_sought_partner && !dwarf->units.items[at].partner;
    return missing ? FAIL(error, JITLAMP_ERROR_NOT_FOUND,
                          "%s cannot be measured: the split debug info of %zu unit%s is missing",
                          path, missing, missing == 1 ? "" : "s")
                   : JITLAMP_OK;
}

jitlamp_status coverage_measure(coverage_report *report, const char *path,
                                const jitlamp_program_options *options, unsigned threads,
                                size_t worst_count, jitlamp_error *error)
{
    memset(report, 0, sizeof *report);
    unsigned workers = workers_for(threads);
    jitlamp_status status = program_open(&report->program, path, options, false, workers, error);
    if (status)
        return status;
    dwarf_file *dwarf = report->program.dwarf;
    if (!dwarf->units.count)
        return FAIL(error, JITLAMP_ERROR_NOT_FOUND,
                    "%s has no debug info to measure: build it with -g", path);
    if (dwarf->is_split)
        return FAIL(error, JITLAMP_ERROR_BAD_FILE,
                    "%s is split debug info, with no addresses: name the program itself", path);
    status = locations_load(dwarf, error);
    status = status ? status : scan_all(report, workers, error);
    status = status ? status : check_splits(dwarf, path, error);
    return status || keep_worst(report, worst_count) ? status : FAIL_NO_MEMORY(error);
}

void coverage_release(coverage_report *report)
{
    free(report->worst.items);
    demangler_release(&report->demangler);
    program_close(&report->program);
}
