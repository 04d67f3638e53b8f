/* Generated functions that come, move, run and go. Function N is "fN", makes its call on line N + 1
 * of soak.src, has a variable `serial` that is N, and has a frame and a spin count that follow from
 * N. So any one answer about it can be checked against the others. */
#include "listeners/generated.h"
#include "soak.h"

#include <jitlamp/aot.h>
#include <jitlamp/derive.h>
#include <jitlamp/trace.h>

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    SLOTS = 600, /* each worker has every fourth */
    CODE_BYTES = 42,
    CALL_OFFSET = 24,
    RETURN_OFFSET = 33,
    LONGEST_CHAIN = 3
};

pthread_rwlock_t unwinding = PTHREAD_RWLOCK_INITIALIZER;

/* The truth, which in_gdb.py reads too. The high half of a slot's state is its function, or 0. The
 * low half counts changes, and is odd during one. */
static _Atomic uint64_t slot_states[SLOTS];
static uint8_t *volatile slot_code;

static _Atomic uint32_t last_serial;
static _Thread_local struct {
    size_t length;
    unsigned slots[LONGEST_CHAIN];
} running;

static uint8_t *code_of(unsigned slot)
{
    return slot_code + (size_t)slot * GENERATED_BYTES;
}

static uint32_t serial_in(unsigned slot)
{
    return (uint32_t)(slot_states[slot] >> 32);
}

static void settle(unsigned slot, uint32_t serial)
{
    slot_states[slot] = (uint64_t)serial << 32 | (uint32_t)(slot_states[slot] + 1);
}

static unsigned pick_own_slot(worker *worker)
{
    return pick(worker, SLOTS / WORKERS) * WORKERS + worker->number;
}

static void configure(uint64_t flags)
{
    jitlamp_error error;
    jitlamp_jit_options options = {sizeof options, flags, NULL, ~(uint64_t)JITLAMP_JIT_PERF_MAP};
    disk_allowed(jitlamp_jit_configure(&options, &error), &error);
}

void functions_begin(void)
{
    jitlamp_error error;
    slot_code = generated_map((size_t)SLOTS * GENERATED_BYTES);
    generated_configure(JITLAMP_JIT_UNWINDER | JITLAMP_JIT_PERF_MAP | JITLAMP_JIT_PERF_DUMP);
    must(jitlamp_jit_connect_trace(&error), &error);
}

void functions_end(void)
{
    for (unsigned slot = 0; slot < SLOTS; slot++)
        REQUIRE(jitlamp_jit_lookup((uintptr_t)code_of(slot), NULL, NULL) == !!serial_in(slot));
    jitlamp_jit_clear();
    generated_configure(0);
}

/* Adds to `aot`, or if that is NULL to the registry. Half get their frames first, so that their
 * deferred work stays undone although the unwinder is on. */
static jitlamp_status define(uint8_t *code, uint32_t serial, jitlamp_aot *aot, jitlamp_error *error)
{
    char name[16];
    snprintf(name, sizeof name, "f%u", serial);
    generated_write(&(generated){name, code, serial % 13, 1 + serial % 251, false});
    jitlamp_range range = {(uintptr_t)code, CODE_BYTES};
    jitlamp_binding binding = {0, 0, JITLAMP_BIND_CONSTANT, 0, serial, false};
    jitlamp_machine_code machine = {.size = sizeof machine,
                                    .ranges = &range,
                                    .range_count = 1,
                                    .variable_count = 1,
                                    .bindings = &binding,
                                    .binding_count = 1};
    jitlamp_function function = {
        .size = sizeof function,
        .name = name,
        .ranges = &range,
        .range_count = 1,
        .file = "/soak.src",
        .line = serial,
        .lines = &(jitlamp_line){CALL_OFFSET, serial + 1, 0, NULL},
        .line_count = 1,
        .types = &(jitlamp_type){.kind = JITLAMP_TYPE_SIGNED, .name = "int", .byte_size = 8},
        .type_count = 1,
        .variables = &(jitlamp_variable){.name = "serial", .type = 1},
        .variable_count = 1};
    jitlamp_derived *derived = NULL;
    if (serial % 2) {
        must(jitlamp_derive(&machine, &derived, error), error);
        function.frame = JITLAMP_FRAME_RULES;
        function.rules = derived->details->rules;
        function.rule_count = derived->details->rule_count;
    }
    must(jitlamp_derive_later(&machine, &function.deferred, error), error);
    jitlamp_status status =
        aot ? jitlamp_aot_add(aot, &function, NULL, error) : jitlamp_jit_add(&function, error);
    if (status)
        function.deferred->release(function.deferred);
    jitlamp_derived_destroy(derived);
    return status;
}

void functions_change(worker *worker)
{
    jitlamp_error error;
    unsigned slot = pick_own_slot(worker), other = pick_own_slot(worker);
    uint32_t serial = serial_in(slot);
    slot_states[slot]++;
    if (!serial) {
        serial = ++last_serial;
        must(define(code_of(slot), serial, NULL, &error), &error);
        settle(slot, serial);
        return;
    }
    if (serial_in(other)) {
        must(jitlamp_jit_remove((uintptr_t)code_of(slot), &error), &error);
    } else {
        slot_states[other]++;
        jitlamp_range to = {(uintptr_t)memcpy(code_of(other), code_of(slot), CODE_BYTES),
                            CODE_BYTES};
        must(jitlamp_jit_move((uintptr_t)code_of(slot), &to, 1, &error), &error);
        settle(other, serial);
    }
    memset(code_of(slot), 0xf4, CODE_BYTES); /* hlt */
    settle(slot, 0);
}

static void read_serial(void *serial, const jitlamp_place *place)
{
    uint32_t number = 0;
    for (size_t at = 1; at < place->name_length; at++)
        number = 10 * number + (uint32_t)(place->name[at] - '0');
    REQUIRE(*place->name == 'f' && !strcmp(place->file, "/soak.src"));
    REQUIRE(place->line == number + (place->offset >= CALL_OFFSET));
    *(uint32_t *)serial = number;
}

void functions_look_up(worker *worker)
{
    for (int turn = 0; turn < 20; turn++) {
        unsigned slot = pick(worker, SLOTS), offset = pick(worker, GENERATED_BYTES);
        uint64_t before = slot_states[slot];
        uint32_t found = 0;
        jitlamp_jit_lookup((uintptr_t)code_of(slot) + offset, read_serial, &found);
        REQUIRE(before % 2 || slot_states[slot] != before ||
                found == (offset < CODE_BYTES ? before >> 32 : 0));
    }
}

__attribute__((noinline)) static void end_of_chain(__attribute__((unused)) const chain_link *rest)
{
    uint32_t serial = serial_in(running.slots[running.length - 1]);
    JITLAMP_EVENT(soak, ran, "%u in %pB", serial, __builtin_return_address(0));
    JITLAMP_EVENT(soak, stacked, "%u", serial);
    uintptr_t stack[LONGEST_CHAIN + 2];
    pthread_rwlock_rdlock(&unwinding);
    REQUIRE(jitlamp_jit_backtrace(stack, COUNT_OF(stack)) >= running.length + 2);
    pthread_rwlock_unlock(&unwinding);
    for (size_t at = 0; at < running.length; at++)
        REQUIRE(stack[running.length - at] ==
                (uintptr_t)code_of(running.slots[at]) + RETURN_OFFSET);
}

void functions_run(worker *worker)
{
    chain_link chain[LONGEST_CHAIN + 1];
    running.length = 0;
    for (int try = 0; try < LONGEST_CHAIN; try++) {
        unsigned slot = running.slots[running.length] = pick_own_slot(worker);
        if (serial_in(slot))
            chain[running.length++].call = (void (*)(const chain_link *))code_of(slot);
    }
    chain[running.length].call = end_of_chain;
    if (running.length)
        chain_run(chain);
    running.length = 0;
}

void functions_flush(worker *worker)
{
    jitlamp_error error;
    disk_allowed(jitlamp_jit_flush(JITLAMP_FLUSH_NEW, &error), &error);
    configure(pick(worker, 8) ? JITLAMP_JIT_PERF_MAP : 0);
}

/* The functions count down to f1, so a file that lacks any shows it. */
void functions_write_object(worker *worker)
{
    char path[32];
    snprintf(path, sizeof path, "%u.o", worker->number);
    jitlamp_aot_options options = {.size = sizeof options,
                                   .kind = JITLAMP_AOT_OBJECT,
                                   .descriptor = open(path, O_RDWR | O_CREAT, 0600)};
    jitlamp_aot *aot;
    jitlamp_error error;
    must(jitlamp_aot_create(&options, &aot, &error), &error);
    jitlamp_status status = JITLAMP_OK;
    uint8_t code[GENERATED_BYTES];
    for (uint32_t serial = 1 + pick(worker, 500 >> pick(worker, 6)); serial && !status; serial--)
        status = define(code, serial, aot, &error);
    disk_allowed(status ? status : jitlamp_aot_finish(aot, &error), &error);
    jitlamp_aot_destroy(aot);
    close(options.descriptor);
}
