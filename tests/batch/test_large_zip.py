"""A large zip stays on the disk, and is built as a small one is."""

import hashlib
import random
import tracemalloc
import zipfile

import pytest

import nodeforge

OPTIONS = nodeforge.Options(nodes="xnod")
MEDIA_SIZE = 24 << 20


@pytest.fixture
def pk3(tmp_path):
    nodeforge.generate(tmp_path / "maps", family="rooms", lines=200, count=1, jobs=1)
    path = tmp_path / "large.pk3"
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("music/long.ogg", b"OggS" + random.Random(1).randbytes(MEDIA_SIZE))
        wad = next((tmp_path / "maps").rglob("*.wad"))
        archive.write(wad, "maps/map01.wad", zipfile.ZIP_DEFLATED)
    return path


@pytest.mark.parametrize("in_place", [False, True])
def test_copied_members_take_no_memory(pk3, tmp_path, in_place):
    old = pk3.read_bytes()
    new, _ = nodeforge.build_bytes(old, options=OPTIONS, jobs=1)
    output = None if in_place else tmp_path / "out.pk3"
    rows = tmp_path / "rows.jsonl"

    tracemalloc.start()
    try:
        report = nodeforge.build(
            pk3, output, in_place=in_place, options=OPTIONS, jobs=1, report=rows
        )
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()

    assert peak < MEDIA_SIZE // 2
    assert new != old
    assert (output or pk3).read_bytes() == new
    assert report.files[0].input_sha256 == hashlib.sha256(old).hexdigest()
    assert report.files[0].output_sha256 == hashlib.sha256(new).hexdigest()


@pytest.mark.parametrize("in_place", [False, True])
def test_a_zip_that_changes_during_the_build_is_not_written(pk3, tmp_path, monkeypatch, in_place):
    from nodeforge.batch import file

    build_wad = file.build_wad

    def save_and_build(*arguments):
        with pk3.open("r+b") as saved:
            saved.seek(MEDIA_SIZE // 2)
            saved.write(b"saved meanwhile")
        return build_wad(*arguments)

    monkeypatch.setattr(file, "build_wad", save_and_build)
    output = None if in_place else tmp_path / "out.pk3"
    report = nodeforge.build(pk3, output, in_place=in_place, options=OPTIONS, jobs=1)

    assert [said.code for said in report.files[0].messages] == ["changed-meanwhile"]
    assert b"saved meanwhile" in pk3.read_bytes()
    assert {path.name for path in tmp_path.iterdir()} == {"maps", "large.pk3"}
