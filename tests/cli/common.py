"""What the Python tests share. CTest names the programs under test in the environment."""

import os
import subprocess
import tempfile
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
GKC = Path(os.environ.get("GKC", ROOT / "build/gkc")).resolve()
RUNNER = Path(os.environ.get("GK_LANGUAGE_TESTS", GKC.parent / "tests/language_tests")).resolve()
HAAR = ROOT / "examples/haar/haar.gk"


class InFolder(unittest.TestCase):
    """A test with an empty working folder of its own."""

    maxDiff = None

    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)

    def write(self, name, content):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    def call(self, *command, status=0, **environment):
        result = subprocess.run(
            [str(word) for word in command],
            cwd=self.folder,
            env=os.environ | environment,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
        )
        self.assertEqual(result.returncode, status, f"{command}\n{result.stdout}{result.stderr}")
        # A sanitizer exits with 1 too.
        self.assertNotRegex(result.stderr, r"Sanitizer|runtime error:")
        return result

    def gkc(self, *arguments, **environment):
        result = self.call(GKC, *arguments, **environment)
        self.assertEqual(result.stderr, "")
        return result.stdout

    def refused(self, words, *arguments, status=1, **environment):
        result = self.call(GKC, *arguments, status=status, **environment)
        self.assertEqual(result.stdout, "")
        self.assertIn(words, result.stderr)
        return result.stderr

    def emitted(self, extension):
        """The distinct files that the language tests emit, each named CASE.LOWERING.EXTENSION."""
        self.call(RUNNER, "--emit", self.folder, ROOT / "tests/language")
        paths = {path.read_bytes(): path for path in sorted(self.folder.glob(f"*{extension}"))}
        self.assertGreater(len(paths), 10)
        return list(paths.values())
