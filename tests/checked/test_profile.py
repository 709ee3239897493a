"""`tierdnn profile`, and the command on the checked device."""

import pathlib
import shutil
import subprocess
import tempfile
import xml.etree.ElementTree as ElementTree

from running import COMMAND, CommandTest, tierdnn

SOFTMAX = "softmax x=64,64,1,1"


class Profile(CommandTest):
    def setUp(self) -> None:
        self.folder = pathlib.Path(tempfile.mkdtemp())
        self.addCleanup(shutil.rmtree, self.folder)

    def test_it_ends_with_the_worst_line(self) -> None:
        sentence = tierdnn("profile", SOFTMAX, "--rung", "naive").stdout.splitlines()[-1]
        self.assertRegex(sentence, r"^naive: softmax\.cu:\d+ touches 32 sectors per global load where 4 would do")
        self.assertIn("neighbouring threads are 256 bytes apart", sentence)

    def test_the_counts_are_those_of_the_source(self) -> None:
        profile = self.json_of("profile", SOFTMAX, "--rung", "naive", "--all-blocks")
        (rung,) = profile["rungs"]
        # Three loads and a store for each element, each of a whole sector.
        self.assertEqual((rung["bytes_moved"], rung["bytes_unavoidable"]), (64 * 64 * 4 * 32, 64 * 64 * 2 * 4))
        (store,) = (line for line in profile["lines"] if line["event"] == "global store")
        self.assertIn("blend.store", pathlib.Path(store["file"]).read_text().splitlines()[store["line"] - 1])

    def test_a_sampled_layer_gives_the_same_counts_every_time(self) -> None:
        arguments = ("profile", "conv_forward x=8,64,28,28 k=64 r=3,3 pad=1,1", "--rung", "implicit_gemm")
        profile = self.json_of(*arguments)
        self.assertEqual(profile, self.json_of(*arguments))
        (rung,) = profile["rungs"]
        self.assertLess(rung["threads_counted"], 0.1)
        self.assertEqual((rung["barriers"], rung["bank_conflicts"]), (196 * 2 * 18 * 2, 0))

    def test_the_picture_has_a_link_for_every_lane(self) -> None:
        picture = self.folder / "warp.svg"
        tierdnn("profile", "conv_forward x=1,32,8,8 k=32 r=1,1", "--rung", "implicit_gemm", "--svg", picture)
        sectors, banks = ElementTree.parse(picture).findall("{*}g")
        self.assertEqual([len(panel.findall("{*}path")) for panel in (sectors, banks)], [32, 32])
        self.assertIn("Passes: 1", banks.findtext("{*}text"))

    def test_bad_input(self) -> None:
        self.assert_refused(tierdnn("profile", SOFTMAX, "--rung", "reference"), "--rung is 'reference'", "naive")
        self.assert_refused(tierdnn("profile", "softmax x=0"), "size below 1")
        self.assert_refused(tierdnn("profile", SOFTMAX, "--svg", self.folder / "no/such.svg"), "cannot be written")

    def test_a_stripped_or_missing_module_says_so(self) -> None:
        shutil.copytree(COMMAND.parents[1] / "lib", self.folder / "lib", ignore=shutil.ignore_patterns("*gpu*"))
        (self.folder / "bin").mkdir()
        command = shutil.copy(COMMAND, self.folder / "bin")
        module = self.folder / "lib/libtierdnn_checked.so"
        for how in ("--strip-debug", "--strip-all"):
            subprocess.run(["strip", how, module], check=True)
            self.assert_refused(tierdnn("compare", SOFTMAX, command=command), "the checks cannot work")
        module.unlink()
        self.assert_refused(tierdnn("profile", SOFTMAX, command=command), "--target tierdnn_checked")
