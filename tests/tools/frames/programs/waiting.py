"""Usage: waiting.py SCENE [LIBRARY]"""
import asyncio
import ctypes
import os
import sys
import threading


def wait():
    os.write(1, b"ready\n")
    os.read(0, 1)


def generator():
    yield wait()


async def coroutine():
    list(generator())


def layers():
    asyncio.run(coroutine())


def names():
    code = compile("def größe_変数_𐐷(): wait()\ngröße_変数_𐐷()", "dir\udcff/\x1b[2J.py", "exec")
    exec(code, globals())


def deep(depth=100_000):
    sys.setrecursionlimit(200_000)
    return deep(depth - 1) if depth else wait()


def parked(event):
    event.wait()


def threads():
    event = threading.Event()
    for _ in range(3):
        threading.Thread(target=parked, args=(event,), daemon=True).start()
    library = ctypes.PyDLL(sys.argv[2])  # which keeps the GIL
    library.announce_and_wait()


def called_back():
    wait()


def callback():
    ctypes.CDLL(sys.argv[2]).call_back(ctypes.CFUNCTYPE(None)(called_back))


def foreign_thread():
    ctypes.CDLL(sys.argv[2]).call_back_in_thread(ctypes.CFUNCTYPE(None)(called_back))


def forked():
    child = os.fork()
    return os.waitpid(child, 0) if child else wait()


def crash():
    ctypes.PyDLL(sys.argv[2]).store(None)


globals()[sys.argv[1]]()
