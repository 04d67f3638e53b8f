"""Calls of every kind, with a known graph, as fast as they can be made."""


class Box:
    def __init__(self):
        leaf()


def leaf():
    return 1


def key(value):
    return value + leaf()


def produce():
    for _ in range(3):
        yield leaf()


async def inner():
    leaf()


async def outer():
    await inner()


def fail():
    raise KeyError


def turn():
    Box()
    sorted([1, 2], key=key)
    sum(produce())
    for _ in produce():
        pass
    try:
        outer().send(None)
    except StopIteration:
        pass
    try:
        fail()
    except KeyError:
        pass


print("ready", flush=True)
while True:
    turn()
