"""The `package` directive: the reference of each file of a Python package that lists public names."""

import importlib
import inspect
import sys

from docutils import nodes
from sphinx.application import Sphinx
from sphinx.util.docutils import SphinxDirective
from sphinx.util.typing import ExtensionMetadata


class Package(SphinxDirective):
    required_arguments = 1

    def run(self) -> list[nodes.Node]:
        package = importlib.import_module(self.arguments[0]).__name__
        text = ""
        for file in sorted(name for name in sys.modules if name.startswith(f"{package}._")):
            if not hasattr(module := sys.modules[file], "__all__"):
                continue
            title = file.split("._")[1].replace("_", " ").capitalize().replace("Cuda", "CUDA").replace("Ctc", "CTC")
            text += f"## {title}\n\n```{{eval-rst}}\n{inspect.getdoc(module)}\n\n"
            for name in (name for name in vars(module) if name in module.__all__):
                if not (member := getattr(module, name)).__doc__:
                    raise self.error(f"{package}.{name} is not documented")
                kind, members = ("class", "\n   :members:") if inspect.isclass(member) else ("function", "")
                text += f".. auto{kind}:: {package}.{name}{members}\n"
            text += "```\n"
        return self.parse_text_to_nodes(text, allow_section_headings=True)


def setup(app: Sphinx) -> ExtensionMetadata:
    app.add_directive("package", Package)
    return {"parallel_read_safe": True}
