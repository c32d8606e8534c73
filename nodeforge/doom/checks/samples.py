"""How many points, rays and viewpoints a map is tried with.

A small map has few places for a fault to hide in, so its samples are smaller. Larger numbers for
each line would find narrower faults, but checking a map would then cost more than rebuilding it.
"""

from nodeforge.options import DEFAULT_RAYS, DEFAULT_VIEWPOINTS

_MOST_PROBES = 20_000
_PROBES_PER_LINE = 16
_RAYS_PER_LINE = 32
_LINES_PER_VIEWPOINT = 10

_FEWEST_LINES = 32  # a smaller map is sampled as if it had this many


def probe_count(line_count: int) -> int:
    """Return how many random points to look up in a map's tree."""
    return min(_MOST_PROBES, _PROBES_PER_LINE * max(line_count, _FEWEST_LINES))


def ray_count(asked: int, line_count: int) -> int:
    """Return how many rays to shoot. Any number but the default is taken as it is."""
    if asked != DEFAULT_RAYS:
        return asked
    return min(asked, _RAYS_PER_LINE * max(line_count, _FEWEST_LINES))


def viewpoint_count(asked: int, line_count: int) -> int:
    """Return how many places to look from. Any number but the default is taken as it is."""
    if asked != DEFAULT_VIEWPOINTS:
        return asked
    return min(asked, max(line_count, _FEWEST_LINES) // _LINES_PER_VIEWPOINT)
