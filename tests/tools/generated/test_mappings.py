"""Code and stacks in unusual places, in a live process and in both kinds of core."""
import re
import signal

import pytest

from support import JITLAMP, run
from tools.crash.cores import allow_cores, dumped_in, kernel_core
from tools.generated.running import PROGRAMS, await_stop, report_of, running


def make_object(directory, path, name, address, size):
    """An object that has a symbol for some code, and no table."""
    run("as", "-o", "object.o", cwd=directory,
        input=f".type {name}, @function; {name}: .skip {size}; .size {name}, {size}\n")
    run("ld", "-e0", f"-Ttext={address:#x}", "object.o", "-o", path, cwd=directory)
    run("objcopy", "--only-keep-debug", path, cwd=directory)


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    directory = tmp_path_factory.mktemp("mappings")
    gcc = ["gcc", "-g", "-O1", "-fno-inline", "-D_GNU_SOURCE", PROGRAMS / "mappings.c"]
    run(*gcc, "-DLIBRARY", "-shared", "-fPIC", "-s", "-o", "lib.so", cwd=directory)
    run(*gcc, "-no-pie", "./lib.so", "-o", "host", cwd=directory)
    found = re.search(r"(\w+) (\w+) T with_table", run("nm", "-S", "host", cwd=directory))
    make_object(directory, "cover.elf", "builtin", int(found[1], 16), int(found[2], 16))
    make_object(directory, "jit.elf", "compiled", 0x60000000, 5)
    return directory


@pytest.fixture(params=["live", "core", "gcore"])
def look(request, built, tmp_path):
    """Gives the functions above wait_here, and why the stack stops."""
    def look_at(scenario, status=0):
        for name in ("lib.so", "cover.elf", "jit.elf"):
            (tmp_path / name).symlink_to(built / name)
        # gcore loses all of a region that has a guard in it.
        with running([built / "host", scenario], tmp_path, preexec_fn=allow_cores,
                     env={"NO_GUARDS": "1"} if request.param == "gcore" else {}) as process:
            arguments = ["stack", process.pid]
            if request.param == "gcore":
                run("gcore", "-o", tmp_path / "gcore", process.pid)
                arguments = ["crash", tmp_path / f"gcore.{process.pid}"]
            elif request.param == "core":
                process.communicate(b"\n")
                arguments = ["crash", dumped_in(tmp_path)]
            else:
                process.send_signal(signal.SIGSTOP)
                await_stop(process.pid)
            threads = report_of(JITLAMP, *arguments, status=status)["threads"]
        thread, = [each for each in threads if "'wait_here'" in str(each["frames"])]
        names = [frame["function"] for frame in thread["frames"]]
        end = names.index("main") if "main" in names else len(names)
        return names[names.index("wait_here") + 1:end], thread["stopped"]

    return look_at


@pytest.mark.parametrize("scenario, expected", [
    ("mapped_again", ["with_table"]), ("moved_to_other_pages", ["with_table"]),
    ("loaded_twice", ["in_library", "through_second_copy", "in_library"]),
    ("covered_by_object", ["builtin"]), ("through_shared_memory", ["compiled"])])
def test_the_stack_reaches_main(look, scenario, expected):
    assert look(scenario) == ([*expected, scenario], None)


def test_a_caller_on_a_lower_stack_in_the_same_region(look):
    names, reason = look("between_guarded_stacks")
    assert names[:3] == ["switch_stacks", "on_lower_stack", "start_thread"] and not reason


@pytest.mark.parametrize("scenario", ["pointer_into_another_stack", "pointer_to_stale_record"])
def test_a_frame_pointer_gives_no_wrong_frame(look, scenario):
    names, reason = look(scenario, status=1)
    assert "innocent" not in names and "no frame rules" in reason


@pytest.mark.parametrize("scenario", ["coroutine_with_link", "coroutine_with_no_caller"])
def test_a_coroutine_is_not_damage(look, scenario):
    names, reason = look(scenario)
    assert names[0] == "in_coroutine" and len(names) <= 2 and not reason


@pytest.mark.parametrize("in_thread", [False, True])
def test_musls_threads_end_without_a_table(in_thread, tmp_path):
    (tmp_path / "a.c").write_text(f"""
        #include <pthread.h>
        #include <unistd.h>
        void *wait_here(void *none) {{ write(1, "ready\\n", 6); for (;;); }}
        int main(void) {{
            pthread_t thread;
            if ({int(in_thread)})
                pthread_create(&thread, 0, wait_here, 0), pthread_join(thread, 0);
            wait_here(0);
        }}""")
    run("musl-gcc", "-g", "-static", "a.c", cwd=tmp_path)
    with running([tmp_path / "a.out"], tmp_path) as process:
        thread = report_of(JITLAMP, "stack", process.pid)["threads"][-1]
    assert not thread["stopped"] and len(thread["frames"]) >= 3


def test_a_plt_with_no_table(tmp_path):
    """The call faults as it reads its slot."""
    (tmp_path / "a.c").write_text("""
        #include <sys/mman.h>
        #include <unistd.h>
        int beside_slots = 1;
        int main(void) {
            mprotect((void *)((long)&beside_slots & -4096), 4096, PROT_NONE);
            return getpid() + 1;
        }""")
    run("clang-19", "-g", "-O1", "-fuse-ld=lld", "-Wl,-z,lazy,-z,separate-loadable-segments",
        "a.c", cwd=tmp_path)
    report = report_of(JITLAMP, "crash", kernel_core([tmp_path / "a.out"], tmp_path), status=0)
    assert [(frame["function"], frame["unwound_by"]) for frame in report["threads"][0]["frames"]][
        :2] == [(None, "derived"), ("main", "table")]
