/* A plug-in with sites of its own, and with a generated function that has one too. */
#include "support/require.h"

#include <jitlamp/jit.h>
#include <jitlamp/trace.h>

#include <string.h>
#include <sys/mman.h>

enum {
    PAGE_BYTES = 4096
};

typedef void emitter(const jitlamp_site *site, const uint64_t *arguments, const void *frame);
typedef void guarded(const jitlamp_site *, const uint64_t *, const void *, emitter *);

static uint8_t *code;
static jitlamp_site *site;

void plugin_run(uint64_t number);

__attribute__((constructor)) static void arrive(void)
{
    static const uint8_t bytes[] = {0xa9, 1, 0, 0, 0, 0xc3, 0xff, 0xe1}; /* test; ret; jmp rcx */
    code = mmap(NULL, PAGE_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    REQUIRE(code != MAP_FAILED);
    REQUIRE(!mprotect(memcpy(code, bytes, sizeof bytes), PAGE_BYTES, PROT_READ | PROT_EXEC));
    jitlamp_function function = {.size = sizeof function,
                                 .name = "of_plugin",
                                 .ranges = &(jitlamp_range){(uintptr_t)code, sizeof bytes},
                                 .range_count = 1,
                                 .frame = JITLAMP_FRAME_LEAF};
    jitlamp_site_info info = {
        .size = sizeof info, .component = "plugin", .name = "generated", .format = "%lu %lu %pS"};
    REQUIRE(!jitlamp_jit_add(&function, NULL));
    REQUIRE(!jitlamp_trace_add_site(&info, code, JITLAMP_SWITCH_CODE, &site, NULL));
}

void plugin_run(uint64_t number)
{
    JITLAMP_SPAN(plugin, run, "%lu", number);
    ((guarded *)code)(site, (uint64_t[]){number, number * number, (uintptr_t)code}, NULL,
                      jitlamp_trace_emit);
}

__attribute__((destructor)) static void leave(void)
{
    JITLAMP_EVENT(plugin, left, "");
    jitlamp_trace_remove_site(site);
    REQUIRE(!jitlamp_jit_remove((uintptr_t)code, NULL));
    munmap(code, PAGE_BYTES);
}
