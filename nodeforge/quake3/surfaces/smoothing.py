"""Smoothing normals where faces meet at a shallow angle, so that light shows no crease there."""

import numpy as np

from nodeforge.core.arrays import Floats, Indices, runs
from nodeforge.quake3.model.polygons import means
from nodeforge.quake3.model.vectors import dots, units
from nodeforge.quake3.surfaces.searches import first_alike

_PLACES = 6  # of a cosine that count, so that the result does not hang on a machine's last digit


def smoothed_normals(points: Floats, models: Indices, normals: Floats, angles: Floats) -> Floats:
    """Return each vertex's normal, averaged with those of the other faces at its point.

    Two are averaged if they differ by less than the angle of each, in degrees.
    """
    rows = np.flatnonzero(angles > 0)
    if not len(rows):
        return normals

    # Each plane counts once at a point, however many of its faces meet there.
    place = first_alike(points[rows], models[rows])
    firsts, voter_of = np.unique(
        first_alike(place, normals[rows], angles[rows]), return_inverse=True
    )
    place = place[firsts]
    votes = normals[rows[firsts]]
    least_cosine = np.cos(np.radians(angles[rows[firsts]].clip(max=179))).round(_PLACES)

    # Pair each voter with all those at its point.
    order = np.argsort(place, kind="stable")
    counts = np.bincount(place)[place]
    one = np.repeat(np.arange(len(place)), counts)
    other = order[runs(np.searchsorted(place[order], place), counts)]

    cosine = dots(votes[one], votes[other]).round(_PLACES)
    shallow = (cosine > np.maximum(least_cosine[one], least_cosine[other])) | (one == other)
    averages = units(means(one[shallow], votes[other[shallow]], len(place)))

    smoothed = normals.copy()
    smoothed[rows] = averages[voter_of]
    return smoothed
