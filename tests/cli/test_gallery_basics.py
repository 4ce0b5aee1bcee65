"""The gallery's first steps and building blocks, against NumPy. gallery.py runs the page's commands first."""

import json
import re
import unittest

import numpy as np
from common import ROOT
from gallery import PAGE, Gallery, sections

N = 100_003  # many blocks, and a ragged last one


class Page(unittest.TestCase):
    def test_leaves_nothing_out(self):
        tests = "".join(path.read_text() for path in ROOT.glob("tests/cli/test_gallery_*.py"))
        for title in sections(PAGE, "###"):
            self.assertTrue(f"def test_{title}(" in tests, title)
        for pattern in ("examples/gallery/*.gk", "examples/gallery/*.c", "docs/gallery/*"):
            for path in ROOT.glob(pattern):
                self.assertTrue(f"gallery/{path.name}" in PAGE, path)


class FirstSteps(Gallery):
    def test_hello(self):
        lines = self.gkc("run", "hello.gk", "count=70").splitlines()
        self.assertCountEqual(lines, [f"Hello from block {b} of 70" for b in range(70)])

    def test_two_numbers(self):
        self.equal(self.again(0, "total", a=-40, b=2**30), [2**30 - 40])
        self.equal(self.again(1, "total", a="[-40]", b="[13]"), [-27])

    def test_vectors(self):
        a, b = self.whole(N), self.whole(N)
        self.equal(self.again(0, "total", a=a, b=b), a + b)
        self.equal(self.again(1, "x", x=a), a**2)
        self.equal(self.again(2, "x", x=a), a * a * a)

    def test_devices(self):
        listed = [(device["id"], device["name"]) for device in json.loads(self.gkc("devices", "--json"))]
        self.assertEqual(re.findall(r"^(\S+): (.*)", self.printed[0], re.MULTILINE), listed)

    def test_five_patterns(self):
        x, at, a = self.whole(N), self.whole(N, below=999, dtype=np.int32), self.whole(131, 77)
        self.equal(self.again(0, "y", x=x), 2 * x + 1)
        self.equal(self.again(1, "y", x=x, **{"from": at}), x[at])
        self.equal(self.again(2, "y", x=x, to=at, m=999), np.bincount(at, x, 999))
        self.equal(self.again(3, "x", x=x), np.convolve(np.pad(x, 1, "edge"), [0.25, 0.5, 0.25], "valid"))
        self.equal(self.again(4, "b", a=a), a.T)

    def test_elementary_functions(self):
        rows = [line.split() for line in self.printed[0].splitlines()]
        self.assertEqual(len({row[0] for row in rows}), 15)
        for name, _, a, b, _, c, d in rows:
            function = getattr(np, re.sub("^a(?=cos|sin|tan)", "arc", name))
            self.close(np.array([a, b, c, d], float), function([0.25, 0.75, 0.25, 0.75]))

    def test_several_types(self):
        x, pairs = self.whole(N, below=2**50, dtype=np.int64), self.whole(N, 2, below=256, dtype=int)
        self.equal(self.again(0, "middle", x=x), (x[1:] + x[:-1]) // 2)
        self.close(self.again(1, "middle", x=x), (x[1:] + x[:-1]) / 2)
        self.equal(self.again(2, "middle", x=pairs), (pairs[1:] + pairs[:-1]) // 2)


class BuildingBlocks(Gallery):
    def test_reduction(self):
        for x in (self.whole(0), self.whole(N), self.whole(11 * N, below=10)):
            for way in (0, 1):
                self.equal(self.again(way, "result", x=x), [x.sum(dtype=float)])

    def test_scan(self):
        for x in (self.whole(0, dtype=np.int32), self.whole(N, dtype=np.int32)):
            self.equal(self.again(0, "y", x=x), x.cumsum())
            self.equal(self.again(1, "y", x=x), x.cumsum() - x)
            self.equal(self.again(2, "y", x=x), x.cumsum() - x)
            self.equal(self.again(2, "y", x=x, exclusive="false"), x.cumsum())

    def test_histogram(self):
        counts = np.bincount(self.load("../../docs/gallery/clouds.png").ravel(), minlength=256)
        self.equal(self.load("bins.npy"), counts)
        self.equal(self.load("merged.npy"), counts)
        many = self.whole(11 * N, below=256, dtype=np.uint8)
        self.equal(self.again(1, "bins", bytes=many), np.bincount(many))

    def test_moving_average(self):
        x = self.whole(N)
        for way in (0, 1):
            for width in (1, 300):
                self.close(self.again(way, "mean", x=x, width=width), np.convolve(x, np.ones(width), "valid") / width)

    def test_image_gradient(self):
        image = self.load("../../docs/gallery/mandelbulb.png")
        down, across = np.gradient(np.pad(image @ [0.299, 0.587, 0.114], 1, "edge"))
        slope = 2 * np.hypot(down, across)[1:-1, 1:-1]
        self.close(self.load("slope.npy"), slope)
        for side in (16, 7):
            self.close(self.again(1, "slope", side=side), slope)
