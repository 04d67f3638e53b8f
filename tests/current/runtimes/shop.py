"""The program that differential.py describes, for Numba."""
import ctypes
from signal import SIGSEGV, SIGTRAP

from numba import njit

PAUSE, WAIT, CRASH = range(3)

libc = ctypes.CDLL(None)
send, system = libc["raise"], libc["system"]
send.argtypes, system.argtypes = [ctypes.c_int], [ctypes.c_size_t]
command = ctypes.create_string_buffer(b"echo waiting; read line")
COMMAND = ctypes.addressof(command)


@njit
def shop_price(count):
    price = count * 3
    return price


@njit
def shop_tax(count):
    price = shop_price(count)
    return price + 1


@njit
def shop_goods(count):
    price = shop_price(count)
    tax = shop_tax(count)
    return price + tax


@njit
def shop_postage(count):
    tax = shop_tax(count)
    return tax + 5


@njit
def shop_total(count):
    goods = shop_goods(count)
    postage = shop_postage(count)
    return goods + postage


@njit
def later(count):
    total = shop_total(count)
    return total + 2


@njit
def halt(how):
    if how == WAIT:
        return system(COMMAND)
    return send(SIGTRAP.value if how == PAUSE else SIGSEGV.value)


@njit
def interlude(how):
    status = halt(how)
    return status + 1
