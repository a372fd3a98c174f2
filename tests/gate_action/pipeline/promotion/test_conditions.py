import pytest

from gate_action.formats.registry_entries import Acceptance, Attachment, Promotion
from gate_action.formats.registry_policy import RegistryPolicy
from gate_action.pipeline.promotion.conditions import find_registry_rejection_reasons
from gate_action.pipeline.promotion.packet import build_attempt_history
from gate_action.registry.state import RegistryState
from tests.gate_action.registry.records import (
    build_acceptance,
    build_exposure,
    build_quarantine,
    build_receipt,
    build_registry_state,
    build_sealing,
    create_registration,
    digest_text,
    encode_entries,
)

REGISTRATION = create_registration("shadow-1", "sealed-1")
PASSED = (build_sealing("rc"), build_acceptance("rc"))


def format_rejections(*events, **rules):
    return "\n".join(
        find_registry_rejection_reasons(
            build_registry_state(REGISTRATION, *events), build_receipt("rc"), RegistryPolicy(**rules)
        )
    )


def build_packs(shadow="shadow-1", sealed="sealed-1", families=None):
    return {"shadow": build_exposure(shadow), "sealed": build_exposure(sealed, families)}


@pytest.mark.parametrize(
    "earlier",
    [
        [build_sealing("first")],
        [build_sealing("first"), build_acceptance("first", "fail")],
        [build_sealing("first"), build_acceptance("first", "pass")],
        [build_sealing("first", packs=build_packs(shadow="shadow-0"))],
        [build_sealing("first", packs=build_packs(sealed="sealed-0", families="sealed-1"))],
        [build_sealing("first", packs=build_packs(families="before one was added"))],
    ],
)
def test_second_attempt_is_rejected(earlier):
    assert "not the first attempt: run first" in format_rejections(*earlier, *PASSED)


@pytest.mark.parametrize(
    "difference",
    [
        {"content_sha256": digest_text("fixed")},
        {"policy_version": "0"},
        {"packs": build_packs(sealed="sealed-0")},
        {"mode": "nightly"},
    ],
)
def test_run_with_other_inputs_is_not_an_earlier_attempt(difference):
    assert (
        format_rejections(build_sealing("first", **difference), build_acceptance("first", "fail"), *PASSED)
        == ""
    )


def test_later_failure_does_not_block_promotion():
    assert format_rejections(*PASSED, build_sealing("second"), build_acceptance("second", "fail")) == ""


def test_a_later_quarantine_of_the_same_files_blocks():
    nightly = build_sealing("night", mode="nightly")
    assert "run night later quarantined" in format_rejections(*PASSED, nightly, build_quarantine("night"))
    assert "run night later quarantined" in format_rejections(nightly, *PASSED, build_quarantine("night"))
    assert "run rc later quarantined" in format_rejections(*PASSED, build_quarantine("rc"))
    assert format_rejections(nightly, build_quarantine("night"), *PASSED) == ""
    assert (
        format_rejections(
            *PASSED, build_sealing("other", content_sha256=digest_text("other")), build_quarantine("other")
        )
        == ""
    )


@pytest.mark.parametrize(
    "events", [(), (build_sealing("rc"),), (build_sealing("rc"), build_acceptance("rc", "needs_review"))]
)
def test_unrecorded_receipt_is_rejected(events):
    assert "no FORMAL receipt" in format_rejections(*events)


@pytest.mark.parametrize(
    ("replays", "expected"),
    [
        ([], "requires a replay"),
        ([("chrome", True)], "requires a replay"),
        ([("firefox", False), ("firefox", True)], "did not match"),
        ([("firefox", True)], ""),
    ],
)
def test_required_replay_must_match_in_another_browser(replays, expected):
    attachments = [
        Attachment(run_id="rc", topic="replay", document=b"{}", browser=browser, matched=matched)
        for browser, matched in replays
    ]
    actual = format_rejections(*PASSED, *attachments, require_replay_in_another_browser=True)
    assert expected in actual
    assert bool(actual) == bool(expected)
    assert format_rejections(*PASSED, *attachments) == ""


@pytest.mark.parametrize(
    ("events", "expected"),
    [
        ([build_sealing("rc"), build_acceptance("rc", "needs_review")], None),
        ([build_sealing("rc"), build_acceptance("rc", "fail")], "earlier receipt (fail)"),
        (
            [build_sealing("rc"), build_acceptance("rc", "fail"), build_acceptance("rc", "needs_review")],
            "earlier receipt (fail)",
        ),
        ([*PASSED, build_acceptance("rc", "needs_review")], "earlier receipt (pass)"),
        (
            [
                build_sealing("rc"),
                Acceptance(run_id="rc", receipt=build_receipt("rc", "needs_review", {"responses": "other"})),
            ],
            "earlier receipt (needs_review)",
        ),
        ([build_sealing("rc"), build_quarantine("rc")], "later quarantined"),
        ([build_sealing("rc", manifest_sha256=digest_text("other"))], "another manifest"),
        ([build_sealing("rc", membership_root=digest_text("other"))], "another manifest"),
        ([build_sealing("rc", slot_count=3)], "another manifest"),
    ],
)
def test_invalid_acceptance_entry_is_not_promoted(events, expected):
    state = RegistryState(encode_entries(REGISTRATION, *events, build_acceptance("rc")))
    state.store_locations = frozenset({REGISTRATION.location})
    actual = list(find_registry_rejection_reasons(state, build_receipt("rc"), RegistryPolicy()))
    assert [expected in text for text in actual] == ([True] if expected else [])


def test_only_the_history_gaps_of_the_runs_own_packs_are_listed():
    state = build_registry_state(
        create_registration("shadow-1"),
        create_registration("sealed-0", reason="another pack"),
        create_registration("sealed-renamed", families="sealed-1", reason="disk failure"),
        *PASSED,
    )
    gaps = build_attempt_history(state, "rc").history_gaps
    assert [(gap.rotation_id, gap.reason) for gap in gaps] == [("sealed-1", "disk failure")]


def test_attempt_history_starts_after_the_previous_release():
    def build_other_sealing(run_id, **changes):
        return build_sealing(run_id, content_sha256=digest_text(run_id), **changes)

    state = build_registry_state(
        build_sealing("same files", mode="nightly"),
        *(
            build_other_sealing("old try"),
            build_other_sealing("old release"),
            Promotion(run_id="old release", report_sha256=digest_text("")),
        ),
        *(build_other_sealing("abandoned"), build_other_sealing("night", mode="nightly"), *PASSED),
    )
    assert [(attempt.run_id, attempt.outcome) for attempt in build_attempt_history(state, "rc").attempts] == [
        ("same files", "unfinished"),
        ("abandoned", "unfinished"),
        ("rc", "pass"),
    ]
