"""The `speed` directive: `{speed} TABLE [PART [REGEX]]` shows one of speed_tables.py's tables."""

import speed_results
import speed_tables
from docutils import nodes
from sphinx.application import Sphinx
from sphinx.util.docutils import SphinxDirective
from sphinx.util.typing import ExtensionMetadata


class Speed(SphinxDirective):
    required_arguments = 1
    optional_arguments = 2
    final_argument_whitespace = True

    def run(self) -> list[nodes.Node]:
        for file in speed_results.FOLDER.glob("*.csv"):
            self.env.note_dependency(str(file))
        try:
            return self.parse_text_to_nodes(speed_tables.markdown(*self.arguments))
        except ValueError as fault:
            raise self.error(str(fault)) from fault


def setup(app: Sphinx) -> ExtensionMetadata:
    app.add_directive("speed", Speed)
    return {"parallel_read_safe": True}
