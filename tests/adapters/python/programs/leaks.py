"""Usage: leaks.py KIND REQUESTS SNAPSHOT...

A small service with one planted leak. It serves that many requests before each snapshot.
leaks.json has a pattern for what `jitlamp heap suspects` should say of each kind.
"""
import asyncio
import collections
import ctypes
import functools
import sys
import threading
from typing import Any, Callable

import jitlamp


class Request:
    def __init__(self, number: int) -> None:
        self.path = f"/orders/{number}"
        self.body = bytes(400)


class Bus:
    def __init__(self) -> None:
        self.listeners: list[Callable[[], object]] = []


class Session:
    everyone: list["Session"] = []

    def __init__(self, request: Request) -> None:
        self.request = request


class Revision:
    __slots__ = ("request", "previous")

    def __init__(self, request: Request, previous: "Revision | None") -> None:
        self.request, self.previous = request, previous


responses: dict[str, Request] = {}
bus = Bus()
failures: list[Exception] = []
latest: Revision | None = None
work: list[Request | None] = []
has_work, is_idle = threading.Semaphore(0), threading.Semaphore(0)
loop = asyncio.new_event_loop()
replies: dict[int, "asyncio.Future[None]"] = {}


def healthy(request: Request) -> None:
    responses[request.path[-1]] = request


def cache(request: Request) -> None:
    responses[request.path] = request


def listeners(request: Request) -> None:
    def on_change() -> Request:
        return request
    bus.listeners.append(on_change)


def registry(request: Request) -> None:
    Session.everyone.append(Session(request))


def tracebacks(request: Request) -> None:
    try:
        raise LookupError("no such order")
    except LookupError as error:
        failures.append(error)


def chain(request: Request) -> None:
    global latest
    latest = Revision(request, latest)


@functools.lru_cache(maxsize=1 << 20)
def memoized(request: Request) -> int:
    return len(request.body)


def worker() -> None:
    history: Any = collections.deque()
    while has_work.acquire():
        history.extend(work)
        work.clear()
        is_idle.release()


def thread(request: Request) -> None:
    work.append(request)


def tasks(request: Request) -> None:
    async def wait_for_reply(request: Request) -> None:
        reply = replies[len(replies)] = loop.create_future()
        await reply
    loop.create_task(wait_for_reply(request))


def extension(request: Request) -> None:
    """A reference that C code takes and never gives back."""
    ctypes.pythonapi.Py_IncRef(ctypes.py_object(request))


def main(kind: str, count: str, *paths: str) -> None:
    threading.Thread(target=worker, daemon=True).start()
    for round, path in enumerate(paths):
        for number in range(int(count)):
            globals()[kind](Request(round * int(count) + number))
        loop.run_until_complete(asyncio.sleep(0))
        has_work.release()
        is_idle.acquire()
        jitlamp.heap_snapshot(path)
    loop.set_exception_handler(lambda *_: None)  # it would name each pending task


if __name__ == "__main__":
    main(*sys.argv[1:])
