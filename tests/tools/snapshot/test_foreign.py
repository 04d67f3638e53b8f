"""A file that jitlamp does not read is named as what it is."""
import gzip
import tarfile
import zipfile

import pytest

from support import run
from tools.snapshot.heaps import heap, shop

FIREFOX_METADATA = b"\x09\x08\x80\x80\xf9\xc0\xc1\xc4\x82\x03"
# A period's type and length, a sample's type, and two strings.
PPROF = b"\x5a\x04\x08\x01\x10\x02\x60\x80\x80\x20\x0a\x04\x08\x03\x10\x04\x32\x00\x32\x05space"


def refusal(path):
    message = heap("summary", path, status=2)
    assert "damaged" not in message and "cut short" not in message
    return message


@pytest.mark.parametrize("pack", [bytes, gzip.compress], ids=["plain", "gzip"])
@pytest.mark.parametrize("start, name", [
    (b"JAVA PROFILE 1.0.3\0\0\0\0\4", "hprof-conv"),
    (b"\0\x12portable heap dump\0\0\0\6", "OpenJ9's portable heap dump"),
    (b"// Version: JRE 17 Linux amd64-64", "OpenJ9's classic heap dump"),
    (b"FLR\0\0\2\0\1", "Flight Recorder"),
    (b"go1.7 heap dump\n\6\0\x08", "a Go heap dump"),
    (b"\x14\0\0\0!FastSerialization.1\4", ".NET gcdump"),
    (b"MDMP\x93\xa7", "a minidump"),
    (b"memray\0\x0b\0\0\0", "memray"),
    (b"dartheap\0", "Dart"),
    (b"heap profile: 1: 16 [1: 16] @ heap/1048576\n", "pprof"),
    (b'{"version":2,"type":"Inspector","nodes":[', "JavaScriptCore"),
    (FIREFOX_METADATA + b"\x20\x08\x01", "Firefox"),
    (PPROF, "a pprof profile"),
], ids=lambda value: value if isinstance(value, str) else "")
def test_by_its_first_bytes(start, name, pack, tmp_path):
    (tmp_path / "file").write_bytes(pack(start))
    assert name in refusal(tmp_path / "file")


@pytest.mark.parametrize("option, name", [("cpu", "V8's CPU profile"),
                                          ("heap", "sampled allocation profile")])
def test_nodes_other_files(option, name, tmp_path):
    run("node", f"--{option}-prof", f"--{option}-prof-name=file", "-e", "0", cwd=tmp_path)
    assert name in refusal(tmp_path / "file")


def test_a_core(tmp_path):
    run("gdb", "-batch", "-nx", "-ex", "starti", "-ex", f"gcore {tmp_path}/core", "/bin/true")
    assert "jitlamp crash" in refusal(tmp_path / "core")


def test_archives(tmp_path):
    path = shop().write(tmp_path / "shop")
    with zipfile.ZipFile(tmp_path / "shop.zip", "w") as archive:
        archive.write(path, "shop")
    assert "unzip -p" in refusal(tmp_path / "shop.zip")
    with tarfile.open(tmp_path / "shop.tgz", "w:gz") as archive:
        archive.add(path, "shop")
    assert "tar -xO" in refusal(tmp_path / "shop.tgz")


def test_white_space_is_no_protocol_buffer(tmp_path):
    path = shop().write(tmp_path / "shop")
    path.write_text("\n" * 300 + path.read_text())
    assert "Order" in heap("summary", path)
