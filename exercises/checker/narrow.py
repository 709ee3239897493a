"""Finds where an answer may keep an index or a count in something narrower than an int.

None of it is a mistake by itself. It decides whether large.py has anything to look for, and which lines a failure quotes.
"""

import contextlib
import pathlib
import re
from collections.abc import Collection, Iterator

from checker.answer import Answer
from checker.source import TOKEN
from checker.toolchain import BuildFailure, run_tool

SHORTS = r"\b(?:(?:un)?signed\s+)?short\b(?:\s+(?:unsigned|int)\b)*|\b(?:std::)?u?int(?:_least)?16_t\b|\bushort\b"
# A pointer to bytes is more often a text or raw memory.
BYTES = r"(?:\b(?:(?:un)?signed\s+)?char|\b(?:std::)?u?int(?:_least|_fast)?8_t)\b(?!\s*(?:const\s*)?\*|\s+\w+\[\])"
BIT_FIELD = r"\b((?:int|unsigned|u?int32_t)\s+\w+)\s*:\s*\d+(?=\s*[;,])"
HALVES = r"\b(?:__half2?|(?:__)?nv_bfloat162?|__float2(?:half|bfloat16)\w*)\b|\bhalf2?\s+[A-Za-z_]"
PACKING = r"(?i)\b(?:0x(?:ff)+|6553[56])u?\b|&\s*255\b|(?:<<|>>)\s*(?:8|16|24)\b|(?<!<)<<(?!<)\s*[(a-z]"
ROUNDING_CALLS = r"\b(?:__float2u?(?:int|ll)_r[nzud]|l+(?:round|rint)f?)\b"
CAST_TO_INT = r"\b(?:int|unsigned|long|size_t)\s*[()>][^\];]*"

# As objdump spells them for x86-64 and for ARM64.
FLOAT_TO_INT = r"\tcvtt?ss2si|\tfcvt[a-z][su]\t[wx]\d+, s"
DOUBLE_TO_INT = r"\tcvtt?sd2si|\tfcvt[a-z][su]\t[wx]\d+, d"
INT_TO_FLOAT = r"\tcvtsi2ss|\t[su]cvtf\ts"
FLOAT_COMPARISON = r"\tu?comiss|\tfcmpe?\ts"

SHORT_ADVICE = "A short counts to 32,767, or 65,535 if it is unsigned, and then wraps around."
BYTE_ADVICE = "A char counts to 127, or 255 if it is unsigned, and then wraps around."
BITS_ADVICE = "A part of a word holds only what fits its bits: 255 in 8, 65,535 in 16, and 16,777,215 in 24."
HALF_ADVICE = "A half holds no odd number above 2,048, and a bfloat16 none above 256."
FLOAT_ADVICE = "A float holds no odd number above 2^24 = 16,777,216, and adding 1 to that changes nothing."


def code_of(text: str) -> str:
    """With blanks for its comments and strings."""
    return TOKEN.sub(lambda m: re.sub(r".", " ", m[0]) if m["blank"] or m[0][-1] == '"' else m[0], text)


def instructions_by_line(code: pathlib.Path, name: str) -> dict[int, str]:
    """Only of the functions that convert numbers, since finding lines is slow."""
    found: dict[int, str] = {}
    with contextlib.suppress(BuildFailure):  # This objdump does not know the machine.
        command = ["objdump", "--disassemble", "--no-show-raw-insn", code]
        sections = [
            f"--section={text.partition(':')[0]}"
            for text in run_tool(command).split("Disassembly of section ")[1:]
            if re.search(f"{FLOAT_TO_INT}|{DOUBLE_TO_INT}|{INT_TO_FLOAT}", text)
        ]
        listing = run_tool([*command, "--line-numbers", *sections]) if sections else ""
        pieces = re.split(r"(?m)^/(?:.*/)?(.*):(\d+)(?: \(discriminator \d+\))?$", listing)
        for file, line, text in zip(pieces[1::3], pieces[2::3], pieces[3::3]):
            if file == name:
                found[int(line)] = found.get(int(line), "") + text
    return found


class Narrow:
    def __init__(self, answer: Answer) -> None:
        self.source, self.code = answer.source, code_of(answer.source.text)
        self.lines = ["", *self.code.split("\n")]
        self.given = code_of((answer.lab.folder / "interface.cuh").read_text(encoding="utf-8"))
        self.small_integers = SHORTS if re.search(r"\bchar\b", self.given) else f"{SHORTS}|{BYTES}"
        self.conversions = self.lines_that_convert(instructions_by_line(answer.code, answer.copy.name))
        self.floats = self.floats_behind(self.conversions)
        # Whether those floats may be quotients, which a right answer need not round as a double would.
        self.divides = any("/" in self.converted_on(line) for line in (*self.conversions, *self.floats))
        # What to tell of each line, the likeliest first.
        self.suspects: dict[int, str] = {}
        for line, advice in self.find_suspects():
            self.suspects.setdefault(line, advice)

    def lines_with(self, pattern: str) -> list[int]:
        return [number for number, text in enumerate(self.lines) if re.search(pattern, text)]

    def lines_that_convert(self, instructions: dict[int, str]) -> list[int]:
        """An int that only becomes a float, as a mean's divisor does, loses nothing that matters."""
        makes_floats = any(re.search(INT_TO_FLOAT, text) for text in instructions.values())
        found = [
            line
            for line, text in instructions.items()
            if re.search(FLOAT_TO_INT, text)
            or (makes_floats and re.search(DOUBLE_TO_INT, text))
            or (re.search(INT_TO_FLOAT, text) and re.search(FLOAT_COMPARISON, text))
        ]
        return sorted({*(line for line in found if line < len(self.lines)), *self.lines_with(ROUNDING_CALLS)})

    def converted_on(self, line: int) -> str:
        """What follows its casts, or else all of it."""
        return " ".join(re.findall(CAST_TO_INT, self.lines[line])) or self.lines[line]

    def floats_behind(self, lines: list[int]) -> dict[int, set[str]]:
        """By line, the declarations of the floats that these lines name, and of those that their values come from."""
        found: dict[int, set[str]] = {}
        waiting = list(lines)
        while waiting:
            line = waiting.pop()
            for name in set(re.findall(r"\b[A-Za-z_]\w*", self.converted_on(line))):
                declared = self.lines_with(rf"\bfloat\s+(?:[^;(){{}}]*,\s*)?{name}\b\s*[=;,\[{{)]")
                at = max((each for each in declared if each <= line), default=0)
                if at and name not in found.setdefault(at, set()) and not self.is_given(name):
                    found[at].add(name)
                    waiting.append(at)
        return {line: names for line, names in sorted(found.items()) if names}

    def is_given(self, name: str) -> bool:
        return name == "const" or re.search(rf"\bfloat\W+{name}\b", self.given) is not None

    def find_suspects(self) -> Iterator[tuple[int, str]]:
        for line in self.lines_with(self.small_integers):
            yield line, SHORT_ADVICE if re.search(SHORTS, self.lines[line]) else BYTE_ADVICE
        yield from ((line, BITS_ADVICE) for line in self.lines_with(rf"{BIT_FIELD}|\b__u?mul24\b"))
        yield from ((line, SHORT_ADVICE) for line in self.lines_with(r"\bu?short[1-4]\b"))
        yield from ((line, BYTE_ADVICE) for line in self.lines_with(r"\bu?char[1-4]\b"))
        if not re.search(HALVES, self.given):
            yield from ((line, HALF_ADVICE) for line in self.lines_with(HALVES))
        yield from ((line, FLOAT_ADVICE) for line in [*self.floats, *self.conversions])
        if "float" not in self.given:  # The data are ints too.
            yield from ((line, FLOAT_ADVICE) for line in self.lines_with(r"\bfloat\b"))
            yield from ((line, BITS_ADVICE) for line in self.lines_with(PACKING))

    def with_ints(self, lines: Collection[int]) -> str | None:
        """The answer with an int for each smaller integer on these lines, which is what those become in arithmetic anyway."""
        return self.edited(lines, {self.small_integers: "int", BIT_FIELD: r"\1"})

    def with_doubles(self, lines: Collection[int]) -> str | None:
        """The answer with doubles for the floats that device code makes ints of."""
        functions = [each for each in self.source.functions if each.side != "host"]
        spans = [range(*(self.source.tokens[each.body[end]].line - end for end in (0, -1))) for each in functions]
        on_device = [line for line in self.conversions if any(line in span for span in spans)]
        edits = {r"\bfloat\b(?!\s*(?:const\s*)?\*)": "double", r"(\d\.\d*|\.\d+)[fF]\b": r"\1"}
        edits[r"\b(floor|ceil|round|rint|trunc|fmod)f\b"] = r"\1"
        return self.edited({*on_device, *self.floats_behind(on_device)} & set(lines), edits)

    def edited(self, lines: Collection[int], edits: dict[str, str]) -> str | None:
        """None if nothing changes."""
        old = ["", *self.source.text.split("\n")]
        new = old.copy()
        for line in lines:
            for pattern, replacement in edits.items() if re.search("|".join(edits), self.lines[line]) else ():
                new[line] = re.sub(pattern, replacement, new[line])
        return "\n".join(new[1:]) if new != old else None
