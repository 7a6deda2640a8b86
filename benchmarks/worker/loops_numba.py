"""The kernels of packages shapes and gradients in numba. Each takes the arguments of its twin in C++."""

import cmath
import math
from collections.abc import Callable
from typing import Any

import numba  # type: ignore[import-not-found]
import numpy as np
from problem import Array
from problems_gradients import GRAVITY, KNOTS, SUBSTRATE

F32, prange = np.float32, numba.prange
OPTIONS = {"fastmath": True, "error_model": "numpy"}
helper: Callable[[Callable[..., Any]], Callable[..., Any]] = numba.njit(**OPTIONS)


def stencil(h: int, w: int, plate: Array, out: Array) -> None:
    out[0], out[-1] = plate[0], plate[-1]
    for i in prange(h - 2):
        above, row, below, new = plate[i], plate[i + 1], plate[i + 2], out[i + 1]
        new[0], new[-1] = row[0], row[-1]
        for j in range(w - 2):
            around = above[j + 1] + below[j + 1] + row[j] + row[j + 2]
            new[j + 1] = row[j + 1] + F32(0.2) * (around - F32(4) * row[j + 1])


@helper
def energy_with_earlier(x: Array, y: Array, z: Array, i: int) -> float:
    energy = 0.0
    for j in range(i):
        energy -= 1 / math.sqrt((x[i] - x[j]) ** 2 + (y[i] - y[j]) ** 2 + (z[i] - z[j]) ** 2 + 0.01)
    return energy


def bodies(n: int, places: Array, out: Array) -> None:
    axes, energy = places.T.copy(), 0.0
    # A short row and a long one make equal shares of the work, if n is even.
    for half in prange(n // 2):
        i, x, y, z = np.int64(half), axes[0], axes[1], axes[2]
        energy += energy_with_earlier(x, y, z, i) + energy_with_earlier(x, y, z, n - 1 - i)
    out[0] = energy


def smooth(rows: int, n: int, x: Array, y: Array) -> None:
    for row in prange(rows):
        level = F32(0)
        for i in range(n):
            level += F32(0.1) * (x[row, i] - level)
            y[row, i] = level


@helper
def lorenz_rates(x: float, y: float, z: float) -> tuple[float, float, float]:
    return 10 * (y - x), x * (28 - z) - y, x * y - 8 / 3 * z


def lorenz(n: int, dt: float, steps: int, start: Array, end: Array) -> None:
    for i in prange(n):
        x, y, z = start[i, 0], start[i, 1], start[i, 2]
        for _ in range(steps):
            ax, ay, az = lorenz_rates(x, y, z)
            bx, by, bz = lorenz_rates(x + dt / 2 * ax, y + dt / 2 * ay, z + dt / 2 * az)
            cx, cy, cz = lorenz_rates(x + dt / 2 * bx, y + dt / 2 * by, z + dt / 2 * bz)
            dx, dy, dz = lorenz_rates(x + dt * cx, y + dt * cy, z + dt * cz)
            x = x + dt / 6 * (ax + 2 * bx + 2 * cx + dx)
            y = y + dt / 6 * (ay + 2 * by + 2 * cy + dy)
            z = z + dt / 6 * (az + 2 * bz + 2 * cz + dz)
        end[i, 0], end[i, 1], end[i, 2] = x, y, z


def nearest(n: int, k: int, d: int, points: Array, centres: Array, found: Array) -> None:
    for p in prange(n):
        best, least = 0, F32(1e30)
        for c in range(k):
            distance = F32(0)
            for i in range(d):
                gap = points[p, i] - centres[c, i]
                distance += gap * gap
            if distance < least:
                best, least = c, distance
        found[p] = best


def product(batch: int, m: int, k: int, n: int, a: Array, b: Array, c: Array) -> None:
    for member in prange(batch):
        for i in range(m):
            for j in range(n):
                total = F32(0)
                for p in range(k):
                    total += a[member, i, p] * b[p, j]
                c[member, i, j] = total


@helper
def hit(scene: Array, i: int, origin: Any, direction: Any) -> Any:
    x, y, z = scene[i, 0] - origin[0], scene[i, 1] - origin[1], scene[i, 2] - origin[2]
    middle = x * direction[0] + y * direction[1] + z * direction[2]
    square = middle * middle - (x * x + y * y + z * z) + scene[i, 3] * scene[i, 3]
    return F32(0) if square < 0 else middle - np.sqrt(square)


def trace(n: int, m: int, rays: Array, scene: Array, out: Array) -> None:
    for r in prange(n):
        eye, sun = (F32(0), F32(0), F32(0)), (F32(0.48), F32(0.64), F32(-0.6))
        ray, seen, least = (rays[r, 0], rays[r, 1], rays[r, 2]), -1, F32(1e30)
        for i in range(m):
            distance = hit(scene, i, eye, ray)
            if 0 < distance < least:
                seen, least = i, distance
        if seen < 0:
            out[r] = 0
            continue
        point, light = (least * ray[0], least * ray[1], least * ray[2]), F32(0)
        for axis in range(3):
            light += (point[axis] - scene[seen, axis]) * sun[axis]
        for i in range(m if light > 0 else 0):
            if i != seen and hit(scene, i, point, sun) > 0:
                light = F32(0)
                break
        out[r] = F32(0.1) + max(light, F32(0)) / scene[seen, 3]


def over_root(n: int, x: Array, y: Array, z: Array) -> None:
    for i in prange(n):
        z[i] = x[i] / np.sqrt(y[i])


def softdtw(batch: int, n: int, m: int, d: int, gamma: float, a: Array, b: Array, out: Array) -> None:
    for member in prange(batch):
        row = np.full(m + 1, 1e30)  # fastmath rules out infinity.
        for i in range(n):
            corner = 0.0 if i == 0 else 1e30
            for j in range(m):
                cost = 0.0
                for k in range(d):
                    cost += (a[member, i, k] - b[member, j, k]) ** 2
                p, q, r = corner, row[j + 1], row[j]
                low, corner = min(p, q, r), q
                weight = math.exp((low - p) / gamma) + math.exp((low - q) / gamma) + math.exp((low - r) / gamma)
                row[j + 1] = cost + low - gamma * math.log(weight)
        out[member] = row[m]


def lennardjones(
    batch: int, n: int, box: float, cutoff: float, places: Array, epsilon: Array, sigma: Array, out: Array
) -> None:
    for member in prange(batch):
        axes, energy, edge = places[member].T.copy(), 0.0, (sigma[0] / cutoff) ** 6
        for i in range(n):
            for j in range(i):
                square = 0.0
                for axis in range(3):
                    gap = axes[axis, i] - axes[axis, j]
                    square += (gap - box * np.rint(gap / box)) ** 2
                if square < cutoff * cutoff:
                    attraction = (sigma[0] * sigma[0] / square) ** 3
                    energy += attraction * attraction - attraction - (edge * edge - edge)
        out[member] = 4 * epsilon[0] * energy


@helper
def swing(y: Any, h: float, rate: Any, share: float, rods: Any) -> Any:
    a, b, da, db = y[0] + h * rate[0], y[1] + h * rate[1], y[2] + h * rate[2], y[3] + h * rate[3]
    sin, cos = math.sin(a - b), math.cos(a - b)
    upper = -share * rods[1] * db * db * sin - GRAVITY * math.sin(a)
    lower = rods[0] * da * da * sin - GRAVITY * math.sin(b)
    coupling = 1 - share * cos * cos
    return da, db, (upper - share * cos * lower) / (coupling * rods[0]), (lower - cos * upper) / (coupling * rods[1])


def pendulum(batch: int, dt: float, steps: int, start: Array, masses: Array, rods: Array, end: Array) -> None:
    for i in prange(batch):
        share, lengths = masses[i, 1] / (masses[i, 0] + masses[i, 1]), (rods[0], rods[1])
        for k in range(4):
            end[i, k] = start[i, k]
        for _ in range(steps):
            y = end[i, 0], end[i, 1], end[i, 2], end[i, 3]
            a = swing(y, 0.0, y, share, lengths)
            b = swing(y, dt / 2, a, share, lengths)
            c = swing(y, dt / 2, b, share, lengths)
            d = swing(y, dt, c, share, lengths)
            for k in range(4):
                end[i, k] += dt / 6 * (a[k] + 2 * (b[k] + c[k]) + d[k])


def gridsample(n: int, h: int, w: int, image: Array, at: Array, out: Array) -> None:
    for p in prange(n):
        top, left = np.floor(at[p, 0]), np.floor(at[p, 1])
        v, u, total = at[p, 0] - top, at[p, 1] - left, F32(0)
        for a in range(2):
            for b in range(2):
                i, j = int(top) + a, int(left) + b
                if 0 <= i < h and 0 <= j < w:
                    total += image[i, j] * (v if a else F32(1) - v) * (u if b else F32(1) - u)
        out[p] = total


@helper
def admittances(index: complex, sin: float) -> tuple[complex, complex]:
    normal = cmath.sqrt(index * index - sin * sin)
    return normal, index * index / normal


def layers(
    batch: int, n: int, indices: Array, depths: Array, wavelengths: Array, angles: Array, s: Array, p: Array
) -> None:
    for i in prange(batch):
        wavelength, sin, k = wavelengths[i], math.sin(angles[i]), 1
        while KNOTS[k] < wavelength:
            k += 1
        t = (wavelength - KNOTS[k - 1]) / (KNOTS[k] - KNOTS[k - 1])
        es, ep = 1 + 0j, 1 + 0j
        hs, hp = admittances((1 - t) * SUBSTRATE[k - 1] + t * SUBSTRATE[k], sin)
        for film in range(n - 1, -1, -1):
            ys, yp = admittances(indices[film], sin)
            phase = ys * (2 * math.pi * depths[film] / wavelength)
            even, odd = cmath.cos(phase), -1j * cmath.sin(phase)
            es, hs = even * es + odd * hs / ys, odd * ys * es + even * hs
            ep, hp = even * ep + odd * hp / yp, odd * yp * ep + even * hp
        ys, yp = admittances(1 + 0j, sin)
        s[i], p[i] = abs((ys * es - hs) / (ys * es + hs)) ** 2, abs((yp * ep - hp) / (yp * ep + hp)) ** 2


def lse(n: int, x: Array, out: Array) -> None:
    most, total = -1e300, 0.0
    for i in prange(n):
        most = max(most, x[i])
    for i in prange(n):
        total += math.exp(x[i] - most)
    out[0] = most + math.log(total)


def llsq(m: int, points: int, coefficients: Array, out: Array) -> None:
    total = 0.0
    for i in prange(points):
        t = -1 + 2 * i / (points - 1)
        residual, power = math.copysign(1, t), 1.0
        for j in range(m):
            residual -= coefficients[j] * power
            power *= t
        total += residual * residual
    out[0] = total / 2


@helper
def ode_stage(x: Array, y: Array, h: float, last: Array, rate: Array) -> None:
    rate[0] = x[0]
    for i in range(len(x) - 1):
        rate[i + 1] = x[i + 1] * (y[i] + h * last[i])


def ode(n: int, steps: int, x: Array, y: Array) -> None:
    a, b, c, d, dt = np.zeros(n), np.zeros(n), np.zeros(n), np.zeros(n), 2 / steps
    y[:] = 0
    for _ in range(steps):
        ode_stage(x, y, 0.0, d, a)
        ode_stage(x, y, dt / 2, a, b)
        ode_stage(x, y, dt / 2, b, c)
        ode_stage(x, y, dt, c, d)
        for i in range(n):
            y[i] += dt / 6 * (a[i] + 2 * (b[i] + c[i]) + d[i])


def ba(n: int, cameras: Array, points: Array, weights: Array, features: Array, out: Array) -> None:
    for i in prange(n):
        c, w = cameras[i], weights[i]
        x, y, z = points[i, 0] - c[3], points[i, 1] - c[4], points[i, 2] - c[5]
        angle, sinc, cos, along = math.sqrt(c[0] ** 2 + c[1] ** 2 + c[2] ** 2), 1.0, 1.0, 0.0
        if angle > 0:
            sinc, cos = math.sin(angle) / angle, math.cos(angle)
            along = (1 - cos) * (c[0] * x + c[1] * y + c[2] * z) / angle**2
        depth = cos * z + sinc * (c[0] * y - c[1] * x) + along * c[2]
        u = (cos * x + sinc * (c[1] * z - c[2] * y) + along * c[0]) / depth
        v = (cos * y + sinc * (c[2] * x - c[0] * z) + along * c[1]) / depth
        square = u * u + v * v
        scale = c[6] * (1 + c[9] * square + c[10] * square * square)
        out[i, 0], out[i, 1] = w * (scale * u + c[7] - features[i, 0]), w * (scale * v + c[8] - features[i, 1])
        out[i, 2] = 1 - w * w


@helper
def sigmoid(x: float) -> float:
    return 1 / (1 + math.exp(-x))


def lstm(depth: int, b: int, c: int, w: Array, outer: Array, start: Array, text: Array, out: Array) -> None:
    state, total = start.copy(), 0.0
    for t in range(c - 1):
        norm, bits = 2.0, 0.0
        for i in range(b):
            x = text[t, i] * outer[0, i]
            for k in range(depth):
                hidden = state[k, 0, i]
                change = sigmoid(hidden * w[k, 1, i] + w[k, 5, i]) * math.tanh(hidden * w[k, 3, i] + w[k, 7, i])
                state[k, 1, i] = state[k, 1, i] * sigmoid(x * w[k, 0, i] + w[k, 4, i]) + change
                x = state[k, 0, i] = sigmoid(x * w[k, 2, i] + w[k, 6, i]) * math.tanh(state[k, 1, i])
            score = x * outer[1, i] + outer[2, i]
            norm, bits, total = norm + math.exp(score), bits + text[t + 1, i], total + text[t + 1, i] * score
        total -= bits * math.log(norm)
    out[0] = -total / ((c - 1) * b)


def compile_for(name: str, cores: int) -> Any:
    """Returns the function of that name. Two of them are one chain of steps, with nothing to share among cores."""
    return numba.njit(globals()[name], parallel=cores > 1 and name not in ("ode", "lstm"), **OPTIONS)
