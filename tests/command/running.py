"""Runs the `tierdnn` command that the variable TIERDNN names, as a user would."""

import json
import os
import pathlib
import subprocess
import unittest

COMMAND = pathlib.Path(os.environ["TIERDNN"])
PLACE = "GPU" if os.environ["TIERDNN_DEVICE"] == "gpu" else "emulated"


def tierdnn(*arguments, command=COMMAND, **variables):
    line = [command, *map(str, arguments)]
    return subprocess.run(line, capture_output=True, text=True, env=os.environ | variables, check=False)


class CommandTest(unittest.TestCase):
    def json_of(self, *arguments):
        result = tierdnn(*arguments, "--json")
        self.assertEqual(result.returncode, 0, result.stderr)
        return json.loads(result.stdout)

    def assert_refused(self, result, *words):
        self.assertEqual((result.returncode, result.stdout), (2, ""), result.stderr)
        for word in words:
            self.assertIn(str(word), result.stderr)
