"""Programs on real libraries, each with and without a leak. trial.py describes the protocol.

Usage: leaks.py NAME leaky|healthy SNAPSHOT
"""
import collections
import gc
import json
import sys
import threading
import tracemalloc

NAME, MODE, SNAPSHOT = sys.argv[1:] or ("", "", "")
LEAKS = MODE == "leaky"
PROGRAMS = {}
kept = []
stop = threading.Event()


def program(requests):
    """The function imports its library, and returns what serves one request."""
    return lambda start: PROGRAMS.setdefault(start.__name__.replace("_", "-"), (requests, start))


def remember(value):
    kept.append(value)
    if not LEAKS:
        del kept[:-1]


@program(100)
def pandas_frames():
    import numpy
    import pandas
    return lambda _: remember(pandas.DataFrame(numpy.ones((5000, 4))).head())


@program(100)
def numpy_views():
    import numpy
    return lambda _: remember(numpy.ones(20_000)[:3])


@program(1500)
def logging_loggers():
    import logging

    def serve(number):
        logging.getLogger(f"request.{number if LEAKS else 0}").context = bytes(5000)
    return serve


@program(1500)
def logging_handlers():
    import io
    import logging

    def serve(number):
        handler = logging.StreamHandler(io.BytesIO(bytes(5000)))
        logging.getLogger("shop").addHandler(handler)
        if not LEAKS:
            logging.getLogger("shop").removeHandler(handler)
    return serve


@program(1500)
def mock_calls():
    from unittest import mock
    kept.append(mock.Mock())

    def serve(number):
        kept[0](bytes(5000))
        if not LEAKS:
            kept[0].reset_mock()
    return serve


@program(300)
def yaml_constructors():
    import yaml

    def serve(number):
        defaults = bytes(30_000)
        yaml.SafeLoader.add_constructor(f"!tenant{number if LEAKS else 0}", lambda *_: defaults)
    return serve


@program(30)
def docutils_trees():
    import docutils.core
    text = "A *paragraph* with ``code``.\n\n" * 60
    return lambda _: remember(docutils.core.publish_doctree(text))


@program(40)
def pygments_tokens():
    import pygments.lexers
    lexer = pygments.lexers.get_lexer_by_name("python")
    return lambda _: remember(list(lexer.get_tokens("total = price * count\n" * 200)))


@program(1500)
def asyncio_tasks():
    import asyncio
    global loop
    loop = asyncio.new_event_loop()

    async def poll(rows):
        await asyncio.sleep(3600 if LEAKS else 0)

    def serve(number):
        loop.create_task(poll(bytes(5000)))
        loop.run_until_complete(asyncio.sleep(0))
    loop.set_exception_handler(lambda *_: None)
    return serve


@program(60)
def blocked_threads():
    has_started = threading.Semaphore(0)

    def worker():
        buffer = bytes(100_000)
        has_started.release()
        return LEAKS and stop.wait() and len(buffer)

    def serve(number):
        threading.Thread(target=worker, daemon=True).start()
        has_started.acquire()
    return serve


def follow(value, step):
    """The object that one step of a path leads to."""
    edge = step["edge"]
    if step["name"].startswith("globals of "):
        return vars(sys.modules[step["name"].removeprefix("globals of ")])
    if step["edge_type"] == "internal":
        return next(each for each in gc.get_referents(value)
                    if step["class"].endswith(type(each).__name__))
    if isinstance(value, dict) and edge in value or isinstance(edge, int):
        return value[edge]
    if step["edge_type"] == "context":
        return value.__closure__[value.__code__.co_freevars.index(edge)].cell_contents
    return getattr(value, edge)


def locate(holder):
    """Returns what clears the holder. All are found first, since one's path may pass another."""
    if holder["clear"] == "roots":
        return end_threads
    value = None
    for step in holder["path"][1:]:
        if holder["clear"] == "field" and step["edge"] == holder["field"]:
            if isinstance(value, dict):
                return lambda: value.pop(holder["field"])
            return lambda: setattr(value, holder["field"], None)
        value = follow(value, step)
        if holder["clear"] == "contents" and step["id"] == holder["object"]["id"]:
            break
    return (value if isinstance(value, (dict, list, set, collections.deque)) else vars(value)).clear


def end_threads():
    stop.set()
    for thread in threading.enumerate():
        if thread.daemon:
            thread.join()


def used():
    gc.collect()
    gc.collect()
    return tracemalloc.get_traced_memory()[0]


def main():
    import jitlamp
    requests, start = PROGRAMS[NAME]
    serve = start()
    tracemalloc.start()
    for number in range(requests):
        serve(number)
    used()
    jitlamp.heap_snapshot(SNAPSHOT)
    print("ready", flush=True)
    actions = [locate(holder) for holder in json.load(sys.stdin)]
    before = used()
    while actions:
        actions.pop()()
    print(before - used(), flush=True)


if NAME:
    main()
else:
    print(*PROGRAMS, sep="\n")
