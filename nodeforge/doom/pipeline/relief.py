"""Searching for a tree whose views stay within vanilla's visplanes, drawsegs and solidsegs.

Each round climbs to the worst views, and then grows other subtrees for what those see. A subtree is
kept if it relieves them. A fixed set of views would be relieved at the cost of their neighbours, so
every round climbs again.

A search soon stops gaining, so the budget goes to several searches, which share the cores. The best
of their trees is taken.
"""

import copy
from collections.abc import Callable
from random import Random
from typing import NamedTuple

import numpy as np

from nodeforge.core.arrays import Flags, Indices, Wide, concatenate, take
from nodeforge.core.threads import Threads
from nodeforge.doom.bsp.efforts import FEWEST_CUTS
from nodeforge.doom.bsp.graft import Forks, forks_of, joined, with_scions
from nodeforge.doom.bsp.moves import moved, tops_of
from nodeforge.doom.checks.renderer import Renderer, Views
from nodeforge.doom.formats.node_formats import NODE_FORMATS
from nodeforge.doom.model.limits import VANILLA
from nodeforge.doom.model.tree import Tree
from nodeforge.doom.pipeline.derive import Derived, derive_tree, regrown
from nodeforge.doom.pipeline.encode_trees import rounded_for
from nodeforge.doom.pipeline.goals import Made
from nodeforge.doom.play.ground import ground_of
from nodeforge.doom.play.overflows import about_view, renderer_of, vanilla_draws
from nodeforge.doom.play.places import differences
from nodeforge.doom.play.state import MapState
from nodeforge.doom.play.view_search import BUDGET, FULL, HEAT_PER_LOAD, Found, Sweep, search
from nodeforge.reports import Message

_REGULAR = NODE_FORMATS["regular"]

_CLEAR = 248  # the heat at which the search is content; a worse view may lie beside the worst found

_ROUNDS_PER_SEARCH = 32  # few gain after that
_TRIES = 160  # subtrees in a round; more fits that round's views more closely
_MAX_GROWTHS = 32  # in a round; one gives few subtrees if they are large
_SCALES = 8  # a growth changes subtrees of up to 3 subsectors, or twice that, and so on
_VIEWS = 24  # for each limit that is near; more judges a subtree better, and slower
_APART = 40  # units between those views
_FIRST_VIEWS = 4  # the worst, which dismiss most subtrees by themselves
_REMEMBERED = 128  # views for each limit, from which the next round climbs

_BAND = 40  # a view counts from this far below the worst; more spreads the effort wider
_WEIGHTS = np.array([4, 1, 4])  # too many drawsegs only leave walls undrawn

_CLIMB = (Sweep(0, 128, 0, 0, 0), Sweep(220, 0, 4, 12, 32))
_FULL_CLIMB_EVERY = 8  # rounds
_PROOF = (*BUDGET, Sweep(160, 6144, 8, 64, 128), Sweep(216, 4096, 24, 48, 128))
_USUAL_HEAT = 320
_USUAL_SEGS = 8000


class _Candidate(NamedTuple):
    exact: Tree
    renderer: Renderer  # of that tree as it will be stored


class _Judge:
    """Some busy views, and what each costs with the tree so far."""

    def __init__(self, found: Found) -> None:
        peaks = found.heat.max(axis=0)
        self._floors = np.maximum(peaks, _CLEAR) - _BAND

        near = np.flatnonzero(peaks > _CLEAR - _BAND // 2).tolist()
        self.views = concatenate([found.hottest(limit, _VIEWS, _APART) for limit in near])
        self._tree: _Candidate | None = None

    def look_at(self, tree: _Candidate) -> None:
        """Find what the views cost with a tree, and which subsectors the costly ones see."""
        if tree is self._tree:
            return

        self._tree = tree
        self.costs = self.costs_with(tree.renderer, slice(None))
        self.seen = np.zeros((len(self.costs), tree.exact.subsector_count), np.bool_)
        for row in np.flatnonzero(self.costs).tolist():
            self.seen[row] = tree.renderer.visited(take(self.views, slice(row, row + 1)))

    def forget(self) -> None:
        self._tree = None

    def costs_with(self, renderer: Renderer, rows: Wide | slice) -> Wide:
        """The cube makes the worst views count most."""
        heat = renderer.loads(take(self.views, rows)) * HEAT_PER_LOAD
        excess = np.maximum(heat - self._floors, 0).astype(np.int64)
        costs: Wide = (excess**3 * _WEIGHTS).sum(axis=1)
        return costs

    def accepts(self, renderer: Renderer, rows: Wide, growth: int) -> bool:
        """Tell whether a change that these views see is for the better, and if so, count on it."""
        rows = rows[np.argsort(-self.costs[rows], kind="stable")]
        worst = rows[:_FIRST_VIEWS]
        costs = self.costs_with(renderer, worst)
        if (costs.sum(), growth) > (self.costs[worst].sum(), 0):
            return False

        # A change that makes no difference is taken too, since it may open the way for more.
        costs = np.append(costs, self.costs_with(renderer, rows[_FIRST_VIEWS:]))
        if (costs.sum(), growth) > (self.costs[rows].sum(), 0):
            return False

        self.costs[rows] = costs
        return True


class _Search:
    """The tree so far, and the work on it."""

    def __init__(self, start: MapState, derived: Derived, threads: Threads) -> None:
        assert start.tree
        self._start = start
        self._derived = derived._replace(tuning=FEWEST_CUTS)
        self._threads = threads
        self._dice = Random(0)

        # All the segs of a side are stored with one angle.
        self._angles = np.zeros(2 * start.level.line_count, np.int64)
        self._angles[start.tree.tree.segs.side] = start.tree.seg_records["angle"]

        self._ground = ground_of(start.source, renderer_of(start))
        self.now = self._drawn(derived.exact)
        self.known: Views | None = None
        self.excess = 0  # once it has run

    def branch(self, seed: int, threads: Threads) -> "_Search":
        """Return a search that goes on from here by itself, with other dice."""
        other = copy.copy(self)
        other._dice = Random(seed)
        other._threads = threads
        return other

    def start_afresh(self) -> None:
        """Take a tree that cuts as little as can be found, whatever its depth."""
        tuning = FEWEST_CUTS._replace(look_ahead=4, subsector_cost=150, depth_cost=0)
        start = self._start
        derived = derive_tree(start.level, tuning, self._threads, start.polyobject_numbering)
        candidate = self._drawn(derived.exact)
        if self._may_stand(candidate):
            self.now = candidate

    def climb(self, budget: tuple[Sweep, ...]) -> Found:
        """Find the worst views, starting from those that earlier climbs found."""

        def heat_of(views: Views) -> Indices:
            return self.now.renderer.loads(views, self._threads) * HEAT_PER_LOAD

        seed = int(self._dice.random() * 2**32)
        found = search(self._ground, heat_of, budget, seed=seed, known=self.known)
        limits = range(len(HEAT_PER_LOAD))
        self.known = concatenate([found.hottest(each, _REMEMBERED, _APART) for each in limits])
        return found

    def run(self, rounds: int, is_outdone: Callable[[], bool]) -> None:
        """Climb and relieve in turn, until the views are clear or the rounds are spent."""
        for number in range(rounds):
            found = self.climb(_CLIMB if number % _FULL_CLIMB_EVERY else BUDGET)

            # Only a long climb is to be believed when it finds nothing.
            if not _excess(found):
                found = self.climb(_PROOF)
            if not _excess(found) or is_outdone():
                break

            self._relieve_round(_Judge(found))
        else:
            found = self.climb(BUDGET)
            if not _excess(found):
                found = self.climb(_PROOF)
        self.excess = _excess(found)

    def _relieve_round(self, judge: _Judge) -> None:
        tries = 0
        for _ in range(_MAX_GROWTHS):
            # Small subtrees are many and cheap, so every scale is as likely.
            tries += self._relieve(judge, 3 << int(self._dice.random() * _SCALES))
            if tries >= _TRIES:
                break

    def _relieve(self, judge: _Judge, most: int) -> int:
        """Grow other subtrees for what the judge's views see, and keep those that it accepts.

        Return how many there were.
        """
        level = self._start.level
        now = self.now
        judge.look_at(now)

        guide = moved(level.lines, now.exact, np.logical_or.reduce(judge.seen), most, self._dice)
        donor = self._drawn(regrown(level, self._derived, guide, Threads()))
        everywhere = np.ones((len(donor.exact.nodes.x), 2), np.bool_)
        forks = forks_of(now.exact, donor.exact, everywhere)
        if forks is None:
            return 0

        own = now.exact.children()[forks.parent, forks.slot]
        forks = take(forks, (own >= 0) & (forks.scion >= 0))
        accepted = take(forks, self._try_each(judge, donor, forks))
        if len(accepted.parent):
            judge.forget()
            candidate = self._drawn(with_scions(now.exact, donor.exact, accepted))
            if self._may_stand(candidate):
                self.now = candidate
        return len(forks.parent)

    def _try_each(self, judge: _Judge, donor: _Candidate, forks: Forks) -> Flags:
        """Hang each of the donor's subtrees in the tree in turn, and flag those that may stay."""
        host = self.now.renderer
        own = host.tree.children()[forks.parent, forks.slot]
        own_tops = _tops_by_subsector(host.tree, own)
        growth = _segs_under(donor.exact, forks.scion) - _segs_under(host.tree, own)

        # By node of the host, the views that see into its subtree. The last row is for NONE.
        sees = np.zeros((len(host.tree.nodes.x) + 1, len(judge.seen)), np.bool_)
        views, subsectors = np.nonzero(judge.seen)
        sees[own_tops[subsectors], views] = True

        both = joined(host.tree, donor.renderer.tree)
        boxes = np.concatenate([donor.renderer.boxes, host.boxes])
        renderer = Renderer(host.scenery, both, boxes, self._angles[both.segs.side])
        parents = forks.parent + len(donor.exact.nodes.x)

        stays = np.zeros(len(own), np.bool_)
        for fork in np.flatnonzero(sees[own].any(axis=1)).tolist():
            former = renderer.relink(parents[fork], forks.slot[fork], forks.scion[fork])
            stays[fork] = judge.accepts(renderer, np.flatnonzero(sees[own[fork]]), growth[fork])
            if not stays[fork]:
                renderer.relink(parents[fork], forks.slot[fork], former)
        return stays

    def _drawn(self, exact: Tree) -> _Candidate:
        tree, boxes = rounded_for(self._start.level, self._derived._replace(exact=exact), _REGULAR)
        scenery = renderer_of(self._start).scenery
        return _Candidate(exact, Renderer(scenery, tree, boxes, self._angles[tree.segs.side]))

    def _may_stand(self, candidate: _Candidate) -> bool:
        """Tell whether a tree fits vanilla, and gives every place the first tree's sector."""
        if candidate.exact.seg_count > max(VANILLA["segs"], self._derived.exact.seg_count):
            return False

        found = differences(self._start, candidate.renderer.tree, _REGULAR)
        return found is not None and not len(found.lost.x)


def _tops_by_subsector(tree: Tree, tops: Indices) -> Indices:
    is_top = np.zeros(len(tree.nodes.x), np.bool_)
    is_top[tops] = True
    return tops_of(tree, is_top)[~np.arange(tree.subsector_count)]


def _segs_under(tree: Tree, tops: Indices) -> Wide:
    """Count the segs in each of some subtrees that lie apart."""
    top_of_seg = _tops_by_subsector(tree, tops)[tree.owners]
    return np.bincount(top_of_seg + 1, minlength=len(tree.nodes.x) + 1)[tops + 1]


def relieve(old: MapState, made: Made, rounds: int, threads: Threads) -> Derived | None:
    """Search on from the tree of an attempt, if vanilla can draw that."""
    assert made.derived
    start = old.with_lumps(made.lumps)
    if not vanilla_draws(start):
        return None

    # A tree that settles comes here again, and the search is slow.
    results: dict[bytes, Derived] = old.kept.setdefault(relieve, {})
    tree = b"".join(start.source.data(name) for name in ("SEGS", "NODES", "VERTEXES"))
    if tree not in results:
        results[tree] = _best_of_rounds(start, made.derived, rounds, threads)
    return results[tree]


def _best_of_rounds(start: MapState, derived: Derived, rounds: int, threads: Threads) -> Derived:
    """Return the best tree of up to so many rounds. `start` is the map with the derived tree."""
    plain = _Search(start, derived, threads)
    found = plain.climb(_PROOF)

    best = plain
    if _excess(found):
        threads = threads.widened()  # even a small map now takes seconds
        fresh = plain.branch(1, threads)
        fresh.start_afresh()
        searches = _searches_from(fresh, _affordable(rounds, found, derived.exact), threads)
        best = searches[-1] if not searches[-1].excess else _least_busy([plain, *searches], threads)
    return derived._replace(exact=best.now.exact, closed=None, busy_views=best.known)


def _searches_from(first: _Search, rounds: int, threads: Threads) -> list[_Search]:
    """Share the rounds among searches. Return them in order, up to the first that is clear."""
    count = max(rounds // _ROUNDS_PER_SEARCH, 1)
    own_threads = threads if count == 1 else Threads()
    searches = [first.branch(2 + number, own_threads) for number in range(count)]
    clear = [count]

    # A search gives way only to an earlier one, so the result does not depend on the jobs.
    def run(number: int) -> None:
        if number < min(clear):
            searches[number].run(rounds // count, is_outdone=lambda: min(clear) < number)
            if not searches[number].excess:
                clear.append(number)

    threads.run("views", run, range(count))
    return searches[: min(clear) + 1]


def _least_busy(searches: list[_Search], threads: Threads) -> _Search:
    """Choose among some trees by the worst views of all, since a search may miss its own."""
    known = concatenate([each.known for each in searches if each.known])

    def climb_again(work: _Search) -> _Search:
        work = work.branch(0, Threads())
        work.known = known
        work.excess = _excess(work.climb(_CLIMB))
        return work

    return min(threads.each("", climb_again, searches), key=lambda work: work.excess)


def _affordable(rounds: int, found: Found, tree: Tree) -> int:
    """Give fewer rounds to a map whose rounds take more work than those of one near the limits."""
    # A view that is twice as busy takes twice as long to draw, and sees twice the subtrees.
    peak = max(int(found.heat.max()), _USUAL_HEAT)
    segs = max(tree.seg_count, _USUAL_SEGS)
    return max(rounds * _USUAL_HEAT**2 * _USUAL_SEGS // (peak**2 * segs), 1)


def _excess(found: Found) -> int:
    """Weigh how far the worst views are from being clear of the limits."""
    return int(np.maximum(found.heat.max(axis=0, initial=0) - _CLEAR, 0) @ _WEIGHTS)


def overflow_warnings(old: MapState, nodes: Made, threads: Threads) -> list[Message]:
    """Name the worst view for each limit that a map's tree overflows."""
    new = old.with_lumps(nodes.lumps)
    if not vanilla_draws(new):
        return []

    renderer = renderer_of(new)
    found = search(
        ground_of(new.source, renderer),
        lambda views: renderer.loads(views, threads) * HEAT_PER_LOAD,
        known=nodes.derived.busy_views if nodes.derived else None,
    )

    warnings = []
    for limit in np.flatnonzero(found.heat.max(axis=0, initial=0) > FULL).tolist():
        view = found.hottest(limit, 1)
        count = int(renderer.loads(view)[0, limit])
        warnings.append(about_view("view-past-vanilla", view, limit, count=count))
    return warnings
