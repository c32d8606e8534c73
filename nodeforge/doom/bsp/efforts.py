"""How hard to search for partitions, and what to count as good."""

from typing import NamedTuple


class Weights(NamedTuple):
    """What is added to F log F + B log B, for F segs in front of a candidate and B behind."""

    split: float  # for each seg that is cut
    imbalance: float  # for each seg by which the sides differ
    on_line: float  # for each seg on the candidate, which F and B leave out


class Tuning(NamedTuple):
    max_lanes: int  # candidates scored at a node
    small: Weights  # for nodes of up to SMALL pieces
    medium: Weights
    large: Weights
    look_ahead: int = 0  # finish the subtree greedily for this many candidates, and compare
    subsector_cost: float = 0.4  # in that comparison, where a seg costs 1
    depth_cost: float = 0.1  # for each subsector and each node above it
    max_leaf: int = 0  # halve a convex leaf with more segs than this; 0 for never
    set_aside: int = 0  # make a leaf of any node with no more pieces than this, to grow later


SMALL, MEDIUM = 16, 128

# Found by a search on freedoom2.wad. Balance is bought high in the tree, where it costs least.
_BALANCED = Weights(9.6, 0.0, -1.3), Weights(8.1, 0.2, 3.4), Weights(30.0, 0.8, 4.6)

EFFORTS = {
    "fast": Tuning(32, *_BALANCED),
    "normal": Tuning(1024, *_BALANCED),
    "best": Tuning(1024, *_BALANCED, look_ahead=16),
}
FEWEST_SEGS = EFFORTS["best"]._replace(look_ahead=4, subsector_cost=0.2, depth_cost=0.0)
"""For a map that only just passes vanilla's limits."""
