/* An ahead-of-time compiler of the described function, `outer`, between many copies of it. In an
 * object it adds `enter`, which calls `outer` and the program's `entered` through relocations.
 *
 *     compiler object|deferred|split|aarch64 FILE
 *     compiler debug_object FILE
 *     compiler debug_file FILE BUILD_ID TEXT_START TEXT_LENGTH FIRST_ADDRESS
 *
 * The last two describe code that lies as in the object. */
#include "support/described.h"

#include <jitlamp/aot.h>

#include <elf.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Enough for every section to pass through the spool's log. */
enum {
    FUNCTIONS = 2001,
    STRIDE = 48
};

static jitlamp_error error;

static void must(jitlamp_status status)
{
    if (!status)
        return;
    puts(error.message);
    exit(1);
}

static const jitlamp_details *run(jitlamp_deferred *self, const jitlamp_range *ranges, size_t count)
{
    (void)self;
    return count == 1 && ranges->start == (uintptr_t)described_bytes ? &described_details : NULL;
}

static void release(jitlamp_deferred *self)
{
    (void)self;
}

static void add_enter(jitlamp_aot *aot)
{
    /* clang-format off */
    static const uint8_t code[] = {
        0x55,             /* push rbp */
        0x48, 0x89, 0xe5, /* mov rbp, rsp */
        0xe8, 0, 0, 0, 0, /* call outer */
        0x48, 0x89, 0xc7, /* mov rdi, rax */
        0xe8, 0, 0, 0, 0, /* call entered */
        0x5d, 0xc3,       /* pop rbp; ret */
    };
    /* clang-format on */
    const jitlamp_relocation relocations[] = {{5, R_X86_64_PLT32, "outer", -4},
                                              {13, R_X86_64_PLT32, "entered", -4}};
    jitlamp_function function = {.size = sizeof function,
                                 .name = "Main.enter",
                                 .ranges = &(jitlamp_range){(uintptr_t)code, sizeof code},
                                 .range_count = 1,
                                 .file = "gen.src",
                                 .line = 30,
                                 .frame = JITLAMP_FRAME_POINTER,
                                 .returns = &(uint32_t){sizeof code - 1},
                                 .return_count = 1};
    jitlamp_linkage linkage = {sizeof linkage, "enter", false, 256, relocations, 2};
    must(jitlamp_aot_add(aot, &function, &linkage, &error));
}

static void add_copy(jitlamp_aot *aot, const char *mode, unsigned number, uintptr_t first_address)
{
    char name[16] = "outer";
    bool is_outer = number == FUNCTIONS / 2;
    if (!is_outer)
        snprintf(name, sizeof name, "copy%u", number);
    uintptr_t start =
        first_address ? first_address + (uintptr_t)number * STRIDE : (uintptr_t)described_bytes;
    uint8_t rest[DESCRIBED_BYTES - DESCRIBED_CUT];
    memcpy(rest, described_bytes + DESCRIBED_CUT, sizeof rest);
    bool is_split = !strcmp(mode, "split");
    jitlamp_range ranges[] = {{start, is_split ? DESCRIBED_CUT : DESCRIBED_BYTES},
                              {(uintptr_t)rest, sizeof rest}};
    jitlamp_function function = described_function(name, ranges, 1 + is_split);
    jitlamp_deferred deferred = {run, release};
    if (!strcmp(mode, "deferred")) {
        described_strip(&function);
        function.deferred = &deferred;
    }
    if (number % 3 == 2 || number < 64) /* the first unit has no scopes at all */
        function.scope_count = function.variable_count = function.location_count = 0;
    if (!function.variable_count)
        function.deferred = NULL;
    jitlamp_linkage hidden = {.size = sizeof hidden, .is_hidden = true};
    bool is_hidden = number == 1 && strncmp(mode, "debug", 5) != 0;
    must(jitlamp_aot_add(aot, &function, is_hidden ? &hidden : NULL, &error));
}

int main(int count, char **arguments)
{
    if (count != 3 && count != 7)
        return 2;
    const char *mode = arguments[1];
    uint8_t build_id[JITLAMP_AOT_MAX_BUILD_ID_BYTES];
    uintptr_t first_address = 0;
    jitlamp_aot_options options = {.size = sizeof options,
                                   .kind = strcmp(mode, "debug_object") ? JITLAMP_AOT_OBJECT
                                                                        : JITLAMP_AOT_DEBUG_OBJECT,
                                   .descriptor = open(arguments[2], O_RDWR | O_CREAT, 0644),
                                   .machine = strcmp(mode, "aarch64") ? EM_X86_64 : EM_AARCH64};
    if (count == 7) {
        options.kind = JITLAMP_AOT_DEBUG_FILE;
        options.build_id = build_id;
        for (const char *digits = arguments[3]; *digits; digits += 2)
            build_id[options.build_id_length++] =
                (uint8_t)strtoul((char[]){digits[0], digits[1], 0}, NULL, 16);
        options.text.start = strtoul(arguments[4], NULL, 16);
        options.text.length = strtoul(arguments[5], NULL, 16);
        first_address = strtoul(arguments[6], NULL, 16);
    }
    jitlamp_aot *aot = NULL;
    must(jitlamp_aot_create(&options, &aot, &error));
    for (unsigned number = 0; number < FUNCTIONS; number++)
        add_copy(aot, mode, number, first_address);
    if (options.kind == JITLAMP_AOT_OBJECT && options.machine == EM_X86_64)
        add_enter(aot);
    must(jitlamp_aot_finish(aot, &error));
    jitlamp_aot_destroy(aot);
    return 0;
}
