"""gkc view: numbered frames, and a real window under Xvfb, driven by xdotool and judged by its pixels."""

import os
import shutil
import subprocess
import time
import unittest

import numpy as np
from common import GKC, InFolder
from PIL import Image, ImageGrab

SOURCE = """import "green.gk";
program paint(uchar3 image[h][w], int calls[1][2], float time, int red, float2 at) {
    calls[0][0] += 1;
    assert(red != 250);
    forall (y < h, x < w) image[y][x] = uchar3(red, GREEN, min(calls[0][0], 3) + int(at.x));
    calls[0][1] = int(round(time * 60));
}
"""
ARGUMENTS = ("view", "k.gk", "h=8", "w=8", "red=0:20:250", "at=[0,0]")
PATIENCE_SECONDS = 120


class WithSource(InFolder):
    def setUp(self):
        super().setUp()
        self.write("k.gk", SOURCE)
        self.write("green.gk", "const int GREEN = 100;")


class Frames(WithSource):
    def test_state_carries_over_and_time_advances(self):
        self.gkc(*ARGUMENTS, "time=1", "--frames", "3", "-o", "calls=calls.npy", DISPLAY="")
        frames = {path.name: Image.open(path).getpixel((7, 7)) for path in self.folder.glob("*.png")}
        self.assertEqual(frames, {f"frame000{i}.png": (20, 100, i + 1) for i in range(3)})
        self.assertEqual(np.load(self.folder / "calls.npy").tolist(), [[3, 62]])

    def test_numbers_get_a_colour_map(self):
        self.gkc(*ARGUMENTS, "--frames", "1", "-o", "calls=c.png")
        self.assertEqual(np.asarray(Image.open(self.folder / "c0000.png")).tolist(), [[[253, 231, 37], [68, 1, 84]]])

    def test_wrong_usage(self):
        self.refused("--frames", *ARGUMENTS, DISPLAY="", WAYLAND_DISPLAY="")
        self.refused("--show takes", *ARGUMENTS, "--show", "red", status=2)
        self.refused("range of 'time'", *ARGUMENTS, "time=2:1", status=2)
        self.refused("belong to view", "run", "k.gk", "--frames", "1", status=2)

    def test_gkc_links_no_window_library(self):
        self.assertNotRegex(self.call("readelf", "--dynamic", GKC).stdout, "glfw|libGL|X11")


@unittest.skipUnless(shutil.which("Xvfb") and shutil.which("xdotool"), "needs Xvfb and xdotool")
class Window(WithSource):
    def spawn(self, *command, **streams):
        process = self.enterContext(subprocess.Popen(command, cwd=self.folder, text=True, **streams))
        self.addCleanup(process.terminate)
        return process

    def setUp(self):
        super().setUp()
        if "built without" in self.refused("", *ARGUMENTS, DISPLAY="", WAYLAND_DISPLAY=""):
            self.skipTest("this gkc has no window")
        # A reset after each screenshot would turn the viewer away as it connects.
        server = self.spawn("Xvfb", "-noreset", "-displayfd", "1", "-screen", "0", "800x700x24", stdout=subprocess.PIPE)
        self.display = ":" + server.stdout.readline().strip()
        # Mesa keeps memory until the end, in libraries that are gone by then.
        environment = {"DISPLAY": self.display, "WAYLAND_DISPLAY": "", "LSAN_OPTIONS": "detect_leaks=0"}
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        self.viewer = self.spawn(GKC, *ARGUMENTS, "-o", "calls=calls.npy", env=os.environ | environment, **pipes)
        self.wait_for(picture=(20, 100, 3))
        self.window = self.xdotool("search", "--name", "paint").strip()

    def xdotool(self, *arguments):
        return self.call("xdotool", *arguments, DISPLAY=self.display).stdout

    def wait_for(self, picture=None, error=False):
        deadline = time.monotonic() + PATIENCE_SECONDS
        while True:
            screen = ImageGrab.grab(xdisplay=self.display)
            seen = screen.getpixel((360, 400)), screen.getpixel((2, 2)) == (0x7A, 0x10, 0x10)
            if seen == (picture or seen[0], error):
                return seen[0]
            if self.viewer.poll() is not None:
                self.fail(self.viewer.stderr.read())
            self.assertLess(time.monotonic(), deadline, seen)
            time.sleep(0.1)

    def drag(self, row, end):
        y = 512 + 26 * row + 39
        self.xdotool("mousemove", 400, y, "mousedown", 1, "sleep", 0.1, "mousemove", end, y, "mouseup", 1)

    def frame(self):
        return int(self.xdotool("getwindowname", self.window).split("frame ")[1].split()[0])

    def test_sliders_reloading_and_errors(self):
        self.drag(0, 486)
        self.wait_for(picture=(125, 100, 3))
        self.drag(0, 700)
        self.wait_for(error=True)
        self.drag(0, 5)
        self.wait_for(picture=(0, 100, 3))

        self.write("k.gk", SOURCE.replace("GREEN", "GREN"))
        self.wait_for(picture=(0, 100, 3), error=True)
        self.drag(1, 700)
        self.wait_for(picture=(0, 100, 4), error=True)

        # A version that faults must leave the state alone too.
        self.write("k.gk", SOURCE.replace("+= 1", "= -1000").replace("!= 250", "== 250"))
        self.assertTrue(any("red == 250" in line for line in self.viewer.stderr))
        self.wait_for(picture=(0, 100, 4), error=True)

        before = self.frame()
        self.write("k.gk", SOURCE.replace("float time,", "float time, int more,").replace("(red,", "(red + more + 9,"))
        self.wait_for(picture=(9, 100, 4))
        self.write("new.gk", "const int GREEN = 50;").replace(self.folder / "green.gk")
        self.wait_for(picture=(9, 50, 4))

        self.xdotool("windowfocus", self.window, "key", "space")
        while "paused" not in self.xdotool("getwindowname", self.window):
            time.sleep(0.05)
        last = self.frame()
        self.xdotool("key", "Escape")
        self.assertEqual(self.viewer.communicate()[0], "more=0 red=0 at=[1,0]\n")
        self.assertEqual(self.viewer.returncode, 0)
        self.assertGreater(last, before)
        self.assertEqual(np.load(self.folder / "calls.npy")[0, 0], last)
