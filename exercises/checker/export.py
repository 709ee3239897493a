"""The student edition, and the Gradescope autograder that is made from it.

Files are chosen by a list of what goes in, so that nothing new can leak by being forgotten.
"""

import json
import pathlib
import re
import shutil
import tempfile
import zipfile
from collections.abc import Sequence

from checker.course import EXERCISES, PROJECT, BadInput, Course, Lab
from checker.output import writing

FOR_GRADING = ["CMakeLists.txt", "LICENSE", "api", "cmake", "modules", "simt", "tier0_cpu_reference", "tools"]
FOR_GRADING += ["data/fashion-mnist/LICENSE", "exercises/CMakeLists.txt", "exercises/lab.cuh", "exercises/lab.in"]
FOR_GRADING += ["exercises/checker", "exercises/runner", "exercises/shapes"]
FOR_LEARNING = ["CMakePresets.json", "run.sh", ".clang-format", ".gitignore", "data", "docs", "examples"]
FOR_LEARNING += ["pyproject.toml", "python"]
LISTING = re.compile(r"^( *)```\{listing\} (\S+) \w+\n *```\n", re.MULTILINE)
KERNEL_IN_TEXT = re.compile(r"^( *)```cuda\n.*?```\n", re.MULTILINE | re.DOTALL)
LEFT_OUT = "*The student edition leaves this listing out.*\n"


def copy(name: str, to: pathlib.Path) -> None:
    source, target = PROJECT / name, to / name
    target.parent.mkdir(parents=True, exist_ok=True)
    if source.is_dir():
        shutil.copytree(source, target, ignore=shutil.ignore_patterns("__pycache__"), dirs_exist_ok=True)
    else:
        shutil.copy(source, target)


def copy_for_grading(course: Course, labs: Sequence[Lab], to: pathlib.Path) -> None:
    for name in [*FOR_GRADING, *(str(lab.folder.relative_to(PROJECT)) for lab in labs)]:
        copy(name, to)
    shutil.copytree(EXERCISES / "student_edition", to, dirs_exist_ok=True)
    shutil.copy(course.file, to / "exercises/course.ini")


def strip_listings(page: pathlib.Path, edition: pathlib.Path) -> None:
    def replace(listing: re.Match[str]) -> str:
        indent, file = listing.groups()
        if re.fullmatch(r"tests/(api|primitives)/\w+\.cpp", file):  # Worked examples, which hold no kernel.
            copy(file, edition)
        is_there = (edition / file).exists() and not file.startswith(("tier1", "tier2"))
        return listing[0] if is_there else indent + LEFT_OUT

    text = LISTING.sub(replace, page.read_text(encoding="utf-8"))
    text = text.replace("```{run}", "```sh")  # The book's build would run them, and most need tiers 1 and 2.
    if "labs" not in (page.parent.name, page.stem):
        text = KERNEL_IN_TEXT.sub(lambda block: block[1] + LEFT_OUT, text)
    page.write_text(text, encoding="utf-8")


def strip_kernels(notebook: pathlib.Path) -> None:
    book = json.loads(notebook.read_text(encoding="utf-8"))
    for index, cell in enumerate(book["cells"]):
        if "__global__" in "".join(cell["source"]):
            book["cells"][index] = {"cell_type": "markdown", "id": cell["id"], "metadata": {}, "source": LEFT_OUT}
    notebook.write_text(json.dumps(book, indent=1), encoding="utf-8")


def require_everything() -> None:
    if not (EXERCISES / "student_edition").exists():
        raise BadInput("this is the student edition or the Python package, from which nothing can be exported")


def student_edition(course: Course, to: pathlib.Path) -> None:
    require_everything()
    if to.exists() and (not to.is_dir() or any(to.iterdir())):
        raise BadInput(f"{to} exists, and is not an empty folder")
    if any(PROJECT / name in to.resolve().parents for name in [*FOR_GRADING, *FOR_LEARNING, "exercises"]):
        raise BadInput(f"{to} lies inside a folder that is to be copied")
    copy_for_grading(course, [course.lab(number) for number in course.labs], to)
    for name in FOR_LEARNING:
        copy(name, to)
    for page in (to / "docs").rglob("*.md"):
        strip_listings(page, to)
    for notebook in (to / "docs").rglob("*.ipynb"):
        strip_kernels(notebook)
    settings = to / "docs/conf.py"  # The notebooks need tiers 1 and 2.
    settings.write_text(
        settings.read_text(encoding="utf-8").replace('mode = "force"', 'mode = "off"'), encoding="utf-8"
    )
    print(f"Wrote the student edition in {to}")


def autograder(course: Course, labs: Sequence[Lab], file: pathlib.Path) -> None:
    require_everything()
    with tempfile.TemporaryDirectory() as name:
        root = pathlib.Path(name)
        copy_for_grading(course, list(course.labs.values()), root / "tierdnn")
        shutil.copytree(EXERCISES / "gradescope", root, dirs_exist_ok=True)
        (root / "labs.txt").write_text("".join(f"--lab={lab.number}\n" for lab in labs), encoding="utf-8")
        with writing(file), zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as archive:
            for path in sorted(root.rglob("*")):
                archive.write(path, path.relative_to(root))
    print(f"Wrote {file}, which grades lab{'s' * (len(labs) > 1)} {', '.join(str(lab.number) for lab in labs)}")
