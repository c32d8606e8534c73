"""How one build of a map plays differently from another, by the rules that `build` holds to."""

from collections.abc import Iterator
from dataclasses import replace

from nodeforge.doom.formats.levels import read_level
from nodeforge.doom.formats.maps import MapLumps
from nodeforge.doom.formats.node_formats import main_format
from nodeforge.doom.model.messages import message
from nodeforge.doom.play.renumbered import in_old_numbers
from nodeforge.doom.play.rules import cures_of, losses_of, uncompared
from nodeforge.doom.play.state import MapState
from nodeforge.errors import LumpError, MapError, message_of
from nodeforge.reports import Message


def compare_maps(old_source: MapLumps, new_source: MapLumps) -> list[Message]:
    """Return the changes for play, and a notice for whatever could not be compared.

    Linedefs and sectors are named by their numbers in the old map.
    """
    try:
        old = _state_of(old_source, "old")
        new = in_old_numbers(old, _state_of(new_source, "new"))
        return [*_of_nodes(old, new), *_of_tables(old, new)]
    except MapError as error:
        return [message("not-compared", reason=message_of(error))]


def _state_of(source: MapLumps, which: str) -> MapState:
    try:
        level = read_level(source)
    except MapError as error:
        raise error.within(f"the {which} map cannot be read") from None

    if level is None:
        raise MapError(f"the {which} map has no linedefs.", "no-linedefs")
    return MapState(source, level.with_optional_effects(False))


def _of_nodes(old: MapState, new: MapState) -> Iterator[Message]:
    if main_format(old.source) is None:
        yield message("no-old-nodes")
        return

    if old.tree and isinstance(new.tree_or_fault, LumpError):
        yield message("nodes-lost", reason=message_of(new.tree_or_fault))

    for loss in losses_of("nodes", old, new):
        yield _as_sentence(loss, message("loss-of-nodes", loss=loss))

    yield from cures_of(old, new)
    yield from uncompared(old)


def _of_tables(old: MapState, new: MapState) -> Iterator[Message]:
    # The gravest loss of a BLOCKMAP takes in the others.
    for loss in losses_of("blockmap", old, new)[:1]:
        yield _as_sentence(loss, message("loss-of-blockmap", loss=loss))

    for loss in losses_of("reject", old, new):
        yield _as_sentence(loss, message("loss-of-reject", loss=loss))


def _as_sentence(loss: Message, sentence: Message) -> Message:
    """Give a rule's phrase the text of a whole sentence. It keeps its code, place and figures."""
    return replace(loss, text=sentence.text)
