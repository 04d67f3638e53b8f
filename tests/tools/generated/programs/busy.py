import json
import re
import zlib


def inner(count):
    return len(zlib.compress(json.dumps([str(at) for at in range(count)]).encode()))


def middle(count):
    return sorted(re.findall(r"\d", str(inner(count))), key=int)


def outer():
    while True:
        middle(50)


print("ready", flush=True)
outer()
