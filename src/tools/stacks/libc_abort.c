/* glibc keeps the message for debuggers, in a mapping that `__abort_msg` points to. It never clears
 * it, so a program that survived one abort, or its child, has an old one. The message therefore
 * counts only if glibc itself has called `abort` on this thread's stack. */
#include "tools/stacks/libc_abort.h"

#include "tools/stacks/constants.h"
#include "tools/stacks/globals.h"

/* The module, if it has. In a library, the callers have names only with debug info. */
static const module *aborting_libc(const evidence *evidence, size_t thread)
{
    const native_stack *stack = &evidence->stacks[thread];
    for (size_t at = 0; at + 1 < last_message_depth(stack); at++) {
        const native_frame *frame = &stack->frames.items[at], *caller = frame + 1;
        const module *libc = evidence_module(evidence, frame);
        const char *function = evidence_function(evidence, frame);
        if (!libc || (strcmp(function, "abort") != 0 && strcmp(function, "__GI_abort") != 0) ||
            evidence_module(evidence, caller) != libc || caller->method == UNWIND_SIGNAL)
            continue;
        if (FRAME_MATCHES(evidence, caller, "*__assert_fail*", "*__libc_message*") ||
            (libc->kind == MODULE_LIBRARY && !*evidence_function(evidence, caller)))
            return libc;
    }
    return NULL;
}

/* A second thread has replaced the message before it reaches `abort`. */
static bool is_another_aborting(const evidence *evidence, size_t thread)
{
    for (size_t other = 0; other < evidence->process->threads.count; other++) {
        const native_stack *stack = &evidence->stacks[other];
        for (size_t at = 0; other != thread && at < last_message_depth(stack); at++) {
            const char *function = evidence_function(evidence, &stack->frames.items[at]);
            if (strstr(function, "__assert_fail") || strstr(function, "__libc_message"))
                return true;
        }
        if (other != thread && aborting_libc(evidence, other))
            return true;
    }
    return false;
}

last_message libc_abort_find(const evidence *evidence, size_t thread)
{
    process *process = evidence->process;
    uint64_t pointer = global_address(aborting_libc(evidence, thread), "__abort_msg"), block;
    if (!pointer || !process_read_word(process, pointer, &block) || !block || block % SMALLEST_PAGE)
        return (last_message){0};
    /* The text follows the size of the mapping. */
    const char *text = constant_read_string(evidence->modules, block + sizeof(uint32_t));
    size_t length = text ? strlen(text) : 0;
    while (length && text[length - 1] == '\n')
        length--;
    if (!length)
        return (last_message){0};
    return (last_message){.kind = MESSAGE_LIBC,
                          .is_thread_unknown = is_another_aborting(evidence, thread),
                          .text = process_format(process, "%.*s", (int)length, text)};
}
