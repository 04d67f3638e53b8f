#include "tools/stacks/thread_stack.h"

#include "tools/process/live/live.h"

/* A running thread changes its stack, so a frame is kept only if its return address was copied
 * while the thread held still. */
static void keep_copied_frames(const thread *thread, native_stack *stack, language_stack *language)
{
    for (size_t at = 1; at < stack->frames.count; at++) {
        const native_frame *callee = &stack->frames.items[at - 1];
        uint64_t top = stack->frames.items[at].stack_pointer;
        if (top && top != callee->stack_pointer &&
            !thread_has_copy_of(thread, callee->method == UNWIND_SIGNAL ? callee->stack_pointer
                                                                        : top - sizeof top)) {
            stack->frames.count = at;
            while (language->frames.count &&
                   language->frames.items[language->frames.count - 1].native >= at)
                language->frames.count--;
            stack->stop =
                "the rest was not copied while the thread held still, and may have changed; "
                "`gcore` and then `jitlamp crash` give it";
        }
    }
}

static void mark_replaced_frames(native_stack *native, const language_stack *language)
{
    for (size_t at = 0; at < language->frames.count; at++) {
        const language_frame *frame = &language->frames.items[at];
        if (frame->flags & LANGUAGE_FRAME_IS_NATIVE && frame->native < native->frames.count)
            native->frames.items[frame->native].is_replaced = true;
    }
}

void thread_stack_walk(languages *languages, unwinder *unwinder, const thread *thread,
                       native_stack *native, language_stack *language)
{
    process *process = unwinder->process;
    process->point_of_view = thread;
    languages_walk_thread(languages, unwinder, thread,
                          process->is_live ? live_system_g(process, thread) : 0, native, language);
    process->point_of_view = NULL;
    if (process->is_live)
        keep_copied_frames(thread, native, language);
    mark_replaced_frames(native, language);
}

void thread_stack_warn_unnamed(generated *generated, const native_stack *stack, size_t frame)
{
    const module *caller = NULL;
    for (size_t at = frame + 1; !generated->has_unnamed_code && !caller && at < stack->frames.count;
         at++)
        caller =
            modules_find(generated->modules, native_frame_address(&stack->frames.items[at])).module;
    generated_warn_unnamed(generated, native_frame_address(&stack->frames.items[frame]), caller);
}
