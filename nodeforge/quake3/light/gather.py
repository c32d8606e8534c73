"""Adding up the direct light at points.

The points go in packets of eight neighbours, one to a lane. A packet walks the tree of lights once,
and works out what each light would give all eight. Only the shadow rays are cast one by one. The
packets are cut into the same blocks for any number of threads, so the result is the same too.
"""

from typing import NamedTuple

import numpy as np

from nodeforge.core.arrays import NONE, Flags, Floats, Indices, Wide, wide
from nodeforge.core.jit import kernel, step
from nodeforge.core.jit.lanes import (
    ALL_LANES,
    LANES,
    LaneRows,
    Lanes,
    at_most,
    first_lane,
    greater,
    if_below,
    last_lane,
    load,
    root,
    spread,
    store,
)
from nodeforge.core.threads import Threads
from nodeforge.quake3.light.falloff import arriving, as_from_target
from nodeforge.quake3.light.rays import (
    Vectors,
    Work,
    in_lanes,
    lane_dot,
    lane_minus,
    lane_moved,
    load_vectors,
    new_work,
    spread_vector,
)
from nodeforge.quake3.light.shadows import Audience, Casters, passing
from nodeforge.quake3.light.sources import LINEAR, SUN, WIDTH, LightTree, bearing
from nodeforge.quake3.model.vectors import dot, lengths, point_at

# A bunch stands for its lights if it looks small, or else if it is weak and not near. Larger
# values cast fewer rays, and make shadows coarser.
_SMALL = 0.08  # its radius over its distance
_NOT_NEAR = 0.7
_WEAK = 4.0  # the most that it could give

_LEAST_POINT_LIGHT = 1.0  # a point light ends where it gives no more than this, as in q3map2

# If a light gives this little, and reaches both ends of a packet or neither, the lanes between
# them cast no rays.
_FAINT = 2.0
_FAINTEST = 0.5  # and if this little, one ray does for all
_COMPACT = 112.0  # map units across such a packet, at most

_CELL = 16.0  # of the lattice along which points are sorted
_BLOCK = 256  # packets to a call

# The rows of a packet, and of its result.
_POINT, _NORMAL, _TWO_SIDED, _PACKET_ROWS = 0, 3, 6, 7
_COLOUR, _WAY, _SHADOWED, _DIRECTED, _RESULT_ROWS = 0, 3, 6, 7, 10
_SHARE_ROWS = 6  # one light's _COLOUR and _WAY


class Points(NamedTuple):
    """One row per place to be lit."""

    point: Floats
    normal: Floats  # zero for a point of the grid
    two_sided: Flags
    cluster: Indices


class Gathered(NamedTuple):
    """One row per point."""

    colour: Floats
    way: Floats  # towards the lights, weighted by what each gives
    shadowed: Floats  # how much more would arrive if nothing were in the way
    directed: Floats  # on the grid: the part of `colour` that comes along `way`


class _Packets(NamedTuple):
    rows: LaneRows  # _PACKET_ROWS for each
    used: Indices  # the bits of the lanes that are no mere padding
    cluster: Indices
    is_compact: Flags
    on_grid: bool


class _Scratch(NamedTuple):
    rays: Work
    nodes: Indices
    chosen: Indices
    guesses: Indices  # by light: the leaf that last stopped a ray to it, or NONE
    through: LaneRows  # red, green and blue
    shares: LaneRows  # on the grid, _SHARE_ROWS for each light that arrives


def gather(
    points: Points,
    tree: LightTree,
    casters: Casters,
    audience: Audience,
    threads: Threads,
    stage: str,
    on_grid: bool = False,
) -> tuple[Gathered, int]:
    """Return the light at each point, and the number of rays that were cast."""
    packets, place = _pack(points, on_grid)
    results = np.zeros((len(packets.used) * _RESULT_ROWS, LANES), np.float32)
    lights = len(tree.lights.kind)

    def gather_block(block: range) -> int:
        scratch = _Scratch(
            new_work(casters.tree, casters.filters.tree),
            np.empty(len(tree.slots.child), np.int32),
            np.empty(lights, np.int32),
            np.full(lights, NONE, np.int32),
            np.empty((3, LANES), np.float32),
            np.empty((lights * _SHARE_ROWS * on_grid, LANES), np.float32),
        )
        return _gather(packets, block.start, block.stop, tree, casters, audience, scratch, results)

    every = range(len(packets.used))
    blocks = [every[first : first + _BLOCK] for first in every[::_BLOCK]]
    rays = sum(threads.each(stage, gather_block, blocks))

    by_lane = results.reshape(-1, _RESULT_ROWS, LANES).swapaxes(1, 2).reshape(-1, _RESULT_ROWS)
    colour, way, shadowed, directed = np.split(
        by_lane.take(place, axis=0).astype(np.float64), [_WAY, _SHADOWED, _DIRECTED], axis=1
    )
    return Gathered(colour, way, shadowed[:, 0], directed), rays


def _pack(points: Points, on_grid: bool) -> tuple[_Packets, Wide]:
    """Pack neighbours that share a cluster and a bearing. Return each point's lane too."""
    group = points.cluster.astype(np.int64) * 27 + bearing(points.normal)
    order = np.argsort((group << 33) | _along_curve(points.point), kind="stable")

    # Each group starts a packet.
    firsts = np.flatnonzero(np.diff(group[order], prepend=NONE))
    sizes = np.diff(firsts, append=len(order))
    padded = -(-sizes // LANES) * LANES
    lanes = np.arange(len(order)) + np.repeat(np.cumsum(padded) - padded - firsts, sizes)
    place = np.empty(len(order), np.int64)
    place[order] = lanes

    # A spare lane repeats the one before it.
    is_used = np.zeros(padded.sum(), np.bool_)
    is_used[lanes] = True
    member = order[np.cumsum(is_used) - 1]
    table = np.column_stack([points.point, points.normal, points.two_sided])
    rows = in_lanes(table.astype(np.float32).take(member, axis=0))

    by_lane = rows.reshape(-1, _PACKET_ROWS, LANES)[:, :_NORMAL].transpose(2, 0, 1).copy()
    is_compact = lengths(np.ptp(by_lane, axis=0)) <= _COMPACT
    used = np.packbits(is_used, bitorder="little").astype(np.int32)
    return _Packets(rows, used, points.cluster[member[::LANES]], is_compact, on_grid), place


def _along_curve(points: Floats) -> Wide:
    """Return 33 bits that order points along a Z curve, which keeps neighbours together."""
    bits = np.arange(11)
    spaced = (((np.arange(1 << 11)[:, None] >> bits) & 1) << (3 * bits)).sum(axis=1)
    x, y, z = spaced[np.floor(points / _CELL).astype(np.int64) & (len(spaced) - 1)].T
    keys: Wide = x | (y << 1) | (z << 2)
    return keys


@kernel
def _gather(
    packets: _Packets,
    first: int,
    end: int,
    tree: LightTree,
    casters: Casters,
    audience: Audience,
    scratch: _Scratch,
    results: LaneRows,
) -> int:
    """Fill the results of a run of packets, and return the number of rays."""
    lights = tree.lights
    zero = spread(0.0)
    rays = 0

    for packet in range(first, end):
        points = load_vectors(packets.rows, packet * _PACKET_ROWS + _POINT)
        normals = load_vectors(packets.rows, packet * _PACKET_ROWS + _NORMAL)
        two_sided = load(packets.rows, packet * _PACKET_ROWS + _TWO_SIDED)
        result = packet * _RESULT_ROWS
        shares = 0

        for row in range(_choose_lights(packets, packet, tree, scratch)):
            light = wide(scratch.chosen[row])
            if not (lights.on_grid[light] if packets.on_grid else lights.on_surfaces[light]):
                continue

            amount, way = arriving(lights, light, points, normals)
            if packets.on_grid:
                amount, way = as_from_target(lights, light, points, amount, way)
            else:
                cosine = lane_dot(normals, way)
                cosine = greater(cosine, zero - cosine * two_sided)
                if lights.has_angle[light] and lights.kind[light] == LINEAR:
                    # As in q3map2, the angle weakens the light before the distance is taken off.
                    strength = spread(abs(lights.strength[light]))
                    amount = greater(amount - strength + strength * cosine, zero)
                elif lights.has_angle[light]:
                    amount = amount * cosine
                else:
                    amount = if_below(zero, cosine, amount, zero)
            if lights.kind[light] < SUN:
                amount = if_below(spread(_LEAST_POINT_LIGHT), amount, amount, zero)

            lit = packets.used[packet] & ~at_most(amount, zero)
            if not lit:
                continue
            enough = wide(LANES)
            if packets.is_compact[packet] and at_most(amount, spread(_FAINT)) == ALL_LANES:
                enough = 1 if at_most(amount, spread(_FAINTEST)) == ALL_LANES else 2
            rays += _cast(packets, packet, lit, enough, tree, light, casters, audience, scratch)

            through = load_vectors(scratch.through, 0)
            lost = amount * (spread(1.0) - greater(greater(through[0], through[1]), through[2]))
            store(results, result + _SHADOWED, load(results, result + _SHADOWED) + lost)

            tint = spread_vector(point_at(lights.colour, light))
            colour = tint[0] * through[0], tint[1] * through[1], tint[2] * through[2]
            signed = amount if lights.strength[light] > 0 else zero - amount
            _add(results, result + _COLOUR, colour, signed)
            _add(results, result + _WAY, way, amount * root(lane_dot(colour, colour)))

            if packets.on_grid:
                given = lane_moved((zero, zero, zero), colour, signed)
                _store_vectors(scratch.shares, shares * _SHARE_ROWS + _COLOUR, given)
                _store_vectors(scratch.shares, shares * _SHARE_ROWS + _WAY, way)
                shares += 1

        # Only now is the main direction known, and so how much of each light is along it.
        main = load_vectors(results, result + _WAY)
        length = greater(root(lane_dot(main, main)), spread(1e-12))
        for share in range(shares):
            way = load_vectors(scratch.shares, share * _SHARE_ROWS + _WAY)
            given = load_vectors(scratch.shares, share * _SHARE_ROWS + _COLOUR)
            _add(results, result + _DIRECTED, given, greater(lane_dot(way, main) / length, zero))

    return rays


@step
def _store_vectors(table: LaneRows, row: int, vectors: Vectors) -> None:
    store(table, row, vectors[0])
    store(table, row + 1, vectors[1])
    store(table, row + 2, vectors[2])


@step
def _add(table: LaneRows, row: int, vectors: Vectors, weight: Lanes) -> None:
    _store_vectors(table, row, lane_moved(load_vectors(table, row), vectors, weight))


@step
def _in_sight(tree: LightTree, row: int, cluster: int) -> bool:
    return bool(tree.sight[row, cluster >> 3] >> (cluster & 7) & 1)


@step
def _sizes(vectors: Vectors) -> Vectors:
    """Drop the signs."""
    x, y, z = vectors
    zero = spread(0.0)
    return greater(x, zero - x), greater(y, zero - y), greater(z, zero - z)


@step
def _choose_lights(packets: _Packets, packet: int, tree: LightTree, scratch: _Scratch) -> int:
    """List the lights and bunches that may reach a packet, and return their number."""
    slots = tree.slots
    zero = spread(0.0)
    cluster = wide(packets.cluster[packet])
    points = load_vectors(packets.rows, packet * _PACKET_ROWS + _POINT)
    normals = load_vectors(packets.rows, packet * _PACKET_ROWS + _NORMAL)
    one_sided = at_most(load(packets.rows, packet * _PACKET_ROWS + _TWO_SIDED), zero)

    count = 0
    for sun in range(tree.suns):
        if _in_sight(tree, wide(tree.lights.sight[sun]), cluster):
            scratch.chosen[count] = sun
            count += 1

    scratch.nodes[0] = 0
    depth = 1
    while depth:
        depth -= 1
        node = wide(scratch.nodes[depth])
        for slot in range(node * WIDTH, (node + 1) * WIDTH):
            if slots.sight[slot] == NONE or not _in_sight(tree, wide(slots.sight[slot]), cluster):
                continue

            # Find the lanes that the box is within reach of, and not wholly behind.
            half = point_at(slots.half, slot)
            offset = lane_minus(spread_vector(point_at(slots.centre, slot)), points)
            x, y, z = lane_minus(_sizes(offset), spread_vector(half))
            gap = greater(x, zero), greater(y, zero), greater(z, zero)
            gap_squared = lane_dot(gap, gap)
            rise = lane_dot(normals, offset) + lane_dot(_sizes(normals), spread_vector(half))
            live = at_most(gap_squared, spread(slots.reach[slot] * slots.reach[slot]))
            live &= at_most(zero, rise) | ~one_sided
            if not live:
                continue

            if slots.child[slot] != NONE:
                fits = 0
                if slots.power[slot] > 0:
                    size = spread(dot(half, half)) / lane_dot(offset, offset)
                    fits = at_most(spread(slots.power[slot] / _WEAK), gap_squared)
                    fits &= at_most(size, spread(_NOT_NEAR * _NOT_NEAR))
                    fits |= at_most(size, spread(_SMALL * _SMALL))
                if live & ~fits:
                    scratch.nodes[depth] = slots.child[slot]
                    depth += 1
                    continue

            light = slots.light[slot]
            if _in_sight(tree, wide(tree.lights.sight[light]), cluster):
                scratch.chosen[count] = light
                count += 1

    return count


@step
def _cast(
    packets: _Packets,
    packet: int,
    lit: int,
    enough: int,
    tree: LightTree,
    light: int,
    casters: Casters,
    audience: Audience,
    scratch: _Scratch,
) -> int:
    """Fill `scratch.through` for the lanes in `lit`, and return the number of rays.

    If the first `enough` rays agree, they stand for the rest.
    """
    through = scratch.through
    _store_vectors(through, 0, spread_vector((0.0, 0.0, 0.0)))
    rows = packets.rows[packet * _PACKET_ROWS + _POINT :]
    guess = wide(scratch.guesses[light])
    previous = (0.0, 0.0, 0.0)
    rays = 0

    while lit:
        # Take the lanes from both ends in turn. Half of the lights start at each.
        lane = last_lane(lit) if (rays + light) & 1 else first_lane(lit)
        lit &= ~(1 << lane)
        start = np.float64(rows[0, lane]), np.float64(rows[1, lane]), np.float64(rows[2, lane])
        share, guess = passing(casters, audience, tree.lights, light, start, guess, scratch.rays)
        through[0, lane], through[1, lane], through[2, lane] = share
        rays += 1

        if lit and rays == enough and (rays == 1 or share == previous):
            _store_vectors(through, 0, spread_vector(share))
            break
        previous = share

    scratch.guesses[light] = guess
    return rays
