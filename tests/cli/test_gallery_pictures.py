"""The gallery's pictures, against NumPy in double precision. gallery.py runs the page's commands first.

To save time, most compare every third pixel each way. At a fractal's edge, rounding decides a few pixels.
"""

import numpy as np
from drawing import fractal, length, mix, palette, perlin, places, ramp, rays, slopes, unit, vectors
from gallery import Gallery


def quarters(given):
    """The four points of each pixel."""
    offsets = np.array([1 + 1j, 1 - 1j, -1 + 1j, -1 - 1j]) / (2 * given["h"])
    return np.add.outer(offsets, places(given["h"], given["w"], 3))


def escape(z, c, power, limit, radius):
    """The steps that each point takes to pass the radius, and its square magnitude then."""
    z, c, steps = z.copy(), np.broadcast_to(c, z.shape), np.zeros(z.shape)
    for _ in range(limit):
        going = abs(z) < radius
        z[going] = z[going] ** power + c[going]
        steps += going
    return steps, np.maximum(abs(z), radius) ** 2


def bulb_distance(p, power):
    z, slope = p.copy(), np.ones(p.shape[:-1])
    for _ in range(4):
        going = length(z) < 2
        (x, y, depth), r = z[going].T, length(z[going])
        polar, around = power * np.arccos(y / r), power * np.arctan2(depth, x)
        slope[going] = power * r ** (power - 1) * slope[going] + 1
        direction = vectors(np.sin(polar) * np.cos(around), np.cos(polar), np.sin(polar) * np.sin(around))
        z[going] = p[going] + r[:, None] ** power * direction
    return np.log(length(z)) * length(z) / (2 * slope)


def trilinear(volume, at):
    """With zeros outside."""
    total = 0
    for corner in np.ndindex(2, 2, 2):
        index = np.floor(at).astype(int) + corner
        inside = ((index >= 0) & (index < volume.shape)).all(axis=-1)
        total += inside * np.prod(1 - abs(at - index), axis=-1) * volume[tuple((index % volume.shape).T)].T
    return total


class Pictures(Gallery):
    def places(self):
        return places(self.given()["h"], self.given()["w"], 3)

    def looks_like_fractal(self, name, shade, points):
        """Only where a nudge the size of a float's rounding leaves the colour alone."""
        light, *nudged = (shade(points + nudge).mean(axis=0) for nudge in (0, 1e-7, 1e-7j))
        steady = np.abs(np.sqrt(nudged) - np.sqrt(light)).max(axis=(0, -1)) < 0.002
        self.assertGreater(steady.mean(), 0.7)
        self.looks_like(name, light, 3, 0.99, steady)

    def test_julia(self):
        given = self.given()

        def shade(z):
            steps, norm = escape(z, given["c"] @ [1, 1j], 2, given["limit"], 16)
            smooth = steps + 4 - np.log2(np.log2(norm))
            return palette(np.sqrt(smooth) / 16 - 0.04) * (steps < given["limit"])[..., None]

        self.looks_like_fractal("julia.png", shade, 1.05 * quarters(given))

    def test_mandelbrot(self):
        for name, given in (("mandelbrot.png", self.given(0)), ("multibrot.png", self.given(1))):

            def shade(c, power=given["power"], limit=given["limit"]):
                steps, norm = escape(c, c, power, limit, 4)
                smooth = steps + 2 - np.log(np.log2(norm) / 4) / np.log(power)
                return palette(np.log(smooth) / 3.5 - 0.17) * (steps < limit)[..., None]

            self.looks_like_fractal(name, shade, given["centre"] @ [1, 1j] + quarters(given) / given["zoom"])

    def test_mandelbulb(self):
        eye, power, h = (self.given()[name] for name in ("eye", "power", "h"))
        toward = rays(eye, self.places())
        t, end = np.full(toward.shape[:2], length(eye) - 1.5), length(eye) + 1.5
        going = t < end
        for _ in range(200):
            d = bulb_distance(eye + t[going, None] * toward[going], power)
            far = d >= 0.5 * t[going] / h
            t[going] += far * np.minimum(d, 0.25)
            going[going] = far & (t[going] < end)
        p = eye + t[..., None] * toward
        normal, sun = unit(slopes(lambda q: bulb_distance(q, power), p)), unit(np.array([-0.3, 0.8, 0.6]))
        exposed = np.clip(bulb_distance(p + 0.06 * normal, power) / 0.04, 0, 1)[..., None]
        gloss = np.maximum(np.sum(normal * unit(sun - toward), -1, keepdims=True), 0) ** 30
        paint = mix([0.5, 0.04, 0.02], [1, 0.62, 0.22], ramp(0.7, 1.05, length(p)))
        lit = exposed * (paint * np.add.outer(np.maximum(normal @ sun, 0), [0.1, 0.14, 0.3]) + 0.4 * gloss)
        sky = np.multiply.outer((toward @ unit(eye)) ** 12, [0.015, 0.025, 0.06])
        self.looks_like("mandelbulb.png", mix(sky, lit, t < end), 3, 0.995)

    def test_clouds(self):
        p = self.places()
        at = vectors(2 * p.real / (p.imag + 1.6), 5 / (p.imag + 1.6), 0.4)
        thick, above = fractal(at, 7, 0.55), fractal(at - [0.05, 0.12, 0], 4, 0.55)
        sky = mix([0.42, 0.6, 0.85], [0.03, 0.14, 0.55], ramp(-1.3, 1, p.imag))
        cloud = mix(1, [0.4, 0.45, 0.56], ramp(-0.05, 0.4, above))
        self.looks_like("clouds.png", mix(sky, cloud, ramp(-0.02, 0.2, thick) * ramp(-1.4, -0.4, p.imag)), 3)

    def test_landscape(self):
        p = self.places() + self.given()["centre"] @ [1, 1j]
        at = vectors(p.real, p.imag, 0.7)
        height, slope = fractal(at, 7, 0.48) - self.given()["sea"], slopes(lambda q: fractal(q, 7, 0.48), at)
        land = mix([0.7, 0.6, 0.33], [0.07, 0.22, 0.04], ramp(0.005, 0.03, height))
        land = mix(mix(land, [0.3, 0.22, 0.14], ramp(0.1, 0.24, height)), 1, ramp(0.28, 0.34, height))
        land *= 0.12 + 1.1 * np.maximum(unit(slope * [-1, -1, 0] + [0, 0, 1.2]) @ [-0.64, 0.48, 0.6], 0)[..., None]
        water = mix([0.003, 0.03, 0.13], [0.1, 0.5, 0.55], np.exp(14 * np.minimum(height, 0)))
        self.looks_like("landscape.png", mix(water, land, ramp(-0.003, 0.003, height)), 3)

    def test_wood(self):
        x, y = self.places().real, self.places().imag
        radius = np.hypot(y, 0.45 + 0.16 * x) + 0.2 * fractal(vectors(0.7 * x, 2 * y, 0.5), 4, 0.4)
        year = self.given()["rings"] * radius % 1
        plank = mix([0.62, 0.33, 0.12], [0.2, 0.06, 0.015], ramp(0.1, 0.85, year) * ramp(1, 0.85, year))
        self.looks_like("wood.png", plank * (1 + 0.3 * perlin(vectors(4 * x, 70 * y, 0.5)))[..., None], 3)

    def test_kinds_of_noise(self):
        h, w, octaves = (self.given()[name] for name in ("h", "w", "octaves"))
        y, x = np.mgrid[:h:3, :w:3]
        p = vectors(8 * x / h, 8 * y / h, 0.5)
        kinds = [
            0.5 + 0.7 * perlin(p),
            0.5 + fractal(p, octaves, 0.5),
            2 * fractal(p, octaves, 0.5, abs),
            1.5 * fractal(p, octaves, 0.5, lambda noise: (1 - abs(noise)) ** 2) - 0.5,
        ]
        self.close(self.again(0, "image")[::3, ::3], np.choose(2 * (2 * y // h) + 2 * x // w, kinds))

    def test_volume(self):
        density, given = self.load("smoke.npy"), self.given(1)
        z, y, x = np.meshgrid(*((2 * np.arange(0, n, 3) + 1) / n - 1 for n in density.shape), indexing="ij")
        ring = 1.4 - 4 * np.hypot(np.hypot(x, z) - 0.62, y)
        self.close(density[::3, ::3, ::3], np.maximum(ring - 2.4 * fractal(3 * vectors(x, y, z), 4, 0.55, abs), 0))

        # From back to front, where the example goes from front to back.
        eye, step = given["eye"], 3.5 / given["samples"]
        toward, light = rays(eye, places(given["h"], given["w"], 5)), [0.002, 0.003, 0.01]
        for k in reversed(range(given["samples"])):
            p = eye + (length(eye) - 1.75 + k * step) * toward
            thick = trilinear(density, (p[..., ::-1] + 1) / 2 * density.shape - 0.5)
            glow = vectors(0.02 + 4 * thick**2, 0.07 + 2 * thick**3, 0.3 + thick**3 - thick**2)
            light = mix(glow, light, np.exp(-16 * thick * step))
        self.looks_like("volume.png", light, 5)
