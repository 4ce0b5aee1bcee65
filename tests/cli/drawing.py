"""NumPy's side of the gallery's pictures: places, colours, rays and noise, in double precision."""

import itertools
import re

import numpy as np
from common import ROOT

PERMUTATION = np.array(re.search(r"\{([\d,\s]+)\}", (ROOT / "dsl/std/noise.gk").read_text())[1].split(","), int)

# From Perlin's "Improving Noise": the middles of a cube's 12 edges, and four of them again.
GRADIENTS = np.array(
    [(a, b, 0) for b in (1, -1) for a in (1, -1)]
    + [(a, 0, b) for b in (1, -1) for a in (1, -1)]
    + [(0, a, b) for b in (1, -1) for a in (1, -1)]
    + [(1, 1, 0), (0, -1, 1), (-1, 1, 0), (0, -1, -1)]
)


def places(h, w, stride=1):
    """Each pixel's centre, as a complex number."""
    y, x = np.mgrid[:h:stride, :w:stride] + 0.5
    return (x - w / 2 + 1j * (h / 2 - y)) * 2 / h


def vectors(*parts):
    return np.stack(np.broadcast_arrays(*parts), axis=-1).astype(float)


def length(v):
    return np.linalg.norm(v, axis=-1)


def unit(v):
    return v / length(v)[..., None]


def ramp(start, end, x):
    t = np.clip((x - start) / (end - start), 0, 1)
    return 3 * t**2 - 2 * t**3


def mix(a, b, t):
    return np.multiply(a, 1 - t[..., None]) + np.multiply(b, t[..., None])


def palette(t):
    return np.cos(np.pi * (t[..., None] + [0.47, 0.56, 0.68])) ** 4


def rays(eye, p):
    right = unit(vectors(eye[2], 0, -eye[0]))
    return unit(vectors(p.real, p.imag, 2.5) @ [right, np.cross(unit(eye), right), -unit(eye)])


def slopes(f, p, step=1e-7):
    """The gradient, by central differences."""
    return vectors(*((f(p + step * axis) - f(p - step * axis)) / (2 * step) for axis in np.eye(3)))


def perlin(p):
    cell, total = np.floor(p).astype(int), 0
    for corner in itertools.product((0, 1), repeat=3):
        index, offset = 0, p - cell - corner
        for axis in range(3):
            index = PERMUTATION[(index + cell[..., axis] + corner[axis]) % 256]
        t = 1 - np.abs(offset)
        total += np.prod(t * t * t * (10 - 15 * t + 6 * t * t), axis=-1) * np.sum(GRADIENTS[index % 16] * offset, -1)
    return total


def fractal(p, octaves, gain, shape=lambda noise: noise):
    return np.average([shape(perlin(p * 2**k)) for k in range(octaves)], 0, gain ** np.arange(octaves))
