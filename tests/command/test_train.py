import gzip
import math
import pathlib
import struct
import tempfile

from running import COMMAND, PLACE, CommandTest, tierdnn

SHIPPED = COMMAND.parents[1] / "share/tierdnn/fashion-mnist"
IMAGES, LABELS = "train-images-idx3-ubyte", "train-labels-idx1-ubyte"


def idx(dims, data):
    return struct.pack(f">4B{len(dims)}I", 0, 0, 8, len(dims), *dims) + data


class Train(CommandTest):
    def setUp(self):
        scratch = tempfile.TemporaryDirectory()
        self.addCleanup(scratch.cleanup)
        self.folder = pathlib.Path(scratch.name)
        self.cut(20)

    def cut(self, count):
        for path in SHIPPED.glob("*.gz"):
            dims = (count, 28, 28) if "images" in path.name else (count,)
            data = gzip.decompress(path.read_bytes())[4 + 4 * len(dims) :][: math.prod(dims)]
            (self.folder / path.stem).write_bytes(idx(dims, data))

    def loss(self):
        return self.json_of("train", "--data", self.folder, "--epochs", 1, "--tier", 0)["tiers"][0]["loss"]

    def assert_file_refused(self, name, content, *words):
        (self.folder / name).write_bytes(content)
        self.assert_refused(tierdnn("train", "--data", self.folder), self.folder / name, *words)

    def test_all_tiers_learn_alike(self):
        self.cut(403)
        report = self.json_of(
            "train", "--data", self.folder, "--tier", "0,1,2", "--epochs", 1, "--batch", 8, "--learning-rate", 0.01
        )
        reference, *others = report["tiers"]
        self.assertGreater(reference["test_accuracy"], 0.5)
        self.assertEqual([row["runs_on"] for row in others], [PLACE, PLACE])
        for row in others:
            self.assertTrue(0 < row["gradient_difference"] < 1e-5, row)
            self.assertAlmostEqual(row["loss"], reference["loss"], delta=0.01)
        self.assertEqual(len(report["layers"]), 30)
        self.assertTrue(all(layer["forward_seconds"] > 0 for layer in report["layers"]))

    def test_all_tiers_learn_alike_with_an_lstm(self):
        self.cut(120)
        options = ("--model", "lstm", "--tier", "0,1,2", "--epochs", 1, "--batch", 8, "--learning-rate", 0.05)
        reference, *others = self.json_of("train", "--data", self.folder, "--no-layers", *options)["tiers"]
        self.assertGreater(reference["test_accuracy"], 0.25)
        for row in others:
            self.assertTrue(0 < row["gradient_difference"] < 1e-5, row)
            self.assertAlmostEqual(row["loss"], reference["loss"], delta=0.01)

    def test_gzip_and_both_names_give_the_same(self):
        expected = self.loss()
        for path in list(self.folder.iterdir()):
            path.rename(self.folder / path.name.replace("-idx", ".idx"))
        (self.folder / IMAGES).mkdir()  # Some archives unpack a folder of the other name.
        self.assertEqual(self.loss(), expected)
        for path in list(self.folder.glob("*.idx*")):
            (self.folder / f"{path.name}.gz").write_bytes(gzip.compress(path.read_bytes()))
            path.unlink()
        self.assertEqual(self.loss(), expected)

    def test_missing(self):
        self.assert_refused(tierdnn("train", "--data", self.folder / "nowhere"), "nowhere is not a folder")
        (self.folder / LABELS).unlink()
        self.assert_refused(tierdnn("train", "--data", self.folder), self.folder, f"has no {LABELS}")

    def test_damaged(self):
        whole = (self.folder / IMAGES).read_bytes()
        zipped = gzip.compress(whole)
        self.assert_file_refused(IMAGES, b"", "truncated", "its header")
        self.assert_file_refused(IMAGES, whole[:-1], "truncated: it has 15679 of the 15680 bytes")
        self.assert_file_refused(IMAGES, whole + b"\0", "goes on after the 20x28x28 values")
        self.assert_file_refused(IMAGES, zipped[:1000], "truncated")
        self.assert_file_refused(IMAGES, zipped[:-4], "truncated")
        self.assert_file_refused(IMAGES, zipped[:-8] + bytes(8), "damaged")
        self.assert_file_refused(IMAGES, b"<html>404</html>", "not an IDX file of images")
        self.assert_file_refused(IMAGES, idx((0, 28, 28), b""), "is empty")
        self.assert_file_refused(IMAGES, idx((2**32 - 1,) * 3, b""), "past the limit")

    def test_mismatched(self):
        self.assert_file_refused(LABELS, (self.folder / IMAGES).read_bytes(), "not an IDX file of labels")
        self.assert_file_refused(LABELS, idx((19,), bytes(19)), "has 20 images", "has 19 labels")
        self.assert_file_refused(IMAGES, idx((19, 20, 20), bytes(7600)), "images of 20x20", "of 28x28")

    def test_bad_options(self):
        self.assert_refused(tierdnn("train", "--tier", 3), "--tier")
        self.assert_refused(tierdnn("train", "--model", "gpt"), "--model")
        self.assert_refused(tierdnn("train", "--epochs", 0), "--epochs")
        self.assert_refused(tierdnn("train", "--data", self.folder, "--learning-rate", 1e30), "no longer finite")
