"""Runs one of the book's commands. It imports nothing of the checker's, since the book's own build uses it too."""

import os
import pathlib
import re
import shlex
import subprocess

PROJECT = pathlib.Path(__file__).resolve().parents[2]
PROGRESS = re.compile(r"^tierdnn: about .* to go\..*\n", re.MULTILINE)  # A slow machine adds it to a command's output.
BUILD_FOLDER = re.compile(r"((?:^|[\s=>])(?:-[IL])?)build/")


def run_line(line: str, build: pathlib.Path = PROJECT / "build") -> "subprocess.CompletedProcess[str]":
    """On the emulator unless the line says otherwise, so that the book is the same with a GPU, and in any folder."""
    if build != PROJECT / "build":
        line = BUILD_FOLDER.sub(lambda before: f"{before[1]}{shlex.quote(str(build))}/", line)
    environment = {name: value for name, value in os.environ.items() if not name.startswith("TIERDNN_")}
    ran = subprocess.run(
        ["bash", "-o", "pipefail", "-c", line],
        cwd=PROJECT,
        env=environment | {"TIERDNN_DEVICE": "emulator"},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        check=False,
    )
    ran.stdout = PROGRESS.sub("", ran.stdout).replace(f"{build}/", "build/").replace(f"{PROJECT}/", "")
    return ran
