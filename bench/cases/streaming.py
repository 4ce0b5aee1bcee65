"""Single passes: maps, a reduction, and one that only computes."""

import math
from typing import Any

import numpy as np
from binding import Array, Call
from harness import Case, case, native_work, numba_work, on_gpu, random_array, sample, torch_work

try:
    from numba import prange
except ImportError:
    prange = range

LOOPS = "streaming.c"


def size(gpu: bool) -> int:
    return 1 << 28 if gpu else 1 << 26


@case
def saxpy(gpu: bool) -> Case:
    n = size(gpu)
    x, y, at = random_array(1, n, "f4"), random_array(2, n, "f4"), sample(n)

    def check(call: Call) -> None:
        np.testing.assert_allclose(call.read("y")[at], 0.5 * x[at] + y[at], rtol=1e-6)

    def loop(x: Array, y: Array) -> None:
        for i in prange(len(x)):
            y[i] += np.float32(0.5) * x[i]

    gpu_peers = {"torch.compile": lambda: torch_work(lambda x, y: 0.5 * x + y, x, y)}
    cpu_peers = {"OpenMP": lambda: native_work(LOOPS, "saxpy", 0.5, x, y, n), "Numba": lambda: numba_work(loop, x, y)}
    return Case("saxpy", {"a": 0.5, "x": x, "y": y}, check, gpu_peers if gpu else cpu_peers)


@case
def caesar(gpu: bool) -> Case:
    n = 4 * size(gpu)
    text, cipher = random_array(1, n, "u1", 0, 256), np.zeros(n, "u1")

    def check(call: Call) -> None:
        assert np.array_equal(call.read("cipher"), text + 3), "the cipher is wrong"

    def loop(text: Array, cipher: Array) -> None:
        for i in prange(len(text)):
            cipher[i] = text[i] + 3

    gpu_peers = {"torch.compile": lambda: torch_work(lambda text: text + 3, text)}
    cpu_peers = {
        "OpenMP": lambda: native_work(LOOPS, "caesar", text, cipher, n),
        "Numba": lambda: numba_work(loop, text, cipher),
    }
    return Case("caesar", {"text": text, "cipher": cipher}, check, gpu_peers if gpu else cpu_peers)


def prices(xp: Any, spot: Any, strike: Any, years: Any) -> tuple[Any, Any]:
    def cdf(d: Any) -> Any:
        k = 1 / (1 + 0.2316419 * xp.abs(d))
        series = 0.31938153 + k * (-0.356563782 + k * (1.781477937 + k * (-1.821255978 + k * 1.330274429)))
        tail = 0.39894228 * xp.exp(-0.5 * d * d) * k * series
        return xp.where(d > 0, 1 - tail, tail)

    spread, discounted = 0.3 * xp.sqrt(years), strike * xp.exp(-0.02 * years)
    d1 = (xp.log(spot / strike) + 0.065 * years) / spread
    a, b = cdf(d1), cdf(d1 - spread)
    return spot * a - discounted * b, discounted * (1 - b) - spot * (1 - a)


def prices_loop(spot: Array, strike: Array, years: Array, call: Array, put: Array) -> None:
    f = np.float32

    def cdf(d: Any) -> Any:
        k = f(1) / (f(1) + f(0.2316419) * abs(d))
        series = f(0.31938153) + k * (
            f(-0.356563782) + k * (f(1.781477937) + k * (f(-1.821255978) + k * f(1.33027443)))
        )
        tail = f(0.39894228) * math.exp(f(-0.5) * d * d) * k * series
        return f(1) - tail if d > 0 else tail

    for i in prange(len(spot)):
        spread, discounted = f(0.3) * math.sqrt(years[i]), strike[i] * math.exp(f(-0.02) * years[i])
        d1 = (math.log(spot[i] / strike[i]) + f(0.065) * years[i]) / spread
        a, b = cdf(d1), cdf(d1 - spread)
        call[i] = spot[i] * a - discounted * b
        put[i] = discounted * (f(1) - b) - spot[i] * (f(1) - a)


@case
def black_scholes(gpu: bool) -> Case:
    n = size(gpu) if gpu else 1 << 24
    spot, strike, years = (random_array(seed, n, "f4", 0.5, 1.5) for seed in range(3))
    calls, puts, at = np.zeros(n, "f4"), np.zeros(n, "f4"), sample(n)

    def check(call: Call) -> None:
        wanted = prices(np, *(a[at].astype("f8") for a in (spot, strike, years)))
        np.testing.assert_allclose([call.read("call")[at], call.read("put")[at]], wanted, atol=2e-6)

    def with_torch() -> Any:
        import torch

        return torch_work(lambda *arrays: prices(torch, *arrays), spot, strike, years)

    cpu_peers = {
        "OpenMP": lambda: native_work(LOOPS, "black_scholes", spot, strike, years, 0.02, 0.3, calls, puts, n),
        "Numba": lambda: numba_work(prices_loop, spot, strike, years, calls, puts),
    }
    return Case(
        "black_scholes",
        {"spot": spot, "strike": strike, "years": years, "rate": 0.02, "volatility": 0.3, "call": calls, "put": puts},
        check,
        {"torch.compile": with_torch} if gpu else cpu_peers,
    )


@case
def dot(gpu: bool) -> Case:
    n = size(gpu)
    x, y, result = random_array(1, n, "f4"), random_array(2, n, "f4"), np.zeros(1, "f4")

    def check(call: Call) -> None:
        np.testing.assert_allclose(call.read("result")[0], (x * y).sum(dtype="f8"), rtol=1e-5)

    def loop(x: Array, y: Array) -> Any:
        total = np.float32(0)
        for i in prange(len(x)):
            total += x[i] * y[i]
        return total

    gpu_peers = {
        "torch.compile": lambda: torch_work(lambda x, y: (x * y).sum(), x, y),
        "cuBLAS": lambda: torch_work(lambda x, y: x @ y, x, y, compiled=False),
    }
    cpu_peers = {"OpenMP": lambda: native_work(LOOPS, "dot", x, y, result, n), "Numba": lambda: numba_work(loop, x, y)}
    return Case("dot", {"x": x, "y": y, "result": result}, check, gpu_peers if gpu else cpu_peers)


def escape_loop(escape: Array, limit: int) -> None:
    f, (h, w) = np.float32, escape.shape
    for y in prange(h):
        for x in range(w):
            cr, ci, re, im, k = f(-2) + f(3) * f(x) / f(w), f(-1.5) + f(3) * f(y) / f(h), f(0), f(0), 0
            while k < limit and re * re + im * im < 4:
                re, im, k = re * re - im * im + cr, f(2) * re * im + ci, k + 1
            escape[y, x] = k


@case
def mandelbrot(gpu: bool) -> Case:
    side, limit = 8192 if gpu else 1024, 1000
    escape, at = np.zeros((side, side), "i4"), sample(side * side)

    def check(call: Call) -> None:
        c = (-2 + 3 * (at % side) / side) + 1j * (-1.5 + 3 * (at // side) / side)
        z, wanted = np.zeros_like(c), np.zeros(len(c), "i4")
        for _ in range(limit):
            inside = abs(z) < 2
            z, wanted = np.where(inside, z * z + c, z), wanted + inside
        # Near the set's edge, rounding decides.
        agreeing = np.mean(call.read("escape").ravel()[at] == wanted)
        assert agreeing > 0.99, f"only {agreeing:.1%} of the counts agree"

    gpu_peers = {"CUDA": lambda: native_work("streaming.cu", "mandelbrot", on_gpu(escape), side, limit)}
    cpu_peers = {
        "OpenMP": lambda: native_work(LOOPS, "mandelbrot", escape, side, limit),
        "Numba": lambda: numba_work(escape_loop, escape, limit),
    }
    return Case("mandelbrot", {"escape": escape, "limit": limit}, check, gpu_peers if gpu else cpu_peers)
