/* gdb must reach one of dwz's partial units through a unit that imports it, which gives it a
 * language. So those wait for a second pass, and are listed under their first importer. */
#include "tools/export/gdb_scan.h"

#include "tools/dwarf/root.h"
#include "tools/dwarf/scan.h"

typedef struct gdb_unit {
    unit_header *header;
    uint32_t number; /* as the index counts; for a partial unit, its importer's */
    gdb_language language;
    uint16_t stated_language;
    bool is_partial;
    bool is_claimed;
    bool lacks_split;
    atomic_bool has_split_types;
    unit_header **imports;
    size_t import_count;
} gdb_unit;

static gdb_unit *record_of(const gdb_scan *scan, const unit_header *header)
{
    const dwarf_file *own = scan->program->dwarf, *file = header->file;
    if (file != own && file != scan->program->alternate)
        return NULL;
    return &scan->units[(file == own ? 0 : own->units.count) +
                        (size_t)(header - file->units.items)];
}

/* Compile units come first, then those of the alternate file, and then type units. */
static jitlamp_status number_units(gdb_scan *scan, jitlamp_error *error)
{
    const dwarf_file *own = scan->program->dwarf, *alternate = scan->program->alternate;
    scan->unit_count = own->units.count + (alternate ? alternate->units.count : 0);
    if (scan->unit_count > GDB_UNIT_MASK)
        return FAIL(error, JITLAMP_ERROR_LIMIT, "%s has more units than gdb's index can hold, %u",
                    own->elf->path, GDB_UNIT_MASK);
    scan->units = calloc(scan->unit_count, sizeof *scan->units);
    if (!scan->units)
        return FAIL_NO_MEMORY(error);
    uint32_t next = 0;
    for (int wants_types = 0; wants_types < 2; wants_types++) {
        for (size_t at = 0; at < scan->unit_count; at++) {
            unit_header *header = alternate && at >= own->units.count
                                      ? &alternate->units.items[at - own->units.count]
                                      : &own->units.items[at];
            scan->units[at].header = header;
            if (header_is_of_type(header) == wants_types)
                scan->units[at].number = next++;
        }
    }
    return JITLAMP_OK;
}

static void visit_unit(scan *units, void *context, unsigned worker, const unit *unit,
                       jitlamp_error *fault)
{
    gdb_scan *scan = context;
    gdb_symbols *symbols = &scan->workers[worker];
    if (unit->file->is_split && header_is_of_type(unit->header)) {
        scan->units->has_split_types = true;
        return;
    }
    gdb_unit *record = record_of(scan, unit->file->is_split ? unit->header->partner : unit->header);
    entry root;
    if (!record || !entry_read(unit, unit->root, &root, fault))
        return;
    record->is_partial = root.abbrev->tag == DW_TAG_partial_unit;
    record->lacks_split = unit->split_name != NULL;
    record->stated_language = unit->language;
    record->language = unit->language ? gdb_language_of(unit) : GDB_C;
    if (record->is_partial)
        gdb_symbols_find_imports(symbols, unit, fault);
    else
        gdb_symbols_collect(symbols, unit, record->language, record->number, fault);
    if (!symbols->imports.count)
        return;
    record->imports =
        (unit_header **)arena_copy(&symbols->names.memory, (const void *)symbols->imports.items,
                                   symbols->imports.count * sizeof(unit_header *));
    if (!record->imports)
        (void)FAULT_NO_MEMORY(fault);
    record->import_count = record->imports ? symbols->imports.count : 0;
    for (size_t at = 0; at < record->import_count; at++)
        scan_import(units, record->imports[at], fault);
}

static bool claim_imports(gdb_scan *scan, const gdb_unit *importer)
{
    for (size_t at = 0; at < importer->import_count; at++) {
        gdb_unit *partial = record_of(scan, importer->imports[at]);
        if (!partial || !partial->is_partial || partial->is_claimed)
            continue;
        partial->is_claimed = true;
        partial->number = importer->number;
        partial->language = importer->language;
        if (!VECTOR_PUSH(&scan->partials, (size_t)(partial - scan->units)))
            return false;
    }
    return true;
}

static bool claim_partials(gdb_scan *scan)
{
    for (size_t at = 0, done = 0; at < scan->unit_count; at++) {
        if (!scan->units[at].is_partial && !claim_imports(scan, &scan->units[at]))
            return false;
        for (; done < scan->partials.count; done++)
            if (!claim_imports(scan, &scan->units[scan->partials.items[done]]))
                return false;
    }
    return true;
}

static jitlamp_status visit_partial(void *context, unsigned worker, size_t task,
                                    jitlamp_error *fault)
{
    gdb_scan *scan = context;
    const gdb_unit *record = &scan->units[scan->partials.items[task]];
    unit unit;
    fault->status = JITLAMP_OK;
    if (unit_open(&unit, record->header, fault))
        gdb_symbols_collect(&scan->workers[worker], &unit, record->language, record->number, fault);
    unit_warn_of_fault(record->header, fault);
    return fault->status;
}

/* gdb trusts an index, so one that lacked names would hide them for good. */
static jitlamp_status check_units(const gdb_scan *scan, jitlamp_error *error)
{
    const dwarf_file *file = scan->program->dwarf;
    const char *path = file->elf->path;
    if (scan->units->has_split_types)
        return FAIL(error, JITLAMP_ERROR_INVALID,
                    "%s has type units in split DWARF, which gdb cannot reach from an index: "
                    "build it without -fdebug-types-section",
                    path);
    for (size_t at = 0; at < file->units.count; at++) {
        const gdb_unit *record = &scan->units[at];
        if (record->lacks_split)
            return FAIL(error, JITLAMP_ERROR_NOT_FOUND,
                        "%s lacks a split debug file, whose names an index would hide from gdb",
                        path);
        if (record->language == GDB_OTHER)
            return FAIL(error, JITLAMP_ERROR_INVALID,
                        "%s: the unit at 0x%" PRIx64 " is not in C, C++, Rust or assembly (its "
                        "DWARF language is 0x%x), so gdb might miss its names: use gdb-add-index",
                        path, record->header->offset, record->stated_language);
        if (at < file->info_unit_count && header_is_of_type(record->header) &&
            file->sections[SECTION_TYPES].size)
            return FAIL(error, JITLAMP_ERROR_INVALID,
                        "%s has type units of both DWARF 4 and 5, which gdb's index cannot hold",
                        path);
    }
    return JITLAMP_OK;
}

jitlamp_status gdb_scan_run(gdb_scan *scan, program *program, const export_request *request,
                            jitlamp_error *error)
{
    unsigned workers = workers_for(request->threads);
    *scan = (gdb_scan){.program = program,
                       .workers = calloc(workers, sizeof *scan->workers),
                       .shared.lock = PTHREAD_MUTEX_INITIALIZER};
    if (!scan->workers)
        return FAIL_NO_MEMORY(error);
    for (; scan->worker_count < workers; scan->worker_count++)
        scan->workers[scan->worker_count].names.shared = &scan->shared;
    jitlamp_status status = number_units(scan, error);
    if (!status)
        status = scan_program(program, workers, request->progress, visit_unit, scan, error);
    status = status ? status : check_units(scan, error);
    if (!status && !claim_partials(scan))
        status = FAIL_NO_MEMORY(error);
    status =
        status ? status : workers_run(workers, scan->partials.count, visit_partial, scan, error);
    if (!status && program->search.warnings.count)
        status = FAIL(error, JITLAMP_ERROR_BAD_FILE,
                      "part of the debug info of %s is damaged or missing, and an index would hide "
                      "its names from gdb",
                      program->dwarf->elf->path);
    return status;
}

void gdb_scan_release(gdb_scan *scan)
{
    for (unsigned worker = 0; worker < scan->worker_count; worker++)
        gdb_symbols_release(&scan->workers[worker]);
    free(scan->workers);
    gdb_shared_units_release(&scan->shared);
    free(scan->units);
    free(scan->partials.items);
}
