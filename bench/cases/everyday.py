"""Programs as users write them, each at about 10^3, 10^6 and 10^9 units of work (10^8 on a CPU), in odd sizes.

A unit is a term of a reduction, or a byte of the input where there is little arithmetic.
"""

import functools
import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from binding import Array, Value
from harness import CASES, Case, Results, Work, checked_peer, random_array, sample, torch_work


@dataclass
class Program:
    arguments: dict[str, Value]
    sizes: list[int]  # which the native peers take after the arguments
    check: Callable[[Results], None]
    formula: Callable[..., Any]  # in PyTorch, of `inputs`
    inputs: list[Array]
    libraries: dict[str, Callable[[], Work]] = field(default_factory=dict)
    cuda_peer: str = "CUDA"


def at_three_sizes(make: Callable[[int], Program]) -> None:
    name = make.__name__

    def make_case(units: int, gpu: bool) -> Case:
        p = make(units if gpu else min(units, 10**8))
        plain = checked_peer("everyday.cu" if gpu else "everyday.c", name, p.arguments, p.sizes, p.check)
        gpu_peers = {p.cuda_peer: plain, **p.libraries, "torch.compile": lambda: torch_work(p.formula, *p.inputs)}
        return Case(name, p.arguments, p.check, gpu_peers if gpu else {"OpenMP": plain})

    for suffix, units in (("_1e3", 10**3), ("_1e6", 10**6), ("", 10**9)):
        CASES[name + suffix] = functools.partial(make_case, units)


def image_sides(pixels: int) -> tuple[int, int]:
    side = math.isqrt(pixels) | 1
    return side - 2, side + 2


def few(count: int) -> Array:
    return np.unique(np.linspace(0, count - 1, 40).astype(int))


def around(image: Array, y: Array, x: Array, reach: int) -> Array:
    """The square of pixels around each point, with clamped edges."""
    offsets = np.arange(-reach, reach + 1)
    rows, columns = ((at[:, None] + offsets).clip(0, n - 1) for at, n in zip((y, x), image.shape, strict=False))
    return np.asarray(image[rows[:, :, None], columns[:, None, :]], "f8")


def padded(image: Any, reach: int) -> Any:
    import torch

    return torch.nn.functional.pad(image[None], [reach] * 4, mode="replicate")[0]


@at_three_sizes
def nbody(units: int) -> Program:
    n = math.isqrt(units) | 1
    bodies = random_array(1, (n, 4), "f4")

    def pulls(on: Any, bodies: Any) -> Any:
        d = bodies[None, :, :3] - on[:, None, :3]
        inverse = ((d * d).sum(2) + 0.01) ** -0.5
        return ((bodies[None, :, 3] * inverse * inverse * inverse)[:, :, None] * d).sum(1)

    def check(results: Results) -> None:
        wanted = pulls(bodies[few(n)].astype("f8"), bodies)
        np.testing.assert_allclose(results.read("acceleration")[few(n)], wanted, atol=2e-5 * n)

    arguments: dict[str, Value] = {"bodies": bodies, "acceleration": np.zeros((n, 3), "f4")}
    return Program(arguments, [n], check, lambda b: pulls(b, b), [bodies])


@at_three_sizes
def kmeans(units: int) -> Program:
    d, k = (20, 25) if units > 1000 else (3, 5)
    n = units // (d * k) | 1
    points, centres = random_array(1, (n, d), "f4"), random_array(2, (k, d), "f4")

    def distances(points: Any, centres: Any) -> Any:
        return ((points[:, None] - centres[None]) ** 2).sum(2)

    def check(results: Results) -> None:
        label, apart = results.read("label"), distances(points[sample(n)], centres)
        np.testing.assert_allclose(apart[np.arange(len(apart)), label[sample(n)]], apart.min(1), rtol=1e-5)
        totals = np.stack([np.bincount(label, points[:, j], k) for j in range(d)], 1)
        wanted = totals / np.bincount(label, minlength=k).clip(1)[:, None]
        np.testing.assert_allclose(results.read("moved"), wanted, rtol=1e-3)

    def formula(points: Any, centres: Any) -> Any:
        label = distances(points, centres).argmin(1)
        members = points.new_zeros(k).index_add(0, label, points.new_ones(n))
        return label, centres.new_zeros(k, d).index_add(0, label, points) / members.clamp(1)[:, None]

    arguments: dict[str, Value] = {"points": points, "centres": centres, "label": np.zeros(n, "i4"), "moved": centres}
    return Program(arguments, [n, d, k], check, formula, [points, centres])


@at_three_sizes
def blur(units: int) -> Program:
    h, w = image_sides(units // 4)
    image, taps, at = random_array(1, (h, w), "f4"), random_array(2, 9, "f4"), sample(h * w)

    def check(results: Results) -> None:
        wanted = around(image, at // w, at % w, 4) @ taps @ taps
        np.testing.assert_allclose(results.read("blurred").ravel()[at], wanted, rtol=1e-5)

    def formula(image: Any, taps: Any) -> Any:
        wide = padded(image, 4)
        across: Any = sum(taps[k] * wide[:, k : k + w] for k in range(9))
        return sum(taps[k] * across[k : k + h] for k in range(9))

    arguments: dict[str, Value] = {"image": image, "taps": taps, "blurred": np.zeros_like(image)}
    return Program(arguments, [h, w], check, formula, [image, taps])


@at_three_sizes
def sobel(units: int) -> Program:
    h, w = image_sides(units // 3)
    image, at = random_array(1, (h, w, 3), "u1", 0, 128), sample(h * w)

    def luma(p: Any) -> Any:
        return 0.299 * p[..., 0] + 0.587 * p[..., 1] + 0.114 * p[..., 2]

    def strength(near: Callable[[int, int], Any]) -> Any:
        gx = near(0, 2) + 2 * near(1, 2) + near(2, 2) - near(0, 0) - 2 * near(1, 0) - near(2, 0)
        gy = near(2, 0) + 2 * near(2, 1) + near(2, 2) - near(0, 0) - 2 * near(0, 1) - near(0, 2)
        return ((gx * gx + gy * gy) ** 0.5).clip(0, 255)

    def check(results: Results) -> None:
        grey = luma(around(image, at // w, at % w, 1))
        wanted = strength(lambda j, k: grey[:, j, k])
        np.testing.assert_allclose(results.read("edges").ravel()[at], wanted - 0.5, atol=0.501)

    def formula(image: Any) -> Any:
        grey = padded(luma(image), 1)
        return strength(lambda j, k: grey[j : j + h, k : k + w]).byte()

    return Program({"image": image, "edges": np.zeros((h, w), "u1")}, [h, w], check, formula, [image])


@at_three_sizes
def layer_norm(units: int) -> Program:
    w = 1001 if units > 1000 else 51
    h = units // (4 * w) | 1
    a, gain, bias = random_array(1, (h, w), "f4"), random_array(2, w, "f4"), random_array(3, w, "f4")

    def check(results: Results) -> None:
        rows = a[few(h)].astype("f8")
        wanted = (rows - rows.mean(1, keepdims=True)) / np.sqrt(rows.var(1, keepdims=True) + 1e-5) * gain + bias
        np.testing.assert_allclose(results.read("normal")[few(h)], wanted, atol=1e-5)

    def formula(a: Any, gain: Any, bias: Any) -> Any:
        import torch

        return torch.nn.functional.layer_norm(a, (w,), gain, bias)

    arguments: dict[str, Value] = {"a": a, "gain": gain, "bias": bias, "normal": np.zeros_like(a)}
    return Program(arguments, [h, w], check, formula, [a, gain, bias])


@at_three_sizes
def small_products(units: int) -> Program:
    n = 15 if units > 1000 else 5
    count = units // n**3 | 1
    a, b = (random_array(seed, (count, n, n), "f4") for seed in (1, 2))

    def check(results: Results) -> None:
        np.testing.assert_allclose(results.read("c")[few(count)], a[few(count)] @ b[few(count)], rtol=1e-5)

    def formula(a: Any, b: Any) -> Any:
        return (a[:, :, :, None] * b[:, None]).sum(2)

    cublas = {"cuBLAS": lambda: torch_work(lambda a, b: a @ b, a, b, compiled=False)}
    return Program({"a": a, "b": b, "c": np.zeros_like(a)}, [count, n], check, formula, [a, b], cublas)


@at_three_sizes
def matvec(units: int) -> Program:
    m, n = image_sides(units // 4)
    a, x = random_array(1, (m, n), "f4"), random_array(2, n, "f4")

    def check(results: Results) -> None:
        np.testing.assert_allclose(results.read("y")[few(m)], a[few(m)].astype("f8") @ x, rtol=1e-5)

    cublas = {"cuBLAS": lambda: torch_work(lambda a, x: a @ x, a, x, compiled=False)}
    return Program({"a": a, "x": x, "y": np.zeros(m, "f4")}, [m, n], check, lambda a, x: (a * x).sum(1), [a, x], cublas)


@at_three_sizes
def max_pool(units: int) -> Program:
    h, w = image_sides(min(units // 4, 113 * 113))
    planes = units // (4 * h * w) | 1
    a = random_array(1, (planes, h, w), "f4")

    def check(results: Results) -> None:
        wanted = a[few(planes), : h - 1, : w - 1].reshape(-1, h // 2, 2, w // 2, 2).max((2, 4))
        np.testing.assert_array_equal(results.read("pooled")[few(planes)], wanted)

    def formula(a: Any) -> Any:
        import torch

        return torch.nn.functional.max_pool2d(a, 2)

    return Program({"a": a, "pooled": np.zeros((planes, h // 2, w // 2), "f4")}, [planes, h, w], check, formula, [a])


@at_three_sizes
def particles(units: int) -> Program:
    n, dt = units // 24 | 1, 0.01
    position, velocity = random_array(1, (n, 3), "f4"), random_array(2, (n, 3), "f4", -5, 5)
    gravity = np.array([0, -9.8, 0], "f4")

    def step(p: Any, v: Any, gravity: Any) -> Any:
        v = v + dt * (gravity - 0.1 * (v * v).sum(1)[:, None] ** 0.5 * v)
        p = p + dt * v
        sign = 1 - 2 * ((p < 0) & (gravity < 0))
        return p * sign, v * sign

    def check(results: Results) -> None:
        p, v = step(position[sample(n)], velocity[sample(n)], gravity)
        np.testing.assert_allclose(results.read("position")[sample(n)], p, atol=1e-5)
        np.testing.assert_allclose(results.read("velocity")[sample(n)], v, atol=1e-5)

    arguments: dict[str, Value] = {"position": position, "velocity": velocity, "dt": dt}
    return Program(arguments, [n], check, step, [position, velocity, gravity])


@at_three_sizes
def standardise(units: int) -> Program:
    d = 101 if units > 1000 else 7
    n = units // (4 * d) | 1
    table = random_array(1, (n, d), "f4")

    def check(results: Results) -> None:
        columns = table[:, :: d - 1].astype("f8")
        wanted = (columns[few(n)] - columns.mean(0)) / columns.std(0)
        np.testing.assert_allclose(results.read("scores")[few(n), :: d - 1], wanted, atol=1e-3)

    def formula(table: Any) -> Any:
        return (table - table.mean(0)) / table.std(0, correction=0)

    return Program({"table": table, "scores": np.zeros_like(table)}, [n, d], check, formula, [table])


@at_three_sizes
def compact(units: int) -> Program:
    n = units // 4 | 1
    x = random_array(1, n, "f4")

    def check(results: Results) -> None:
        kept, head, tail = results.read("kept")[: results.read("count")[0]], x[: 10**7], x[-(10**7) :]
        head, tail = head[head > 0.75], tail[tail > 0.75]
        assert len(kept) == np.count_nonzero(x > 0.75), "the count is wrong"
        assert np.array_equal(kept[: len(head)], head) and np.array_equal(kept[-len(tail) :], tail), "wrong values"

    arguments: dict[str, Value] = {"x": x, "threshold": 0.75, "kept": np.zeros_like(x), "count": np.zeros(1, "i4")}
    return Program(arguments, [n], check, lambda x: x[x > 0.75], [x], cuda_peer="CUB")


@at_three_sizes
def rotate(units: int) -> Program:
    (h, w), angle = image_sides(units // 4), 0.3
    image, at, c, s = random_array(1, (h, w), "f4"), sample(h * w), math.cos(angle), math.sin(angle)

    def turn(image: Any, y: Any, x: Any, whole: Callable[[Any], Any]) -> Any:
        u, v = c * (x - w / 2) - s * (y - h / 2) + w / 2, s * (x - w / 2) + c * (y - h / 2) + h / 2
        left, top = whole(u), whole(v)

        def weighted(j: Any, k: Any) -> Any:
            inside = (j >= 0) & (j < h) & (k >= 0) & (k < w)
            return image[j.clip(0, h - 1), k.clip(0, w - 1)] * inside * (1 - abs(v - j)) * (1 - abs(u - k))

        return weighted(top, left) + weighted(top, left + 1) + weighted(top + 1, left) + weighted(top + 1, left + 1)

    def check(results: Results) -> None:
        wanted = turn(image, at // w, at % w, lambda u: np.floor(u).astype(int))
        np.testing.assert_allclose(results.read("turned").ravel()[at], wanted, atol=4e-7 * w)

    def formula(image: Any, y: Any, x: Any) -> Any:
        return turn(image, y[:, None], x[None], lambda u: u.floor().int())

    arguments: dict[str, Value] = {"image": image, "angle": angle, "turned": np.zeros_like(image)}
    return Program(arguments, [h, w], check, formula, [image, np.arange(h, dtype="f4"), np.arange(w, dtype="f4")])
