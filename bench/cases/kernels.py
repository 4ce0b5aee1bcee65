"""Explicit kernels without guards, beside the same kernels in CUDA."""

from collections.abc import Callable

import numpy as np
from binding import Value
from harness import Case, Results, case, checked_peer, random_array, sample


def kernel_case(
    name: str, arguments: dict[str, Value], sizes: list[int], check: Callable[[Results], None], gpu: bool
) -> Case:
    peers = {"CUDA": checked_peer("kernels.cu", name, arguments, sizes, check)} if gpu else {}
    return Case(name, arguments, check, peers, ["--unchecked"])


@case
def kernel_haar(gpu: bool) -> Case:
    n = 250_000_002 if gpu else 1_000_002
    values, at = random_array(1, n, "i4", -1000, 1000), sample(n // 2)

    def check(results: Results) -> None:
        a, b = values[2 * at], values[2 * at + 1]
        np.testing.assert_array_equal(results.read("out").reshape(2, -1)[:, at], np.trunc([(a + b) / 2, (a - b) / 2]))

    return kernel_case("kernel_haar", {"in": values, "out": np.zeros(n, "i4")}, [n], check, gpu)


@case
def kernel_block_sums(gpu: bool) -> Case:
    n = 250_000_001 if gpu else 1_000_001
    x, starts = random_array(1, n, "f4"), np.arange(0, n, 256)

    def check(results: Results) -> None:
        np.testing.assert_allclose(results.read("sums"), np.add.reduceat(x, starts), rtol=1e-5)

    return kernel_case("kernel_block_sums", {"x": x, "sums": np.zeros(len(starts), "f4")}, [n], check, gpu)


@case
def kernel_transpose(gpu: bool) -> Case:
    h, w = (16381, 16387) if gpu else (1021, 1027)
    a, at = random_array(1, (h, w), "f4"), sample(h * w)

    def check(results: Results) -> None:
        np.testing.assert_array_equal(results.read("b").ravel()[at], a[at % h, at // h])

    return kernel_case("kernel_transpose", {"a": a, "b": np.zeros((w, h), "f4")}, [h, w], check, gpu)


@case
def kernel_matmul(gpu: bool) -> Case:
    n = 2047 if gpu else 255
    a, b = (random_array(seed, (n, n), "f4") for seed in (1, 2))

    def check(results: Results) -> None:
        np.testing.assert_allclose(results.read("c")[::127], a[::127].astype("f8") @ b, rtol=1e-4)

    return kernel_case("kernel_matmul", {"a": a, "b": b, "c": np.zeros((n, n), "f4")}, [n], check, gpu)
