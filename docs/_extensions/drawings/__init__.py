"""The `drawing` directive: `{drawing} NAME` shows what the function of that name draws. Its docstring is the caption."""

import html
import inspect

from docutils import nodes
from sphinx.application import Sphinx
from sphinx.util.docutils import SphinxDirective
from sphinx.util.typing import ExtensionMetadata

from drawings import attention, attention_hopper, convolution, gemm, machine, primitives


class Drawing(SphinxDirective):
    required_arguments = 1

    def run(self) -> list[nodes.Node]:
        for module in (attention, attention_hopper, convolution, gemm, machine, primitives):
            if draw := getattr(module, self.arguments[0], None):
                self.env.note_dependency(inspect.getfile(module))
                caption = html.escape(inspect.getdoc(draw) or "")
                text = f'<figure class="drawing">{draw().svg(caption)}<figcaption>{caption}</figcaption></figure>'
                return [nodes.raw("", text, format="html")]
        raise self.error(f"there is no drawing called {self.arguments[0]}")


def setup(app: Sphinx) -> ExtensionMetadata:
    app.add_directive("drawing", Drawing)
    return {"parallel_read_safe": True}
