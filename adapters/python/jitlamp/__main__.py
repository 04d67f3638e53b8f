"""python -m jitlamp: runs a program as it is, with snapshots on a signal and at exit."""
from ._command import main

main()
