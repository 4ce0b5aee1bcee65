"""Each limit of docs/language.md from both sides, and sources that could make a pass run away.

gkc runs under caps on memory and processor time. They are far above what it needs, and far below a runaway's.
"""

import os
import resource
import subprocess

from common import GKC, InFolder
from simulated import OnSimulator

SANITIZED = b"__asan_init" in GKC.read_bytes()


def each(count, text, between=""):
    """`text` for each i below `count`, with # as i and @ as i + 1."""
    return between.join(text.replace("#", str(i)).replace("@", str(i + 1)) for i in range(count))


def kernel(body, parameters="int x[n]", launch=""):
    return f"kernel k({parameters}) {launch} {{ {body} }}\n"


def copies(count):
    """Calls of one function, each with another mix of private and global memory."""
    calls = (", ".join("own" if i >> bit & 1 else "x" for bit in range(9)) for i in range(count))
    return f"void f({each(9, 'const int *p#', ',')}) {{}}" + kernel("int own[1];" + "".join(f"f({c});" for c in calls))


def instances(count):
    calls = "".join(f"f(a{i // 101}, a{i % 101});" for i in range(count))
    return "void f<A, B>(A a, B b) {}" + each(101, "struct s# { int v; };") + kernel(each(101, "s# a#;") + calls)


def in_block(body, threads="t < 1"):
    return kernel(body, launch=f"blocks (b < 1) threads ({threads})")


# The source for a count; a count that is allowed; the first that is not; and the words of its refusal.
LIMITS = [
    (lambda n: kernel("").ljust(n), 16 << 20, (16 << 20) + 1, "16 MiB"),
    (lambda n: kernel(f"x[0] = {each(n, 'n', '+')};"), 1000, 1010, "deeper than 1000"),
    (lambda n: kernel(f"x[0] = {'x[' * n}0{']' * n};"), 1000, 1010, "deeper than 1000"),
    (lambda n: kernel("{" * n + "x[0] = 1;" + "}" * n), 1000, 1010, "deeper than 1000"),
    (lambda n: kernel("if (n) " * n + "x[0] = 1;"), 1000, 1010, "deeper than 1000"),
    (lambda n: "void f0() {}" + each(n, "void f@() { f#(); }") + kernel(f"f{n}();"), 2990, 3010, "6000 deep"),
    (lambda n: kernel("f0();") + each(n, "void f#() { f@(); }") + f"void f{n}() {{}}", 2990, 3010, "6000 deep"),
    (lambda n: "typedef char s0;" + each(n, "struct s@ { s# a; };") + kernel("", f"s{n} x[1]"), 1000, 6001, "6000"),
    (instances, 10000, 10001, "10000 instances"),
    (copies, 256, 257, "the limit is 256"),
    (lambda n: kernel(each(n, "x[0] += diff(a, a);"), "float x[1], float a"), 500, 501, "500 diffs"),
    (lambda n: kernel(f"x[0] = {'diff(' * n}sin(a * a){', a)' * n};", "float x[1], float a"), 6, 40, "20 times"),
    (lambda n: kernel(f"unroll({n}); for (int i = 0; i < n; i++) x[i] = 0;"), 1024, 1025, "1024"),
    (lambda n: kernel("", each(n, "int a#", ",")), 64, 65, "64 parameters"),
    (lambda n: kernel("", "int x" + "[1]" * n), 8, 9, "8 axes"),
    (lambda n: kernel(f"x[0] = sum(1 for {each(n, 'i# < 2', ',')});"), 8, 9, "8 ranges"),
    (lambda n: f"struct s {{ char a[{n - 1}], b; }};" + kernel("", "s x[1]"), 65536, 65537, "64 KiB"),
    (lambda n: kernel(f"char own[{n}]; x[0] = own[n];"), 65536, 65537, "64 KiB"),
    (lambda n: f"const char table[{n}] = {{1}};" + kernel("x[0] = table[n];"), 65536, 65537, "64 KiB"),
    (lambda n: in_block("", f"t < {n}"), 1024, 1025, "1024 threads"),
]

# Sixty functions, with 2^60 ways through them.
FORKS = "T f0(T a) { return a * a; }" + each(60, "T f@(T a) { return f#(a) + f#(-a); }")
LOOP = "for (int t = 0; t < steps; t++)"
TANGLES = [
    f"{LOOP} forall (i < n) x[i] = f60(x[i - 1]);",
    f"{LOOP} {{ T rate = f60(T(t)); forall (i < n) x[i] = rate * x[i - 1]; }}",
    "forall (i < n) { T z = x[i]; int k = 0; while (k < steps && z < 4) { z = f60(z); k++; } x[i] = k; }",
    "x = cumsum(f60(x));",
    "x[0] = sum(f60(x));",
    "forall (i < n) x[i] = sum(f60(x[i + j]) for j < 32);",
    f"{LOOP} forall (i < n) x[i] = {'sum(' * 40}x[i + j0]{each(40, ' for j# < 3)')};",
    "forall (i < n) x[i] = " + "x[int(" * 450 + "i" + ")]" * 450 + ";",
    each(300, "for (int t# = 0; t# < steps; t#++)") + "forall (i < n) x[i] = x[i - 1];",
    "isize m0 = n;" + each(200, "isize m@ = m# / 2 + m# / 3;") + "T y[m200]; y = 1; x[0] = sum(y);",
]

# The source for a count, and a usual count.
GROWING = [
    (lambda n: each(n, "program p#(float x[n], float r[1]) { x = x * # + 1; r[0] = sum(x); }\n"), 20),
    (lambda n: kernel("int v0 = 0;" + each(n, "int v@ = v# + x[v#];\n") + f"x[0] = v{n};"), 1000),
    (lambda n: kernel(each(n, "if (i + # >= n) return; x[i + #]++;\n"), launch="over (i < n)"), 500),
    (lambda n: "program p(float x[n], float y[n]) {" + each(n, "x = x * y + #; y += x;\n") + "}", 100),
]


def cap():
    resource.setrlimit(resource.RLIMIT_CPU, (30, 30) if SANITIZED else (8, 8))
    if not SANITIZED:
        resource.setrlimit(resource.RLIMIT_AS, (1 << 30, 1 << 30))


class Limits(InFolder):
    def compile(self, source, *options):
        """The exit status, the messages, and the most memory that was in use."""
        command = [GKC, self.write("a.gk", source), "--checked", "-o", self.folder / "a.cu", *options]
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, preexec_fn=cap) as process:
            messages = process.stderr.read()
            _, process.returncode, usage = os.wait4(process.pid, 0)
        return os.waitstatus_to_exitcode(process.returncode), messages, usage.ru_maxrss

    def check_both_sides(self, source, most, past, words):
        self.assertEqual(self.compile(source(most))[:2], (0, ""))
        status, messages, _ = self.compile(source(past))
        self.assertEqual(status, 1)
        self.assertIn(words, messages)
        self.assertNotIn("Sanitizer", messages)

    def test_each_limit(self):
        for limit in LIMITS:
            with self.subTest(limit[0](2)):
                self.check_both_sides(*limit)

    def test_imports(self):
        for i in range(1001):
            self.write(f"flat{i}.gk", "")
        for i in range(101):
            self.write(f"deep{i + 1}.gk", f'import "deep{i}.gk";' if i else "")
        self.check_both_sides(lambda n: each(n, 'import "flat#.gk";'), 1000, 1001, "1000 files")
        self.check_both_sides(lambda n: f'import "deep{n}.gk";', 100, 101, "100 deep")

    def test_no_pass_follows_every_path(self):
        for body in TANGLES:
            for number, profile in (("float", "nvidia"), ("float", "cpu"), ("int", "gpu")):
                with self.subTest(body[:100], number=number, profile=profile):
                    source = f"typedef {number} T; {FORKS} program p(T x[n] wrap, int steps) {{ {body} }}"
                    self.assertEqual(self.compile(source, "--exact", "--profile", profile)[:2], (0, ""))

    def test_memory_grows_as_the_source_does(self):
        for source, count in GROWING:
            usual, larger = (self.compile(source(n)) for n in (count, 10 * count))
            self.assertEqual(larger[:2], (0, ""))
            self.assertLess(larger[2], 12 * usual[2])


class AtTheCall(OnSimulator):
    def test_a_launch_has_the_limits_of_cuda(self):
        launch = "blocks (b < groups) threads (z < depth, y < 1, t < width)"
        body = "shared char tile[bytes]; tile[bytes - 1] = 7; x[0] = tile[bytes - 1];"
        path = self.write("a.gk", kernel(body, "int x[1], long groups, int depth, int width, int bytes", launch))

        def arguments(groups=1, depth=1, width=1, shared=1):
            return "run", path, f"groups={groups}", f"depth={depth}", f"width={width}", f"bytes={shared}"

        for allowed in (arguments(width=1024), arguments(depth=64), arguments(shared=48 << 10)):
            self.assertIn("[7]", self.gkc(*allowed))
        self.refused("1024", *arguments(width=1025))
        self.refused("64", *arguments(depth=65))
        self.refused("shared memory", *arguments(shared=(48 << 10) + 1))
        self.refused("blocks", *arguments(groups=1 << 31))

    def test_the_plan_follows_the_deepest_calls(self):
        chain = "program p0(int x[n]) { x += 1; }" + each(2990, "program p@(int x[n]) { p#(x); }")
        self.assertIn("[2]", self.gkc("run", self.write("a.gk", chain), "p2990", "x=[1]"))
