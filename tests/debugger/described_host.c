/* A JIT of the described function. Its first argument is a list of these words:
 *
 *     add  below  above     define `outer`: whole, or with its second part below or above it
 *     defer                 later definitions leave their frame and locations to deferred work
 *     crowd  thin           define 100 others, which merges objects; remove every third of them
 *     more                  define 600 more
 *     move  call  remove    of `outer`; it calls stopped()
 *     inside                as call, and flushes before it calls stopped()
 *     flush  safe_flush  checkpoint  wait
 */
#include "../runtime/support/described.h"

#include <jitlamp/jit.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>

enum {
    SLOT_BYTES = 64,
    CROWD = 100,
    MORE = 600,
    OUTER_SLOT = 1 + CROWD
};

static uint8_t *arena;
static uint8_t *outer;
static bool defers;
static jitlamp_error error;

static void must(bool is_done)
{
    if (is_done)
        return;
    printf("host: failed: %s\n", error.message);
    exit(1);
}

static void say(const char *text)
{
    puts(text);
    fflush(stdout);
}

static void checkpoint(void)
{
}

static void stopped(void)
{
}

static void flush_and_stop(void)
{
    must(!jitlamp_jit_flush(JITLAMP_FLUSH_NEW, &error));
    stopped();
}

/* As an analysis would, it needs the code to be free of the debugger's traps. */
static const jitlamp_details *run(jitlamp_deferred *self, const jitlamp_range *ranges, size_t count)
{
    (void)self;
    must(count == 1 && !memcmp((void *)ranges->start, described_bytes, DESCRIBED_BYTES));
    return &described_details;
}

static void release(jitlamp_deferred *self)
{
    free(self);
}

static uint8_t *slot(size_t number)
{
    return arena + number * SLOT_BYTES;
}

static uint8_t *define(const char *name, uint8_t *code, uint8_t *rest)
{
    jitlamp_range ranges[] = {{(uintptr_t)code, rest ? DESCRIBED_CUT : DESCRIBED_BYTES},
                              {(uintptr_t)rest, DESCRIBED_BYTES - DESCRIBED_CUT}};
    must(code);
    memcpy(code, described_bytes, ranges[0].length);
    if (rest) {
        int32_t distance = (int32_t)(rest - code - DESCRIBED_CUT);
        memcpy(code + DESCRIBED_CUT - sizeof distance, &distance, sizeof distance);
        memcpy(rest, described_bytes + DESCRIBED_CUT, ranges[1].length);
    }
    jitlamp_function function = described_function(name, ranges, rest ? 2 : 1);
    if (defers) {
        described_strip(&function);
        function.deferred = malloc(sizeof *function.deferred);
        *function.deferred = (jitlamp_deferred){run, release};
    }
    must(!jitlamp_jit_add(&function, &error));
    return code;
}

static void move(void)
{
    jitlamp_range range = {(uintptr_t)slot(OUTER_SLOT + 2), DESCRIBED_BYTES};
    memcpy(slot(OUTER_SLOT + 2), outer, DESCRIBED_BYTES);
    must(!jitlamp_jit_move((uintptr_t)outer, &range, 1, &error));
    outer = slot(OUTER_SLOT + 2);
}

static void obey(const char *word)
{
    if (!strcmp(word, "add"))
        outer = define("outer", slot(OUTER_SLOT), NULL);
    else if (!strcmp(word, "below") || !strcmp(word, "above"))
        outer = define("outer", slot(OUTER_SLOT), slot(*word == 'b' ? 0 : OUTER_SLOT + 1));
    else if (!strcmp(word, "defer"))
        defers = true;
    else if (!strcmp(word, "crowd"))
        for (size_t number = 1; number <= CROWD; number++)
            define("other", slot(number), NULL);
    else if (!strcmp(word, "more"))
        for (size_t number = 0; number < MORE; number++)
            define("other", slot(OUTER_SLOT + 3 + number), NULL);
    else if (!strcmp(word, "thin"))
        for (size_t number = 1; number <= CROWD; number += 3)
            must(!jitlamp_jit_remove((uintptr_t)slot(number), &error));
    else if (!strcmp(word, "move"))
        move();
    else if (!strcmp(word, "remove"))
        must(!jitlamp_jit_remove((uintptr_t)outer, &error));
    else if (!strcmp(word, "call") || !strcmp(word, "inside"))
        must(described_call((described_code *)outer, *word == 'c' ? stopped : flush_and_stop));
    else if (!strcmp(word, "flush") || !strcmp(word, "safe_flush"))
        must(!jitlamp_jit_flush(*word == 's' ? JITLAMP_FLUSH_SAFE : JITLAMP_FLUSH_NEW, &error));
    else if (!strcmp(word, "checkpoint"))
        checkpoint();
    else if (!strcmp(word, "wait"))
        must((say("waiting"), getchar() != EOF));
    else
        must(false);
}

int main(int count, char **arguments)
{
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    arena = mmap((void *)0x200000000000, 1 << 16, PROT_READ | PROT_WRITE | PROT_EXEC,
                 MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    must(count > 1 && arena != MAP_FAILED);
    for (char *word = strtok(arguments[1], " "); word; word = strtok(NULL, " "))
        obey(word);
    say("done");
    return 0;
}
