"""Cases that are too large to run. A *skim* runs the first, the middle and the last block of each launch, on zeros.

The checks then see what only a large input brings out: a launch that a GPU refuses, an index that overflows, or a shared
array that is too short. No value is compared, but the blocks that ran show how much the whole grid can do.
"""

from checker.calls import Fault, Input, Launch, Outcome, Output

WIDEST_ACCESS = 16


def accesses_in(launch: Launch) -> int:
    """The middle block stands for those that did not run."""
    return sum(launch.accesses) + launch.accesses[len(launch.accesses) // 2] * (launch.blocks - len(launch.accesses))


def busiest_block(outcome: Outcome) -> float:
    """Launches run one after another, so their busiest blocks add up. One that was cut short is judged by itself."""
    if not outcome.is_skim or not outcome.launches:
        return 0
    work = sum(map(accesses_in, outcome.launches))
    if not outcome.ended_early:  # A grid may be much larger than the work, and then its middle does nothing.
        work = max(work, outcome.call.tensor_bytes() // WIDEST_ACCESS)
    shares = [max(launch.accesses) / max(accesses_in(launch), 1) for launch in outcome.launches if launch.cut_short]
    return max([sum(max(launch.accesses) for launch in outcome.launches) / max(work, 1), *shares])


def overflow(outcome: Outcome) -> Fault | None:
    """One that does no harm in this case will in another. Rubbish that is never used may overflow, though."""
    if outcome.is_skim:
        line = next((launch.overflow_is_at for launch in outcome.launches if launch.overflow_is_at), 0)
    else:
        line = 0 if outcome.unset_reads else outcome.product_overflows_at
    report = "An int overflows here. It holds at most 2,147,483,647, so divide first, or work in long long."
    return Fault("int_overflow", report, "", line) if line else None


def shortfall(outcome: Outcome) -> Fault | None:
    """A grid that cannot reach half of the data, even if all its blocks did as much as the busiest that ran."""
    launches = outcome.launches
    if not launches or outcome.ended_early or any(launch.cut_short for launch in launches):
        return None
    buffers = outcome.call.buffers
    written = sum(buffer.bytes() for buffer in buffers if isinstance(buffer, Output) and buffer.strides is None)
    read = max(
        (buffer.bytes() for buffer in buffers if isinstance(buffer, Input) and buffer.strides is None), default=0
    )
    # Zeros may let a kernel skip loads, so those count only where there is next to nothing to store.
    if written > read / 64:
        verb, needed, done = "store", written, sum(launch.most_stored * launch.blocks for launch in launches)
    else:
        verb, needed, done = "load", read, sum(launch.most_loaded * launch.blocks for launch in launches)
    if done + outcome.transferred >= needed / 2:
        return None
    widest = max(launches, key=lambda launch: launch.blocks)
    report = (
        f"The grid has {widest.blocks:,} blocks, which {verb} about {done:,} of the {needed:,} bytes that they must."
    )
    return Fault("grid_too_small", report + " Launch more, or let each loop over several elements.", "", widest.line)


def one_short(outcome: Outcome) -> Fault | None:
    """For a case of 2^k + 1 floats or ints. A grid that was worked out in float stops just before the last."""
    size = max(buffer.bytes() for buffer in outcome.call.buffers) - 4
    if outcome.reach != size or size.bit_count() != 1 or outcome.ended_early or not outcome.launches:
        return None
    widest = max(outcome.launches, key=lambda launch: launch.blocks)
    # In a grid of another size that strides, a block that did not run may have the last.
    if widest.blocks.bit_count() != 1 or any(launch.cut_short for launch in outcome.launches):
        return None
    report = "The grid stops one element short. A float holds no odd number above 2^24, so round up with divide_up."
    return Fault("grid_too_small", report, "", widest.line)
