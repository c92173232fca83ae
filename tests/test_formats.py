"""What a released version stored must open in every later one. tests/stored/ holds such files."""

import shutil
from pathlib import Path

import pytest
from support.running import command

STORED = sorted((Path(__file__).parent / "stored").iterdir())


@pytest.mark.parametrize("stored", STORED, ids=lambda path: path.name)
def test_a_stored_run_verifies_exports_and_continues(stored, tmp_path):
    shutil.copytree(stored, tmp_path, dirs_exist_ok=True)
    for words in (
        ("verify", "out"),
        ("export", "out"),
        ("run", "sap.yaml", "--out", "out"),
        ("verify", "out"),
    ):
        ended = command(*words, cwd=tmp_path)
        assert ended.returncode == 0, ended.stderr
    assert "Conclusions: no change" in command("diff", stored / "out", "out", cwd=tmp_path).stdout
