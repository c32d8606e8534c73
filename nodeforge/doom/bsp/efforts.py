"""How hard to search for partitions, and what to count as a good one.

A candidate partition with F segs in front of it and B behind costs F log2 F + B log2 B. That is
about the total depth of the two subtrees, so it is lower for an even division and for few splits.
The weights here add to that cost, in the same unit: one seg lying one level deeper.
"""

from typing import NamedTuple


class Weights(NamedTuple):
    """What a candidate pays, besides F log2 F + B log2 B."""

    split: float  # for each seg that it cuts in two
    imbalance: float  # for each seg by which its sides differ
    on_line: float  # for each seg that lies on it, which F and B leave out


SMALL_NODE = 16
"""A node of up to this many pieces is small: its subtree is a few subsectors."""

MEDIUM_NODE = 128
"""A node of up to this many pieces is medium, and any other is large."""

# The nine weights were found together, by a search on freedoom2.wad. They trade the number of
# segs against the depth of the tree. Balance is bought high in the tree, where it costs least.
_SMALL_WEIGHTS = Weights(
    split=9.6,  # higher gives fewer segs, and a deeper tree
    imbalance=0.0,  # so near the leaves, balance is not worth a split
    on_line=-1.3,  # a reward: a line that carries several segs deals with them in one node
)
_MEDIUM_WEIGHTS = Weights(
    split=8.1,  # higher gives fewer segs, and a deeper tree
    imbalance=0.2,  # sides may differ by about 40 segs to save one split
    on_line=3.4,  # those segs still go down the tree; lower favours long rows of walls
)
_LARGE_WEIGHTS = Weights(
    split=30.0,  # high, to stand up to depth terms that grow with the size of the node
    imbalance=0.8,  # as in a medium node, about 40 segs of difference are worth one split
    on_line=4.6,  # more than in a medium node, as those segs have farther to go
)


SEG_COST = 100
"""What a trial pays for a seg. Its costs are integers, so that remembered ones add up exactly."""


class Tuning(NamedTuple):
    """The settings of one search."""

    # A large node scores this many candidates near its centre (see sample.py). More find better
    # partitions, and take longer. 0 leaves every large node to the full search.
    sampled: int = 48

    # They are looked for among this many of its pieces.
    draws: int = 256

    # How near the centre they must pass, in standard deviations of the node's vertices.
    reach: float = 0.7

    # The most candidates that the full search scores at a node.
    max_lanes: int = 1024

    small: Weights = _SMALL_WEIGHTS
    medium: Weights = _MEDIUM_WEIGHTS
    large: Weights = _LARGE_WEIGHTS

    # Grow a trial subtree under this many of the cheapest candidates, and keep the best.
    # Each one more costs a whole subtree at every node. 0 takes the cheapest on trust.
    look_ahead: int = 0

    # The same for a node of more pieces than the second number, where trials cost the most.
    look_ahead_when_large: int = 3
    large_for_look_ahead: int = 256

    # `max_lanes` for the nodes of a trial. More predict the real subtree better, but slower.
    trial_lanes: int = 256

    # What a trial pays for a subsector, beside SEG_COST. Higher accepts more segs to save one.
    subsector_cost: int = 40

    # What a trial pays for each node above each subsector. Higher gives a shallower, larger tree.
    depth_cost: int = 13

    # Halve rings within rings (see halving.py). That saves much depth and time, but may cost segs.
    halves_rings: bool = True

    # Halve a convex leaf that has more segs than this. 0 never does.
    max_leaf: int = 0

    # Make a leaf of any node with no more pieces than this, to be grown later as a subtree.
    set_aside: int = 0


EFFORTS = {
    "fast": Tuning(sampled=12, draws=64, max_lanes=32),
    "normal": Tuning(),
    "best": Tuning(sampled=96, draws=512, reach=1.0, look_ahead=8),
}

FEWEST_SEGS = EFFORTS["best"]._replace(
    sampled=0, look_ahead=4, subsector_cost=20, depth_cost=0, halves_rings=False
)
"""For a map that only just passes vanilla's limits, where depth matters less than size.

It does not sample, since the line that cuts least is often far from the centre.
"""

FEWEST_CUTS = EFFORTS["normal"]._replace(
    sampled=0,
    small=Weights(split=20.0, imbalance=0.0, on_line=-1.3),
    medium=Weights(split=30.0, imbalance=0.05, on_line=0.0),
    large=Weights(split=150.0, imbalance=0.1, on_line=0.0),
)
"""For what a busy view sees, where every cut may cost a drawseg and two visplanes."""
