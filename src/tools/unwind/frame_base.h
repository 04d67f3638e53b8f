/* Of a thread that was read without a stop, the kernel gives the stack pointer and no frame
 * pointer. The table of a function that keeps one counts from it, and so would end the stack. But
 * most such functions have a frame of a fixed size, which their instructions tell. The frame
 * pointer then follows from the stack pointer. */
#ifndef JITLAMP_TOOLS_UNWIND_FRAME_BASE_H
#define JITLAMP_TOOLS_UNWIND_FRAME_BASE_H

#include "tools/unwind/unwinder.h"

/* Sets the register from which the rules at `address` count, if it is unknown and can be proved.
 * Returns whether it did. */
bool frame_base_recover(unwinder *unwinder, const code_rules *code, uint64_t address,
                        registers *registers);

#endif
