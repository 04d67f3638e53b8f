/* A server that repeats no call, so that an EINTR or a short count ends it. A request is a line of
 * 8 bytes with a number, and its answer is so many bytes of one letter. It prints its port. */
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <unistd.h>

enum {
    REQUEST_BYTES = 8,
    LONGEST_ANSWER = 1 << 20,
    WORKERS = 3
};

static int poller;

static void require(bool holds, const char *what)
{
    if (holds)
        return;
    dprintf(1, "%s failed (%m)\n", what);
    _exit(1);
}

static void watch(int operation, int connection)
{
    struct epoll_event event = {EPOLLIN | EPOLLONESHOT, {.fd = connection}};
    require(!epoll_ctl(poller, operation, connection, &event), "epoll_ctl");
}

static void serve(int connection)
{
    static _Thread_local char answer[LONGEST_ANSWER];
    char request[REQUEST_BYTES + 1] = "";
    ssize_t count = recv(connection, request, REQUEST_BYTES, MSG_WAITALL);
    require(!count || count == REQUEST_BYTES, "recv");
    if (!count) {
        close(connection);
        return;
    }
    size_t size = strtoul(request, NULL, 10) % LONGEST_ANSWER;
    memset(answer, (int)('a' + size % 26), size);
    require(write(connection, answer, size) == (ssize_t)size, "write");
    watch(EPOLL_CTL_MOD, connection);
}

static void *work(void *context)
{
    for (struct epoll_event event;; serve(event.data.fd))
        require(epoll_wait(poller, &event, 1, -1) == 1, "epoll_wait");
    return context;
}

static void *admit(void *listener)
{
    for (;;) {
        int connection = accept(*(int *)listener, NULL, NULL);
        require(connection >= 0, "accept");
        watch(EPOLL_CTL_ADD, connection);
    }
    return NULL;
}

int main(void)
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    socklen_t size = sizeof address;
    int listener = socket(AF_INET, SOCK_STREAM, 0);
    require(listener >= 0, "socket");
    /* A connection inherits these. With a timeout, the kernel restarts no call on it. */
    struct timeval limit = {.tv_sec = 100000};
    setsockopt(listener, SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof limit);
    setsockopt(listener, SOL_SOCKET, SO_SNDTIMEO, &limit, sizeof limit);
    setsockopt(listener, SOL_SOCKET, SO_SNDBUF, &(int){128 << 10}, sizeof(int));
    setsockopt(listener, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    require(!bind(listener, (void *)&address, size) && !listen(listener, 64) &&
                !getsockname(listener, (void *)&address, &size),
            "listen");
    poller = epoll_create1(0);
    pthread_t thread;
    for (int at = 0; at <= WORKERS; at++)
        pthread_create(&thread, NULL, at ? work : admit, &listener);
    dprintf(1, "ready %d\n", ntohs(address.sin_port));
    _exit(getchar() != EOF);
}
