"""The source tree keeps its layers, and the library keeps to its names."""

import os
import re

from common import GKC, ROOT, InFolder

LAYERS = ["support", "dsl", "ast", "parser", "passes", "backends", "runtime"]
USERS = ["include", "cli", "mpi", "examples", "bench", "tests/runner"]


def layers_included(folder):
    for path in (ROOT / folder).rglob("*"):
        if path.suffix in (".c", ".h", ".y", ".re", ".def", ".cpp", ".cu"):
            for name in re.findall(r'^\s*#\s*include\s*["<](?:\.\./)*(\w+)/', path.read_text(), re.MULTILINE):
                if name in LAYERS:
                    yield path, name


class Tree(InFolder):
    def test_includes_never_point_up(self):
        uses = [(folder, *use) for folder in LAYERS for use in layers_included(folder)]
        self.assertGreater(len(uses), 50)
        self.assertEqual([(path, name) for own, path, name in uses if LAYERS.index(name) > LAYERS.index(own)], [])

    def test_users_include_only_public_headers(self):
        self.assertEqual([use for folder in USERS for use in layers_included(folder)], [])

    def test_exactly_the_headers_functions_are_exported(self):
        table = self.call("readelf", "--syms", "--wide", os.environ.get("GK_LIBRARY", GKC.parent / "libgk.a")).stdout
        symbols = re.findall(r"(?:FUNC|OBJECT|TLS)\s+(?:GLOBAL|WEAK)\s+(\w+)\s+\d+\s+([a-zA-Z]\w*)", table)
        exported = {name for visibility, name in symbols if visibility == "DEFAULT"}
        headers = "".join(path.read_text() for path in (ROOT / "include").rglob("*.h"))
        self.assertEqual(exported, set(re.findall(r"^GK_API [^(;]*\b(gk_\w+)\(", headers, re.MULTILINE)))
        # A static library's hidden names still meet its user's.
        self.assertEqual([name for _, name in symbols if name not in exported and not name.startswith("gki_")], [])
        # METIS's GKlib has these.
        self.assertEqual([name for name in exported if re.match(r"gk_(malloc$|free$|graph_|csr_)", name)], [])
