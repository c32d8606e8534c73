"""What any view of a map takes of vanilla's renderer.

For each view, the tree is walked as vanilla walks it: the near child first, and the far one only
if some of its box can still be seen. frame.py counts what each wall on the way uses up.

Two trees of one map may share much. A view that meets only the shared part takes the same with
both, and so need be drawn only once.
"""

import copy
from typing import NamedTuple

import numpy as np

from nodeforge.core.arrays import NONE, Flags, Floats, Indices, Wide, take, unsigned, wide
from nodeforge.core.jit import kernel, step
from nodeforge.core.threads import Threads
from nodeforge.doom.checks.frame import (
    Frame,
    Room,
    Wall,
    clear,
    draw_wall,
    empty_frame,
    enter_subsector,
    gaps_in,
    is_full,
    leave_subsector,
)
from nodeforge.doom.checks.projection import (
    TURN,
    Eye,
    Tables,
    angle_to,
    columns_between,
    engine_tables,
    faces_eye,
)
from nodeforge.doom.formats.looks import Looks, with_doors_open
from nodeforge.doom.formats.read_nodes import StoredTree
from nodeforge.doom.model.geometry import Ray
from nodeforge.doom.model.level import Level
from nodeforge.doom.model.limits import FRAME_LIMITS
from nodeforge.doom.model.locate import VANILLA, goes_back, subsector_sectors
from nodeforge.doom.model.sides import line_of
from nodeforge.doom.model.tree import BOTTOM, LEFT, RIGHT, TOP, Boxes, Nodes, Tree
from nodeforge.doom.model.units import FRACTION_BITS, UNIT

EYE_HEIGHT = 41  # a player's, above the floor
_HEADROOM = 4  # the least from the eye to the ceiling

_TWO_SIDED = 4  # a linedef's flag
_LIMIT_COUNT = len(FRAME_LIMITS)

# Behind a two-sided line that has no back, vanilla reads these heights from address 0 of DOS.
_NULL_SECTOR = (0x00199257, 0x007006F4)

# A view reads few rows but all of their cells, so each table is one array, with these columns.
_X1, _Y1, _X2, _Y2, _ANGLE, _BACK, _TEXTURES = range(7)  # of the segs
_X, _Y, _DX, _DY, _CHILDREN = range(5)  # of the nodes; the back child follows the front one
_FIRST_SEG, _STOP_SEG, _SECTOR = range(3)  # of the subsectors
_FLOOR, _CEILING, _FLOOR_LOOK, _CEILING_LOOK, _LIGHT, _SKY = range(6)  # of the sectors

_UPPER, _LOWER, _MIDDLE = 1, 2, 4  # the bits of a seg's textures


_VIEWS_PER_THREAD = 48  # fewer do not repay handing them over


class Views(NamedTuple):
    """One row per view. Positions are in 16.16, and a whole turn from east is 2**32."""

    x: Wide
    y: Wide
    angle: Wide
    doors_open: Flags


def angles_from(degrees: Floats) -> Wide:
    """Convert degrees to the angles of `Views`."""
    angles: Wide = np.rint(degrees % 360 / 360 * TURN).astype(np.int64) % TURN
    return angles


class Scenery(NamedTuple):
    """All that the renderer reads of a map but for its tree."""

    level: Level
    looks: tuple[Looks, Looks]  # with the doors shut and open
    sectors: Indices  # for each of those, by sector; the last is the null sector
    look_count: int
    backs: Indices  # by side: the sector behind it, or NONE
    textures: Indices  # by side


def scenery_of(level: Level, looks: Looks) -> Scenery:
    """Gather what every tree of a Doom- or Hexen-format map is drawn with."""
    states = (looks, with_doors_open(level, looks))
    planes = np.stack([state.planes for state in states])
    distinct, numbers = np.unique(planes, return_inverse=True)

    null_sector = level.sector_count
    sectors = np.empty((2, null_sector + 1, _SKY + 1), np.int32)
    real = sectors[:, :null_sector]
    real[..., [_FLOOR, _CEILING]] = np.stack([state.heights for state in states]) * UNIT
    real[..., [_FLOOR_LOOK, _CEILING_LOOK]] = numbers.reshape(planes.shape)
    real[..., _LIGHT] = looks.lights
    real[..., _SKY] = looks.sky
    sectors[:, null_sector] = (*_NULL_SECTOR, len(distinct), len(distinct), 0, False)

    # The flag decides whether a line has a back, whatever sidedefs it names.
    sides = np.arange(2 * level.line_count)
    backs = level.side_sectors[sides ^ 1]
    backs[backs == NONE] = null_sector
    backs[looks.line_flags[line_of(sides)] & _TWO_SIDED == 0] = NONE

    textures = _UPPER * looks.upper + _LOWER * looks.lower + _MIDDLE * looks.middle
    return Scenery(level, states, sectors, len(distinct) + 1, backs, textures.astype(np.int32))


class _World(NamedTuple):
    segs: Indices
    subsectors: Indices
    nodes: Indices
    boxes: Boxes  # in 16.16
    sectors: Indices


class Twin(NamedTuple):
    """Where a tree differs from another of the same map, which is laid over it from the root."""

    partitions: Indices  # by node: that of the other tree's node in the same place
    boxes: Boxes  # likewise
    node_differs: Flags  # in its partition or its boxes, if only in how they are written
    subsector_differs: Flags  # in its segs, or in its place in the tree


class Renderer:
    """Counts what views take with one tree, which has no minisegs. Threads may share it."""

    def __init__(
        self, scenery: Scenery, tree: Tree, boxes: Boxes, seg_angles: Wide | None = None
    ) -> None:
        """`seg_angles` are the stored ones, of 16 bits. Without them, the segs' ends decide."""
        segs = tree.segs
        if seg_angles is None:
            x1, y1, x2, y2 = tree.seg_ends().T
            angles = angles_from(np.degrees(np.arctan2(y2 - y1, x2 - x1)))
        else:
            angles = seg_angles << FRACTION_BITS

        sectors = subsector_sectors(scenery.level, tree) % (scenery.level.sector_count + 1)
        ends = (segs.x1, segs.y1, segs.x2, segs.y2)
        self.scenery = scenery
        self.tree = tree
        self.boxes = boxes
        self._world = _World(
            segs=_rows(*ends, angles, scenery.backs[segs.side], scenery.textures[segs.side]),
            subsectors=_rows(tree.starts[:-1], tree.starts[1:], sectors),
            nodes=_rows(*tree.nodes),
            boxes=boxes * UNIT,
            sectors=scenery.sectors,
        )
        self._stranger = Twin(
            self._world.nodes,
            self._world.boxes,
            np.zeros(len(boxes), np.bool_),
            np.ones(tree.subsector_count, np.bool_),
        )

    @classmethod
    def of(cls, scenery: Scenery, stored: StoredTree) -> "Renderer":
        """Return the renderer of a tree that was read from its lumps."""
        has_angles = "angle" in stored.format.seg_record.fields
        angles = stored.seg_records["angle"].astype(np.int64) if has_angles else None
        return cls(scenery, stored.tree, stored.boxes, angles)

    def loads(self, views: Views, threads: Threads | None = None) -> Indices:
        """Return a row for each view: its visplanes, drawsegs and solidsegs, past any limit."""
        if threads and len(views.x) >= 2 * _VIEWS_PER_THREAD:
            blocks = threads.blocks(len(views.x), _VIEWS_PER_THREAD)
            parts = [take(views, slice(block.start, block.stop)) for block in blocks]
            return np.concatenate(list(threads.each("", self.loads, parts)))

        loads, _, _ = self._draw(views, self._stranger)
        return loads

    def loads_beside(self, twin: Twin, views: Views) -> tuple[Indices, Flags]:
        """Return the loads, and flag the views that may take others with the twin's tree."""
        loads, _, differs = self._draw(views, twin)
        return loads, differs

    def twin(self, other: "Renderer") -> Twin:
        """Match this tree with another. Unless they have one scenery, all of it differs."""
        world = self._world
        twin = copy.deepcopy(self._stranger)
        if world.sectors is other._world.sectors and len(world.nodes) and len(other._world.nodes):
            partners = np.full(len(world.nodes), NONE, np.int32)
            _match_trees(world, other._world, self.tree.top_down, partners, twin)

        # A subsector that hangs from two nodes may match in only one of its places.
        children = self.tree.children()
        twin.subsector_differs[np.flatnonzero(np.bincount(~children[children < 0]) > 1)] = True
        return twin

    def visited(self, views: Views) -> Flags:
        """Flag the subsectors that any of the views visits."""
        _, visited, _ = self._draw(views, self._stranger)
        return visited

    def relink(self, node: int, slot: int, child: int) -> int:
        """Give a node another front (0) or back (1) with the same box. Return the one it had."""
        column = Nodes._fields.index("front") + slot
        former = int(self._world.nodes[node, column])
        self._world.nodes[node, column] = child
        return former

    def _draw(self, views: Views, twin: Twin) -> tuple[Indices, Flags, Flags]:
        world = self._world
        frame = empty_frame(self.scenery.look_count)
        stack = np.empty(len(world.nodes) + 1, np.int32)

        loads = np.empty((len(views.x), _LIMIT_COUNT), np.int32)
        visited = np.zeros(len(world.subsectors), np.bool_)
        differs = np.empty(len(views.x), np.bool_)
        _draw_frames(world, twin, engine_tables(), views, frame, stack, loads, visited, differs)
        return loads, visited, differs


def _rows(*columns: Indices | Wide) -> Indices:
    return np.stack(columns, axis=1, dtype=np.int32, casting="unsafe")


@kernel
def _match_trees(
    world: _World, other: _World, top_down: Indices, partners: Indices, twin: Twin
) -> None:
    """Go down two trees for as long as they have one shape, and note what differs."""
    partners[top_down[0]] = len(other.nodes) - 1

    for node in top_down:
        partner = partners[node]
        if partner == NONE:
            continue

        is_same = _copy_row(other.nodes[partner, :_CHILDREN], twin.partitions[node])
        is_same &= _copy_row(other.boxes[partner, 0], twin.boxes[node, 0])
        is_same &= _copy_row(other.boxes[partner, 1], twin.boxes[node, 1])
        twin.node_differs[node] = not is_same

        for slot in range(2):
            child = world.nodes[node, _CHILDREN + slot]
            other_child = other.nodes[partner, _CHILDREN + slot]
            if child >= 0 and other_child >= 0:
                partners[child] = other_child
            elif child < 0 and other_child < 0:
                is_same = _is_same_subsector(world, ~child, other, ~other_child)
                twin.subsector_differs[~child] = not is_same


@step
def _copy_row(row: Indices, target: Indices) -> bool:
    """Copy a row, and tell whether the target began with it already."""
    was_equal = True
    for cell in range(len(row)):
        was_equal &= target[cell] == row[cell]
        target[cell] = row[cell]
    return was_equal


@step
def _is_same_subsector(world: _World, subsector: int, other: _World, other_subsector: int) -> bool:
    """Tell whether two subsectors have one sector, and the same segs in the same order."""
    row = world.subsectors[subsector]
    other_row = other.subsectors[other_subsector]
    count = row[_STOP_SEG] - row[_FIRST_SEG]
    if row[_SECTOR] != other_row[_SECTOR] or count != other_row[_STOP_SEG] - other_row[_FIRST_SEG]:
        return False

    is_same = True
    for place in range(count):
        seg = world.segs[row[_FIRST_SEG] + place]
        other_seg = other.segs[other_row[_FIRST_SEG] + place]
        for cell in range(len(seg)):
            is_same &= seg[cell] == other_seg[cell]
    return is_same


@step
def _room_of(sectors: Indices, sector: int) -> Room:
    row = sectors[unsigned(sector)]
    return Room(
        wide(row[_FLOOR]),
        wide(row[_CEILING]),
        wide(row[_FLOOR_LOOK]),
        wide(row[_CEILING_LOOK]),
        wide(row[_LIGHT]),
        row[_SKY] != 0,
    )


@step
def _may_show(box: Indices, tables: Tables, frame: Frame, eye: Eye) -> bool:
    """Tell whether a box holds the eye, or covers a column that is open."""
    top = wide(box[TOP])
    bottom = wide(box[BOTTOM])
    west = wide(box[LEFT])
    east = wide(box[RIGHT])

    is_west = eye.x <= west
    is_east = (eye.x >= east) & (not is_west)
    is_north = eye.y >= top
    is_south = (eye.y <= bottom) & (not is_north)
    if not (is_west | is_east | is_north | is_south):
        return True

    # Find the corners that the eye sees farthest to the left and to the right.
    near_x = east if is_east else west
    near_y = top if is_north else bottom
    left_x = east if is_north else west if is_south else near_x
    left_y = top if is_west else bottom if is_east else near_y
    right_x = west if is_north else east if is_south else near_x
    right_y = bottom if is_west else top if is_east else near_y

    left = angle_to(tables, eye, left_x, left_y)
    right = angle_to(tables, eye, right_x, right_y)
    if not faces_eye(left, right):
        return True  # the eye is on the box's edge
    if is_full(frame):
        return False

    first, stop = columns_between(tables, eye, left, right)
    if first == stop:
        return False

    first_gap, stop_gap = gaps_in(frame, first, stop)
    return first_gap < stop_gap


@step
def _draw_seg(
    seg: Indices, sectors: Indices, tables: Tables, frame: Frame, eye: Eye, front: Room
) -> None:
    """Draw a seg, if it is in view and has anything to draw."""
    x = wide(seg[_X1])
    y = wide(seg[_Y1])
    left = angle_to(tables, eye, x, y)
    right = angle_to(tables, eye, wide(seg[_X2]), wide(seg[_Y2]))
    first, stop = columns_between(tables, eye, left, right)
    if not faces_eye(left, right) & (first < stop):
        return

    is_one_sided = seg[_BACK] == NONE
    back = front if is_one_sided else _room_of(sectors, wide(seg[_BACK]))
    is_closed = is_one_sided | (back.ceiling <= front.floor) | (back.floor >= front.ceiling)

    # A line that is only a trigger takes no drawseg.
    shows = is_closed | (seg[_TEXTURES] & _MIDDLE != 0) | (back.light != front.light)
    shows |= (back.floor != front.floor) | (back.floor_look != front.floor_look)
    shows |= (back.ceiling != front.ceiling) | (back.ceiling_look != front.ceiling_look)
    if shows:
        has_upper = seg[_TEXTURES] & _UPPER != 0
        has_lower = seg[_TEXTURES] & _LOWER != 0
        wall = Wall(x, y, left, wide(seg[_ANGLE]), is_closed, has_upper, has_lower)
        draw_wall(frame, tables, eye, wall, front, back, first, stop)


@step
def _near_side(node: Indices, x: int, y: int) -> int:
    """Return 0 if the eye is in front of a node's partition, or 1 if it is behind."""
    partition = Ray(wide(node[_X]), wide(node[_Y]), wide(node[_DX]), wide(node[_DY]))
    return wide(goes_back(partition, x, y, VANILLA))


@step
def _descend(
    nodes: Indices, child: int, x: int, y: int, stack: Indices, waiting: int
) -> tuple[int, int]:
    """Go down the eye's side of each partition. Return the subsector, and the stack's new size.

    Each far child is put on the stack, as twice its node plus 1 for a back child.
    """
    while child >= 0:  # a stored tree has no loops
        node = nodes[unsigned(child)]
        near = _near_side(node, x, y)

        stack[unsigned(waiting)] = 2 * child + 1 - near
        waiting += 1
        child = wide(node[unsigned(_CHILDREN + near)])
    return ~child, waiting


@step
def _eye_at(world: _World, sectors: Indices, views: Views, view: int, subsector: int) -> Eye:
    """Return the eye of a player who stands in this subsector."""
    room = _room_of(sectors, wide(world.subsectors[subsector, _SECTOR]))
    z = min(room.floor + EYE_HEIGHT * UNIT, room.ceiling - _HEADROOM * UNIT)
    return Eye(views.x[view], views.y[view], z, views.angle[view])


@step
def _draw_frame(
    world: _World,
    twin: Twin,
    tables: Tables,
    views: Views,
    view: int,
    frame: Frame,
    stack: Indices,
    visited: Flags,
) -> bool:
    """Draw the subsectors from near to far. The stack holds the far children still to try.

    Return whether the walk through the twin's tree would have been another.
    """
    root = len(world.nodes) - 1  # in a map without nodes this is ~0, the one subsector
    subsector, waiting = _descend(world.nodes, root, views.x[view], views.y[view], stack, 0)
    sectors = world.sectors[wide(views.doors_open[view])]
    eye = _eye_at(world, sectors, views, view, subsector)

    differs = False
    while subsector != NONE:  # each node is passed once at most
        visited[unsigned(subsector)] = True
        differs |= twin.subsector_differs[unsigned(subsector)]
        row = world.subsectors[unsigned(subsector)]
        front = _room_of(sectors, wide(row[_SECTOR]))
        enter_subsector(frame, eye, front)
        for seg in range(wide(row[_FIRST_SEG]), wide(row[_STOP_SEG])):
            _draw_seg(world.segs[unsigned(seg)], sectors, tables, frame, eye, front)
        leave_subsector(frame)

        # Go back to the nearest far child that may still show.
        subsector = NONE
        while waiting and subsector == NONE:
            waiting -= 1
            node, which = divmod(unsigned(stack[unsigned(waiting)]), unsigned(2))
            shows = _may_show(world.boxes[node, which], tables, frame, eye)
            if not differs and twin.node_differs[node]:
                differs = _near_side(twin.partitions[node], eye.x, eye.y) == wide(which)
                differs |= shows != _may_show(twin.boxes[node, which], tables, frame, eye)

            if shows:
                child = wide(world.nodes[node, unsigned(_CHILDREN) + which])
                subsector, waiting = _descend(world.nodes, child, eye.x, eye.y, stack, waiting)
    return differs


@kernel
def _draw_frames(
    world: _World,
    twin: Twin,
    tables: Tables,
    views: Views,
    frame: Frame,
    stack: Indices,
    loads: Indices,
    visited: Flags,
    differs: Flags,
) -> None:
    """Draw a frame for each view, and note what it used."""
    for view in range(len(views.x)):
        clear(frame)
        differs[view] = _draw_frame(world, twin, tables, views, view, frame, stack, visited)

        for limit in range(_LIMIT_COUNT):
            loads[view, limit] = frame.state[limit]
