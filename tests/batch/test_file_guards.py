"""Guards on what a build reads and replaces: odd files, links, permissions and earlier outputs."""

import os
import stat
from pathlib import Path

import pytest

from nodeforge import FileError, Options, UsageError, build, build_bytes
from nodeforge.batch import file as batch_file
from nodeforge.containers import disk, locks
from tests.support.sketch import pillar_grid, platform_room
from tests.support.wads import built, pack, replaced, unpack
from tests.support.zips import unzipped, zipped

FIRST = platform_room().lumps(name="MAP01")
SECOND = pillar_grid(2, 2).lumps(name="MAP02")
BAD_SECOND = replaced(SECOND, LINEDEFS=b"\xff\x7f" + dict(SECOND)["LINEDEFS"][2:])
GOOD = pack(FIRST + SECOND)
BAD = pack(FIRST + BAD_SECOND)

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX pipes, links and modes")


@pytest.fixture(autouse=True)
def in_a_folder_with_a_wad(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("m.wad").write_bytes(GOOD)


@posix_only
def test_a_pipe_is_neither_read_nor_replaced():
    os.mkfifo("pipe.wad")
    assert "not an ordinary file" in build("m.wad", "pipe.wad").files[0].cause
    assert "not an ordinary file" in build("pipe.wad", "o.wad").files[0].cause
    assert Path("pipe.wad").is_fifo()


@posix_only
def test_a_file_over_4_gib_is_not_read():
    os.truncate("m.wad", (4 << 30) + 1)  # a hole, which takes no room
    assert "over 4 GiB" in build("m.wad", "o.wad").files[0].cause


@posix_only
@pytest.mark.parametrize("gwa", [False, True])
def test_an_output_keeps_its_link_and_its_permissions(gwa):
    Path("real.wad").write_bytes(b"old")
    Path("real.wad").chmod(0o604)
    Path("o.wad").symlink_to("real.wad")

    assert build("m.wad", "o.wad", options=Options(gwa=gwa)).ok
    assert Path("o.wad").is_symlink()
    assert unpack(Path("real.wad").read_bytes()) == built(FIRST) + built(SECOND)
    assert stat.S_IMODE(os.stat("real.wad").st_mode) == 0o604


@pytest.mark.parametrize("gwa", [False, True])
def test_a_file_is_whole_on_the_disk_before_it_takes_the_outputs_name(monkeypatch, gwa):
    synced = []

    def note_size(descriptor):
        synced.append((os.fstat(descriptor).st_size, os.path.exists("o.wad")))

    monkeypatch.setattr(os, "fsync", note_size)
    build("m.wad", "o.wad", options=Options(gwa=gwa))
    assert (os.path.getsize("o.wad"), False) in synced


def test_an_output_that_only_starts_with_the_right_bytes_is_replaced():
    wanted, _ = build_bytes(GOOD)
    Path("o.wad").write_bytes(wanted + b"more")
    build("m.wad", "o.wad")
    assert Path("o.wad").read_bytes() == wanted


@posix_only
def test_an_output_that_is_a_link_to_another_input_is_refused():
    Path("n.wad").write_bytes(BAD)
    Path("out").mkdir()
    Path("out/m.wad").symlink_to("../n.wad")

    with pytest.raises(UsageError, match="overwrite the input"):
        build(["m.wad", "n.wad"], "out")
    assert Path("n.wad").read_bytes() == BAD


def test_a_report_cannot_replace_the_wad_that_noprocess_names():
    Path("m.rej").write_text("NOPROCESS old.wad")
    Path("old.wad").write_bytes(GOOD)

    with pytest.raises(UsageError, match="report"):
        build("m.wad", "o.wad", report="old.wad")
    assert Path("old.wad").read_bytes() == GOOD


def test_a_damaged_gwa_does_not_expose_the_earlier_output_beside_it():
    options = Options(gwa=True)
    build("m.wad", "o.wad", options=options)
    earlier = Path("o.wad").read_bytes()
    Path("o.gwa").write_bytes(b"PWAD cut")
    Path("m.wad").write_bytes(BAD)

    assert not build("m.wad", "o.wad", options=options).ok
    assert Path("o.wad").read_bytes() == earlier


def test_a_member_that_is_damaged_in_another_way_holds_back_no_other():
    for cut, nodes in ((5, "regular"), (9, "xnod")):
        Path("p.zip").write_bytes(zipped({"a.wad": pack(FIRST), "b.wad": GOOD[:-cut]}))
        build("p.zip", "o.zip", options=Options(nodes=nodes))
        assert unpack(unzipped(Path("o.zip").read_bytes())["a.wad"]) == built(FIRST, nodes=nodes)


@pytest.mark.parametrize("earlier_member", [GOOD, GOOD[:-5]], ids=["the same", "damaged"])
def test_a_whole_member_that_fails_holds_back_no_other_if_it_was_never_built(
    monkeypatch, earlier_member
):
    build_wad = batch_file.build_wad

    def fail_on_b(data, *arguments):
        if data == GOOD:
            raise FileError("it cannot be built.")
        return build_wad(data, *arguments)

    Path("p.zip").write_bytes(zipped({"a.wad": pack(FIRST), "b.wad": GOOD}))
    Path("o.zip").write_bytes(zipped({"a.wad": pack(FIRST), "b.wad": earlier_member}))
    monkeypatch.setattr(batch_file, "build_wad", fail_on_b)

    assert not build("p.zip", "o.zip", jobs=1).ok
    assert unpack(unzipped(Path("o.zip").read_bytes())["a.wad"]) == built(FIRST)


def test_a_save_just_after_the_last_comparison_survives(monkeypatch):
    is_as_read = disk._is_as_read

    def compare_then_save(path, data):
        answer = is_as_read(path, data)
        path.write_bytes(b"saved")
        return answer

    monkeypatch.setattr(disk, "_is_as_read", compare_then_save)
    assert not build("m.wad", in_place=True).ok
    assert Path("m.wad").read_bytes() == b"saved"


def test_locks_are_taken_in_one_order_so_that_two_runs_cannot_wait_for_each_other(monkeypatch):
    taken = []

    def note_and_hold(lock, patience):
        taken.append(lock)
        return locks.holding(lock, patience)

    monkeypatch.setattr(disk, "holding", note_and_hold)
    disk.write_files({Path("a"): [b"1"], Path("b"): [b"1"]})
    disk.write_files({Path("b"): [b"2"], Path("a"): [b"2"]})
    assert len(taken) == 4 and taken[:2] == taken[2:]


@posix_only
def test_a_lock_holds_though_its_last_holder_removed_the_file_just_after_we_opened_it(monkeypatch):
    lock = Path("lock")
    try_to_lock = locks._try_to_lock

    def remove_first(descriptor):
        monkeypatch.setattr(locks, "_try_to_lock", try_to_lock)
        lock.unlink()
        return try_to_lock(descriptor)

    monkeypatch.setattr(locks, "_try_to_lock", remove_first)
    with locks.holding(lock), pytest.raises(locks.LockedError), locks.holding(lock):
        pass
