/* Hosts with coroutines. Each span gives its coroutine's number as its argument and as its result.
 *
 * Usage: coroutines SCENE [STACK_BYTES] */
#include <jitlamp/trace.h>

#include <pthread.h>
#include <setjmp.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <ucontext.h>
#include <unistd.h>

#define OUT_OF_LINE __attribute__((noinline))

enum {
    TASKS = 50,
    REQUESTS = 20, /* of each task; each has two spans */
    STACK_BYTES = 64 << 10
};

typedef struct task {
    ucontext_t context;
    ucontext_t *scheduler;
    char *saved_stack; /* if it shares one */
    bool is_done;
    bool is_running;
} task;

static task tasks[TASKS];
static size_t stack_bytes = STACK_BYTES;
static char *shared_stack;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static unsigned seed = 1, done_count;
static jitlamp_site *generated_site;
static bool has_tokens;

static void yield(int id)
{
    swapcontext(&tasks[id].context, tasks[id].scheduler);
}

OUT_OF_LINE static int query(int id)
{
    JITLAMP_SPAN(web, query, "%d", id);
    yield(id);
    JITLAMP_EVENT(web, row, "%d", id);
    return JITLAMP_RESULT(query, id);
}

OUT_OF_LINE static int request(int id)
{
    JITLAMP_SPAN(web, request, "%d", id);
    yield(id);
    query(id);
    yield(id);
    return JITLAMP_RESULT(request, id);
}

/* As generated code would. */
OUT_OF_LINE static void generated_request(int id)
{
    uint64_t word = (uint64_t)id, token = 0;
    const char *frame = (char *)__builtin_frame_address(0) + sizeof(void *);
    if (has_tokens)
        token = jitlamp_trace_enter(generated_site, &word, frame);
    else
        jitlamp_trace_emit(generated_site, &word, frame);
    yield(id);
    query(id);
    if (has_tokens)
        jitlamp_trace_leave(generated_site, token, JITLAMP_RESULT_SIGNED, word);
    else
        jitlamp_trace_exit(generated_site, JITLAMP_RESULT_SIGNED, word);
    yield(id);
}

static void serve(int id)
{
    for (int turn = 0; turn < REQUESTS; turn++)
        generated_site ? generated_request(id) : (void)request(id);
    tasks[id].is_done = true;
    yield(id);
}

static void make_task(int id, void (*function)(int), char *stack)
{
    ucontext_t *context = &tasks[id].context;
    getcontext(context);
    context->uc_stack = (stack_t){.ss_sp = stack, .ss_size = stack_bytes};
    makecontext(context, (void (*)(void))function, 1, id);
    if (shared_stack)
        tasks[id].saved_stack = memcpy(malloc(stack_bytes), stack, stack_bytes);
}

OUT_OF_LINE static void resume(task *next)
{
    ucontext_t scheduler;
    next->scheduler = &scheduler;
    if (shared_stack)
        memcpy(shared_stack, next->saved_stack, stack_bytes);
    swapcontext(&scheduler, &next->context);
    next->scheduler = NULL;
    if (shared_stack)
        memcpy(next->saved_stack, shared_stack, stack_bytes);
}

/* Runs `steps` of the tasks in a random order, or all that are left. */
static void *schedule(void *steps)
{
    JITLAMP_SPAN(web, schedule, "");
    pthread_mutex_lock(&lock);
    for (uintptr_t step = 0; done_count < TASKS && (!steps || step < (uintptr_t)steps); step++) {
        task *next = &tasks[rand_r(&seed) % TASKS];
        if (next->is_done || next->is_running)
            continue;
        next->is_running = true;
        pthread_mutex_unlock(&lock);
        resume(next);
        pthread_mutex_lock(&lock);
        next->is_running = false;
        done_count += next->is_done;
    }
    pthread_mutex_unlock(&lock);
    return NULL;
}

static char *map_stacks(size_t count)
{
    return mmap(NULL, count * stack_bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1,
                0);
}

/* The stacks touch, and each lies below the one before. */
static void make_tasks(char *stacks)
{
    for (int id = 0; id < TASKS; id++)
        make_task(id, serve, shared_stack ? shared_stack : stacks + (TASKS - 1 - id) * stack_bytes);
}

static void apart(void)
{
    make_tasks(map_stacks(TASKS));
    schedule(NULL);
}

/* Threads take turns with them, and end with spans that they began still open. */
static void moving(void)
{
    make_tasks(map_stacks(TASKS));
    while (done_count < TASKS) {
        pthread_t threads[3];
        for (int at = 0; at < 3; at++)
            pthread_create(&threads[at], NULL, schedule, (void *)200);
        for (int at = 0; at < 3; at++)
            pthread_join(threads[at], NULL);
    }
}

static void generated(void)
{
    static uint8_t flag;
    jitlamp_site_info info = {sizeof info, "web", "request", .format = "%d",
                              .kind = JITLAMP_SITE_SPAN};
    if (jitlamp_trace_add_site(&info, &flag, JITLAMP_SWITCH_FLAG, &generated_site, NULL))
        abort();
    shared_stack ? apart() : moving();
}

/* They are copied in and out of one stack. */
static void sharing(void)
{
    shared_stack = map_stacks(1);
    apart();
}

static void generated_sharing(void)
{
    shared_stack = map_stacks(1);
    has_tokens = true;
    generated();
}

/* That stack is a part of the thread's own, as greenlet's is. */
static void sharing_own(void)
{
    char stack[STACK_BYTES];
    shared_stack = stack;
    apart();
    shared_stack = NULL;
}

static void within_own(void)
{
    char stacks[TASKS * STACK_BYTES];
    make_tasks(stacks);
    schedule(NULL);
}

static jmp_buf landing;

OUT_OF_LINE static void thrower(int depth)
{
    JITLAMP_SPAN(web, thrower, "%d", depth);
    longjmp(landing, 1);
}

OUT_OF_LINE static void far_thrower(void)
{
    volatile char room[9000];
    JITLAMP_SPAN(web, far, "");
    room[0] = 2;
    thrower(room[0]);
}

static void catcher(__attribute__((unused)) int id)
{
    JITLAMP_SPAN(web, catcher, "");
    if (!setjmp(landing))
        thrower(1);
    JITLAMP_EVENT(web, landed, "");
    uint64_t mark = jitlamp_trace_mark();
    if (!setjmp(landing))
        far_thrower();
    jitlamp_trace_unwind(mark);
    usleep(100000);
    if (!setjmp(landing))
        thrower(3);
}

static void catch_and_yield(int id)
{
    catcher(id);
    yield(id);
}

static void jumps(void)
{
    make_task(0, catch_and_yield, map_stacks(1));
    resume(&tasks[0]);
}

static void *catch_in_thread(void *unused)
{
    catcher(0);
    return unused;
}

/* Its stack has no guard of its own in the process's map, as no thread's has since glibc 2.42. */
static void jumps_in_thread(void)
{
    pthread_t thread;
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstack(&attributes, map_stacks(8) + stack_bytes, 6 * stack_bytes);
    pthread_create(&thread, &attributes, catch_in_thread, NULL);
    pthread_join(thread, NULL);
}

static void crash_in_task(int id)
{
    JITLAMP_SPAN(web, outer, "%d", id);
    JITLAMP_SPAN(web, inner, "%d", id);
    yield(id);
    JITLAMP_EVENT(web, doomed, "%d", id);
    abort();
}

static void crash(void)
{
    JITLAMP_SPAN(web, schedule, "");
    for (int id = 0; id < 2; id++) {
        make_task(id, crash_in_task, map_stacks(1));
        resume(&tasks[id]);
    }
    resume(&tasks[0]);
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } scenes[] = {{"apart", apart},
                  {"moving", moving},
                  {"generated", generated},
                  {"sharing", sharing},
                  {"generated_sharing", generated_sharing},
                  {"sharing_own", sharing_own},
                  {"within_own", within_own},
                  {"jumps", jumps},
                  {"jumps_in_thread", jumps_in_thread},
                  {"crash", crash}};
    if (argc < 2 || jitlamp_trace_start_from_env())
        return EXIT_FAILURE;
    if (argc > 2)
        stack_bytes = strtoul(argv[2], NULL, 10);
    for (size_t at = 0; at < sizeof scenes / sizeof *scenes; at++)
        if (!strcmp(argv[1], scenes[at].name)) {
            scenes[at].run();
            return EXIT_SUCCESS;
        }
    return EXIT_FAILURE;
}
