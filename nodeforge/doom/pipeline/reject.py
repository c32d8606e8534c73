"""Which REJECT a map gets."""

import numpy as np

from nodeforge.core.arrays import NONE, Buffer
from nodeforge.doom.model.limits import MAX_TABLE, reject_size
from nodeforge.doom.model.reject import HAND_MADE_SHARE, as_bytes, is_lopsided, is_uniform
from nodeforge.doom.pipeline.job import Job, cannot_keep
from nodeforge.doom.pipeline.rmb import shaped_reject
from nodeforge.doom.reject.compare import count_hidden
from nodeforge.doom.reject.safety import Sight, opaque_lines, sector_sight


def add_reject(job: Job) -> None:
    choice, old = job.options.reject, job.source.data("REJECT")
    size = reject_size(job.level.sector_count)
    if choice == "auto" and job.goes_without("REJECT") and not job.rules:
        return
    if choice == "keep":
        if "REJECT" not in job.source.own or 0 < len(old) < size:
            raise cannot_keep("reject", "REJECT is missing or too short.")
        job.report.reject = "kept"
    elif choice == "empty" or size > MAX_TABLE:
        _put(job, b"", "empty")
        if choice != "empty":
            job.report.notices.append(f"REJECT would take {size:,} bytes, so it is left empty.")
    elif choice == "zero":
        _put(job, np.zeros(size, np.uint8).data, "zero")
    elif job.rules:
        _put(job, shaped_reject(job), "rmb")
    else:
        sight = sector_sight(
            job.level, job.trees.closed, opaque_lines(job.level), job.played_tree, job.threads
        )
        if choice == "auto" and len(old) == size and _is_hand_made(job, sight):
            job.report.reject = "kept"
            job.report.notices.append(
                "REJECT looks hand-made and is kept; --reject full replaces it."
            )
        else:
            job.report.notices += sight.notices
            sight.table.rows[job.level.sectors.blind] = 0
            job.report.visible_pairs = sight.table.count()
            _put(job, sight.table.into_reject().data, "full")


def _put(job: Job, data: Buffer, kind: str) -> None:
    job.built["REJECT"], job.report.reject = data, kind


def _is_hand_made(job: Job, sight: Sight) -> bool:
    old = as_bytes(job.source.data("REJECT"))
    if is_uniform(old, job.level.sector_count):
        return False
    used = np.isin(np.arange(len(sight.sure)), sight.regions[sight.regions != NONE])
    used &= ~job.level.sectors.blind
    hidden, visible = count_hidden(sight.table.words, old, sight.sure & used)
    return (hidden > HAND_MADE_SHARE * visible or is_lopsided(old, used)) and job.unedited
