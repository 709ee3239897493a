"""Output that cannot be written. /dev/full behaves like a full disk."""

import subprocess

from running import COMMAND, CommandTest, tierdnn

PROBLEM = "softmax x=2,3,1,1"


class OutputTest(CommandTest):
    def test_standard_output(self):
        commands = [["info"], ["list"], ["compare", PROBLEM], ["bench", PROBLEM]]
        commands += [[*command, "--json"] for command in commands]
        for arguments in [*commands, ["run", "--json", "--", "true"], ["--help"], ["--version"]]:
            with self.subTest(arguments), open("/dev/full", "w") as full:
                result = subprocess.run([COMMAND, *arguments], stdout=full, stderr=subprocess.PIPE, check=False)
                self.assertEqual(result.returncode, 2)
                self.assertIn(b"standard output cannot be written: No space left on device", result.stderr)

    def test_the_tables_of_run_on_standard_error(self):
        with open("/dev/full", "w") as full:
            self.assertEqual(subprocess.run([COMMAND, "run", "--", "true"], stderr=full, check=False).returncode, 2)

    def test_the_trace_and_the_summary(self):
        for variable in "TIERDNN_TRACE", "TIERDNN_SUMMARY":
            result = tierdnn("compare", PROBLEM, **{variable: "/dev/full"})
            self.assert_refused(result, "cannot be written: No space left on device")
