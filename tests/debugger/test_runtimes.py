"""`jitlamp gdb` against stock gdb, on Debian's runtimes. differential.py has the script."""
import contextlib
import os
import pwd
import re
import signal
import tempfile
from pathlib import Path

from debugger.differential import (FUNCTIONS, Runtime, Target, calls, read_until, send, started,
                                   suite)
from support import run

PROGRAMS = Path(__file__).parent / "runtimes"


class C(Runtime):
    program = PROGRAMS / "shop.c.in"
    spare = "int {name}(int count)\n{{\n    return count + 1;\n}}\n"
    first_line = 2
    has_global = True


class Lli(C):
    """It makes an object for each function at its first call, and one for the globals."""

    call = "    {name}({argument});"
    steps_into_calls = False  # Each call goes through a stub that is in no object.

    def top_level(self, how):
        return f"int main(void)\n{{\n{super().top_level(how)}}}\n"

    def prepare(self, how):
        command = super().prepare(how)
        run("clang-19", "-g", "-emit-llvm", "-c", self.source.name, cwd=self.folder)
        return command

    def command(self):
        return ["lli-19", "--jit-kind=orc-lazy", "shop.bc"]


class ClangRepl(C):
    """It makes an object for each input, when something in that input is first needed."""

    call = "{name}({argument});"

    def prepare(self, how):
        """Each paragraph of the source is an input, and so is each call."""
        inputs = []
        for paragraph in re.finditer(r"(?s)\S.*?\n(?=\n|\Z)", self.definitions):
            line = self.definitions.count("\n", 0, paragraph.start()) + 1
            inputs.append(f'#line {line} "{self.source.name}"\n{paragraph[0]}')
        return [*super().prepare(how), *inputs, *self.top_level(how).splitlines()]

    def command(self):
        return ["clang-repl-19", "-Xcc=-g"]

    def plain(self, text):
        return re.sub(r"_Z\d+(spare_\d\d)i", r"\1", re.sub(r"(spare_\d\d)\(int\)", r"\1", text))


class Php(Runtime):
    """It makes an object for each function at its first call.

    An object has a symbol and the line of the function's name, and no variables. Functions jump to
    each other and keep their frames on PHP's own stack, so a backtrace has only the innermost.
    """

    program = PROGRAMS / "shop.php"
    spare = "function {name}($count)\n{{\n    return $count + 1;\n}}\n"
    call = "{name}({argument});"
    first_line = 0
    has_statements = has_variables = has_callers = False
    spare_prefix = "break JIT$spare_3"
    # Stock gdb lists no function that is in a DWARF unit and has no entry of its own there.
    left_out = ("info functions", "rbreak")

    def command(self):
        # With more optimisation, PHP would inline these functions or enter them past their start.
        settings = ["zend_extension=opcache", "extension=posix", "opcache.enable_cli=1",
                    "opcache.file_update_protection=0", "opcache.optimization_level=0",
                    "opcache.jit=1211", "opcache.jit_buffer_size=4M", "opcache.jit_debug=0x100",
                    "opcache.memory_consumption=32"]
        return ["php", "-n", *(f"-d{setting}" for setting in settings), self.source]

    def symbol(self, name):
        return f"JIT${name}"

    def plain(self, text):
        return text.replace("JIT$", "")


class PostgreSql(Runtime):
    """It makes an object for each query at its first row, with symbols and no DWARF.

    gdb attaches to the process that serves a connection, even for a fresh start.
    """

    program = PROGRAMS / "shop.sql"
    spare = "DECLARE {name} CURSOR FOR SELECT random()::int FROM calls;"
    first_line = None
    has_statements = has_variables = False
    # The objects are numbered in the order of FUNCTIONS, in which spare_10 has the number 8.
    spare_pattern = r"^evalexpr_\(1[89]\|2[0-7]\)_"
    rbreak_pattern = r"^evalexpr_\(3[89]\|4[0-3]\)_"
    spare_prefix = "break evalexpr_"

    def top_level(self, how):
        return "SET jit = off;\n" + "".join(
            f"SET shop.how = '{argument}'; FETCH {name};\n" for name, argument in calls(how))

    def command(self):
        return [max(Path("/usr/lib/postgresql").glob("*/bin/postgres"))]

    def symbol(self, name):
        return f"evalexpr_{FUNCTIONS.index(name)}_0"

    def plain(self, text):
        return re.sub(r"evalexpr_(\d+)_0", lambda match: FUNCTIONS[int(match[1])], text)

    @contextlib.contextmanager
    def _server(self):
        """Starts a server that listens only in a new folder, and yields its client's command."""
        programs = self.executable().parent
        with tempfile.TemporaryDirectory() as folder:
            options = {"cwd": folder}
            if os.geteuid() == 0:  # PostgreSQL refuses to run as root.
                user = pwd.getpwnam("nobody")
                os.chown(folder, user.pw_uid, user.pw_gid)
                options.update(user=user.pw_uid, group=user.pw_gid, extra_groups=[])
            run(programs / "initdb", "-D", "data", "-U", "shop", "-A", "trust", "-N", **options)
            settings = ["listen_addresses=", f"unix_socket_directories={folder}", "port=5432",
                        "jit_debugging_support=on", "jit_above_cost=0", "fsync=off",
                        "shared_buffers=4MB", "restart_after_crash=off"]
            with started(programs / "postgres", "-D", "data", *(f"--{each}" for each in settings),
                         stop=lambda server: server.send_signal(signal.SIGQUIT),
                         **options) as server:
                read_until(server, "ready to accept connections")
                yield [programs / "psql", "-XAtq", "-h", folder, "-p5432", "-Ushop", "postgres"]

    @contextlib.contextmanager
    def _connection(self, psql):
        """Yields a client, and the id of the process that serves it."""
        with started(*psql) as client:
            client.stdin.write("SET jit = off; SELECT 'process', pg_backend_pid();\n")
            yield client, int(read_until(client, "process|").split("|")[1])

    @contextlib.contextmanager
    def fresh(self):
        self.prepare("PAUSE")
        with self._server() as psql, self._connection(psql) as (client, backend):
            yield Target(["-p", backend], [send(client, rf"\i {self.source}"), "continue"])

    @contextlib.contextmanager
    def waiting(self):
        self.prepare("WAIT")
        with self._server() as psql, self._connection(psql) as (client, backend), \
                self._connection(psql) as (holder, _):
            holder.stdin.write("SELECT 'locked', pg_advisory_lock(1);\n")
            read_until(holder, "locked")
            client.stdin.write(f"\\i {self.source}\n")
            read_until(client, "waiting")
            yield Target(["-p", backend], [send(holder, r"\q"), "continue"])


TestClangRepl = suite(ClangRepl)
TestLli = suite(Lli)
TestPhp = suite(Php)
TestPostgreSql = suite(PostgreSql)
