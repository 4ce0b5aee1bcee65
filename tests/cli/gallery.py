"""What the gallery's tests share. Each `### Title` of docs/gallery.md has a method `test_title` in test_gallery_*.py.

Before that method, the section's commands run, and must print what the page shows. After it, the pictures that they
made must look like the page's; GK_UPDATE_GALLERY=1 replaces those instead.
"""

import json
import os
import re
import shlex
import shutil

import numpy as np
from common import GKC, ROOT, InFolder
from PIL import Image

PAGE = (ROOT / "docs/gallery.md").read_text()
NUMBER = re.compile(r"(-?\d+(?:\.\d+)?(?:e[-+]\d+)?)")


def sections(text, marks):
    """The text under each heading of one level, by its title as a Python name."""
    parts = re.split(rf"^{marks} (.*)\n", text, flags=re.MULTILINE)
    return {re.sub(r"\W+", "_", title.lower()): body for title, body in zip(parts[1::2], parts[2::2], strict=True)}


def same_text(shown, printed):
    """Devices round differently, so numbers need only be close. A shown line of `...` stands for any lines."""
    pattern, numbers = "", []
    for line in shown.splitlines():
        pieces = NUMBER.split(line)
        numbers += pieces[1::2]
        pattern += "(?:.*\n)*" if line == "..." else NUMBER.pattern.join(map(re.escape, pieces[::2])) + "\n"
    match = re.fullmatch(pattern, printed)
    return match and np.allclose(np.array(match.groups(), float), np.array(numbers, float), rtol=2e-5, atol=1e-6)


class Gallery(InFolder):
    chaotic = ()  # pictures in which one rounding changes everything

    def setUp(self):
        super().setUp()
        (self.folder / "docs").symlink_to(ROOT / "docs")
        self.folder = shutil.copytree(
            ROOT / "examples/gallery", self.folder / "examples/gallery", ignore=shutil.ignore_patterns("*.png")
        )
        self.random = np.random.default_rng(1)
        self.section = sections(PAGE, "###")[self._testMethodName.removeprefix("test_")]
        self.commands, self.printed = [], []
        for block in re.findall(r"^```console\n(.*?)^```", self.section, re.MULTILINE | re.DOTALL):
            for command, shown in re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", block.replace("\\\n", ""), re.MULTILINE):
                self.commands.append(command)
                self.printed.append(self.view(command) if command.startswith("gkc view") else self.shell(command))
                self.assertTrue(same_text(shown, self.printed[-1]), f"{command} printed:\n{self.printed[-1]}")
        self.assertTrue(self.commands)

    def tearDown(self):
        for name in re.findall(r'<img src="gallery/(.*?)"', self.section):
            shown = ROOT / "docs/gallery" / name
            if os.environ.get("GK_UPDATE_GALLERY"):
                with Image.open(self.folder / name) as made:
                    made.save(shown, optimize=True)
            elif name not in self.chaotic:
                # Rounding speckles a fractal's edge differently on each device, so compare squares of 8 by 8 pixels.
                with Image.open(self.folder / name) as made, Image.open(shown) as kept:
                    difference = np.array(made.convert("RGB").reduce(8), float) - kept.convert("RGB").reduce(8)
                self.assertLess(np.abs(difference).mean(), 1, name)

    def shell(self, command):
        path = os.pathsep.join([str(GKC.parent), str(GKC.parent / "examples/gallery"), os.environ["PATH"]])
        return self.call("bash", "-o", "pipefail", "-c", command, PATH=path).stdout

    def view(self, command):
        """With no window. What has a time or steps moves from frame to frame, and nothing else does."""
        printed = self.shell(f"{command} --frames 2 -o frame.png")
        first, second = self.load("frame0000.png"), self.load("frame0001.png")
        self.assertGreater(first.std(axis=(0, 1)).max(), 0, command)
        self.assertEqual((first != second).any(), "time=" in self.section or "steps=" in command, command)
        return printed

    def load(self, name):
        if str(name).endswith(".npy"):
            return np.load(self.folder / name)
        with Image.open(self.folder / name) as image:
            return np.array(image)

    def given(self, index=0):
        """The numbers and lists that one of the section's commands passes, by name."""
        pairs = re.findall(r"(\w+)=([-\d[]\S*)", self.commands[index])
        return {name: np.array(json.loads(value))[()] for name, value in pairs}

    def again(self, index, results, **arguments):
        """Runs one of the section's commands with other arguments. An argument of None is left out."""
        words = shlex.split(self.commands[index].split(" -o ")[0])[1:]
        words = [word for word in words if word.split("=")[0] not in arguments]
        for name, value in arguments.items():
            if isinstance(value, np.ndarray):
                np.save(self.folder / f"{name}.in.npy", value)
                value = f"{name}.in.npy"
            words += [] if value is None else [f"{name}={value}"]
        self.gkc(*words, *(f"-o{name}={name}.out.npy" for name in results.split()))
        arrays = [self.load(f"{name}.out.npy") for name in results.split()]
        return arrays if len(arrays) > 1 else arrays[0]

    def whole(self, *shape, below=100, dtype=np.float32):
        """Random whole numbers, on which floating sums are exact."""
        return self.random.integers(below, size=shape).astype(dtype)

    def equal(self, actual, expected):
        self.assertEqual(np.shape(actual), np.shape(expected))
        np.testing.assert_array_equal(actual, expected)

    def close(self, actual, expected, tolerance=1e-5):
        """Within that share of the largest expected value."""
        self.assertEqual(np.shape(actual), np.shape(expected))
        np.testing.assert_allclose(actual, expected, 0, tolerance * np.abs(expected).max(), equal_nan=False)

    def looks_like(self, name, light, stride=1, share=1.0, where=True):
        """That share of the pixels, of each `stride` in both directions, is within two levels of this light."""
        errors = np.abs(self.load(name)[::stride, ::stride] - 255 * np.sqrt(np.clip(light, 0, 1))).max(axis=-1)
        self.assertGreaterEqual((errors <= 2).mean(where=where), share)
