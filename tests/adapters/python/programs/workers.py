"""Starts Pythons in each usual way. Each signals itself, waits for its snapshot, and says so."""
import multiprocessing
import os
import signal
import subprocess
import sys
import time
from pathlib import Path


def work(name, number=signal.SIGUSR2, directory="out, here"):
    kept = [name]
    os.kill(os.getpid(), number)
    while not Path(directory, f"python-{os.getpid()}-1.heapsnapshot").exists():
        time.sleep(0.01)
    print(kept[0], os.getpid(), len(os.listdir("/proc/self/task")), flush=True)


def use_a_subinterpreter():
    if sys.version_info >= (3, 13):
        interpreters = __import__("_interpreters")
    else:
        interpreters = __import__("_xxsubinterpreters")
    interpreters.destroy(interpreters.create())


if __name__ == "__main__" and sys.argv[1:] == ["nested"]:
    work("nested", signal.SIGUSR1, ".")
elif __name__ == "__main__" and sys.argv[1:]:
    use_a_subinterpreter()
    work(sys.argv[1])
elif __name__ == "__main__":
    for method in ("spawn", "forkserver"):
        worker = multiprocessing.get_context(method).Process(target=work, args=[method])
        worker.start()
        worker.join()
    subprocess.run([sys.executable, "-I", __file__, "subprocess"])
    subprocess.run([sys.executable, "-m", "jitlamp", "--signal", "USR1", "--no-exit-snapshot",
                    __file__, "nested"])
    os.execv(sys.executable, [sys.executable, __file__, "exec"])
