"""The true callers of a stopped thread on x86-64: it is single-stepped, and each return that no
recorded call accounts for goes to the next of them. The benchmark uses this too."""
import ctypes
import os
import re
import signal
import time
from pathlib import Path
from typing import BinaryIO, List, Tuple

SINGLESTEP, GETREGS, DETACH, SEIZE, INTERRUPT = 9, 12, 17, 0x4206, 0x4207
RAX, CALL_NUMBER, RIP, RSP = 10, 15, 16, 19  # in a user_regs_struct
WAIT_FOR_THREADS = 0x40000000
SIGRETURN = 15
PREFIXES = rb"[\x3e\xf2\xf3\x40-\x4f]*"
CALL = re.compile(PREFIXES + rb"(\xe8|\xff[\x10-\x17\x50-\x57\x90-\x97\xd0-\xd7])")
RETURN = re.compile(PREFIXES + rb"[\xc2\xc3]")
SYSCALL = b"\x0f\x05"

libc = ctypes.CDLL(None, use_errno=True)
libc.ptrace.argtypes = [ctypes.c_long, ctypes.c_long, ctypes.c_void_p, ctypes.c_void_p]


class Stepper:
    def __init__(self, thread: int, memory: BinaryIO) -> None:
        self.thread, self.memory = thread, memory.fileno()
        self.registers = (ctypes.c_uint64 * 27)()
        self.signal = 0
        self.was_blocked = False

    def request(self, number: int, data: int = 0) -> None:
        if libc.ptrace(number, self.thread, None, data):
            raise OSError(ctypes.get_errno(), f"ptrace({number}, {self.thread})")

    def wait(self) -> None:
        status = os.waitpid(self.thread, WAIT_FOR_THREADS)[1]
        # gdb leaves a SIGSTOP behind, which a stopped process can do without.
        is_own = status >> 16 or os.WSTOPSIG(status) in (signal.SIGTRAP, signal.SIGSTOP)
        self.signal = 0 if is_own else os.WSTOPSIG(status)
        self.request(GETREGS, ctypes.addressof(self.registers))

    def give_up_if_blocked(self) -> None:
        """With the other threads stopped, a system call may never end."""
        for _ in range(20):
            if os.waitid(os.P_PID, self.thread,
                         os.WSTOPPED | os.WNOHANG | os.WNOWAIT | WAIT_FOR_THREADS):
                return
            time.sleep(0.001)
        self.request(INTERRUPT)
        self.was_blocked = True

    def has_pending_trap(self) -> bool:
        status = Path(f"/proc/{self.thread}/status").read_text()
        return bool(int(status.partition("SigPnd:")[2].split()[0], 16) >> signal.SIGTRAP - 1 & 1)

    def step(self, may_block: bool) -> Tuple[int, int]:
        self.request(SINGLESTEP)
        if may_block:
            self.give_up_if_blocked()
        self.wait()
        # The step's own trap may still be on its way, and would end the process after a detach.
        while self.was_blocked and self.has_pending_trap():
            self.request(SINGLESTEP)
            self.wait()
        return self.registers[RIP], self.registers[RSP]

    def callers(self, wanted: int, most_steps: int) -> List[int]:
        """A signal ends the record, as does a switch of stacks, which returns out of turn."""
        pc, top = self.registers[RIP], self.registers[RSP]
        found = [pc]
        calls: List[int] = []
        for _ in range(most_steps):
            code, number = os.pread(self.memory, 8, pc), self.registers[RAX]
            is_syscall = code.startswith(SYSCALL)
            if len(found) >= wanted:
                break
            before = pc
            pc, stack = self.step(is_syscall or self.registers[CALL_NUMBER] >> 63 == 0)
            if self.signal or self.was_blocked:
                break
            if pc == before:
                continue
            if CALL.match(code):
                calls.append(int.from_bytes(os.pread(self.memory, 8, stack), "little"))
            elif RETURN.match(code) and pc in calls:
                while calls.pop() != pc:
                    pass
            elif RETURN.match(code) and calls:
                break
            elif (RETURN.match(code) and stack > top) or (is_syscall and number == SIGRETURN):
                found.append(pc)
                top, calls = stack, []
        return found


def record_frames(thread: int, wanted: int, most_steps: int) -> List[int]:
    """The pc, and then as many return addresses as the steps reach. The thread moves on."""
    with open(f"/proc/{thread}/mem", "rb", buffering=0) as memory:
        stepper = Stepper(thread, memory)
        stepper.request(SEIZE)
        try:
            stepper.wait()
            return stepper.callers(wanted, most_steps)
        finally:
            stepper.request(DETACH, stepper.signal)
