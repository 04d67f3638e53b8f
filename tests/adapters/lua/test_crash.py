"""`jitlamp crash` on the core of a LuaJIT that no debugger was watching."""
import shutil

from adapters.lua.drive import LUAJIT, PROGRAMS, marked_line
from tools.crash.cores import kernel_core
from tools.crash.reports import names, report


def test_the_report_shows_lua_source_and_unwinds_to_the_end(tmp_path):
    script = PROGRAMS / "crash.lua"
    core = kernel_core(["luajit", "-ljitlamp", script, "side"], tmp_path, LUAJIT.environment())
    [thread] = report(shutil.which("luajit"), core)["threads"]
    generated = [frame for frame in thread["frames"] if frame["generated"]]
    assert [(frame["file"], frame["line"], frame["inlined"]) for frame in generated] == [
        (str(script), marked_line("crash.lua", "strlen"), True),
        (str(script), marked_line("crash.lua", "side"), False)]
    assert "main chunk" in names(thread) and not thread["stopped"]
