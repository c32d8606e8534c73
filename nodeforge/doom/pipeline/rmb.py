"""A REJECT shaped by RMB options."""

import numpy as np

from nodeforge.core.arrays import NONE, Flags
from nodeforge.doom.formats.rmb import validate
from nodeforge.doom.model.limits import reject_size
from nodeforge.doom.model.reject import pack_seen, unpack_seen
from nodeforge.doom.pipeline.job import Job
from nodeforge.doom.reject.effects import PATH_OPTIONS, apply_rules, gates_for, holds, named
from nodeforge.doom.reject.flow import directed_sight
from nodeforge.doom.reject.safety import opaque_lines, sector_sight
from nodeforge.errors import LimitError, MapError

MAX_SECTORS = 16384  # the options work on a byte or more for each pair


def shaped_reject(job: Job) -> bytes:
    level, rules = job.level, job.rules
    if level.sector_count > MAX_SECTORS:
        raise LimitError(f"RMB options serve up to {MAX_SECTORS:,} sectors. Build without them.")
    for rule in rules:
        validate(rule, level)
    for rule in named(rules, "REPORT"):
        job.report.notices.append(f"{rule.where}: REPORT is ignored.")
    old = _table_to_reuse(job)
    seen = apply_rules(_computed(job) if old is None else old, level, rules, old is None)
    job.report.visible_pairs = int(seen.sum())
    return pack_seen(seen)


def _table_to_reuse(job: Job) -> Flags | None:
    asserts, size = named(job.rules, "ASSERT"), job.level.sector_count
    for rule in named(job.rules, "NOPROCESS")[-1:]:
        data = (
            job.context.borrow_reject(rule, job.source.name)
            if rule.words
            else job.source.data("REJECT")
        )
        if len(data) >= reject_size(size):
            seen = unpack_seen(data, size)
            return seen if all(holds(seen, each) for each in asserts) else None
        if not asserts:
            raise MapError(
                f"{rule.where}: there is no full-size REJECT to start from. Drop NOPROCESS."
            )
    return None


def _computed(job: Job) -> Flags:
    level, opaque = job.level, opaque_lines(job.level)
    opaque[[rule.numbers[0] for rule in named(job.rules, "LINE")]] = True
    sight = sector_sight(
        job.level, job.trees.closed, opaque & level.has_length, job.played_tree, job.threads
    )
    job.report.notices += sight.notices
    seen = sight.table.flags_of(sight.table.rows)
    if named(job.rules, *PATH_OPTIONS):
        mesh, regions = sight.cells.mesh, sight.regions
        own = regions[mesh.cell]
        exits = np.where(own != own[mesh.beyond], own, NONE)
        gates = gates_for(level, job.rules, sight.cells.tree.segs.side, exits)
        # Pairs that flow would miss even with every gate open were added for safety, and stay.
        free = gates._replace(
            shut=gates.shut & False, stops=gates.stops * 0, door=gates.door & False
        )
        with_gates, without = (
            directed_sight(mesh, regions, each, level.sector_count, job.threads)
            for each in (gates, free)
        )
        seen &= (with_gates | ~without)[np.ix_(sight.leaders, sight.leaders)]
    seen[level.sectors.blind] = False
    return seen
