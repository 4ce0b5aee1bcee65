"""Small cases under Oclgrind, which finds races and stray accesses that PoCL survives."""

import unittest
from pathlib import Path

from common import RUNNER, InFolder

# gk opens the ICD loader by name, so the `oclgrind` command's preloading does not reach it.
DRIVERS = [path for lib in Path("/usr").glob("lib*") for path in lib.glob("oclgrind/liboclgrind-rt-icd.so")]

CASES = """
//! run scale h=2 w=1|1031 u=random => u=plain total=plain
program scale(float u[h][w], float total[1]) {
    u[1] = 2 * u[1] + 1;
    total[0] = sum(u[1]);
}

//! run lanes x=random => x=plain
kernel lanes(int x[64]) blocks (b < 1) threads (t < 64) { x[t] = lane_xor(x[t], 1) + block_sum(x[t]); }

//! run guarded at=[0,7,-1] => fails outside
kernel guarded(const int at[n], int x[2]) over (i < n) { x[at[i]] = 1; }
"""

RACE = """
//! run race
kernel race(int x[2]) blocks (b < 1) threads (t < 2) { x[t] = x[1 - t] + 1; }
"""


@unittest.skipUnless(DRIVERS, "Oclgrind is not installed")
class Oclgrind(InFolder):
    def log_of(self, cases):
        """Pins: Oclgrind exits with 0 after it has reported a race, so its log is what counts."""
        settings = {"OCL_ICD_VENDORS": str(DRIVERS[0]), "OCLGRIND_DATA_RACES": "1", "OCLGRIND_LOG": "log"}
        result = self.call(RUNNER, self.write("cases.gk", cases), GK_DEVICE="opencl", **settings)
        self.assertIn("Oclgrind", result.stdout)
        return (self.folder / "log").read_text()

    def test_schedules_and_guards_are_clean(self):
        self.assertEqual(self.log_of(CASES), "")

    def test_a_race_would_show(self):
        self.assertIn("data race", self.log_of(RACE))
