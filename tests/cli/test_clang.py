"""Each emitted .cl compiles alone, without warnings."""

import shutil
import unittest

from common import InFolder


@unittest.skipUnless(shutil.which("clang"), "clang is not installed")
class Clang(InFolder):
    def test_opencl(self):
        self.call("clang", "-cl-std=CL1.2", "-Wall", "-Werror", "-fsyntax-only", *self.emitted(".cl"))
