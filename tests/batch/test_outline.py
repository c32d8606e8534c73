"""The outlines that a report's page marks places on, and their budgets."""

import base64
import io

import numpy as np
from PIL import Image

import nodeforge
from nodeforge.batch.outline import MAX_BYTES, outline_of
from nodeforge.batch.report import report_writer
from nodeforge.batch.task import Request
from nodeforge.reports import FileReport, MapReport
from tests.support.sketch import Sketch
from tests.support.wads import pack, source_of


def test_walls_are_drawn_solid_and_other_lines_faint_with_north_at_the_top():
    room = Sketch().box(0, 0, 1000, 1000).line((100, 900), (400, 900), 0, 0)
    outline = outline_of(source_of(room.lumps()))
    image = Image.open(io.BytesIO(base64.b64decode(outline["png"]))).convert("RGBA")

    def opacity(x, y):
        scale = image.width / outline["side"]
        return image.getpixel(
            (int((x - outline["west"]) * scale), int((outline["north"] - y) * scale))
        )[3]

    assert [opacity(0, 500), opacity(200, 900), opacity(200, 100), opacity(800, 900)] == [
        255,
        90,
        0,
        0,
    ]


def test_a_busy_map_keeps_to_the_budget():
    sketch = Sketch()
    for index, (x, y) in enumerate(np.random.default_rng(1).integers(0, 9000, (9000, 2)).tolist()):
        sketch.line((x, y), (x + 40, y + 70), 0, 0 if index % 2 else None)
    assert 1000 < len(outline_of(source_of(sketch.lumps()))["png"]) <= MAX_BYTES


def test_only_a_page_gets_outlines_and_a_resumed_run_keeps_them(tmp_path):
    room = Sketch().box(0, 0, 1000, 1000).thing(500, 500)
    room.line((150, 750), (350, 750), 0, 0).line((250, 650), (250, 850), 0, 0)
    (tmp_path / "in").mkdir()
    (tmp_path / "in/a.wad").write_bytes(pack(room.lumps()))

    def build(source, output, report):
        options = nodeforge.Options(reject="zero")
        run = nodeforge.build(
            tmp_path / source, tmp_path / output, options=options, report=tmp_path / report
        )
        return run.files[0]

    assert build("in/a.wad", "b.wad", "r.jsonl").maps[0].outline == {}
    first = build("in", "out", "r.html")
    again = build("in", "out", "r.html")
    assert first.maps[0].outline["png"]
    assert again.resumed and again.maps[0].outline == first.maps[0].outline


def test_a_page_spends_a_bounded_sum_on_outlines_and_saves_half_for_the_worse_maps(tmp_path):
    random = np.random.default_rng(1)

    def size_with(**fields):
        with report_writer(tmp_path / "r.html", "build", Request()) as add:
            for _ in range(1000):
                outline = {"png": base64.b64encode(random.bytes(MAX_BYTES * 3 // 4)).decode()}
                add(FileReport(path="a.wad", maps=[MapReport(name="A", outline=outline, **fields)]))
        return (tmp_path / "r.html").stat().st_size

    assert 1_900_000 < size_with() < 2_200_000
    assert 3_900_000 < size_with(changes=["a floor moves."]) < 4_300_000
