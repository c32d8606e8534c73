"""Numbers for the two sides of a node: twice the node, plus 1 for its back.

These work on one number in a kernel, and on whole columns outside.
"""

from nodeforge.core.jit import step
from nodeforge.doom.model.sides import Number


@step
def front_of(node: int) -> int:
    return 2 * node


@step
def back_of(node: int) -> int:
    return 2 * node + 1


@step
def node_of(node_side: Number) -> Number:
    """Return the node that a side belongs to. NONE stays NONE."""
    node: Number = node_side >> 1
    return node


@step
def is_behind(node_side: int) -> bool:
    """Tell whether this is the back of its node."""
    return node_side & 1 == 1
