"""The table of finished surfaces, and what is done to it as a whole."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from nodeforge.core.arrays import NONE, Flags, Floats, Indices, concatenate, runs, starts_of, take
from nodeforge.quake3.bsp.filtering import LeafItems
from nodeforge.quake3.formats.ibsp import Lump

_FIRST = 0  # the column of a span that says where it starts


class Surfaces(NamedTuple):
    """Model after model. The vertices and indices are in no particular order of surfaces."""

    records: Lump
    vertices: Lump
    indices: Lump
    model: Indices
    entity: Indices  # of the .map, whose keys say how it is lit
    box: Floats
    curve: Floats  # the length of a patch's longest
    facing: Floats  # the normal of one of its triangles, or zero for a patch
    parent: Indices  # the surface in the sky room that this is a copy of, or NONE
    leaves: LeafItems

    def vertex_owners(self) -> Indices:
        """Return the surface that each vertex belongs to."""
        first, count = self.records["vertices"].T
        owners = np.empty(len(self.vertices), np.int32)
        owners[runs(first, count)] = np.repeat(np.arange(len(count)), count)
        return owners


def join_surfaces(parts: Sequence[Surfaces]) -> Surfaces:
    """Put tables of surfaces together, with each model's as one run, as the file stores them.

    A `parent` is a row of the first table.
    """
    sizes = np.array([[len(part.model), len(part.vertices), len(part.indices)] for part in parts])
    first_surface, first_vertex, first_index = (np.cumsum(sizes, axis=0) - sizes).T
    surface_counts = sizes[:, 0]

    records = np.concatenate([part.records for part in parts])
    records["vertices"][:, _FIRST] += np.repeat(first_vertex, surface_counts)
    records["indices"][:, _FIRST] += np.repeat(first_index, surface_counts)

    leaves = concatenate([part.leaves for part in parts])
    listed = leaves.item + np.repeat(first_surface, [len(part.leaves.item) for part in parts])

    model = np.concatenate([part.model for part in parts])
    order = np.argsort(model, kind="stable")
    new_row = np.argsort(order).astype(np.int32)
    parent = np.concatenate([part.parent for part in parts])[order]

    return Surfaces(
        records=records[order],
        vertices=np.concatenate([part.vertices for part in parts]),
        indices=np.concatenate([part.indices for part in parts]),
        model=model[order],
        entity=np.concatenate([part.entity for part in parts])[order],
        box=np.concatenate([part.box for part in parts])[order],
        curve=np.concatenate([part.curve for part in parts])[order],
        facing=np.concatenate([part.facing for part in parts])[order],
        parent=np.where(parent == NONE, parent, new_row[parent]),
        leaves=LeafItems(new_row[listed], leaves.leaf),
    )


def pick_surfaces(surfaces: Surfaces, wanted: Flags) -> Surfaces:
    """Return some surfaces, with only their own vertices and indices. None may have a parent."""
    records = surfaces.records[wanted]
    vertices = surfaces.vertices[runs(*records["vertices"].T)]
    indices = surfaces.indices[runs(*records["indices"].T)]
    for column in ("vertices", "indices"):
        _, counts = records[column].T
        records[column] = spans(starts_of(counts))

    listed = take(surfaces.leaves, wanted[surfaces.leaves.item])
    new_row = starts_of(wanted)
    return Surfaces(
        records=records,
        vertices=vertices,
        indices=indices,
        model=surfaces.model[wanted],
        entity=surfaces.entity[wanted],
        box=surfaces.box[wanted],
        curve=surfaces.curve[wanted],
        facing=surfaces.facing[wanted],
        parent=surfaces.parent[wanted],
        leaves=LeafItems(new_row[listed.item], listed.leaf),
    )


def spans(starts: Indices) -> Indices:
    """Return runs as the file stores them: a first row and a count."""
    return np.column_stack([starts[:-1], np.diff(starts)])
