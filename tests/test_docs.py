import re
import shutil
from pathlib import Path

import pytest

from nodeforge.options import CHOICES

ROOT = Path(__file__).parents[1]


@pytest.mark.parametrize(
    "code",
    re.findall(r"```python\n(.*?)```", (ROOT / "docs/api.md").read_text(), re.S),
    ids=lambda code: str(len(code)),
)
def test_the_examples_of_the_api_run(code, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "data", tmp_path / "data")
    monkeypatch.chdir(tmp_path)
    assert "assert " in code
    exec(code)


@pytest.mark.parametrize("option", CHOICES)
def test_every_option_has_its_row(option):
    assert f"| `--{option.replace('_', '-')}` |" in (ROOT / "docs/commands.md").read_text()
