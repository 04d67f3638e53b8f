/* Adds one function with COUNT each of types, scopes, variables and locations, or COUNT functions
 * of the ordinary size; defers their locations, flushes, and removes them.
 *
 * Usage: large one|many COUNT */
#include "support/described.h"
#include "support/require.h"

#include <jitlamp/jit.h>

#include <stdlib.h>
#include <string.h>

#define CODE ((uintptr_t)1 << 32)

static jitlamp_details details;

static const jitlamp_details *run(jitlamp_deferred *self, const jitlamp_range *ranges, size_t count)
{
    (void)self;
    (void)ranges;
    (void)count;
    return &details;
}

static void release(jitlamp_deferred *self)
{
    (void)self;
}

static jitlamp_deferred deferred = {run, release};

static void add_one(uint32_t count)
{
    static struct {
        jitlamp_type *types;
        jitlamp_stretch *stretches;
        jitlamp_scope *scopes;
        jitlamp_variable *variables;
        jitlamp_location *locations;
    } all;
    REQUIRE((all.types = calloc(count, sizeof *all.types)) &&
            (all.stretches = calloc(count, sizeof *all.stretches)) &&
            (all.scopes = calloc(count, sizeof *all.scopes)) &&
            (all.variables = calloc(count, sizeof *all.variables)) &&
            (all.locations = calloc(count, sizeof *all.locations)));
    /* Nests of ten inlined calls, from the end of the code to its start. */
    for (uint32_t at = 0; at < count; at++) {
        uint32_t start = (count - at / 10 * 10) * 2;
        all.types[at] = (jitlamp_type){.kind = JITLAMP_TYPE_POINTER, .byte_size = 8, .target = at};
        all.stretches[at] = (jitlamp_stretch){start + at % 10, start + 20 - at % 10};
        all.scopes[at] = (jitlamp_scope){"g", at % 10 ? at : 0, .stretches = &all.stretches[at], 1};
        all.variables[at] = (jitlamp_variable){"v", at + 1, count - at, 0, false};
        all.locations[at] = (jitlamp_location){at, 0, 1 + at, JITLAMP_LOCATION_CONSTANT, 0, at};
    }
    details = (jitlamp_details){sizeof details, NULL, 0, all.locations, count, 0};
    jitlamp_function function = {
        .size = sizeof function,
        .name = "f",
        .ranges = &(jitlamp_range){CODE, 2 * (size_t)count + 20},
        .range_count = 1,
        .types = all.types,
        .type_count = count,
        .scopes = all.scopes,
        .scope_count = count,
        .variables = all.variables,
        .variable_count = count,
        .deferred = &deferred,
    };
    REQUIRE(!jitlamp_jit_add(&function, NULL));
}

static void add_many(uint32_t count)
{
    details = described_details;
    for (uintptr_t at = 0; at < count; at++) {
        jitlamp_range range = {CODE + 48 * at, DESCRIBED_BYTES};
        jitlamp_function function = described_function("f", &range, 1);
        described_strip(&function);
        function.deferred = &deferred;
        REQUIRE(!jitlamp_jit_add(&function, NULL));
        if (at % 10 == 0)
            REQUIRE(!jitlamp_jit_flush(JITLAMP_FLUSH_NEW, NULL));
    }
}

int main(int argument_count, char **arguments)
{
    REQUIRE(argument_count == 3);
    uint32_t count = (uint32_t)strtoul(arguments[2], NULL, 10);
    bool is_one = !strcmp(arguments[1], "one");
    (is_one ? add_one : add_many)(count);
    REQUIRE(!jitlamp_jit_flush(JITLAMP_FLUSH_NEW, NULL));
    for (uintptr_t at = 0; at < (is_one ? 1 : count); at++)
        REQUIRE(!jitlamp_jit_remove(CODE + 48 * at, NULL));
    return 0;
}
