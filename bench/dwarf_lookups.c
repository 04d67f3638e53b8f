/* Looks up the addresses on standard input through a C interface. It prints only a count of the
 * frames, and the CPU time from opening to the last answer.
 *
 * Usage: dwarf_lookups jitlamp PROGRAM ADDRESSES_IN_EACH_CALL
 *        dwarf_lookups symbolic SYMCACHE LIBRARY */
#include <jitlamp/symbolize.h>

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum {
    MOST_ADDRESSES = 1 << 20
};

static uint64_t addresses[MOST_ADDRESSES];

static void count_frame(void *context, size_t index, const jitlamp_source_frame *frame)
{
    (void)index, (void)frame;
    ++*(size_t *)context;
}

static size_t ask_jitlamp(const char *path, size_t count, size_t step)
{
    jitlamp_symbolizer *symbolizer;
    size_t frames = 0;
    if (jitlamp_symbolizer_open(path, NULL, &symbolizer, NULL))
        return 0;
    for (size_t at = 0; step && at + step <= count; at += step)
        if (jitlamp_symbolize(symbolizer, &addresses[at], step, 0, count_frame, &frames, NULL))
            return 0;
    return frames;
}

typedef struct symbolic_result {
    void *items;
    size_t count;
} symbolic_result;

static size_t ask_symbolic(void *library, const char *path, size_t count)
{
    void *(*open_cache)(const char *) = dlsym(library, "symbolic_symcache_open");
    symbolic_result (*look_up)(void *, uint64_t) = dlsym(library, "symbolic_symcache_lookup");
    void (*release)(symbolic_result *) = dlsym(library, "symbolic_lookup_result_free");
    void *cache = open_cache && look_up && release ? open_cache(path) : NULL;
    size_t frames = 0;
    for (size_t at = 0; cache && at < count; at++) {
        symbolic_result result = look_up(cache, addresses[at]);
        frames += result.count;
        release(&result);
    }
    return frames;
}

int main(int argc, char **argv)
{
    if (argc != 4)
        return 2;
    bool is_peer = !strcmp(argv[1], "symbolic");
    void *library = is_peer ? dlopen(argv[3], RTLD_NOW) : NULL;
    if (is_peer && !library)
        return 2;
    size_t count = 0;
    for (char line[64]; count < MOST_ADDRESSES && fgets(line, sizeof line, stdin);)
        addresses[count++] = strtoull(line, NULL, 16);
    clock_t start = clock();
    size_t frames = is_peer ? ask_symbolic(library, argv[2], count)
                            : ask_jitlamp(argv[2], count, strtoul(argv[3], NULL, 10));
    printf("%zu frames in %f s\n", frames, (double)(clock() - start) / CLOCKS_PER_SEC);
    return !frames;
}
