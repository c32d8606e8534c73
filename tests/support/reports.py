"""Reports of runs that never took place."""

from nodeforge.batch.report import report_writer
from nodeforge.batch.task import Request
from nodeforge.reports import FileReport, MapReport


def write(path, files, command="build"):
    with report_writer(path, command, Request()) as add:
        for file in files:
            add(file)
    return path


def collection(count):
    """Yield files of ten maps. A map's number is its count of segs, and was one more before."""
    for start in range(0, count, 10):
        maps = [
            MapReport(name=f"MAP{segs % 10:02}", before={"segs": segs + 1}, after={"segs": segs})
            for segs in range(start, start + 10)
        ]
        yield FileReport(path=f"wads/{start // 10}.wad", maps=maps)
