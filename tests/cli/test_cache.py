"""Whatever happens to the kernel cache, the result is right."""

import os
import shutil
import stat
from concurrent.futures import ThreadPoolExecutor

from common import HAAR, InFolder
from simulated import OnSimulator


class NoHome(InFolder):
    def test_the_real_driver_works(self):
        """Pins: PoCL offers no device if it cannot make its own cache folder."""
        unset = dict.fromkeys(("GK_CACHE_DIR", "XDG_CACHE_HOME", "POCL_CACHE_DIR"), "")
        output = self.gkc("run", HAAR, "in=[9,7]", HOME="/dev/null/none", TMPDIR=str(self.folder), **unset)
        self.assertEqual(output, "int out[2] = [8, 1]\n")


class Cache(OnSimulator):
    def setUp(self):
        super().setUp()
        self.source = self.write("a.gk", "const int N = 1; kernel k(int x[1]) { x[0] = N; }")

    def check(self, number=1, **settings):
        self.assertEqual(self.gkc("run", self.source, f"-DN={number}", **settings), f"int x[1] = [{number}]\n")

    def entries(self):
        return sorted(self.cache.iterdir())

    def is_rebuilt(self, entry, **settings):
        before = entry.lstat().st_ino
        self.check(**settings)
        return entry.lstat().st_ino != before

    def test_many_processes_at_once(self):
        with ThreadPoolExecutor(12) as pool:
            list(pool.map(self.check, [1, 2, 3] * 4))
        self.assertEqual([entry.suffix for entry in self.entries()], [".gkbin"] * 3)

    def test_swapped_entries_are_built_again(self):
        self.check(1)
        (first,) = self.entries()
        self.check(2)
        (second,) = set(self.entries()) - {first}
        one, two = first.read_bytes(), second.read_bytes()
        # Whole files; then each one's key and checksum before the other's binary.
        for swapped in ((two, one), (one[:32] + two[32:], two[:32] + one[32:])):
            first.write_bytes(swapped[0])
            second.write_bytes(swapped[1])
            self.assertTrue(self.is_rebuilt(first))
            self.check(2)

    def test_what_a_killed_writer_leaves_is_not_read(self):
        self.check()
        (entry,) = self.entries()
        os.truncate(entry, 100)
        entry.rename(f"{entry}.a1B2c3")
        self.check()
        self.assertFalse(self.is_rebuilt(entry))

    def test_only_a_plain_private_file_is_an_entry(self):
        self.check()
        (entry,) = self.entries()
        self.assertEqual([stat.S_IMODE(path.stat().st_mode) for path in (self.cache, entry)], [0o700, 0o600])
        entry.chmod(0o660)
        self.assertTrue(self.is_rebuilt(entry))
        entry.symlink_to(entry.rename(self.folder / "elsewhere"))
        self.assertTrue(self.is_rebuilt(entry))
        for make in (os.mkfifo, os.mkdir):
            entry.unlink()
            make(entry)
            self.check()
        self.assertEqual(self.entries(), [entry])

    def test_a_folder_that_all_can_write_to_is_not_used(self):
        self.cache.mkdir()
        self.cache.chmod(0o777)
        self.check()
        self.assertEqual(self.entries(), [])

    def test_homes(self):
        home = self.folder / "home"
        home.mkdir(0o500)
        for missing in ("", "/dev/null/none", str(home), "x" * 5000):
            self.check(GK_CACHE_DIR="", XDG_CACHE_HOME="", HOME=missing)
        home.chmod(0o700)
        shutil.rmtree(home)
        # The XDG specification has a relative path ignored.
        self.check(GK_CACHE_DIR="", XDG_CACHE_HOME="relative", HOME=str(home))
        self.assertEqual(len(list(home.glob(".cache/gk/*.gkbin"))), 1)

    def test_another_device_or_driver_has_its_own_entry(self):
        for count, settings in enumerate(({}, {"GK_SIMULATOR_NAME": "other"}, {"GK_SIMULATOR_DRIVER": "2"}), 1):
            self.check(**settings)
            self.assertEqual(len(self.entries()), count)

    def test_a_large_entry_makes_room(self):
        self.cache.mkdir(0o700)
        old, notes = self.write("cache/old.gkbin", ""), self.write("cache/notes", "mine")
        os.truncate(old, 256 << 20)
        os.utime(old, (1, 1))
        tables = "".join(f"const long t{i}[8192] = {{{i + 1}}};" for i in range(20))
        total = "+".join(f"t{i}[x[0]]" for i in range(20))
        self.assertIn(
            "[210]", self.gkc("run", self.write("b.gk", f"{tables} kernel k(long x[1]) {{ x[0] = {total}; }}"))
        )
        self.assertEqual((old.exists(), notes.exists(), len(self.entries())), (False, True, 2))
