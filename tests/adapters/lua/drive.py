"""Runs the real Lua 5.4 and LuaJIT with the module, and reads what it writes."""
import json
import re
from pathlib import Path
from typing import NamedTuple

from support import BUILD, JITLAMP, run

HERE = Path(__file__).resolve().parent
PROGRAMS = HERE / "programs"
SNAPSHOT = 'require("jitlamp").heap_snapshot("heap")'


class Runtime(NamedTuple):
    program: str
    abi: str
    prefix: Path = BUILD

    def __str__(self):
        return self.program

    def environment(self, **more):
        # Debian installs luacheck, which runs on any Lua, only for 5.1.
        return {"LUA_CPATH": f"{self.prefix}/lib/lua/{self.abi}/?.so;;",
                "LUA_PATH": f"{PROGRAMS}/?.lua;;/usr/share/lua/5.1/?.lua;"
                            "/usr/share/lua/5.1/?/init.lua", **more}

    def run(self, *arguments, env=None, **options):
        return run(self.program, *arguments, env=self.environment(**(env or {})), **options)

    def script(self, source, directory, *flags, **options):
        (directory / "script.lua").write_text(source)
        return self.run(*flags, "script.lua", cwd=directory, **options)


LUAJIT = Runtime("luajit", "5.1")
LUA = Runtime("lua5.4", "5.4")


def renamed(program, release, directory):
    """A copy of a Lua that gives another release, such as "5.4.9", as its own."""
    content, count = re.subn(rb"(?<=\$LuaVersion: Lua )5\.\d\.\d", release.encode(),
                             Path(program).read_bytes())
    assert count == 1
    copy = directory / "lua"
    copy.write_bytes(content)
    copy.chmod(0o700)
    return Runtime(str(copy), "5.4")


def heap(command, *arguments):
    return json.loads(run(JITLAMP, "heap", command, "--json", *arguments))


def classes(snapshot):
    return {each["name"]: each for each in heap("summary", snapshot)["classes"]}


def callers_of_an_exit(runtime, gdb):
    """The frame above an exit stub's last push, and the one above the exit handler after it.
    "None" where the stack ends."""
    caller = "python older = gdb.newest_frame().older(); print('caller', older and older.name())"
    commands = ["tbreak getppid", "run", "break *(char *)lj_exit_stubs + 126", "continue", caller,
                "stepi 9", caller]
    output = run(*gdb, "-nx", "-batch", *(word for each in commands for word in ("-ex", each)),
                 "--args", runtime.program, "-ljitlamp", PROGRAMS / "exits.lua",
                 env=runtime.environment())
    return re.findall(r"(?m)^caller (.*)", output)


def marked_line(program, marker):
    lines = (PROGRAMS / program).read_text().splitlines()
    return next(number for number, line in enumerate(lines, 1) if line.endswith(f"-- {marker}"))
