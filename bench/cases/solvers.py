"""Solvers as their users write them, at small, large and odd sizes. Each step is written for NumPy and for PyTorch."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
from binding import Array, Value
from harness import Case, Results, Work, case, checked_peer, on_gpu, random_array

from cases.stencils import repeat, torch_steps

CX, CY = (0, 1, 0, -1, 0, 1, -1, -1, 1), (0, 0, 1, 0, -1, 1, 1, -1, -1)
OPPOSITE, WEIGHT = (0, 3, 4, 1, 2, 7, 8, 5, 6), (4 / 9, *[1 / 9] * 4, *[1 / 36] * 4)
OMEGA, CHECKED = 1.2, 16
Shape = tuple[int, int]
Check = Callable[[Results], None]


def solver(
    name: str, gpu: bool, shape: Shape, arguments: dict[str, Value], check: Check, torch: Callable[[], Work]
) -> Case:
    native = checked_peer("solvers.cu" if gpu else "solvers.c", name, arguments, shape, check)
    return Case(name, arguments, check, {"plain CUDA": native, "torch.compile": torch} if gpu else {"OpenMP": native})


def lattice_step(xp: Any, solid: Any, *f: Any) -> tuple[Any, ...]:
    g = [xp.roll(f[k], (CY[k], CX[k]), (0, 1)) for k in range(9)]
    rho = sum(g)
    ux, uy = (sum(c[k] * g[k] for k in range(9)) / rho for c in (CX, CY))
    new = []
    for k in range(9):
        cu = 3 * (CX[k] * ux + CY[k] * uy)
        settled = WEIGHT[k] * rho * (1 + cu + 0.5 * cu * cu - 1.5 * (ux * ux + uy * uy))
        new.append(xp.where(solid, g[OPPOSITE[k]], g[k] + OMEGA * (settled - g[k])))
    return solid, *new


def lattice_case(gpu: bool, shape: Shape, steps: int) -> Case:
    f = random_array(1, (9, *shape), "f4", 0.9, 1.1)
    f *= np.array(WEIGHT, "f4")[:, None, None]
    solid = random_array(2, shape, "u1", 0, 20) == 0

    def corner(field: Array, reach: int) -> Array:
        rows, columns = (np.arange(-reach, reach) % side for side in shape)
        return field[..., rows[:, None], columns]

    def check(results: Results) -> None:
        start = corner(solid, CHECKED + steps), *corner(f, CHECKED + steps)
        wanted = np.array(repeat(functools.partial(lattice_step, np), steps, *start)[1:])
        np.testing.assert_allclose(corner(results.read("f"), CHECKED), wanted[:, steps:-steps, steps:-steps], atol=1e-5)

    arguments: dict[str, Value] = {"f": f, "solid": solid, "omega": OMEGA, "steps": steps}
    return solver(
        "lattice_boltzmann", gpu, shape, arguments, check, lambda: torch_steps(lattice_step, steps, solid, *f)
    )


@case
def lattice_boltzmann(gpu: bool) -> Case:
    return lattice_case(gpu, (4096, 4096), 64) if gpu else lattice_case(gpu, (1024, 2048), 16)


@case
def lattice_boltzmann_odd(gpu: bool) -> Case:
    return lattice_case(gpu, (4093, 4099), 61) if gpu else lattice_case(gpu, (1021, 2051), 15)


@case
def lattice_boltzmann_small(gpu: bool) -> Case:
    return lattice_case(gpu, (100, 300), 64)


def jacobi_step(xp: Any, u: Any, f: Any, inner: Any) -> tuple[Any, Any]:
    around = xp.roll(u, 1, 0) + xp.roll(u, -1, 0) + xp.roll(u, 1, 1) + xp.roll(u, -1, 1)
    new = xp.where(inner, 0.25 * (around - f), u)
    return new, abs(new - u).max()


def inner_of(shape: tuple[int, ...]) -> Array:
    return np.pad(np.ones((shape[0] - 2, shape[1] - 2), bool), 1)


def jacobi_case(gpu: bool, shape: Shape, most: int) -> Case:
    """The tolerance is never met, so that every call does the same work."""
    u, f, tolerance = random_array(1, shape, "f4"), random_array(2, shape, "f4"), 1e-9

    def check(results: Results) -> None:
        wanted = u[: CHECKED + most + 1, : CHECKED + most + 1]
        for _ in range(most):
            wanted = jacobi_step(np, wanted, f[: len(wanted), : wanted.shape[1]], inner_of(wanted.shape))[0]
        np.testing.assert_allclose(results.read("u")[:CHECKED, :CHECKED], wanted[:CHECKED, :CHECKED], atol=1e-4)
        assert results.read("taken")[0] == most

    def with_torch() -> Work:
        import torch

        step = torch.compile(functools.partial(jacobi_step, torch), dynamic=False)
        start, *others = map(on_gpu, (u, f, inner_of(shape)))

        def work() -> object:
            now = start
            for _ in range(most):
                now, change = step(now, *others)
                if change.item() <= tolerance:
                    break
            return now

        return work

    arguments: dict[str, Value] = {"u": u, "f": f, "tolerance": tolerance, "most": most, "taken": np.zeros(1, "i4")}
    return solver("jacobi", gpu, shape, arguments, check, with_torch)


@case
def jacobi(gpu: bool) -> Case:
    return jacobi_case(gpu, (8192, 8192), 64) if gpu else jacobi_case(gpu, (4096, 4096), 32)


@case
def jacobi_odd(gpu: bool) -> Case:
    return jacobi_case(gpu, (8191, 8195), 61) if gpu else jacobi_case(gpu, (4093, 4099), 31)


@case
def jacobi_small(gpu: bool) -> Case:
    return jacobi_case(gpu, (100, 100), 64)
