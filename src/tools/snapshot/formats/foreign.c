#include "tools/snapshot/formats/foreign.h"

#include "tools/system/cursor.h"

#include <elf.h>

#define NOT_READ(what, advice) "it is " what ", which jitlamp does not read: " advice
#define UTF_16 "it is in UTF-16, and a snapshot is in UTF-8: convert it with iconv"
#define TAR "it is a tar archive: pipe it through tar -xO"
#define SIGNATURE(offset, magic, description) {offset, sizeof(magic) - 1, magic, description}

static const struct {
    size_t offset;
    size_t size;
    const char *magic;
    const char *description;
} signatures[] = {
    SIGNATURE(0, "\xff\xfe", UTF_16),
    SIGNATURE(0, "\xfe\xff", UTF_16),
    SIGNATURE(0, "PK\3\4", "it is a zip archive: pipe it through unzip -p"),
    SIGNATURE(257, "ustar\0", TAR),
    SIGNATURE(257, "ustar  \0", TAR),
    SIGNATURE(0, "JAVA PROFILE 1.0.3",
              NOT_READ("Android's form of hprof", "convert it with hprof-conv")),
    SIGNATURE(0, "JAVA PROFILE 1.0.1,",
              NOT_READ("an hprof profile in text", "take a dump with jcmd PID GC.heap_dump")),
    SIGNATURE(0, "FLR\0",
              NOT_READ("a Java Flight Recorder file", "take a dump with jcmd PID GC.heap_dump")),
    SIGNATURE(0, "\0\22portable heap dump",
              NOT_READ("OpenJ9's portable heap dump (PHD)", "try Eclipse Memory Analyzer")),
    SIGNATURE(0, "// Version: ", NOT_READ("OpenJ9's classic heap dump", "try IBM's HeapAnalyzer")),
    SIGNATURE(5, " heap dump\n",
              NOT_READ("a Go heap dump", "try a heap profile, and go tool pprof")),
    SIGNATURE(4, "!FastSerialization.1",
              NOT_READ("a .NET gcdump or trace", "try dotnet-gcdump report, or PerfView")),
    SIGNATURE(0, "Nettrace", NOT_READ("a .NET trace", "try dotnet-trace, or PerfView")),
    SIGNATURE(0, "MDMP", NOT_READ("a minidump", "try dotnet-dump, or WinDbg")),
    SIGNATURE(0, "memray\0", NOT_READ("a memray capture", "try memray flamegraph")),
    SIGNATURE(0, "dartheap", NOT_READ("a Dart heap snapshot", "try Dart's DevTools")),
    SIGNATURE(0, "heap profile:", NOT_READ("a pprof profile in text", "try pprof")),
    SIGNATURE(0, "heap_v2/", NOT_READ("a jemalloc profile", "try jeprof")),
    SIGNATURE(0, "desc: ", NOT_READ("a profile from Valgrind's Massif", "try ms_print")),
    SIGNATURE(0, "PERFILE2", NOT_READ("a recording of perf's", "try perf report")),
    SIGNATURE(0, "{\"head\":{\"callFrame\"",
              NOT_READ("V8's sampled allocation profile", "open it in Chrome DevTools")),
    SIGNATURE(0,
              "{\"nodes\":[{\"id\":", NOT_READ("V8's CPU profile", "open it in Chrome DevTools")),
    SIGNATURE(12, ",\"type\":\"Inspector\"",
              NOT_READ("JavaScriptCore's heap snapshot",
                       "in Bun, use v8.writeHeapSnapshot; or open it in Safari")),
};

static bool is_core(const uint8_t *start, size_t size)
{
    if (size < sizeof(Elf32_Ehdr) || memcmp(start, ELFMAG, SELFMAG) != 0)
        return false;
    cursor type = {start + EI_NIDENT, start + size, NULL, start[EI_DATA] == ELFDATA2MSB};
    return cursor_number(&type, sizeof(Elf32_Half)) == ET_CORE;
}

/* It has no magic. Its first protocol buffer has nine bytes: field 1, a time in microseconds. */
static bool is_firefox_snapshot(const uint8_t *start, size_t size)
{
    cursor cursor = {start, start + size, NULL, false};
    uint8_t length = cursor_byte(&cursor), tag = cursor_byte(&cursor);
    return length == 9 && tag == 1 << 3 && cursor_uleb(&cursor) && cursor.at == start + 1 + length;
}

/* Nor has pprof's. It is one protocol buffer, whose fields come in any order, each with its type.
 */
static bool is_pprof(const uint8_t *start, size_t size)
{
    enum {
        FIELDS_CHECKED = 16,
        FEWEST_FIELDS = 4,
        NUMBER = 0,
        BYTES = 2
    };
    const unsigned numbers = 1 << 7 | 1 << 8 | 1 << 9 | 1 << 10 | 1 << 12 | 1 << 13 | 1 << 14;
    const unsigned messages =
        1 << 1 | 1 << 2 | 1 << 3 | 1 << 4 | 1 << 5 | 1 << 6 | 1 << 11 | 1 << 13;
    cursor cursor = {start, start + size, NULL, false};
    unsigned fields = 0, seen = 0;
    for (; fields < FIELDS_CHECKED && cursor_left(&cursor); fields++) {
        uint8_t tag = cursor_byte(&cursor), field = tag >> 3, type = tag & 7;
        uint64_t value = cursor_uleb(&cursor);
        if (!((type == NUMBER ? numbers : type == BYTES ? messages : 0) >> field & 1))
            return false;
        cursor_skip(&cursor, type == BYTES ? value : 0);
        seen |= 1U << field;
    }
    /* Line feeds alone would pass for field 1. */
    return !cursor.fault && fields >= FEWEST_FIELDS && __builtin_popcount(seen) > 1;
}

const char *foreign_format_of(const uint8_t *start, size_t size)
{
    for (size_t at = 0; at < sizeof signatures / sizeof *signatures; at++)
        if (size >= signatures[at].offset + signatures[at].size &&
            !memcmp(start + signatures[at].offset, signatures[at].magic, signatures[at].size))
            return signatures[at].description;
    if (is_core(start, size))
        return "it is a core file, and not a heap snapshot: jitlamp crash gives its stacks";
    if (is_firefox_snapshot(start, size))
        return NOT_READ("Firefox's heap snapshot", "open it in Firefox's Memory panel");
    return is_pprof(start, size) ? NOT_READ("a pprof profile", "try go tool pprof") : NULL;
}
