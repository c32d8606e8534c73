"""Building the maps of a large WAD in several processes, this one among them.

Much of a small map's build is Python, which holds the GIL, so threads gain little on many of them.
Here each worker is sent batches of maps, and sends back their new lumps and reports. Workers never
touch a file, and this process never waits for one. When no batch is left to start, it builds the
maps that have not come back. So a worker that is slow, killed or unable to start costs only time.
"""

import contextlib
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from nodeforge.core.processes import WorkerLost, Workers
from nodeforge.core.threads import Threads
from nodeforge.doom.formats.maps import MapLumps
from nodeforge.doom.model.lump import Lump
from nodeforge.doom.pipeline.finish import Outcome

BuildOne = Callable[[MapLumps, Threads], Outcome]

_WORK_PER_BATCH = 8_000 * 14
"""Bytes of LINEDEFS. Less costs hand-overs, and more leaves workers idle at the end."""

_BATCHES_IN_HAND = 2  # a worker builds one while the next is on its way


class _Packed(NamedTuple):
    """An outcome, without what the other process has already."""

    outcome: Outcome  # with a result of no lumps
    lumps: list[Lump | int]  # a number is a place among the map's old lumps


def build_in_processes(
    build_one: BuildOne,
    maps: Sequence[MapLumps],
    work: Sequence[int],
    worker_count: int,
    threads: Threads,
) -> list[Outcome]:
    """Return each map's outcome. Of a result, only `lumps` is sure to be filled in."""
    waiting = deque(_batches(work))
    handed_out: list[int] = []
    outcomes: dict[int, Outcome] = {}
    workers = Workers()

    def take_batch() -> list[int]:
        try:
            return waiting.popleft()
        except IndexError:
            return []

    def feed_a_worker() -> None:
        in_hand: deque[list[int]] = deque()

        # Whatever a worker fails to build is built here, where any error will be seen.
        with contextlib.suppress(WorkerLost, MemoryError), workers.borrow() as worker:
            while True:
                while len(in_hand) < _BATCHES_IN_HAND and (batch := take_batch()):
                    handed_out.extend(batch)
                    in_hand.append(batch)
                    worker.send(_build_batch, build_one, [maps[index] for index in batch])
                if not in_hand:
                    return

                for index, packed in zip(in_hand.popleft(), worker.receive(), strict=True):
                    outcomes[index] = _unpacked(packed, maps[index])

    def own_maps() -> Iterator[int]:
        while batch := take_batch():
            yield from batch

        # The last to be handed out are the least likely to have been started.
        yield from handed_out[::-1]
        yield from range(len(maps))  # a feeder may have taken a batch and not yet listed it

    try:
        for _ in range(worker_count):
            threading.Thread(target=feed_a_worker, daemon=True).start()

        shown = 0
        for index in own_maps():
            if index not in outcomes:
                outcomes[index] = build_one(maps[index], Threads())
            if threads.progress and shown < len(outcomes):
                shown = len(outcomes)
                threads.progress("maps", shown, len(maps))
    finally:
        waiting.clear()
        workers.close()

    return [outcomes[index] for index in range(len(maps))]


def _batches(work: Sequence[int]) -> Iterator[list[int]]:
    """Group the maps' indices, the largest first, so that only small ones are left at the end."""
    batch: list[int] = []
    total = 0
    for index in sorted(range(len(work)), key=work.__getitem__, reverse=True):
        batch.append(index)
        total += work[index]
        if total >= _WORK_PER_BATCH:
            yield batch
            batch = []
            total = 0
    if batch:
        yield batch


def _build_batch(build_one: BuildOne, maps: Sequence[MapLumps]) -> list[_Packed]:
    """Build some maps in a worker."""
    return [_packed(build_one(source, Threads()), source) for source in maps]


def _packed(outcome: Outcome, source: MapLumps) -> _Packed:
    # A lump that the build kept is the very same object.
    places = {id(lump): place for place, lump in enumerate(source.lumps)}
    lumps = [places.get(id(lump), lump) for lump in outcome.result.lumps]
    return _Packed(outcome._replace(result=_only_lumps(source, [])), lumps)


def _unpacked(packed: _Packed, source: MapLumps) -> Outcome:
    lumps = [source.lumps[each] if isinstance(each, int) else each for each in packed.lumps]
    return packed.outcome._replace(result=_only_lumps(source, lumps))


def _only_lumps(source: MapLumps, lumps: list[Lump]) -> MapLumps:
    return MapLumps(source.first, source.marker, own={}, gl_marker=None, gl={}, lumps=lumps)
