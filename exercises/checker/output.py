"""Writing files on a disk that may be full."""

import contextlib
import pathlib
from collections.abc import Iterator


@contextlib.contextmanager
def writing(file: pathlib.Path) -> Iterator[pathlib.Path]:
    """Names the file in an error, which Python does only if opening it failed."""
    try:
        yield file
    except OSError as error:
        raise OSError(f"{file} cannot be written: {error.strerror or error}") from error


def replace_text(file: pathlib.Path, text: str) -> None:
    """A write that fails or is stopped leaves the old contents."""
    with writing(file):
        file.parent.mkdir(parents=True, exist_ok=True)
        partial = file.with_suffix(".partial")
        partial.write_text(text, encoding="utf-8")
        partial.replace(file)
