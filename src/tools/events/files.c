#include "tools/events/files.h"

#include "base/status.h"
#include "format/trace_site.h"
#include "format/trace_store.h"
#include "tools/events/parts.h"
#include "tools/system/decompress.h"
#include "tools/system/input.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>
#include <xxhash.h>

typedef struct file_scan {
    trace_files *files;
    const char *path;
    uint32_t file;
    uint64_t size;
    trace_preamble preamble; /* zeros if the file block is damaged */
    uint64_t good_blocks;
    uint64_t bad_blocks;
    uint64_t first_bad_offset;
    block_reader reader;
} file_scan;

void trace_files_report(trace_files *files, trace_fault fault, uint64_t count, const char *format,
                        ...)
{
    if (fault == FAULT_OPEN && files->is_excerpt) {
        files->faults[FAULT_CUT_OFF] += count;
        return;
    }
    char message[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    files->faults[fault] += count;
    files->report(files->context, fault, message);
}

static trace_site *keep_site(trace_files *files, const jitlamp_site_info *info, bool is_stand_in)
{
    trace_site *site = arena_allocate(&files->arena, sizeof *site);
    if (!site || !VECTOR_PUSH(&files->sites, site))
        return NULL;
    *site = (trace_site){*info, trace_signature_of(info->format), (uint32_t)files->sites.count - 1,
                         is_stand_in};
    return site;
}

static uint64_t site_key(uint32_t process, uint32_t id)
{
    return (uint64_t)process << 32 | id;
}

const trace_site *trace_files_site(trace_files *files, uint32_t process, uint32_t id)
{
    const trace_site *site = (trace_site *)map_get(&files->sites_by_id, site_key(process, id));
    if (site)
        return site;
    char name[16];
    snprintf(name, sizeof name, "site%u", id);
    jitlamp_site_info info = {sizeof info, "?", arena_copy(&files->arena, name, strlen(name)),
                              "",          "",  "",
                              0,           0,   JITLAMP_SITE_EVENT};
    trace_files_report(files, FAULT_DAMAGE, 1,
                       "the description of site %u is missing, so its events show as ?:%s", id,
                       name);
    site = info.name ? keep_site(files, &info, true) : NULL;
    return site && map_put(&files->sites_by_id, site_key(process, id), (uintptr_t)site) ? site
                                                                                        : NULL;
}

/* False when memory has run out. What makes no sense is left for its events to report. */
static bool read_site(trace_files *files, uint32_t process, const uint64_t *record)
{
    size_t bytes = 8 * (TRACE_HEAD_WORDS(*record) - 2);
    uint64_t hash = XXH3_64bits(record + 2, bytes);
    trace_site *site = (trace_site *)map_get(&files->sites_by_content, hash);
    if (!site) {
        jitlamp_site_info info = {.size = sizeof info,
                                  .line = (uint32_t)record[2],
                                  .kind = (uint8_t)(record[2] >> 32),
                                  .level = (uint8_t)(record[2] >> 40)};
        const char *text = arena_copy(&files->arena, record + 3, bytes - 8);
        if (text && (info.kind > JITLAMP_SITE_ASSERT || !site_read_text(&info, text, bytes - 8)))
            return true;
        if (!text || !(site = keep_site(files, &info, false)) ||
            !map_put(&files->sites_by_content, hash, (uintptr_t)site))
            return false;
    }
    return map_put(&files->sites_by_id, site_key(process, TRACE_HEAD_SITE(*record)),
                   (uintptr_t)site);
}

static bool read_note(trace_files *files, const uint64_t *record)
{
    size_t bytes = 8 * (TRACE_HEAD_WORDS(*record) - 2);
    uint64_t hash = ~XXH3_64bits(record + 2, bytes);
    if (!map_get(&files->sites_by_content, hash))
        trace_files_report(files, FAULT_NOTE, 1, "%.*s", (int)bytes, (const char *)(record + 2));
    return map_get(&files->sites_by_content, hash) || map_put(&files->sites_by_content, hash, 1);
}

static bool read_catalog(file_scan *scan, block_position position)
{
    bool has_memory = true;
    block_load(scan->files, &scan->reader, position);
    for (const uint64_t *record; has_memory && (record = block_next(scan->files, &scan->reader));) {
        if (TRACE_HEAD_TYPE(*record) == TRACE_SITE && TRACE_HEAD_WORDS(*record) > 3)
            has_memory = read_site(scan->files, position.process, record);
        else if (TRACE_HEAD_TYPE(*record) == TRACE_NOTE)
            has_memory = read_note(scan->files, record);
    }
    return has_memory;
}

static void report_file_block(file_scan *scan, int descriptor)
{
    const trace_header *header = &scan->preamble.header;
    scan->files->is_excerpt |= header->flags & TRACE_FILE_IS_EXCERPT;
    if (header->written > scan->size)
        trace_files_report(scan->files, FAULT_DAMAGE, 1,
                           "%s is cut short: %" PRIu64 " of its %" PRIu64 " bytes are missing",
                           scan->path, header->written - scan->size, header->written);
    int64_t gone_on = (int64_t)map_get(&scan->files->carried_over, scan->preamble.id);
    if (header->unfinished > gone_on)
        trace_files_report(scan->files, FAULT_NOTE, 1,
                           "%s lacks the newest events of %" PRId64 " of its processes, which are "
                           "still running or did not exit normally",
                           scan->path, header->unfinished - gone_on);
    uint64_t lost = header->lost + (header->magic ? store_read_tally(descriptor) : 0);
    if (lost)
        trace_files_report(
            scan->files, FAULT_LOST, lost,
            "%s: the program lost %" PRIu64 " events; common causes are a full "
            "disk, a truncated companion, and a daemon that may not open its trace again",
            scan->path, lost);
    if (scan->preamble.restarts)
        trace_files_report(scan->files, FAULT_NOTE, 1,
                           "%s could not be rotated, as happens after setuid or chroot, so it was "
                           "emptied %" PRIu64 " times to keep it within its size",
                           scan->path, scan->preamble.restarts);
    if (header->version > 1 && header->overwritten)
        trace_files_report(scan->files, FAULT_OVERWRITTEN, header->overwritten,
                           "%s: %" PRIu64 " events of processes that had ended were overwritten",
                           scan->path, header->overwritten);
}

static bool read_header(file_scan *scan, const trace_header *header, uint64_t offset)
{
    trace_files *files = scan->files;
    scan->good_blocks++;
    if (header->kind != TRACE_BLOCK_CATALOG && header->kind != TRACE_BLOCK_EVENTS)
        return true;
    uint64_t number = map_get(&files->process_numbers, header->process);
    if (!number &&
        (!VECTOR_PUSH(&files->processes,
                      (trace_process){header->epoch_ticks, header->epoch_time, 0, 0}) ||
         !map_put(&files->process_numbers, header->process, number = files->processes.count)))
        return false;
    trace_process *process = &files->processes.items[number - 1];
    if (header->rate > process->rate && header->rate == trace_seal_rate(header->rate))
        process->rate = header->rate;
    uint32_t used = (uint16_t)header->used;
    if (header->used != TRACE_USED(used) || used > TRACE_BLOCK_WORDS) {
        used = TRACE_BLOCK_WORDS;
        scan->first_bad_offset = scan->bad_blocks++ ? scan->first_bad_offset : offset;
    }
    block_position position = {header->sequence, offset, (uint32_t)number - 1, header->ring,
                               scan->file,       used,   header->check};
    return header->kind == TRACE_BLOCK_CATALOG ? read_catalog(scan, position)
                                               : VECTOR_PUSH(&files->blocks, position);
}

static bool is_unused(int descriptor, uint64_t offset, trace_block *block)
{
    static const trace_block zeros;
    ssize_t size = pread(descriptor, block, sizeof *block, (off_t)offset);
    /* Or a program that is still running has just begun it. */
    return size >= 0 &&
           (!memcmp(block, &zeros, (size_t)size) || block->header.magic == TRACE_MAGIC);
}

/* A kill or a full disk may have cut the last write short. */
static bool is_unfinished_write(const file_scan *scan, uint64_t offset)
{
    const trace_header *header = &scan->preamble.header;
    return header->version > 1 && offset >= header->written &&
           scan->size - offset < TRACE_BLOCK_BYTES;
}

static const char *describe_other_file(int descriptor)
{
    uint8_t start[COMPRESSION_MAGIC_BYTES];
    ssize_t size = pread(descriptor, start, sizeof start, 0);
    return size <= 0                             ? "empty"
           : compression_of(start, (size_t)size) ? "compressed; decompress it first"
                                                 : "not a jitlamp trace";
}

static jitlamp_status read_headers(file_scan *scan, int descriptor, jitlamp_error *error)
{
    enum {
        MOST_FOREIGN_BLOCKS = 1024
    };
    for (uint64_t offset = 0; offset < scan->size; offset += TRACE_BLOCK_BYTES) {
        trace_header header = {0};
        if (is_unfinished_write(scan, offset))
            break;
        ssize_t size = pread(descriptor, &header, sizeof header, (off_t)offset);
        if (size < 0)
            return file_failure("read", scan->path, error);
        bool is_ours = header.magic == TRACE_MAGIC;
        bool is_sound = is_ours && header.check == trace_header_check(&header);
        if (is_sound && (header.version < TRACE_OLDEST_VERSION || header.version > TRACE_VERSION))
            return FAIL(error, JITLAMP_ERROR_BAD_FILE,
                        "%s is a trace of version %u, and this jitlamp reads only %d to %d",
                        scan->path, header.version, TRACE_OLDEST_VERSION, TRACE_VERSION);
        if (is_ours && size < (ssize_t)sizeof header) {
            scan->good_blocks++;
            if (!offset)
                trace_files_report(scan->files, FAULT_DAMAGE, 1, "%s is cut short, after %zd bytes",
                                   scan->path, size);
        } else if (is_sound) {
            if (!read_header(scan, &header, offset))
                return FAIL_NO_MEMORY(error);
        } else if (!scan->good_blocks && offset / TRACE_BLOCK_BYTES > MOST_FOREIGN_BLOCKS) {
            break;
        } else if (header.magic != TRACE_MAGIC_IN_REUSE &&
                   (header.magic || !offset ||
                    !is_unused(descriptor, offset, &scan->reader.block))) {
            scan->first_bad_offset = scan->bad_blocks++ ? scan->first_bad_offset : offset;
        }
    }
    if (!scan->good_blocks)
        return FAIL(error, JITLAMP_ERROR_BAD_FILE, "%s is %s", scan->path,
                    describe_other_file(descriptor));
    if (scan->bad_blocks)
        trace_files_report(scan->files, FAULT_DAMAGE, scan->bad_blocks,
                           "%s: damaged block headers: %" PRIu64 ", the first at offset %" PRIu64,
                           scan->path, scan->bad_blocks, scan->first_bad_offset);
    return JITLAMP_OK;
}

/* The size is taken second, since a running host adds to the file before it says so there. */
static jitlamp_status scan_file(trace_files *files, const char *path, jitlamp_error *error)
{
    file_scan scan = {.files = files, .path = path, .file = (uint32_t)files->paths.count};
    struct stat about;
    if (!VECTOR_PUSH(&files->paths, path))
        return FAIL_NO_MEMORY(error);
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (descriptor < 0)
        return file_failure("open", path, error);
    scan.preamble = trace_read_preamble(descriptor);
    jitlamp_status status = fstat(descriptor, &about)
                                ? file_failure("read", path, error)
                                : file_require_regular(path, about.st_mode, error);
    /* Several traces may have one companion, as logrotate's copies do, and it may be given too. */
    uint64_t companion = scan.preamble.trace_inode ? scan.preamble.id : 0;
    bool is_new = !companion || !map_get(&files->companions, companion);
    if (!status && companion && !map_put(&files->companions, companion, 1))
        status = FAIL_NO_MEMORY(error);
    if (!status && is_new) {
        scan.size = (uint64_t)about.st_size;
        report_file_block(&scan, descriptor);
        status = read_headers(&scan, descriptor, error);
    }
    close(descriptor);
    return status;
}

static bool is_empty_file(const char *path)
{
    struct stat about;
    return !stat(path, &about) && S_ISREG(about.st_mode) && !about.st_size;
}

/* False when memory has run out. */
static bool note_carried_over(trace_files *files, const char *path)
{
    trace_parts parts;
    trace_find_parts(&parts, path);
    return parts.carried_over <= 0 ||
           map_put(&files->carried_over, parts.earlier_id, (uint64_t)parts.carried_over);
}

static jitlamp_status scan_trace(trace_files *files, const char *path, bool may_be_empty,
                                 jitlamp_error *error)
{
    trace_parts parts;
    trace_find_parts(&parts, path);
    bool is_passed_over =
        parts.is_found ? parts.is_trace_gone : may_be_empty && is_empty_file(path);
    jitlamp_status status = is_passed_over ? JITLAMP_OK : scan_file(files, path, error);
    if (!status && parts.merged && !map_put(&files->companions, parts.merged, 1))
        return FAIL_NO_MEMORY(error);
    if (status || !parts.is_found)
        return status;
    const char *companion = arena_copy(&files->arena, parts.path, strlen(parts.path));
    return companion ? scan_file(files, companion, error) : FAIL_NO_MEMORY(error);
}

static void report_missing_companion(trace_files *files, const char *path)
{
    trace_parts parts;
    trace_find_parts(&parts, path);
    if (parts.companion && !parts.is_found && !map_get(&files->companions, parts.companion))
        trace_files_report(files, FAULT_NOTE, 1,
                           "%s lacks the events in its companion, %s, which cannot be read. It was "
                           "copied or moved before its program had finished",
                           path, parts.path);
}

static int compare_positions(const void *first, const void *second)
{
    const block_position *one = first, *other = second;
    if (one->process != other->process)
        return one->process < other->process ? -1 : 1;
    if (one->ring != other->ring)
        return one->ring < other->ring ? -1 : 1;
    if (one->sequence != other->sequence)
        return one->sequence < other->sequence ? -1 : 1;
    return (one->used > other->used) - (one->used < other->used);
}

/* A flush or a snap writes a block that may come again with more in it. */
static void keep_fullest_blocks(trace_files *files)
{
    block_position *blocks = files->blocks.items;
    size_t kept = 0;
    if (blocks)
        qsort(blocks, files->blocks.count, sizeof *blocks, compare_positions);
    for (size_t at = 0; blocks && at < files->blocks.count; at++) {
        kept -= kept && blocks[kept - 1].process == blocks[at].process &&
                blocks[kept - 1].ring == blocks[at].ring &&
                blocks[kept - 1].sequence == blocks[at].sequence;
        blocks[kept++] = blocks[at];
    }
    files->blocks.count = kept;
}

/* Processes of one boot share the counter, which orders them exactly. Others go by the date. */
static void align_clocks(trace_files *files)
{
    trace_process *all = files->processes.items, *end = all + files->processes.count;
    trace_process first = *all;
    uint64_t rate = 0;
    for (const trace_process *process = all; process < end; process++) {
        first = process->epoch_time < first.epoch_time ? *process : first;
        rate = process->rate > rate ? process->rate : rate;
    }
    files->epoch_time = first.epoch_time;
    for (trace_process *process = all; process < end; process++) {
        uint64_t by_date = process->epoch_time - first.epoch_time;
        uint64_t by_ticks = trace_nanoseconds(process->epoch_ticks - first.epoch_ticks, rate);
        uint64_t apart = by_date > by_ticks ? by_date - by_ticks : by_ticks - by_date;
        uint64_t own = process->rate & TRACE_RATE_BITS, best = rate & TRACE_RATE_BITS;
        bool is_same_counter = apart < 1000000000 + by_date / 1000 &&
                               (!own || (own > best ? own - best : best - own) < best / 20);
        process->start = is_same_counter ? 0 : by_date;
        process->epoch_ticks = is_same_counter ? first.epoch_ticks : process->epoch_ticks;
        process->rate = is_same_counter || !own ? rate : process->rate;
    }
    if (!rate && files->blocks.count)
        trace_files_report(files, FAULT_DAMAGE, 1,
                           "the clock's rate is damaged, so all times are 0");
}

jitlamp_status trace_files_open(trace_files *files, char *const *paths, size_t count,
                                jitlamp_error *error)
{
    for (size_t at = 0; at < count; at++)
        if (!note_carried_over(files, paths[at]))
            return FAIL_NO_MEMORY(error);
    for (size_t at = 0; at < count; at++) {
        /* logrotate leaves empty files, which are an error only if there is nothing else. */
        bool may_be_empty = files->paths.count || at + 1 < count;
        jitlamp_status status = scan_trace(files, paths[at], may_be_empty, error);
        if (status)
            return status;
    }
    for (size_t at = 0; at < count; at++)
        report_missing_companion(files, paths[at]);
    keep_fullest_blocks(files);
    if (files->processes.count)
        align_clocks(files);
    return JITLAMP_OK;
}

jitlamp_status trace_files_open_descriptor(trace_files *files, int descriptor, jitlamp_error *error)
{
    char name[32];
    size_t length = (size_t)snprintf(name, sizeof name, "/proc/self/fd/%d", descriptor);
    char *path = arena_copy(&files->arena, name, length);
    return path ? trace_files_open(files, &path, 1, error) : FAIL_NO_MEMORY(error);
}

void trace_ignore_fault(__attribute__((unused)) void *context,
                        __attribute__((unused)) trace_fault fault,
                        __attribute__((unused)) const char *message)
{
}

size_t trace_files_ring_end(const trace_files *files, size_t first)
{
    const block_position *blocks = files->blocks.items;
    size_t end = first;
    while (end < files->blocks.count && blocks[end].process == blocks[first].process &&
           blocks[end].ring == blocks[first].ring)
        end++;
    return end;
}

void trace_files_close(trace_files *files)
{
    if (files->descriptor)
        close(files->descriptor - 1);
    free((void *)files->paths.items);
    free(files->processes.items);
    map_release(&files->companions);
    map_release(&files->carried_over);
    free((void *)files->sites.items);
    free(files->blocks.items);
    map_release(&files->process_numbers);
    map_release(&files->sites_by_id);
    map_release(&files->sites_by_content);
    arena_release(&files->arena);
}
