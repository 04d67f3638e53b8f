/* Each thread is a root, with its name, its frames and its thread-local data. */
#ifndef JITLAMP_PYTHON_THREADS_H
#define JITLAMP_PYTHON_THREADS_H

#include "walk.h"

typedef struct thread thread;

/* Lists them in `walk->threads`. Comes first, since it may let other threads run. The status is
 * JITLAMP_ERROR_BUSY if the interpreter's list of threads stays locked. */
jitlamp_status threads_find(walk *walk);

/* Gives each thread its part of a `threading.local`. */
void threads_note_local(walk *walk, PyObject *local, const shape *shape);

void threads_describe(walk *walk, const thread *thread);
void threads_release(list *threads);

#endif
