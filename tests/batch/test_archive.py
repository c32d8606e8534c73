"""7zs, self-extracting zips, loose TEXTMAPs, and the WADs of one archive on several threads."""

import io
import sys
import threading
import zipfile

import py7zr
import pytest

from nodeforge import build, check
from nodeforge.batch import archive as walking
from nodeforge.batch.archive import Walk
from nodeforge.containers import archives, seven_zip
from nodeforge.core.threads import Threads
from nodeforge.doom.pipeline.context import Context
from nodeforge.draw.picture import draw
from nodeforge.errors import FileError
from tests.support.sketch import pillar_grid, platform_room
from tests.support.wads import built, pack, unpack
from tests.support.zips import unzipped, zipped

WAD = pack(platform_room().lumps())
STUB = b"MZ" + bytes(range(256))


def seven_zipped(members, **settings):
    """Pack members under any names. One whose content is None is a directory."""
    file = io.BytesIO()
    with py7zr.SevenZipFile(file, "w", **settings) as archive:
        for number, (name, data) in enumerate(members.items()):
            if data is None:
                archive.write(".", "x")
            else:
                archive.writestr(data, "x")
            record = archive.header.files_info.files[-1]
            record.update(filename=name, lastwritetime=124_000_000_000_000_000 + number)
    return file.getvalue()


def contents_of(data):
    archive = seven_zip.SevenZip(data)
    return dict(zip([member.name for member in archive.members], archive.unpack(), strict=True))


def rebuilt(tmp_path, name, data, **settings):
    (tmp_path / name).write_bytes(data)
    report = build(tmp_path / name, tmp_path / "out", **settings)
    return (tmp_path / "out").read_bytes(), report


def causes(data):
    walk = Walk(lambda *_: None)
    try:
        walk.file("a", data, Context())
    except FileError as error:
        return [str(error)]
    return [cause.text for _, cause in walk.failures]


def test_a_7z_is_rebuilt_checked_and_drawn_with_archives_nested_either_way(tmp_path):
    members = {
        "dir.wad": None,
        "maps/E2M2.wad": WAD,
        "../../evil.txt": b"hello",
        "/é/empty": b"",
        "in.zip": zipped({"in.pk7": seven_zipped({"a.wad": WAD})}),
    }
    old = seven_zipped(members)
    new, report = rebuilt(tmp_path, "a.pk7", old)

    outer = contents_of(new)
    inner = contents_of(unzipped(outer["in.zip"])["in.pk7"])
    assert report.ok and list(outer) == list(members)
    assert unpack(outer["maps/E2M2.wad"]) == unpack(inner["a.wad"]) == built(unpack(WAD))
    assert (outer["../../evil.txt"], outer["/é/empty"]) == (b"hello", b"")
    assert [m.numbers for m in seven_zip.SevenZip(new).members] == [
        m.numbers for m in seven_zip.SevenZip(old).members
    ]
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a.pk7", "out"]

    assert rebuilt(tmp_path, "a.pk7", old, jobs=1)[0] == new == rebuilt(tmp_path, "b.7z", new)[0]
    maps = [each for file in check(tmp_path / "out", rays=0).files for each in file.maps]
    assert [(each.name, each.ok) for each in maps] == [("E2M2", True), ("MAP01", True)]
    draw(tmp_path / "out", "e2m2", tmp_path / "a.svg", "tree", 0)
    assert "E2M2" in (tmp_path / "a.svg").read_text()


def test_an_empty_file_stays_a_file_and_keeps_all_three_dates():
    dates = {"creationtime": 1, "lastaccesstime": 2, "lastwritetime": 3, "attributes": None}
    archive = seven_zip.SevenZip(seven_zipped({"dir": None, "empty": None, "a": b"old"}))
    archive.members[1] = archive.members[1]._replace(numbers=dates)
    archive._empty_files = [False, True]

    once = seven_zip.SevenZip(b"".join(archive.write([b"", b"", b"new"])))
    twice = b"".join(once.write(once.unpack()))

    with py7zr.SevenZipFile(io.BytesIO(twice)) as reader:
        listing = reader.header.files_info
        assert listing.emptyfiles == [False, True]
        assert {key: listing.files[1][key] for key in dates} == dates
        assert reader.testzip() is None


def test_a_7z_of_several_folders_is_read():
    file = io.BytesIO(seven_zipped({"a": b"first", "dir": None, "b": b"second"}))
    with py7zr.SevenZipFile(file, "a") as archive:
        archive.writestr(WAD, "c")
    assert contents_of(file.getvalue()) == {"a": b"first", "dir": b"", "b": b"second", "c": WAD}


def test_a_7z_that_cannot_be_read_says_why(monkeypatch):
    stored = seven_zipped({"a.wad": WAD}, filters=[{"id": py7zr.FILTER_COPY}])
    assert "checksum of a.wad" in causes(stored.replace(b"PWAD", b"IWAD"))[0]
    assert "cut short" in causes(stored[:-9])[0]
    assert "encrypted" in causes(seven_zipped({"a.wad": WAD}, password="x"))[0]

    nested = WAD
    for _ in range(5):
        nested = seven_zipped({"a": nested})
    assert "over 4 deep" in causes(nested)[0]

    monkeypatch.setattr(archives, "MAX_UNPACKED", len(WAD) - 1)
    assert "over 4 GiB" in causes(stored)[0]
    monkeypatch.setattr(seven_zip, "MAX_MEMBER", len(WAD) - 1)
    assert "limit is 1 GiB" in causes(stored)[0]

    monkeypatch.delitem(sys.modules, seven_zip.__name__)
    monkeypatch.setitem(sys.modules, "py7zr", None)
    assert causes(stored) == ['a 7z needs the 7z extra: pip install "nodeforge[7z]".']


def test_members_with_a_wrong_checksum_count_toward_the_limit(monkeypatch):
    data = zipped({f"{n}.wad": WAD for n in range(3)}, zipfile.ZIP_STORED)
    monkeypatch.setattr(archives, "MAX_UNPACKED", 2 * len(WAD))
    first, second, third = causes(data.replace(b"PWAD", b"IWAD"))
    assert "checksum" in first and "checksum" in second and "over 4 GiB" in third


def test_a_folder_has_its_self_extractors_built_and_its_programs_and_textmaps_copied(tmp_path):
    extractor = STUB + zipped({"a.wad": WAD})
    copied = {"plain.exe": STUB, "holds.exe": extractor + b"more code", "TEXTMAP": b"namespace="}
    files = {"a.exe": extractor, "b.zip": zipped({"a.exe": extractor, "b.exe": STUB}), **copied}
    (tmp_path / "in").mkdir()
    for name, data in files.items():
        (tmp_path / "in" / name).write_bytes(data)

    report = build(tmp_path / "in", tmp_path / "out", jobs=1)

    new = (tmp_path / "out/a.exe").read_bytes()
    assert report.ok and new.startswith(STUB)
    assert unpack(unzipped(new)["a.wad"]) == built(unpack(WAD))
    assert unzipped((tmp_path / "out/b.zip").read_bytes()) == {"a.exe": new, "b.exe": STUB}
    assert {name: (tmp_path / "out" / name).read_bytes() for name in copied} == copied
    assert any("loose TEXTMAP" in notice for file in report.files for notice in file.notices)

    checked = check(tmp_path / "out", rays=0, jobs=1)
    assert checked.ok and sum(len(file.maps) for file in checked.files) == 2


@pytest.mark.parametrize("name", ["TEXTMAP", "a.textmap", "notes.txt"])
def test_a_named_textmap_becomes_a_wad(tmp_path, name):
    text = b"// An editor\n/* wrote\nthis */ " + dict(platform_room().lumps("udmf"))["TEXTMAP"]
    new, _ = rebuilt(tmp_path, name, text)
    assert unpack(new) == built([("MAP01", b""), ("TEXTMAP", text), ("ENDMAP", b"")])


def test_the_wads_of_an_archive_are_visited_at_once_with_one_thread_each():
    both = threading.Barrier(2, timeout=20)
    jobs = []

    def visit(path, data, context):
        both.wait()
        jobs.append(context.threads.jobs)

    data = zipped({"a.wad": WAD, "b.zip": zipped({"b.wad": WAD})})
    Walk(visit, threads=Threads(2)).file("a.pk3", data, Context())
    assert jobs == [1, 1]


@pytest.mark.parametrize("queue_bytes", [1000, 1 << 20])
def test_any_jobs_give_the_same_bytes_and_order(tmp_path, monkeypatch, queue_bytes):
    monkeypatch.setattr(walking, "_QUEUE_BYTES_PER_JOB", queue_bytes)
    wads = {f"{n}.wad": pack(pillar_grid(n, 2).lumps()) for n in range(1, 6)}
    data = zipped({"bad.wad": WAD[:-5], "in.zip": zipped(wads), "bad.zip": b"", **wads})

    one, first = rebuilt(tmp_path, "a.pk3", data, jobs=1)
    three, second = rebuilt(tmp_path, "a.pk3", data, jobs=3)

    paths = [file.path.partition("a.pk3/")[2] for file in second.files if file.maps]
    assert one == three and [f.path for f in first.files] == [f.path for f in second.files]
    assert sorted(paths) == sorted([*wads, *[f"in.zip/{name}" for name in wads]])
    assert [path for path in paths if "/" not in path] == list(wads)
