"""A stock gdb loads this with the module. It corrects LuaJIT's unwind table, and nothing else."""
import sys

# gdb leaves `__file__` as it is while another Python script is running.
sys.path.insert(0, sys._getframe().f_code.co_filename.rpartition("/gdb/auto-load/")[0] + "/jitlamp")
try:
    __import__("jitlamp_debugger.in_gdb.luajit", fromlist=["install"]).install()
finally:
    del sys.path[0]
