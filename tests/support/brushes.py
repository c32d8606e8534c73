"""Brush maps written from a few numbers, and compiled."""

import tempfile
from pathlib import Path
from typing import NamedTuple

import numpy as np

from nodeforge import Quake3Report, compile_quake3
from nodeforge.quake3.formats.ibsp import Ibsp, read_ibsp

GAME = Path(__file__).parents[2] / "data/quake3"
WALL, DETAIL = "sample/wall", 0x8000000
OLD = "{points} {shader} 0 0 0 1 1 {flags} 0 0"


def numbers(values):
    return " ".join(f"{value:.10g}" for value in values)


def side(normal, point, shader=WALL, flags=0, form=OLD):
    """A side through the point, facing along the normal."""
    normal, point = np.array(normal, float), np.array(point, float)
    right = np.cross((0, 1, 0) if abs(normal[2]) >= abs(normal).max() else (0, 0, 1), normal)
    corners = point, point + 64 * np.cross(normal, right), point + 64 * right
    points = " ".join(f"( {numbers(corner + 0)} )" for corner in corners)
    return form.format(points=points, shader=shader, flags=flags) + "\n"


def box(low, high, shader=WALL, flags=0, extra="", form=OLD):
    """`shader` may be a list, for the sides -x, +x, -y, +y, -z, +z."""
    shaders = [shader] * 6 if isinstance(shader, str) else shader
    normals = [way * axis for axis in np.eye(3) for way in (-1, 1)]
    sides = (
        side(*each, flags, form) for each in zip(normals, [low, high] * 3, shaders, strict=True)
    )
    return "{\n" + "".join(sides) + extra + "}\n"


def shell(low, high):
    """Six walls round the space between two corners, in the order of a box's sides."""
    walls = []
    for axis in np.eye(3):
        outer = np.array(low) - 16, np.array(high) + 16
        walls.append(box(outer[0], np.where(axis, low, outer[1])))
        walls.append(box(np.where(axis, high, outer[0]), outer[1]))
    return walls


def patch(columns, shader=WALL):
    rows = (
        " ".join(f"( {numbers(point)} {x} {y} )" for y, point in enumerate(column))
        for x, column in enumerate(columns)
    )
    grid, size = "".join(f"( {row} )\n" for row in rows), f"{len(columns)} {len(columns[0])}"
    return f"{{\npatchDef2\n{{\n{shader}\n( {size} 0 0 0 )\n(\n{grid})\n}}\n}}\n"


def entity(classname, *primitives, **keys):
    pairs = "".join(
        f'"{key}" "{value}"\n' for key, value in {"classname": classname, **keys}.items()
    )
    return "{\n" + pairs + "".join(primitives) + "}\n"


def start(x=32, y=32, z=32):
    return entity("info_player_deathmatch", origin=f"{x} {y} {z}")


def room(*inside, others="", size=(256, 256, 128), **keys):
    """A sealed room with a corner at the origin and a player in that corner."""
    return entity("worldspawn", *shell((0, 0, 0), size), *inside, **keys) + start() + others


def from_plan(picture, *inside, others="", **keys):
    """Each # is a pillar from floor to ceiling in a 128-unit square. Row 0 is at y = 0."""
    rows = picture.split()
    pillars = [
        box((128 * x, 128 * y, 0), (128 * x + 128, 128 * y + 128, 128))
        for y, row in enumerate(rows)
        for x, mark in enumerate(row)
        if mark == "#"
    ]
    return room(
        *pillars, *inside, others=others, size=(128 * len(rows[0]), 128 * len(rows), 128), **keys
    )


def random_map(seed):
    """Slanted boulders at any angle, off the grid, some of them detail."""
    random, boulders = np.random.default_rng(seed), []
    for index in range(24):
        middle, half = random.uniform(150, 1400, 3) * (1, 1, 0.15), random.uniform(30, 260, 3)
        turn = np.linalg.qr(random.normal(size=(3, 3)))[0] if index % 3 else np.eye(3)
        normals = [*turn, *-turn, *random.normal(size=(2, 3))]
        reach = [*half, *half, *half[:2] / 2]
        flags = DETAIL * (index % 4 == 0)
        boulders.append(
            "{\n"
            + "".join(
                side(n, middle + n * r, flags=flags) for n, r in zip(normals, reach, strict=True)
            )
            + "}\n"
        )
    starts = "".join(start(*random.uniform(20, 1500, 2), 100) for _ in range(8))
    return room(*boulders, others=starts, size=(1536, 1536, 256))


class Result(NamedTuple):
    report: Quake3Report
    files: dict[str, bytes]  # by suffix

    @property
    def bsp(self) -> Ibsp:
        assert self.report.ok, self.report.cause
        return read_ibsp(self.files[".bsp"])


def compiled(text, game=GAME, **options):
    with tempfile.TemporaryDirectory() as folder:
        source = Path(folder, "a.map")
        source.write_bytes(text.encode() if isinstance(text, str) else text)
        report = compile_quake3(source, Path(folder, "a.bsp"), game=game, **{"jobs": 1, **options})
        assert "broke down" not in report.cause
        return Result(report, {path.suffix: path.read_bytes() for path in Path(folder).iterdir()})
