"""A target with a thread blocked in each kind of system call. The calls go straight to the C
library, since Python would repeat one that failed with EINTR.

With no argument, the calls wait until the input ends, and are then woken. With "timeouts", each has
one, and the target ends when all have expired. It prints every result that is not the right one."""
import atexit
import ctypes
import errno
import fcntl
import os
import select
import signal
import socket
import struct
import sys
import tempfile
import termios
import threading
import tty

libc = ctypes.CDLL(None, use_errno=True)
libc.pthread_self.restype = ctypes.c_ulong
FUTEX = {"x86_64": 202, "aarch64": 98}[os.uname().machine]
threads, wakers, faults, kept = [], [], [], []


def buffer(data):
    kept.append(ctypes.create_string_buffer(data))
    return kept[-1]


def block(name, wanted, function, *arguments, wake=None):
    """`wanted` is the result, or minus the errno."""
    def call():
        libc.prctl(15, name.encode())
        result = getattr(libc, function)(*arguments)
        result = result if result >= 0 else -ctypes.get_errno()
        if result != wanted:
            faults.append(f"{name} gave {result}, not {wanted}")
    thread = threading.Thread(target=call, daemon=True)
    thread.start()
    threads.append(thread)
    wakers.append(wake or (lambda: None))
    return thread


def pair(option=None, value=None):
    near, far = socket.socketpair()
    kept.extend([near, far])
    if option:
        near.setsockopt(socket.SOL_SOCKET, option, value)
    return near.fileno(), far


def listener(limit):
    server = socket.create_server(("127.0.0.1", 0))
    server.setsockopt(socket.SOL_SOCKET, socket.SO_RCVTIMEO, limit)
    kept.append(server)
    return server


def drain(descriptor, count):
    while count:
        count -= len(os.read(descriptor, count))


def signals(*numbers):
    return buffer(struct.pack("Q120x", sum(1 << number - 1 for number in numbers)))


def block_in_waits(readable, seconds, microseconds, wanted, wake=None):
    def limit(scale):
        return buffer(struct.pack("qq", seconds, microseconds * scale))

    def descriptors():
        return buffer((1 << readable).to_bytes(128, "little"))

    def polled():
        return buffer(struct.pack("ihh", readable, select.POLLIN, 0))
    milliseconds = seconds * 1000 + microseconds // 1000
    poller = select.epoll()
    poller.register(readable, select.EPOLLIN)
    kept.append(poller)
    block("poll", wanted, "poll", polled(), 1, milliseconds, wake=wake)
    block("ppoll", wanted, "ppoll", polled(), 1, limit(1000), None)
    block("select", wanted, "select", readable + 1, descriptors(), None, None, limit(1))
    block("epoll", wanted, "epoll_wait", poller.fileno(), buffer(16), 1, milliseconds)
    block("epoll_pwait", wanted, "epoll_pwait", poller.fileno(), buffer(16), 1, milliseconds,
          signals())
    if wake:
        block("endless ppoll", 1, "ppoll", polled(), 1, None, None)
        block("endless select", 1, "select", readable + 1, descriptors(), None, None, None)


def block_until_timeouts():
    micro, nano = (struct.pack("qq", 0, 500000 * scale) for scale in (1, 1000))
    block_in_waits(os.pipe()[0], 0, 500000, 0)
    block("futex", -errno.ETIMEDOUT, "syscall", FUTEX, buffer(8), 0, 0, buffer(nano))
    block("nanosleep", 0, "nanosleep", buffer(nano), None)
    block("sigtimedwait", -errno.EAGAIN, "sigtimedwait", signals(signal.SIGUSR1), None,
          buffer(nano))
    block("recv", -errno.EAGAIN, "recv", pair(socket.SO_RCVTIMEO, micro)[0], buffer(1), 1, 0)
    block("accept", -errno.EAGAIN, "accept", listener(micro).fileno(), None, None)
    near = os.openpty()[1]
    tty.setraw(near)
    modes = termios.tcgetattr(near)
    modes[6][termios.VMIN], modes[6][termios.VTIME] = 0, 5
    termios.tcsetattr(near, termios.TCSANOW, modes)
    block("terminal", 0, "read", near, buffer(1), 1)


def block_in_transfers(limit):
    size = 1 << 20
    source, sink = os.pipe()
    block("read", 1, "read", source, buffer(1), 1, wake=lambda: os.write(sink, b"x"))
    event = os.eventfd(0)
    block("eventfd", 8, "read", event, buffer(8), 8, wake=lambda: os.eventfd_write(event, 1))
    outlet, inlet = os.pipe()
    block("write", size, "write", inlet, buffer(size), size, wake=lambda: drain(outlet, size))
    near, reader = pair()
    block("send", size, "send", near, buffer(size), size, 0,
          wake=lambda: drain(reader.fileno(), size))
    for name, flags, options in [("waitall", socket.MSG_WAITALL, ()),
                                 ("low water", 0, (socket.SO_RCVLOWAT, 2)),
                                 ("recv", socket.MSG_WAITALL, (socket.SO_RCVTIMEO, limit))]:
        near, far = pair(*options)
        far.send(b"x")
        block(name, 2, "recv", near, buffer(2), 2, flags, wake=lambda far=far: far.send(b"y"))
    server = listener(limit)
    block("accept", -errno.EINVAL, "accept", server.fileno(), None, None,
          wake=lambda: server.shutdown(socket.SHUT_RDWR))
    keyboard, near = os.openpty()
    tty.setraw(near)
    modes = termios.tcgetattr(near)
    modes[6][termios.VMIN] = 2
    termios.tcsetattr(near, termios.TCSANOW, modes)
    os.write(keyboard, b"x")
    block("terminal", 2, "read", near, buffer(2), 2, wake=lambda: os.write(keyboard, b"y"))


def block_until_woken():
    limit = struct.pack("qq", 1000, 0)
    child = os.posix_spawnp("cat", ["cat"], {})
    block("wait4", child, "waitpid", child, None, 0)
    readable, writable = os.pipe()
    block_in_waits(readable, 1000, 0, 1, lambda: os.write(writable, b"x"))
    block_in_transfers(limit)
    for name, timeout in [("futex", None), ("timed futex", buffer(limit))]:
        word = buffer(8)
        block(name, 0, "syscall", FUTEX, word, 0, 0, timeout,
              wake=lambda word=word: libc.syscall(FUTEX, word, 1, 1))
    file = tempfile.NamedTemporaryFile()
    fcntl.flock(file, fcntl.LOCK_EX)
    block("flock", 0, "flock", os.open(file.name, os.O_RDONLY), fcntl.LOCK_EX, wake=file.close)
    semaphore = libc.semget(0, 1, 0o600)
    atexit.register(libc.semctl, semaphore, 0, 0)
    block("semop", -errno.EIDRM, "semop", semaphore, buffer(struct.pack("Hhh", 0, -1, 0)), 1,
          wake=lambda: libc.semctl(semaphore, 0, 0))
    signal.signal(signal.SIGUSR2, lambda *_: None)
    for name, wanted, number, arguments in [
            ("sigtimedwait", signal.SIGUSR1, signal.SIGUSR1,
             (signals(signal.SIGUSR1), None, buffer(limit))),
            ("sigsuspend", -errno.EINTR, signal.SIGUSR2, (signals(),)),
            ("pause", -errno.EINTR, signal.SIGUSR2, ()),
            ("nanosleep", -errno.EINTR, signal.SIGUSR2, (buffer(limit), None))]:
        block(name, wanted, name, *arguments, wake=lambda at=len(threads), number=number:
              signal.pthread_kill(threads[at].ident, number))


signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1])
has_timeouts = sys.argv[1:] == ["timeouts"]
if has_timeouts:
    block_until_timeouts()
else:
    block_until_woken()
print("ready", len(threads), *(thread.ident for thread in threads), flush=True)
if not has_timeouts:
    sys.stdin.read()
    # The first is waiting for a child that reads the same input.
    faults += [f"thread {at} woke early" for at, thread in enumerate(threads)
               if at and not thread.is_alive()]
    for wake in [] if faults else wakers:
        wake()
for thread in [] if faults else threads:
    thread.join()
print(*faults, sep="\n", flush=True)
sys.exit(bool(faults))
