import re

import pytest

from gate_action.pipeline.demo_cheats import CHEATS
from gate_action.pipeline.demo_cheats.overlay import read_overlay
from tests.support import run_gate


@pytest.mark.parametrize("name", CHEATS)
def test_cheat_is_described_and_quarantined(tmp_path, name):
    overlay = read_overlay(CHEATS[name])
    run = run_gate("demo", "--tiny", "--cheat", name.upper(), "--out", tmp_path / "run")
    run.directory = tmp_path / "run"
    assert run.code == 3, run
    assert run.violations == {overlay.expected_code}, run
    assert overlay.summary in run.stderr
    assert f"{overlay.expected_code}: " in run.stdout


def test_help_and_unknown_cheat_error_list_all_cheats(tmp_path):
    rejected = run_gate("demo", "--cheat", "../solver", cwd=tmp_path)
    assert rejected.code == 2
    for text in (rejected.stderr, run_gate("demo", "--help", env={"COLUMNS": "200"}).stdout):
        assert all(name in re.sub(r"-\n *", "-", text) for name in CHEATS), text
