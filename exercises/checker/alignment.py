"""Finds a shared array that WMMA uses although its declaration promises too little alignment.

A run cannot show that, since the emulator aligns every shared array amply. nvcc aligns one only as it is declared.
"""

import re

from checker.calls import Fault
from checker.narrow import code_of
from checker.source import Source

WMMA_ALIGNMENT = 32
# What stands before the pointer in each call.
MATRIX_CALLS = r"\b(?:load_matrix_sync\s*\([^,;]*,|store_matrix_sync\s*\()"
CASTS = r"(?:\s|[&(]|\w+_cast\s*<[^>]*>|(?:const\s+)?\w+\s*\*\s*\))*"
ALIGNED = r"(?:__align__|alignas|aligned)\s*\(\s*(\w*)"


def arrays_given_to_wmma(code: str) -> set[str]:
    """By name. It follows pointers that are plainly set from another."""
    names = set(re.findall(rf"{MATRIX_CALLS}{CASTS}(\w+)", code))
    for _ in range(3):
        for name in list(names):
            names |= set(re.findall(rf"(?:[*&]|\bauto)\s*(?:const\s+)?\b{name}\s*={CASTS}(\w+)", code))
    return names


def unaligned_tile(source: Source) -> Fault | None:
    code = code_of(source.text)
    if "uintptr_t" in code:  # It may align its pointers by itself.
        return None
    used, unaligned = arrays_given_to_wmma(code), []
    for declaration in re.finditer(r"[^;{}#]*\b__shared__\b[^;{}]*;", code):
        words = source.expanded(re.findall(r"\w+|\S", declaration[0]))
        asked = re.findall(ALIGNED, " ".join(words))
        is_aligned = "extern" in words or any(not each.isdigit() or int(each) >= WMMA_ALIGNMENT for each in asked)
        is_plain = {"half", "__half", "float", "char"} & set(words)  # Another type may bring its own alignment.
        for name in re.finditer(r"\b(\w+)\s*\[", declaration[0]):
            if name[1] in used and is_plain and not is_aligned:
                unaligned.append((name[1], code.count("\n", 0, declaration.start() + name.start()) + 1))
    if not unaligned:
        return None
    array, line = unaligned[0]
    report = (
        f"WMMA needs an address that is a multiple of {WMMA_ALIGNMENT} bytes, and nothing makes {array} start at one.\n"
        f"A GPU may put it there by luck, until another array is added. Declare it __align__({WMMA_ALIGNMENT})."
    )
    return Fault("misaligned", report, "", line)
