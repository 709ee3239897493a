"""The `tierdnn` command, which lies inside the package."""

import dataclasses
import os
import pathlib
import signal
import subprocess
import sys
from collections.abc import Sequence

from tierdnn import _settings
from tierdnn._native import Error

PROGRAM = pathlib.Path(__file__).absolute().parent / "bin/tierdnn"
FOR_LABS = {"TIERDNN_LAB_PYTHON": sys.executable, "TIERDNN_LAB_COMMAND": "tierdnn"}


def main() -> None:
    for number in (signal.SIGPIPE, signal.SIGXFSZ):  # Python ignores them, and the program would inherit that.
        signal.signal(number, signal.SIG_DFL)
    os.execve(PROGRAM, ["tierdnn", *sys.argv[1:]], FOR_LABS | dict(os.environ))


@dataclasses.dataclass
class Finished:
    status: int
    output: str
    errors: str

    def error(self) -> Error:
        text = (self.errors or self.output).strip() or f"the command ended with status {self.status}"
        return Error(text.removeprefix("tierdnn: ").removeprefix("tierdnn lab: "))


def run(arguments: Sequence[object], *, one_stream: bool = False) -> Finished:
    """Runs it on the device that is in force. An interruption ends all that it has started."""
    device = _settings.current().device
    with subprocess.Popen(
        [PROGRAM, *map(str, arguments)],
        env=FOR_LABS | dict(os.environ) | ({"TIERDNN_DEVICE": device} if device else {}),
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT if one_stream else subprocess.PIPE,
        errors="replace",
        start_new_session=True,
    ) as process:
        try:
            output, errors = process.communicate()
        except BaseException:
            os.killpg(process.pid, signal.SIGKILL)
            raise
    return Finished(process.returncode, output, errors or "")
