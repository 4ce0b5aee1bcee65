"""How gkc treats a CUDA driver, against a stand-in that builds nothing and says what it was asked to load."""

import re
import shutil
import unittest

from common import GKC, ROOT, InFolder

STAND_IN = r"""
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char *limit = "kept";
int setrlimit(void) { limit = "changed"; return 0; } /* seen when this library is preloaded */
int setrlimit64(void) { return setrlimit(); }
int cuInit(void) { return atoi(getenv("INIT_RESULT")); }
int cuGetErrorString(int result, const char **text) { *text = "a stand-in"; return 0; }
int cuDeviceGetCount(int *count) { *count = 1; return 0; }
int cuGetExportTable(void) { return 1; } /* NVRTC asks for it, to reach the cache of the driver */
int cuDeviceTotalMem_v2(size_t *bytes) { *bytes = 1 << 30; return 0; }
int cuMemAlloc_v2(size_t *address) { *address = 4096; return 0; }
int cuDeviceGetAttribute(int *value, int which) {
    *value = which == 75 ? atoi(getenv("MAJOR")) : which == 76 ? 0 : 1024; /* the compute capability */
    return 0;
}
int cuModuleLoadData(void *module, const char *image) {
    fprintf(stderr, "loads %s, stack limit %s\n",
            !memcmp(image, "\177ELF", 4) ? "a cubin" : strstr(image, ".target") ? "PTX" : "nonsense", limit);
    *(void **)module = module;
    return !getenv("ACCEPTS");
}
int cuFuncGetAttribute(int *value, int which) { *value = which == 0 ? 1024 : 0; return 0; } /* its most threads */
"""
RUN = ("run", "one.gk", "x=[0]")


@unittest.skipUnless(shutil.which("nvcc"), "the CUDA Toolkit is not installed")
class CudaDriver(InFolder):
    def setUp(self):
        super().setUp()
        # Every other function succeeds and does nothing, under both names that cuda.h may give it.
        names = re.findall(r"X\((cu\w+)\)", (ROOT / "runtime/cuda/state.h").read_text())
        rest = [name + end for name in names for end in ("", "_v2") if f" {name}{end}(" not in STAND_IN]
        self.write("driver.c", STAND_IN + "".join(f"int {name}(void) {{ return 0; }}\n" for name in rest))
        self.call("cc", "-shared", "-fPIC", "driver.c", "-o", "libcuda.so.1")
        self.write("one.gk", "kernel one(int x[1]) { x[0] = 1; }")
        self.driver = {"LD_LIBRARY_PATH": str(self.folder), "INIT_RESULT": "0", "MAJOR": "9", "GK_DEVICE": "cuda"}
        if "without the CUDA Toolkit" in self.call(GKC, *RUN, status=1, **self.driver).stderr:
            self.skipTest("this build has no CUDA driver")

    def test_a_stub_is_not_available(self):
        # Pins: the toolkit's stub library answers cuInit with 34.
        stub = self.driver | {"INIT_RESULT": "34"}
        self.assertIn("cuda:0", self.gkc("devices", **self.driver))
        self.assertNotIn("cuda:0", self.gkc("devices", **stub))
        self.assertIn("[1]", self.gkc(*RUN, **stub | {"GK_DEVICE": ""}))
        self.refused("CUDA could not start", *RUN, **stub)

    def test_a_known_gpu_gets_a_cubin_and_a_newer_one_ptx(self):
        # Pins: a driver may refuse newer PTX, and NVRTC raises the process's stack limit unless told not to.
        watched = self.driver | {"LD_PRELOAD": "libcuda.so.1", "ASAN_OPTIONS": "verify_asan_link_order=0"}
        self.refused("loads a cubin, stack limit kept", *RUN, **watched)
        self.refused("loads PTX, stack limit kept", *RUN, **watched | {"MAJOR": "99"})

    def test_a_cached_kernel_needs_no_nvrtc(self):
        traced = self.driver | {"ACCEPTS": "1", "LD_DEBUG": "files", "GK_CACHE_DIR": str(self.folder / "own cache")}
        self.assertIn("libnvrtc", self.call(GKC, *RUN, **traced).stderr)
        again = self.call(GKC, *RUN, **traced).stderr
        self.assertIn("loads a cubin", again)
        self.assertNotIn("libnvrtc", again)
