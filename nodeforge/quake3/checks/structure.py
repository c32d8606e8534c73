"""Whether the lumps of a .bsp fit together. The engine tests little of this before it uses them."""

from typing import NamedTuple

import numpy as np

from nodeforge.core.arrays import Flags
from nodeforge.core.components import components
from nodeforge.core.findings import Kind, finding
from nodeforge.core.wording import listed
from nodeforge.quake3.checks import kinds
from nodeforge.quake3.formats.ibsp import Ibsp
from nodeforge.quake3.model.space import ROOT, Nodes, Space
from nodeforge.quake3.model.vectors import Planes
from nodeforge.reports import Finding

_NEEDED = ("shaders", "planes", "nodes", "leaves", "models")

# The largest coordinate of a unit normal is between 0.577 and 1. These leave room for rounding.
_LEAST_COORDINATE = 0.5
_MOST_COORDINATE = 1.01
_MOST_DISTANCE = 1e7  # far outside any world


class _Reference(NamedTuple):
    """A field that holds an index into another lump, or a first index and a count."""

    lump: str
    noun: str  # what a message calls one of its records
    field: str  # "" if the record is the index itself
    target: str


_REFERENCES = (
    _Reference("nodes", "node", "plane", "planes"),
    _Reference("leaves", "leaf record", "surfaces", "leaf_surfaces"),
    _Reference("leaves", "leaf record", "brushes", "leaf_brushes"),
    _Reference("leaf_surfaces", "leaf surface", "", "surfaces"),
    _Reference("leaf_brushes", "leaf brush record", "", "brushes"),
    _Reference("models", "model", "surfaces", "surfaces"),
    _Reference("models", "model", "brushes", "brushes"),
    _Reference("brushes", "brush record", "sides", "sides"),
    _Reference("brushes", "brush record", "shader", "shaders"),
    _Reference("sides", "side", "plane", "planes"),
    _Reference("sides", "side", "shader", "shaders"),
    _Reference("fogs", "fog", "brush", "brushes"),
    _Reference("surfaces", "surface", "shader", "shaders"),
    _Reference("surfaces", "surface", "vertices", "vertices"),
    _Reference("surfaces", "surface", "indices", "indices"),
)


def report(kind: Kind, noun: str, which: Flags, complaint: str) -> list[Finding]:
    """Return one finding that names the flagged records, or none if none is flagged."""
    if not which.any():
        return []
    return [finding(kind, f"{listed(noun, which)}: {complaint}")]


def unsafe(bsp: Ibsp) -> list[Finding]:
    """Return the faults that make it unsafe to follow a .bsp's indices."""
    found = []
    for name in _NEEDED:
        if not len(getattr(bsp, name)):
            found.append(finding(kinds.MISSING_LUMP, f"it has no {name}"))

    for reference in _REFERENCES:
        found += _check_reference(bsp, reference)
    found += _check_planes(bsp)

    if found:
        return found
    return _check_tree(bsp)


def space_of(bsp: Ibsp) -> Space:
    """Copy the tree out of its records, for kernels. It must have passed `unsafe`."""
    planes = Planes(*(bsp.planes[name].astype(float) for name in Planes._fields))
    nodes = Nodes(*(bsp.nodes[name].astype(np.int32) for name in Nodes._fields))
    return Space(planes, nodes)


def _check_reference(bsp: Ibsp, reference: _Reference) -> list[Finding]:
    """Find the records whose field points outside its target lump."""
    records = getattr(bsp, reference.lump)
    values = records[reference.field] if reference.field else records
    values = values.astype(np.int64)  # so that a first index plus a count cannot wrap

    if values.ndim > 1:
        first, count = values.T
    else:
        first = values
        count = 1

    # A run of no records may start anywhere.
    size = len(getattr(bsp, reference.target))
    outside = (first < 0) | (first + count > size)
    wrong = (count < 0) | ((count > 0) & outside)

    target = reference.target.replace("_", " ")
    return report(kinds.BAD_INDEX, reference.noun, wrong, f"pointing beyond the {size:,} {target}")


def _check_planes(bsp: Ibsp) -> list[Finding]:
    """Find the planes whose numbers make no sense. A NaN fails every one of these tests."""
    coordinates = np.abs(bsp.planes["normal"])
    usable = (coordinates < _MOST_COORDINATE).all(axis=1)
    usable &= (coordinates > _LEAST_COORDINATE).any(axis=1)
    usable &= np.abs(bsp.planes["distance"]) < _MOST_DISTANCE

    complaint = "not a unit normal and a distance in the world"
    return report(kinds.BAD_PLANE, "plane", ~usable, complaint)


def _check_tree(bsp: Ibsp) -> list[Finding]:
    """Check that the nodes form one tree, so that every walk down it ends."""
    count = len(bsp.nodes)
    children = np.column_stack([bsp.nodes["front"], bsp.nodes["back"]])

    # A negative child is ~leaf, so the lowest child is the highest leaf.
    highest_node = children.max(axis=1)
    highest_leaf = ~children.min(axis=1)
    beyond = (highest_node >= count) | (highest_leaf >= len(bsp.leaves))
    if beyond.any():
        return report(kinds.BAD_INDEX, "node", beyond, "a child does not exist")

    # The root has no parent, and every other node has one.
    is_node = children >= 0
    parents, _ = np.nonzero(is_node)
    child_nodes = children[is_node]
    wanted_parents = np.arange(count) != ROOT
    astray = np.bincount(child_nodes, minlength=count) != wanted_parents

    # Nodes in a loop have one parent each too, but are not joined to the root.
    astray |= components(count, parents, child_nodes) != ROOT
    return report(kinds.BAD_TREE, "node", astray, "not reached exactly once from the root")
