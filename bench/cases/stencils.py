"""Iterated stencils. Each rule is written once for NumPy, which checks it, and for PyTorch, which is timed."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from binding import Array, Call
from harness import Case, Work, case, native_work, numba_work, on_gpu, random_array

try:
    from numba import prange
except ImportError:
    prange = range

Step = Callable[..., tuple[Any, ...]]
CHECKED = 96  # the side of the corner that is checked


def around(xp: Any, u: Any) -> Any:
    return functools.reduce(xp.add, (xp.roll(u, shift, axis) for axis in range(u.ndim) for shift in (1, -1)))


def heat_step(xp: Any, u: Any) -> tuple[Any, ...]:
    return (u + 0.1 * (around(xp, u) - 2 * u.ndim * u),)


def gray_scott_step(xp: Any, u: Any, v: Any) -> tuple[Any, ...]:
    reaction = u * v * v
    return (
        u + 0.16 * (around(xp, u) - 4 * u) - reaction + 0.04 * (1 - u),
        v + 0.08 * (around(xp, v) - 4 * v) + reaction - (0.04 + 0.06) * v,
    )


def wave_step(xp: Any, u: Any, before: Any, c: Any, inner: Any) -> tuple[Any, ...]:
    return xp.where(inner, 2 * u - before + c * (around(xp, u) - 4 * u), u), u, c, inner


def repeat(step: Step, steps: int, *fields: Any) -> tuple[Any, ...]:
    for _ in range(steps):
        fields = step(*fields)
    return fields


def torch_steps(step: Step, steps: int, *fields: Array) -> Work:
    import torch

    return functools.partial(
        repeat, torch.compile(functools.partial(step, torch), dynamic=False), steps, *map(on_gpu, fields)
    )


def numba_steps(loop: Callable[..., None], steps: int, *fields: Array) -> Work:
    """`loop` takes the fields, and then the arrays for their next values."""
    spares = [field.copy() for field in fields]
    there = numba_work(loop, *fields, *spares)
    back = numba_work(loop, *spares, *fields)
    return lambda: [(there(), back()) for _ in range(steps // 2)]


def check_corner(step: Step, steps: int, fields: Sequence[Array], tolerance: float) -> Callable[[Call], None]:
    """Steps only what can reach the cells around the corner where the grid's edges meet."""

    def corner(field: Array, reach: int) -> Array:
        return field[np.ix_(*[np.arange(-reach, reach)] * 2)]

    def check(call: Call) -> None:
        wanted = repeat(functools.partial(step, np), steps, *(corner(field, CHECKED + steps) for field in fields))[0]
        np.testing.assert_allclose(corner(call.read("u"), CHECKED), wanted[steps:-steps, steps:-steps], atol=tolerance)

    return check


def heat_loop(u: Array, new: Array) -> None:
    f = np.float32
    for y in prange(1, u.shape[0] - 1):
        for x in range(1, u.shape[1] - 1):
            new[y, x] = u[y, x] + f(0.1) * (u[y - 1, x] + u[y + 1, x] + u[y, x - 1] + u[y, x + 1] - f(4) * u[y, x])


def heat_case(gpu: bool, shape: tuple[int, int], steps: int) -> Case:
    u = random_array(1, shape, "f4")
    peers: dict[str, Callable[[], Work]] = {"Numba": lambda: numba_steps(heat_loop, steps, u.copy())}
    if shape[0] == shape[1]:
        peers["OpenMP"] = lambda: native_work("stencils.c", "heat", u.copy(), u.copy(), shape[0], 0.1, steps)
    if gpu:
        peers = {"torch.compile": lambda: torch_steps(heat_step, steps, u)}
    return Case("heat", {"u": u, "rate": 0.1, "steps": steps}, check_corner(heat_step, steps, [u], 1e-5), peers)


@case
def heat(gpu: bool) -> Case:
    return heat_case(gpu, (16384, 16384), 256) if gpu else heat_case(gpu, (4096, 4096), 32)


@case
def heat_odd(gpu: bool) -> Case:
    return heat_case(gpu, (16381, 16387), 251) if gpu else heat_case(gpu, (4093, 4099), 30)


def heat3d_loop(u: Array, new: Array) -> None:
    f = np.float32
    for z in prange(1, u.shape[0] - 1):
        for y in range(1, u.shape[1] - 1):
            for x in range(1, u.shape[2] - 1):
                near = u[z - 1, y, x] + u[z + 1, y, x] + u[z, y - 1, x] + u[z, y + 1, x]
                new[z, y, x] = u[z, y, x] + f(0.1) * (near + u[z, y, x - 1] + u[z, y, x + 1] - f(6) * u[z, y, x])


@case
def heat3d(gpu: bool) -> Case:
    # The grid repeats a block, so its result repeats the block's.
    block, copies, steps = random_array(1, (32, 64, 64), "f4"), (8, 16, 16) if gpu else (4, 4, 8), 256 if gpu else 32
    u = np.tile(block, copies)

    def check(call: Call) -> None:
        wanted = repeat(functools.partial(heat_step, np), steps, block)[0]
        for part in (np.s_[:32], np.s_[-32:]):
            np.testing.assert_allclose(call.read("u")[part], np.tile(wanted, (1, *copies[1:])), atol=1e-5)

    gpu_peers = {"torch.compile": lambda: torch_steps(heat_step, steps, u)}
    cpu_peers = {"Numba": lambda: numba_steps(heat3d_loop, steps, u.copy())}
    return Case("heat3d", {"u": u, "rate": 0.1, "steps": steps}, check, gpu_peers if gpu else cpu_peers)


def gray_scott_loop(u: Array, v: Array, new_u: Array, new_v: Array) -> None:
    f = np.float32
    for y in prange(1, u.shape[0] - 1):
        for x in range(1, u.shape[1] - 1):
            a, b = u[y, x], v[y, x]
            spread_a = u[y - 1, x] + u[y + 1, x] + u[y, x - 1] + u[y, x + 1] - f(4) * a
            spread_b = v[y - 1, x] + v[y + 1, x] + v[y, x - 1] + v[y, x + 1] - f(4) * b
            new_u[y, x] = a + f(0.16) * spread_a - a * b * b + f(0.04) * (f(1) - a)
            new_v[y, x] = b + f(0.08) * spread_b + a * b * b - f(0.1) * b


@case
def gray_scott(gpu: bool) -> Case:
    side, steps = (16384, 256) if gpu else (4096, 32)
    u, v = random_array(1, (side, side), "f4", 0.3, 0.7), random_array(2, (side, side), "f4", 0.1, 0.4)
    gpu_peers = {"torch.compile": lambda: torch_steps(gray_scott_step, steps, u, v)}
    cpu_peers = {"Numba": lambda: numba_steps(gray_scott_loop, steps, u.copy(), v.copy())}
    arguments: dict[str, Any] = {"u": u, "v": v, "feed": 0.04, "kill": 0.06, "steps": steps}
    check = check_corner(gray_scott_step, steps, [u, v], 1e-3)
    return Case("gray_scott", arguments, check, gpu_peers if gpu else cpu_peers)


def wave_loop(u: Array, before: Array, c: Array) -> None:
    for y in prange(1, u.shape[0] - 1):
        for x in range(1, u.shape[1] - 1):
            spread = u[y - 1, x] + u[y + 1, x] + u[y, x - 1] + u[y, x + 1] - 4 * u[y, x]
            before[y, x] = 2 * u[y, x] - before[y, x] + c[y, x] * spread


@case
def wave(gpu: bool) -> Case:
    shape, steps = ((8192, 16384), 256) if gpu else ((2048, 4096), 32)
    u, c, inner = random_array(1, shape, "f8"), random_array(2, shape, "f8", 0.05, 0.25), np.zeros(shape, bool)
    inner[1:-1, 1:-1] = True

    def with_numba() -> Work:
        a, b = u.copy(), u.copy()
        there, back = numba_work(wave_loop, a, b, c), numba_work(wave_loop, b, a, c)
        return lambda: [(there(), back()) for _ in range(steps // 2)]

    gpu_peers = {"torch.compile": lambda: torch_steps(wave_step, steps, u, u, c, inner)}
    arguments: dict[str, Any] = {"u": u, "before": u.copy(), "c": c, "steps": steps}
    check = check_corner(wave_step, steps, [u, u, c, inner], 1e-9)
    return Case("wave", arguments, check, gpu_peers if gpu else {"Numba": with_numba})
