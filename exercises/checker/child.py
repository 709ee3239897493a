"""Runs a student's program in a child process, within limits. It is given inputs, and never the right answers.

Both directions carry fields, each after its length in 8 bytes. exercises/runner/main.cpp is the other end.
"""

import contextlib
import os
import pathlib
import re
import select
import signal
import socket
import struct
import subprocess
import time
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from checker.calls import (
    Call,
    Fault,
    Footprint,
    Input,
    Launch,
    Line,
    Outcome,
    Output,
    Profile,
    UnsetRead,
    Value,
    Workspace,
    unwritten,
)
from checker.course import Course
from checker.hollow import Hollow
from checker.toolchain import kill, limited, run_tool

EVENTS = "global_load global_store global_atomic shared_load shared_store shared_atomic barrier exchange mma".split()
LONGEST_TEXT = 1 << 20
PRINTED_MEGABYTES = 64
# The limit is on processor time, so that a busy machine fails nobody. This catches a program that sleeps.
WALL_CLOCK_FACTOR = 10
GPU_START_SECONDS = 30
TELLTALE = 0x7E  # simt/checked/rubbish.hpp's.
SKIMS = ("skim", "trace")
ENDS_THE_PROGRAM = ("timeout", "crash", "exception")


def pack(value: Value) -> bytes:
    if isinstance(value, tuple):
        return b"".join(map(pack, value))
    if isinstance(value, np.generic):
        return value.tobytes()
    return struct.pack({bool: "?", int: "i", float: "f"}[type(value)], value)


@dataclass(frozen=True)
class Rubbish:
    """What variables and new memory hold until they are given a value."""

    byte: int = TELLTALE
    spared_line: int = 0  # Its variables get zeros.
    in_outputs: bool = False  # Otherwise those hold NaN.


def framed(fields: Sequence[bytes]) -> list[bytes]:
    """In pieces, since some are too large to copy."""
    return [piece for field in fields for piece in (struct.pack("Q", len(field)), field)]


def request_for(function: str, call: Call, mode: str, rubbish: Rubbish) -> list[bytes]:
    fields = [
        function.encode(),
        mode.encode(),
        *(b"%d" % n for n in (rubbish.byte, rubbish.spared_line, len(call.arguments))),
    ]
    for argument in call.arguments:
        if not isinstance(argument, Input | Workspace | Output):
            fields += [b"value", b"", pack(argument)]
            continue
        role = b"input" if isinstance(argument, Input) else b"output"
        if mode in SKIMS or (isinstance(argument, Input) and isinstance(argument.values, Hollow)):
            fields += [b"hollow " + role, argument.name.encode(), b"%d" % argument.bytes()]
            fields.append(argument.pattern if isinstance(argument, Input) else b"")
            continue
        memory = argument.memory()
        if rubbish.in_outputs and not isinstance(argument, Input):
            filler = np.full(memory.itemsize, rubbish.byte, np.uint8).view(memory.dtype)
            memory = np.where(unwritten(memory), filler, memory)
        fields += [role, argument.name.encode(), memory.tobytes()]
    return framed(fields)


def parse_unset_reads(text: str) -> list[UnsetRead]:
    rows = [row.split(" ", 2) for row in text.splitlines()]
    return [UnsetRead(name, int(declared_at), int(line)) for declared_at, line, name in rows]


def add_launches(outcome: Outcome, text: str) -> None:
    rows = [[*map(int, row.split())] for row in text.splitlines()]
    if rows:
        outcome.transferred, outcome.reach, outcome.product_overflows_at = rows[0][:3]
        outcome.ended_early = bool(rows[0][3])
    for blocks, loaded, stored, longest, longest_is_at, line, cut_short, overflow, *accesses in rows[1:]:
        outcome.launches.append(
            Launch(blocks, loaded, stored, longest, longest_is_at, line, cut_short, overflow, accesses)
        )


def parse_footprints(text: str) -> list[Footprint]:
    rows = [row.split(" ", 5) for row in text.splitlines()]
    return [Footprint(int(launch), name, writes == "1", *map(int, rest)) for launch, writes, *rest, name in rows]


def parse_profile(text: str) -> Profile:
    if not text:
        return Profile()
    totals, *rows = text.splitlines()
    launches, blocks, most_threads = map(int, totals.split())
    lines = []
    for row in rows:
        number, event, counts, offsets, file = row.split("\t", 4)
        requests, lanes, size, transactions, ideal = map(float, counts.split())
        worst = [int(offset) for offset in offsets.split()]
        lines.append(Line(file, int(number), EVENTS[int(event)], requests, lanes, size, transactions, ideal, worst))
    return Profile(launches, blocks, most_threads, lines)


def describe_exit(status: int, megabytes: int) -> str:
    if status >= 0:
        return f"the program ended with status {status} before the call had returned"
    if status == -signal.SIGXFSZ:
        return f"the program printed more than {PRINTED_MEGABYTES} MB"
    return f"the program crashed: {signal.strsignal(-status)}. It may use {megabytes} MB of memory."


class Child:
    """It starts with its first call, and again after one that has ended it."""

    def __init__(self, course: Course, program: pathlib.Path, on_gpu: bool, user: str | None) -> None:
        self.course, self.program, self.on_gpu, self.user = course, program, on_gpu, user
        self.seconds = course.seconds + (GPU_START_SECONDS if on_gpu else 0)
        self.megabytes = course.megabytes
        self.cpu_deadline = self.wall_deadline = 0.0
        self.printed = program.with_suffix(".printed")
        self.running = False
        self.types: dict[str, list[str]] = {}
        self.most_printed = 2000

    def start(self) -> None:
        self.channel, other_end = socket.socketpair()
        environment = {key: value for key, value in os.environ.items() if not key.startswith("TIERDNN_")}
        if not self.on_gpu:
            environment["CUDA_VISIBLE_DEVICES"] = ""
        limits = limited(None if self.on_gpu else self.megabytes, PRINTED_MEGABYTES)  # CUDA maps far more.
        with other_end, self.printed.open("ab") as printed:
            self.process = subprocess.Popen(
                [*limits, self.program, str(other_end.fileno())],
                stdin=subprocess.DEVNULL,
                stdout=printed,
                stderr=printed,
                pass_fds=[other_end.fileno()],
                cwd=self.program.parent,
                env=environment,
                user=self.user,
                start_new_session=True,
            )
        self.running = True

    def stop(self) -> None:
        if self.running:
            kill(self.process)
            self.channel.close()
        self.running = False

    def run(self, function: str, call: Call, mode: str = "check", rubbish: Rubbish = Rubbish()) -> Outcome:
        """`mode` is check, count, skim, trace or time."""
        self.printed.write_bytes(b"")
        try:
            outcome = self.exchange(function, call, mode, rubbish)
        except TimeoutError:
            outcome = self.interrupt(call)
            outcome.processor_seconds = self.seconds
        except (OSError, EOFError, ValueError, IndexError):
            try:
                report = describe_exit(self.process.wait(5), self.megabytes)
            except subprocess.TimeoutExpired:
                report = "the program's answer made no sense"
            outcome = Outcome(call, Fault("crash", report))
        if outcome.fault and (self.on_gpu or outcome.fault.kind in ENDS_THE_PROGRAM):  # CUDA's errors stick.
            self.stop()
        with self.printed.open(errors="replace") as printed:
            outcome.printed = printed.read(self.most_printed)
        return outcome

    def exchange(self, function: str, call: Call, mode: str, rubbish: Rubbish) -> Outcome:
        if not self.running:
            self.start()
        if function not in self.types:
            self.send(framed([function.encode(), b"types"]))
            if (outcome := self.receive_fault(call)).fault:
                return outcome
            self.types[function] = self.text().split()
        call.fit(self.types[function])
        self.send(request_for(function, call, mode, rubbish))
        outcome = self.receive_outcome(call, mode in SKIMS)
        outcome.processor_seconds = self.cpu_seconds() - (self.cpu_deadline - self.seconds)
        return outcome

    def send(self, request: Sequence[bytes]) -> None:
        self.cpu_deadline = self.cpu_seconds() + self.seconds
        self.wall_deadline = time.monotonic() + WALL_CLOCK_FACTOR * self.seconds
        self.channel.settimeout(WALL_CLOCK_FACTOR * self.seconds)
        for piece in request:
            self.channel.sendall(piece)

    def interrupt(self, call: Call) -> Outcome:
        """Asks the program for the line at which it is."""
        outcome = Outcome(call)
        with contextlib.suppress(OSError, EOFError, ValueError):
            self.cpu_deadline, self.wall_deadline = self.cpu_seconds() + 2, time.monotonic() + 10
            self.process.send_signal(signal.SIGXCPU)
            outcome = self.receive_fault(call)
        fault = outcome.fault or Fault("", "")
        report = f"the call had not returned after {self.seconds:g} seconds"
        outcome.fault = Fault("timeout", report, fault.file, fault.line)
        return outcome

    def cpu_seconds(self) -> float:
        user, system = pathlib.Path(f"/proc/{self.process.pid}/stat").read_bytes().rpartition(b")")[2].split()[11:13]
        return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")

    def receive_fault(self, call: Call) -> Outcome:
        outcome = Outcome(call, unset_reads=parse_unset_reads(self.text()))
        if kind := self.text():
            outcome.fault = Fault(kind, self.text(), self.text(), int(self.text()), int(self.text()))
            if outcome.fault.line < 0:
                outcome.fault.file, outcome.fault.line = "", self.line_of(outcome.fault.file.split())
        return outcome

    def line_of(self, calls: Sequence[str]) -> int:
        """The innermost that is in the student's file."""
        addresses = [f"{int(address, 16):x}" for address in calls] or ["0"]
        found = re.search(r"\.cu:(\d+)", run_tool(["addr2line", "-e", self.program, *addresses]))
        return int(found[1]) if found else 0

    def receive_outcome(self, call: Call, is_skim: bool) -> Outcome:
        outcome = self.receive_fault(call)
        outcome.is_skim = is_skim
        if outcome.fault:
            return outcome
        outcome.profile = parse_profile(self.text())
        add_launches(outcome, self.field(64 * LONGEST_TEXT).decode())
        outcome.footprints = parse_footprints(self.text())
        outcome.seconds = float(self.text())
        for buffer in [] if is_skim else call.buffers:
            if not isinstance(buffer, Input):
                before = buffer.memory()
                after = np.frombuffer(self.field(before.nbytes), before.dtype)
                outcome.memory[buffer.name] = after.reshape(before.shape)
        return outcome

    def text(self) -> str:
        return self.field(LONGEST_TEXT).decode(errors="replace")

    def field(self, longest: int) -> bytearray:
        (length,) = struct.unpack("Q", self.receive(8))
        if length > longest:
            raise ValueError
        return self.receive(length)

    def receive(self, count: int) -> bytearray:
        received = bytearray(count)
        rest = memoryview(received)
        while rest:
            if self.cpu_seconds() > self.cpu_deadline or time.monotonic() > self.wall_deadline:
                raise TimeoutError
            if not select.select([self.channel], [], [], 0.1)[0]:
                continue
            if not (length := self.channel.recv_into(rest)):
                raise EOFError
            rest = rest[length:]
        return received
