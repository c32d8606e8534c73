"""The report: its rows, its spool, and its page as a browser shows it."""

import html
import json
import os
import re
import subprocess
import tracemalloc
from dataclasses import replace

import pytest

from nodeforge.batch.report import report_writer
from nodeforge.errors import FileError
from nodeforge.reports import (
    FileCheck,
    FileReport,
    Finding,
    MapCheck,
    MapReport,
    Message,
    add_messages,
)
from tests.support.installed import program

ODD_NAME = "</script><img src=x onerror=alert(1)><!-- rows -->$script\udcff.wad"
DEMOS = "it comes with demos, which a rebuild may desync."

# Runs a test's steps once the page is ready, and leaves what they saw in the page.
DRIVER = """<script>document.addEventListener("report-ready", () => {
  const one = selector => document.querySelector(selector);
  const all = selector => [...document.querySelectorAll(selector)];
  const texts = selector => all(selector).map(each => each.textContent);
  const table = () => all("#list tbody tr").map(row => [...row.cells].map(c => c.textContent));
  const click = (selector, text) => all(selector).find(e => e.textContent.includes(text)).click();
  const set = (selector, value, event) => {
    one(selector).value = value;
    one(selector).dispatchEvent(new Event(event));
  };
  const seen = {};
  STEPS
  document.body.textContent = `SEEN${JSON.stringify(seen)}SEEN`;
});</script>"""


def write(path, files, command="build"):
    with report_writer(path, command) as add:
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


def saying(name, severity, code, *texts):
    report = MapReport(name=name)
    add_messages(report, *[Message(severity=severity, code=code, text=text) for text in texts])
    return report


def drive(page, steps):
    """Open a page in Chromium, run some JavaScript there, and return what it put in `seen`."""
    with page.open("a") as file:
        file.write(DRIVER.replace("STEPS", steps))

    flags = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"]
    flags += ["--disable-background-networking", "--disable-component-update"]
    flags += [f"--user-data-dir={page.parent / 'profile'}", "--virtual-time-budget=60000"]
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        flags.append("--no-sandbox")  # Chromium does not start as root without it

    command = [program("chromium"), *flags, "--dump-dom", page.as_uri()]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120, check=True)
    return json.loads(html.unescape(re.search("<body>SEEN(.*)SEEN", done.stdout)[1]))


def test_the_page_puts_the_worst_first_and_filters_and_sorts(tmp_path):
    troubled = [
        saying("WARNED", "warning", "no-length", "linedef 3: no length."),
        saying("CHANGED", "change", "nodes-changed", "a floor moves."),
        saying("TWICE", "warning", "no-length", "linedefs 4, 5: no length.", "line 9: no length."),
    ]
    files = [
        *collection(5000),
        FileReport(path="demos.wad", maps=troubled, warnings=[DEMOS]),
        FileReport(path="old.wad", maps=[MapReport(name="E1M1")], resumed=True),
        FileReport(path=ODD_NAME, status="failed", cause="<i>cut</i> short </script>"),
    ]
    steps = """
        seen.tiles = texts(".tile");
        seen.causes = texts(".cause .number");
        seen.opening = table();
        seen.markup = all("img, i").length;
        click(".cause", "no length");
        seen.ofCause = table();
        set("#status", "resumed", "change");
        seen.ofBoth = table();
        click("#clear", "");
        click(".tile", "earlier run");
        seen.resumed = table();
        click("#clear", "");
        set("#text", "/42.WAD map07", "input");
        seen.found = table();
        click("#clear", "");
        click("th", "Segs");
        seen.largest = table();
        click("th", "Segs");
        one("#list").scrollTop = 1e9;
        one("#list").dispatchEvent(new Event("scroll"));
        seen.end = table();
    """
    seen = drive(write(tmp_path / "r.html", files), steps)

    assert seen["tiles"] == [
        "5 to look at",
        "1 file failed",
        "5,003 maps built",
        "1 map done by an earlier run",
        "1 left flawed",
    ]
    assert seen["causes"] == ["1 file", "1 map", "2 maps", "1 file"]

    names = [row[2] for row in seen["opening"]]
    assert names == ["whole file", "CHANGED", "TWICE", "whole file", "WARNED"]
    assert str(seen["opening"]).count(DEMOS) == 1
    assert seen["opening"][0][1] == ODD_NAME.replace("\udcff", "\\udcff")
    assert seen["markup"] == 0

    assert [row[2] for row in seen["ofCause"]] == ["TWICE", "WARNED"]
    assert seen["ofBoth"] == []
    assert [row[:3] for row in seen["resumed"]] == [["resumed", "old.wad", "E1M1"]]
    assert [row[4] for row in seen["found"]] == ["428 → 427"]

    assert seen["largest"][0][4] == seen["end"][-1][4] == "5,000 → 4,999"
    assert len(seen["largest"]) < 50


def checked_files():
    fault = Finding(severity="fault", code="bad-seg", message="seg 3 is astray")
    maps = [
        MapCheck(name="FINE", engines=["Woof"]),
        MapCheck(name="FLAWED", findings=[fault] * 9, engines=["Woof", "GZDoom"]),
        MapCheck(name="BROKEN", findings=[replace(fault, breaks=True)]),
    ]
    return [FileCheck(path="a.wad", maps=maps), FileCheck(path="b.wad", cause="it is cut short.")]


def test_the_page_of_a_check_has_verdicts_findings_and_engines(tmp_path):
    steps = """
        seen.opening = table();
        click("#list tbody tr", "FLAWED");
        seen.detail = one("#detail").textContent;
    """
    seen = drive(write(tmp_path / "r.html", checked_files(), "check"), steps)

    assert [row[0] for row in seen["opening"]] == ["failed", "broken", "flawed"]
    assert seen["detail"].count("seg 3 is astray") == 3
    assert "more of this kind" in seen["detail"]
    assert "Woof, GZDoom" in seen["detail"]


def test_the_rows_of_a_check_have_the_same_keys_and_the_failures_first(tmp_path):
    lines = write(tmp_path / "r.jsonl", checked_files(), "check").read_text().splitlines()
    rows = [json.loads(line) for line in lines]

    assert [row["map"] for row in rows] == [None, "FINE", "FLAWED", "BROKEN"]
    assert [row["verdict"] for row in rows] == ["broken", "ok", "flawed", "broken"]
    assert len({frozenset(row) for row in rows}) == 1
    assert len(rows[2]["findings"]) == 9


def test_more_maps_take_no_more_memory_and_little_room(tmp_path):
    peaks = []
    for count in (1000, 10_000):
        tracemalloc.start()
        page = write(tmp_path / "r.html", collection(count))
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()

    assert peaks[1] - peaks[0] < 400_000
    assert page.stat().st_size < 20 * count


@pytest.mark.parametrize("name", ["r.html", "r.jsonl"])
@pytest.mark.parametrize("count", [10, 20_000])
def test_a_full_spool_gives_one_message_and_leaves_the_earlier_report(tmp_path, name, count):
    resource = pytest.importorskip("resource")
    report = tmp_path / name
    report.write_text("earlier")

    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (50, limits[1]))
    try:
        with pytest.raises(FileError, match=f"cannot write the report .*{name}: File too large"):
            write(report, collection(count))
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)

    assert list(tmp_path.iterdir()) == [report]
    assert report.read_text() == "earlier"
