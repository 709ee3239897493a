"""Commands that take long: the estimate, the progress on a terminal, and Ctrl-C."""

import json
import os
import pty
import signal
import subprocess

from running import COMMAND, CommandTest, tierdnn

QUICK = "softmax x=2,3,1,1"
ENDLESS = "conv_forward x=1,1,1500,1500 k=1 r=500,500"  # Many minutes on tier 0, whose first run they never finish.


class LongWork(CommandTest):
    def start(self, *arguments, stderr=subprocess.PIPE):
        def hearing_ctrl_c():
            signal.signal(signal.SIGINT, signal.SIG_DFL)

        line = [COMMAND, *arguments]
        process = subprocess.Popen(line, stdout=subprocess.PIPE, stderr=stderr, text=True, preexec_fn=hearing_ctrl_c)
        self.addCleanup(process.communicate)
        self.addCleanup(process.kill)
        return process

    def interrupt(self, process):
        process.send_signal(signal.SIGINT)
        output = process.stdout.read()
        self.assertEqual(process.wait(), 130)
        return output

    def test_bench_says_how_long_and_stops_with_the_finished_problems(self):
        process = self.start("bench", "--json", QUICK, ENDLESS)
        self.assertRegex(process.stderr.readline(), r"^tierdnn: about \d+ (minutes|hours) to go. Ctrl-C stops")
        report = json.loads(self.interrupt(process))
        self.assertEqual(report["stopped_at"], "problem 2 of 2, tier 0")
        self.assertEqual({row["problem"] for row in report["results"]}, {QUICK})
        self.assertEqual(len(report["results"]), len(self.json_of("bench", QUICK)["results"]))

    def test_a_terminal_sees_progress(self):
        screen, terminal = pty.openpty()
        self.addCleanup(os.close, screen)
        process = self.start("compare", ENDLESS, stderr=terminal)
        os.close(terminal)
        shown = b""
        while b"to go] tier 0" not in shown:
            shown += os.read(screen, 1000)
        self.assertRegex(self.interrupt(process), r"Stopped after \d+ s, at tier 0\.\n$")

    def test_training_stops_with_its_last_loss(self):
        process = self.start("train", "--tier", "0", "--epochs", "10000")
        self.assertIn("to go", next(line for line in process.stderr if "epoch" not in line))
        self.assertRegex(self.interrupt(process), r"Stopped after .* at tier 0  epoch \d+/10000 .* loss \d")

    def test_short_work_is_quiet(self):
        self.assertEqual(tierdnn("compare", QUICK).stderr, "")
