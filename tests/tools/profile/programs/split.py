"""`light` takes a third of the time of `heavy`. Usage: split.py MILLISECONDS, of CPU time."""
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


rounds, end = 0, time.process_time() + int(sys.argv[1]) / 1000
start = time.monotonic()
while time.process_time() < end:
    light()
    heavy()
    mixed()
    rounds += 1
print(rounds, "rounds in", time.monotonic() - start, "s")
