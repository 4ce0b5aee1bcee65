#!/usr/bin/env python3
"""Times a whole gkc process on each workload, beside NVRTC's time for what it wrote. It needs no GPU.

Usage: against_nvrtc.py GKC [LIBNVRTC]. Both times are the processor's, and the least of several runs.
"""

import ctypes
import os
import resource
import subprocess
import sys
import time
from pathlib import Path

WORKLOADS = Path(__file__).resolve().parent.parent / "workloads"


def children_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def gkc_seconds(command: list[str]) -> float:
    start = children_seconds()
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    return children_seconds() - start


def nvrtc_seconds(nvrtc: ctypes.CDLL, source: bytes) -> float:
    program = ctypes.c_void_p()
    options = (ctypes.c_char_p * 3)(b"-arch=sm_90", b"-minimal", b"--no-cache")
    start = time.process_time()
    nvrtc.nvrtcCreateProgram(ctypes.byref(program), source, b"kernel.cu", 0, None, None)
    status = nvrtc.nvrtcCompileProgram(program, len(options), options)
    seconds = time.process_time() - start
    nvrtc.nvrtcDestroyProgram(ctypes.byref(program))
    if status:
        raise RuntimeError(f"NVRTC failed with status {status}")
    return seconds


def main() -> int:
    if len(sys.argv) not in (2, 3):
        print(__doc__, file=sys.stderr)
        return 2
    nvrtc = ctypes.CDLL(sys.argv[2] if len(sys.argv) > 2 else "libnvrtc.so")
    status = 0
    print(f"{'workload':16} {'gkc ms':>8} {'NVRTC ms':>9} {'share':>6}")
    for path in sorted(WORKLOADS.glob("*.gk")):
        command = [sys.argv[1], str(path), "--target", "cuda"]
        traced = subprocess.run(command, capture_output=True, env={**os.environ, "LD_DEBUG": "files"}, check=False)
        loads_driver = any(name in traced.stderr for name in (b"libcuda", b"libnvrtc", b"libOpenCL"))
        if traced.returncode or loads_driver:
            print(f"{path.stem:16} FAILED: gkc {'loaded a driver' if loads_driver else 'refused it'}")
            status = 1
            continue
        ours = min(gkc_seconds(command) for _ in range(5))
        theirs = min(nvrtc_seconds(nvrtc, traced.stdout) for _ in range(2))
        print(f"{path.stem:16} {1e3 * ours:8.1f} {1e3 * theirs:9.0f} {ours / theirs:6.1%}", flush=True)
    return status


if __name__ == "__main__":
    sys.exit(main())
