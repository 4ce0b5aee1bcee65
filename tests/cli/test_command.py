"""gkc from outside: its arguments, files, messages and exit statuses."""

import json
import struct

from common import GKC, HAAR, InFolder

SOURCE = """
kernel copy(const uchar x[h][w], long y[h][w], bool on) over (i < h, j < w) { y[i][j] = on ? x[i][j] : -1; }
kernel shift(float2 v[n], float2 by, ulong big[1]) over (i < n) { v[i] += by; }
kernel pick(const int x[n], int at[1]) { at[0] = x[at[0]]; }
"""
COPY = ("run", "k.gk", "copy", "on=true")


def npy(description, shape, data, by_columns=False):
    header = repr({"descr": description, "fortran_order": by_columns, "shape": shape}).encode() + b"\n"
    return b"\x93NUMPY\x01\x00" + struct.pack("<H", len(header)) + header + data


class Compiling(InFolder):
    def test_the_extension_picks_the_target(self):
        for extension, target, word in (("cu", "cuda", "__global__"), ("CL", "opencl", "__kernel")):
            self.assertEqual(self.gkc(HAAR, "-o", f"haar.{extension}"), "")
            text = (self.folder / f"haar.{extension}").read_text()
            self.assertEqual(text, self.gkc(HAAR, "--target", target))
            self.assertIn(word, text)
            self.assertLess(len(text.splitlines()), 25)

    def test_defines_and_import_folders(self):
        self.write("lib/n.gk", "const int N = 4;")
        self.write("k.gk", 'import "n.gk";\nkernel k(real x[N]) {}')
        text = self.gkc("k.gk", "-I", "lib", "-D", "N=7", "-Dreal=double", "--target", "cuda")
        self.assertIn("double *x", text)
        self.refused("cannot find", "check", "k.gk")
        self.refused("did you mean 'real'", "check", "k.gk", "-Ilib", "-Drael=double")

    def test_a_diagnostic_has_a_place_a_caret_and_a_hint(self):
        self.write("k.gk", "kernel k(int count[1]) {\n    coutn[0] = 1;\n}\n")
        self.assertEqual(
            self.refused("", "check", "k.gk"),
            "k.gk:2:5: error: 'coutn' is not declared\n"
            "        coutn[0] = 1;\n"
            "        ^~~~~\n"
            "    hint: did you mean 'count'?\n",
        )

    def test_a_byte_order_mark_and_any_line_ends_are_ordinary(self):
        text = HAAR.read_text()
        for variant in ("\ufeff" + text, text.replace("\n", "\r\n"), text.replace("\n", "\r"), text.rstrip()):
            self.write("k.gk", variant)
            self.assertEqual(self.gkc("k.gk", "--target", "cuda"), self.gkc(HAAR, "--target", "cuda"))
        self.write("k.gk", text.encode("utf-16"))
        self.refused("UTF-8", "check", "k.gk")

    def test_nesting_is_limited_on_both_sides(self):
        for opening, closing in (("-(", ")"), ("x[0] + ", ""), ("abs(", ")"), ("x[", "]"), ("n ? 1 : ", "")):
            for depth in (990, 1010, 100_000):
                self.write("k.gk", f"program k(int x[n]) {{ x[0] = {opening * depth}1{closing * depth}; }}")
                if depth < 1000:
                    self.assertIn("__global__", self.gkc("k.gk", "--target", "cuda"))
                else:
                    self.assertLess(len(self.refused("deeper than 1000", "check", "k.gk")), 1000)

    def test_a_failure_keeps_the_old_file(self):
        self.write("k.gk", "kernel k(")
        old = self.write("k.cu", "old")
        self.refused("k.gk:1:", "k.gk", "-o", "k.cu")
        self.assertEqual(old.read_text(), "old")
        self.refused("cannot write", HAAR, "-o", "missing/k.cu")
        self.refused("cannot read", "missing.gk", "-o", "new.cu")
        self.assertEqual(sorted(path.name for path in self.folder.iterdir()), ["k.cu", "k.gk"])

    def test_wrong_usage_exits_with_2(self):
        for arguments in (
            (),
            (HAAR,),
            (HAAR, "--target", "metal"),
            (HAAR, "--bogus"),
            (HAAR, "-o"),
            ("check",),
            ("eval",),
            ("check", HAAR, "-D", "N"),
            ("check", HAAR, "--exact", "--fast-math"),
            ("check", HAAR, "--profile", "amd"),
            ("run", HAAR, "in=[1]", "in=[2]"),
        ):
            self.refused("--help", *arguments, status=2)
        self.assertIn("gkc run", self.gkc("--help"))


class Running(InFolder):
    def setUp(self):
        super().setUp()
        self.write("k.gk", SOURCE)

    def test_lists_numbers_and_sizes(self):
        self.assertEqual(self.gkc("run", HAAR, "in=[9, 7, 3, 5]"), "int out[4] = [8, 4, 1, -1]\n")
        self.assertEqual(self.gkc("run", HAAR, "in=[]"), "int out[0] = []\n")
        self.assertEqual(self.gkc(*COPY, "x=[[1,0xff]]"), "long y[1][2] = [[1, 255]]\n")
        self.assertEqual(
            self.gkc("run", "k.gk", "shift", "n=1", "by=[0.1,-inf]", "big=[18446744073709551615]"),
            "float v[1][2] = [[0.1, -inf]]\nulong big[1] = [18446744073709551615]\n",
        )

    def test_eval(self):
        self.assertEqual(self.gkc("eval", "sum(x * y)", "x=[1,2,3]", "y=[0.5,1,2]"), "8.5\n")
        self.assertEqual(self.gkc("eval", "x / k", "x=[7,-7]", "k=2"), "[3, -3]\n")
        self.refused("'y' is not declared", "eval", "x + y", "x=1")

    def test_wrong_arguments_are_named(self):
        self.refused("x[0][1]", *COPY, "x=[[1,300]]")
        self.refused("1.5", *COPY, "x=[[1.5]]")
        self.refused("differ in length", *COPY, "x=[[1,2],[3]]")
        self.refused("'x'", *COPY, "x=[1,2]")
        self.refused("'y'", *COPY, "x=[[1,2]]", "y=[[1,2,3]]")
        self.refused("copy, shift, pick", "run", "k.gk", "cpoy")
        self.refused("missing.npy", *COPY, "x=missing.npy")

    def test_npy_files_in_every_layout(self):
        for content in (
            npy("|u1", (2, 3), bytes([1, 2, 3, 4, 5, 6])),
            npy(">i4", (2, 3), struct.pack(">6i", 1, 2, 3, 4, 5, 6)),
            npy("<f2", (2, 3), struct.pack("<6e", 1, 4, 2, 5, 3, 6), by_columns=True),
        ):
            given = self.write("x.NPY", content)
            self.assertEqual(self.gkc(*COPY, "x=x.NPY", "-o", "y=y.npy"), "")
            saved = (self.folder / "y.npy").read_bytes()
            self.assertRegex(saved, rb"^\x93NUMPY.*'<i8'.*\(2, ?3,?\)")
            self.assertEqual(saved[-48:], struct.pack("<6q", 1, 2, 3, 4, 5, 6))
            self.assertEqual((len(saved) - 48) % 64, 0)
            self.assertEqual(given.read_bytes(), content)

    def test_damaged_npy_files(self):
        whole = npy("<i4", (1, 2), bytes(8))
        for content in (
            *(whole[:length] for length in (0, 7, 9, 30, len(whole) - 1)),
            npy("<c8", (1, 1), bytes(8)),
            npy("<i4", (2**62, 2**62), b""),
            npy("<i4", (-1, 1), b""),
        ):
            self.write("x.npy", content)
            self.refused("x.npy", *COPY, "x=x.npy")

    def test_a_fault_writes_nothing(self):
        old = self.write("at.npy", "old")
        self.refused("k.gk:4:", "run", "k.gk", "pick", "x=[1]", "at=[9]", "-o", "at=at.npy")
        self.assertEqual(old.read_text(), "old")

    def test_bench(self):
        self.assertIn("GB/s", self.gkc("bench", HAAR, "in=[1,2,3,4]"))

    def test_devices(self):
        devices = json.loads(self.gkc("devices", "--json"))
        self.assertIn(devices[0]["id"], self.gkc("devices"))
        self.refused("the last is", "run", HAAR, "in=[1,2]", "--device", devices[0]["id"].split(":")[0] + ":99")

    def test_having_no_device_is_a_message_and_no_obstacle_to_compiling(self):
        """Pins: no platform means "not available"."""
        bare = {
            "OCL_ICD_VENDORS": str(self.folder),
            "OCL_ICD_FILENAMES": "",
            "CUDA_VISIBLE_DEVICES": "",
            "GK_DEVICE": "",
        }
        self.refused("install PoCL", "run", HAAR, "in=[1,2]", **bare)
        self.assertIn("__kernel", self.gkc(HAAR, "--target", "opencl", **bare))

    def test_the_cache_is_disposable(self):
        """Pins: PoCL crashes on a truncated binary, and cuModuleLoadData takes no length."""
        cache = self.folder / "cache"

        def run(folder=cache):
            self.assertEqual(self.gkc("run", HAAR, "in=[9,7]", GK_CACHE_DIR=str(folder)), "int out[2] = [8, 1]\n")

        run()
        (entry,) = cache.iterdir()
        whole, written = entry.read_bytes(), entry.stat().st_ino
        run()
        self.assertEqual(entry.stat().st_ino, written)
        for damaged in (b"", whole[: len(whole) // 2], whole[:-200] + b"?" * 200):
            entry.write_bytes(damaged)
            run()
            self.assertNotEqual(entry.read_bytes(), damaged)
        self.call(GKC, "run", HAAR, "in=[9,7]", "--fast-math", GK_CACHE_DIR=str(cache))
        self.assertEqual(len(list(cache.iterdir())), 2)
        run(entry / "under a file")
