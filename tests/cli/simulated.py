"""Tests that run gkc on the device of tests/simulator."""

import os
import unittest
from unittest import mock

from common import GKC, InFolder

SIMULATOR = GKC.parent / "tests/simulator/libsimulator.so"


@unittest.skipUnless(SIMULATOR.exists(), "the simulator needs clang")
class OnSimulator(InFolder):
    def setUp(self):
        super().setUp()
        self.cache = self.folder / "cache"
        settings = {"OCL_ICD_VENDORS": str(SIMULATOR), "GK_DEVICE": "opencl", "GK_CACHE_DIR": str(self.cache)}
        patch = mock.patch.dict(os.environ, settings)
        patch.start()
        self.addCleanup(patch.stop)
