"""Each .cu that is emitted with the default profile compiles alone, without warnings."""

import shutil
import unittest

from common import InFolder


@unittest.skipUnless(shutil.which("nvcc"), "nvcc is not installed")
class Nvcc(InFolder):
    def test_cuda(self):
        self.call("nvcc", "-Werror", "all-warnings", "-arch=sm_75", "-ptx", *self.emitted(".nvidia.cu"))
