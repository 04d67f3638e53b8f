"""A process's files are found wherever it has them, with no more than ptrace's permission."""
import os
import re
import shutil
import signal
import struct

import pytest

from support import JITLAMP, run
from tools.crash.cores import allow_cores, dumped_in
from tools.crash.reports import report
from tools.stack.looks import ORDINARY, Target, functions_of, look

LIBRARY = r"""
#include <unistd.h>
static __attribute__((noinline)) int inner(void)
{
    char byte;
    return write(1, "ready\n", 6) + read(0, &byte, 1) - 6;
}
int exported(void) { return inner(); }
""" + "".join(f"int other_{number}(void) {{ return {number}; }}\n" for number in range(50))
PROGRAM = """
#include <unistd.h>
int exported(void);
static __attribute__((noinline)) int outer(void) { return exported(); }
int main(int count, char **words) { return (count > 1 && chroot(words[1])) || outer(); }
"""
OPTIONS = ["-g", "-O2", "-fno-optimize-sibling-calls", "-xc", "-"]
WHOLE = ["inner", "exported", "outer", "main"]


@pytest.fixture(params=["root", "ordinary"])
def user(request):
    """An ordinary user may not follow the links in /proc/PID/map_files."""
    return ORDINARY if request.param == "ordinary" else []


def build(folder, *options, library=LIBRARY):
    folder.mkdir(parents=True, exist_ok=True)
    run("cc", *OPTIONS, "-shared", "-fPIC", "-o", folder / "libpart.so", *options, input=library)
    run("cc", *OPTIONS, "-L", folder, "-lpart", "-Wl,-rpath,$ORIGIN", "-o", folder / "program",
        *options, input=PROGRAM)
    return folder / "program"


def split(file, debug):
    debug.parent.mkdir(parents=True, exist_ok=True)
    run("objcopy", "--only-keep-debug", file, debug)
    run("objcopy", "--strip-all", f"--add-gnu-debuglink={debug}", file)


def by_build_id(directory, file):
    identity = re.search(r"Build ID: (\w+)", run("readelf", "-n", file))[1]
    return directory / ".build-id" / identity[:2] / f"{identity[2:]}.debug"


@pytest.fixture
def own_frames(public, user):
    """The four frames from `inner` to `main`."""
    def find(target, *options):
        target.await_calls()
        (thread,) = look(target.pid, *options, command=[*user, public(JITLAMP)])["threads"]
        end = functions_of(thread).index("main") + 1
        return {"frames": thread["frames"][end - 4:end]}
    return find


@pytest.mark.parametrize("name", ["with spaces", "new\nline", "back\\012slash", "x (deleted)"])
@pytest.mark.parametrize("identity", ["sha1", "none"])
def test_odd_paths(public_folder, user, own_frames, name, identity):
    program = build(public_folder / "files", f"-Wl,--build-id={identity}")
    library = program.with_name("libpart.so").rename(program.with_name(name))
    program.with_name("libpart.so").symlink_to(name)
    with Target(*user, program) as target:
        found = own_frames(target)
    assert functions_of(found) == WHOLE
    assert found["frames"][0]["module"] == str(library).replace("\n", "\\x0a")


@pytest.mark.parametrize("options", [[], ["-Wl,--build-id=none,--hash-style=sysv"],
                                     ["-fuse-ld=lld", "-B/usr/lib/llvm-19/bin"]])
@pytest.mark.parametrize("fate", ["deleted", "replaced", "a FIFO"])
def test_files_that_are_gone(public_folder, user, own_frames, options, fate):
    """A library that is rebuilt from memory has only its exported names."""
    folder = public_folder / "files"
    with Target(*user, build(folder, *options)) as target:
        shutil.rmtree(folder)
        if fate == "replaced":
            build(folder, *options, library=LIBRARY.replace("inner", "wrong"))
        if fate == "a FIFO":
            folder.mkdir()
            for name in ("libpart.so", "libpart.so (deleted)"):
                os.mkfifo(folder / name)
        names = functions_of(own_frames(target))
    assert names[1:] == WHOLE[1:] and names[0] in ([None] if user else [None, "inner"])


def test_a_deleted_library_has_its_debug_file(public_folder, user, own_frames):
    program = build(public_folder / "files")
    library = program.with_name("libpart.so")
    split(library, by_build_id(public_folder, library))
    with Target(*user, program) as target:
        library.unlink()
        found = own_frames(target, "--debug-file-directory", public_folder)
    assert functions_of(found) == WHOLE and found["frames"][0]["line"] == 6


def test_a_deleted_c_library(public_folder, user, own_frames):
    program = build(public_folder / "files")
    libc = shutil.copy(run("cc", "-print-file-name=libc.so.6").strip(), program.parent)
    with Target(*user, program, env={"LD_LIBRARY_PATH": str(program.parent)}) as target:
        os.unlink(libc)
        assert functions_of(own_frames(target)) == WHOLE


@pytest.mark.parametrize("place", ["inside", "beside", "by build id", "by path", "split"])
def test_another_mount_and_pid_namespace(public_folder, user, own_frames, place):
    """The same path has another build here."""
    inside, outside = public_folder / "inside", public_folder / "outside"
    build(outside, library=LIBRARY.replace("inner", "wrong"))
    library = build(inside).with_name("libpart.so")
    (inside / "debug").mkdir()
    if place == "split":
        (inside / "part.c").write_text(LIBRARY.replace("noinline", "always_inline"))
        run("cc", "-g", "-gsplit-dwarf", f"-fdebug-prefix-map={inside}=/usr/lib", "-dumpdir",
            "debug/", "-shared", "-fPIC", "-o", library, "part.c", cwd=inside)
    elif place != "inside":
        split(library, {"beside": inside / "part.debug",
                        "by build id": by_build_id(inside / "debug", library),
                        "by path": inside / f"debug{outside}/part.debug"}[place])
    script = 'mount --bind "$0" "$1" && mount --bind "$0/debug" /usr/lib/debug && exec "$1/program"'
    with Target(*user, "unshare", "--map-root-user", "--mount", "--pid", "--fork", "--kill-child",
                "sh", "-c", script, inside, outside) as target:
        target.enter_child()
        assert functions_of(own_frames(target)) == WHOLE


@pytest.mark.parametrize("identity", ["sha1", "none"])
@pytest.mark.parametrize("namespace", [[], ["--mount"]])
def test_a_chroot(public_folder, user, own_frames, identity, namespace):
    """The C library was loaded before it, and lies outside."""
    program = build(public_folder / "jail/bin", f"-Wl,--build-id={identity}")
    with Target(*user, "unshare", "--map-root-user", *namespace, program,
                public_folder / "jail") as target:
        assert functions_of(own_frames(target)) == WHOLE


def test_program_headers_at_the_end_of_a_file(tmp_path):
    """BOLT and patchelf put them there."""
    program, library = build(tmp_path), tmp_path / "libpart.so"
    image = bytearray(library.read_bytes().ljust(1 << 16, b"\0"))
    offset, size, count = struct.unpack_from("<Q14xHH", image, 32)
    struct.pack_into("<Q", image, 32, len(image))
    library.write_bytes(image + image[offset:offset + size * count])
    with Target(program, cwd=tmp_path, preexec_fn=allow_cores) as target:
        target.await_calls()
        running, = look(target.pid)["threads"]
        target.process.send_signal(signal.SIGABRT)
        target.process.wait()
    dead, = report(program, dumped_in(tmp_path))["threads"]
    for thread in running, dead:
        assert [name for name in functions_of(thread) if name in WHOLE] == WHOLE
