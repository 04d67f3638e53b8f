#include "runtime/trace/stack.h"

#include "runtime/trace/tracer.h"

#include <fcntl.h>
#include <pthread.h>
#include <sys/auxv.h>
#include <sys/resource.h>
#include <unistd.h>

typedef struct stack_mapping {
    uintptr_t start;
    uintptr_t end;
    bool is_guard;        /* it cannot be read */
    bool is_guarded;      /* a guard lies directly below */
    uintptr_t end_before; /* of the one below it */
} stack_mapping;

/* pthread_getattr_np would do, but it allocates. Each line begins "start-end rwxp ". */
static bool find_mapping(int maps, uintptr_t address, stack_mapping *found)
{
    static char bytes[4096];
    uintptr_t numbers[2] = {0, 0};
    size_t field = 0;
    bool is_readable = false;
    for (ssize_t count; (count = read(maps, bytes, sizeof bytes)) > 0;) {
        for (const char *at = bytes; at < bytes + count; at++) {
            if (*at == '\n') {
                *found = (stack_mapping){numbers[0], numbers[1], !is_readable,
                                         found->is_guard && found->end == numbers[0], found->end};
                is_readable = false;
                if (address < found->end)
                    return address >= found->start;
                numbers[0] = numbers[1] = field = 0;
            } else if (*at == '-' || *at == ' ') {
                field++;
            } else if (field == 2) {
                is_readable |= *at == 'r';
            } else if (field < 2) {
                numbers[field] = numbers[field] << 4 | (*at <= '9' ? *at - '0' : *at - 'a' + 10);
            }
        }
    }
    return false;
}

void stack_find(stack_extent *stack)
{
    if (stack->was_sought || !output_lock())
        return;
    /* The kernel puts the first at the top of the first thread's stack, and libc the second at the
     * top of any other's. */
    bool is_first = gettid() == getpid();
    uintptr_t top = is_first ? getauxval(AT_RANDOM) : (uintptr_t)pthread_self();
    int maps = open("/proc/thread-self/maps", O_RDONLY | O_CLOEXEC);
    stack_mapping mapping = {0};
    struct rlimit limit;
    /* With no guard, the mapping may have merged with others, which can be unmapped. */
    if (maps >= 0 && find_mapping(maps, top, &mapping) && (is_first || mapping.is_guarded) &&
        !getrlimit(RLIMIT_STACK, &limit)) {
        uintptr_t room = mapping.end - mapping.end_before, most = UINT64_C(1) << 30;
        most = limit.rlim_cur < most ? limit.rlim_cur : most;
        stack->low = is_first ? mapping.end - (room < most ? room : most) : mapping.start;
        stack->size = top > stack->low ? top - stack->low : 0;
    }
    stack->was_sought = true;
    if (maps >= 0)
        close(maps);
    output_unlock();
}

bool stack_is_alternate(void)
{
    stack_t now;
    return !sigaltstack(NULL, &now) && now.ss_flags & SS_ONSTACK;
}
