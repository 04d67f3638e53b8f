/* C code between two frames of a language. */
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

typedef void callback(void);

void announce_and_wait(void);
void call_back(callback *function);
void call_back_in_thread(callback *function);
void store(int *pointer);

void announce_and_wait(void)
{
    char byte;
    if (write(STDOUT_FILENO, "ready\n", 6) != 6 || read(STDIN_FILENO, &byte, 1) < 0)
        abort();
}

void call_back(callback *function)
{
    function();
}

static void *run_thread(void *function)
{
    call_back((callback *)function);
    return NULL;
}

void call_back_in_thread(callback *function)
{
    pthread_t thread;
    if (pthread_create(&thread, NULL, run_thread, (void *)function) || pthread_join(thread, NULL))
        abort();
}

void store(int *pointer)
{
    *pointer = 1;
}
