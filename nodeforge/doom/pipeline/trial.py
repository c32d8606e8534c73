"""The one loop over attempts: which to try next, and what to write in the end.

    trial = Trial(old, goal)
    for attempt in trial:
        trial.judge(encode(derive(attempt)))
    made = trial.result()

Most lumps take one attempt. A later one is tried only if it may cure what fell short just before.

Building the output again must change nothing, but that build takes this one's tree for the old
one. So if the old tree has had a say, the attempts are gone through again with the result in its
place, until a result leads to itself.
"""

from collections.abc import Iterator
from typing import Generic, NamedTuple

from nodeforge.doom.model.messages import message
from nodeforge.doom.pipeline.goals import (
    NEAR_VANILLA,
    OVERFLOW,
    PAST_VANILLA,
    UNRELIEVED,
    Attempt,
    BlockmapAttempt,
    Goal,
    Made,
    RejectAttempt,
    TreeAttempt,
)
from nodeforge.doom.play.state import MapState
from nodeforge.reports import Message

_MAX_SETTLING = 4  # nearly every tree leads to itself at once


class Judged(NamedTuple, Generic[Attempt]):
    """What an attempt made, and how that stands to the old lump."""

    attempt: Attempt
    made: Made
    new: MapState | None  # the map with those lumps, if it was compared
    losses: list[Message]

    @property
    def shortfalls(self) -> set[str]:
        found = {loss.code for loss in self.losses} | self.made.misses
        is_unrelieved = self.made.derived and not self.made.misses and not self.is_relieved
        return found | {UNRELIEVED} if is_unrelieved else found

    @property
    def is_relieved(self) -> bool:
        return self.made.derived is not None and self.made.derived.busy_views is not None

    @property
    def rank(self) -> tuple[bool, int, bool, bool]:
        """Lower is better. Of equals, the earliest attempt is the plainest, and wins."""
        # A tree that follows the old one in vain is no better than a plain one.
        is_tree = isinstance(self.attempt, TreeAttempt)
        losses = min(len(self.losses), 1) if is_tree else len(self.losses)
        is_too_large = PAST_VANILLA in self.made.misses
        return self.made.error is not None, losses, is_too_large, not self.is_relieved


class Trial(Generic[Attempt]):
    """The attempts at one lump, and how each has fared."""

    def __init__(self, old: MapState, goal: Goal[Attempt]) -> None:
        self.old = old  # what the attempts are held to in this round
        self._original = old
        self._goal: Goal[Attempt] = goal
        self._round: list[Judged[Attempt]] = []
        self._first: Judged[Attempt] | None = None
        self._best: Judged[Attempt] | None = None

    def __iter__(self) -> Iterator[Attempt]:
        if not self._goal.attempts:
            return

        self._attempt: Attempt = self._goal.attempts[0]
        yield self._attempt
        yield from self._later_attempts()
        first = self._first = self._round[0]
        best = self._best = min(self._round, key=lambda each: each.rank)
        if self._goal.lump != "nodes" or not first.losses or best.losses or best.made.error:
            return

        for _ in range(_MAX_SETTLING):
            assert best.new
            self.old = best.new
            self._round = [self._judged(first.attempt, first.made, first.new)]
            yield from self._later_attempts()

            # If every attempt lost something, the next build would keep the tree as it is.
            again = min(self._round, key=lambda each: each.rank)
            if again.losses or again.made.error or again.made.lumps == best.made.lumps:
                break
            best = again
        else:
            best = first

        self.old = self._original
        if best is not self._best:
            self._best = self._judged(best.attempt, best.made, best.new)

    def _later_attempts(self) -> Iterator[Attempt]:
        """Yield each attempt that may cure what the latest one fell short in."""
        is_fresh = True  # the attempt just before this one has made something
        shortfalls = self.latest.shortfalls
        for attempt in self._goal.attempts[1:]:
            follows = isinstance(attempt, TreeAttempt) and attempt.follows
            if shortfalls.isdisjoint(attempt.cures) or (follows and not is_fresh):
                is_fresh = False
                continue

            count = len(self._round)
            self._attempt = attempt
            yield attempt
            is_fresh = len(self._round) > count
            shortfalls = self.latest.shortfalls

    @property
    def latest(self) -> Judged[Attempt]:
        return self._round[-1]

    def judge(self, made: Made) -> None:
        """Hold what the attempt made to the old lump."""
        is_compared = self._goal.compares and made.lumps
        new = self._original.with_lumps(made.lumps) if is_compared else None
        self._round.append(self._judged(self._attempt, made, new))

    def _judged(
        self, attempt: Attempt, made: Made, new: MapState | None, in_full: bool = False
    ) -> Judged[Attempt]:
        if new is None:
            return Judged(attempt, made, None, [])

        from nodeforge.doom.play.rules import losses_of  # an unbuilt map need not wait for it

        losses = losses_of(self._goal.lump, self.old, new, in_full)
        accepted = self._goal.accepts
        return Judged(attempt, made, new, [loss for loss in losses if loss.code not in accepted])

    def result(self) -> Made:
        """Return the best attempt, or else the old lump. Raise LimitError if neither will do."""
        goal = self._goal
        first = self._first
        best = self._best
        if first is None or best is None:
            assert goal.fallback
            return goal.fallback

        # The old lump also stands in for a named style that came to nothing.
        losses = best.losses or (first.losses if best.made.error else [])
        is_wanted = goal.insists and OVERFLOW not in best.made.misses
        if losses and goal.fallback and not is_wanted:
            kept = message(f"{goal.lump}-kept", losses[0].at, loss=losses[0], losses=losses)
            return goal.fallback._replace(derived=first.made.derived).noting(kept)

        if best.made.error:
            raise best.made.error

        notes = [] if best.attempt is first.attempt else list(_what_helped(first, best))
        if losses:
            losses = self._judged(best.attempt, best.made, best.new, in_full=True).losses
            notes = [message(f"{goal.lump}-changed", losses[0].at, loss=losses[0], losses=losses)]
        if goal.lump == "nodes" and best.new:
            from nodeforge.doom.play.rules import cures_of

            notes += cures_of(self._original, best.new)
        return best.made.noting(*notes)


def _what_helped(first: Judged[Attempt], best: Judged[Attempt]) -> Iterator[Message]:
    """Say why the first attempt was not the one that is written."""
    plain = first.attempt
    attempt = best.attempt

    if isinstance(plain, TreeAttempt) and isinstance(attempt, TreeAttempt):
        if attempt.tuning != plain.tuning and NEAR_VANILLA in first.shortfalls - best.shortfalls:
            yield message("nodes-searched")
        if attempt.trims and not plain.trims:
            yield message("trim-added", saving="segs")
        if attempt.relief_rounds and best.made.lumps != first.made.lumps:
            yield message("nodes-relieved")
        elif first.losses:
            yield message("nodes-adjusted", first.losses[0].at, loss=first.losses[0])

    if isinstance(plain, BlockmapAttempt) and isinstance(attempt, BlockmapAttempt):
        if attempt.trims and not plain.trims:
            yield message("trim-added", saving="lines")
        else:
            limit = "16 bits" if PAST_VANILLA in best.made.misses else "vanilla's limit"
            yield message("blockmap-searched", limit=limit)

    if isinstance(attempt, RejectAttempt):
        yield message("reject-adjusted", count=first.losses[0].figures["count"])
