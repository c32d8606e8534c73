"""Holding a built map to the limits of the engines that it is for."""

from nodeforge.doom.checks.consoles import past_console
from nodeforge.doom.formats.maps import MapLumps
from nodeforge.doom.formats.node_formats import CONSOLE
from nodeforge.doom.formats.read_nodes import read_tree
from nodeforge.doom.model.limits import past_vanilla
from nodeforge.doom.pipeline.job import Job
from nodeforge.errors import LimitError


def hold_to_limits(job: Job, result: MapLumps) -> None:
    if result.format == "udmf":
        return
    passed = job.report.limits_passed = past_vanilla(job.counts)
    if result.is_console and job.options.nodes != "none":
        level = job.level_as_built()
        if passed := passed + past_console(result, level, read_tree(result, level, CONSOLE)):
            raise LimitError(f"too large for the console: {'; '.join(passed)}. Simplify the map.")
    if passed and job.options.target == "vanilla":
        raise LimitError(
            f"too large for vanilla: {', '.join(passed)}. "
            "Simplify the map, or use --target limit-removing."
        )
    if job.report.blockmap != "xbm1" and any(limit.startswith("blockmap") for limit in passed):
        job.report.warnings.append("BLOCKMAP needs a port that reads its offsets as unsigned.")
