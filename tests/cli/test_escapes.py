"""A comment, a string, a name or a path stays text in everything that gkc writes."""

import json
import re
import shutil
import unittest

from common import InFolder

# Each would end a comment or a string, or join the next line to it.
ENDINGS = ["\\", "\\ ", "\\\t", "\\\f", "\\\v", "??/", "??/ ", "???/", "*/ ESCAPED /*", '" ESCAPED "', "\u2028ESCAPED"]
STRINGS = [r"??/\" ESCAPED", r"\\", r"\n ESCAPED", r"\r ESCAPED", "*/ ESCAPED", r")\" ESCAPED", "?????/", r"\\ "]
FOLDERS = ["a*/ESCAPED", "a\nESCAPED", "a\rESCAPED", 'a" ESCAPED', "a??/ESCAPED??", "a\\", "$(ESCAPED) `ESCAPED`;#"]


def source():
    text = ""
    for i, ending in enumerate(ENDINGS):
        block = ending.replace("*/", "*\\\n/").replace("/*", "")
        text += f"// {ending}\nconst int kept_a{i} = {i}; /* {block}\n ESCAPED {block} */\n"
        text += f"struct s{i} {{ // {ending}\n int kept_b{i}; }};\n"
        text += f"// {ending}\nkernel k{i}(s{i} x[n], // {ending}\n int kept_c{i}) {{ // {ending}\n"
        text += f" int kept_d{i} = kept_a{i}; /* {block} */ x[0].kept_b{i} = kept_d{i} + kept_c{i};\n"
        text += f" assert(x[0].kept_b{i} // {ending}\n > 0); assert(n > /* {block} */ 0); }}\n"
        text += f"program p{i}(int x[n]) {{ // {ending}\n forall (i < n) {{ // {ending}\n x[i] = 1; }} }}\n"
    for i, string in enumerate(STRINGS):
        text += f'kernel t{i}(int x[n]) {{ printf("{string}"); assert(x[0] > 0, "{string}"); assert(n > 1, "{string}");'
        text += f' if (guard(1, n, "{string}")) x[1] = 0; }}\n'
        text += f'program q{i}(int x[n]) {{ assert(n > 1, "{string}"); t{i}(x); }}\n'
    return text


@unittest.skipUnless(shutil.which("clang"), "clang is not installed")
class Escapes(InFolder):
    def code_of(self, path, trigraphs):
        """What is left of a file without its comments and its strings."""
        bare = self.write("bare.c", re.sub(rb"(?m)^\s*#\s*include .*$", b"", path.read_bytes()))
        text = self.call("clang", "-E", "-P", "-w", trigraphs, bare).stdout
        return re.sub(r""""(\\.|[^"\\\n])*"|'(\\.|[^'\\\n])'""", "", text)

    def check_products(self, path, options, has_kernels):
        self.gkc(path, *options)
        written = list(self.folder.glob("out.*"))
        self.assertTrue(written)
        for product in written:
            for trigraphs in ("-ftrigraphs", "-fno-trigraphs"):
                code = self.code_of(product, trigraphs)
                self.assertNotRegex(code, r'ESCAPED|"', (path, options, product.name))
                for i in range(len(ENDINGS) if has_kernels else 0):
                    self.assertRegex(code, rf"int kept_b{i};[^@]*int kept_c{i}\b[^@]*int kept_d{i} = ")
            product.unlink()

    def test_comments_and_strings(self):
        path = self.write("a.gk", source())
        for name in ("out.cu", "out.cl"):
            self.check_products(path, ["--checked", "--line-directives", "-o", name], True)
            self.check_products(path, ["--checked", "--host", "-o", name], False)
        self.check_products(path, ["--embed", "-o", "out.c"], False)
        again = self.write("b.gk", self.gkc(path, "--target", "gk"))
        self.check_products(again, ["-o", "out.cl"], True)

    def test_paths(self):
        text = "kernel k(int x[n]) { assert(n > 1); x[x[0]] = 1; }\nprogram p(int x[n]) { x = sum(x); }"
        for odd in FOLDERS:
            path = self.write(f"{odd}/{odd.replace('/', '')}.gk", text)
            named = ["--prefix", "plain"]
            self.check_products(path, [*named, "--checked", "--line-directives", "--host", "-o", "out.cu"], False)
            self.check_products(path, [*named, "--embed", "-o", "out.c"], False)
            json.loads(self.gkc("ast", "--json", path))

    def test_a_define_is_one_value(self):
        path = self.write("a.gk", "const int N = 1; typedef int T; kernel k(T x[1]) { x[0] = N; }")
        for define in ("N=1; kernel ESCAPED() {}", "N=1; int ESCAPED", "T=int ESCAPED", "N=1 // ESCAPED"):
            self.refused("error", path, "-D", define, "--target", "cuda")
