"""The report's page, as a user works it in Chromium and in Firefox."""

import csv
import io
from dataclasses import replace

import pytest

import nodeforge
from nodeforge.reports import (
    FileCheck,
    FileReport,
    Finding,
    MapCheck,
    MapReport,
    Message,
    add_messages,
)
from tests.support import browser as browsers
from tests.support.browser import DOWN, END, ENTER, ESCAPE, LAPTOP, PHONE, TAB, wait_for
from tests.support.reports import collection, write
from tests.support.sketch import Sketch
from tests.support.wads import pack

ODD_NAME = "</script><img src=x onerror=alert(1)><!-- rows -->$script\udcff.wad"
MAC_NAME = "cafe\u0301.wad"
DEMOS = "it comes with demos, which a rebuild may desync."
NOT_TEXT = ["=1+1", "+A1", "@SUM(A1)", "007", "1E5", "MAR01"]


@pytest.fixture(scope="module", params=["chromium", "firefox"])
def browser(request, tmp_path_factory):
    with getattr(browsers, request.param)(tmp_path_factory.mktemp(request.param)) as started:
        yield started


def saying(name, severity, code, *texts):
    report = MapReport(name=name)
    add_messages(report, *[Message(severity=severity, code=code, text=text) for text in texts])
    return report


@pytest.fixture
def page(tmp_path):
    troubled = [
        saying("WARNED", "warning", "no-length", "linedef 3: no length."),
        saying("CHANGED", "change", "nodes-changed", "a floor moves."),
        saying("TWICE", "warning", "no-length", "linedefs 4, 5: no length.", "line 9: no length."),
    ]
    files = [
        *collection(200),
        FileReport(path="demos.wad", maps=troubled, warnings=[DEMOS]),
        FileReport(path=MAC_NAME, maps=[MapReport(name="E1M1", seconds=9.5)], resumed=True),
        FileReport(path="sheet.wad", maps=[MapReport(name=name) for name in NOT_TEXT]),
        FileReport(path=ODD_NAME, status="failed", cause="<i>cut</i> short </script>"),
    ]
    return write(tmp_path / "r.html", files)


def column(browser, title):
    place = browser.texts("#list th").index(title) + 1
    return browser.texts(f"#list td:nth-child({place})")


def search(browser, text):
    browser.click("#text")
    browser.control("a")
    browser.type(text)


def is_in_window(box, size):
    return 0 <= box["left"] < box["right"] <= size[0] and 0 <= box["top"] < box["bottom"] <= size[1]


def test_the_page_opens_on_the_worst_and_a_search_finds_any_map(browser, page):
    browser.open(page)
    assert browser.texts(".tile") == [
        "5 to look at",
        "1 file failed",
        "209 maps built",
        "1 map done by an earlier run",
        "1 left flawed",
    ]
    assert browser.texts(".cause .number") == ["1 file", "1 map", "2 maps", "1 file"]
    assert column(browser, "Map") == ["whole file", "CHANGED", "TWICE", "whole file", "WARNED"]
    assert str(column(browser, "Notes")).count(DEMOS) == 1
    assert column(browser, "File")[0] == ODD_NAME.replace("\udcff", "\\udcff")
    assert browser.texts("img, i") == []

    # The tiles and the causes are one stop each.
    browser.type(TAB * 3 + "CAFÉ.wad: e1m1")
    assert browser.texts("#detail h3") == [f"{MAC_NAME}: E1M1"]

    search(browser, "no-length")
    assert column(browser, "Map") == ["TWICE", "WARNED"]
    assert browser.texts("#detail code") == ["no-length"] * 2
    assert "docs/messages.md" in browser.texts("#detail")[0]

    # A filter that the user chose stays, and the page says what it hides.
    browser.click(".tile", "earlier run")
    assert column(browser, "Status") == ["resumed"]
    search(browser, "no-l")
    assert column(browser, "Map") == []
    browser.click("#more", "2 more")
    assert column(browser, "Map") == ["TWICE", "WARNED"]


def test_a_view_survives_sorting_reloading_and_going_back(browser, page):
    browser.open(page)
    browser.click(".cause", "no length")
    browser.click("#list td", "WARNED")
    assert is_in_window(browser.box("#detail h3"), LAPTOP)

    browser.click("th", "Map")
    browser.click("th", "Map")
    browser.reload()
    assert column(browser, "Map") == ["WARNED", "TWICE"]
    assert browser.box("#cause", "no-length")["width"] > 100

    browser.value("history.back()")
    wait_for(lambda: column(browser, "Map") == ["TWICE", "WARNED"])
    assert browser.texts("#detail h3") == ["demos.wad: WARNED"]

    browser.click(".tile", "built")
    browser.click("th", "Segs")
    assert column(browser, "Segs")[0] == "200 → 199"
    browser.click("th", "Segs")
    assert column(browser, "Segs")[0] == "1 → 0"  # the rows without a figure come last

    browser.click("#list td", "2 → 1")
    browser.type(DOWN + ENTER)
    assert browser.value("document.activeElement.id") == "detail"
    assert browser.texts("#detail h3") == ["wads/0.wad: MAP02"]
    browser.type(ESCAPE)
    assert browser.value("document.activeElement.id") == "list"

    browser.click("#clear")
    browser.click("th", "Seconds")
    browser.value("all('#list')[0].scrollTo(0, 0)")
    wait_for(lambda: column(browser, "Seconds")[0] == "9.50")


def test_every_listed_row_is_exported_copied_and_printed(browser, page):
    browser.open(page)
    browser.click(".tile", "built")

    browser.click("#export")
    saved = browser.folder / "Downloads/nodeforge-build.csv"
    wait_for(lambda: saved.exists() and saved.stat().st_size)
    rows = list(csv.DictReader(io.StringIO(saved.read_text("utf-8-sig"))))
    assert len(rows) == 209
    assert (rows[0]["Map"], rows[0]["Codes"]) == ("CHANGED", "nodes-changed")
    assert (rows[-1]["Map"], rows[-1]["Segs before"], rows[-1]["Segs"]) == ("MAP09", "200", "199")
    assert [row["Map"] for row in rows if row["File"] == "sheet.wad"] == [
        f"'{name}" for name in NOT_TEXT
    ]

    browser.value("dispatchEvent(new Event('beforeprint'))")
    assert len(browser.texts("#printed tbody tr")) == 209

    browser.click("#list td", "CHANGED")
    browser.control("c")
    browser.value("document.body.append(document.createElement('textarea'))")
    browser.click("textarea")
    browser.control("v")
    pasted = wait_for(lambda: browser.value("all('textarea')[0].value"))
    assert list(csv.DictReader(io.StringIO(pasted), delimiter="\t")) == rows


def test_a_dry_run_on_a_phone_shows_its_command_and_marks_a_place(browser, tmp_path):
    # Two lines cross in the north-west quarter of the room.
    room = Sketch().box(0, 0, 1000, 1000).thing(500, 500)
    room.line((150, 750), (350, 750), 0, 0).line((250, 650), (250, 850), 0, 0)
    (tmp_path / "a.wad").write_bytes(pack(room.lumps()))
    page = tmp_path / "r.html"
    options = nodeforge.Options(reject="zero")
    nodeforge.build(
        tmp_path / "a.wad", tmp_path / "b.wad", options=options, dry_run=True, report=page
    )

    browser.open(page, PHONE)
    browser.screenshot(tmp_path / "opening.png")
    assert "1 map would be built" in browser.texts(".tile")
    command = f"nodeforge build {tmp_path}/a.wad -o {tmp_path}/b.wad --dry-run --reject zero"
    assert browser.texts("#facts dd")[0] == command
    assert browser.value("document.documentElement.scrollWidth") <= PHONE[0]
    assert browser.box(".cause .wording")["width"] > 300

    browser.click("#list td", "MAP01")
    browser.screenshot(tmp_path / "detail.png")
    assert is_in_window(browser.box("#list td", "MAP01"), PHONE)
    assert is_in_window(browser.box("#detail h3"), PHONE)
    wait_for(lambda: browser.value("all('figure img')[0].naturalWidth"))

    # The picture has a margin of a twentieth of the room on each side.
    picture = browser.box("figure img")
    mark = browser.box("figure .key")
    for axis, extent in (("x", "width"), ("y", "height")):
        middle = mark[axis] + mark[extent] / 2 - picture[axis]
        assert middle == pytest.approx(picture[extent] * 300 / 1100, abs=2)

    browser.click("#close")
    assert browser.box("#detail")["height"] == 0


def test_the_page_of_a_check_has_verdicts_findings_and_its_games_columns(browser, tmp_path):
    fault = Finding(severity="fault", code="bad-surface", message="surface 3 is astray")
    fine = MapCheck(name="FINE", map_format="quake3", figures={"surfaces": 7, "clusters": 2})
    maps = [
        fine,
        replace(fine, name="FLAWED", findings=[fault] * 9, engines=["ioquake3"]),
        replace(fine, name="BROKEN", findings=[replace(fault, breaks=True)]),
    ]
    files = [FileCheck(path="a.pk3", maps=maps), FileCheck(path="b.bsp", cause="it is cut short.")]
    browser.open(write(tmp_path / "r.html", files, "check"))

    assert column(browser, "Verdict") == ["failed", "broken", "flawed"]
    assert browser.texts("#list th")[4:] == ["Surfaces", "Clusters"]

    browser.click("#list td", "FLAWED")
    (detail,) = browser.texts("#detail")
    assert detail.count("surface 3 is astray") == 3
    assert "more of this kind" in detail
    assert "docs/findings.md" in detail
    assert "ioquake3" in detail


@pytest.fixture(scope="module")
def huge_page(tmp_path_factory):
    return write(tmp_path_factory.mktemp("huge") / "r.html", collection(100_000))


def test_a_page_of_100_000_maps_draws_only_the_rows_in_sight(browser, huge_page):
    browser.open(huge_page)
    assert browser.texts("#count") == ["100,000 of 100,000 rows"]
    assert browser.value("all('*').length") < 500

    browser.click("#list td")
    browser.type(END)
    assert column(browser, "Segs")[-1] == "100,000 → 99,999"

    search(browser, "/42.WAD p07")
    assert column(browser, "Segs") == ["428 → 427"]
