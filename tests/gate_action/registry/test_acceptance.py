import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest

from gate_action.formats.receipt import Receipt, RootDigests
from gate_action.formats.registry_policy import RegistryPolicy
from gate_action.judge.verdict import RunState
from gate_action.registry.acceptance import format_evaluator_version, is_same_result
from gate_action.registry.pack_expiry import check_pack_expiry
from gate_action.system.harness import get_current_harness
from gate_core.errors import GateError
from prompt_bank.case import Pool
from tests.gate_action.registry.records import (
    accept_receipt,
    build_quarantine,
    build_receipt,
    build_sealing,
    digest_text,
    record_events,
)
from tests.support import raises_code

WRITER_COUNT = 8


def run_concurrently(write_entry):
    """Return the error code, or None, of each concurrent writer. `flock` and git also exclude threads."""
    barrier = threading.Barrier(WRITER_COUNT)

    def run_writer(index):
        barrier.wait()
        try:
            write_entry(index)
        except GateError as error:
            return error.code
        return None

    with ThreadPoolExecutor(WRITER_COUNT) as executor:
        return list(executor.map(run_writer, range(WRITER_COUNT)))


def test_concurrent_writers_with_different_results_store_one_receipt(registry_factory):
    record_events(registry_factory(), build_sealing("a"))
    receipts = [build_receipt("a", roots={"traces": str(index)}) for index in range(8)]
    codes = run_concurrently(lambda index: accept_receipt(registry_factory(), receipts[index]))
    assert Counter(codes) == {None: 1, "registry_event_rejected": 7}
    state = registry_factory().read_state()
    assert [entry.event.kind for entry in state.entries] == ["sealing", "acceptance"]
    assert state.get_run("a").receipt == receipts[codes.index(None)]


def test_concurrent_writers_with_same_result_store_one_receipt(registry_factory):
    record_events(registry_factory(), build_sealing("a"))
    assert run_concurrently(lambda _: accept_receipt(registry_factory(), build_receipt("a"))) == [None] * 8
    assert len(registry_factory().read_state().entries) == 2


def test_concurrent_sealing_respects_exposure_limit(registry_factory):
    def seal_run(index):
        def build_event(state):
            check_pack_expiry(state, {Pool.SEALED: ("sealed-1", "")}, RegistryPolicy(), registry.clock())
            return build_sealing(f"run-{index}")

        registry = registry_factory()
        registry.update(build_event)

    assert Counter(run_concurrently(seal_run)) == {None: 3, "pack_rotation_required": 5}
    assert len(registry_factory().read_state().runs) == 3


@pytest.mark.parametrize(
    ("run_id", "overrides", "options", "expected_message"),
    [
        ("unregistered", {}, {}, "has no run"),
        ("quarantined", {}, {}, "was quarantined"),
        ("older", {}, {}, "sealed for eval-gate 0.0.0"),
        ("a", {"manifest_sha256": digest_text("other")}, {}, "manifest_sha256 differs"),
        ("a", {"roots": {"membership": "other"}}, {}, "membership root differs"),
        ("a", {"dispositions": {"scored": 1}}, {}, "do not sum"),
        ("a", {"dispositions": {"scored": 1}, "expected": 1}, {}, "do not sum"),
        ("a", {"dispositions": {"scored": 1, "unknown": 1}}, {}, "disposition unknown"),
        ("a", {}, {"state": RunState.INCOMPLETE}, "not VERIFIED"),
        ("a", {}, {"browsers": ()}, "sealed environment"),
        ("a", {}, {"browsers": ("chrome", "firefox")}, "sealed environment"),
    ],
)
def test_failed_acceptance_condition_rejects_receipt(registry, run_id, overrides, options, expected_message):
    older = build_sealing("older", evaluator="eval-gate 0.0.0")
    record_events(
        registry, build_sealing("a"), older, build_sealing("quarantined"), build_quarantine("quarantined")
    )
    with raises_code(
        "run_not_registered" if run_id == "unregistered" else "registry_event_rejected"
    ) as raised:
        accept_receipt(registry, build_receipt(run_id, **overrides), **options)
    assert expected_message in raised.value.message
    assert not any(run.receipt for run in registry.read_state().runs.values())


def test_run_of_an_earlier_release_is_accepted_only_under_the_same_judge(registry):
    same_judge = get_current_harness().model_copy(update={"version": "0.0.0"})
    record_events(registry, build_sealing("a", evaluator=format_evaluator_version(same_judge)))
    with raises_code("registry_event_rejected"):
        accept_receipt(
            registry, build_receipt("a"), harness=same_judge.model_copy(update={"judge_version": "0"})
        )
    accept_receipt(registry, build_receipt("a"), harness=same_judge)
    assert registry.read_state().get_run("a").outcome == "pass"


def test_results_compare_equal_across_an_added_field_or_disposition():
    class LaterReceipt(Receipt):
        duration_seconds: int = 0

    stored = build_receipt("a")
    later = LaterReceipt(
        **stored.model_dump() | {"dispositions": {"scored": 2, "timeout": 0}}, duration_seconds=9
    )
    assert is_same_result(stored, later)
    overrides = [
        {"decision": "fail"},
        {"dispositions": {"timeout": 2}},
        {"expected": 3},
        {"manifest_sha256": digest_text("b")},
    ]
    overrides += [{"roots": {name: "other"}} for name in RootDigests.model_fields]
    assert not any(is_same_result(stored, build_receipt("a", **override)) for override in overrides)


@pytest.mark.parametrize("final_decision", ["pass", "fail"])
def test_review_replaces_needs_review_receipt_once(registry, final_decision):
    record_events(registry, build_sealing("a"))
    accept_receipt(registry, build_receipt("a", "needs_review"))
    with raises_code("registry_event_rejected") as raised:
        accept_receipt(registry, build_receipt("a", final_decision))
    assert "pending review" in raised.value.message
    with raises_code("registry_event_rejected") as raised:
        accept_receipt(registry, build_receipt("a", final_decision, {"responses": "again"}), reviewed=True)
    assert "responses or traces differ" in raised.value.message
    accept_receipt(registry, build_receipt("a", "needs_review", {"results": "one case reviewed"}))
    accept_receipt(registry, build_receipt("a", final_decision), reviewed=True)
    for other_decision in {"pass", "fail", "needs_review"} - {final_decision}:
        with raises_code("registry_event_rejected") as raised:
            accept_receipt(registry, build_receipt("a", other_decision), reviewed=True)
        assert "already has a receipt" in raised.value.message
    assert registry.read_state().get_run("a").outcome == final_decision
