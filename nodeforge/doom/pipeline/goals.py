"""What a plan is made of, and what each stage hands to the next."""

from collections.abc import Mapping, Sequence
from typing import Generic, Literal, NamedTuple, TypeVar

from nodeforge.core.arrays import Indices
from nodeforge.doom.bsp.efforts import Tuning
from nodeforge.doom.formats.node_formats import NodeFormat
from nodeforge.doom.model.blockmap import Blockmap
from nodeforge.doom.model.tree import Tree
from nodeforge.doom.pipeline.derive import Derived
from nodeforge.doom.play.state import NewLumps
from nodeforge.errors import LimitError
from nodeforge.reports import Message

# How a new lump can fall short by itself. How it can fall short of the old one is in play/rules.py.
OVERFLOW = "overflow"  # its format cannot hold it
PAST_VANILLA = "past-vanilla"
UNRELIEVED = "unrelieved"  # it fits vanilla, but its views have not been looked at
NEAR_VANILLA = "near-vanilla"  # past, but by so little that a longer search may help

Codes = frozenset[str]
Notes = tuple[Message, ...]


class Made(NamedTuple):
    """The lumps that one attempt made, or that stay, with what the report says of them."""

    lumps: NewLumps
    kind: str = ""  # a format, or such as "kept"; "" if the map goes without
    notes: Notes = ()
    counts: Mapping[str, int] = {}  # under the names of vanilla's limits
    misses: Codes = frozenset()  # of the three above
    error: LimitError | None = None  # the map fails with this, unless something better is found

    layout: NodeFormat | None = None  # these three are for a tree
    tree: Tree | None = None  # as engines will read it; None for a kept GL tree
    derived: Derived | None = None  # None for a kept tree
    blockmap: Blockmap | None = None
    visible_pairs: int | None = None  # of a REJECT that was computed

    def noting(self, *notes: Message) -> "Made":
        return self._replace(notes=self.notes + notes)


class TreeAttempt(NamedTuple):
    cures: Codes  # it is tried only if the attempt before it fell short in one of these ways
    tuning: Tuning
    formats: Sequence[NodeFormat]  # the first that holds the tree is written
    trims: bool = False  # leave out the segs that are never seen
    side_angles: Indices | None = None  # of the segs that were turned on purpose
    follows: bool = False  # take the tree of the attempt before, and steer it by the old tree
    relief_rounds: int = 0  # or take it, and search for lighter views
    may_give_up: bool = False  # the old tree fits the lines, and can stay


class BlockmapAttempt(NamedTuple):
    cures: Codes
    format: str  # or "empty"
    style: str
    grid: Blockmap | None = None  # an old blockmap, whose grid is kept
    trims: bool = False  # leave out the lines that nothing can touch
    leading_zeros: bool = True
    may_be_empty: bool = False  # if it overflows


class RejectAttempt(NamedTuple):
    cures: Codes
    kind: Literal["full", "rmb", "zero", "empty", "as-before"]  # the last mends the attempt before


Attempt = TypeVar("Attempt", TreeAttempt, BlockmapAttempt, RejectAttempt)


class Goal(NamedTuple, Generic[Attempt]):
    """How one lump is to be made. With no attempts, it is simply the fallback."""

    lump: Literal["nodes", "blockmap", "reject"]
    attempts: Sequence[Attempt] = ()
    fallback: Made | None = None  # what stays if every attempt loses something
    compares: bool = False  # there is an old lump to hold the attempts to
    accepts: Codes = frozenset()  # the losses that the user has asked for
    insists: bool = False  # the user named what to build, so a loss only earns a warning


class GlGoal(NamedTuple):
    """What becomes of the GL tree that may stand beside the main one."""

    action: Literal["leave", "keep", "build"]  # to leave it is to keep it unexamined
    formats: Sequence[NodeFormat] = ()  # with none, building only removes the old tree
    is_named: bool = False
    with_pvs: bool = False
    apart: bool = False  # in a .gwa
    tells: bool = False  # a notice says what became of an old tree
    notes: Notes = ()


class TreePlan(NamedTuple):
    """What a build does about a map's trees."""

    nodes: Goal[TreeAttempt]
    gl: GlGoal
    tuning: Tuning  # for a GL tree or for sight, if the main tree is not built
    notes: Notes = ()
    warns_of_views: bool = False


class TablePlan(NamedTuple):
    """What it does about everything else."""

    blockmap: Goal[BlockmapAttempt]
    reject: Goal[RejectAttempt]
    notes: Notes = ()

    @property
    def needs_sight(self) -> bool:
        return any(attempt.kind in ("full", "rmb") for attempt in self.reject.attempts)


class Finish(NamedTuple):
    """What is done with the map once it has its lumps."""

    trims: Sequence[str]  # those that the user asked for
    must_fit_vanilla: bool
    is_repair: bool
    floors: bool
    effects: bool
    figures: bool  # an editor reads no report
    old_figures: bool  # and only a stored report, or a program, reads these
    lights: str  # the lump that numbers the old subsectors, if there is one
