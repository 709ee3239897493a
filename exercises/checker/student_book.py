"""The book, for an edition that lacks files which it quotes, or programs which it runs.

Each quotation and each command's output is written into its page. Only what a lab's withheld.txt names is left out.
"""

import concurrent.futures
import dataclasses
import fnmatch
import json
import os
import pathlib
import re
import subprocess
import textwrap
from collections.abc import Callable, Iterable, Sequence

from checker import pages, toolchain
from checker.course import PROJECT, BadInput, Lab
from checker.pages import Directive
from checker.shell import run_line

# As docs/_extensions/listing.py has them, which cannot be imported without Sphinx.
MARKER = re.compile(r"\s*(?://|#) \[(\w+)\]")
PRAGMA = re.compile(r"^(#pragma.*\n)( *)", re.MULTILINE)
PARAGRAPH = re.compile(r"^/// @par (.+)\n((?:///(?! @par).*\n)+)", re.MULTILINE)

PLAIN_CUDA = re.compile(r"examples/(?:book/\w+|vecadd)\.cu")  # These use no library, and run in any edition.
LIST_RUNGS = "build/bin/tierdnn list --json"
PREFACE = """
```{note}
This is the student edition. Its library has tier 0 alone, so the files of tiers 1 and 2 are here only as the book quotes
them, and the book's commands show what they printed with the whole library. A listing that would answer a lab is
withheld, and a note in its place names the lab.
```
"""
NOTEBOOK_PREFACE = (
    "**In the student edition this notebook is for reading.** Its cells use tiers 1 and 2, so they have not been run, and "
    "the results that the text describes are not shown. They run with the whole of TierDNN's Python package."
)


@dataclasses.dataclass(frozen=True)
class Command:
    line: str
    fails_with: str | None = None  # If it shows a mistake: words that it must print as it fails.

    def ended_well(self, ran: "subprocess.CompletedProcess[str]") -> bool:
        return ran.returncode == 0 if self.fails_with is None else ran.returncode != 0 and self.fails_with in ran.stdout


Script = Sequence[Command]  # A page's commands. One may use what an earlier one has made.
Outputs = Callable[[Sequence[Script]], dict[str, str]]  # Gives what each line prints.


def commands_in(body: str) -> list[Command]:
    """Those of a `run` directive."""
    lines = [line for line in body.splitlines() if line.strip()]
    words = lines.pop(0).removeprefix(":fails:").strip() if lines[0].startswith(":fails:") else None
    return [Command(line, words) for line in lines]


def run_commands(scripts: Sequence[Script]) -> dict[str, str]:
    build = toolchain.build_folder().resolve().parent
    printed: dict[str, str] = {}

    def first_fault(script: Script) -> str | None:
        for command in (command for command in script if command.line not in printed):
            ran = run_line(command.line, build)
            if not command.ended_well(ran):
                return f"the book's command '{command.line}' ended with status {ran.returncode}:\n{ran.stdout}"
            printed[command.line] = ran.stdout.rstrip()
        return None

    print(f"Running the book's {sum(map(len, scripts))} commands", flush=True)
    with concurrent.futures.ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        if any(list(pool.map(first_fault, scripts))):  # `./run.sh lab` builds only what the labs need.
            print("Building the programs that they need", flush=True)
            subprocess.run(["cmake", "--build", build, "--target", "book_programs"], check=False)
            for fault in filter(None, pool.map(first_fault, scripts)):
                raise BadInput(fault)
    return printed


def withheld_by(lab: Lab) -> list[list[str]]:
    """Each is a pattern for files, and then the names of their listings, or none for all."""
    file = lab.solution.with_name("withheld.txt")
    lines = file.read_text(encoding="utf-8").splitlines() if file.exists() else []
    return [words for line in lines if (words := line.partition("#")[0].split())]


def is_named(rule: Sequence[str], file: str, listing: str | None = None) -> bool:
    """A listing with no name is the whole file, and so has all the others in it."""
    return fnmatch.fnmatch(file, rule[0]) and (listing is None or listing in rule[1:] or len(rule) == 1)


def listing_of(file: str, name: str | None = None) -> str:
    lines = (PROJECT / file).read_text(encoding="utf-8").splitlines()
    if name is not None:
        marks = [number for number, line in enumerate(lines) if (mark := MARKER.fullmatch(line)) and mark[1] == name]
        if len(marks) != 2:
            raise BadInput(f"the book quotes '{name}' from {file}, which has {len(marks)} such markers and not two")
        lines = lines[marks[0] : marks[1]]
    quoted = "\n".join(line for line in lines if not MARKER.fullmatch(line))
    code = textwrap.dedent(PRAGMA.sub(r"\2\1\2", quoted)).strip("\n")
    language = "python" if file.endswith(".py") else "cuda" if ".cu" in file else "cpp"
    return f"```{{code-block}} {language}\n:caption: '`{file}`'\n:force:\n\n{code}\n```\n"


def argument_of(file: str) -> str:
    paragraphs = dict(PARAGRAPH.findall((PROJECT / file).read_text(encoding="utf-8")))
    parts = (f"**{title}.** " + re.sub(r"(?m)^/// ?", "", paragraphs[title]) for title in ("Bottleneck", "Idea"))
    return "```{container} rung\n" + "\n".join(parts) + "```\n"


def table_of_rungs(listed: str) -> str:
    ladders: dict[str, list[str]] = {}
    for rung in json.loads(listed)["rungs"]:
        ladders.setdefault(rung["operation"], []).extend([f"`{rung['rung']}`: {rung['idea']}"] * (rung["tier"] == 2))
    rows = ("| `{}` | {} |\n".format(name, "<br>".join(rungs).replace("|", "\\|")) for name, rungs in ladders.items())
    return "| Operation | Tier 2's rungs |\n|---|---|\n" + "".join(rows)


def note_of_withholding(what: str, labs: Iterable[Lab], page: pathlib.Path) -> str:
    def linked(lab: Lab) -> str:
        name = f"lab {lab.number} ({lab.title})"
        return f"[{name}]({os.path.relpath(lab.own_handout, page.parent)})" if lab.own_handout.exists() else name

    return (
        f"```{{admonition}} Withheld for a lab\n:class: note\n\n"
        f"Here the full book shows {what}, which would give away the answer to {' and to '.join(map(linked, labs))}. "
        "The text around it still tells the idea, and the handout what to write.\n```\n"
    )


@dataclasses.dataclass
class Book:
    labs: Sequence[Lab]
    is_open: bool  # Whether the edition has tiers 1 and 2.
    shipped: Callable[[str], bool]  # Whether it has a file.
    printed: dict[str, str] = dataclasses.field(default_factory=dict)  # By command.
    withheld: int = 0

    def answered_by(self, text: str) -> list[Lab]:
        """The labs whose model answers a path or a command names."""
        by_option = r"\b{}\b.*--solution|--solution.*\b{}\b"
        return [
            lab
            for lab in self.labs
            if f"solutions/{lab.folder.name}" in text or re.search(by_option.format(lab.number, lab.number), text)
        ]

    def quotation(self, directive: Directive, page: pathlib.Path) -> str | None:
        file = directive.arguments[0]
        if directive.name == "rung":
            return None if self.shipped(file) else argument_of(file)
        name = directive.arguments[1] if len(directive.arguments) > 1 else None
        labs = self.answered_by(file)
        if not self.is_open:
            labs += [lab for lab in self.labs if any(is_named(rule, file, name) for rule in withheld_by(lab))]
        if labs:
            self.withheld += 1
            return note_of_withholding(f"the listing `{name}` of `{file}`" if name else f"`{file}`", labs, page)
        return None if self.shipped(file) else listing_of(file, name)

    def transcript(self, body: str, page: pathlib.Path) -> str | None:
        if labs := self.answered_by(body):
            return note_of_withholding("a check of the model answer", labs, page)
        if self.is_open:
            return None
        lines = [command.line for command in commands_in(body)]
        shown = [f"```console\n$ {line}\n{self.printed[line]}\n```\n" for line in lines]
        if not all(PLAIN_CUDA.search(line) for line in lines):
            shown.append("*Output from the whole library. This edition has no tiers 1 and 2.*\n")
        return "\n".join(shown)

    def script(self, file: pathlib.Path) -> Script:
        shown = pages.directives(pages.without_answers(file.read_text(encoding="utf-8")))
        bodies = [directive.body for directive in shown if directive.name == "run"]
        return [command for body in bodies if not self.answered_by(body) for command in commands_in(body)]

    def page(self, file: pathlib.Path) -> str:
        def replace(directive: Directive) -> str | None:
            match directive.name:
                case "answer":
                    return ""
                case "listing" | "rung":
                    return self.quotation(directive, file)
                case "run":
                    return self.transcript(directive.body, file)
                case "support" if not self.is_open:
                    return table_of_rungs(self.printed[LIST_RUNGS])
            return None

        text = pages.rewrite(file.read_text(encoding="utf-8"), replace)
        if file == PROJECT / "docs/index.md" and not self.is_open:
            text = re.sub(r"(?m)^# .*\n", lambda title: title[0] + PREFACE, text, count=1)
        return text

    def files(self, outputs: Outputs) -> dict[pathlib.Path, str]:
        """The text of each of the project's files that differs in this edition."""
        docs = PROJECT / "docs"
        sources = sorted(docs.rglob("*.md"))
        if self.is_open:
            return {file: self.page(file) for file in sources}

        self.printed = outputs([*map(self.script, sources), [Command(LIST_RUNGS)]])
        files = {file: self.page(file) for file in sources}

        settings = (docs / "conf.py").read_text(encoding="utf-8")
        files[docs / "conf.py"] = settings.replace('mode = "force"', 'mode = "off"')
        for file in docs.rglob("*.ipynb"):
            notebook = json.loads(file.read_text(encoding="utf-8"))
            notebook["cells"].insert(
                1, {"cell_type": "markdown", "id": "edition", "metadata": {}, "source": NOTEBOOK_PREFACE}
            )
            files[file] = json.dumps(notebook, indent=1)
        return files
