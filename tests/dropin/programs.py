"""Builds and runs programs as a user would. CMake names the build and the tools in the environment."""

import contextlib
import os
import pathlib
import subprocess
import tempfile

SOURCE = pathlib.Path(__file__).resolve().parents[2]
BUILD = pathlib.Path(os.environ["BUILD"])


def output_of(*command, **options):
    result = subprocess.run(list(map(str, command)), capture_output=True, text=True, check=False, **options)
    if result.returncode != 0:
        raise AssertionError(f"{command} gave {result.returncode}:\n{result.stdout}{result.stderr}")
    return result.stdout


def lasting_folder(add_cleanup):
    """A scratch folder that a test's `addCleanup` or `addClassCleanup` removes."""
    folder = tempfile.TemporaryDirectory()
    add_cleanup(folder.cleanup)
    return pathlib.Path(folder.name)


@contextlib.contextmanager
def scratch_folder():
    with tempfile.TemporaryDirectory() as name:
        yield pathlib.Path(name)
