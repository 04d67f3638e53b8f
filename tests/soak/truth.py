"""Checks the files that a host has left against its ledger, and against themselves."""
import collections
import json
import re
import struct

from soak.drive import WORKERS
from support import JITLAMP, run
from tracing.attach import missed_in
from tracing.drive import counts, events, printed, trace

BLOCK_BYTES = 8192
PAGE_BYTES = 4096  # a kill can end a write between two pages
CHILD_TICKS = 5
CODE_BYTES = 42


def traces_in(host, pattern):
    """A kill or a full disk may come before a file has its first block."""
    paths = sorted(host.files.glob(pattern))
    whole = [path for path in paths if path.stat().st_size >= BLOCK_BYTES]
    assert whole == paths or was_killed(host) or may_fill(host)
    return whole


def was_killed(host):
    return host.settings.get("kill_delay")


def may_fill(host):
    return host.settings.get("file_bytes") or host.settings.get("ballast_bytes")


def findings(paths, allowed):
    report = json.loads(trace("check", "--json", *paths, status=None))
    messages = report.pop("messages")
    assert {key for key in report if report[key]} <= {"events", "overwritten", *allowed}, messages
    assert not [each for each in messages if re.search("stay off|kept the site|cannot", each)]
    return report


def ticks_in(paths, report):
    """By process and worker. Each event that names generated code must name the right code."""
    ticks = collections.defaultdict(list)
    text = printed("--flat", "-e", "soak:tick,soak:ran", *paths)[0] if report["events"] else ""
    for site, words in re.findall(r"(?m)^ *[\d.]+ +\d+ - soak:(\w+) (.*)", text):
        first, second, rest = words.split(" ", 2)
        if site == "tick":
            ticks[int(rest), int(first)].append(int(second))
        else:
            assert rest == f"f{first} at /soak.src:{int(first) + 1}"
    return ticks


def check_stacks(paths):
    sites = {"soak:stacked", "plugin:generated"} & set(counts(*paths))
    for event in events("-e", ",".join(sites), *paths) if sites else []:
        first = int(event["text"].split()[0])
        if event["site"] == "plugin:generated":
            assert event["text"] == f"{first} {first * first} of_plugin"
        elif any(event.get("stack", [])):  # it is left out during a fork
            names = [frame and frame["function"] for frame in event["stack"]]
            assert names[:2] == ["end_of_chain", f"f{first}"] and "work" in names, event


def is_unbroken(numbers):
    return numbers == list(range(numbers[0], numbers[-1] + 1))


def check_trace(host, with_stacks):
    settings, pid = host.settings, host.pid
    paths = traces_in(host, "[!.]*.rings") + traces_in(host, "*.stream*")
    if not paths:
        assert not any(host.ticks)
        return
    report = findings(paths, [*(["open", "warnings"] if was_killed(host) else []),
                              *(["open"] if settings.get("restarts") else []),
                              *(["lost", "missing"] if may_fill(host) else [])])
    ticks = ticks_in(paths, report)
    keeps_all = settings.get("stream") and not settings.get("stream_bytes")
    if may_fill(host):
        assert all(found == sorted(set(found)) for found in ticks.values())
        kept = sum(len(ticks[pid, worker]) for worker in range(WORKERS))
        overwritten = 0 if keeps_all else report["overwritten"]
        assert sum(host.ticks) <= kept + report["lost"] + overwritten
        return
    assert all(is_unbroken(found) and not (keeps_all and found[0]) for found in ticks.values())
    # A thread that ends leaves its ring to a new one, which may overwrite it.
    for worker, finished in enumerate(host.ticks):
        found = ticks.get((pid, worker))
        if found or (keeps_all or was_killed(host)) and finished:
            assert found[-1] + 1 - finished in ((0, 1) if was_killed(host) else (0,))
    if not was_killed(host) and not settings.get("stream_bytes"):
        # In a file that they share, later children overwrite the rings of the earlier.
        kept = {owner: len(found) for (owner, _), found in ticks.items() if owner != pid}
        gone = set() if keeps_all or settings.get("own_files") else set(host.children) - set(kept)
        assert kept == {child: CHILD_TICKS for child in set(host.children) - gone}
        assert report["overwritten"] >= CHILD_TICKS * len(gone)
    if with_stacks:
        check_stacks(paths)


def check_disturbed_trace(host):
    """The rings have lost nothing, and the stream's files hold nothing wrong."""
    # A host stays in a file that was renamed, if it never saw another in its place.
    rings, streams = ([max(host.files.glob(f"*{name}"), key=lambda path: path.name == name)]
                      for name in ("all.rings", "all.stream"))
    assert not list(host.files.glob(".*.rings"))
    ticks = ticks_in(rings, findings(rings, []))
    assert all(map(is_unbroken, ticks.values()))
    assert all(ticks[host.pid, worker][-1] + 1 == finished
               for worker, finished in enumerate(host.ticks) if ticks[host.pid, worker])
    assert any(ticks[host.pid, worker] for worker in range(WORKERS))
    ticks = ticks_in(streams, findings(streams, ["missing", "open"]))
    assert all(found == sorted(set(found)) for found in ticks.values())


def check_excerpt(path, said):
    """A ring may have gone round before the command read it."""
    report = findings([path], ["missing", "cut_off", "lost"])
    assert report["lost"] == missed_in(said)
    ticks = ticks_in([path], report)
    assert ticks and all(found == sorted(set(found)) for found in ticks.values())


def check_snaps(host):
    """A snap may lack a block that was reused while it was copied, and then says so."""
    for path in traces_in(host, "*.snap*")[:6]:
        report = findings([path], ["open", "missing", *(["warnings"] if was_killed(host) else []),
                                   *(["lost"] if may_fill(host) else [])])
        ticks = ticks_in([path], report)
        assert report["missing"] or report["lost"] or all(map(is_unbroken, ticks.values()))


def check_snapshots(host):
    for worker, finished in enumerate(host.snapshots):
        path = host.files / f"{worker}.heapsnapshot"
        if not finished and not path.exists():
            continue
        summary = json.loads(run(JITLAMP, "heap", "summary", "--json", path))
        number, length = map(int, summary["note"].split())
        assert number == finished or (was_killed(host) and number > finished)
        size = 16 * length + length * (length - 1) // 2
        assert [(row["count"], row["shallow_size"], row["retained_size"])
                for row in summary["classes"] if row["name"] == "Cell"] == [(length, size, size)]
    assert was_killed(host) or not list(host.files.glob("*.draft"))


def check_objects(host):
    for path in host.files.glob("*.o"):
        if not path.read_bytes().startswith(b"\x7fELF"):
            assert was_killed(host) or may_fill(host)
            continue
        text = run("readelf", "-W", "--syms", "--debug-dump=decodedline", path)
        serials = list(map(int, re.findall(rf"(?m) {CODE_BYTES} FUNC .* f(\d+)$", text)))
        assert serials == list(range(serials[0], 0, -1)) and "readelf:" not in text
        assert list(map(int, re.findall(r"(?m)^\S*soak.src +(\d+) ", text))) == [
            line for serial in serials for line in (serial, serial + 1)]


def check_dump(host, path):
    """Returns the names. Each load follows its lines, and has its own code. The exception is a
    stand-in, which follows an unwind table that is to be mapped, and has zeros."""
    data, at, line, names = path.read_bytes(), 40, None, set()
    mapped_bytes = 0
    assert data.startswith(b"DTiJ") or not data
    while at + 8 <= len(data):
        kind, size = struct.unpack_from("2I", data, at)
        assert kind in (0, 2, 4) and size >= 16
        if at + size > len(data):
            break
        if kind == 2:
            line, = struct.unpack_from("I", data, at + 40)
        elif kind == 4:
            mapped_bytes, = struct.unpack_from("Q", data, at + 32)
        elif kind == 0 and mapped_bytes:
            assert data[at + 56:at + size].split(b"\0", 1)[1] == bytes(8)
        elif kind == 0:
            name, code = data[at + 56:at + size].split(b"\0", 1)
            names.add(name.decode())
            assert name == b"of_plugin" or (name, len(code), code[4], code[16]) == (
                b"f%d" % line, CODE_BYTES, 16 * (line % 13), 1 + line % 251)
        at += size
    # Or the kill came before a failed write was taken back.
    assert at == len(data) or not data or (
        was_killed(host) and (len(data) % PAGE_BYTES == 0 or may_fill(host)))
    return names


def check_perf(host):
    for path in host.files.glob("jit-*.dump"):
        serials = sorted(int(name[1:]) for name in check_dump(host, path) - {"of_plugin"})
        if path.name == f"jit-{host.pid}.dump" and serials and not may_fill(host):
            assert serials[-1] - len(serials) <= (WORKERS if was_killed(host) else 0)
    for path in host.perf_maps():
        text = path.read_text() if path.exists() else ""
        *lines, rest = text.split("\n")
        assert all(re.fullmatch(r"[0-9a-f]+ (2a f\d+ ?|8 of_plugin)", line) for line in lines)
        assert not rest or (was_killed(host) and (len(text) % PAGE_BYTES == 0 or may_fill(host)))


def check_files(host, with_stacks=True):
    check_trace(host, with_stacks)
    check_snaps(host)
    check_snapshots(host)
    check_objects(host)
    check_perf(host)
