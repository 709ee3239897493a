"""Reads a student's file just far enough to find its functions and the variables that it declares without a value.

It writes marks for both into a copy, on the same lines. exercises/runner/marks.hpp defines them. What is not understood
gets no mark, so that it can never cost a right answer its points.
"""

import contextlib
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

TOKEN = re.compile(
    r"""(?P<blank>\s*\\\n|[^\S\n]+|//(?:\\\n|[^\n])*|/\*.*?\*/)|R"(?P<fence>[^\s()]*)\(.*?\)(?P=fence)"|"""
    r"""\d[\w.']*|\w+|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'|<<<|::|->|.""",
    re.DOTALL,
)
OPENING, CLOSING = ("(", "[", "{"), (")", "]", "}")
ATTRIBUTES = ("__align__", "alignas", "__attribute__", "__launch_bounds__", "__maxnreg__")
CLASS_KEYS = ("struct", "class", "union", "enum")
# A statement with one of these before its first name declares nothing that lives on the stack.
NOT_LOCAL = (
    "return goto delete throw else do case default using typedef static extern __shared__ __device__ __constant__"
)
NOT_LOCAL += " thread_local sizeof new not and or break continue if for while switch asm operator namespace template"


@dataclass
class Token:
    text: str
    end: int
    line: int
    is_conditional: bool  # Whether an #if may leave it out.

    @property
    def is_name(self) -> bool:
        return self.text.isidentifier()


@dataclass
class Function:
    name: str
    side: str  # host, device, kernel or both. It is empty if nvcc lets either side call it.
    head: list[str]  # The words before its name.
    body: range  # The tokens from its `{` to its `}`.


class Source:
    def __init__(self, text: str) -> None:
        self.text = text
        self.tokens: list[Token] = []
        self.macros: dict[str, list[str]] = {}
        self.partner: dict[int, int] = {}
        self.functions: list[Function] = []
        self.prototypes: set[str] = set()  # Functions that are declared for the device, without a body.
        self.on_device: set[str] = set()  # All names in declarations of the device's variables.
        self.unset: dict[int, str] = {}  # By line.
        self.marks: list[tuple[int, str]] = []
        self.read_tokens()
        with contextlib.suppress(IndexError, KeyError):  # The brackets do not pair up.
            self.pair_brackets()
            self.read_scope(0, len(self.tokens))
        for function in self.functions:
            if function.side == "host" and function.name in self.prototypes:
                function.side = ""
            if function.side:
                self.marks.append((self.tokens[function.body[0]].end, f" LAB_SIDE({function.side});"))
            self.mark_unset(function.body)

    def marked(self) -> str:
        pieces, done = [], 0
        for offset, mark in sorted(self.marks):
            pieces += [self.text[done:offset], mark]
            done = offset
        return "".join(pieces) + self.text[done:]

    def word(self, index: int) -> str:
        return self.tokens[index].text if 0 <= index < len(self.tokens) else ""

    def read_tokens(self) -> None:
        line, depth, directive = 1, 0, list[str]()
        for match in TOKEN.finditer(self.text + "\n"):
            text = match[0]
            if text == "\n" and directive:
                depth += (directive[1:2] in (["if"], ["ifdef"], ["ifndef"])) - (directive[1:2] == ["endif"])
                if directive[1:2] == ["define"] and len(directive) > 2:
                    self.macros.setdefault(directive[2], []).extend(directive[3:])
                directive = []
            elif not match["blank"] and text != "\n":
                if directive or text == "#":
                    directive.append(text)
                else:
                    self.tokens.append(Token(text, match.end(), line, depth > 0))
            line += text.count("\n")

    def pair_brackets(self) -> None:
        open_ones = []
        for index, token in enumerate(self.tokens):
            if token.text in OPENING:
                open_ones.append(index)
            elif token.text in CLOSING:
                self.partner[open_ones.pop()] = index
        if open_ones:
            raise IndexError

    def outermost(self, start: int, end: int) -> Iterator[int]:
        """Of a pair of brackets, only the opening one."""
        while start < end:
            yield start
            start = self.partner.get(start, start) + 1

    def expanded(self, words: Sequence[str], depth: int = 3) -> list[str]:
        """With each macro's words after its name."""
        if depth == 0:
            return list(words)
        return [each for word in words for each in (word, *self.expanded(self.macros.get(word, []), depth - 1))]

    def without_extras(self, indices: Sequence[int]) -> list[int]:
        """Leaves out attributes, and whatever stands between `<` and `>`."""
        kept, depth = [], 0
        for index in indices:
            word, before = self.word(index), self.word(index - 1)
            is_operator = "operator" in (before, self.word(index - 2))
            depth += word == "<" and not is_operator
            if depth == 0 and word not in ATTRIBUTES and before not in ATTRIBUTES:
                kept.append(index)
            depth -= word == ">" and depth > 0
        return kept

    def read_scope(self, start: int, end: int) -> None:
        """A file, a namespace or a class."""
        pending: list[int] = []
        for index in self.outermost(start, end):
            word = self.word(index)
            macro = self.expanded([self.word(index - 1) if word == "(" else word])[1:]
            if word not in (";", "{"):
                is_whole = (";" in macro or "{" in macro) and self.word(index + 1) != "("
                pending = [] if is_whole else [*pending, index]
                continue
            head = self.without_extras(pending)
            words = [self.word(each) for each in head]
            bracket = words.index("(") if "(" in words else len(words)
            is_function = 0 < bracket < len(words) and ("=" not in words[:bracket] or "operator" in words)
            before_name = self.expanded(words[:bracket])
            if word == "{" and is_function and ":" in words[bracket:] and self.word(index - 1) not in (")", "}"):
                continue  # A member's initialiser.
            if is_function and word == "{":
                name = "operator" if "operator" in words else words[bracket - 1]
                self.functions.append(
                    Function(name, side_of(before_name), before_name, range(index, self.partner[index] + 1))
                )
            elif is_function and side_of(before_name) != "host":
                self.prototypes.add("operator" if "operator" in words else words[bracket - 1])
            elif word == "{" and "=" not in words and {"namespace", "extern", "struct", "class", "union"} & set(words):
                self.read_scope(index + 1, self.partner[index])
            elif word == "{":
                continue  # A variable's initialiser.
            if {"__device__", "__constant__", "__managed__", "__shared__"} & set(before_name) and word == ";":
                self.on_device |= set(self.expanded(words))
            pending = []

    def statements(self, body: range) -> Iterator[tuple[list[int], int]]:
        """The outermost tokens and the `;` of each that may be a local declaration, at any depth."""
        for index in body:
            is_loop = self.word(index) == "(" and self.word(index - 1) == "for"
            if not is_loop and (self.word(index) != "{" or self.opens_class(index)):
                continue
            pending: list[int] = []
            for each in self.outermost(index + 1, self.partner[index]):
                if self.word(each) == ";":
                    yield pending, each
                    if is_loop:
                        break
                ends_block = self.word(each) == "{" and self.word(self.partner[each] + 1) not in (",", ";")
                pending = [] if self.word(each) == ";" or ends_block else [*pending, each]

    def opens_class(self, index: int) -> bool:
        while self.word(index - 1) not in (";", "{", "}", "=", "", *CLASS_KEYS):
            index -= 1
        return self.word(index - 1) in CLASS_KEYS

    def mark_unset(self, body: range) -> None:
        for statement, semicolon in self.statements(body):
            # The mark follows the statement, in which a later declarator may have given the variable its value.
            words = [self.word(index) for index in range(statement[0], semicolon)] if statement else []
            names = [token for token in self.unset_in(statement) if words.count(token.text) == 1]
            if not names:
                continue
            marks = [f"SIMT_UNSET({token.text}, {token.line})" for token in names]
            for token in names:
                self.unset[token.line] = ", ".join(filter(None, [self.unset.get(token.line), token.text]))
            end = self.tokens[semicolon].end
            if self.word(statement[0] - 1) == "(":  # A loop's first part has room for one more declarator only.
                self.marks.append((end - 1, f", *lab_unset_{end} = ({', '.join(marks)}, nullptr)"))
            else:
                self.marks.append((end, f" {', '.join(marks)};"))

    def unset_in(self, statement: Sequence[int]) -> list[Token]:
        declarators: list[list[Token]] = [[]]
        for index in self.without_extras(statement):
            if self.word(index) == ",":
                declarators.append([])
            else:
                declarators[-1].append(self.tokens[index])
        shapes = ["".join("n" if token.is_name else token.text[0] for token in each) for each in declarators]
        first = re.match(r":?n(:?n|\*)*?\**(?<!:)n(?=$|[\[=({])", shapes[0])
        if not first:
            return []
        words = self.expanded([token.text for token in declarators[0][: first.end()]])
        if set(words) & set(NOT_LOCAL.split()) or (first.end() == 2 and words[0] in CLASS_KEYS):
            return []
        shapes[0], declarators[0] = shapes[0][first.end() - 1 :], declarators[0][first.end() - 1 :]
        return [
            each[match.start(1)]
            for shape, each in zip(shapes, declarators)
            if (match := re.fullmatch(r"\**(n)\[*", shape)) and each[match.start(1)].text not in self.macros
        ]


def side_of(head: Sequence[str]) -> str:
    if "__global__" in head:
        return "kernel"
    if "constexpr" in head or "consteval" in head:
        return ""
    if "__device__" in head:
        return "both" if "__host__" in head else "device"
    return "host"
