"""The `run` directive, which shows commands with what they print when the book is built. One that fails stops it.

With `:fails: WORDS`, the commands show a mistake, and must fail with those words.
"""

import functools
import pathlib
import runpy
import subprocess

from docutils import nodes
from docutils.parsers.rst import directives
from sphinx.application import Sphinx
from sphinx.util.docutils import SphinxDirective
from sphinx.util.typing import ExtensionMetadata

ROOT = pathlib.Path(__file__).parents[2]
# The student edition's export shares it.
run_line = runpy.run_path(str(ROOT / "exercises/checker/shell.py"))["run_line"]


@functools.cache
def output_of(command: str) -> str:
    ran = run_line(command)
    ran.check_returncode()
    return str(ran.stdout)


class Run(SphinxDirective):
    has_content = True
    option_spec = {"fails": directives.unchanged_required}

    def output(self, command: str) -> str:
        expected = self.options.get("fails")
        try:
            output = output_of(command)
        except subprocess.CalledProcessError as failure:
            if expected and expected in failure.output:
                return str(failure.output)
            raise self.error(f"'{command}' ended with status {failure.returncode}:\n{failure.output}") from failure
        if expected:
            raise self.error(f"'{command}' should have failed")
        return output

    def run(self) -> list[nodes.Node]:
        self.env.note_dependency(str(ROOT / "build/bin/tierdnn"))
        blocks: list[nodes.Node] = []
        for command in self.content:
            text = f"$ {command}\n{self.output(command).rstrip()}"
            blocks.append(nodes.literal_block(text, text, language="console"))
        return blocks


def setup(app: Sphinx) -> ExtensionMetadata:
    app.add_directive("run", Run)
    return {"parallel_read_safe": True}
