"""Prints how long a library takes to get from each recorded graph's first descriptor to its first plan.

    python3 planning_time.py LIBRARY

Only the time inside the library's calls counts, less what ctypes takes for a call that does nothing.
"""

import statistics
import sys
import time

from sketch import NAMES, RECORDED

# isort: split
from abi import Library
from graph_abi import Backend
from graph_client import PLAN_TEXT, Client


class Stopwatch:
    """Stands in for a ctypes library."""

    def __init__(self, dll):
        self.dll, self.seconds = dll, 0.0

    def __getattr__(self, name):
        function, nothing = getattr(self.dll, name), self.dll.cudnnGetVersion

        def call(*arguments):
            start = time.perf_counter()
            status = function(*arguments)
            middle = time.perf_counter()
            nothing(*arguments)
            self.seconds += 2 * middle - start - time.perf_counter()
            return status

        return call


def main():
    library = Library(sys.argv[1])
    library.dll = watch = Stopwatch(library.dll)
    api = Backend(library, NAMES)

    def milliseconds(case):
        watch.seconds = 0
        next(Client(api, case).plans())
        taken = 1e3 * watch.seconds
        api.destroy(api.alive)
        return taken

    groups = {}
    for case in RECORDED:
        if "descriptors" in case:
            group = " ".join(case["name"].split()[:2]) + (", through JSON" if PLAN_TEXT in case["sets"] else "")
            groups.setdefault(group, []).append(statistics.median(milliseconds(case) for _ in range(3)))
    for group, times in groups.items():
        print(f"{group:36} median {statistics.median(times):.3f} ms, longest {max(times):.3f} ms")


if __name__ == "__main__":
    main()
