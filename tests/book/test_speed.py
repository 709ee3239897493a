"""The tables of speed say what the measurements say, and the README's is not stale."""

import pathlib
import shutil
import sys
import tempfile
import unittest
from unittest import mock

ROOT = pathlib.Path(__file__).parents[2]
sys.path.append(str(ROOT / "docs/_extensions"))
import speed_results  # noqa: E402
import speed_tables  # noqa: E402

LAYERS = """# Format 1; A GPU; times in microseconds
problem,model,family,rung,ours,peer,graph,classic,native
"wins x=1,2",first,2-D convolution,fast,10,80,80,,
"ties x=1,2",first,2-D convolution,fast,100,98,,98,
"loses x=4,2",second,2-D convolution,slow,49,25,25,30,
unopposed,second,2-D convolution,slow,5,,,,
wrong,second,attention,slow,,7,,,7
"""
MODELS = """model,mode,cudnn_wall_ms,cudnn_kernel_ms,ours_wall_ms,ours_kernel_ms,agreement
resnet50,fp16 train,4,3,4,2,yes (1 against 1)
resnet50,bf16 train,4,3,4,2,NO (9 against 1)
"""


class Readme(unittest.TestCase):
    def test_its_table_is_fresh(self):
        text = (ROOT / "README.md").read_text("utf-8")
        self.assertEqual(text, speed_tables.with_headlines(text), "run docs/_extensions/speed_tables.py README.md")


class Tables(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        shutil.copytree(speed_results.FOLDER, folder.name, dirs_exist_ok=True)
        patch = mock.patch.object(speed_results, "FOLDER", pathlib.Path(folder.name))
        patch.start()
        self.addCleanup(patch.stop)
        speed_results.file_of("tuning").write_text(LAYERS)
        speed_results.file_of("models").write_text(MODELS)

    def test_a_group_has_its_geometric_mean_and_a_tie_is_no_loss(self):
        self.assertIn("| 2-D convolution | 3 | 1.59x | 1 | 0.51x |", speed_tables.markdown("groups", "tuning"))
        self.assertIn("| 0.98x, a tie |", speed_tables.markdown("each", "tuning", "ties"))

    def test_the_losses_come_worst_first_and_a_failure_is_the_worst(self):
        rows = speed_tables.markdown("losses", "tuning").splitlines()[4:]
        self.assertEqual([row.split("`")[1] for row in rows], ["wrong", "loses x=4,2"])
        self.assertIn("| failed |", rows[0])

    def test_a_problem_without_a_peer_is_mentioned(self):
        self.assertIn("No peer has a time for 1 more", speed_tables.markdown("winners", "tuning"))

    def test_each_target_is_met_or_short(self):
        verdicts = {target.measure: target.verdict for target in speed_results.targets()}
        self.assertEqual(verdicts["ResNet-50's training step in half"], "met")
        self.assertEqual(verdicts["ResNet-50's training step in bfloat16"], "short")  # It is fast, but wrong.
        self.assertEqual(verdicts["Harvested layers: worst"], "short")

    def test_a_table_with_nothing_to_show_is_a_fault(self):
        with self.assertRaisesRegex(ValueError, "no row that matches 'gone'"):
            speed_tables.markdown("losses", "tuning", "gone")
        speed_results.file_of("kept-out").unlink()
        for table in (("losses", "kept-out"), ("targets",)):
            with self.assertRaisesRegex(ValueError, "there is no kept-out-h100.csv"):
                speed_tables.markdown(*table)

    def test_a_file_from_a_spreadsheet_reads_the_same(self):
        before = speed_tables.markdown("groups", "tuning")
        speed_results.file_of("tuning").write_bytes(LAYERS.replace("\n", "\r\n").encode("utf-8-sig"))
        self.assertEqual(speed_tables.markdown("groups", "tuning"), before)

    def test_a_later_format_is_refused(self):
        speed_results.file_of("tuning").write_text(LAYERS.replace("Format 1", "Format 2"))
        with self.assertRaisesRegex(ValueError, "format 2"):
            speed_tables.markdown("groups", "tuning")
