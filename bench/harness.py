"""What a benchmark case is, and what its peers are made with. Each file in cases/ registers some."""

import ctypes
import functools
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol

import numpy as np
from binding import Array, Call, Value

HERE = Path(__file__).resolve().parent
Work = Callable[[], object]


class Results(Protocol):
    def read(self, name: str) -> Array: ...


@dataclass
class Case:
    workload: str  # a file in workloads/
    arguments: dict[str, Value]  # in the parameters' order
    check: Callable[[Call], None]  # raises unless the first call has left the right result
    peers: Mapping[str, Callable[[], Work]]  # each sets a peer up, and gives the work to time
    options: Sequence[str] = field(default_factory=list)  # such as "--exact" or "real=double"


CASES: dict[str, Callable[[bool], Case]] = {}


def case(make: Callable[[bool], Case]) -> Callable[[bool], Case]:
    """Registers a function that makes a case. Its argument says whether the device is a GPU."""
    CASES[make.__name__] = make
    return make


def median_seconds(works: Sequence[tuple[Work, Callable[[], None]]]) -> list[float]:
    """Times each work, given with its wait. They take turns, so that a machine's drift falls on all alike."""

    def each(work: Work, wait: Callable[[], None], repeats: int) -> float:
        start = time.perf_counter()
        for _ in range(repeats):
            work()
        wait()
        return (time.perf_counter() - start) / repeats

    def turn(work: Work, wait: Callable[[], None]) -> float:
        # Short work is warmed up, and runs back to back so that the wait is not what is timed.
        once = each(work, wait, 1)
        return once if once > 0.05 else each(work, wait, 20 if once < 0.005 else 4)

    slowest = max(min(each(*pair, 1) for _ in range(2)) for pair in works)
    turns = [[turn(*pair) for pair in works] for _ in range(7 if slowest < 0.05 else 3)]
    return [statistics.median(times) for times in zip(*turns, strict=True)]


def random_array(seed: int, shape: int | tuple[int, ...], dtype: str, low: float = 0, high: float = 1) -> Array:
    """Values in [low, high). They repeat after a prime count, as drawing a gibibyte takes longer than timing it."""
    block = np.random.default_rng(seed).uniform(low, high, 4_194_301)
    return np.resize((block if np.dtype(dtype).kind == "f" else np.floor(block)).astype(dtype), shape)


def sample(count: int) -> Array:
    """The indices that a check looks at: both ends, and a spread between them."""
    return np.unique(np.r_[0:5000, 0:count:1009, count - 5000 : count].clip(0, count - 1))


@functools.cache
def native(source: str) -> ctypes.CDLL:
    """Builds a .c or a .cu file of cases/ as its users would."""
    with tempfile.TemporaryDirectory() as folder:
        library = Path(folder) / "peer.so"
        cuda = ["nvcc", "-O3", "-arch=native", "-Xcompiler", "-fPIC"]
        compiler = cuda if source.endswith(".cu") else ["gcc", "-O3", "-march=native", "-fopenmp", "-fPIC"]
        subprocess.run([*compiler, "-shared", HERE / "cases" / source, "-o", library, "-lm"], check=True)
        return ctypes.CDLL(str(library))


def native_work(source: str, function: str, *arguments: Any) -> Work:
    """A call of a native peer. Arrays and tensors pass as pointers, integers as long, and floats as float."""

    def convert(value: Any) -> Any:
        if isinstance(value, int | float):
            return ctypes.c_long(value) if isinstance(value, int) else ctypes.c_float(value)
        return ctypes.c_void_p(value.ctypes.data if isinstance(value, np.ndarray) else value.data_ptr())

    run, converted = getattr(native(source), function), [convert(value) for value in arguments]
    return lambda: (run(*converted), arguments)


def checked_peer(
    source: str, function: str, arguments: Mapping[str, Value], sizes: Sequence[int], check: Callable[[Results], None]
) -> Callable[[], Work]:
    """A native peer that takes copies of gk's arguments, and then sizes, and must pass the same check."""

    class Copies(dict[str, Any]):
        def read(self, name: str) -> Array:
            return np.asarray(self[name].cpu() if source.endswith(".cu") else self[name])

    def prepare() -> Work:
        copy: Callable[[Array], Any] = on_gpu if source.endswith(".cu") else np.copy
        copies = Copies({name: copy(v) if isinstance(v, np.ndarray) else v for name, v in arguments.items()})
        work = native_work(source, function, *copies.values(), *sizes)
        work()
        check(copies)
        return work

    return prepare


def on_gpu(value: Array) -> Any:
    import torch

    return torch.from_numpy(value).cuda()


def torch_work(function: Callable[..., Any], *arrays: Array, compiled: bool = True) -> Work:
    import torch

    return functools.partial(torch.compile(function, dynamic=False) if compiled else function, *map(on_gpu, arrays))


def numba_work(function: Callable[..., Any], *arguments: Any) -> Work:
    import numba

    return functools.partial(numba.njit(parallel=True, fastmath=True)(function), *arguments)
