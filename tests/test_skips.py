"""When a test that lacks the corpus skips, and when it fails."""

import pytest

from tests.support.installed import corpus

SKIPS = pytest.skip.Exception
FAILS = pytest.fail.Exception


@pytest.mark.parametrize(
    ("no_skips", "folder", "expected"),
    [
        ("", "", SKIPS),
        ("", "no-such-folder", SKIPS),
        ("1", "", FAILS),
        ("1", "no-such-folder", FAILS),
        ("1", "skip", SKIPS),
    ],
)
def test_a_missing_corpus_fails_where_tests_may_not_skip(no_skips, folder, expected, monkeypatch):
    monkeypatch.setenv("NODEFORGE_NO_SKIPS", no_skips)
    monkeypatch.setenv("NODEFORGE_CORPUS", folder)

    # Both are caught, or a wrong skip would skip this test too.
    with pytest.raises((SKIPS, FAILS)) as outcome:
        corpus()
    assert outcome.type is expected
