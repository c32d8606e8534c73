"""Whether the lumps of a .bsp fit together. The engine tests little of this before it uses them."""

from collections.abc import Iterator

import numpy as np

from nodeforge.core.arrays import Flags, runs
from nodeforge.core.components import components
from nodeforge.core.findings import finding
from nodeforge.core.wording import listed
from nodeforge.quake3.formats import ibsp
from nodeforge.quake3.formats.ibsp import Ibsp, read_entities, read_visibility
from nodeforge.quake3.model import flags
from nodeforge.quake3.model.source import value_of
from nodeforge.reports import Finding

_NEEDED = ("shaders", "planes", "nodes", "leaves", "models")
_REFERENCES = (  # the lump, what one record is called, its field, and the lump that it points into
    ("nodes", "node", "plane", "planes"),
    ("leaves", "leaf record", "surfaces", "leaf_surfaces"),
    ("leaves", "leaf record", "brushes", "leaf_brushes"),
    ("leaf_surfaces", "leaf surface", "", "surfaces"),
    ("leaf_brushes", "leaf brush record", "", "brushes"),
    ("models", "model", "surfaces", "surfaces"),
    ("models", "model", "brushes", "brushes"),
    ("brushes", "brush record", "sides", "sides"),
    ("brushes", "brush record", "shader", "shaders"),
    ("sides", "side", "plane", "planes"),
    ("sides", "side", "shader", "shaders"),
    ("fogs", "fog", "brush", "brushes"),
    ("surfaces", "surface", "shader", "shaders"),
    ("surfaces", "surface", "vertices", "vertices"),
    ("surfaces", "surface", "indices", "indices"),
)


def _fault(code: str, noun: str, which: Flags, what: str) -> Iterator[Finding]:
    if which.any():
        yield finding("fault", code, f"{listed(noun, which)}: {what}")


def unsafe(bsp: Ibsp) -> list[Finding]:
    """Return the faults that make it unsafe to follow its indices."""
    found = [
        finding("fault", "missing-lump", f"it has no {name}")
        for name in _NEEDED
        if not len(getattr(bsp, name))
    ]
    for name, noun, field, target in _REFERENCES:
        records, size = getattr(bsp, name), len(getattr(bsp, target))
        rows = (records[field] if field else records).astype(np.int64)
        first, count = rows.T if rows.ndim > 1 else (rows, 1)
        beyond = (count < 0) | (count > 0) & ((first < 0) | (first + count > size))
        found += _fault(
            "bad-index", noun, beyond, f"pointing beyond the {size:,} {target.replace('_', ' ')}"
        )
    normals, distances = bsp.planes["normal"], bsp.planes["distance"]
    usable = (
        (np.abs(normals) < 1.01).all(axis=1)
        & (np.abs(normals) > 0.5).any(axis=1)
        & (np.abs(distances) < 1e7)
    )
    found += _fault("bad-plane", "plane", ~usable, "not a unit normal and a distance in the world")
    return found or list(_tree(bsp))


def _tree(bsp: Ibsp) -> Iterator[Finding]:
    children, count = np.column_stack([bsp.nodes["front"], bsp.nodes["back"]]), len(bsp.nodes)
    beyond = (children.max(axis=1) >= count) | (~children.min(axis=1) >= len(bsp.leaves))
    yield from _fault("bad-index", "node", beyond, "a child does not exist")
    if not beyond.any():
        parents, inner = np.nonzero(children >= 0)[0], children[children >= 0]
        astray = np.bincount(inner, minlength=count) != (np.arange(count) > 0)
        astray |= components(count, parents, inner) != 0
        yield from _fault("bad-tree", "node", astray, "not reached exactly once from the root")


def unplayable(bsp: Ibsp) -> list[Finding]:
    """Its indices must be safe."""
    return [*_entities(bsp), *_limits(bsp), *_brushes(bsp), *_surfaces(bsp), *_visibility(bsp)]


def _entities(bsp: Ibsp) -> Iterator[Finding]:
    entities = read_entities(bsp)
    if not entities or value_of(entities[0], "classname").lower() != "worldspawn":
        yield finding("fault", "entities", "the first entity is not a worldspawn")
    known = {f"*{number}" for number in range(len(bsp.models))}
    models = [value_of(entity, "model") for entity in entities]
    lacking = np.array([name.startswith("*") and name not in known for name in models], np.bool_)
    yield from _fault("entities", "entity record", lacking, "its model does not exist")


def _limits(bsp: Ibsp) -> Iterator[Finding]:
    areas = int(bsp.leaves["area"].max()) + 1
    for name, count, most in (
        ("models", len(bsp.models), flags.MAX_MODELS),
        ("areas", areas, flags.MAX_AREAS),
    ):
        if count > most:
            yield finding(
                "fault", "limit", f"it has {count:,} {name}, and the engine allows {most}"
            )
    if bsp.leaves["cluster"].max() < 0:
        yield finding("fault", "no-clusters", "every leaf is solid")


def _brushes(bsp: Ibsp) -> Iterator[Finding]:
    first, count = bsp.brushes["sides"].T
    boxed = count >= 6
    normals = bsp.planes["normal"][bsp.sides["plane"][first[boxed, None] + np.arange(6)]]
    boxed[boxed] = (normals[:, np.arange(6), np.arange(6) // 2] * np.tile([-1, 1], 3) > 0.999).all(
        axis=1
    )
    yield from _fault("brush-box", "brush record", ~boxed, "the first six sides are not its box")


def _surfaces(bsp: Ibsp) -> Iterator[Finding]:
    kind = bsp.surfaces["type"]
    grid = bsp.surfaces["grid"]
    vertices = bsp.surfaces["vertices"][:, 1]
    first, indices = bsp.surfaces["indices"].T
    meshed, fog = (kind == ibsp.PLANAR) | (kind == ibsp.SOUP), bsp.surfaces["fog"]
    large = (vertices > flags.MAX_SURFACE_VERTICES) | (indices > flags.MAX_SURFACE_INDICES)
    counts = np.where(meshed & ~large, indices, 0)
    owner, index = np.repeat(np.arange(len(kind)), counts), bsp.indices[runs(first, counts)]
    astray = np.bincount(owner, (index < 0) | (index >= vertices[owner]), len(kind)) > 0
    sized = ((grid % 2 == 1) & (grid >= 3) & (grid <= flags.MAX_PATCH_SIDE)).all(axis=1)
    for which, what in (
        ((kind < ibsp.PLANAR) | (kind > ibsp.FLARE), "of no known type"),
        (meshed & large, "more vertices or indices than the engine draws at once"),
        (astray | (counts % 3 != 0), "the indices do not make triangles of its vertices"),
        (
            (kind == ibsp.PATCH) & ~(sized & (grid.prod(axis=1) == vertices)),
            "a grid of the wrong size",
        ),
        ((fog < -1) | (fog >= max(len(bsp.fogs), 1)), "in a fog that does not exist"),
    ):
        yield from _fault("bad-surface", "surface", which, what)
    lost = ~np.isfinite(bsp.vertices["point"]).all(axis=1)
    yield from _fault("bad-surface", "vertex record", lost, "not a point")


def _visibility(bsp: Ibsp) -> Iterator[Finding]:
    rows = read_visibility(bsp)
    if not len(bsp.visibility):
        yield finding(
            "warning", "no-visibility", "it has no visibility, so all of it is always drawn"
        )
    elif rows is None or bsp.leaves["cluster"].max() >= len(rows):
        yield finding("fault", "visibility-size", "the visibility lacks a row for some clusters")
    else:
        own = np.arange(len(rows))
        yield from _fault(
            "visibility-hides",
            "cluster",
            rows[own, own >> 3] >> (own & 7) & 1 == 0,
            "hidden from itself",
        )
