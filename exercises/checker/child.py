"""Runs a student's program in a child process, within limits. It is given inputs, and never the right answers.

Both directions carry fields, each after its length in 8 bytes. exercises/runner/main.cpp is the other end.
"""

import os
import pathlib
import select
import signal
import socket
import struct
import subprocess
import time

import numpy as np

from checker.calls import Call, Fault, Input, Line, Outcome, Output, Profile, Value, Workspace
from checker.course import Course
from checker.toolchain import kill, limited

EVENTS = "global_load global_store global_atomic shared_load shared_store shared_atomic barrier exchange mma".split()
LONGEST_TEXT = 1 << 20
PRINTED_MEGABYTES = 64
# The limit is on processor time, so that a busy machine fails nobody. This catches a program that sleeps.
WALL_CLOCK_FACTOR = 10
GPU_START_SECONDS = 30
TOUCHED_DEVICE_MEMORY = 86  # The runner's exit status.


def pack(value: Value) -> bytes:
    if isinstance(value, tuple):
        return b"".join(map(pack, value))
    if isinstance(value, np.generic):
        return value.tobytes()
    return struct.pack({bool: "?", int: "i", float: "f"}[type(value)], value)


def request_for(function: str, call: Call, mode: str) -> list[bytes]:
    fields = [function.encode(), mode.encode(), b"%d" % len(call.arguments)]
    for argument in call.arguments:
        if isinstance(argument, Input | Workspace | Output):
            role = b"input" if isinstance(argument, Input) else b"output"
            fields += [role, argument.name.encode(), argument.memory().tobytes()]
        else:
            fields += [b"value", b"", pack(argument)]
    return fields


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
    if status == TOUCHED_DEVICE_MEMORY:
        return "host code touched the GPU's memory. Only kernels may use what the pointers lead to."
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
        self.cpu_deadline = self.wall_deadline = 0.0
        self.printed = program.with_suffix(".printed")
        self.running = False

    def start(self) -> None:
        self.channel, other_end = socket.socketpair()
        environment = {key: value for key, value in os.environ.items() if not key.startswith("TIERDNN_")}
        if not self.on_gpu:
            environment["CUDA_VISIBLE_DEVICES"] = ""
        limits = limited(None if self.on_gpu else self.course.megabytes, PRINTED_MEGABYTES)  # CUDA maps far more.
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

    def run(self, function: str, call: Call, mode: str = "check") -> Outcome:
        """`mode` is check, count or time."""
        request = request_for(function, call, mode)
        self.printed.write_bytes(b"")
        if not self.running:
            self.start()
        self.cpu_deadline = self.cpu_seconds() + self.seconds
        self.wall_deadline = time.monotonic() + WALL_CLOCK_FACTOR * self.seconds
        try:
            self.channel.settimeout(WALL_CLOCK_FACTOR * self.seconds)
            self.channel.sendall(b"".join(struct.pack("Q", len(field)) + field for field in request))
            outcome = self.receive_outcome(call)
        except TimeoutError:
            outcome = Outcome(call, Fault("timeout", f"the call had not returned after {self.seconds:g} seconds"))
        except (OSError, EOFError, ValueError, IndexError):
            try:
                report = describe_exit(self.process.wait(5), self.course.megabytes)
            except subprocess.TimeoutExpired:
                report = "the program's answer made no sense"
            outcome = Outcome(call, Fault("crash", report))
        if outcome.fault and (self.on_gpu or outcome.fault.kind in ("timeout", "crash")):  # CUDA's errors stick.
            self.stop()
        with self.printed.open(errors="replace") as printed:
            outcome.printed = printed.read(2000)
        return outcome

    def cpu_seconds(self) -> float:
        user, system = pathlib.Path(f"/proc/{self.process.pid}/stat").read_bytes().rpartition(b")")[2].split()[11:13]
        return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")

    def receive_outcome(self, call: Call) -> Outcome:
        if kind := self.text():
            return Outcome(call, Fault(kind, self.text(), self.text(), int(self.text()), int(self.text())))
        outcome = Outcome(call, profile=parse_profile(self.text()), seconds=float(self.text()))
        for buffer in call.buffers:
            if not isinstance(buffer, Input):
                before = buffer.memory()
                after = np.frombuffer(self.field(before.nbytes), before.dtype)
                outcome.memory[buffer.name] = after.reshape(before.shape)
        return outcome

    def text(self) -> str:
        return self.field(LONGEST_TEXT).decode(errors="replace")

    def field(self, longest: int) -> bytes:
        (length,) = struct.unpack("Q", self.receive(8))
        if length > longest:
            raise ValueError
        return self.receive(length)

    def receive(self, count: int) -> bytes:
        received = bytearray()
        while len(received) < count:
            if self.cpu_seconds() > self.cpu_deadline or time.monotonic() > self.wall_deadline:
                raise TimeoutError
            if not select.select([self.channel], [], [], 0.1)[0]:
                continue
            if not (piece := self.channel.recv(min(count - len(received), 1 << 20))):
                raise EOFError
            received += piece
        return bytes(received)
