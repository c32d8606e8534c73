import json

import pytest

from tests.pins.cases import CASES, PINS, digest_of, name_of


@pytest.mark.parametrize("case", CASES, ids=name_of)
def test_built_bytes_are_as_pinned(case):
    pinned = json.loads(PINS.read_text())[name_of(case)]
    assert digest_of(case) == pinned, "If the change is meant, run scripts/renew-pins."


def test_every_pin_has_its_case():
    assert list(json.loads(PINS.read_text())) == [name_of(case) for case in CASES]
