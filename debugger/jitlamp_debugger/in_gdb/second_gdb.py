"""Decides whether a breakpoint falls in an object that is not loaded, with a second gdb for doubts.

Strings cannot always tell: a name may be an inlined function's or a variable's. And trying each
such object in the user's gdb would set all its breakpoints again, twice, against all its
libraries."""
import json
import os
import socket
import subprocess
import sys
from typing import Collection, Iterable, Optional

import gdb

from ..elf import Elf
from ..mirror import write_file
from ..plain import defines, mentions
from ..wants import Want
from .internals import quote, run
from .locations import belongs_at

PATIENCE_SECONDS = 60


class Matcher:
    def __init__(self) -> None:
        self._process: Optional["subprocess.Popen[bytes]"] = None
        self._socket: Optional[socket.socket] = None

    def _start(self) -> socket.socket:
        home = os.path.dirname(os.path.dirname(os.path.dirname(__file__)))
        script = f"import sys; sys.path.insert(0, {home!a}); import {__name__} as j; j.serve()"
        self._socket, theirs = socket.socketpair()
        self._socket.settimeout(PATIENCE_SECONDS)
        with theirs:
            self._process = subprocess.Popen(
                [os.path.realpath("/proc/self/exe"), "-nx", "-batch", "--data-directory",
                 gdb.parameter("data-directory"), "-ex", f"python {script}"],
                stdin=theirs.fileno(), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL,
                start_new_session=True)
        return self._socket

    def matches(self, data: bytes, wants: Collection[Want]) -> bool:
        candidates = [want for want in wants if want.text in data]
        if not candidates:
            return False
        elf = Elf.of_bytes(data)
        if any(want.text and not want.line and defines(elf, want.text) for want in candidates):
            return True
        doubtful = [want for want in candidates
                    if want.location and (not want.text or mentions(elf, want))]
        return bool(doubtful) and self._ask(data, doubtful)

    def _ask(self, data: bytes, wants: Iterable[Want]) -> bool:
        path = write_file(data)
        try:
            question = json.dumps([path, [(want.location, want.line) for want in wants]])
            channel = self._socket or self._start()
            channel.sendall(question.encode() + b"\n", socket.MSG_NOSIGNAL)
            answer = channel.recv(1)
        except OSError:
            answer = b""
        finally:
            os.remove(path)
        if not answer:
            self.close()
        return answer != b"n"  # loading too much is slow, and loading too little is wrong

    def close(self) -> None:
        if self._socket:
            self._socket.close()
        if self._process:
            self._process.kill()
            self._process.wait()
        self._process = self._socket = None


def _falls_here(location: str, line: int) -> bool:
    try:
        matches = gdb.decode_line(location)[1] or ()
    except gdb.error:
        return False
    return any(match.pc and (not line or belongs_at(match.pc, line)) for match in matches)


def serve() -> None:
    """The second gdb's side. An object is small, so that indexing it on other threads, and seeking
    scripts for it, would take about as long as reading it whole."""
    run("maint set worker-threads 0")
    run("set auto-load off")
    for question in sys.stdin:
        path, wants = json.loads(question)
        try:
            run(f"symbol-file -readnow {quote(path)}")
            answer = any(_falls_here(location, line) for location, line in wants)
        except (gdb.error, RuntimeError):
            answer = False
        os.write(0, b"y" if answer else b"n")
