"""Scans, histograms, reductions by row and by column, and a solver's loop."""

from typing import Any

import numpy as np
from binding import Array, Call
from harness import Case, Work, case, native_work, numba_work, on_gpu, random_array, sample, torch_work

try:
    from numba import prange
except ImportError:
    prange = range

LOOPS, CUB = "fusion.c", "fusion.cu"


def size(gpu: bool) -> int:
    return 1 << 28 if gpu else 1 << 26


@case
def scan(gpu: bool) -> Case:
    n = size(gpu)
    x, y, at = random_array(1, n, "f4"), np.zeros(n, "f4"), sample(n)

    def check(call: Call) -> None:
        np.testing.assert_allclose(call.read("y")[at], x.cumsum(dtype="f8")[at], rtol=1e-5)

    gpu_peers = {"CUB": lambda: native_work(CUB, "scan", on_gpu(x), on_gpu(y), n)}
    cpu_peers = {"OpenMP": lambda: native_work(LOOPS, "scan", x, y, n)}
    return Case("scan", {"x": x, "y": y}, check, gpu_peers if gpu else cpu_peers)


@case
def map_scan(gpu: bool) -> Case:
    n = size(gpu)
    price, amount, total, at = random_array(1, n, "f4"), random_array(2, n, "f4"), np.zeros(n, "f4"), sample(n)

    def check(call: Call) -> None:
        np.testing.assert_allclose(call.read("total")[at], (price * amount).cumsum(dtype="f8")[at], rtol=1e-5)

    gpu_peers = {"CUB": lambda: native_work(CUB, "map_scan", on_gpu(price), on_gpu(amount), on_gpu(total), n)}
    cpu_peers = {"OpenMP": lambda: native_work(LOOPS, "map_scan", price, amount, total, n)}
    return Case("map_scan", {"price": price, "amount": amount, "total": total}, check, gpu_peers if gpu else cpu_peers)


def histogram_of(pixels: Array, gpu: bool) -> Case:
    bins = np.ones(256, "u4")

    def check(call: Call) -> None:
        pairs = sum(np.bincount(part, minlength=1 << 16) for part in np.split(pixels.view("u2"), 1024))
        by_byte = np.reshape(pairs, (256, 256))
        np.testing.assert_array_equal(call.read("bins"), by_byte.sum(0) + by_byte.sum(1))

    gpu_peers = {"CUB": lambda: native_work(CUB, "histogram", on_gpu(pixels), on_gpu(bins.view("i4")), len(pixels))}
    cpu_peers = {"OpenMP": lambda: native_work(LOOPS, "histogram", pixels, bins, len(pixels))}
    return Case("histogram", {"pixels": pixels, "bins": bins}, check, gpu_peers if gpu else cpu_peers)


@case
def histogram(gpu: bool) -> Case:
    return histogram_of(random_array(1, 4 * size(gpu), "u1", 0, 256), gpu)


@case
def histogram_constant(gpu: bool) -> Case:
    return histogram_of(np.full(4 * size(gpu), 7, "u1"), gpu)


def softmax_of(h: int, w: int, gpu: bool) -> Case:
    a, soft = random_array(1, (h, w), "f4", -4, 4), np.zeros((h, w), "f4")

    def check(call: Call) -> None:
        rows = np.unique(np.linspace(0, h - 1, 50).astype(int))
        powers = np.exp(a[rows].astype("f8"))
        np.testing.assert_allclose(call.read("soft")[rows], powers / powers.sum(1, keepdims=True), rtol=2e-5)

    gpu_peers = {"PyTorch": lambda: torch_work(lambda a: a.softmax(1), a, compiled=False)}
    cpu_peers = {"OpenMP": lambda: native_work(LOOPS, "softmax", a, soft, h, w)}
    return Case("softmax", {"a": a, "soft": soft}, check, gpu_peers if gpu else cpu_peers)


@case
def softmax(gpu: bool) -> Case:
    return softmax_of(size(gpu) // 4096, 4096, gpu)


@case
def softmax_wide(gpu: bool) -> Case:
    return softmax_of(3, 10**7, gpu)


@case
def softmax_tall(gpu: bool) -> Case:
    return softmax_of(10**7, 3, gpu)


def column_sums_of(h: int, w: int, gpu: bool) -> Case:
    a, sums = random_array(1, (h, w), "f4"), np.zeros(w, "f4")

    def check(call: Call) -> None:
        np.testing.assert_allclose(call.read("sums"), a.sum(0, dtype="f8"), rtol=1e-5)

    def loop(a: Array, sums: Array) -> None:
        for x in prange(a.shape[1]):
            sums[x] = a[:, x].sum()

    gpu_peers = {"PyTorch": lambda: torch_work(lambda a: a.sum(0), a, compiled=False)}
    # OpenMP keeps each thread's copy of the sums on its stack.
    cpu_peers = (
        {"OpenMP": lambda: native_work(LOOPS, "column_sums", a, sums, h, w)}
        if w < 1 << 16
        else {"Numba": lambda: numba_work(loop, a, sums)}
    )
    return Case("column_sums", {"a": a, "sums": sums}, check, gpu_peers if gpu else cpu_peers)


@case
def column_sums(gpu: bool) -> Case:
    side = 16384 if gpu else 8192
    return column_sums_of(side, side, gpu)


@case
def column_sums_wide(gpu: bool) -> Case:
    return column_sums_of(3, 10**7, gpu)


@case
def column_sums_tall(gpu: bool) -> Case:
    return column_sums_of(10**7, 3, gpu)


def five_point_matrix(side: int) -> tuple[Array, Array, Array]:
    """A grid's Laplacian plus 0.05 on the diagonal, as starts, columns and values."""
    y, x = np.divmod(np.arange(side * side, dtype="i4"), side)
    present = np.stack([y > 0, x > 0, x >= 0, x < side - 1, y < side - 1], 1)
    columns = (y * side + x)[:, None] + np.array([-side, -1, 0, 1, side], "i4")
    values = np.broadcast_to(np.array([-1, -1, 4.05, -1, -1], "f4"), present.shape)
    return np.r_[0, present.sum(1).cumsum()].astype("i4"), columns[present], values[present]


@case
def conjugate_gradients(gpu: bool) -> Case:
    side, limit = 2048 if gpu else 1024, 80
    start, column, value = five_point_matrix(side)
    b = random_array(1, side * side, "f4", -1, 1)

    def check(call: Call) -> None:
        product = np.add.reduceat(value * call.read("x").astype("f8")[column], start[:-1])
        np.testing.assert_allclose(product, b, atol=1e-3)

    def with_openmp() -> Work:
        return native_work(LOOPS, "solve", start, column, value, b, np.zeros((4, len(b)), "f4"), len(b), limit)

    def with_torch() -> Work:
        import torch

        matrix, wanted = torch.sparse_csr_tensor(on_gpu(start), on_gpu(column), on_gpu(value)), on_gpu(b)

        def solve() -> Any:
            x, r, p = torch.zeros_like(wanted), wanted.clone(), wanted.clone()
            rr = r @ r
            for _ in range(limit):
                if not rr > 0:
                    break
                q = matrix @ p
                alpha, before = rr / (p @ q), rr
                x.addcmul_(alpha, p)
                r.addcmul_(alpha, q, value=-1)
                rr = r @ r
                p = torch.addcmul(r, rr / before, p)
            return x

        return solve

    return Case(
        "conjugate_gradients",
        {"start": start, "column": column, "value": value, "b": b, "x": b, "limit": limit, "tolerance": 0.0},
        check,
        {"PyTorch": with_torch} if gpu else {"OpenMP": with_openmp},
    )
