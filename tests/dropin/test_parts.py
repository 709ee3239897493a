"""Programs that are linked against cuDNN's parts, such as libcudnn_ops, rather than against libcudnn alone."""

import itertools
import json
import os
import unittest

from programs import BUILD, SOURCE, lasting_folder, output_of

CC, OURS = os.environ["CC"], BUILD / "lib/tierdnn"
FUNCTIONS = {
    "cudnn_graph": ["Create", "Inside"],
    "cudnn_ops": ["CreateTensorDescriptor", "CreateOpTensorDescriptor", "SetTensor4dDescriptor"]
    + ["SetOpTensorDescriptor", "OpTensor"],
    "cudnn_adv": ["CreateTensorTransformDescriptor"],
    "cudnn": ["Create", "CreateTensorTransformDescriptor"],
}


class PartsTest(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        """Decoys that fail every call. Like NVIDIA's, a part needs the private insides of libcudnn_graph."""
        cls.folder = folder = lasting_folder(cls.addClassCleanup)
        for library, names in FUNCTIONS.items():
            source = "".join(f"int cudnn{name}(void) {{ return 4000; }}" for name in names)
            flags = [f"-Wl,-soname,lib{library}.so.9,--default-symver,--enable-new-dtags,-rpath,$ORIGIN"]
            if library == "cudnn_ops":
                source += "int cudnnInside(void); int (*inside)(void) = cudnnInside;"
                flags += ["-x", "none", folder / "libcudnn_graph.so.9"]
            output_of(CC, "-x", "c", "-", "-shared", "-fPIC", *flags, "-o", folder / f"lib{library}.so.9", input=source)

    def link(self, libraries, *flags):
        files = [self.folder / f"lib{library}.so.9" for library in libraries]
        source, program = SOURCE / "tests/dropin/user.c", self.folder / "user"
        output_of(CC, source, "-I", SOURCE / "api/include", "-o", program, *files, *flags)
        return program

    def test_every_call_reaches_tierdnn(self):
        only_parts, mixed = ["cudnn_ops", "cudnn_adv", "cudnn_graph"], ["cudnn_ops", "cudnn"]
        searches = [f"-Wl,--{kind}-new-dtags,-rpath,{self.folder}" for kind in ("enable", "disable")] + ["-Wl,-z,now"]
        for libraries, search in itertools.product([only_parts, mixed], searches):
            with self.subTest(libraries=libraries, search=search):
                program = self.link(libraries, search)
                report = json.loads(output_of(BUILD / "bin/tierdnn", "run", "--json", "--", program, 5, 9))
                self.assertEqual([row["calls"] for row in report["rungs"]], [5])

    def test_the_folder_alone_serves_where_there_is_no_cudnn(self):
        program = self.link(["cudnn_ops", "cudnn_adv", "cudnn_graph"], "-Wl,-z,now")
        self.assertEqual(output_of(program, 1, 9, env=os.environ | {"LD_LIBRARY_PATH": str(OURS)}), "3\n")

    def test_each_part_has_every_function_and_the_library_none_under_a_parts_version(self):
        def exports(file):
            lines = output_of("nm", "-D", "--defined-only", file).splitlines()
            return {line.split()[-1] for line in lines if " cudnn" in line}

        whole = exports(BUILD / "lib/libtierdnn.so")
        self.assertEqual({symbol.partition("@")[2] for symbol in whole}, {"@libcudnn.so.9"})
        for part in "graph", "ops", "cnn", "adv":
            name = f"libcudnn_{part}.so.9"
            self.assertEqual(exports(OURS / name), {symbol.replace("libcudnn.so.9", name) for symbol in whole})


if __name__ == "__main__":
    unittest.main()
