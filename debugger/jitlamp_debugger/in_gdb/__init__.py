"""The gdb extension. extension.py connects gdb to a Session for each process."""
