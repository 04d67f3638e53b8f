#include "tools/process/live/transfer.h"

#include <fcntl.h>
#include <limits.h>
#include <linux/major.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>

enum {
    LARGEST_TRANSFER = 0x7ffff000, /* the kernel cuts any longer one to this */
    NONE = -1,
    ACM_MAJOR = 166,
    USB_SERIAL_MAJOR = 188,
    BOARD_SERIAL_MAJOR = 204
};

typedef enum transfer_kind {
    WRITES,
    READS,
    SENDS,
    RECEIVES,
    SPLICES,
    COPIES,
    MAKES_RANDOM
} transfer_kind;

typedef enum transfer_layout {
    ONE_BUFFER,
    IO_VECTOR,
    MESSAGE,
    NO_BUFFER
} transfer_layout;

/* A call, and the positions of its arguments. */
typedef struct transfer_form {
    uint64_t number;
    transfer_kind kind;
    transfer_layout layout;
    int file;
    int bytes;
    int count;
    int flags;
} transfer_form;

static const transfer_form forms[] = {
    {SYS_write, WRITES, ONE_BUFFER, 0, 1, 2, NONE},
    {SYS_writev, WRITES, IO_VECTOR, 0, 1, 2, NONE},
    {SYS_pwritev2, WRITES, IO_VECTOR, 0, 1, 2, 5},
    {SYS_read, READS, ONE_BUFFER, 0, 1, 2, NONE},
    {SYS_readv, READS, IO_VECTOR, 0, 1, 2, NONE},
    {SYS_pread64, READS, ONE_BUFFER, 0, 1, 2, NONE},
    {SYS_preadv, READS, IO_VECTOR, 0, 1, 2, NONE},
    {SYS_preadv2, READS, IO_VECTOR, 0, 1, 2, 5},
    {SYS_sendto, SENDS, ONE_BUFFER, 0, 1, 2, 3},
    {SYS_sendmsg, SENDS, MESSAGE, 0, 1, NONE, 2},
    {SYS_recvfrom, RECEIVES, ONE_BUFFER, 0, 1, 2, 3},
    {SYS_recvmsg, RECEIVES, MESSAGE, 0, 1, NONE, 2},
    {SYS_sendfile, COPIES, NO_BUFFER, 0, NONE, 3, NONE},
    {SYS_copy_file_range, COPIES, NO_BUFFER, 2, NONE, 4, NONE},
    {SYS_splice, SPLICES, NO_BUFFER, 2, NONE, 4, 5},
    {SYS_getrandom, MAKES_RANDOM, ONE_BUFFER, NONE, 0, 1, NONE},
};

static bool is_terminal(const task_file *file)
{
    unsigned major = file->major;
    return S_ISCHR(file->mode) &&
           (major == TTY_MAJOR || major == TTYAUX_MAJOR || major == ACM_MAJOR ||
            major == USB_SERIAL_MAJOR || major == BOARD_SERIAL_MAJOR ||
            major - UNIX98_PTY_SLAVE_MAJOR < UNIX98_PTY_MAJOR_COUNT);
}

/* /dev/zero, /dev/full, /dev/random and /dev/urandom. */
static bool is_endless(const task_file *file)
{
    return S_ISCHR(file->mode) && file->major == MEM_MAJOR &&
           (file->minor == 5 || (file->minor >= 7 && file->minor <= 9));
}

/* A message with control data ends where that data does. */
static bool has_control_data(task task, uint64_t address)
{
    struct msghdr message;
    return task_read_memory(task, address, &message, sizeof message) != sizeof message ||
           message.msg_controllen || message.msg_flags & MSG_CTRUNC;
}

static bool waits_for_all(transfer *transfer, task task, uint32_t flags)
{
    const transfer_form *form = transfer->form;
    const uint64_t *arguments = transfer->call.arguments;
    task_file file;
    if (form->kind == MAKES_RANDOM)
        return true;
    if (!task_read_file(task, arguments[form->file], &file))
        return false;
    transfer->is_quiet = S_ISSOCK(file.mode) && form->kind == WRITES;
    bool blocks = !file.is_nonblocking;
    bool is_stream = blocks && (S_ISSOCK(file.mode) || is_terminal(&file));
    switch (form->kind) {
    case WRITES:
        return is_endless(&file) ||
               (!(flags & RWF_NOWAIT) && (is_stream || (blocks && S_ISFIFO(file.mode))));
    case READS:
        return is_endless(&file) && !(flags & RWF_NOWAIT);
    case SENDS:
        return is_stream && !(flags & (MSG_DONTWAIT | MSG_ZEROCOPY | MSG_FASTOPEN));
    case RECEIVES:
        return blocks && file.is_stream_socket &&
               !(flags & (MSG_DONTWAIT | MSG_PEEK | MSG_OOB | MSG_ERRQUEUE)) &&
               !(form->layout == MESSAGE && has_control_data(task, arguments[form->bytes]));
    default: /* into a pipe, these move only what fits */
        return is_stream || S_ISREG(file.mode);
    }
}

/* The rest of the buffer in which the transfer stands. Empty at the end. */
static struct iovec rest_of_vector(task task, uint64_t vector, uint64_t count, uint64_t done)
{
    struct iovec parts[IOV_MAX];
    size_t size = count <= IOV_MAX ? count * sizeof *parts : 0;
    count = task_read_memory(task, vector, parts, size) / sizeof *parts;
    for (size_t at = 0; at < count; done -= parts[at++].iov_len)
        if (done < parts[at].iov_len)
            return (struct iovec){(void *)((uintptr_t)parts[at].iov_base + done),
                                  parts[at].iov_len - done};
    return (struct iovec){0};
}

static struct iovec next_part(const transfer *transfer, task task)
{
    const transfer_form *form = transfer->form;
    uint64_t bytes = form->bytes == NONE ? 0 : transfer->call.arguments[form->bytes];
    uint64_t count = form->count == NONE ? 0 : transfer->call.arguments[form->count];
    uint64_t done = transfer->done;
    struct msghdr message = {0};
    if (form->layout == IO_VECTOR)
        return rest_of_vector(task, bytes, count, done);
    if (form->layout != MESSAGE)
        return (struct iovec){(void *)(bytes + done), count > done ? count - done : 0};
    task_read_memory(task, bytes, &message, sizeof message);
    return rest_of_vector(task, (uintptr_t)message.msg_iov, message.msg_iovlen, done);
}

bool transfer_may_be_cut(transfer *transfer, task task, const system_call *call, uint64_t count)
{
    const transfer_form *form = forms, *end = forms + sizeof forms / sizeof *forms;
    while (form < end && form->number != call->number)
        form++;
    if (form == end)
        return false;
    *transfer = (struct transfer){.form = form, .call = *call, .done = count};
    uint32_t flags = form->flags == NONE ? 0 : (uint32_t)call->arguments[form->flags];
    return (form->kind != RECEIVES || flags & MSG_WAITALL) && next_part(transfer, task).iov_len &&
           waits_for_all(transfer, task, flags);
}

/* Puts a vector of one part, and a message that has only that, where a signal frame would go. */
static bool pass_on_stack(const transfer_form *form, task task, uint64_t free_stack,
                          struct iovec part, system_call *call)
{
    struct {
        struct iovec part;
        struct msghdr message;
    } words = {part, {.msg_iovlen = 1}};
    uint64_t address = (free_stack - sizeof words) & -(uint64_t)16;
    words.message.msg_iov = (struct iovec *)address;
    call->arguments[form->bytes] = form->layout == MESSAGE ? address + sizeof part : address;
    if (form->layout == IO_VECTOR)
        call->arguments[form->count] = 1;
    return task_write_memory(task, address, &words, sizeof words);
}

bool transfer_next_call(transfer *transfer, task task, uint64_t free_stack, system_call *call)
{
    const transfer_form *form = transfer->form;
    struct iovec part = next_part(transfer, task);
    uint64_t most = transfer->done < LARGEST_TRANSFER ? LARGEST_TRANSFER - transfer->done : 0;
    transfer->asked = part.iov_len = part.iov_len < most ? part.iov_len : most;
    if (!part.iov_len)
        return false;
    *call = transfer->call;
    /* A send that has moved some bytes raises no SIGPIPE, and such a splice does not wait for its
     * pipe to be filled again. */
    if (form->kind == SENDS)
        call->arguments[form->flags] |= MSG_NOSIGNAL;
    else if (form->kind == SPLICES)
        call->arguments[form->flags] |= SPLICE_F_NONBLOCK;
    if (form->layout == IO_VECTOR || form->layout == MESSAGE)
        return pass_on_stack(form, task, free_stack, part, call);
    if (form->layout == ONE_BUFFER)
        call->arguments[form->bytes] = (uintptr_t)part.iov_base;
    call->arguments[form->count] = part.iov_len;
    return true;
}

bool transfer_advance(transfer *transfer, int64_t result)
{
    transfer->done += result > 0 ? (uint64_t)result : 0;
    return (uint64_t)result == transfer->asked;
}
