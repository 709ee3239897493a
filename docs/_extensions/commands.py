"""The `run` directive, which shows commands with what they print when the book is built. One that fails stops it."""

import functools
import os
import pathlib
import shlex
import subprocess

from docutils import nodes
from sphinx.application import Sphinx
from sphinx.util.docutils import SphinxDirective
from sphinx.util.typing import ExtensionMetadata

ROOT = pathlib.Path(__file__).parents[2]


@functools.cache
def output_of(command: str) -> str:
    """Runs on the emulator unless the command says otherwise, so that the book is the same with a GPU."""
    environment = {name: value for name, value in os.environ.items() if not name.startswith("TIERDNN_")}
    return subprocess.run(
        ["env", "TIERDNN_DEVICE=emulator", *shlex.split(command)],
        cwd=ROOT,
        env=environment,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        check=True,
    ).stdout


class Run(SphinxDirective):
    has_content = True

    def run(self) -> list[nodes.Node]:
        self.env.note_dependency(str(ROOT / "build/bin/tierdnn"))
        blocks: list[nodes.Node] = []
        for command in self.content:
            try:
                output = output_of(command).rstrip()
            except subprocess.CalledProcessError as failure:
                raise self.error(f"'{command}' ended with status {failure.returncode}:\n{failure.output}") from failure
            text = f"$ {command}\n{output}"
            blocks.append(nodes.literal_block(text, text, language="console"))
        return blocks


def setup(app: Sphinx) -> ExtensionMetadata:
    app.add_directive("run", Run)
    return {"parallel_read_safe": True}
