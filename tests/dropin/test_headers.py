"""Holds our header and our exports against those of NVIDIA's cuDNN 9.19, where that is installed."""

import os
import pathlib
import re
import sys
import unittest

from programs import BUILD, SOURCE, output_of, scratch_folder

OURS = SOURCE / "api/include"
THEIRS = pathlib.Path(os.environ.get("NVIDIA_INCLUDE", "/nowhere"))
FLAGS = [os.environ["CXX"], "-x", "c++", "-w", "-idirafter", os.environ.get("CUDA_INCLUDE", THEIRS)]
MACRO = r"#define (CUDNN_\w+) +\S"
ANY_MACRO = r"#define (CUDNN\w+)\b(?<!_H_)"  # But for the include guards.


class Header:
    """The names that a cudnn.h declares."""

    def __init__(self, folder):
        self.flags = [*FLAGS, "-I", folder]
        text = output_of(*self.flags, "-E", "-P", "-dD", "-", input="#include <cudnn.h>")
        self.macros = set(re.findall(MACRO, text))
        self.all_macros = set(re.findall(ANY_MACRO, text))
        text = re.sub(r"#.*|\[\[.*?\]\]|__attribute__ *\(\(.*?\)\)", "", text)
        self.functions = set(re.findall(r"\b(cudnn[A-Z]\w*)(?<!_t) *\(", text))
        self.types = set(re.findall(r"\bcudnn\w+_t\b", text))
        enums = re.findall(r"enum *\{([^}]*)\} *(cudnn\w+)", text)
        self.enums = {name: set(re.findall(r"(CUDNN_\w+) *=", body)) for body, name in enums}
        structs = re.findall(r"struct cudnn\w+ *\{([^}]*)\} *(cudnn\w+)", text)
        self.structs = {name: re.findall(r"(\w+)(?:\[\d+\])?;", body) for body, name in structs}

    def evaluate(self, expressions):
        lines = "".join(f'std::cout << "{expression} = " << ({expression}) << "\\n";\n' for expression in expressions)
        includes = "".join(f"#include <{name}>\n" for name in ["cudnn.h", "cstddef", "iostream", "typeinfo"])
        with scratch_folder() as folder:
            output_of(*self.flags, "-", "-o", folder / "facts", input=f"{includes}int main() {{ {lines} }}")
            return output_of(folder / "facts").splitlines()


class HeaderTest(unittest.TestCase):
    maxDiff = None

    @classmethod
    def setUpClass(cls):
        cls.ours, cls.theirs = Header(OURS), Header(THEIRS)

    def test_every_function_is_exported_under_nvidias_version(self):
        symbols = output_of("nm", "-D", "--defined-only", BUILD / "lib/libtierdnn.so")
        exported = set(re.findall(r" T (cudnn\w+)@@libcudnn\.so\.9", symbols))
        self.assertGreater(len(self.theirs.functions), 200)
        self.assertEqual(exported, self.theirs.functions | self.ours.functions)

    def test_only_unsupported_functions_go_undeclared(self):
        listed = re.findall(r"^UNSUPPORTED\((\w+)", (SOURCE / "api/entry/unsupported.cpp").read_text(), re.MULTILINE)
        self.assertLessEqual(self.theirs.functions - self.ours.functions, set(listed))

    def test_every_macro_is_there(self):
        self.assertIn("CUDNNWINAPI", self.theirs.all_macros)
        self.assertEqual(self.theirs.all_macros - self.ours.all_macros, set())

    def test_every_header_is_there_and_stands_alone(self):
        names = {path.name for path in THEIRS.glob("cudnn*.h") if "_v9" not in path.name}
        self.assertEqual({path.name for path in OURS.glob("cudnn*.h")}, names)
        for name in names:
            source = f"#include <{name}>\nint version = CUDNN_VERSION;"
            output_of(os.environ["CC"], "-x", "c", "-std=c99", "-fsyntax-only", "-I", OURS, "-", input=source)

    def test_a_build_script_reads_the_same_version(self):
        def version_in(folder):
            return re.findall(
                r"#define CUDNN_(?:MAJOR|MINOR|PATCHLEVEL) (\d+)", (folder / "cudnn_version.h").read_text()
            )

        self.assertEqual(version_in(OURS), version_in(THEIRS))

    def test_values_layouts_and_signatures_are_the_same(self):
        ours, theirs = self.ours, self.theirs
        expressions = [f"typeid({name}).name()" for name in ours.functions & theirs.functions]
        expressions += [f"typeid({name}*).name()" for name in ours.types & theirs.types]
        expressions += ours.macros & theirs.macros
        for name in ours.enums.keys() & theirs.enums.keys():
            self.assertEqual(ours.enums[name], theirs.enums[name])
            expressions += [f"sizeof({name})", *ours.enums[name]]
        for name, fields in ours.structs.items():
            self.assertEqual(fields, theirs.structs[name])
            expressions.append(f"sizeof({name})")
            expressions += [f"offsetof({name}, {field})" for field in fields]
            expressions += [f"typeid(decltype({name}::{field})).name()" for field in fields]
        self.assertGreater(len(expressions), 450)
        self.assertEqual(ours.evaluate(expressions), theirs.evaluate(expressions))


if __name__ == "__main__":
    version = THEIRS / "cudnn_version.h"
    if not version.exists() or not re.search(r"CUDNN_MAJOR 9\s+#define CUDNN_MINOR 19\s", version.read_text()):
        print("skipped: NVIDIA's cuDNN 9.19 is not installed")
        sys.exit(77)
    unittest.main()
