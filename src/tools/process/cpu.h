/* What unwinding needs to know of a CPU. Registers have DWARF's numbers. */
#ifndef JITLAMP_TOOLS_PROCESS_CPU_H
#define JITLAMP_TOOLS_PROCESS_CPU_H

#include "format/calls.h"
#include "tools/system/cursor.h"

#include <jitlamp/code.h>

enum {
    MOST_REGISTERS = 32,
    LONGEST_SIGNAL_CONTEXT = 33 * 8 /* the bytes that read_context takes */
};

typedef struct registers {
    uint64_t pc;
    uint64_t known; /* a bit for each */
    uint64_t values[MOST_REGISTERS];
} registers;

static inline bool registers_get(const registers *registers, uint64_t number, uint64_t *value)
{
    bool is_known = number < MOST_REGISTERS && registers->known >> number & 1;
    *value = is_known ? registers->values[number] : 0;
    return is_known;
}

static inline void registers_set(registers *registers, unsigned number, uint64_t value)
{
    registers->values[number] = value;
    registers->known |= (uint64_t)1 << number;
}

/* The system call that a thread is in. */
typedef struct system_call {
    bool is_known; /* false too for a thread that is in none */
    uint64_t number;
    uint64_t arguments[6];
} system_call;

/* What the kernel's elf_gregset_t holds of a thread. */
typedef struct saved_thread {
    registers registers;
    system_call call;
    uint64_t thread_pointer; /* 0 on a CPU that keeps it apart from the others */
} saved_thread;

/* The part of a siginfo_t that a report shows. */
typedef struct signal_info {
    int32_t number; /* 0 for none */
    int32_t error;
    int32_t code;
    int32_t padding;
    uint64_t address; /* or, from kill, the sender in the low half */
} signal_info;

typedef struct cpu {
    uint16_t machine;
    unsigned register_count;
    unsigned stack_pointer;
    unsigned frame_pointer;
    unsigned return_address;
    unsigned pushed_by_call; /* bytes; 0 where a register takes the return address */
    uint64_t preserved;      /* a bit for each register that a callee must restore */
    /* A frame pointer tells where the caller's stack pointer was. */
    bool frame_record_is_on_top;

    saved_thread (*read_thread)(cursor *saved);
    /* Whether the bytes before an address end with a call. */
    bool (*ends_with_call)(const uint8_t bytes[LONGEST_CALL]);

    /* The code that a signal handler returns to, and what lies at the stack pointer there. */
    const char *signal_return;
    size_t signal_return_bytes;
    struct {
        unsigned info;
        unsigned context;
        unsigned fault_address;
    } signal_frame;
    registers (*read_context)(cursor *saved);
} cpu;

extern const cpu cpu_x86_64, cpu_aarch64;

#endif
