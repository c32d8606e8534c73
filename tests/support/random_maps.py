"""Hypothesis strategies for maps."""

import random

from hypothesis import strategies as st

from tests.support.sketch import Sketch


def mesh(seed, size, scale=64, fractions=False):
    """A sound map: a jittered grid of triangles, each solid or of a random sector."""
    rng = random.Random(seed)

    def corner(i, j):
        nudge = (lambda: rng.uniform(-0.2, 0.2)) if rng.random() < 0.6 else (lambda: 0)
        point = (i + nudge()) * scale, (j + nudge()) * scale
        return tuple(round(value, 3 if fractions else None) for value in point)

    points = {(i, j): corner(i, j) for i in range(size + 1) for j in range(size + 1)}
    owner = {}
    for i in range(size):
        for j in range(size):
            a, b, c, d = (i, j), (i, j + 1), (i + 1, j + 1), (i + 1, j)
            for p, q, r in [(a, b, c), (a, c, d)] if rng.random() < 0.5 else [(a, b, d), (b, c, d)]:
                if not owner or rng.random() < 0.8:
                    sector = rng.randrange(size * size)
                    owner |= {(p, q): sector, (q, r): sector, (r, p): sector}
    sketch = Sketch()
    for (p, q), front in owner.items():
        back = owner.get((q, p))
        if back is None or front < back:
            sketch.line(points[p], points[q], front, back)
    return sketch


def scribble(seed, count, spread, scale=1):
    """Any lines at all: crossing, overlapping, unclosed, and with sectors at random."""
    rng = random.Random(seed)
    sketch = Sketch().line((0, 0), (0, scale), 0)
    for _ in range(count):
        start, end = ([scale * rng.randint(-spread, spread) for _ in "xy"] for _ in "12")
        sketch.line(start, end, rng.randrange(4), rng.choice([None, None, 0, 1, 2, 3]))
    return sketch


seeds = st.integers(0, 2**32)
sound_maps = st.builds(mesh, seeds, st.integers(1, 7), st.sampled_from([16, 64, 1000, 4000]))
wild_maps = st.builds(
    scribble, seeds, st.integers(1, 30), st.sampled_from([2, 4, 30]), st.sampled_from([1, 16, 500])
)
fractional_maps = st.builds(
    mesh, seeds, st.integers(1, 6), st.sampled_from([1, 50, 5000]), st.just(True)
)
