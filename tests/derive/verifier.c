/* The CPU's trap flag raises SIGTRAP after each instruction, and the handler does the checking. */
#include "verifier.h"

#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

enum {
    RSP = JITLAMP_X86_64_RSP,
    RETURN_ADDRESS = JITLAMP_X86_64_RETURN_ADDRESS,
    PRESERVED = 1 << JITLAMP_X86_64_RBX | 1 << JITLAMP_X86_64_RBP | 0xf << 12 | 1 << RETURN_ADDRESS,
    TRAP_FLAG = 0x100,
    RET = 0xc3
};

typedef struct registers {
    uint64_t values[JITLAMP_X86_64_XMM0 + 16];
} registers;

typedef struct frame {
    jitlamp_frame_rule cfa;
    jitlamp_frame_rule indirection;
    jitlamp_frame_rule saved[RETURN_ADDRESS + 1];
} frame;

static struct {
    const subject *subject;
    tally *tally;
    volatile sig_atomic_t is_done;
    registers at_entry;
    uint64_t *truths;
    size_t played;
    frame *frames;      /* after each rule, and first before any */
    uint32_t *frame_at; /* for each offset */
    size_t *firsts;     /* each variable's first location */
} run_state;

static unsigned long core_period;

static uint64_t peek(uint64_t address, size_t size)
{
    uint64_t value = 0;
    memcpy(&value, (const void *)address, size);
    return value;
}

static registers read_registers(const mcontext_t *machine)
{
    static const int order[] = {REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI,
                                REG_RBP, REG_RSP, REG_R8,  REG_R9,  REG_R10, REG_R11,
                                REG_R12, REG_R13, REG_R14, REG_R15, REG_RIP};
    registers now;
    for (size_t at = 0; at <= RETURN_ADDRESS; at++)
        now.values[at] = (uint64_t)machine->gregs[order[at]];
    for (size_t at = 0; at < 16; at++)
        memcpy(&now.values[JITLAMP_X86_64_XMM0 + at], &machine->fpregs->_xmm[at], sizeof(uint64_t));
    return now;
}

/* Returns the derived CFA, or 0. */
static uint64_t check_frame(const registers *now, uint32_t offset)
{
    const frame *frame = &run_state.frames[run_state.frame_at[offset]];
    tally *tally = run_state.tally;
    if (frame->saved[RETURN_ADDRESS].kind == JITLAMP_RULE_UNKNOWN)
        return 0;
    uint64_t cfa = now->values[frame->cfa.reg] + (uint64_t)(int64_t)frame->cfa.value;
    if (frame->indirection.kind)
        cfa = peek(cfa, 8) + (uint64_t)(int64_t)frame->indirection.value;
    tally->frame_checks++;
    if (cfa != run_state.at_entry.values[RSP] + 8) {
        tally->wrong_frames++;
        return 0;
    }
    bool is_whole = true;
    for (uint32_t reg = 0; reg <= RETURN_ADDRESS; reg++) {
        jitlamp_frame_rule rule = frame->saved[reg];
        if (!(PRESERVED >> reg & 1))
            continue;
        uint64_t base = rule.kind == JITLAMP_RULE_SAVED         ? cfa
                        : rule.kind == JITLAMP_RULE_SAVED_AT_SP ? now->values[RSP]
                        : rule.kind == JITLAMP_RULE_SAVED_AT_FP ? now->values[JITLAMP_X86_64_RBP]
                                                                : 0;
        uint64_t value = base ? peek(base + (uint64_t)(int64_t)rule.value, 8)
                         : rule.kind == JITLAMP_RULE_IN_REGISTER ? now->values[rule.value]
                                                                 : now->values[reg];
        bool is_known = rule.kind != JITLAMP_RULE_UNKNOWN,
             is_true = value == run_state.at_entry.values[reg];
        tally->frame_checks += is_known;
        tally->wrong_frames += is_known && !is_true;
        is_whole &= is_known && is_true;
    }
    tally->whole_frames += is_whole;
    return cfa;
}

static const jitlamp_location *location_of(size_t variable, uint32_t offset)
{
    const jitlamp_location *all = run_state.subject->details->locations;
    size_t low = run_state.firsts[variable], end = run_state.firsts[variable + 1];
    for (size_t high = end; low < high;) {
        size_t middle = (low + high) / 2;
        if (all[middle].end <= offset)
            low = middle + 1;
        else
            high = middle;
    }
    return low < end && all[low].start <= offset ? &all[low] : NULL;
}

static void check_step(const registers *now, uint32_t offset)
{
    const subject *subject = run_state.subject;
    uint64_t cfa = check_frame(now, offset);
    run_state.tally->steps++;
    for (size_t variable = 0; variable < subject->variable_count; variable++) {
        const jitlamp_location *location = location_of(variable, offset);
        if (!location)
            continue;
        size_t size = subject->variable_sizes[variable];
        uint64_t base = location->kind == JITLAMP_LOCATION_FRAME ? cfa : now->values[location->reg];
        uint64_t value = location->kind == JITLAMP_LOCATION_REGISTER   ? base
                         : location->kind == JITLAMP_LOCATION_CONSTANT ? (uint64_t)location->value
                         : base ? peek(base + (uint64_t)location->value, size)
                                : ~run_state.truths[variable];
        run_state.tally->value_checks++;
        run_state.tally->wrong_values +=
            (value ^ run_state.truths[variable]) << (64 - 8 * size) != 0;
    }
}

static void play_script(uint32_t offset)
{
    const subject *subject = run_state.subject;
    for (size_t first = run_state.played; run_state.played < subject->script_length;
         run_state.played++) {
        const scripted *next = &subject->script[run_state.played];
        if (next->offset != offset || (next->follows_jump && run_state.played > first))
            return;
        run_state.truths[next->variable] = next->value;
    }
}

void verify_dump_cores(unsigned long period)
{
    core_period = period;
}

/* A child dies as it returns from the handler, so its core has no trace of the verifier. */
static void dump_core_by_chance(mcontext_t *machine)
{
    static unsigned short seed[3] = {1, 2, 3};
    if (!core_period || (unsigned long)nrand48(seed) % core_period)
        return;
    pid_t child = fork();
    if (child) {
        if (child < 0 || waitpid(child, NULL, 0) < 0)
            abort();
        return;
    }
    char name[80];
    snprintf(name, sizeof name, "stop-%" PRIu64 "-%llx-%" PRIx64, run_state.tally->steps,
             (unsigned long long)machine->gregs[REG_RIP],
             run_state.at_entry.values[RETURN_ADDRESS]);
    if (mkdir(name, S_IRWXU) || chdir(name))
        _exit(1);
    sigset_t fatal;
    sigemptyset(&fatal);
    sigaddset(&fatal, SIGABRT);
    sigprocmask(SIG_BLOCK, &fatal, NULL);
    raise(SIGABRT);
    machine->gregs[REG_EFL] &= ~TRAP_FLAG;
}

static void on_step(int signal, siginfo_t *info, void *context)
{
    (void)signal, (void)info;
    mcontext_t *machine = &((ucontext_t *)context)->uc_mcontext;
    const subject *subject = run_state.subject;
    machine->gregs[REG_EFL] =
        (machine->gregs[REG_EFL] & ~TRAP_FLAG) | (run_state.is_done ? 0 : TRAP_FLAG);
    registers now = read_registers(machine);
    uint64_t offset = now.values[RETURN_ADDRESS] - subject->range.start;
    if (!offset) {
        run_state.at_entry = now;
        run_state.at_entry.values[RETURN_ADDRESS] = peek(now.values[RSP], 8);
    }
    if (offset < subject->range.length) {
        play_script((uint32_t)offset);
        check_step(&now, (uint32_t)offset);
        dump_core_by_chance(machine);
    } else if (peek(now.values[RETURN_ADDRESS], 1) == RET) {
        /* A callee is about to return, and has done its worst: this is the caller's frame as a
         * debugger would see it. */
        offset = peek(now.values[RSP], 8) - 1 - subject->range.start;
        now.values[RSP] += 8;
        if (offset < subject->range.length)
            check_step(&now, (uint32_t)offset);
    }
}

static void expand_details(const subject *subject)
{
    const jitlamp_details *details = subject->details;
    frame *frames = run_state.frames;
    frames[0].cfa = (jitlamp_frame_rule){0, JITLAMP_RULE_CFA, RSP, 8};
    frames[0].saved[RETURN_ADDRESS] =
        (jitlamp_frame_rule){0, JITLAMP_RULE_SAVED, RETURN_ADDRESS, -8};
    for (uint32_t offset = 0, done = 0; offset < subject->range.length; offset++) {
        for (; done < details->rule_count && details->rules[done].offset == offset; done++) {
            jitlamp_frame_rule rule = details->rules[done];
            frame *next = &frames[done + 1];
            *next = frames[done];
            if (rule.kind == JITLAMP_RULE_CFA)
                next->indirection = (jitlamp_frame_rule){0};
            *(rule.kind == JITLAMP_RULE_CFA            ? &next->cfa
              : rule.kind == JITLAMP_RULE_CFA_INDIRECT ? &next->indirection
                                                       : &next->saved[rule.reg]) = rule;
        }
        run_state.frame_at[offset] = done;
    }
    for (size_t variable = 0, at = 0; variable <= subject->variable_count; variable++) {
        while (at < details->location_count && details->locations[at].variable < variable)
            at++;
        run_state.firsts[variable] = at;
    }
}

void verify(const subject *subject, void (*run)(void *context), void *context, tally *tally)
{
    memset((void *)&run_state, 0, sizeof run_state);
    run_state.subject = subject;
    run_state.tally = tally;
    run_state.truths = calloc(subject->variable_count + 1, sizeof(uint64_t));
    run_state.firsts = calloc(subject->variable_count + 1, sizeof(size_t));
    run_state.frames = calloc(subject->details->rule_count + 1, sizeof(frame));
    run_state.frame_at = calloc(subject->range.length, sizeof(uint32_t));
    if (!run_state.truths || !run_state.firsts || !run_state.frames || !run_state.frame_at)
        abort();
    expand_details(subject);
    sigaction(SIGTRAP, &(struct sigaction){.sa_sigaction = on_step, .sa_flags = SA_SIGINFO}, NULL);
    raise(SIGTRAP);
    run(context);
    run_state.is_done = true;
    tally->unplayed += subject->script_length - run_state.played;
    free(run_state.truths);
    free(run_state.firsts);
    free(run_state.frames);
    free(run_state.frame_at);
}

void tally_print(const tally *tally)
{
    printf("{\"steps\": %" PRIu64 ", \"whole_frames\": %" PRIu64 ", \"frame_checks\": %" PRIu64
           ", \"value_checks\": %" PRIu64 ", \"wrong_frames\": %" PRIu64
           ", \"wrong_values\": %" PRIu64 ", \"unplayed\": %" PRIu64,
           tally->steps, tally->whole_frames, tally->frame_checks, tally->value_checks,
           tally->wrong_frames, tally->wrong_values, tally->unplayed);
}
