/* Adds COUNT functions in one pattern, and prints what that cost as JSON. With `checked`, walks
 * every pattern against the model, which is for machines that have no cmocka.
 *
 * Usage: workload PATTERN COUNT none|debugger|lldb
 *        workload checked */
#include "support/allocator.h"
#include "support/model.h"
#include "support/random.h"
#include "support/require.h"
#include "support/walk.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Frees a few functions at a time, and takes their slots back from a free list. */
static void churn(size_t count)
{
    uint64_t seed = 1;
    for (size_t done = 0; done < count;) {
        placement freed[8];
        size_t freed_count = 0;
        while (freed_count < COUNT_OF(freed)) {
            freed[freed_count] =
                pattern_placement(PATTERN_CHURN, random_below(&seed, count), count);
            freed_count += !jitlamp_jit_remove(freed[freed_count].ranges[0].start, NULL);
        }
        while (freed_count)
            REQUIRE(!sample_add((uint32_t)(count + ++done), &freed[--freed_count], NULL));
    }
}

static void measure(pattern pattern, size_t count, const char *company)
{
    allocator_install();
    debugger.is_lldb = !strcmp(company, "lldb");
    if (strcmp(company, "none") != 0)
        debugger_attach(0);
    allocator.on_release = NULL;
    for (size_t index = 0; index < count; index++) {
        placement place = pattern_placement(pattern, index, count);
        REQUIRE(!sample_add((uint32_t)index + 1, &place, NULL));
    }
    if (pattern == PATTERN_CHURN)
        churn(count);
    REQUIRE(!jitlamp_jit_flush(JITLAMP_FLUSH_NEW, NULL));
    listed_totals totals = listed_count();
    printf("{\"objects\": %zu, \"sections\": %zu, \"symbols\": %zu, \"held\": %zu, "
           "\"allocated\": %zu, \"notifications\": %zu, \"loaded\": %zu}\n",
           totals.objects, totals.sections, totals.symbols, allocator.bytes, allocator.total_bytes,
           debugger.registered + debugger.unregistered, debugger.bytes_loaded);
}

static void walk_checked(void)
{
    for (pattern pattern = 0; pattern < PATTERN_COUNT; pattern++) {
        model_begin();
        walk_run((walk){pattern, COMPANY_COMES_AND_GOES, pattern, 700, 1, false});
        model_end();
        puts(pattern_names[pattern]);
    }
}

int main(int count, char **arguments)
{
    if (count == 2 && !strcmp(arguments[1], "checked")) {
        walk_checked();
        return 0;
    }
    for (pattern pattern = 0; count == 4 && pattern < PATTERN_COUNT; pattern++)
        if (!strcmp(arguments[1], pattern_names[pattern])) {
            measure(pattern, strtoul(arguments[2], NULL, 10), arguments[3]);
            return 0;
        }
    fputs("usage: workload PATTERN COUNT none|debugger|lldb\n       workload checked\n", stderr);
    return 2;
}
