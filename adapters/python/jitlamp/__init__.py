"""Heap snapshots of this process, for `jitlamp heap` and Chrome DevTools."""
from ._heap import heap_snapshot

__all__ = ["heap_snapshot"]
