"""Python calls Numba's code, which calls back into Python and waits there."""
import ctypes
import os

from numba import njit


@ctypes.CFUNCTYPE(None)
def wait():
    print("ready", flush=True)
    os.read(0, 1)


@njit(debug=True)
def compiled():
    wait()


def main():
    compiled()


main()
