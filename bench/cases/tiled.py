"""Work that goes in tiles: a window, a transpose, a sort and a matrix product."""

from typing import Any

import numpy as np
from binding import Array, Call
from harness import Case, case, native_work, numba_work, on_gpu, random_array, sample, torch_work

try:
    from numba import prange
except ImportError:
    prange = range


@case
def moving_average(gpu: bool) -> Case:
    n = 1 << 28 if gpu else 1 << 26
    x, mean, at = random_array(1, n, "f4"), np.zeros(n - 63, "f4"), sample(n - 63)

    def check(call: Call) -> None:
        wanted = np.lib.stride_tricks.sliding_window_view(x, 64)[at].mean(1, dtype="f8")
        np.testing.assert_allclose(call.read("mean")[at], wanted, rtol=1e-5)

    def loop(x: Array, mean: Array) -> None:
        for i in prange(len(mean)):
            total = np.float32(0)
            for j in range(64):
                total += x[i + j]
            mean[i] = total / np.float32(64)

    gpu_peers = {"CUDA": lambda: native_work("tiled.cu", "moving_average", on_gpu(x), on_gpu(mean), len(mean))}
    cpu_peers = {
        "OpenMP": lambda: native_work("tiled.c", "moving_average", x, mean, len(mean)),
        "Numba": lambda: numba_work(loop, x, mean),
    }
    return Case("moving_average", {"x": x, "mean": mean}, check, gpu_peers if gpu else cpu_peers)


def transpose_of(h: int, w: int, gpu: bool) -> Case:
    a, b, at = random_array(1, (h, w), "f4"), np.zeros((w, h), "f4"), sample(h * w)

    def check(call: Call) -> None:
        assert np.array_equal(call.read("b").ravel()[at], a[at % h, at // h]), "the transpose is wrong"

    def loop(a: Array, b: Array) -> None:
        for x in prange(len(b)):
            for y in range(len(a)):
                b[x, y] = a[y, x]

    gpu_peers = {"torch.compile": lambda: torch_work(lambda a: a.T.contiguous(), a)}
    cpu_peers = {
        "OpenMP": lambda: native_work("tiled.c", "transpose", a, b, h, w),
        "Numba": lambda: numba_work(loop, a, b),
    }
    return Case("transpose", {"a": a, "b": b}, check, gpu_peers if gpu else cpu_peers)


@case
def transpose(gpu: bool) -> Case:
    return transpose_of(16384, 16384, gpu) if gpu else transpose_of(8192, 8192, gpu)


@case
def transpose_odd(gpu: bool) -> Case:
    return transpose_of(16381, 16387, gpu) if gpu else transpose_of(8189, 8195, gpu)


@case
def sort(gpu: bool) -> Case:
    n = 1 << 28 if gpu else 1 << 24
    keys, result = np.random.default_rng(1).integers(0, 1 << 32, n, "u4"), np.zeros(n, "u4")

    def check(call: Call) -> None:
        got = call.read("sorted")
        assert np.all(got[:-1] <= got[1:]), "the keys are out of order"
        assert got.sum() == keys.sum() and (got * got).sum() == (keys * keys).sum(), "the keys have changed"

    def with_cub() -> Any:
        return native_work("tiled.cu", "sort_copy", *(on_gpu(array.view("i4")) for array in (keys, result, result)), n)

    peers = {"CUB": with_cub} if gpu else {"NumPy": lambda: lambda: np.sort(keys)}
    return Case("sort_copy", {"keys": keys, "sorted": result}, check, peers)


@case
def matmul(gpu: bool) -> Case:
    side = 8192 if gpu else 2048
    a, b = (random_array(seed, (side, side), "f4") for seed in (1, 2))
    c, rows = np.zeros((side, side), "f4"), np.r_[0:side:509, side - 1]

    def check(call: Call) -> None:
        np.testing.assert_allclose(call.read("c")[rows], a[rows].astype("f8") @ b, rtol=1e-4)

    def with_cublas() -> Any:
        import torch

        torch.backends.cuda.matmul.allow_tf32 = False
        return torch_work(torch.matmul, a, b, compiled=False)

    peers = {"cuBLAS": with_cublas} if gpu else {"NumPy": lambda: lambda: np.matmul(a, b, out=c)}
    return Case("matmul", {"a": a, "b": b, "c": c}, check, peers)
