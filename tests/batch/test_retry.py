"""Which failures a resumed run tries again."""

import pytest

from nodeforge import MapError, build
from tests.support.sketch import platform_room
from tests.support.wads import pack

WAD = pack(platform_room().lumps())


def build_twice(folder):
    """Build two named files, which gives a resume state. Return both runs' first report."""
    inputs = sorted(folder.glob("*.wad"))
    assert len(inputs) == 2
    return [build(inputs, folder / "out", jobs=1).files[0] for _ in range(2)]


@pytest.mark.parametrize("name", ["memory", "plain"])
def test_a_fault_in_the_input_is_not_retried_whatever_its_message_says(tmp_path, name):
    (tmp_path / f"{name}.wad").write_bytes(WAD)
    (tmp_path / f"{name}.rej").write_bytes(b"BLIND 0 (99)")
    (tmp_path / "z.wad").write_bytes(WAD)

    first, second = build_twice(tmp_path)

    assert f"{name}.rej" in first.maps[0].cause
    assert not first.maps[0].retry
    assert second.resumed


@pytest.mark.parametrize(
    ("error", "retried"),
    [(MemoryError(), True), (IndexError("a bug"), True), (MapError("in memory.rej"), False)],
)
def test_a_map_is_retried_after_a_crash_or_a_lack_of_memory(tmp_path, monkeypatch, error, retried):
    def fail(*_):
        raise error

    monkeypatch.setattr("nodeforge.doom.pipeline.map.read_level", fail)
    (tmp_path / "a.wad").write_bytes(WAD)
    (tmp_path / "z.wad").write_bytes(WAD)

    first, second = build_twice(tmp_path)

    assert first.maps[0].status == "failed"
    assert first.maps[0].retry == retried
    assert second.resumed != retried
