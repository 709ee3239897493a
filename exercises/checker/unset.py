"""Tells whether a result depends on something that was never given a value, by trying other rubbish in its place."""

import collections
import re
from collections.abc import Mapping

from checker.calls import Call, Outcome, UnsetRead, unwritten
from checker.child import Child, Rubbish

# Zero, NaN or -1, and a huge negative number. The first run has a huge positive one.
OTHER_BYTES = (0x00, 0xFF, 0xFE)
CASES_TO_CLEAR = 4  # Reads that have done no harm in so many cases are trusted in the rest.
MOST_SUSPECTS = 8


def differ(first: Outcome, second: Outcome) -> bool:
    if first.fault and second.fault:
        return len({re.sub("0x[0-9a-f]+", "", fault.report) for fault in (first.fault, second.fault)}) > 1
    if first.fault or second.fault:
        return True
    return any(
        one[~unwritten(one)].tobytes() != other[~unwritten(one)].tobytes()
        or (unwritten(one).any() and not unwritten(other).any() and second.has_right_values())
        for one, other in zip(first.results(), second.results())
    )


class Sleuth:
    """Runs calls in a checked program. `declared` has the names of its variables without a value, by line."""

    def __init__(self, child: Child, declared: Mapping[int, str]) -> None:
        self.child, self.declared = child, declared
        self.cleared: collections.Counter[tuple[int, ...]] = collections.Counter()

    def run(self, function: str, call: Call, mode: str = "check") -> Outcome:
        """If it is right with one kind of rubbish and wrong with another, this gives the wrong outcome."""
        outcome = self.child.run(function, call, mode)
        lines = tuple(read.line for read in outcome.unset_reads)
        if not lines or self.cleared[lines] >= CASES_TO_CLEAR or not outcome.matches(call.expected()):
            return outcome
        for byte in OTHER_BYTES:
            other = self.child.run(function, call, rubbish=self.rubbish_for(outcome, byte))
            if not other.has_right_values():
                other.unset_reads, other.unset_is_to_blame = outcome.unset_reads, True
                return other
        self.cleared[lines] += 1
        return outcome

    @staticmethod
    def rubbish_for(outcome: Outcome, byte: int) -> Rubbish:
        return Rubbish(byte, in_outputs=any(read.declared_at == 0 for read in outcome.unset_reads))

    def find_blame(self, function: str, failure: Outcome) -> None:
        """Leaves only those of its `unset_reads` that matter."""
        is_slow = failure.fault is not None and failure.fault.kind in ("timeout", "endless")
        has_suspects = failure.unset_reads or (self.declared and not failure.fault)
        if failure.unset_is_to_blame or failure.is_large or not has_suspects:
            return

        def changes(rubbish: Rubbish) -> bool:
            return differ(failure, self.child.run(function, failure.call, rubbish=rubbish))

        if not any(changes(self.rubbish_for(failure, byte)) for byte in OTHER_BYTES[: 1 if is_slow else None]):
            return
        # Matrix instructions read their operands unseen.
        unseen = [UnsetRead(name, line, 0) for line, name in self.declared.items()]
        suspects = failure.unset_reads or unseen
        lines = list(dict.fromkeys(read.declared_at for read in suspects if read.declared_at))[:MOST_SUSPECTS]
        guilty = [line for line in lines if not is_slow and changes(Rubbish(spared_line=line))]
        in_memory = [read for read in suspects if read.declared_at == 0]
        blamed = [read for read in suspects if read.declared_at in guilty] or in_memory or failure.unset_reads
        failure.unset_reads = blamed
        failure.unset_is_to_blame = bool(failure.unset_reads)
