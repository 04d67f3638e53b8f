#include "frames.h"

static PyObject *variable_name(const PyCodeObject *code, Py_ssize_t at)
{
    return PyTuple_GET_ITEM(code->co_localsplusnames, at);
}

/* The stack of a running frame may have entries that a call has already taken over. What is only
 * there is found by its reference count, as held from C. */
static Py_ssize_t count_slots(_PyInterpreterFrame *frame, const PyCodeObject *code, bool is_running)
{
    Py_ssize_t height = frame_height(frame);
    if (height < 0 || (is_running && height > code->co_nlocalsplus))
        return code->co_nlocalsplus;
    return height;
}

static void refer_to_slots(walk *walk, _PyInterpreterFrame *frame, bool is_running)
{
    const PyCodeObject *code = frame_code(frame);
    for (Py_ssize_t at = 0, count = code ? count_slots(frame, code, is_running) : 0; at < count;
         at++) {
        bool is_borrowed;
        PyObject *target = frame_slot(frame, at, &is_borrowed);
        if (!walk->writer)
            refer_in_ledger(walk, target, !is_borrowed);
        else if (at < code->co_nlocalsplus)
            refer_by_name(walk, JITLAMP_HEAP_VARIABLE, variable_name(code, at), target);
        else
            refer_internally(walk, "stack", target);
    }
}

static void refer_from_frame(walk *walk, _PyInterpreterFrame *frame, bool is_running)
{
    refer_to_slots(walk, frame, is_running);
    refer_internally(walk, "locals", frame->f_locals);
    refer_internally(walk, "function", frame_function(frame));
    refer_internally(walk, "code", frame_code(frame));
    refer_internally(walk, "frame", frame->frame_obj);
}

void frames_refer_from_running(walk *walk, _PyInterpreterFrame *frame)
{
    refer_from_frame(walk, frame, true);
}

void frames_refer_from_object(walk *walk, PyFrameObject *object)
{
    if (owned_code(object))
        refer_from_frame(walk, object->f_frame, false);
}

void frames_refer_from_generator(walk *walk, PyGenObject *generator)
{
    if (generator->gi_frame_state < FRAME_CLEARED)
        refer_from_frame(walk, generator_frame(generator),
                         generator->gi_frame_state == FRAME_EXECUTING);
    else
        refer_internally(walk, "code", generator_code(generator));
    if (PyAsyncGen_CheckExact(generator)) /* a plain one leaves this field unset */
        refer_internally(walk, "finalizer", generator->gi_origin_or_finalizer);
}

/* These edges only give names. The tuple `__closure__` has the references. */
void frames_refer_from_closure(walk *walk, const PyFunctionObject *function)
{
    const PyCodeObject *code = (PyCodeObject *)function->func_code;
    PyObject *cells = function->func_closure;
    if (!walk->writer || !code || !cells || PyTuple_GET_SIZE(cells) != code->co_nfreevars)
        return;
    for (int at = 0; at < code->co_nfreevars; at++)
        refer_by_name(walk, JITLAMP_HEAP_VARIABLE,
                      variable_name(code, code->co_nlocalsplus - code->co_nfreevars + at),
                      PyTuple_GET_ITEM(cells, at));
}
