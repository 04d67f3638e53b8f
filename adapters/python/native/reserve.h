/* Room for a snapshot after a MemoryError.
 *
 * A process gets that error at a limit on its address space or its data, and the snapshot would
 * fail at the same limit. So some address space is set aside from the start. It is never touched,
 * and takes no resident memory. */
#ifndef JITLAMP_PYTHON_RESERVE_H
#define JITLAMP_PYTHON_RESERVE_H

/* Once, with the GIL, before the program starts. */
void reserve_begin(void);

/* A snapshot goes between these two, which need the GIL. The first gives up the reserve, and raises
 * the soft limits to the hard ones. The second undoes that as far as there is room. */
void reserve_open(void);
void reserve_close(void);

#endif
