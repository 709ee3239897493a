"""A student's file, and the checked program that is made of it.

All work is done on a copy with the starter's name, which finds its headers as the starter does. So neither the file's
own name nor what lies beside it can change a verdict.
"""

import itertools
import json
import pathlib
import re
import tempfile

from checker import refusals
from checker.course import EXERCISES, PROJECT, Course, Lab
from checker.source import Source
from checker.text import decode
from checker.toolchain import EMULATED_CAPABILITY, BuildFailure, build_folder, host_code, run_tool, settings

OWN_WORK = "Your kernels must do the work, in the device's memory."
# The library, NVIDIA's, and the ways to reach them at run time.
FORBIDDEN = {r"cudnn\w+|tierdnn\w+|cublas\w+|dlm?open|dlsym|simt::open_(device|blas)": OWN_WORK}
# Memory that the host can use too. A lab.py may have REFUSED_CALLS of its own in place of these.
REFUSED_CALLS = {r"cuda(MallocManaged|MallocHost|HostAlloc|HostRegister)": OWN_WORK}
LARGEST_FILE = 1 << 20


class Answer:
    def __init__(self, lab: Lab, file: pathlib.Path, work: pathlib.Path) -> None:
        if file.stat().st_size > LARGEST_FILE:
            raise BuildFailure(f"It has {file.stat().st_size:,} bytes, and may have {LARGEST_FILE:,}.")
        self.lab, self.file, self.work = lab, file, work.resolve()
        self.source = Source(decode(file.read_bytes()))
        self.copy = self.work / lab.folder.name / lab.starter.name
        self.copy.parent.mkdir()
        self.copy.write_text(self.source.text, encoding="utf-8")
        self.code = self.work / "lab.o"

    def quote(self, number: int) -> list[str]:
        lines = self.source.text.split("\n")
        return [f"{self.copy.name}:{number} | {lines[number - 1].strip()}"] if 0 < number <= len(lines) else []

    def as_known(self, text: str) -> str:
        """With the file's own name in place of the copy's."""
        folders = f"{re.escape(str(self.work))}/|{re.escape(self.lab.folder.name)}/"
        return re.sub(rf"(?:{folders})*\b{re.escape(self.copy.name)}(?=[:(])", lambda _: self.file.name, text)

    def build(self, course: Course, for_debugger: bool = False) -> pathlib.Path:
        tools, program = settings(), self.work / "checked"
        try:
            self.build_object(course, for_debugger)
            compiler = [tools["compiler"], *tools["includes"], *tools["options"]]
            run_tool([*compiler, self.code, *host_code(self.lab), *tools["link_checked"], "-o", program])
        except BuildFailure as failure:
            raise BuildFailure(self.as_known(str(failure))) from None
        return program

    def build_unchecked(self, course: Course) -> pathlib.Path:
        """An optimised program. Its ints wrap around, as those of the checked one do."""
        tools, program = settings(), self.work / "unchecked"
        command = [tools["compiler"], *tools["includes"], *tools["options"], "-O1", "-g1", "-fwrapv"]
        command += [*tools["use_precompiled"], f"-I{self.lab.folder}", self.rewritten(self.source.text)]
        run_tool([*command, *tools["link_unchecked"], "-o", program], course.megabytes)
        return program

    def variant(self, text: str) -> "Answer":
        work = pathlib.Path(tempfile.mkdtemp(dir=self.work))
        work.chmod(0o755)  # Another account may run its program.
        (file := work / "variant.cu").write_text(text, encoding="utf-8")
        return Answer(self.lab, file, work)

    def build_object(self, course: Course, for_debugger: bool) -> None:
        self.refuse_inline_ptx()
        try:
            warnings = self.compile(course, self.source.marked(), for_debugger)
        except BuildFailure as failure:
            # The marks may be at fault, and otherwise the messages are plainer without them.
            if not self.source.marks or not re.search("SIMT_UNSET|LAB_SIDE|lab_unset|expected", str(failure)):
                raise
            warnings = self.compile(course, self.source.text, for_debugger)
        self.require_own_work()
        found = itertools.chain(
            refusals.in_text(self.source),
            refusals.in_warnings(self.source, self.copy, warnings),
            refusals.in_object_file(self.source, refusals.ObjectFile(self.code, run_tool)),
        )
        if refusal := next(found, None):
            quotes = [text for line in dict.fromkeys(refusal.lines) for text in self.quote(line)]
            raise BuildFailure("\n  ".join([f"nvcc would refuse it: {refusal.reason}.", *quotes]))

    def refuse_inline_ptx(self) -> None:
        for function in self.source.functions:
            for token in (self.source.tokens[index] for index in function.body if function.side != "host"):
                if (
                    token.text in ("asm", "__asm__")
                    and not token.is_conditional
                    and re.match(r'\s*\w*\s*\(\s*"[^"]', self.source.text[token.end :])
                ):
                    advice = "The emulator cannot run inline PTX. Use an intrinsic, <mma.h> or simt/mma.cuh."
                    raise BuildFailure("\n  ".join([advice, *self.quote(token.line)]))

    def rewritten(self, text: str) -> pathlib.Path:
        marked, rewritten = self.work / "marked.cu", self.work / "rewritten.cpp"
        opening = '#include "exercises/runner/marks.hpp"\n'
        if "__CUDA_ARCH__" in text and "asm" not in text:  # With PTX, the other branch is the one that can run here.
            opening += f'#include "{self.lab.folder}/interface.cuh"\n#define __CUDA_ARCH__ {10 * EMULATED_CAPABILITY}\n'
        marked.write_text(
            f"{opening}#line 1 {json.dumps(str(self.copy), ensure_ascii=False)}\n{text}\n", encoding="utf-8"
        )
        run_tool([*settings()["rewrite"], marked, rewritten])
        return rewritten

    def compile(self, course: Course, text: str, for_debugger: bool) -> str:
        tools, rewritten = settings(), self.rewritten(text)
        command = [tools["compiler"], *tools["includes"], *tools["options"], *tools["instrumentation"]]
        command += [*tools["use_precompiled"], f"-I{self.lab.folder}", "-Wvla", *["-g2"] * for_debugger]
        command += ["-c", rewritten, "-MMD", "-MT", "lab", "-MF", self.work / "lab.d", "-o", self.code]
        return run_tool(command, course.megabytes)

    def require_own_work(self) -> None:
        """Refuses a file that takes the work from elsewhere in the project, or from a library."""
        rule = (self.work / "lab.d").read_text(errors="surrogateescape").split(": ", 1)[1]
        allowed = [PROJECT / "simt", PROJECT / "api/include", EXERCISES / "runner", build_folder().resolve(), self.work]
        for name in re.findall(r"(?:\\.|[^\s\\])+", rule):
            header = pathlib.Path(re.sub(r"\\(.)", r"\1", name).replace("$$", "$")).resolve()
            is_labs = header.parent == self.lab.folder or (
                EXERCISES in header.parents and "solutions" not in header.relative_to(EXERCISES).parts
            )
            if not (is_labs and header.suffix == ".cuh") and not any(folder in header.parents for folder in allowed):
                raise BuildFailure(f"It includes {header}. The work must be in the one file.")
        if self.lab.calls_library:
            return
        symbols = run_tool(["nm", "--undefined-only", "--demangle", "--format=just-symbols", self.code])
        for pattern, reason in (FORBIDDEN | self.lab.definitions.get("REFUSED_CALLS", REFUSED_CALLS)).items():
            if call := re.search(f"^(?:{pattern})", symbols, re.MULTILINE):
                uses = [token.line for token in self.source.tokens if token.text == call[0]]
                rule = f"It calls {call[0]}. {reason}"
                raise BuildFailure("\n  ".join([rule, *self.quote(uses[0] if uses else 0)]))
