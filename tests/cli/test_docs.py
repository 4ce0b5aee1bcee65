"""The documentation's examples run, and print what it shows.

Every ```gk block must check. One whose first line is `// name.gk` is saved under that name for the page's ```console
blocks, where each `$ gkc ...` line runs in a shell. A shown line of `...` stands for any lines.
"""

import os
import re
import subprocess
import sys

from common import GKC, ROOT, InFolder


class Docs(InFolder):
    def check_session(self, session):
        for command, shown in re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", session, re.MULTILINE):
            command = re.sub(r"^(\./)?build/gkc ", "gkc ", command)
            if not re.match(r"(\w+=\S+ )*gkc ", command):
                continue
            printed = subprocess.run(
                ["bash", "-c", command],
                cwd=self.folder,
                env=os.environ | {"PATH": f"{GKC.parent}{os.pathsep}{os.environ['PATH']}"},
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                text=True,
            ).stdout
            lines = shown.splitlines()
            pattern = "".join("(.*\n)*" if line.strip() == "..." else re.escape(line) + "\n" for line in lines)
            if not re.fullmatch(pattern, printed):
                self.assertEqual(printed, shown, command)

    def test_examples(self):
        for folder in ("examples", "bench"):
            (self.folder / folder).symlink_to(ROOT / folder)
        count = 0
        for page in [*ROOT.glob("README.md"), *sorted(ROOT.glob("docs/*.md"))]:
            if page.name == "gallery.md":  # it has tests of its own
                continue
            for kind, text in re.findall(r"^```(gk|console)\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL):
                count += 1
                with self.subTest(page=page.name, block=text.splitlines()[0]):
                    named = re.match(r"// (\S+\.gk)\b", text)
                    if kind == "gk":
                        self.gkc("check", self.write(named[1] if named else "block.gk", text))
                    else:
                        self.check_session(text)
        self.assertGreater(count, 0)

    def test_the_chart_shows_the_tables(self):
        drawn = self.call(sys.executable, ROOT / "scripts" / "chart").stdout
        self.assertEqual(drawn, (ROOT / "docs" / "performance.svg").read_text(), "run scripts/chart again")
