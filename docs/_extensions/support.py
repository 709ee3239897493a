"""The `support` directive: a table of the library's own rung lists, which fails the build if one has no section.

A chapter claims operations in its front matter, as in `operations: conv_* im2col`. A tier 2 rung needs a heading with
its name in backticks, in that chapter or in a page that names the operation under `rungs_of`.
That section must quote the rung's own file, which states its idea and holds its kernel. A page excuses the rungs that
only call other code by naming them under `no_kernel`.
"""

import collections
import fnmatch
import html
import json

from commands import output_of
from docutils import nodes
from listing import ROOT
from sphinx.application import Sphinx
from sphinx.util import logging
from sphinx.util.docutils import SphinxDirective
from sphinx.util.typing import ExtensionMetadata

logger = logging.getLogger(__name__)


class SupportTable(nodes.General, nodes.Element):
    """Stands in for the table until every page has been read."""


class Support(SphinxDirective):
    def run(self) -> list[nodes.Node]:
        self.env.note_reread()
        return [SupportTable()]


def is_a_rung_with_its_kernel(file: str) -> bool:
    source = (ROOT / file).read_text(encoding="utf-8")
    return file.startswith("tier2_optimized_cuda/") and "@par Idea" in source and "__global__" in source


def note_headings(app: Sphinx, doctree: nodes.document) -> None:
    matter = app.env.metadata[app.env.docname]
    matter["headings"], matter["with_kernel"] = {}, set(matter.get("no_kernel", "").split())
    for section in doctree.findall(nodes.section):
        quoted = [block["file"] for block in section.findall(nodes.literal_block) if "file" in block]
        for name in section[0].findall(nodes.literal):
            matter["headings"][name.astext()] = section["ids"][0]
            if any(map(is_a_rung_with_its_kernel, quoted)):
                matter["with_kernel"].add(name.astext())


def pages_claiming(app: Sphinx, key: str, operation: str) -> list[str]:
    return [
        page
        for page, matter in sorted(app.env.metadata.items())
        if any(fnmatch.fnmatch(operation, pattern) for pattern in matter.get(key, "").split())
    ]


def row_for(app: Sphinx, here: str, operation: str, ideas: dict[str, str]) -> str:
    def link(page: str, anchor: str, name: str) -> str:
        return f'<a href="{app.builder.get_relative_uri(here, page)}#{anchor}"><code>{name}</code></a>'

    chapters = pages_claiming(app, "operations", operation)
    if not chapters:
        logger.warning("the operation %s has no chapter", operation, location=here)
        return ""
    pages = chapters + pages_claiming(app, "rungs_of", operation)
    lines = []
    for rung, idea in ideas.items():
        page = next((page for page in pages if rung in app.env.metadata[page]["headings"]), None)
        if page is None:
            logger.warning("the rung %s of %s has no section", rung, operation, location=here)
            continue
        if rung not in app.env.metadata[page]["with_kernel"]:
            logger.warning("the section on %s of %s quotes no rung with a kernel", rung, operation, location=page)
        lines.append(f"{link(page, app.env.metadata[page]['headings'][rung], rung)}: {html.escape(idea)}")
    return f"<tr><td>{link(chapters[0], '', operation)}</td><td>{'<br>'.join(lines)}</td></tr>"


def fill_tables(app: Sphinx, doctree: nodes.document, here: str) -> None:
    for table in list(doctree.findall(SupportTable)):
        ladders: dict[str, dict[str, str]] = collections.defaultdict(dict)
        for rung in json.loads(output_of("build/bin/tierdnn list --json"))["rungs"]:
            ideas = ladders[rung["operation"]]
            if rung["tier"] == 2:
                ideas[rung["rung"]] = rung["idea"]
        rows = "".join(row_for(app, here, operation, ideas) for operation, ideas in ladders.items())
        text = (
            '<div class="table-wrapper"><table class="docutils align-default">'
            f"<thead><tr><th>Operation</th><th>Tier 2's rungs</th></tr></thead><tbody>{rows}</tbody></table></div>"
        )
        table.replace_self(nodes.raw("", text, format="html"))


def setup(app: Sphinx) -> ExtensionMetadata:
    app.add_node(SupportTable)
    app.add_directive("support", Support)
    app.connect("doctree-read", note_headings)
    app.connect("doctree-resolved", fill_tables)
    return {"parallel_read_safe": True}
