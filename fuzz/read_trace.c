/* A libFuzzer target: reads its input as a trace, and prints and exports it. It does so twice, the
 * second time with every check mended, or no change would get past the first of them. */
#include "tools/events/ctf.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void take_fault(__attribute__((unused)) void *context, trace_fault fault,
                       const char *message)
{
    if (fault >= FAULT_KINDS || strlen(message) > 1024)
        abort();
}

static bool take_event(__attribute__((unused)) void *context, const merged_event *merged)
{
    static char text[TRACE_LINE_BYTES];
    trace_line line = {text, text + sizeof text};
    line_event(&line, &merged->event, false);
    for (const char *at = text; at < line.at - 1; at++)
        if ((uint8_t)*at < ' ' && (*at != '\n' || (at[1] != ' ' && at[1] != '\n')))
            abort();
    return true;
}

static void read_all(const void *data, size_t size)
{
    char name[64], *path = name;
    int file = memfd_create("input", 0);
    FILE *out = fopen("/dev/null", "w");
    if (file < 0 || write(file, data, size) != (ssize_t)size || !out)
        abort();
    snprintf(name, sizeof name, "/proc/self/fd/%d", file);
    trace_files files = {.report = take_fault};
    if (!trace_files_open(&files, &path, 1, NULL) &&
        trace_merge(&files, &(merge_visitor){take_event, NULL, NULL}) &&
        ctf_write_stream(out, &files, &(trace_filter){0}))
        ctf_write_metadata(out, &files);
    trace_files_close(&files);
    fclose(out);
    close(file);
}

static void mend(trace_block *block)
{
    block->header.check = trace_header_check(&block->header);
    block->header.rate = trace_seal_rate(block->header.rate);
    uint32_t salt = block->header.kind == TRACE_BLOCK_CATALOG ? 0 : block->header.check;
    for (size_t at = 0, words; at < TRACE_BLOCK_WORDS; at += words) {
        words = TRACE_HEAD_WORDS(block->words[at]);
        if (!words || at + words > TRACE_BLOCK_WORDS)
            break;
        block->words[at] = trace_seal(salt, block->words[at], &block->words[at]);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static trace_block blocks[8];
    read_all(data, size);
    size = size < sizeof blocks ? size : sizeof blocks;
    memcpy(memset(blocks, 0, sizeof blocks), data, size);
    for (size_t at = 0; at * sizeof *blocks < size; at++)
        mend(&blocks[at]);
    read_all(blocks, size);
    return 0;
}
