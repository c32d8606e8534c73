"""A WAD of very many maps, which threads take a few at a time."""

from nodeforge.core.threads import Threads
from nodeforge.doom.pipeline.wad import build_wad
from nodeforge.options import Options
from nodeforge.reports import FileReport
from tests.support.sketch import Sketch
from tests.support.wads import pack

COUNT = 200
BROKEN = 77


def build(data, jobs):
    steps = []
    report = FileReport(path="many.wad")
    threads = Threads(jobs, lambda *step: steps.append(step))
    chunks = build_wad(data, Options(reject="zero"), threads, report)
    return b"".join(chunks), [(each.name, each.status) for each in report.maps], steps


def test_two_jobs_give_the_same_bytes_failures_and_progress():
    lumps = []
    for number in range(COUNT):
        damage = {"VERTEXES": b""} if number == BROKEN else {}
        lumps += Sketch().box(0, 0, 64 + number, 64).lumps(name=f"M{number}", **damage)

    data, statuses, steps = build(pack(lumps), jobs=2)
    assert (data, statuses, steps) == build(pack(lumps), jobs=1)
    assert [name for name, status in statuses if status != "built"] == [f"M{BROKEN}"]
    assert steps == [("maps", done, COUNT) for done in range(1, COUNT + 1)]
