"""The gallery's simulations, against NumPy. gallery.py runs the page's commands first."""

import re

import numpy as np
from drawing import length, mix, palette, perlin, places, ramp, unit, vectors
from gallery import Gallery


def neighbours(cells, mode):
    padded = np.pad(cells.astype(np.int8), 1, mode)
    rows = padded[:-2] + padded[1:-1] + padded[2:]
    return rows[:, :-2] + rows[:, 1:-1] + rows[:, 2:] - cells


def laplacian(u, mode):
    padded = np.pad(u, 1, mode)
    return padded[:-2, 1:-1] + padded[2:, 1:-1] + padded[1:-1, :-2] + padded[1:-1, 2:] - 4 * u


class Simulation(Gallery):
    chaotic = ("balls.png",)

    def test_life(self):
        alive = self.again(0, "alive", steps=0)
        self.assertAlmostEqual(alive.mean(), 0.5, delta=0.02)
        glow = np.zeros(alive.shape)
        for _ in range(self.given()["steps"]):
            near = neighbours(alive, "wrap")
            alive = (near == 3) | alive & (near == 2)
            glow = np.where(alive, 1, np.minimum(0.97 * glow, 0.6))
        last, trails = self.again(0, "alive glow")
        self.equal(last, alive)
        self.close(trails, glow)

    def test_rule_30(self):
        given = self.given()
        rows = [np.arange(given["w"]) == given["w"] // 2]
        while len(rows) < given["h"]:
            rows.append(np.roll(rows[-1], 1) ^ (rows[-1] | np.roll(rows[-1], -1)))
        self.equal(self.load("rule30.png") != 0, rows)

    def test_a2(self):
        given = self.given()
        y, x = np.ogrid[: given["h"], : given["w"]]
        cells = (y - given["h"] // 2) ** 2 + (x - given["w"] // 2) ** 2 <= 90
        for _ in range(given["steps"]):
            cells = neighbours(cells, "constant") == 2
        self.equal(self.load("a2.png") != 0, cells)
        self.assertEqual(re.findall(r"(\d+): the same cells", self.printed[1]), self.commands[1].split()[1:])

    def test_heat(self):
        p, u = places(75, 101), np.zeros((75, 101))
        for move in range(self.given()["moves"]):
            u += np.maximum(1 - 300 * abs(p - 1.1 * np.sin(0.02 * move) - 0.7j * np.sin(0.03 * move + 1)) ** 2, 0)
            for _ in range(2):
                u += 0.2 * laplacian(u, "constant")
        self.close(self.again(0, "u", h=75, w=101), u, 1e-4)

    def test_gray_scott(self):
        given = self.given()
        y, x = np.mgrid[: given["h"], : given["w"]]
        v = np.where(perlin(vectors(x, y, 20) / 48) > 0.45, 0.5, 0)
        u = 1 - v
        for _ in range(301):
            reaction = u * v**2
            u += 0.2 * laplacian(u, "wrap") - reaction + given["feed"] * (1 - u)
            v += 0.1 * laplacian(v, "wrap") + reaction - (given["feed"] + given["kill"]) * v
        self.close(self.again(0, "u v", steps=301), [u, v], 1e-4)

    def test_bouncing_balls(self):
        given, radius = self.given(), 0.075
        at, velocity = self.again(0, "at velocity")
        corner = np.array([given["w"] / given["h"], 1])
        self.assertTrue((abs(at) < corner).all())

        p = places(given["h"], given["w"], 2)
        offsets = (p[..., None] - at @ [1, 1j]) / radius
        front = np.where(abs(offsets) < 1, np.arange(len(at)), 0).max(axis=-1)
        q = np.take_along_axis(offsets, front[..., None], -1)[..., 0]
        normal = unit(vectors(q.real, q.imag, np.sqrt(np.maximum(1 - abs(q) ** 2, 0))))
        lit = np.maximum(normal @ [-0.48, 0.6, 0.64], 0)[..., None]
        ball = (0.03 + palette(0.25 + 0.5 * front / len(at))) * (0.1 + lit**2) + 0.6 * lit**40
        back = np.multiply.outer(1.3 - p.imag, [0.01, 0.014, 0.03])
        self.looks_like("balls.png", mix(ball, back, ramp(0.88, 1, abs(q))), 2, 0.9999)

        # Collisions magnify rounding, so the reference follows a short stretch that has some.
        later = self.again(0, "at velocity", at=at, velocity=velocity, time=1, steps=60)
        at, velocity, contacts = at.astype(float), velocity.astype(float), np.zeros(2)
        for _ in range(60):
            away = at[:, None] - at
            distance = length(away) + np.eye(len(at))
            squeeze = np.maximum(2 * radius - distance, 0) / distance
            walls = -np.sign(at) * np.maximum(abs(at) + radius - corner, 0)
            contacts += [squeeze.any(), walls.any()]
            velocity += 0.001 * (20000 * (walls + (squeeze[..., None] * away).sum(axis=1)) - [0, given["gravity"]])
            at += 0.001 * velocity
        self.assertTrue(contacts.all())
        self.close(later, [at, velocity], 1e-3)
