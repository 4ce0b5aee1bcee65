"""Cellular automata, 256 steps unless a case says otherwise."""

from collections.abc import Callable
from typing import Any

import numpy as np
from binding import Array, Call
from harness import Case, Work, case, native_work, numba_work, on_gpu, random_array

try:
    from numba import prange
except ImportError:
    prange = range

Rule = Callable[[Any, Any], Any]  # takes NumPy or PyTorch, and the cells


def square_sum(xp: Any, cells: Any) -> Any:
    return sum(xp.roll(xp.roll(cells, j, 0), k, 1) for j in (-1, 0, 1) for k in (-1, 0, 1))


def like(cells: Any, values: Any) -> Any:
    return values.astype(cells.dtype) if isinstance(cells, np.ndarray) else values.to(cells.dtype)


def life_rule(xp: Any, cells: Any) -> Any:
    total = square_sum(xp, cells)
    return like(cells, (total == 3) | ((total == 4) & (cells == 1)))


def a2_rule(xp: Any, cells: Any) -> Any:
    padded = np.pad(cells, 1) if xp is np else xp.nn.functional.pad(cells, (1, 1, 1, 1))
    h, w = cells.shape
    return like(
        cells,
        sum(padded[j : j + h, k : k + w] for j in range(3) for k in range(3) if (j, k) != (1, 1)) == 2,
    )


def brain_rule(xp: Any, cells: Any) -> Any:
    firing = like(cells, cells == 1)
    return 2 * firing + like(cells, (cells == 0) & (square_sum(xp, firing) == 2))


def rule30_rule(xp: Any, cells: Any) -> Any:
    return xp.roll(cells, 1, 0) ^ (cells | xp.roll(cells, -1, 0))


def life_loop(a: Array, b: Array) -> None:
    for y in prange(1, len(a) - 1):
        up, row, down = a[y - 1], a[y], a[y + 1]
        for x in range(len(a) - 2):
            near = up[x] + up[x + 1] + up[x + 2] + row[x] + row[x + 2] + down[x] + down[x + 1] + down[x + 2]
            b[y, x + 1] = (np.uint8(near) | row[x + 1]) == 3


def a2_loop(a: Array, b: Array) -> None:
    for y in prange(1, len(a) - 1):
        up, row, down = a[y - 1], a[y], a[y + 1]
        for x in range(len(a) - 2):
            near = up[x] + up[x + 1] + up[x + 2] + row[x] + row[x + 2] + down[x] + down[x + 1] + down[x + 2]
            b[y, x + 1] = np.int32(near) == 2


def rule30_loop(a: Array, b: Array) -> None:
    for i in prange(len(a) - 2):
        b[i + 1] = a[i] ^ (a[i + 1] | a[i + 2])


RULES: dict[str, Rule] = {
    "life": life_rule,
    "a2": a2_rule,
    "brain": brain_rule,
    "rule30": rule30_rule,
}
LOOPS = {"life": life_loop, "a2": a2_loop, "rule30": rule30_loop}


def numbers(cells: Array) -> Array:
    return cells.view("u1") if cells.dtype == bool else cells


def check_corners(rule: Rule, start: Array, result: Array, steps: int) -> None:
    """Runs the rule on the grid's corners, joined. The seams spoil one more cell at each step, and are left out."""
    side = steps + 100
    if len(start) > 2 * side:
        kept, sound = np.r_[:side, -side:0], np.r_[:100, -100:0]
        start, result = (
            start[np.ix_(*[kept] * start.ndim)],
            result[np.ix_(*[kept] * start.ndim)],
        )
    else:
        sound = np.arange(len(start))
    for _ in range(steps):
        start = rule(np, start)
    at = np.ix_(*[sound] * start.ndim)
    assert np.array_equal(start[at], result[at]), "the cells are wrong"


def compiled_steps(rule: Rule, cells: Array, steps: int, in_graph: bool) -> Work:
    import torch

    step, start = (
        torch.compile(lambda cells: rule(torch, cells), dynamic=False),
        on_gpu(cells),
    )

    def work() -> object:
        now = start
        for _ in range(steps):
            now = step(now)
        return now

    if not in_graph:
        return work
    work()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        work()
    return lambda: (graph.replay(), start)


def back_and_forth(make: Callable[[Array, Array], Work], cells: Array, steps: int) -> Work:
    a, b = cells.copy(), cells.copy()
    trip = make(a, b), make(b, a)
    return lambda: [trip[step % 2]() for step in range(steps)]


def automaton(workload: str, name: str, cells: Array, gpu: bool, steps: int = 256) -> Case:
    rule, start = RULES[workload], numbers(cells)

    def check(call: Call) -> None:
        check_corners(rule, start, numbers(call.read(name)), steps)

    def native(a: Array, b: Array) -> Work:
        return native_work("automata.c", workload, a, b, min(a.shape))

    peers = {"OpenMP": lambda: back_and_forth(native, start, steps)}
    if workload in LOOPS:
        peers["Numba"] = lambda: back_and_forth(lambda a, b: numba_work(LOOPS[workload], a, b), start, steps)
    if gpu:
        peers = {"torch.compile": lambda: compiled_steps(rule, start, steps, in_graph=cells.size < 1 << 20)}
    return Case(workload, {name: cells, "steps": steps}, check, peers)


def grid(gpu: bool) -> tuple[int, int]:
    return (16384, 16384) if gpu else (4096, 4096)


def soup(shape: int | tuple[int, int]) -> Array:
    return random_array(1, shape, "u1", 0, 2).view(bool)


@case
def life(gpu: bool) -> Case:
    return automaton("life", "alive", soup(grid(gpu)), gpu)


@case
def life_odd(gpu: bool) -> Case:
    h, w = grid(gpu)
    return automaton("life", "alive", soup((h - 3, w + 3)), gpu, steps=251)


@case
def life_small(gpu: bool) -> Case:
    return automaton("life", "alive", soup((256, 256)), gpu, steps=4096)


@case
def a2(gpu: bool) -> Case:
    return automaton("a2", "cells", random_array(1, grid(gpu), "i4", 0, 2), gpu)


@case
def rule30(gpu: bool) -> Case:
    return automaton("rule30", "row", soup(1 << 28 if gpu else 1 << 24), gpu)


@case
def brain(gpu: bool) -> Case:
    return automaton("brain", "cells", random_array(1, grid(gpu), "u1", 0, 3), gpu)
