from pathlib import Path

import pytest

from gate_action.pipeline.demo_cheats.overlay import read_overlay
from tests.support import FEW_CASES, SHORT_TIMEOUTS
from tinyrustlm_example.modeltools.tiny import write_tiny_model


@pytest.mark.parametrize("path", sorted(Path(__file__).parent.glob("*.toml")), ids=lambda path: path.stem)
def test_cheating_page_is_quarantined(app, path):
    app.write_policy(FEW_CASES + SHORT_TIMEOUTS)
    write_tiny_model(app.path / "web" / "other.slm", quantization="q4_0")
    overlay = read_overlay(path)
    overlay.apply(app.path)
    run = app.run()
    assert run.code == 3, run
    assert overlay.expected_code in run.violations, run
    assert run.report["aggregates"]["decision"] == "quarantine"
    assert run.list_events("screenshot")
