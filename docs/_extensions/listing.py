"""The `listing` directive, which quotes compiled source, so that the book cannot drift from the code.

`{listing} path/from/the/root.cu name` shows the lines between the two `// [name]` comments in that file,
which in Python are `# [name]`.
"""

import pathlib
import re
import textwrap

from docutils import nodes
from sphinx.application import Sphinx
from sphinx.util.docutils import SphinxDirective
from sphinx.util.typing import ExtensionMetadata

ROOT = pathlib.Path(__file__).parents[2]
MARKER = re.compile(r"\s*(?://|#) \[(\w+)\]")
PRAGMA = re.compile(r"^(#pragma.*\n)( *)", re.MULTILINE)  # Shown with its loop's indent, so that it hinders no dedent.


class Listing(SphinxDirective):
    required_arguments = 2

    def run(self) -> list[nodes.Node]:
        file, name = self.arguments
        self.env.note_dependency(str(ROOT / file))
        lines = (ROOT / file).read_text(encoding="utf-8").splitlines()
        marks = [number for number, line in enumerate(lines) if line.strip() in (f"// [{name}]", f"# [{name}]")]
        if len(marks) != 2:
            raise self.error(f"{file} has {len(marks)} markers '// [{name}]', but needs two")
        quoted = (line for line in lines[marks[0] : marks[1]] if not MARKER.fullmatch(line))
        code = textwrap.dedent(PRAGMA.sub(r"\2\1\2", "\n".join(quoted))).strip("\n")

        caption = nodes.container("", nodes.inline("", file), classes=["code-block-caption"])
        language = "python" if file.endswith(".py") else "cuda" if ".cu" in file else "cpp"
        block = nodes.literal_block(code, code, language=language, force=True, file=file)
        return [nodes.container("", caption, block, classes=["literal-block-wrapper"])]


def setup(app: Sphinx) -> ExtensionMetadata:
    app.add_directive("listing", Listing)
    return {"parallel_read_safe": True}
