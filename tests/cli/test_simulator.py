"""The simulator finds the mistakes that its README says it does."""

import signal

from common import GKC
from simulated import OnSimulator

SWAP = "kernel k(int x[2]) blocks (b < 1) threads (t < 2) { int other = x[1 - t]; %s x[t] = other; }"


class Simulator(OnSimulator):
    def test_a_missing_barrier_changes_the_result(self):
        self.assertIn("[2, 1]", self.gkc("run", self.write("a.gk", SWAP % "barrier();"), "x=[1,2]"))
        self.assertNotIn("[2, 1]", self.gkc("run", self.write("a.gk", SWAP % ""), "x=[1,2]"))

    def test_an_access_past_a_buffer_ends_the_process(self):
        source = self.write("a.gk", "kernel k(int *x, int at) { x[at] = 1; }")
        self.call(GKC, "run", source, "x=[1,2]", "at=64", status=-signal.SIGSEGV, ASAN_OPTIONS="handle_segv=0")
