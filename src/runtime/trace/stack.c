/* A site may be inside malloc or under a seccomp filter, so this neither allocates nor reads
 * /proc. Nor could /proc tell: since glibc 2.42, a stack's guard is no mapping of its own. */
#include "runtime/trace/stack.h"

#include <pthread.h>
#include <signal.h>
#include <sys/auxv.h>
#include <sys/resource.h>
#include <unistd.h>

enum {
    USUAL_STACK_BYTES = 8 << 20,
    /* The kernel maps nothing this far below the first thread's stack, whatever the limit was. */
    KEPT_FREE_BYTES = 128 << 20
};

static stack_extent first_stack;

void stack_prepare(void)
{
    struct rlimit limit;
    if (first_stack.was_sought || getrlimit(RLIMIT_STACK, &limit))
        return;
    uintptr_t top = getauxval(AT_RANDOM); /* the kernel puts it above every frame */
    uintptr_t size = limit.rlim_cur == RLIM_INFINITY    ? USUAL_STACK_BYTES
                     : limit.rlim_cur < KEPT_FREE_BYTES ? limit.rlim_cur
                                                        : KEPT_FREE_BYTES;
    first_stack = (stack_extent){top - size, size, true};
}

#ifdef __GLIBC__
/* glibc's pthread_getattr_np allocates. It answers from two neighbouring words of the thread's
 * descriptor, whose offset varies: the start and the size of the block that holds the stack and, at
 * its top, the descriptor itself. No other two words there describe such a block. */
__attribute__((no_sanitize("address", "thread"))) static stack_extent stack_from_libc(void)
{
    enum {
        DESCRIPTOR_WORDS = 1760 / 8, /* every glibc's has these, and both words among them */
        MOST_BYTES_ABOVE = 16 << 20  /* on AArch64, the thread's variables lie above it */
    };
    const volatile uintptr_t *words = (const uintptr_t *)pthread_self();
    uintptr_t self = (uintptr_t)words;
    for (size_t at = 0; at + 1 < DESCRIPTOR_WORDS; at++) {
        uintptr_t low = words[at], size = words[at + 1];
        if (size < low && low < self && low + size - self - 1 < MOST_BYTES_ABOVE)
            return (stack_extent){low, self - low, true};
    }
    return first_stack;
}
#else
static stack_extent stack_from_libc(void)
{
    pthread_attr_t attributes;
    void *low;
    size_t size;
    if (gettid() == getpid() || pthread_getattr_np(pthread_self(), &attributes) ||
        pthread_attr_getstack(&attributes, &low, &size))
        return first_stack;
    return (stack_extent){(uintptr_t)low, size, true};
}
#endif

void stack_find(stack_extent *stack)
{
    if (stack->was_sought)
        return;
    *stack =
        stack_holds(&first_stack, __builtin_frame_address(0)) ? first_stack : stack_from_libc();
    stack->was_sought = true;
}

void stack_find_alternate(stack_extent *stack)
{
    stack_t now;
    if (!stack->was_sought && !sigaltstack(NULL, &now))
        *stack = (stack_extent){(uintptr_t)now.ss_sp, now.ss_size, true};
    stack->was_sought = true;
}

bool stack_is_alternate(void)
{
    stack_t now;
    return !sigaltstack(NULL, &now) && now.ss_flags & SS_ONSTACK;
}
