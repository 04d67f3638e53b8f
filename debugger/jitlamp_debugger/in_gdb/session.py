"""One process, or one core: its JITs, and what gdb has loaded of them at each moment."""
import struct
from typing import Callable, Dict, FrozenSet, List, Optional, Set

import gdb

from ..elf import Damaged
from ..embedded import Library
from ..mirror import Mirror
from ..objects import DESCRIPTOR, JitObject
from ..plain import read_entry
from ..wants import Want
from . import modules
from .access import InferiorMemory, SymbolFiles, internal_breakpoints, same_selection
from .console import say, say_once
from .locations import Strays, breakpoint_addresses
from .picker import Picker
from .stacks import is_known
from .traps import Trap, delete_jit_breakpoints

JIT_REGISTER = 1
JIT_UNREGISTER = 2
ACTION_AT = 4


class Session:
    def __init__(self, files: SymbolFiles, is_live: bool) -> None:
        self.is_live = is_live
        self.modules: Dict[str, modules.Module] = {}
        self.libraries: Dict[int, Library] = {}
        self.memory = InferiorMemory()
        self.mirror = Mirror(self.memory, files, say_once)
        self.picker = Picker(self.mirror)
        self.finishing_at = 0  # the frame that the latest `finish` started in
        self._wants: FrozenSet[Want] = frozenset()
        self._strays = Strays(lambda address: self.mirror.covering(address) is not None)
        self._hooks: Dict[int, Trap] = {}  # on jitlamp's hook, always enabled
        self._sentries: Dict[int, Trap] = {}  # on the plain hook
        self._returns: Dict[int, Trap] = {}  # where it returns to
        self._gdb_may_listen = True

    # The JITs.

    def descriptors(self) -> Set[int]:
        return {module.descriptor for module in self.modules.values()} - {0}

    def add_module(self, name: str, module: modules.Module) -> None:
        """Raises Damaged if it is not there, or not yet."""
        if module.descriptor:
            self.memory.read(module.descriptor, DESCRIPTOR.size)
        if module.state and module.hook and module.state not in self.libraries:
            library = self.libraries[module.state] = Library(self.memory, module.state)
            if self.is_live:
                library.report_only(self._wants)
                self._hooks[module.hook] = self._trap(module.hook, lambda: self._on_report(library))
        if self.is_live and module.register and module.register not in self._sentries:
            self._sentries[module.register] = self._trap(
                module.register, lambda: self._on_notification(module))
        self.modules[name] = module

    def remove_module(self, name: str) -> None:
        module = self.modules.pop(name)
        while self._returns:
            self._returns.popitem()[1].remove()
        if module not in self.modules.values():  # a separate debug file repeats its owner
            self.libraries.pop(module.state, None)
            for traps, address in (self._hooks, module.hook), (self._sentries, module.register):
                if address in traps:
                    traps.pop(address).remove()

    def close(self) -> None:
        for name in list(self.modules):
            self.remove_module(name)
        self.mirror.unload(self.mirror.copies)
        self.picker.close()

    # While the process runs, gdb's own JIT breakpoint must load nothing. Whenever it may exist, a
    # sentry at the same address runs first and cancels the action. It cannot be deleted while it is
    # being hit, so that waits until the hook returns. After that, the sentries are needed only for
    # the user's breakpoints.

    def wake_sentries(self) -> None:
        self._gdb_may_listen = True
        self._enable_sentries(True)

    def rest_sentries(self) -> None:
        delete_jit_breakpoints(set(self._sentries))
        self._gdb_may_listen = any(address in self._sentries
                                   for _, address in internal_breakpoints("jit events"))
        self._enable_sentries(self._gdb_may_listen or bool(self._wants))

    def _rest_on_return(self) -> None:
        def on_return() -> bool:
            self._returns[address].enabled = False
            self.rest_sentries()
            return False

        address = gdb.newest_frame().older().pc()
        if address not in self._returns:
            self._returns[address] = self._trap(address, on_return)
        self._returns[address].enabled = True

    def _enable_sentries(self, enabled: bool) -> None:
        for sentry in self._sentries.values():
            if sentry.is_valid() and sentry.enabled != enabled:
                sentry.enabled = enabled

    def _trap(self, address: int, on_hit: Callable[[], bool]) -> Trap:
        def guarded() -> bool:
            try:
                return on_hit()
            except (Damaged, gdb.error, OSError) as error:
                say_once(f"a breakpoint in generated code may be missed: {error}")
                return False
        return Trap(address, guarded)

    def _descriptor_of(self, module: modules.Module) -> int:
        """An executable's descriptor stands for its libraries' too, if they were bound to it."""
        candidates = [module.descriptor] if module.descriptor else []
        for descriptor in candidates + sorted(self.descriptors()):
            if DESCRIPTOR.unpack(self.memory.read(descriptor, DESCRIPTOR.size))[1]:
                return descriptor
        return 0

    def _on_notification(self, module: modules.Module) -> bool:
        descriptor = self._descriptor_of(module)
        if not descriptor:
            return False
        _, action, entry, _ = DESCRIPTOR.unpack(self.memory.read(descriptor, DESCRIPTOR.size))
        if self._gdb_may_listen:
            self.memory.write(descriptor + ACTION_AT, struct.pack("<I", 0))
            self._rest_on_return()
        if action == JIT_UNREGISTER:
            freed = [listed for listed in self.picker.loaded() if listed.entry == entry]
            if self._would_break_finish(freed):
                return True
            self.mirror.unload(freed)
        elif action == JIT_REGISTER and self._wants:
            listed = read_entry(self.memory, entry)
            if self.picker.is_wanted(listed, self._wants) and self.mirror.load(listed):
                self._strays.disable()
        return False

    def _on_report(self, library: Library) -> bool:
        event = library.state()
        library.report_only(self._wants)  # it forgets them whenever it cannot see us
        if event.event_copy:
            library.repair_copy(event, breakpoint_addresses())
            return False
        if not self.mirror.load_span(library, event.event_start, event.event_end, self._wants):
            if self._would_break_finish(self.mirror.outdated(library, library.objects())):
                return True
            self.mirror.match(library, self.is_live)
        self._strays.disable()
        return False

    def _would_break_finish(self, outdated: List[JitObject]) -> bool:
        """gdb keeps a pointer to the function that it is finishing, and would crash without it."""
        if self.mirror.covering(self.finishing_at) not in outdated or \
                not internal_breakpoints("finish"):
            return False
        say("stopping before `finish` is done: the program has freed code that gdb read together "
            "with that function")
        return True

    # Bringing gdb up to date.

    def drop_freed(self) -> None:
        self.picker.read_lists(self.descriptors(), self.libraries.values())
        self.picker.unload_freed()
        self.mirror.unload(listed for listed in self.mirror.copies if listed.revision is not None
                           and not any(library.owns(listed) for library in self.libraries.values()))

    def on_stop(self) -> None:
        with same_selection():
            self.drop_freed()
            for library in self.libraries.values():
                self.mirror.match(library, self.is_live)
            self.picker.load_for_stop()
            self._strays.disable()

    def on_step(self) -> None:
        """At each branch of a `step`, and where it lands."""
        frame = gdb.newest_frame()
        address = frame.pc()
        if self.mirror.covering(address) is None and not is_known(frame, address):
            self.on_step_return()
            for library in self.libraries.values():
                if not self.mirror.load_span(library, address, address + 1):
                    self.mirror.match(library, self.is_live)
            self.picker.load_address(address)
            self._strays.disable()

    def on_step_return(self) -> None:
        """When a `step` has let a call run, which may have put new code where loaded code was."""
        self.drop_freed()
        for library in self.libraries.values():
            outdated = self.mirror.outdated(library, library.objects())
            if outdated:
                self.mirror.match(library, self.is_live)

    def set_wants(self, wants: FrozenSet[Want]) -> None:
        new = wants - self._wants
        if wants == self._wants:
            return
        self._wants = wants
        if self.is_live:
            for library in self.libraries.values():
                library.report_only(wants)
        if new and self.modules:
            self.wake_sentries()
            with same_selection():
                self.drop_freed()
                for library in self.libraries.values():
                    self.mirror.match(library, self.is_live)
                self.picker.load_wanted(new)
                self._strays.disable()

    def load_on_request(self, wants: FrozenSet[Want], address: Optional[int]) -> int:
        """Everything, if neither is given. Returns how many objects that took."""
        with same_selection():
            if address is not None:
                loaded = list(filter(None, [self.picker.load_address(address)]))
            elif wants:
                loaded = self.picker.load_wanted(wants)
            else:
                loaded = [listed for listed in self.picker.objects if self.mirror.load(listed)]
            self.picker.keep(loaded)
            self._strays.disable()
        return len(loaded)
