"""The example's snapshots show its leak, and the manual's program works and stands alone."""
import gzip
import json
import re
import subprocess

import pytest

from devtools import oracle
from support import BUILD, ROOT, run

LEAKY = BUILD / "examples/heap/leaky"


def test_the_listeners_retain_the_sessions_and_their_profiles(tmp_path):
    run(LEAKY, 1000, tmp_path / "heap")
    found = oracle.analyse(BUILD, "edges", tmp_path / "heap")
    rows = {row["name"]: row for row in found["classes"]}
    assert [rows[name]["count"] for name in ("Function", "Session", "Profile")] == [1000] * 3
    assert rows["List"]["retained_size"] > 0.9 * found["total_size"]
    assert rows["WeakMap"]["retained_size"] == rows["WeakMap"]["shallow_size"]
    profile = found["references"][found["names"].index("Profile")]
    assert [edge[:2] for edge in profile] == [["property", "name"], ["element", "1"]]


def test_a_later_snapshot_shows_only_what_is_new(tmp_path):
    run(LEAKY, 100, tmp_path / "old")
    run(LEAKY, 130, tmp_path / "new")
    rows = oracle.analyse(BUILD, "diff", tmp_path / "old", tmp_path / "new")
    assert {row["name"]: (row["added_count"], row["removed_count"]) for row in rows} == {
        "Function": (30, 0), "Session": (30, 0), "Profile": (30, 0), "(string)": (90, 0)}


@pytest.mark.parametrize("options", [[], ["--fork"], ["--fork", "--omit-strings"]])
def test_it_compresses_into_a_pipe(options, tmp_path):
    packed = subprocess.run([LEAKY, *options, "20000", "-"], stdout=subprocess.PIPE, check=True,
                            timeout=120).stdout
    text = gzip.decompress(packed)
    assert len(packed) < len(text) / 3
    assert text.count(b"secret-") == (0 if "--omit-strings" in options else 20000)
    (tmp_path / "heap").write_bytes(text)
    assert oracle.analyse(BUILD, "summary", tmp_path / "heap")["nodes"] == 6 * 20000 + 5


@pytest.mark.parametrize("options", [[], ["--fork"]])
def test_a_full_device_is_reported(options):
    with open("/dev/full", "wb") as full:
        result = subprocess.run([LEAKY, *options, "10", "-"], stdout=full, stderr=subprocess.PIPE,
                                timeout=120)
    assert result.returncode == 1
    assert b"No space left on device" in result.stderr


@pytest.mark.parametrize("compiler", ["gcc -xc -std=c99", "g++ -xc++ -std=c++11"])
def test_the_manuals_program(compiler, tmp_path):
    source = re.search(r"```c\n(.*?)```", (ROOT / "docs/writing-heaps.md").read_text(), re.S)[1]
    run(*compiler.split(), "-Wall", "-Wpedantic", "-Werror", f"-I{ROOT}/include", "-o", "host", "-",
        "-xnone", BUILD / "libjitlamp.a", input=source, cwd=tmp_path)
    run("./host", cwd=tmp_path)
    rows = oracle.analyse(BUILD, "summary", tmp_path / "app.heapsnapshot")["classes"]
    assert [(row["name"], row["count"]) for row in rows] == [("Pair", 2)]


def test_a_static_link_takes_only_the_writer_and_the_base():
    listing = run("nm", "--line-numbers", "--defined-only", LEAKY)
    files = set(re.findall(rf"\t{re.escape(str(ROOT))}/src/(\S+):\d+", listing))
    assert {file.rsplit("/", 1)[0] for file in files - {"format/heap_file.h"}} == {
        "base", "runtime/heap"}


@pytest.mark.parametrize("options", [[], ["--fork"]])
def test_the_header_has_the_resident_memory(options, tmp_path):
    run(LEAKY, *options, 20000, tmp_path / "heap")
    document = json.loads((tmp_path / "heap").read_text())
    total = sum(document["nodes"][3::6])
    assert total < document["snapshot"]["resident_bytes"] < 4 * total
