"""One process, or one core: its JITs, and what gdb has loaded of them at each moment.

At a stop, gdb has everything. While the process runs, it gets only what a breakpoint or a `step`
needs."""
from typing import Callable, Dict, List, Set

import gdb

from ..elf import Damaged, Elf
from ..embedded import Library, repair_copy
from ..mirror import Mirror, hold
from ..objects import DESCRIPTOR, JitObject, code_spans
from ..placement import find_absence, may_be_absent
from ..plain import PlainLists
from . import modules
from .access import InferiorMemory, SymbolFiles, has_references, is_known, same_selection
from .arrivals import Arrivals
from .console import say, say_once
from .internals import (breakpoint_addresses, enlarge_symbol_cache, internal_breakpoints,
                        may_be_in_command)
from .locations import MovedLocations, Needs, has_several_locations
from .second_gdb import Matcher
from .hook_breakpoints import JIT_REGISTER, JIT_UNREGISTER, HookBreakpoints
from .traps import Trap, remove_retired

# Past this many objects, reading the lists at each stop costs more than listening for a change.
LONG_LIST = 256
# An object is taken to be in place if this many newer ones are.
NEWER_IN_PLACE = 64
# Loading code at a stop makes gdb lose track of which location of a breakpoint was hit. So while
# one has several, this many objects are loaded as they come, after each resume or wanted object.
EAGER_LOADS = 64
# With this many, looking them up again is most of what a load or an unload costs.
MANY_BREAKPOINTS = 16


class Session:
    def __init__(self, files: SymbolFiles, is_live: bool) -> None:
        self.is_live = is_live
        self.modules: Dict[str, modules.Module] = {}
        self.libraries: Dict[int, Library] = {}
        self.memory = InferiorMemory()
        self.mirror = Mirror(self.memory, files, say_once, links=True,
                             may_join=lambda: not has_references(), absorbs=self._should_absorb)
        self.lists = PlainLists(self.memory, say_once)
        self.hook_breakpoints = HookBreakpoints(self.memory, self._wants_notifications)
        self.finishing_at = 0  # the frame that the latest `finish` started in
        self._needs = Needs()
        self._eager_loads = 0
        self._matcher = Matcher()
        self._moved = MovedLocations(self.mirror.covers)
        self._arrivals = Arrivals(self.memory, self._on_arrival, _guarded)
        self._blank: Set[JitObject] = set()  # their code was missing at a stop
        self._presence: Dict[int, Trap] = {}  # by the library's state
        self._is_notified = False  # since the process resumed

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
                self._set_patterns(library)
                self._presence[module.state] = Trap(library.presence or module.hook,
                                                    _guarded(lambda: self._on_report(library)))
        if self.is_live and module.register:
            self.hook_breakpoints.add(module.register, _guarded(lambda: self._on_hook(module)))
        self.modules[name] = module

    def remove_module(self, name: str) -> None:
        module = self.modules.pop(name)
        if module not in self.modules.values():  # a separate debug file repeats its owner
            self.libraries.pop(module.state, None)
            self.hook_breakpoints.remove(module.register)
            if module.state in self._presence:
                self._presence.pop(module.state).remove()
        if not self.modules:
            self._arrivals.close()

    def close(self) -> None:
        for name in list(self.modules):
            self.remove_module(name)
        remove_retired()
        self.mirror.unload(self.mirror.copies)
        self._matcher.close()

    # While the process runs.

    def on_resume(self) -> None:
        self._is_notified = False
        self.mirror.fix_files(True)  # the command that is starting may keep pointers into them
        self._renew_eager_loads()
        self.hook_breakpoints.disable_if_unneeded()
        self._arrivals.on_resume()

    def _is_eager(self) -> bool:
        return self._needs.is_everything or self._eager_loads > 0

    def _has_needs(self) -> bool:
        return bool(self._needs.wants) or self._is_eager()

    def _wants_notifications(self) -> bool:
        return (self._has_needs() or self._needs.has_addresses and bool(self.libraries) or
                len(self.lists.objects) > LONG_LIST and not self._is_notified)

    def _should_absorb(self) -> bool:
        """A load that follows an unload finds the breakpoints' names in gdb's symbol cache, and
        takes a third of the time. The next unload corrects whatever that cache had wrong, but an
        expression would have failed by then."""
        return (len(self._needs.wants) >= MANY_BREAKPOINTS and not self._needs.has_expressions and
                not may_be_in_command())

    def _set_patterns(self, library: Library) -> None:
        if self._is_eager():
            library.report_everything()
        else:
            library.report_only(self._needs.wants, self._needs.has_addresses)

    def _set_eager_loads(self, count: int) -> None:
        was_eager, self._eager_loads = self._is_eager(), max(count, 0)
        for library in self.libraries.values() if was_eager != self._is_eager() else ():
            self._set_patterns(library)

    def _renew_eager_loads(self) -> None:
        self._set_eager_loads(EAGER_LOADS if has_several_locations() else 0)

    def _on_hook(self, module: modules.Module) -> bool:
        """True to stop the program."""
        remove_retired()
        self._is_notified = True
        notification = self.hook_breakpoints.take(dict.fromkeys(
            filter(None, [module.descriptor, *sorted(self.descriptors())])))
        must_stop = False
        for library in self.libraries.values():
            if library.presence and library.state().event_end:
                must_stop |= self._on_report(library)
        if notification and notification.action == JIT_UNREGISTER:
            must_stop |= self._on_unregister(notification.entry)
        elif notification and notification.action == JIT_REGISTER:
            must_stop |= self._on_register(notification.entry)
        self._arrivals.look()
        return must_stop

    def _on_unregister(self, entry: int) -> bool:
        """A freed object can wait for the next stop, unless its code has a breakpoint."""
        listed = self.lists.remove(entry)
        self._arrivals.forget([listed] if listed else [])
        if listed is None or listed not in self.mirror.copies:
            return False
        spans = self.mirror.copies[listed].spans
        if not any(spans.overlaps(address, address + 1) for address in breakpoint_addresses()):
            return False
        return self._update_while_running([listed], [])

    def _on_register(self, entry: int) -> bool:
        for library in self.libraries.values():
            # It announces like any JIT while it sees a breakpoint on the hook and has no patterns.
            state = library.state()
            if entry in (state.first_anchor, state.last_anchor,
                         *(own.entry for own in library.objects())):
                self._set_patterns(library)
                return self._has_needs() and self._match_while_running(library)
        listed = self.lists.add(entry)
        if listed in self.mirror.copies:
            return False
        if self._is_wanted(listed):
            return not self._await(listed) and self._load_wanted([listed])
        if not self._is_eager():
            return False
        self._set_eager_loads(self._eager_loads - 1)
        return self._load_while_running([listed])

    def _on_arrival(self, objects: List[JitObject]) -> None:
        self._blank.difference_update(objects)
        self._load_wanted(objects)

    def _load_wanted(self, objects: List[JitObject]) -> bool:
        must_stop = self._load_while_running(objects)
        self._renew_eager_loads()
        if self._is_eager() and not must_stop:
            return self._load_while_running([
                listed for listed in self.lists.added if listed not in self.mirror.copies and
                listed not in self._arrivals.awaited and listed not in self.mirror.skipped])
        return must_stop

    def _load_while_running(self, objects: List[JitObject]) -> bool:
        """With them go the freed objects that are in their way."""
        new_spans = [self.mirror.read_spans(listed) for listed in objects]
        in_the_way = [freed for freed in self.lists.freed if freed in self.mirror.copies and
                      any(map(self.mirror.copies[freed].spans.meets, new_spans))]
        return self._update_while_running([*in_the_way, *objects], objects)

    def _on_report(self, library: Library) -> bool:
        event = library.state()
        if event.event_copy:
            repair_copy(self.memory, event, breakpoint_addresses())
            return False
        self._set_patterns(library)  # it may have forgotten them, or only now have room for them
        was_eager = self._is_eager()
        if not self.mirror.load_span(library, event.event_start, event.event_end,
                                     None if was_eager else self._needs.wants):
            return self._match_while_running(library)
        self._moved.disable()
        if was_eager:
            self._set_eager_loads(self._eager_loads - 1)
        else:
            self._renew_eager_loads()
        return False

    def _match_while_running(self, library: Library) -> bool:
        objects = library.objects()
        must_stop = self._update_while_running(self.mirror.outdated(library, objects), objects)
        hold(library, objects)
        return must_stop

    def _update_while_running(self, leaving: List[JitObject], coming: List[JitObject]) -> bool:
        """gdb keeps a pointer to the function that it is finishing, and would crash without it. So
        this returns true, to stop the program, in place of unloading that."""
        finishing = self.mirror.covering(self.finishing_at) if leaving else None
        loaded = (listed for listed in leaving if listed in self.mirror.copies)
        if (finishing and self.mirror.copies[finishing].path in self.mirror.paths_of(loaded) and
                internal_breakpoints("finish") != []):
            say("stopping before `finish` is done: the program has freed code that gdb read "
                "together with that function")
            return True
        self.mirror.update(leaving, coming)
        self._moved.disable()
        return False

    # Code that a breakpoint wants.

    def _is_wanted(self, listed: JitObject) -> bool:
        if not self._needs.wants:
            return False
        try:
            return self._matcher.matches(listed.read(self.memory), self._needs.wants)
        except Damaged as damage:
            self.mirror.skip(listed, damage)
            return False

    def _await(self, listed: JitObject) -> bool:
        """Waits for its code if that is not in place. True if gdb must not have it until then."""
        if listed not in self._arrivals.awaited:
            elf = Elf.of_bytes(listed.read(self.memory))
            absence = find_absence(self.memory, elf)
            if absence is None:
                return False
            self._arrivals.expect(listed, absence, code_spans(elf))
        return self._arrivals.awaited[listed].absence.is_certain

    def _is_blank(self, listed: JitObject) -> bool:
        return may_be_absent(self.memory, self.mirror.read_spans(listed))

    def _withhold(self) -> Set[JitObject]:
        """The objects in which gdb would set a breakpoint before their code is there."""
        if not self.is_live:
            return set()
        self._arrivals.forget(self.lists.freed)
        self._blank = set(filter(self._is_blank, self._blank - self.lists.freed))
        in_place = 0
        for listed in reversed(self.lists.added):
            if self._is_blank(listed):
                self._blank.add(listed)
            elif (in_place := in_place + 1) == NEWER_IN_PLACE:
                break
        for listed in filter(self._is_wanted, self._blank - self._arrivals.awaited.keys()):
            self._await(listed)
        return {listed for listed, awaited in self._arrivals.awaited.items()
                if awaited.absence.is_certain}

    # Bringing gdb up to date.

    def update(self) -> None:
        if self.hook_breakpoints.may_have_missed or gdb.current_recording():
            self.lists.read(self.descriptors(), self.libraries.values())
            self.hook_breakpoints.start_listening()
        listed = {library: library.objects() for library in self.libraries.values()}
        embedded = [own for objects in listed.values() for own in objects]
        current = set(embedded)
        outdated = [own for own in self.mirror.embedded if own not in current]
        withheld = self._withhold()
        self.mirror.update([*self.lists.freed, *outdated, *withheld],
                           [*(new for new in self.lists.added if new not in withheld), *embedded])
        self.lists.freed.clear()
        self.lists.added = dict.fromkeys(withheld)
        for library, objects in listed.items() if self.is_live else ():
            hold(library, objects)
        self._moved.disable()

    def on_stop(self) -> None:
        with same_selection():
            self.hook_breakpoints.enable()
            self._arrivals.on_stop()
            self.mirror.fix_files(False)
            self.update()
            remove_retired()

    def on_step(self) -> None:
        """At each branch of a `step`, and where it lands."""
        frame = gdb.newest_frame()
        address = frame.pc()
        if not self.mirror.covers(address) and not is_known(frame, address):
            self.update()

    def keep_selected_frame(self) -> int:
        """For a command that makes gdb keep pointers to that frame's function. Returns an address
        in it."""
        frame = gdb.selected_frame()
        address: int = frame.pc() - (frame.level() > 0)
        with same_selection():
            self.mirror.isolate(address)
            self._moved.disable()
        return address

    def set_needs(self, needs: Needs, dprintfs: Dict[int, str]) -> None:
        self._moved.dprintfs = dprintfs
        if needs == self._needs:
            return
        has_grown = not needs.wants <= self._needs.wants or needs.is_everything
        self._needs = needs
        if len(needs.wants) >= MANY_BREAKPOINTS:
            enlarge_symbol_cache()
        for library in self.libraries.values() if self.is_live else ():
            self._set_patterns(library)
        if has_grown and self.modules:
            self.hook_breakpoints.enable()
            with same_selection():
                self.update()

    def on_new_process(self) -> None:
        """The child of a fork has code already, and runs with no stop."""
        self.hook_breakpoints.may_have_missed = True
        if self.is_live and self._has_needs():
            self.update()


def _guarded(on_hit: Callable[[], object]) -> Callable[[], bool]:
    def guarded() -> bool:
        try:
            return on_hit() is True
        except (Damaged, gdb.error, OSError) as error:
            say_once(f"a breakpoint in generated code may be missed: {error}")
            return False
    return guarded
