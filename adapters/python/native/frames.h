/* The variables of frames and closures. No frame object is made, and no dict of locals. */
#ifndef JITLAMP_PYTHON_FRAMES_H
#define JITLAMP_PYTHON_FRAMES_H

#include "walk.h"

/* For a frame that a thread owns. */
void frames_refer_from_running(walk *walk, _PyInterpreterFrame *frame);
void frames_refer_from_object(walk *walk, PyFrameObject *object);
void frames_refer_from_generator(walk *walk, PyGenObject *generator);
void frames_refer_from_closure(walk *walk, const PyFunctionObject *function);

#endif
