"""Record arrays, PNG and raw files, checked against NumPy and Pillow; and what a failed write leaves behind."""

import os
import pty
import resource
import signal
import struct
import subprocess
import sys
import time
import zlib

import numpy as np
from common import GKC, HAAR, InFolder
from PIL import Image

SOURCE = """
struct tag { bool on; short codes[2][2]; };
struct body { uchar kind; float4 at; tag tags[2]; double mass; };
kernel bodies(body a[n], body extra) over (i < n) { a[i].mass += extra.mass + a[i].at.w + a[i].tags[1].codes[1][0]; }
kernel same<T>(T a[h][w]) {}
kernel volume(float a[d][h][w]) {}
kernel look(const float a[d][h][w]) {}
kernel grey(uchar a[h][w]) {}
kernel colour(float3 a[h][w]) {}
kernel points(short2 a[n]) {}
kernel two(uchar a[n], double b[m]) {}
"""
TAG = [("on", "?"), ("codes", "i2", (2, 2))]
BODY = np.dtype([("kind", "u1"), ("at", "f4", 4), ("tags", TAG, 2), ("mass", "f8")])
EXTRA = f"extra={[0] * 15 + [100]}"
# A child starts with its parent's peak memory, so a small process stands between.
METER = """import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024)"""


def png(width, height, depth, kind, rows, interlaced=False):
    def chunk(name, data):
        return struct.pack(">I", len(data)) + name + data + struct.pack(">I", zlib.crc32(name + data))

    header = struct.pack(">IIBBBBB", width, height, depth, kind, 0, 0, interlaced)
    pixels = zlib.compress(b"".join(b"\0" + row for row in rows))
    gamma = chunk(b"gAMA", struct.pack(">I", 100_000))
    return b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR", header) + gamma + chunk(b"IDAT", pixels) + chunk(b"IEND", b"")


class WithSource(InFolder):
    def setUp(self):
        super().setUp()
        self.write("k.gk", SOURCE)
        self.rng = np.random.default_rng(1)

    def through(self, entry, given, *more):
        if isinstance(given, np.ndarray):
            np.save(self.folder / "in.npy", given)
            given = "in.npy"
        self.gkc("run", "k.gk", entry, f"a={given}", "-o", "a=out.npy", *more)
        return np.load(self.folder / "out.npy")


class Npy(WithSource):
    def test_layouts_larger_than_a_block(self):
        values = self.rng.random((131, 67, 259)).astype("f4")
        for given in (values, values.astype(">f8"), np.asfortranarray(values), np.asfortranarray(values, ">f8")):
            np.testing.assert_array_equal(self.through("volume", given), values)

    def test_a_file_that_several_threads_read(self):
        values = self.rng.random((3, 1001, 3001), "f4")
        np.testing.assert_array_equal(self.through("volume", values), values)

    def test_a_file_is_in_memory_once(self):
        def peak_bytes(depth):
            np.save(self.folder / "a.npy", np.ones((depth, 1024, 256), ">f4", order="F"))
            return int(self.call(sys.executable, "-c", METER, GKC, "run", "k.gk", "look", "a=a.npy").stdout.split()[-1])

        peak_bytes(1)
        self.assertLess(peak_bytes(129) - peak_bytes(1), 1.5 * 128 * 2**20)

    def test_a_value_that_does_not_fit_is_named_in_either_order(self):
        for order in "CF":
            np.save(self.folder / "a.npy", np.array([[1, 2, 3], [300, 5, 6]], order=order))
            self.refused("a.npy: a[1][0] is 300, which uchar", "run", "k.gk", "grey", "a=a.npy")

    def test_records_are_matched_by_name(self):
        values = np.zeros(3, BODY)
        values["kind"], values["at"], values["mass"] = [1, 2, 3], self.rng.integers(0, 99, (3, 4)), [0.5, 1.5, 2.5]
        values["tags"]["codes"], values["tags"]["on"] = self.rng.integers(-99, 99, (3, 2, 2, 2)), [True, False]
        expected = values.copy()
        expected["mass"] += 100 + values["at"][:, 3] + values["tags"]["codes"][:, 1, 1, 0]
        other = np.zeros(3, [("mass", ">f4"), ("tags", TAG, 2), ("kind", ">i8"), ("at", "f8", 4)])
        for name in BODY.names:
            other[name] = values[name]
        for given in (values, other):
            got = self.through("bodies", given, EXTRA)
            self.assertEqual((got.dtype.names, got.dtype.itemsize), (BODY.names, 64))
            np.testing.assert_array_equal(got.astype(BODY), expected)
        np.testing.assert_array_equal(self.through("bodies", got, EXTRA)["at"], values["at"])
        self.assertIn("[{kind: 1, at[0]: ", self.gkc("run", "k.gk", "bodies", "a=in.npy", EXTRA))

    def test_no_field_is_dropped_or_made_up(self):
        for fields, words in ((BODY.descr[:-1], "lacks the field 'mass'"), ([*BODY.descr, ("spin", "f4")], "'spin'")):
            np.save(self.folder / "a.npy", np.zeros(1, fields))
            self.refused(words, "run", "k.gk", "bodies", "a=a.npy", EXTRA)

    def test_other_things_that_numpy_saves(self):
        with open(self.folder / "two.npy", "wb") as file:
            np.save(file, np.ones(2))
            np.save(file, np.ones(2))
        with open(self.folder / "zip.npy", "wb") as file:
            np.savez(file, np.ones(2))
        np.save(self.folder / "objects.npy", np.array([None]))
        for name, words in (("two", "goes on after"), ("zip", "an archive"), ("objects", "'|O'")):
            self.refused(words, "eval", "x", f"x={name}.npy")

    def test_a_large_result_is_abridged_with_its_type_and_shape(self):
        np.save(self.folder / "x.npy", np.arange(2000, dtype="i2"))
        self.assertEqual(self.gkc("eval", "x", "x=x.npy"), "short result[2000] = [0, 1, 2, ..., 1997, 1998, 1999]\n")


class Raw(WithSource):
    def test_the_parameter_gives_the_type_and_the_sizes_give_the_shape(self):
        self.write("a.RAW", np.arange(12, dtype="f4").tobytes())
        self.assertEqual(
            self.through("colour", "a.RAW", "h=2", "w=2").tolist(), np.arange(12).reshape(2, 2, 3).tolist()
        )
        self.refused("48 bytes, but 'a' takes 72", "run", "k.gk", "colour", "a=a.RAW", "h=2", "w=3")
        self.refused("the size 'h'", "run", "k.gk", "colour", "a=a.RAW")
        self.write("a.bin", struct.pack("<4h", 1, -2, 3, 4))
        self.assertEqual(self.through("points", "a.bin").tolist(), [[1, -2], [3, 4]])
        self.write("a.bin", bytes(5))
        self.refused("a.bin has 5 bytes", "run", "k.gk", "points", "a=a.bin")

    def test_random_arrays(self):
        values = self.through("colour", "random", "h=40", "w=50")
        self.assertTrue(values.min() >= 0 and values.max() < 1 and abs(values.mean() - 0.5) < 0.02)


class Png(WithSource):
    def saved(self, entry, values, *more):
        self.through(entry, values, "-o", "a=out.png", *more)
        return np.asarray(Image.open(self.folder / "out.png"))

    def test_samples_keep_their_values_both_ways(self):
        for shape, code, end in (
            ((5, 9), "?", 2),
            ((5, 9, 2), "u1", 256),
            ((5, 9, 4), "u1", 256),
            ((5, 9), "u2", 65536),
        ):
            values = self.rng.integers(0, end, shape).astype(code)
            Image.fromarray(values).save(self.folder / "in.PNG")
            got = self.through("same", "in.PNG", "-o", "a=out.png")
            self.assertEqual((got.dtype, got.tolist()), (values.dtype, values.tolist()))
            self.assertEqual(np.asarray(Image.open(self.folder / "out.png")).tolist(), values.tolist())

    def test_palettes_depths_and_interlacing(self):
        picture = Image.fromarray(self.rng.integers(0, 256, (5, 9, 3)).astype("u1")).quantize(4)
        picture.save(self.folder / "a.png")
        self.assertEqual(self.through("colour", "a.png").tolist(), np.asarray(picture.convert("RGB")).tolist())
        picture.save(self.folder / "a.png", transparency=1)
        with_alpha = np.asarray(Image.open(self.folder / "a.png").convert("RGBA"))
        self.assertEqual(self.through("same", "a.png").tolist(), with_alpha.tolist())
        self.write("a.png", png(3, 1, 4, 0, [b"\x1f\x70"]))
        self.assertEqual(self.through("grey", "a.png").tolist(), [[1, 15, 7]])
        self.write("a.png", png(2, 2, 8, 0, [b"\1", b"\2", b"\3\4"], interlaced=True))
        self.assertEqual(self.through("grey", "a.png").tolist(), [[1, 2], [3, 4]])
        self.write("a.png", png(1, 1, 16, 2, [struct.pack(">3H", 1, 258, 65535)]))
        self.assertEqual(self.through("colour", "a.png").tolist(), [[[1, 258, 65535]]])

    def test_a_picture_as_a_texture(self):
        self.write(
            "t.gk",
            "kernel k(texture uchar4 t[h][w] clamp, texture float f[n] clamp, int got[2]) {\n"
            "got[0] = t[1][0].y; got[1] = int(f[3]); }",
        )
        self.write("a.png", png(1, 2, 8, 6, [b"\1\2\0\0", b"\3\4\0\0"]))
        self.assertEqual(self.gkc("run", "t.gk", "t=a.png", "f=[[5,6],[7,8]]"), "int got[2] = [4, 8]\n")

    def test_wrong_and_broken_pictures(self):
        whole = png(3, 1, 8, 0, [b"\1\2\3"])
        for content, entry, words in (
            (whole, "colour", "3 channels, but its picture has 1"),
            (png(1, 1, 8, 2, [b"\1\2\3"]), "grey", "1 channel, but its picture has 3"),
            (whole[:-20], "grey", "a.png is cut short"),
            (whole[:-17] + b"?" + whole[-16:], "grey", "a.png is damaged"),
            (whole[:33] + b"\x7f\xff\xff\xfftEXt", "grey", "a.png is cut short"),
            (png(7, 2**31 - 1, 8, 0, [b""]), "grey", "too short for its width and height"),
            (png(2**30, 2**30, 8, 0, [b""]), "grey", "too short for its width and height"),
            (b"\xff\xd8\xff\xe0 a JPEG", "grey", "a.png is not a PNG"),
        ):
            self.write("a.png", content)
            self.refused(words, "run", "k.gk", entry, "a=a.png")

    def test_numbers_are_scaled_only_on_request(self):
        values = np.array([[-1, 1, 3, np.nan]])
        viridis = [[0x44, 0x01, 0x54], [0x21, 0x91, 0x8C], [0xFD, 0xE7, 0x25], [255, 0, 255]]
        self.assertEqual(self.saved("same", values, "--colormap", "viridis").tolist(), [viridis])
        self.assertEqual(self.saved("same", values[:, :3], "--range", "0:5")[0, :, 0].tolist(), [0, 51, 153])
        self.assertEqual(self.saved("same", np.array([[0.0, 300]])).tolist(), [[0, 300]])
        self.assertEqual(self.saved("colour", "[[[0,0.2,7]]]", "--range", "0:1").tolist(), [[[0, 51, 255]]])
        self.refused("element [0][1] is 0.5", "run", "k.gk", "same", "a=[[1,0.5]]", "-o", "new.png")
        self.refused("a picture is", "run", "k.gk", "two", "n=1", "m=1", "-o", "a=new.png")
        self.refused("viridis", "run", "k.gk", "same", "a=[[1]]", "--colormap", "jet", status=2)
        self.assertFalse((self.folder / "new.png").exists())


class Writing(WithSource):
    """An output to a pipe that nobody reads holds gkc still, with the first file written but not yet in place."""

    def start(self, **streams):
        self.old = self.write("a.npy", "old")
        os.mkfifo(self.folder / "b.bin")
        self.pipe = self.enterContext(os.fdopen(os.open(self.folder / "b.bin", os.O_RDONLY | os.O_NONBLOCK), "rb", 0))
        command = [GKC, "run", "k.gk", "two", "n=9", "m=1000000", "-o", "a=a.npy", "-o", "b=b.bin"]
        process = subprocess.Popen(command, cwd=self.folder, **streams)
        self.addCleanup(process.wait)
        self.addCleanup(process.kill)
        while not self.pipe.read(1) and process.poll() is None:
            time.sleep(0.01)
        return process

    def assert_untouched(self, *others):
        self.assertEqual(self.old.read_text(), "old")
        self.assertEqual({path.name for path in self.folder.iterdir()}, {"k.gk", self.old.name, *others})

    def test_an_interrupt_keeps_the_old_file(self):
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            process = self.start(preexec_fn=lambda number=number: signal.signal(number, signal.SIG_DFL))
            self.assertEqual(len(list(self.folder.iterdir())), 4)
            process.send_signal(number)
            self.assertEqual(process.wait(), -number)
            self.assert_untouched("b.bin")
            (self.folder / "b.bin").unlink()

    def test_a_terminal_is_shown_progress(self):
        ours, theirs = pty.openpty()
        self.start(stderr=theirs)
        os.close(theirs)
        shown = b""
        while b"writing b.bin" not in shown:
            shown += os.read(ours, 100)
        os.close(ours)
        self.assertRegex(shown, rb"writing b.bin: \d+ s\r")

    def test_a_full_disk_keeps_every_old_file(self):
        self.old = self.write("a.npy", "old")
        for name in ("full.npy", "full.csv", "full.png"):
            (self.folder / name).symlink_to("/dev/full")
            arguments = ("a=random", "h=99", "w=99", "-o", "a=a.npy", "-o", f"a={name}")
            self.refused(f"{name}: No space left", "run", "k.gk", "grey", *arguments)
            (self.folder / name).unlink()
            self.assert_untouched()

    def test_a_write_that_stops_half_way_keeps_the_old_file(self):
        self.old = self.write("haar.cu", "old")
        result = subprocess.run(
            [GKC, HAAR, "-o", self.old],
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100)),
            capture_output=True,
        )
        self.assertEqual(result.returncode, 1)
        self.assertIn(b"File too large", result.stderr)
        self.assert_untouched()
