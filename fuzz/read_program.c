/* A libFuzzer target: takes its input as an ELF file, indexes it, looks up every name and
 * symbolizes what it found. The readers open paths, so the input goes to a file in memory. */
#include <jitlamp/index.h>
#include <jitlamp/symbolize.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    MOST_ADDRESSES = 256
};

typedef struct findings {
    uint64_t addresses[MOST_ADDRESSES];
    size_t count;
} findings;

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Has the sanitizer check a string to its end. */
static void touch(const char *string)
{
    volatile size_t length = string ? strlen(string) : 0;
    (void)length;
}

static void take_warning(void *context, const char *message)
{
    (void)context;
    touch(message);
}

static bool take_symbol(void *context, const jitlamp_symbol *symbol)
{
    findings *found = context;
    touch(symbol->name);
    touch(symbol->linkage_name);
    touch(symbol->file);
    touch(symbol->call_file);
    if (symbol->has_address && found->count < MOST_ADDRESSES)
        found->addresses[found->count++] = symbol->address;
    return true;
}

static void take_frame(void *context, size_t index, const jitlamp_source_frame *frame)
{
    const findings *found = context;
    if (index >= found->count)
        abort();
    touch(frame->function);
    touch(frame->file);
}

static void look_up(const char *path, const jitlamp_program_options *program, findings *found)
{
    jitlamp_index_options options = {
        .size = sizeof options, .program = program, .cache_directory = "", .threads = 1};
    jitlamp_index *index;
    jitlamp_error error;
    if (jitlamp_index_open(path, &options, &index, &error))
        return;
    (void)jitlamp_index_lookup(index, "*", JITLAMP_MATCH_GLOB, take_symbol, found, &error);
    (void)jitlamp_index_lookup(index, "Box::area", JITLAMP_MATCH_NAME, take_symbol, found, &error);
    jitlamp_index_close(index);
}

static void symbolize(const char *path, const jitlamp_program_options *program, findings *found)
{
    jitlamp_symbolizer *symbolizer;
    jitlamp_error error;
    if (jitlamp_symbolizer_open(path, program, &symbolizer, &error))
        return;
    (void)jitlamp_symbolize(symbolizer, found->addresses, found->count, JITLAMP_SYMBOLIZE_DEMANGLE,
                            take_frame, found, &error);
    jitlamp_symbolizer_close(symbolizer);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    unsetenv("DEBUGINFOD_URLS");
    int file = memfd_create("input", 0);
    if (file < 0 || write(file, data, size) != (ssize_t)size)
        abort();
    char path[64];
    snprintf(path, sizeof path, "/proc/self/fd/%d", file);

    static const char *const nowhere[] = {NULL};
    jitlamp_program_options program = {sizeof program, nowhere, take_warning, NULL, ""};
    /* Some addresses for when the index finds none: of an object, and of a linked file. */
    findings found = {{0, 0x20, 0x80, 0x1040, 0x1100, 0x1200, UINT64_MAX}, 7};
    look_up(path, &program, &found);
    symbolize(path, &program, &found);
    close(file);
    return 0;
}
