"""From a builder's runs and what it wrote to a result."""

import signal
from collections import Counter
from collections.abc import Sequence

from nodeforge.batch.check import check
from nodeforge.bench.process import Run
from nodeforge.bench.results import Failure, MapResult, Result
from nodeforge.bench.scratch import ScratchRunner
from nodeforge.core.wording import folded
from nodeforge.reports import MapCheck, worst_verdict

# Windows has no signals. It ends a program that crashes with a status from here up.
_FIRST_WINDOWS_EXCEPTION = 0xC000_0000


def judge(runner: ScratchRunner, label: str, map_names: Sequence[str], jobs: int | None) -> Result:
    """Check the output of a builder's last run, which must hold all these maps."""

    def failed(outcome: Failure, cause: str) -> Result:
        return Result(builder=label, outcome=outcome, cause=cause)

    if runner.failure:
        return failed(*_describe(runner.failure))

    written = runner.written()
    if not written:
        where = " to {out}" if "{out}" in runner.command else ""
        return failed("no-output", _with_last_line(f"it wrote no WAD{where}.", runner.runs[-1]))
    if len(written) > 1:
        names = folded([path.name for path in written])
        return failed("bad-output", f"it wrote {names}. Name the one to judge with {{out}}.")

    files = check(written, jobs=jobs).files
    for file in files:
        if file.cause:
            return failed("bad-output", f"its output cannot be read: {file.cause}")

    maps = [each for file in files for each in file.maps]
    lost = Counter(map(str.upper, map_names)) - Counter(each.name.upper() for each in maps)
    if lost:
        return failed("bad-output", f"its output lacks {folded(list(lost))}.")

    return Result(
        builder=label,
        outcome=worst_verdict(each.verdict for each in maps),
        seconds=runner.seconds,
        cpu_seconds=runner.cpu_seconds,
        megabytes=runner.megabytes,
        times=[run.seconds for run in runner.runs],
        maps=[_map_result(each) for each in maps],
    )


def _map_result(checked: MapCheck) -> MapResult:
    faults = {finding.code for finding in checked.findings if finding.severity == "fault"}
    return MapResult(
        name=checked.name,
        verdict=checked.verdict,
        nodes=checked.nodes,
        gl=checked.gl,
        faults=sorted(faults),
        figures=checked.figures,
    )


def _describe(run: Run) -> tuple[Failure, str]:
    """Name and explain the way in which a run failed."""
    if run.refusal:
        return "missing", run.refusal
    if run.timed_out:
        return "timeout", f"it was stopped after {run.seconds:g} seconds. Raise --timeout."

    if run.status < 0:
        names = {each.value: each.name for each in signal.Signals}
        name = names.get(-run.status, f"signal {-run.status}")
        return "crashed", _with_last_line(f"it died of {name}.", run)
    if run.status >= _FIRST_WINDOWS_EXCEPTION:
        return "crashed", _with_last_line(f"it died of exception {run.status:#x}.", run)
    return "failed", _with_last_line(f"it exited with status {run.status}.", run)


def _with_last_line(cause: str, run: Run) -> str:
    return f"{cause} Its last line was: {run.last_line}" if run.last_line else cause
