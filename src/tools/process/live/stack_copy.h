/* Copying the stack of a thread that is holding still. Nothing can be unwound in that time, so the
 * end of the stack, and any other stack that its frames lead to, are found from cheaper signs. */
#ifndef JITLAMP_TOOLS_PROCESS_LIVE_STACK_COPY_H
#define JITLAMP_TOOLS_PROCESS_LIVE_STACK_COPY_H

#include "tools/process/live/held_pages.h"

enum {
    MOST_PIECES = MOST_STACK_COPIES + 3 /* Go has three records for a thread */
};

/* Begin with `process`, `main_stack`, `is_go` and `held.reader` set, and use it for one thread
 * after another. */
typedef struct stack_copy {
    const process *process; /* for its regions */
    uint64_t main_stack;    /* an address near the top of the first thread's stack */
    bool is_go;

    /* The first begins at the stack pointer. Only a pointer suggests that another is the thread's.
     */
    address_range pieces[MOST_PIECES];
    size_t count;
    size_t stack_count; /* the pieces after these are Go's records */
    uint64_t system_g;  /* the address of one of those, or 0 if there are none */
    uint8_t *bytes;     /* of one piece after another */
    size_t size;
    size_t capacity;
    size_t populated;
    held_pages held;
} stack_copy;

/* The address of the thread's list of robust mutexes, which the C library keeps in its descriptor
 * of the thread. 0 if it has none. */
uint64_t stack_copy_find_descriptor(task task);

/* Before a stop, if the stack pointer is known: faulting in the room takes longer than the copy. */
void stack_copy_prepare(stack_copy *copy, task task, uint64_t stack_pointer, uint64_t descriptor);

/* Before a stop of a thread that is taken again and again, with the stack of its last copy. Much of
 * a copy's time goes to cache misses, in page tables and in the kernel's own code. So this reads
 * that stack and the expected pages while the thread still runs, and keeps none of it. */
void stack_copy_warm_up(stack_copy *copy, task task, address_range stack);

/* `descriptor` is that address. A lack of memory shortens the copy. */
void stack_copy_take(stack_copy *copy, task task, const registers *registers, uint64_t descriptor);

/* Last of all, lets the reader of `held` follow the thread into other memory. */
void stack_copy_hold_pages(stack_copy *copy, task task, thread thread);

/* Adds as much of a range as can be read, as one more piece. False if that is nothing. */
bool stack_copy_append(stack_copy *copy, task task, uint64_t start, uint64_t end);

/* Leaves it with no pieces. */
void stack_copy_clear(stack_copy *copy);

void stack_copy_release(stack_copy *copy);

#endif
