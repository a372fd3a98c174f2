"""The number of engine sets scales with the hardware and does not affect results."""

import sys
from types import SimpleNamespace

import pytest

from gate_action.pipeline import session
from tests import support

GIB = 1 << 30
FAKE_HARDWARE_SCRIPT = """
from gate_action.cli import main
from gate_action.pipeline import session

hardware = session.get_current_hardware().model_copy(update={"cores": %d, "memory_bytes": 8 << 30})
session.get_current_hardware = lambda: hardware
main()
"""


def test_two_engine_sets_match_the_results_of_one(app, monkeypatch):
    app.write_policy(
        'version = "test"\n[cases]\npull-request = 10\n[decoder]\ntemperature = 0.8\ntop-k = 40\n'
    )

    def run_with_cores(core_count):
        monkeypatch.setattr(support, "EVAL_GATE", [sys.executable, "-c", FAKE_HARDWARE_SCRIPT % core_count])
        return app.run("--run-id", "same")

    one, two = run_with_cores(2), run_with_cores(5)
    assert (one.code, two.code) == (0, 0), (one, two)
    # Each browser records one `service_workers` event when it closes its page.
    assert [len(run.list_events("service_workers")) for run in (one, two)] == [1, 2]
    assert len(two.cases) == 20
    for section in ("aggregates", "integrity"):
        assert two.report[section] == one.report[section]
    # The roots cover each case's answer, calls, score and flags.
    assert two.read_json("receipt.json")["roots"] == one.read_json("receipt.json")["roots"]


@pytest.mark.parametrize(
    ("core_count", "memory_gib", "slot_count", "expected"),
    [(1, 16, 200, 1), (3, 16, 200, 1), (8, 16, 200, 4), (8, 5, 200, 2), (8, 1, 200, 1), (8, 16, 20, 2)],
)
def test_engine_set_count_is_bounded_by_cores_memory_and_slots(core_count, memory_gib, slot_count, expected):
    hardware = SimpleNamespace(cores=core_count, memory_bytes=memory_gib * GIB)
    plan = SimpleNamespace(artifacts=SimpleNamespace(model=SimpleNamespace(bytes=137_000_000)))
    assert session._compute_engine_set_count(plan, slot_count, hardware) == expected
