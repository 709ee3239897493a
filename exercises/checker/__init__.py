"""`tierdnn lab`. What is named here is all that a lab's `lab.py` needs."""

from checker.calls import (
    HUGE,
    PAST_A_FLOAT,
    Array,
    Call,
    Input,
    Outcome,
    Output,
    Random,
    Task,
    Workspace,
    normal,
    require,
    rounding,
)
from checker.hollow import hollow
from checker.measures import PARALLEL
from checker.signs import Sign, any_of, faults, gives, only_if, races_in_shared

__all__ = [
    "HUGE",
    "PARALLEL",
    "PAST_A_FLOAT",
    "Array",
    "Call",
    "Input",
    "Outcome",
    "Output",
    "Random",
    "Sign",
    "Task",
    "Workspace",
    "any_of",
    "faults",
    "gives",
    "hollow",
    "normal",
    "only_if",
    "races_in_shared",
    "require",
    "rounding",
]
