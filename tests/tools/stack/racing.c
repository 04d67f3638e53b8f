/* Targets that are always entering or leaving a system call, and that tolerate nothing: an EINTR, a
 * short count, a wrong byte or a lost signal ends them with status 1. Usage: stack_racing MODE...
 */
#include <errno.h>
#include <fcntl.h>
#include <netinet/in.h>
#include <pthread.h>
#include <pty.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

enum {
    BLOCK = 1 << 20,
    PART = 4000,
    PERIOD = 251,
    LONG_WAIT = 1000 /* seconds */
};

typedef struct race race;
typedef void step(race *race);

struct race {
    const char *name;
    void (*open)(int *ends);
    step *first; /* each runs over and over, in a thread of its own */
    step *second;
    int ends[2]; /* for reading and for writing */
    uint64_t sent;
    uint64_t received;
    pthread_t first_thread;
    atomic_ulong rounds[2];
};

static uint8_t pattern[BLOCK + PERIOD];
static int pattern_file;
static _Thread_local uint8_t room[BLOCK];
static atomic_bool is_ending;

static void expect(const char *what, long result, long wanted)
{
    if (result == wanted)
        return;
    printf("%s gave %ld, not %ld (%m)\n", what, result, wanted);
    fflush(stdout);
    _exit(1);
}

/* Compilers count on the kernel to keep the registers of the arguments. */
static long call(long number, long a, const void *b, long c, long d)
{
#ifdef __x86_64__
    long result = number, first = a, second = (long)b, third = c;
    register long fourth __asm__("r10") = d, fifth __asm__("r8") = 0;
    __asm__ volatile("syscall"
                     : "+a"(result), "+D"(first), "+S"(second), "+d"(third), "+r"(fourth),
                       "+r"(fifth)
                     :
                     : "rcx", "r11", "memory");
    expect("a register", first == a && second == (long)b && third == c && fourth == d, true);
    return result;
#else
    return syscall(number, a, b, c, d, 0, 0);
#endif
}

static void open_pipe(int *ends)
{
    expect("pipe", pipe(ends), 0);
}

static void open_stream(int *ends)
{
    expect("socketpair", socketpair(AF_UNIX, SOCK_STREAM, 0, ends), 0);
}

static void open_packets(int *ends)
{
    expect("socketpair", socketpair(AF_UNIX, SOCK_SEQPACKET, 0, ends), 0);
}

static void open_timed(int *ends)
{
    struct timeval limit = {.tv_sec = LONG_WAIT};
    open_stream(ends);
    setsockopt(ends[0], SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof limit);
    setsockopt(ends[1], SOL_SOCKET, SO_SNDTIMEO, &limit, sizeof limit);
}

static void open_tcp(int *ends)
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    socklen_t size = sizeof address;
    int listener = socket(AF_INET, SOCK_STREAM, 0);
    ends[1] = socket(AF_INET, SOCK_STREAM, 0);
    expect("connect",
           listener < 0 || ends[1] < 0 || bind(listener, (void *)&address, size) ||
               listen(listener, 1) || getsockname(listener, (void *)&address, &size) ||
               connect(ends[1], (void *)&address, size),
           0);
    ends[0] = accept(listener, NULL, NULL);
}

static void open_terminal(int *ends)
{
    struct termios raw = {0};
    cfmakeraw(&raw);
    expect("openpty", openpty(&ends[0], &ends[1], NULL, &raw, NULL), 0);
}

static void open_nonblocking(int *ends)
{
    open_pipe(ends);
    fcntl(ends[1], F_SETFL, O_NONBLOCK);
}

static void open_zero(int *ends)
{
    ends[0] = open("/dev/zero", O_RDONLY);
}

static void open_urandom(int *ends)
{
    ends[0] = open("/dev/urandom", O_RDONLY);
}

static void open_epoll(int *ends)
{
    ends[0] = epoll_create1(0);
    ends[1] = eventfd(0, 0);
    epoll_ctl(ends[0], EPOLL_CTL_ADD, ends[1], &(struct epoll_event){.events = EPOLLIN | EPOLLET});
}

static void open_nothing(int *ends)
{
    (void)ends;
}

static uint8_t *next_bytes(race *race, size_t count)
{
    race->sent += count;
    return pattern + (race->sent - count) % PERIOD;
}

static void split(uint8_t *bytes, struct iovec parts[4])
{
    parts[0] = (struct iovec){bytes, 7};
    parts[1] = (struct iovec){bytes + 7, BLOCK / 2 - 7};
    parts[2] = (struct iovec){NULL, 0};
    parts[3] = (struct iovec){bytes + BLOCK / 2, BLOCK / 2};
}

static void by_write(race *race)
{
    expect("write", call(SYS_write, race->ends[1], next_bytes(race, BLOCK), BLOCK, 0), BLOCK);
}

static void by_writev(race *race)
{
    struct iovec parts[4];
    split(next_bytes(race, BLOCK), parts);
    expect("writev", call(SYS_writev, race->ends[1], parts, 4, 0), BLOCK);
}

static void by_send(race *race)
{
    expect("send", call(SYS_sendto, race->ends[1], next_bytes(race, BLOCK), BLOCK, 0), BLOCK);
}

static void by_sendmsg(race *race)
{
    struct iovec parts[4];
    split(next_bytes(race, BLOCK), parts);
    struct msghdr message = {.msg_iov = parts, .msg_iovlen = 4};
    expect("sendmsg", call(SYS_sendmsg, race->ends[1], &message, 0, 0), BLOCK);
}

static void by_sendfile(race *race)
{
    off_t offset = next_bytes(race, BLOCK) - pattern, end = offset + BLOCK;
    expect("sendfile", sendfile(race->ends[1], pattern_file, &offset, BLOCK), BLOCK);
    expect("its offset", offset, end);
}

/* It asks for more than the pipe holds, so its normal count is short too. */
static void by_splice(race *race)
{
    int ends[2];
    open_pipe(ends);
    expect("F_SETPIPE_SZ", fcntl(ends[1], F_SETPIPE_SZ, BLOCK), BLOCK);
    expect("write", write(ends[1], next_bytes(race, BLOCK), BLOCK), BLOCK);
    expect("splice", splice(ends[0], NULL, race->ends[1], NULL, BLOCK + 1, 0), BLOCK);
    close(ends[0]);
    close(ends[1]);
}

static void by_what_fits(race *race)
{
    long count = write(race->ends[1], next_bytes(race, 0), BLOCK);
    expect("a write that does not block", count > 0 || errno == EAGAIN, true);
    race->sent += count > 0 ? (uint64_t)count : 0;
}

static void by_small_send(race *race)
{
    expect("send", send(race->ends[1], next_bytes(race, PART), PART, 0), PART);
}

static void check(race *race, long count)
{
    expect("a read", count > 0, true);
    expect("the bytes", memcmp(room, pattern + race->received % PERIOD, (size_t)count), 0);
    race->received += (uint64_t)count;
}

static void read_some(race *race)
{
    check(race, read(race->ends[0], room, BLOCK));
}

/* The writer then blocks for long in the middle of a write. */
static void read_in_bursts(race *race)
{
    read_some(race);
    if (race->rounds[1] % 10 == 9 && !is_ending)
        usleep(40000);
}

static void receive_all(race *race)
{
    expect("recv", call(SYS_recvfrom, race->ends[0], room, BLOCK, MSG_WAITALL), BLOCK);
    check(race, BLOCK);
}

static void receive_whole_message(race *race)
{
    struct iovec parts[4];
    split(room, parts);
    struct msghdr message = {.msg_iov = parts, .msg_iovlen = 4};
    expect("recvmsg", recvmsg(race->ends[0], &message, MSG_WAITALL), BLOCK);
    check(race, BLOCK);
}

static void receive_packet(race *race)
{
    expect("recv of a packet", recv(race->ends[0], room, BLOCK, MSG_WAITALL), PART);
    check(race, PART);
}

static void read_device(race *race)
{
    memset(room + BLOCK - 16, 1, 16);
    expect("read", call(SYS_read, race->ends[0], room, BLOCK, 0), BLOCK);
    expect("the end", !memcmp(room + BLOCK - 16, room + BLOCK - 15, 15) && room[BLOCK - 1], 0);
}

static void get_random(race *race)
{
    (void)race;
    expect("getrandom", syscall(SYS_getrandom, room, BLOCK, 0), BLOCK);
}

static void wait_in_epoll(race *race)
{
    expect("epoll_wait", epoll_wait(race->ends[0], &(struct epoll_event){0}, 1, LONG_WAIT * 1000),
           1);
}

static void wake_epoll(race *race)
{
    expect("eventfd_write", eventfd_write(race->ends[1], 1), 0);
}

static void wait_for_signal(race *race)
{
    (void)race;
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGUSR1);
    expect("sigtimedwait", sigtimedwait(&set, NULL, &(struct timespec){LONG_WAIT, 0}), SIGUSR1);
}

static void send_signal(race *race)
{
    pthread_kill(race->first_thread, SIGUSR1);
}

static atomic_int signals_taken;

static void take_numbered(int signal, siginfo_t *info, void *context)
{
    (void)signal, (void)context;
    expect("a signal's number", info->si_value.sival_int, signals_taken++);
    expect("its sender", info->si_code == SI_QUEUE && info->si_pid == getpid(), true);
}

static void spin(race *race)
{
    (void)race;
}

static void send_numbered(race *race)
{
    if (race->sent - (uint64_t)signals_taken < 100 && !is_ending)
        expect("sigqueue",
               pthread_sigqueue(race->first_thread, SIGRTMIN, (union sigval){(int)race->sent++}),
               0);
}

/* With no tracer, the kernel drops this signal as it is sent. */
static void send_ignored(race *race)
{
    pthread_kill(race->first_thread, SIGWINCH);
    read_some(race);
}

static void *hang_up_half_way(void *end)
{
    expect("recv", recv(*(int *)end, room, BLOCK / 2, MSG_WAITALL), BLOCK / 2);
    usleep(1000);
    close(*(int *)end);
    return NULL;
}

/* A write that has moved some bytes returns their count, and raises no SIGPIPE. */
static void write_until_hangup(race *race)
{
    pthread_t reader;
    open_stream(race->ends);
    pthread_create(&reader, NULL, hang_up_half_way, race->ends);
    expect("a cut write", write(race->ends[1], pattern, BLOCK) >= BLOCK / 2, true);
    pthread_join(reader, NULL);
    close(race->ends[1]);
}

static void *do_nothing(void *context)
{
    return context;
}

static void start_thread(race *race)
{
    pthread_t thread;
    expect("a thread",
           pthread_create(&thread, NULL, do_nothing, race) || pthread_join(thread, NULL), 0);
}

static race races[] = {
    {"epoll", open_epoll, wait_in_epoll, .second = wake_epoll},
    {"sigtimedwait", open_nothing, wait_for_signal, .second = send_signal},
    {"timeouts", open_timed, by_small_send, .second = read_some},
    {"write", open_pipe, by_write, .second = read_some},
    {"writev", open_pipe, by_writev, .second = read_some},
    {"terminal", open_terminal, by_write, .second = read_some},
    {"send", open_stream, by_send, .second = receive_all},
    {"sendmsg", open_stream, by_sendmsg, .second = receive_whole_message},
    {"tcp", open_tcp, by_writev, .second = receive_all},
    {"sendfile", open_stream, by_sendfile, .second = read_some},
    {"splice", open_stream, by_splice, .second = read_some},
    {"zero", open_zero, read_device, .second = NULL},
    {"urandom", open_urandom, read_device, .second = NULL},
    {"getrandom", open_nothing, get_random, .second = NULL},
    {"nonblocking", open_nonblocking, by_what_fits, .second = read_some},
    {"packets", open_packets, by_small_send, .second = receive_packet},
    {"bursts", open_pipe, by_write, .second = read_in_bursts},
    {"ignored", open_pipe, by_write, .second = send_ignored},
    {"signals", open_nothing, spin, .second = send_numbered},
    {"hangup", open_nothing, write_until_hangup, .second = NULL},
    {"threads", open_nothing, start_thread, .second = NULL},
};

enum {
    RACES = sizeof races / sizeof *races
};

static void *run_first(void *context)
{
    for (race *race = context;; race->rounds[0]++)
        race->first(race);
    return NULL;
}

static void *run_second(void *context)
{
    for (race *race = context;; race->rounds[1]++)
        race->second(race);
    return NULL;
}

static void start(race *race)
{
    pthread_t second;
    race->open(race->ends);
    pthread_create(&race->first_thread, NULL, run_first, race);
    if (race->second)
        pthread_create(&second, NULL, run_second, race);
}

/* No thread may be stuck, and every signal that was sent must have come. */
static void await_progress(race *race)
{
    for (int side = 0; side < (race->second ? 2 : 1); side++)
        for (unsigned long before = race->rounds[side]; race->rounds[side] < before + 2;)
            usleep(1000);
    while (race->second == send_numbered && (uint64_t)signals_taken != race->sent)
        usleep(1000);
}

int main(int count, char **arguments)
{
    for (size_t at = 0; at < sizeof pattern; at++)
        pattern[at] = at % PERIOD;
    pattern_file = memfd_create("pattern", 0);
    expect("the file", write(pattern_file, pattern, sizeof pattern), sizeof pattern);
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGUSR1);
    sigprocmask(SIG_BLOCK, &set, NULL);
    sigaction(SIGRTMIN, &(struct sigaction){.sa_sigaction = take_numbered, .sa_flags = SA_SIGINFO},
              NULL);
    race *chosen[RACES];
    int started = 0;
    for (race *race = races; race < races + RACES; race++)
        for (int at = 1; at < count; at++)
            if (!strcmp(race->name, arguments[at]))
                start(chosen[started++] = race);
    expect("the modes", started, count - 1);
    puts("ready");
    fflush(stdout);
    expect("the input", getchar(), EOF);
    is_ending = true;
    while (started)
        await_progress(chosen[--started]);
    _exit(0);
}
