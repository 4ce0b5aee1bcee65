"""The gallery's data and finance, against NumPy and Python's library. gallery.py runs the page's commands first."""

import collections
import colorsys
import string
from statistics import NormalDist

import numpy as np
from gallery import Gallery

N = 30_011


class Data(Gallery):
    def test_caesar_cipher(self):
        text = self.whole(N, below=256, dtype=np.uint8)
        lower = string.ascii_lowercase.encode()
        for shift in (0, 3, -3, 77):
            moved = lower[shift % 26 :] + lower[: shift % 26]
            table = bytes.maketrans(lower + lower.upper(), moved + moved.upper())
            self.assertEqual(self.again(1, "text", text=text, shift=shift).tobytes(), text.tobytes().translate(table))

    def test_rgb_to_hsb(self):
        # Few levels give many greys and ties.
        rgb = self.whole(31, 33, 3, below=6, dtype=np.uint8) * 51
        picture = self.load("../../docs/gallery/landscape.png")[::8, ::8]
        for hsb, source in ((self.again(0, "hsb", rgb=rgb), rgb), (self.load("hsb.npy")[::8, ::8], picture)):
            self.close(hsb, [[colorsys.rgb_to_hsv(*pixel / 255) for pixel in row] for row in source])

    def test_inverting_a_volume(self):
        voxels = self.whole(13, 27, 71, below=256, dtype=np.uint8)
        self.equal(self.again(0, "voxels", voxels=voxels), ~voxels)

    def test_sorting(self):
        scores = (self.whole(N, below=5000) - 2500) / 7
        score, place = self.again(0, "score place", score=scores)
        self.equal(score, np.sort(scores))
        self.equal(place, np.argsort(scores, kind="stable"))

    def test_hash_table(self):
        wanted = 1 + self.whole(N, below=2**32 - 1, dtype=np.uint32)
        keys = self.random.choice(wanted, N)
        counts = collections.Counter(keys)
        self.equal(self.again(0, "found", keys=keys, wanted=wanted), [counts[key] for key in wanted])
        self.refused("a key cannot be 0", "run", "hash_table.gk", "occurrences", "keys=[1,0]", "wanted=[1]")

    def test_fft(self):
        for n in (1, 2, 2**13, 2**14):
            z = self.random.normal(size=(n, 2))
            self.close(self.again(0, "z", z=z) @ [1, 1j], np.fft.fft(z @ [1, 1j]))
        self.refused("a power of two", "run", "fft.gk", "fft", "n=12")

    def test_matrix_inversion(self):
        a = self.random.normal(size=(67, 67))
        np.fill_diagonal(a, 1e-30)  # which needs pivoting
        self.close(self.again(0, "a", a=a), np.linalg.inv(a), 1e-11)
        self.refused("singular", "run", "inverse.gk", "a=[[1,2],[2,4]]")

    def test_conjugate_gradients(self):
        a = self.random.normal(size=(301, 301)) * (self.random.random((301, 301)) < 0.01)
        a, b = a @ a.T + np.eye(301), self.random.normal(size=301)
        start = np.cumsum([0, *np.count_nonzero(a, axis=1)])
        x = self.again(0, "x", start=start, column=a.nonzero()[1], value=a[a != 0], b=b, limit=300)
        self.close(x, np.linalg.solve(a, b), 1e-4)

        # Sines are the eigenvectors of the grid's Laplacian, so they solve it directly.
        h, w = self.given(1)["h"], self.given(1)["w"]
        p = (np.arange(w) - (w - 1) / 2 + 1j * (np.arange(h)[:, None] - (h - 1) / 2)) / h
        charge = sum((-1) ** k * np.exp(-150 * abs(p - 0.28 * np.exp(1j * k * np.pi / 3)) ** 2) for k in range(6))
        down, across = (np.pi * np.arange(1, n + 1) / (n + 1) for n in (h, w))
        left, right = (
            np.sin(np.outer(t, np.arange(1, len(t) + 1))) * np.sqrt(2 / (len(t) + 1)) for t in (down, across)
        )
        eigenvalues = 4 - 2 * np.cos(down)[:, None] - 2 * np.cos(across)
        self.close(self.again(1, "potential"), left @ (left @ charge @ right / eigenvalues) @ right, 1e-3)


cdf, pdf = np.vectorize(NormalDist().cdf), np.vectorize(NormalDist().pdf)
RATE, VOLATILITY = 0.05, 0.2


def d1_and_d2(spot, strike, years):
    d1 = (np.log(spot / strike) + (RATE + VOLATILITY**2 / 2) * years) / (VOLATILITY * np.sqrt(years))
    return d1, d1 - VOLATILITY * np.sqrt(years)


class Finance(Gallery):
    def test_black_scholes(self):
        spot, strike, years = self.random.uniform([[5], [1], [0.25]], [[100], [100], [10]], (3, 1001))
        (d1, d2), discounted = d1_and_d2(spot, strike, years), strike * np.exp(-RATE * years)
        for index, tolerance in ((0, 1e-6), (1, 1e-14)):
            call, put = self.again(index, "call put", spot=spot, strike=strike, years=years)
            self.close(call, spot * cdf(d1) - discounted * cdf(d2), tolerance)
            self.close(put, discounted * cdf(-d2) - spot * cdf(-d1), tolerance)

    def test_greeks(self):
        spot, strike, years = np.linspace(50, 150, 1001), 100, 2.5
        (d1, d2), discounted = d1_and_d2(spot, strike, years), strike * np.exp(-RATE * years)
        delta, gamma, vega, theta, rho = self.again(0, "delta gamma vega theta rho", spot=spot, years=years)
        self.close(delta, cdf(d1))
        self.close(gamma, pdf(d1) / (spot * VOLATILITY * np.sqrt(years)))
        self.close(vega, spot * pdf(d1) * np.sqrt(years))
        self.close(theta, -spot * pdf(d1) * VOLATILITY / (2 * np.sqrt(years)) - RATE * discounted * cdf(d2))
        self.close(rho, years * discounted * cdf(d2))

    def test_monte_carlo(self):
        # The payoff's mean and variance, by quadrature over the normal density.
        z, dz = np.linspace(-9, 9, 20_001, retstep=True)
        payoff = np.exp(-RATE) * np.maximum(100 * np.exp(RATE - VOLATILITY**2 / 2 + VOLATILITY * z) - 110, 0)
        mean, square = payoff @ pdf(z) * dz, payoff**2 @ pdf(z) * dz
        standard_error = np.sqrt((square - mean**2) / self.given()["paths"])
        estimate, error, formula = self.again(0, "estimate error formula", strike=110)
        self.close(formula, [mean])
        self.close(error, [standard_error], 0.01)
        self.assertLess(abs(estimate[0] - mean), 4 * standard_error)
