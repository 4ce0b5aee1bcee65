"""The little of libgk that the benchmarks need, through ctypes."""

import ctypes as c
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import numpy.typing as npt

Array = npt.NDArray[Any]
Value = Array | int | float

TYPES = ["?", "i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f2", "f4", "f8"]
OPTIONS = ["-O0", "--exact", "--fast-math", "--unchecked"]


class Shape(c.Structure):
    _fields_ = [("rank", c.c_int), ("extents", c.c_int64 * 8)]


class Argument(c.Structure):
    _fields_ = [("kind", c.c_int), ("type", c.c_uint32), ("bits", c.c_uint64), ("shape", Shape)]


class DeviceInfo(c.Structure):
    _fields_ = [
        ("id", c.c_char * 16),
        ("name", c.c_char * 128),
        ("driver", c.c_char * 128),
        ("target", c.c_int),
        ("profile", c.c_char_p),
        ("is_cpu", c.c_bool),
    ]


HANDLE, TEXT = c.c_void_p, c.c_char_p
SIGNATURES: dict[str, tuple[Any, list[Any]]] = {
    "gk_error": (TEXT, []),
    "gk_context_new": (HANDLE, []),
    "gk_context_free": (None, [HANDLE]),
    "gk_set_option": (c.c_int, [HANDLE, c.c_int, c.c_bool]),
    "gk_define": (c.c_int, [HANDLE, TEXT, TEXT]),
    "gk_parse_file": (HANDLE, [HANDLE, TEXT]),
    "gk_device_open": (HANDLE, [TEXT]),
    "gk_device_describe": (c.POINTER(DeviceInfo), [HANDLE]),
    "gk_device_wait": (c.c_int, [HANDLE]),
    "gk_module_load": (HANDLE, [HANDLE, HANDLE]),
    "gk_module_free": (None, [HANDLE]),
    "gk_module_entry": (HANDLE, [HANDLE, TEXT]),
    "gk_buffer_new": (HANDLE, [HANDLE, c.c_uint32, Shape, HANDLE]),
    "gk_buffer_free": (None, [HANDLE]),
    "gk_buffer_view": (HANDLE, [HANDLE, c.c_uint32, Shape, c.c_size_t]),
    "gk_buffer_write": (c.c_int, [HANDLE, HANDLE, c.c_size_t]),
    "gk_buffer_read": (c.c_int, [HANDLE, HANDLE, c.c_size_t]),
    "gk_integer_argument": (Argument, [c.c_int64]),
    "gk_real_argument": (Argument, [c.c_double]),
    "gk_buffer_argument": (Argument, [HANDLE]),
    "gk_call": (c.c_int, [HANDLE, c.c_size_t, c.POINTER(Argument)]),
}


class Device:
    """One open device."""

    def __init__(self, library: Path, name: str | None) -> None:
        self.gk = c.CDLL(str(library.resolve()))
        for function, (result, arguments) in SIGNATURES.items():
            getattr(self.gk, function).restype = result
            getattr(self.gk, function).argtypes = arguments
        self.handle = self.gk.gk_device_open(name.encode() if name else None)
        self.require(self.handle)
        info = self.gk.gk_device_describe(self.handle).contents
        self.id: str = info.id.decode()
        self.name: str = info.name.decode()
        self.is_cpu: bool = info.is_cpu

    def require(self, succeeded: object) -> None:
        if not succeeded:
            raise RuntimeError(self.gk.gk_error().decode())

    def wait(self) -> None:
        self.require(self.gk.gk_device_wait(self.handle) == 0)


class Call:
    """A file's one entry point, with its arguments on a device. The arrays, in turn, start `skips` elements in."""

    def __init__(
        self,
        device: Device,
        source: Path,
        arguments: Mapping[str, Value],
        options: Sequence[str],
        skips: Sequence[int] = (0,),
    ) -> None:
        self.device, gk, self.skips = device, device.gk, skips
        context = gk.gk_context_new()
        for option in options:
            if option in OPTIONS:
                gk.gk_set_option(context, OPTIONS.index(option), True)
            else:
                gk.gk_define(context, *option.encode().split(b"=", 1))
        self.module = gk.gk_module_load(device.handle, gk.gk_parse_file(context, bytes(source)))
        gk.gk_context_free(context)
        self.entry = gk.gk_module_entry(self.module, None)
        device.require(self.entry)
        self.given = arguments
        self.buffers: dict[str, int] = {}
        self.arguments = (Argument * len(arguments))(*(self.argument(*item) for item in arguments.items()))

    def argument(self, name: str, value: Value) -> Any:
        gk = self.device.gk
        if not isinstance(value, np.ndarray):
            return gk.gk_real_argument(value) if isinstance(value, float) else gk.gk_integer_argument(value)
        code = [np.dtype(t) for t in TYPES].index(value.dtype) + 1
        shape = Shape(value.ndim, (c.c_int64 * 8)(*value.shape))
        data = np.ascontiguousarray(value)
        skip = self.skips[len(self.buffers) % len(self.skips)]
        whole = gk.gk_buffer_new(self.device.handle, code, Shape(1, (c.c_int64 * 8)(skip + data.size)), None)
        self.buffers[name] = gk.gk_buffer_view(whole, code, shape, skip * data.itemsize)
        gk.gk_buffer_free(whole)
        self.device.require(gk.gk_buffer_write(self.buffers[name], data.ctypes.data, data.nbytes) == 0)
        return gk.gk_buffer_argument(self.buffers[name])

    def __call__(self) -> None:
        self.device.require(self.device.gk.gk_call(self.entry, len(self.arguments), self.arguments) == 0)

    def read(self, name: str) -> Array:
        result = np.empty_like(self.given[name], order="C")
        self.device.require(self.device.gk.gk_buffer_read(self.buffers[name], result.ctypes.data, result.nbytes) == 0)
        return result

    def close(self) -> None:
        for buffer in self.buffers.values():
            self.device.gk.gk_buffer_free(buffer)
        self.device.gk.gk_module_free(self.module)
