"""Builds small books, to see that the directives show what they should, and that each kind of staleness is a fault."""

import io
import pathlib
import sys
import tempfile
import unittest
from unittest import mock

from sphinx.application import Sphinx
from sphinx.util.docutils import docutils_namespace, patch_docutils

ROOT = pathlib.Path(__file__).parents[2]
sys.path.append(str(ROOT / "docs/_extensions"))
import measured  # noqa: E402
import results  # noqa: E402

SETTINGS = """
extensions = ["myst_parser", "sphinxcontrib.bibtex", "commands", "drawings", "exercises", "listing", "main_path"]
extensions += ["charts", "interactive", "measured", "rung_names"]
bibtex_bibfiles = ["book.bib"]
html_theme = "basic"
"""
INDEX = "# Book\n```{toctree}\n:caption: The main path\nchapter\n```\n```{toctree}\n:glob:\nlabs/*\n```\n"
CHAPTER = """# Chapter
```{problem} sum
```
It takes {time}`fast` at {rate}`fast`, and is {gain}`fast > naive`, {gain}`fast over twin`, {gain}`naive < twin`.
It has {metric}`fast occupancy` of {hardware}`warps_per_sm`. See [the lab](labs/lab.md).
```{rung} tier2_optimized_cuda/gemm/1_shared_tiles.cuh
```
```{run}
expr 40 + 2
```
```{drawing} blocks
```
## Exercises
```{exercise} Guess
Which word?
```
```{answer}
Xylophone.
```
## Further reading
{footcite:t}`paper`
```{footbibliography}
```
"""
TIMES = [("naive", 1, 9e-3), ("twin", 2, 3.1e-6), ("fast", 2, 3e-6)]
PROFILES = {
    "source": "a profiler",
    "metrics": {"occupancy": {"label": "Occupancy", "unit": "%"}},
    "results": [{"problem": "sum", "rung": "fast", "metrics": {"occupancy": 37.4}}],
}


def build(chapter, tags=()):
    """The warnings, the chapter's page, and the text of all that was written."""
    timings = [results.Timing(rung, tier, seconds, None, 6e6 / seconds) for rung, tier, seconds in TIMES]
    with (
        tempfile.TemporaryDirectory() as name,
        mock.patch.object(results, "timings", lambda problem: timings if problem == "sum" else []),
        mock.patch.object(measured, "profiles", lambda: PROFILES),
        patch_docutils(),
        docutils_namespace(),
    ):
        book, site = pathlib.Path(name, "book"), pathlib.Path(name, "site")
        (book / "labs").mkdir(parents=True)
        files = {"conf.py": SETTINGS, "index.md": INDEX, "chapter.md": chapter}
        files["labs/lab.md"] = "# Lab\nRead [this](../chapter.md)."
        files["book.bib"] = "@misc{paper, author = {Student A}, title = {Sums}, year = {2000}}"
        for file, text in files.items():
            (book / file).write_text(text, encoding="utf-8")
        warnings = io.StringIO()
        Sphinx(book, book, site, pathlib.Path(name, "cache"), "html", status=None, warning=warnings, tags=tags).build()
        written = "".join(file.read_text("utf-8", "ignore") for file in site.rglob("*") if file.is_file())
        return warnings.getvalue(), (site / "chapter.html").read_text(encoding="utf-8"), written


class Directives(unittest.TestCase):
    def test_a_whole_chapter_shows_its_figures_and_no_answer(self):
        warnings, page, written = build(CHAPTER)
        self.assertEqual(warnings, "")
        for words in (
            "3\xa0µs",
            "2\xa0TB/s",
            "3,000 times as fast as tier 1",
            "tied with",
            "only 0.00034 times",
            "37%",
        ):
            self.assertIn(words, page)
        for words in (">64<", "42", "<strong>Bottleneck.</strong> A tier 1 thread", "Exercise 1. Guess", "Sums"):
            self.assertIn(words, page)
        self.assertNotIn("xylophon", written.lower())  # Nor in the sources, or the index for searches.

    def test_the_instructor_gets_the_answers(self):
        self.assertIn("Xylophone", build(CHAPTER, ["instructor"])[1])

    def test_what_is_stale_is_a_fault(self):
        faults = {
            "```{listing} gone.cu kernel\n```": "there is no file gone.cu",
            "```{listing} run.sh gone\n```": "has 0 markers '// [gone]'",
            "```{rung} run.sh\n```": "has no '@par Bottleneck'",
            "```{run}\nbuild/bin/tierdnn gone\n```": "'build/bin/tierdnn gone' ended with status",
            "```{run}\n:fails: race\ntrue\n```": "'true' should have failed",
            "```{run}\n:fails: race\nfalse | cat\n```": "'false | cat' ended with status 1",
            "```{interactive} gone\n```": "there is no interactive figure called gone",
            "```{drawing} gone\n```": "0 drawings called gone",
            "{time}`gone`": "gone has not been measured",
            "{gain}`fast > twin`": "the page says fast > twin, but on 'sum' it is tied with twin",
            "{gain}`naive >= fast`": "the page says naive >= fast, but on 'sum' it is only",
            "{metric}`twin occupancy`": "occupancy of twin has not been profiled",
            "```{profile} fast\n:metrics: gone\n```": "profiles.json has no metric called gone",
            "```{ladder}\ngone\n```": "'gone' has not been measured",
            "{hardware}`gone`": "hardware.json has no gone",
            "{footcite}`gone`": 'could not find bibtex key "gone"',
            "```{rung-names}\ngone: Nothing\n```": "there is no rung called gone",
            "```{rung-names}\nnaive: Naive\n```": "the glossary lacks a line like 'winograd: ",
            "```{answer}\n{time}`withheld`\n```": "withheld has not been measured",
        }
        warnings = build(CHAPTER + "\n\n".join(faults))[0]
        for message in faults.values():
            self.assertIn(message, warnings)

    def test_a_chapter_of_the_path_needs_every_part(self):
        warnings = build("# Chapter\n```{exercise} Alone\nWhy?\n```\n")[0]
        parts = ["a {run}", "a {drawing}", "a section Exercises", "a section Further reading", "a link to a lab"]
        for part in [*parts, "an {answer} after 'Exercise 1. Alone'"]:
            self.assertIn(f"lacks {part}", warnings)
