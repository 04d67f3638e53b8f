"""Every command meets the same mistake in the same way."""
import os
import re
import signal
import subprocess

import pytest

from support import BUILD, JITLAMP, ROOT, run

TRACE = ROOT / "tests/tracing/version-1.trace"
SNAPSHOT = ROOT / "tests/tools/snapshot/sample.heapsnapshot"

# A use that works. The word in capitals is the input.
USES = {
    "symbolize": "-e PROGRAM main", "index": "PROGRAM", "lookup": "PROGRAM main",
    "check-unwind": "PROGRAM", "same-code": "PROGRAM PROGRAM", "coverage": "PROGRAM",
    "trace print": "TRACE", "trace export": "TRACE", "trace check": "TRACE",
    "heap summary": "SNAPSHOT", "heap top": "SNAPSHOT", "heap paths": "SNAPSHOT (string)",
    "heap diff": "SNAPSHOT SNAPSHOT", "heap suspects": "SNAPSHOT",
    "heap shrink": "SNAPSHOT -o out", "heap report": "SNAPSHOT -o out"}
READERS = {**USES, "trace list": "PROGRAM", "crash": "PROGRAM CORE"}
LEAVES = [*READERS, "trace record", "stack", "profile"]
MENUS = ["", "trace", "heap"]


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    program = tmp_path_factory.mktemp("manners") / "program"
    run("cc", "-g", "-xc", "-", "-o", program, input="int main(int count) { return count; }")
    return {"PROGRAM": program, "TRACE": TRACE, "SNAPSHOT": SNAPSHOT}


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def use(command, files):
    return [*command.split(), *(files.get(word, word) for word in READERS[command].split())]


def complaint(*arguments, program=JITLAMP, stdout=subprocess.PIPE):
    """The one line with which it refuses."""
    result = subprocess.run([program, *arguments], stdin=subprocess.DEVNULL, stdout=stdout,
                            stderr=subprocess.PIPE, text=True, timeout=120)
    assert result.returncode == 2 and not result.stdout, result
    assert re.fullmatch(r"jitlamp: .*\n", result.stderr), result.stderr
    return result.stderr[len("jitlamp: "):-1]


def test_these_are_all_the_commands():
    listed = set()
    for menu in MENUS:
        names = run(JITLAMP, *menu.split(), "--help").split("Commands:\n")[1].split("\n\n")[0]
        listed |= {f"{menu} {word}".strip() for word in re.findall("  ([a-z-]+)  ", names)}
    assert listed == {*LEAVES, "trace", "heap", "gdb", "lldb", "help", "completion"}


@pytest.mark.parametrize("command", [*LEAVES, *MENUS, "gdb", "lldb", "help", "completion"])
def test_help(command):
    shown = run(JITLAMP, *command.split(), "--help")
    assert shown.startswith(f"Usage: jitlamp {command}")
    assert re.search(r"\n\nExample:\n(  .*\n)+\Z", shown)
    assert max(map(len, shown.splitlines())) <= 100
    assert max(map(len, shown.split("Example:")[0].splitlines())) <= 80
    assert run(JITLAMP, *command.split(), "-h") == shown
    assert run(JITLAMP, "help", *command.split()) == shown
    if command in READERS:
        assert run(JITLAMP, *use(command, {}), "--help") == shown
    if command in MENUS:
        assert run(JITLAMP, *command.split(), "--help", "more") == shown
    with open("/dev/full", "w") as full:
        assert "No space left" in complaint(*command.split(), "--help", stdout=full)


def test_the_first_help_fits_a_screen_and_starts_from_problems():
    shown = run(JITLAMP, "help")
    assert len(shown.splitlines()) < 24 and max(map(len, shown.splitlines())) <= 80
    for problem, command in (("It hangs", "stack"), ("It crashed", "crash"), ("It leaks", "heap"),
                             ("It is slow", "profile"), ("Debug a JIT", "gdb")):
        assert re.search(f"(?m)^  {problem} +{command}  ", shown)
    assert run(JITLAMP, "heap", "help", "top") == run(JITLAMP, "heap", "top", "--help")


def test_like_options_are_spelled_alike():
    spellings = {}
    for command in LEAVES:
        shown = run(JITLAMP, "help", *command.split())
        for whole, name in re.findall(r"(?m)^  ((?:-\w,|   ) --([\w-]+).*?)(?:  |$)", shown):
            spellings.setdefault(name, set()).add(whole)
    assert spellings["output"] == {"-o, --output OUT"}
    # The letter is addr2line's, and `index --addresses` is another thing.
    assert [name for name in spellings if len(spellings[name]) > 1] == ["addresses"]


@pytest.mark.parametrize("words, meant", [
    ("stak", "stack"), ("porfile", "profile"), ("Heap", "heap"), ("sym", "symbolize"),
    ("symbolise", "symbolize"), ("check_unwind", "check-unwind"), ("suspects", "heap suspects"),
    ("heap sumary", "summary"), ("help heap dif", "diff"), ("help crsh", "crash"),
    ("--verison", "--version"), ("version", "--version"), ("trace --hlep", "--help"),
    ("stack --frame 3", "--frames"), ("stack --fra", "--frames"), ("stack -json", "--json"),
    ("stack --jso=1", "--json"), ("profile --duratoin=3", "--duration"),
    ("index --gdb", "--gdb-index or --gdb-cache"), ("trace export --format=CTF", "ctf"),
    ("trace export --format chorme", "chrome"), ("symbolize --demangle=rsut", "rust"),
    ("completion bsah", "bash"),
    ("frobnicate", None), ("x", None), ("heap --json", None), ("stack --zzz", None),
    ("symbolize --targe=x", None), ("trace export --format=xml", None), ("completion fish", None),
    ("help stack more", None), ("a" * 5000, None)], ids=lambda value: str(value)[:40])
def test_a_suggestion(words, meant):
    ending = complaint(*words.split()).rsplit("; ", 1)[1]
    assert ending == f"did you mean {meant}?" if meant else ending.startswith("see `jitlamp ")


@pytest.mark.parametrize("command", ["stack", "profile", "trace list", "trace record"])
def test_every_command_on_a_process_takes_p(command):
    assert complaint(*command.split(), "-p", "node").startswith('"node" is not the id of a process')
    assert str(2**31 - 1) in complaint(*command.split(), "--pid", str(2**31 - 1))


@pytest.mark.parametrize("command", ["profile", "trace list", "trace record"])
def test_an_id_without_p(command):
    assert complaint(*command.split(), "1234").endswith("; did you mean -p 1234?")
    assert "did you mean" not in run(JITLAMP, *command.split(), "--", "1234", status=None)


@pytest.mark.parametrize("program, status", [("absent", 127), ("./absent", 127), ("text", 126),
                                             ("./text", 126)])
def test_a_program_that_cannot_run_leaves_the_last_trace_alone(program, status, tmp_path):
    (tmp_path / "text").touch()
    (tmp_path / "jitlamp.trace").write_bytes(TRACE.read_bytes())
    run(JITLAMP, "trace", "record", program, status=status, env={"PATH": "/bin::/usr/bin"})
    assert (tmp_path / "jitlamp.trace").read_bytes() == TRACE.read_bytes()


def test_a_stack_is_of_one_process():
    for words in (["1", "2"], ["-p", "1", "2"]):
        assert complaint("stack", *words).startswith("stack takes the id of one process")


@pytest.mark.parametrize("command", ["profile", "trace record"])
def test_the_status_of_a_program_is_the_shells(command, tmp_path):
    def status_of(*program):
        return subprocess.run([JITLAMP, *command.split(), "--", *program], capture_output=True,
                              preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
                              timeout=120).returncode
    (tmp_path / "text").touch()
    assert [status_of("./absent"), status_of("./text")] == [127, 126]
    assert [status_of("sh", "-c", script) for script in ("exit 7", "kill $$", "kill -INT $$")] == [
        7, 128 + signal.SIGTERM, -signal.SIGINT]


@pytest.mark.parametrize("command", LEAVES)
def test_a_mistake_among_the_arguments(command):
    hint = f"; see `jitlamp {command} --help`"
    for mistake, message in (("--quickly", f"{command} has no option --quickly"),
                             ("-Zh", f"{command} has no option -Z"),
                             ("--\033[2J", rf"{command} has no option --\x1b[2J"),
                             ("--help=me", "--help takes no value")):
        assert complaint(*command.split(), mistake) == message + hint
    if command != "symbolize":
        assert re.fullmatch(f"{command} takes .*{hint}", complaint(*command.split()))


def test_only_a_drop_in_takes_an_abbreviation(inputs):
    for words in (["--js"], ["--thread", "2"], ["--thread=2"]):
        option = words[0].split("=")[0]
        assert f"has no option {option};" in complaint("heap", "summary", *words, "x")
    assert "has no option --func;" in complaint("symbolize", "--func")
    assert run(BUILD / "libexec/jitlamp/addr2line", "--func", "--ex", inputs["PROGRAM"],
               "main").startswith("main\n")


@pytest.mark.parametrize("words, message", [
    ("trace export TRACE --ctf --chrome -o out", "not both ctf and chrome"),
    ("lookup PROGRAM main --glob --regex", "not both"),
    ("lookup PROGRAM main --regex --glob", "not both"),
    ("trace record --files 3 true", "--files needs --rotate"),
    ("trace print TRACE --since 2 --until 1", "--since is later than --until")])
def test_options_that_contradict_each_other(words, message, inputs):
    assert message in complaint(*(inputs.get(word, word) for word in words.split()))


def test_a_bad_letter_is_not_blamed_on_the_argument_before_it():
    assert complaint("index", "--json", "-Zh").startswith("index has no option -Z;")
    assert complaint("index", "--json", "file", "-Zh").startswith("index has no option -Z;")


@pytest.mark.parametrize("menu", MENUS)
def test_a_command_that_there_is_not(menu):
    assert complaint(*menu.split(), "x\n") == (
        rf'there is no command "x\x0a"; see `{f"jitlamp {menu}".strip()} --help`')
    assert "options go after the command" in complaint(*menu.split(), "--json")


@pytest.mark.parametrize("name", ["addr2line", "llvm-symbolizer"])
def test_the_drop_ins(name):
    program = BUILD / "libexec/jitlamp" / name
    assert "has no option --fast; see" in complaint("--fast", program=program)
    assert complaint("-e", program=program).startswith("-e takes a value; see")
    with open("/dev/full", "w") as full:
        assert "No space left" in complaint("--version", program=program, stdout=full)


@pytest.mark.parametrize("command, option", [
    ("index", "--threads"), ("coverage", "--top"), ("crash", "--frames"), ("crash", "--last"),
    ("trace print", "--thread"), ("heap top", "--top"), ("heap top", "--depth"),
    ("heap shrink", "--keep")])
def test_a_bad_number(command, option):
    assert complaint(*command.split(), option).startswith(f"{option} takes a value; see")
    for value in ("", "x", "-1", " 1", "1.5", "1k", "9" * 20):
        assert re.fullmatch(rf'{option} takes a number from \d+ (up|to \d+), not "{value}"',
                            complaint(*command.split(), f"{option}={value}"))


@pytest.mark.parametrize("command", READERS)
def test_a_file_that_will_not_do(command, tmp_path):
    (tmp_path / "directory").mkdir()
    (tmp_path / "empty").touch()
    (tmp_path / "text").write_text("Some words. " * 1000)
    for name, message in (("absent", "cannot open {}: No such file"), ("empty", "{} is empty"),
                          ("directory", "{} is a directory"), ("text", "{} is not a")):
        path = tmp_path / name
        arguments = use(command, dict.fromkeys(["PROGRAM", "TRACE", "SNAPSHOT", "CORE"], path))
        assert complaint(*arguments).startswith(message.format(path))


@pytest.mark.parametrize("command", USES)
def test_output_that_cannot_be_written(command, inputs):
    arguments = use(command, inputs)
    with open("/dev/full", "w") as full:
        result = subprocess.run([JITLAMP, *arguments], stdout=full, stderr=subprocess.PIPE,
                                text=True, timeout=120)
    assert result.returncode == 2
    assert result.stderr.endswith("jitlamp: cannot write the output: No space left on device\n")
    reader, writer = os.pipe()
    os.close(reader)
    result = subprocess.run([JITLAMP, *arguments], stdout=writer, stderr=subprocess.PIPE,
                            text=True, timeout=120)
    os.close(writer)
    assert result.returncode == -13 and "cannot" not in result.stderr


@pytest.mark.parametrize("command", [["index", "--gdb-index", "PROGRAM"],
                                     ["trace", "export", "TRACE"], ["heap", "report", "SNAPSHOT"]])
def test_a_link_such_as_dev_stdout_is_left_alone(command, inputs, tmp_path):
    link = tmp_path / "stdout"
    link.symlink_to("/proc/self/fd/1")
    with open("redirected", "w") as file:
        assert "not a regular file" in complaint(
            *(inputs.get(word, word) for word in command), "-o", link, stdout=file)
    assert link.is_symlink()


def test_a_recording_is_not_named_after_standard_output(tmp_path):
    assert "name a file with -o" in complaint("trace", "record", "-o", "-", "true")
    assert not (tmp_path / "-").exists()
