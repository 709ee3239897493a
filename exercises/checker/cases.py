"""From a case's sizes to its call."""

import dataclasses
import functools
import zlib
from typing import cast

import numpy as np

from checker.calls import Call, Case, Random, Task
from checker.course import Course
from checker.explain import describe_case
from checker.hollow import HollowRandom


def make_call(course: Course, task: Task, case: Case) -> Call:
    """The same seed, function and case always give the same inputs."""
    name = f"{task.function} {describe_case(case)}"
    call = task.make_call(np.random.default_rng([course.seed, zlib.crc32(name.encode())]), **case)
    return dataclasses.replace(call, expected=functools.cache(call.expected))


def make_hollow_call(task: Task, case: Case) -> Call:
    return task.make_call(cast(Random, HollowRandom()), **case)
