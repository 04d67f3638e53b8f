"""lldb's console, the process's memory, and modules."""
import contextlib
import sys
from typing import Dict, Sequence, Set

import lldb

from ..elf import Damaged
from ..embedded import TRAPS
from ..objects import read_process

_said: Set[str] = set()


def say_once(message: str) -> None:
    if message not in _said:
        _said.add(message)
        print(f"jitlamp: {message}", file=sys.stderr)


def run(debugger: lldb.SBDebugger, command: str) -> str:
    result = lldb.SBCommandReturnObject()
    debugger.GetCommandInterpreter().HandleCommand(command, result)
    return str(result.GetOutput() or "")


class ProcessMemory:
    def __init__(self, process: lldb.SBProcess) -> None:
        self._process = process

    def read(self, address: int, length: int) -> bytes:
        data = self._process.ReadMemory(address, length, lldb.SBError()) if length else b""
        if data is None or len(data) != length:
            raise Damaged(f"{length} bytes at {address:#x} cannot be read")
        return bytes(data)

    def write(self, address: int, data: bytes) -> None:
        if data and self._process.WriteMemory(address, data, lldb.SBError()) != len(data):
            raise Damaged(f"{address:#x} cannot be written")

    def read_raw(self, address: int, length: int) -> bytes:
        """Only a local process shows its traps."""
        if self._process.GetTarget().GetPlatform().GetName() == "host":
            with contextlib.suppress(OSError):
                return read_process(self._process.GetProcessID(), address, length)
        return self.read(address, length)

    def write_under_trap(self, address: int, instruction: bytes) -> None:
        """lldb's server knows nothing of a write, and removes only a trap that is still there."""
        locations = [location for breakpoint in self._process.GetTarget().breakpoint_iter()
                     for location in breakpoint
                     if location.GetLoadAddress() == address and location.IsEnabled()]
        if locations:
            self.write(address, next(trap for trap in TRAPS if len(trap) == len(instruction)))
        for location in locations:
            location.SetEnabled(False)
        self.write(address, instruction)
        for location in locations:
            location.SetEnabled(True)


class Modules:
    def __init__(self, target: lldb.SBTarget) -> None:
        self._target = target
        self._modules: Dict[str, lldb.SBModule] = {}

    def forget_lookups(self) -> None:
        """lldb keeps none."""

    def load(self, path: str) -> None:
        module = self._target.AddModule(path, None, None)
        if not module.IsValid():
            raise Damaged("lldb cannot read it")
        self._modules[path] = module
        self._target.SetModuleLoadAddress(module, 0)

    def unload(self, paths: Sequence[str]) -> None:
        for path in paths:
            self.remove(self._modules.pop(path))
        lldb.SBModule.GarbageCollectAllocatedModules()

    def remove(self, module: lldb.SBModule) -> None:
        self._target.ClearModuleLoadAddress(module)
        self._target.RemoveModule(module)
