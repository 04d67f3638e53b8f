"""`light` takes a third of the time of `heavy`. Its arguments are those of split.cpp."""
import json
import re
import sys
import time
import zlib


def spin():
    for _ in range(5000):
        pass


def light():
    spin()


def heavy():
    spin()
    spin()
    spin()


def mixed():
    words = json.loads(json.dumps([f"w{at}" for at in range(100)]))
    zlib.compress(re.sub(r"\d+", lambda _: "", " ".join(sorted(words, key=len))).encode())


times, end = [], time.process_time() + int(sys.argv[1]) / 1000
while time.process_time() < end:
    light()
    heavy()
    mixed()
    if sys.argv[2:]:
        times.append(time.monotonic_ns())
print(*times, sep="\n")
