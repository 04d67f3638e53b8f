"""jitlamp's gdb extension. `jitlamp gdb` loads this file; so can `source` in a .gdbinit."""
import os
import sys

sys.path.insert(0, os.path.dirname(os.path.realpath(__file__)))
try:
    __import__("jitlamp_debugger.in_gdb.extension", fromlist=["install"]).install()
finally:
    del sys.path[0]
