#include "tools/profile/on_cpu.h"

#include "tools/profile/clock.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    TURN_BYTES = 1024, /* the lines that are read are among the first */
    /* The scheduler may read its clock twice in one switch. */
    LONGEST_SWITCH = 5 * MICROSECOND,
    LONGEST_PROMPT_WAIT = 30 * MICROSECOND
};

/* From `sched`. */
typedef struct turn {
    uint64_t ran_at; /* the last time at which it was seen on a CPU, by that CPU's clock */
    uint64_t switches;
} turn;

static const char *value_of(const char *lines, const char *key)
{
    const char *line = strstr(lines, key), *colon = line ? strchr(line, ':') : NULL;
    return colon ? colon + 1 : "";
}

/* A time is in milliseconds, with six decimals. */
static turn parse_turn(const char *lines)
{
    char *rest;
    uint64_t whole = strtoull(value_of(lines, "\nse.exec_start   "), &rest, 10);
    return (turn){whole * MILLISECOND + (*rest == '.' ? strtoull(rest + 1, NULL, 10) : 0),
                  strtoull(value_of(lines, "\nnr_switches     "), NULL, 10)};
}

static uint64_t read_waited(const wakeup *wakeup)
{
    char line[96];
    task_read_again(wakeup->schedule_file, line, sizeof line);
    return task_parse_schedule(line).waited;
}

wakeup wakeup_open(void)
{
    return (wakeup){.turn_file = open("/proc/thread-self/sched", O_RDONLY | O_CLOEXEC),
                    .schedule_file = open("/proc/thread-self/schedstat", O_RDONLY | O_CLOEXEC)};
}

void wakeup_close(wakeup *wakeup)
{
    close(wakeup->turn_file);
    close(wakeup->schedule_file);
}

void wakeup_prepare(wakeup *wakeup)
{
    wakeup->waited = read_waited(wakeup);
}

void wakeup_note(wakeup *wakeup)
{
    char lines[TURN_BYTES];
    task_read_again(wakeup->turn_file, lines, sizeof lines);
    wakeup->arrived_at = parse_turn(lines).ran_at;
    wakeup->is_late = read_waited(wakeup) - wakeup->waited > LONGEST_PROMPT_WAIT;
}

/* A thread is on a CPU if it has arrived on one more often than it has left. */
cpu_use cpu_use_of(int turn_file, task_schedule schedule, const wakeup *wakeup)
{
    char lines[TURN_BYTES];
    if (!wakeup->arrived_at || wakeup->schedule_file < 0 ||
        task_read_again(turn_file, lines, sizeof lines) <= 0)
        return CPU_UNKNOWN;
    turn last = parse_turn(lines);
    if (schedule.arrivals > last.switches)
        return CPU_IN_USE;
    return last.ran_at <= wakeup->arrived_at && wakeup->arrived_at - last.ran_at <= LONGEST_SWITCH
               ? CPU_TAKEN_BY_SAMPLER
               : CPU_AWAITED;
}
