"""Tab in real shells, on a terminal, with the script loaded in each way that a user would."""
import os
import pty
import re
import select
import signal
import subprocess

import pytest

from support import JITLAMP, run

# Ctrl-T prints the line that is being edited, and clears it.
BASH = r"""PS1='ready> '; unset HISTFILE
show() { printf '\n<<%s>>\n' "$READLINE_LINE"; READLINE_LINE=; }
bind -x '"\C-t": show'
"""
ZSH = r"""PS1='ready> '; bindkey -e; unsetopt auto_menu
show() { printf '\n<<%s>>\n' "$BUFFER"; BUFFER=; zle reset-prompt; }
zle -N show; bindkey '^T' show
"""
STARTUPS = {
    "bash": BASH + "source /usr/share/bash-completion/bash_completion",
    "bash sourced": BASH + "source <(jitlamp completion bash)",
    "zsh": ZSH + "fpath+=(~/functions); autoload compinit; compinit -u -d ~/dump",
    "zsh sourced": ZSH + "autoload compinit; compinit -u -D; source <(jitlamp completion zsh)"}


class Shell:
    def __init__(self, name, home):
        self.name = name
        for startup in (".bashrc", ".zshrc"):
            (home / startup).write_text(STARTUPS[name] + "\n")
        self.child, self.terminal = pty.fork()
        if not self.child:
            os.chdir(home / "work")
            words = ["zsh", "-d"] if "zsh" in name else ["bash", "--rcfile", home / ".bashrc"]
            os.execvpe(words[0], words, {"HOME": str(home), "TERM": "xterm", "INPUTRC": "/dev/null",
                                         "PATH": f"{home}/bin:/usr/bin:/bin", "LC_ALL": "C.UTF-8"})
        self.read_until("ready> ")

    def read_until(self, pattern):
        shown = b""
        while not (found := re.search(pattern, shown.decode(errors="replace"), re.S)):
            assert select.select([self.terminal], [], [], 120)[0], shown
            shown += os.read(self.terminal, 65536)
        return found

    def type(self, keys):
        """The line as it is after those keys."""
        os.write(self.terminal, f"{keys}\x14".encode())
        found = self.read_until(r"<<(.*)>>.*ready> ")
        assert not re.search(r"bash: |_jitlamp:|not found", found.string), found.string
        return found[1]

    def close(self):
        os.kill(self.child, signal.SIGKILL)
        os.waitpid(self.child, 0)
        os.close(self.terminal)


@pytest.fixture(scope="module", params=STARTUPS)
def shell(request, tmp_path_factory):
    home = tmp_path_factory.mktemp("home")
    files = {".local/share/bash-completion/completions/jitlamp": run(JITLAMP, "completion", "bash"),
             "functions/_jitlamp": run(JITLAMP, "completion", "zsh"), "bin/unusual-vm": "",
             "work/my heap.json": "", "work/root file": "", "work/root dir/inner": "",
             "work/-dashed": "", "work/a:b.trace": "", "work/program": "", "work/$(touch x)": ""}
    for name, text in files.items():
        (home / name).parent.mkdir(parents=True, exist_ok=True)
        (home / name).write_text(text)
    for name in ("bin/unusual-vm", "work/program"):
        (home / name).chmod(0o755)
    (home / "bin/jitlamp").symlink_to(JITLAMP)
    shell = Shell(request.param, home)
    yield shell
    shell.close()


# What is typed before the bar, and what Tab adds after it.
LINES = r"""
sta|ck
heap sus|pects
help tra|ce
help heap su|
help heap sum|mary
heap help di|ff
help stack --js|
--v|ersion
trace --h|elp
completion z|sh
stack --js|on
stack 12 --runt|ime-frames
index --gdb|-
symbolize --targ|
nonsense pro|
trace export --format ct|f
trace export --format=ch|rome
trace export -e gc:mark --format=ch|rome
trace export --format=ctf pro|gram
symbolize --demangle=r|ust
symbolize -fCe pro|gram
symbolize -eprogram pro|
symbolize --exe=pro|gram
heap summary my|\ heap.json
heap summary my\ h|eap.json
heap summary 'my h|eap.json'
heap summary "my h|eap.json"
heap summary ~/work/pro|gram
heap summary 'my heap.json' --to|p
heap diff my\ heap.json pro|gram
heap report --output=my|\ heap.json
heap summary --top pro|
heap paths program pro|
heap summary program pro|
heap summary program > pro|gram
crash --sysroot ro|ot\ dir/
crash --sysroot=ro|ot\ dir/
crash -- -da|shed
crash -- --js|
trace record --print --str|eam
trace record --print unusual|
trace record --print gc unusual|-vm
profile --rate 9 unusual|-vm
profile -o x.html -- unusual|-vm
profile -- ./pro|gram
profile -- ./program --js|
profile ./program --js|
profile -- ./program my|\ heap.json
gdb pro|gram
gdb -ex run --args unusual|-vm
lldb -- unusual|-vm
""".strip().splitlines()


def test_what_tab_adds(shell):
    lines = {line: shell.type(f"jitlamp {line.split('|')[0]}\t").rstrip() for line in LINES}
    assert lines == {line: f"jitlamp {line.replace('|', '')}" for line in LINES}


def test_only_what_is_before_the_cursor_counts(shell):
    back = "\x02" * len(" x --json")
    assert shell.type(f"jitlamp heap sum x --json{back}\t").split() == (
        "jitlamp heap summary x --json".split())


def test_the_command_may_be_named_by_its_path(shell):
    shell.type("jitlamp \t")  # which loads the script
    assert shell.type("~/bin/jitlamp sta\t") == "~/bin/jitlamp stack "


def test_nothing_that_is_typed_or_offered_is_run(shell):
    shell.type("jitlamp crash '$(touch x)' \\$\t")
    assert shell.type("jitlamp crash x\t") == "jitlamp crash x"


def test_a_program_after_the_dashes_gets_its_own_completion(shell):
    """For bash, that is a service of the package bash-completion."""
    added = "" if shell.name == "bash sourced" else "pects "
    line = "jitlamp profile --output=a.html -- jitlamp heap sus"
    assert shell.type(f"{line}\t") == line + added


@pytest.fixture
def process():
    with subprocess.Popen(["odd:\033[2J\nname", "-"], executable="cat", stdin=subprocess.PIPE,
                          stdout=subprocess.PIPE) as started:
        os.write(started.stdin.fileno(), b".")
        started.stdout.read(1)
        yield started


def query(*words):
    return run(JITLAMP, "completion", "--query", *words).splitlines()


def test_a_process_is_offered_with_its_command_line_escaped(process):
    assert rf"{process.pid}:odd:\x1b[2J\x0aname -" in query("stack", "")


@pytest.mark.parametrize("words", ["stack ", "profile -p ", "trace list --pid=", "gdb -p "])
def test_the_id_of_a_process(shell, process, words):
    """A blank after it shows that it was offered. It gets none if it is the start of another."""
    line = f"jitlamp {words}{process.pid}"
    could_be_longer = process.pid * 10 < int(open("/proc/sys/kernel/pid_max").read())
    assert shell.type(f"{line}\t") in [f"{line} ", *[line] * could_be_longer]
    assert f"{process.pid}:" in "".join(query(*f"{words}{process.pid}".split()))


def test_the_offers_are_what_the_help_lists():
    commands = [[]]
    for words in commands:
        shown = run(JITLAMP, "help", *words)
        if "\nCommands:\n" in shown:
            listed = re.findall(r"  ([a-z-]+)  ", shown)
            commands += [[*words, word] for word in listed if word != "help"]
            typed = ""
        else:
            listed, typed = re.findall(r"(?m)^  (?:-\w,|   ) (--[\w-]+)", shown), "-"
        assert [line.split(":")[0] for line in query(*words, typed)[1:]] == listed
    assert ["heap", "diff"] in commands
