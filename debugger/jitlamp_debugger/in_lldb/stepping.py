"""The rest of a `step` during which the host reported new code."""
import lldb

from .session import session_of


class RestOfStep:
    """A thread plan: back out to the stepping frame, load the new code, and step on."""

    # lldb counts these parameters to decide what to pass. From version 20 on, it refuses a class
    # that takes *arguments, and then runs the process with no plan at all.
    def __init__(self, plan: lldb.SBThreadPlan, _arguments: object = None,
                 _internal: object = None) -> None:
        self._plan = plan
        self._session = session_of(plan.GetThread().GetProcess().GetTarget())
        frame = self._session.stepping_frame(plan.GetThread())
        self._part = plan.QueueThreadPlanForStepOut(max(frame.GetFrameID() - 1, 0), False)
        self._is_last_part = False

    def explains_stop(self, _event: lldb.SBEvent) -> bool:
        return False

    def should_step(self) -> bool:
        return False

    def should_stop(self, _event: lldb.SBEvent) -> bool:
        if not self._part.IsPlanComplete():
            return False
        if self._is_last_part:
            self._plan.SetPlanComplete(True)
            return True
        self._is_last_part = True
        self._session.load_everything()
        line = self._plan.GetThread().GetFrameAtIndex(0).GetLineEntry()
        start = line.GetStartAddress()
        self._part = self._plan.QueueThreadPlanForStepInRange(
            start, line.GetEndAddress().GetFileAddress() - start.GetFileAddress())
        return False

    def stop_description(self, stream: lldb.SBStream) -> None:
        stream.Print("step in")
