"""The gradient rows in NVIDIA Warp, with the backward kernels that it generates.

Warp's gradient is wrong where a loop of unknown count overwrites a variable, other than by adding to it. So, as its
manual advises, short loops are unrolled and long ones keep every state in an array.
"""

import math
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np
import warp as wp  # type: ignore[import-not-found]
from problem import Array, Differentiable
from problems_gradients import CELLS, COEFFICIENTS, FEATURES, GRAVITY, KNOTS, SUBSTRATE

# Warp reads its own types from the annotations.
if TYPE_CHECKING:
    from typing import Any as Complex
    from typing import Any as Complexes
    from typing import Any as Cube
    from typing import Any as Double
    from typing import Any as Doubles
    from typing import Any as Fields
    from typing import Any as Floats
    from typing import Any as Image
    from typing import Any as Matrix
    from typing import Any as State
    from typing import Any as States
else:
    Double, Complex, State, Floats = wp.float64, wp.vec2d, wp.vec4d, wp.array(dtype=wp.float32)
    Doubles, Matrix, Cube = (wp.array(dtype=wp.float64, ndim=n) for n in (1, 2, 3))
    Image, States = wp.array2d(dtype=wp.float32), wp.array2d(dtype=wp.vec4d)
    Complexes, Fields = wp.array(dtype=wp.vec2d), wp.array3d(dtype=wp.vec2d)

wp.config.log_level = wp.LOG_WARNING
func: Callable[[Callable[..., Any]], Any] = wp.func
kernel: Callable[[Callable[..., None]], Any] = wp.kernel(
    module="unique", module_options={"fast_math": True, "max_unroll": COEFFICIENTS}
)
ZERO, HALF, ONE, TWO, SIX, FAR, G, TAU = map(wp.float64, (0, 0.5, 1, 2, 6, 1e30, GRAVITY, math.tau))


@kernel
def softdtw(gamma: Double, a: Cube, b: Cube, total: Cube, out: Doubles) -> None:
    member = wp.tid()
    for i in range(a.shape[1]):
        for j in range(b.shape[1]):
            cost = wp.float64(0.0)
            for k in range(FEATURES):
                gap = a[member, i, k] - b[member, j, k]
                cost += gap * gap
            p, q, r = total[member, i, j], total[member, i, j + 1], total[member, i + 1, j]
            low = wp.min(p, wp.min(q, r))
            weight = wp.exp((low - p) / gamma) + wp.exp((low - q) / gamma) + wp.exp((low - r) / gamma)
            total[member, i + 1, j + 1] = cost + low - gamma * wp.log(weight)
    out[member] = total[member, a.shape[1], b.shape[1]]


@func
def pair(square: Double, sigma: Double) -> Double:
    ratio = sigma * sigma / square
    attraction = ratio * ratio * ratio
    return attraction * attraction - attraction


@kernel
def lennardjones(box: Double, cutoff: Double, places: Cube, epsilon: Doubles, sigma: Doubles, out: Doubles) -> None:
    member, i = wp.tid()
    edge = pair(cutoff * cutoff, sigma[0])
    energy = wp.float64(0.0)
    for j in range(i):
        square = wp.float64(0.0)
        for axis in range(3):
            gap = places[member, i, axis] - places[member, j, axis]
            near = gap - box * wp.rint(gap / box)
            square += near * near
        if square < cutoff * cutoff:
            energy += epsilon[0] * (pair(square, sigma[0]) - edge)
    wp.atomic_add(out, member, TWO * TWO * energy)


@func
def swing(y: State, share: Double, first: Double, second: Double) -> State:
    sin, cos = wp.sin(y[0] - y[1]), wp.cos(y[0] - y[1])
    upper = -share * second * y[3] * y[3] * sin - G * wp.sin(y[0])
    lower = first * y[2] * y[2] * sin - G * wp.sin(y[1])
    coupling = ONE - share * cos * cos
    return wp.vec4d(
        y[2], y[3], (upper - share * cos * lower) / (coupling * first), (lower - cos * upper) / (coupling * second)
    )


@kernel
def pendulum(dt: Double, steps: int, start: Matrix, masses: Matrix, rods: Doubles, path: States, end: Matrix) -> None:
    i = wp.tid()
    share, first, second = masses[i, 1] / (masses[i, 0] + masses[i, 1]), rods[0], rods[1]
    path[i, 0] = wp.vec4d(start[i, 0], start[i, 1], start[i, 2], start[i, 3])
    for step in range(steps):
        y = path[i, step]
        a = swing(y, share, first, second)
        b = swing(y + HALF * dt * a, share, first, second)
        c = swing(y + HALF * dt * b, share, first, second)
        path[i, step + 1] = y + dt / SIX * (a + TWO * (b + c) + swing(y + dt * c, share, first, second))
    last = path[i, steps]
    for k in range(4):
        end[i, k] = last[k]


@func
def pixel(image: Image, i: int, j: int) -> float:
    if i >= 0 and i < image.shape[0] and j >= 0 and j < image.shape[1]:
        return float(image[i, j])
    return 0.0


@kernel
def gridsample(image: Image, at: Image, out: Floats) -> None:
    p = wp.tid()
    top, left = wp.floor(at[p, 0]), wp.floor(at[p, 1])
    i, j, v, u = int(top), int(left), at[p, 0] - top, at[p, 1] - left
    upper = wp.lerp(pixel(image, i, j), pixel(image, i, j + 1), u)
    out[p] = wp.lerp(upper, wp.lerp(pixel(image, i + 1, j), pixel(image, i + 1, j + 1), u), v)


@func
def times(a: Complex, b: Complex) -> Complex:
    return wp.vec2d(a[0] * b[0] - a[1] * b[1], a[0] * b[1] + a[1] * b[0])


@func
def over(a: Complex, b: Complex) -> Complex:
    return times(a, wp.vec2d(b[0], -b[1])) / wp.length_sq(b)


@func
def admittance(index: Complex, sin: Double, polarization: int) -> Complex:
    """Takes the root of a number whose real part is positive."""
    square = times(index, index)
    z = square - wp.vec2d(sin * sin, ZERO)
    real = wp.sqrt(HALF * (wp.length(z) + z[0]))
    normal = wp.vec2d(real, HALF * z[1] / real)
    if polarization == 0:
        return normal
    return over(square, normal)


@kernel
def layers(
    indices: Complexes,
    depths: Doubles,
    wavelengths: Doubles,
    angles: Doubles,
    knots: Doubles,
    substrate: Complexes,
    fields: Fields,
    s: Doubles,
    p: Doubles,
) -> None:
    i = wp.tid()
    wavelength, sin, k = wavelengths[i], wp.sin(angles[i]), wp.lower_bound(knots, wavelengths[i])
    t = (wavelength - knots[k - 1]) / (knots[k] - knots[k - 1])
    n = indices.shape[0]
    for side in range(2):
        fields[i, 0, side] = wp.vec2d(ONE, ZERO)
        fields[i, 0, 2 + side] = admittance((ONE - t) * substrate[k - 1] + t * substrate[k], sin, side)
    for step in range(n):
        index = indices[n - 1 - step]
        normal = admittance(index, sin, 0)
        phase = normal * (TAU * depths[n - 1 - step] / wavelength)
        re_sin, re_cos, im_sinh, im_cosh = wp.sin(phase[0]), wp.cos(phase[0]), wp.sinh(phase[1]), wp.cosh(phase[1])
        even, odd = wp.vec2d(re_cos * im_cosh, -re_sin * im_sinh), wp.vec2d(re_cos * im_sinh, -re_sin * im_cosh)
        for side in range(2):
            y = wp.where(side == 0, normal, over(times(index, index), normal))
            e = wp.vec2d(fields[i, step, side])
            h = wp.vec2d(fields[i, step, 2 + side])
            fields[i, step + 1, side] = times(even, e) + over(times(odd, h), y)
            fields[i, step + 1, 2 + side] = times(times(odd, y), e) + times(even, h)
    air_s = times(admittance(wp.vec2d(ONE, ZERO), sin, 0), fields[i, n, 0])
    air_p = times(admittance(wp.vec2d(ONE, ZERO), sin, 1), fields[i, n, 1])
    s[i] = wp.length_sq(air_s - fields[i, n, 2]) / wp.length_sq(air_s + fields[i, n, 2])
    p[i] = wp.length_sq(air_p - fields[i, n, 3]) / wp.length_sq(air_p + fields[i, n, 3])


@kernel
def lse_sum(x: Doubles, most: Doubles, total: Doubles) -> None:
    wp.atomic_add(total, 0, wp.exp(x[wp.tid()] - most[0]))


@kernel
def lse_log(most: Doubles, total: Doubles, out: Doubles) -> None:
    out[0] = most[0] + wp.log(total[0])


@kernel
def llsq(points: int, coefficients: Doubles, out: Doubles) -> None:
    t = TWO * wp.float64(wp.tid()) / wp.float64(points - 1) - ONE
    value = wp.float64(0.0)
    for j in range(COEFFICIENTS):
        value = value * t + coefficients[COEFFICIENTS - 1 - j]
    residual = wp.sign(t) - value
    wp.atomic_add(out, 0, HALF * residual * residual)


@kernel
def ode(steps: int, x: Doubles, path: Matrix, rates: Cube, end: Doubles) -> None:
    dt, n = TWO / wp.float64(steps), x.shape[0]
    for step in range(steps):
        for stage in range(4):
            rates[step, stage, 0] = x[0]
        for i in range(1, n):
            y = path[step, i - 1]
            rates[step, 0, i] = x[i] * y
            rates[step, 1, i] = x[i] * (y + HALF * dt * rates[step, 0, i - 1])
            rates[step, 2, i] = x[i] * (y + HALF * dt * rates[step, 1, i - 1])
            rates[step, 3, i] = x[i] * (y + dt * rates[step, 2, i - 1])
        for j in range(n):
            change = rates[step, 0, j] + TWO * (rates[step, 1, j] + rates[step, 2, j]) + rates[step, 3, j]
            path[step + 1, j] = path[step, j] + dt / SIX * change
    for k in range(n):
        end[k] = path[steps, k]


@kernel
def ba(c: Matrix, points: Matrix, weights: Doubles, features: Matrix, out: Matrix) -> None:
    i = wp.tid()
    axis = wp.vec3d(c[i, 0], c[i, 1], c[i, 2])
    p = wp.vec3d(points[i, 0] - c[i, 3], points[i, 1] - c[i, 4], points[i, 2] - c[i, 5])
    angle = wp.length(axis)
    if angle > ZERO:
        unit, cos = axis / angle, wp.cos(angle)
        seen = cos * p + wp.sin(angle) * wp.cross(unit, p) + (ONE - cos) * wp.dot(unit, p) * unit
    else:
        seen = p + wp.cross(axis, p)
    u, v, w = seen[0] / seen[2], seen[1] / seen[2], weights[i]
    square = u * u + v * v
    scale = c[i, 6] * (ONE + c[i, 9] * square + c[i, 10] * square * square)
    out[i, 0] = w * (scale * u + c[i, 7] - features[i, 0])
    out[i, 1] = w * (scale * v + c[i, 8] - features[i, 1])
    out[i, 2] = ONE - w * w


@func
def sigmoid(x: Double) -> Double:
    return ONE / (ONE + wp.exp(-x))


@kernel
def lstm_states(w: Cube, outer: Matrix, start: Cube, text: Matrix, hiddens: Cube, cells: Cube) -> None:
    i = wp.tid()
    for k in range(w.shape[0]):
        hiddens[k, 0, i] = start[k, 0, i]
        cells[k, 0, i] = start[k, 1, i]
        for t in range(text.shape[0] - 1):
            x = wp.where(k == 0, text[t, i] * outer[0, i], hiddens[wp.max(k - 1, 0), t + 1, i])
            hidden = hiddens[k, t, i]
            change = sigmoid(hidden * w[k, 1, i] + w[k, 5, i]) * wp.tanh(hidden * w[k, 3, i] + w[k, 7, i])
            cell = cells[k, t, i] * sigmoid(x * w[k, 0, i] + w[k, 4, i]) + change
            cells[k, t + 1, i] = cell
            hiddens[k, t + 1, i] = sigmoid(x * w[k, 2, i] + w[k, 6, i]) * wp.tanh(cell)


@kernel
def lstm_loss(outer: Matrix, text: Matrix, hiddens: Cube, out: Doubles) -> None:
    t = wp.tid() + 1
    norm, bits, total = wp.float64(2.0), wp.float64(0.0), wp.float64(0.0)
    for i in range(CELLS):
        score = hiddens[hiddens.shape[0] - 1, t, i] * outer[1, i] + outer[2, i]
        norm += wp.exp(score)
        bits += text[t, i]
        total += text[t, i] * score
    wp.atomic_add(out, 0, (bits * wp.log(norm) - total) / wp.float64((text.shape[0] - 1) * CELLS))


def shared(a: Array, gradient: Array | None = None) -> Any:
    """Returns Warp's view of the memory of a, in which a complex number is a vector of two."""
    dtype = wp.vec2d if np.iscomplexobj(a) else wp.dtype_from_numpy(a.dtype)
    grad = None if gradient is None else shared(gradient)
    return wp.array(ptr=a.ctypes.data, dtype=dtype, shape=a.shape or (1,), device="cpu", grad=grad)


def states(*shape: int, dtype: Any = wp.float64) -> Any:
    """Returns an array for what a loop passes through."""
    return wp.zeros(shape, dtype, device="cpu", requires_grad=True)


def launches(name: str, problem: Differentiable, operands: list[Any], results: list[Any]) -> list[tuple[Any, ...]]:
    """Returns the kernel, the size and the arguments of each launch."""
    sizes, attrs, size, extra = problem.sizes, list(problem.attrs.values()), problem.sizes[:1], []
    match name:
        case "lse":
            most, total = wp.zeros(1, wp.float64, device="cpu"), states(1)
            return [(lse_sum, size, [*operands, most, total]), (lse_log, 1, [most, total, *results])]
        case "lstm":
            (depth, width, length), (_, outer, _, text) = sizes, operands
            hiddens, cells = states(depth, length, width), states(depth, length, width)
            first = lstm_states, width, [*operands, hiddens, cells]
            return [first, (lstm_loss, length - 1, [outer, text, hiddens, *results])]
        case "softdtw":
            extra = [states(sizes[0], sizes[1] + 1, sizes[2] + 1)]
            extra[0].numpy().fill(FAR.value)
            extra[0].numpy()[:, 0, 0] = 0
        case "lennardjones":
            size = sizes
        case "pendulum":
            extra = [states(sizes[0], attrs[1] + 1, dtype=wp.vec4d)]
        case "layers":
            extra = [shared(KNOTS), shared(SUBSTRATE), states(sizes[0], sizes[1] + 1, 4, dtype=wp.vec2d)]
        case "llsq":
            size = (attrs[0],)
        case "ode":
            size, extra = (1,), [states(attrs[0] + 1, sizes[0]), states(attrs[0], 4, sizes[0])]
    return [(globals()[name], size, [*attrs, *operands, *extra, *results])]


def prepare(name: str, problem: Differentiable, arrays: list[Array]) -> Callable[[], object]:
    """Returns a function that fills the arrays once: the results, and then the gradients."""
    values, gradients = arrays[: len(problem.wants)], arrays[len(problem.wants) :]
    seeds = [np.zeros_like(value) for value in values]
    operands = [shared(a, gradients[i] if i < problem.active else None) for i, a in enumerate(problem.operands)]
    plan = launches(name, problem, operands, list(map(shared, values, seeds)))
    # Recorded launches leave out most of Python's work, which a tape would repeat.
    forward, backward = [], []
    adjoints: dict[int, Array] = {}
    for function, size, arguments in plan:
        grads = [a.grad if isinstance(a, wp.array) else type(a)() for a in arguments]
        adjoints |= {g.ptr: g.numpy() for g in grads if isinstance(g, wp.array)}
        forward.append(wp.launch(function, size, arguments, device="cpu", record_cmd=True))
        backward.append(wp.launch(function, size, arguments, [], grads, device="cpu", adjoint=True, record_cmd=True))

    def once() -> None:
        for array in [*values, *adjoints.values()]:
            array.fill(0)
        if name == "lse":
            # The shift has no derivative, and NumPy finds it faster than Warp would.
            _, most, total = plan[0][2]
            most.numpy()[0], total.numpy()[0] = problem.operands[0].max(), 0
        for command in forward:
            command.launch()
        for seed, cotangent in zip(seeds, problem.cotangents, strict=True):
            seed[...] = cotangent
        for command in reversed(backward):
            command.launch()
        for gradient in filter(np.iscomplexobj, gradients):
            np.conjugate(gradient, out=gradient)

    return once
