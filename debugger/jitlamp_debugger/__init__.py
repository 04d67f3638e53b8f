"""What the gdb and lldb extensions are made of. Only in_gdb and in_lldb know a debugger."""
