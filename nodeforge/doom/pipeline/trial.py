"""The one loop over attempts: which to try next, and what to write in the end.

    trial = Trial(old, goal)
    for attempt in trial:
        trial.judge(encode(derive(attempt)))
    made = trial.result()

Most lumps take one attempt. A later one is tried only if it may cure what fell short just before.
"""

from collections.abc import Iterator
from typing import Generic, NamedTuple

from nodeforge.doom.model.messages import message
from nodeforge.doom.pipeline.goals import (
    NEAR_VANILLA,
    OVERFLOW,
    PAST_VANILLA,
    Attempt,
    BlockmapAttempt,
    Goal,
    Made,
    TreeAttempt,
)
from nodeforge.doom.play.state import MapState
from nodeforge.reports import Message


class _Judged(NamedTuple, Generic[Attempt]):
    attempt: Attempt
    made: Made
    losses: list[Message]

    @property
    def shortfalls(self) -> set[str]:
        return {loss.code for loss in self.losses} | self.made.misses

    @property
    def rank(self) -> tuple[bool, bool, bool]:
        """Lower is better. Of equals, the earliest attempt is the plainest, and wins."""
        return self.made.error is not None, bool(self.losses), PAST_VANILLA in self.made.misses


class Trial(Generic[Attempt]):
    """The attempts at one lump, and how each has fared."""

    def __init__(self, old: MapState, goal: Goal[Attempt]) -> None:
        self._old = old
        self._goal: Goal[Attempt] = goal
        self._judged: list[_Judged[Attempt]] = []

    def __iter__(self) -> Iterator[Attempt]:
        """Yield the first attempt, and then each that may help."""
        is_fresh = False  # the attempt just before this one has made something
        for attempt in self._goal.attempts:
            may_help = not self._judged or bool(attempt.cures & self._judged[-1].shortfalls)
            if isinstance(attempt, TreeAttempt) and attempt.follows and not is_fresh:
                may_help = False

            count = len(self._judged)
            if may_help:
                self._attempt: Attempt = attempt
                yield attempt
            is_fresh = len(self._judged) > count

    @property
    def latest(self) -> Made:
        return self._judged[-1].made

    def judge(self, made: Made | None) -> None:
        """Hold what the attempt made, if anything, to the old lump."""
        if made is None:
            return

        losses = []
        if self._goal.compares and made.lumps:
            from nodeforge.doom.play.rules import losses_of  # an unbuilt map need not wait for it

            losses = losses_of(self._goal.lump, self._old, self._old.with_lumps(made.lumps))
        losses = [loss for loss in losses if loss.code not in self._goal.accepts]
        self._judged.append(_Judged(self._attempt, made, losses))

    def result(self) -> Made:
        """Return the best attempt, or else the old lump. Raise LimitError if neither will do."""
        goal = self._goal
        if not self._judged:
            assert goal.fallback
            return goal.fallback

        first = self._judged[0]
        best = min(self._judged, key=lambda each: each.rank)
        losses = best.losses or (first.losses if best.made.error else [])

        # The old lump also stands in for a named style that came to nothing.
        is_wanted = goal.insists and OVERFLOW not in best.made.misses
        if losses and goal.fallback and not is_wanted:
            kept = message(f"{goal.lump}-kept", losses[0].at, loss=losses[0], losses=losses)
            return goal.fallback._replace(derived=first.made.derived).noting(kept)

        if best.made.error:
            raise best.made.error
        if losses:
            changed = message(f"{goal.lump}-changed", losses[0].at, loss=losses[0], losses=losses)
            return best.made.noting(changed)
        return best.made if best is first else best.made.noting(*_what_helped(first, best))


def _what_helped(first: _Judged[Attempt], best: _Judged[Attempt]) -> Iterator[Message]:
    """Say why the first attempt was not the one that is written."""
    plain = first.attempt
    attempt = best.attempt

    if isinstance(plain, TreeAttempt) and isinstance(attempt, TreeAttempt):
        if attempt.tuning != plain.tuning and NEAR_VANILLA in first.shortfalls - best.shortfalls:
            yield message("nodes-searched")
        if attempt.trims and not plain.trims:
            yield message("trim-added", saving="segs")
        if first.losses:
            yield message("nodes-adjusted", first.losses[0].at, loss=first.losses[0])

    if isinstance(plain, BlockmapAttempt) and isinstance(attempt, BlockmapAttempt):
        if attempt.trims and not plain.trims:
            yield message("trim-added", saving="lines")
        else:
            limit = "16 bits" if PAST_VANILLA in best.made.misses else "vanilla's limit"
            yield message("blockmap-searched", limit=limit)
