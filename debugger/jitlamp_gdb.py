"""jitlamp's gdb extension. `jitlamp gdb` loads this file; so can `source` in a .gdbinit."""
import os
import sys

# gdb leaves `__file__` as it is while another Python script is running.
sys.path.insert(0, os.path.dirname(os.path.realpath(sys._getframe().f_code.co_filename)))
try:
    __import__("jitlamp_debugger.in_gdb.extension", fromlist=["install"]).install()
finally:
    del sys.path[0]
