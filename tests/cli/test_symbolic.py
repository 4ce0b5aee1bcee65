"""gkc fmt, gkc ast and --rewrite, from outside."""

import json

from common import HAAR, InFolder

UNTIDY = '// Sets "a".\r\nkernel   k(int a[1]){a[0]=/* one */1;}'
TIDY = '// Sets "a".\nkernel k(int a[1]) {\n    /* one */\n    a[0] = 1;\n}\n'
SQUARE = "pow($x, 2) => $x * $x"


def walk(node):
    yield node
    for child in node["children"]:
        yield from walk(child)


class Formatting(InFolder):
    def test_a_file_is_tidied_in_place(self):
        path = self.write("k.gk", UNTIDY)
        self.refused("k.gk is not formatted", "fmt", "--check", "k.gk")
        self.assertEqual(path.read_bytes(), UNTIDY.encode())
        self.assertEqual(self.gkc("fmt", "k.gk"), "")
        self.assertEqual(path.read_bytes(), TIDY.encode())
        self.gkc("fmt", "--check", "k.gk")

    def test_a_broken_file_is_kept_and_the_next_is_tidied(self):
        broken, good = self.write("broken.gk", "kernel k( {"), self.write("k.gk", UNTIDY)
        self.refused("broken.gk:1:", "fmt", "broken.gk", "k.gk")
        self.assertEqual((broken.read_text(), good.read_text()), ("kernel k( {", TIDY))

    def test_defines_are_not_written_into_the_file(self):
        path = self.write("k.gk", "const int N =  1;")
        self.gkc("fmt", "-D", "N=2", "k.gk")
        self.assertEqual(path.read_text(), "const int N = 1;\n")

    def test_wrong_usage(self):
        self.refused("needs a .gk file", "fmt", status=2)
        self.refused("in place", "fmt", HAAR, "-o", "other.gk", status=2)
        self.refused("--check belongs to fmt", HAAR, "--check", "--target", "cuda", status=2)
        self.refused("cannot read", "fmt", "missing.gk")


class Showing(InFolder):
    def test_the_three_forms_show_one_tree(self):
        self.write("k.gk", TIDY.encode().replace(b"one", b"caf\xe9 \xc3\xa9\t\\"))
        nodes = list(walk(json.loads(self.gkc("ast", "k.gk", "--json"))))
        self.assertEqual([n["name"] for n in nodes if n["kind"] == "comment"], ['// Sets "a".', "/* café é\t\\ */"])
        element = next(n for n in nodes if n["kind"] == "index")
        self.assertEqual((element["type"], element["span"]), ("int", [4, 5, 4, 9]))
        outline = self.gkc("ast", "k.gk").splitlines()
        self.assertEqual([line.split()[0] for line in outline], [n["kind"] for n in nodes])
        self.assertEqual(self.gkc("ast", "k.gk", "--dot").count(" -> "), len(nodes) - 1)

    def test_wrong_usage(self):
        self.refused("one .gk file", "ast", status=2)
        self.refused("contradict", "ast", HAAR, "--json", "--dot", status=2)


class Rewriting(InFolder):
    def setUp(self):
        super().setUp()
        self.write("k.gk", "kernel k(float a[1]) { a[0] = 8 / pow(a[0] + 1, 2) - 0; }")

    def test_rules_work_together(self):
        text = self.gkc("k.gk", "--target", "gk", "--rewrite", SQUARE, "--rewrite", "$x - 0=>$x")
        self.assertIn("a[0] = 8 / ((a[0] + 1) * (a[0] + 1));", text)

    def test_bad_rules(self):
        for rule, words, status in (
            ("pow($x, 2)", "FROM => TO", 2),
            ("pow($x => $x", "<rule>:1:7", 1),
            ("pow($x, 2) => $y", "has no hole $y", 1),
            ("pow($x, 2) => square($x)", "no function 'square'", 1),
            ("$x + $y => $y + $x", "never settle: '$x + $y => $y + $x'", 1),
        ):
            self.refused(words, "k.gk", "--target", "cuda", "--rewrite", rule, status=status)
