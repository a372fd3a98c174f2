"""Builders for registry events, which need no model run."""

import json
import subprocess
from datetime import UTC, datetime
from types import SimpleNamespace

from gate_action.formats.digests import digest_bytes
from gate_action.formats.receipt import Receipt, RootDigests
from gate_action.formats.registry_entries import (
    Acceptance,
    Exposure,
    PackIdentity,
    Quarantine,
    Registration,
    Relocation,
    Sealing,
)
from gate_action.judge.verdict import RunState
from gate_action.registry.acceptance import accept_evaluation_run, format_evaluator_version
from gate_action.registry.state import RegistryState
from gate_action.system.harness import get_current_harness
from prompt_bank.seeds import compute_commitment

NOW = datetime(2027, 3, 1, tzinfo=UTC)


def digest_text(text):
    return digest_bytes(text.encode())


def build_exposure(name, families=None, run_id=""):
    seed = bytes.fromhex(digest_text(run_id))
    return Exposure(
        rotation_id=name, families=digest_text(families or name), seed_commitment=compute_commitment(seed)
    )


def build_sealing(run_id, **overrides):
    fields = {
        "run_id": run_id,
        "mode": "release_candidate",
        "browser": "chrome",
        "manifest_sha256": digest_text(run_id),
        "subject_sha256": digest_text("files"),
        "content_sha256": digest_text("files"),
        "git_commit": None,
        "policy_version": "1",
        "policy_numbers": digest_text("numbers"),
        "date_bucket": "2027-03-01",
        "membership_root": digest_text("membership"),
        "slot_count": 2,
        "evaluator": format_evaluator_version(get_current_harness()),
        "packs": {pool: build_exposure(f"{pool}-1", run_id=run_id) for pool in ("shadow", "sealed")},
    }
    return Sealing(**fields | overrides)


def build_receipt(run_id, decision="pass", roots=None, **overrides):
    fields = {
        "run_id": run_id,
        "manifest_sha256": digest_text(run_id),
        "journal_head": digest_text("journal"),
        "report_sha256": digest_text("report"),
        "decision": decision,
        "expected": 2,
        "dispositions": {"scored": 2},
        "roots": RootDigests(
            **{name: digest_text((roots or {}).get(name, name)) for name in RootDigests.model_fields}
        ),
    }
    return Receipt(**fields | overrides)


def build_acceptance(run_id, decision="pass"):
    return Acceptance(run_id=run_id, receipt=build_receipt(run_id, decision))


def build_quarantine(run_id, code="remote_request"):
    return Quarantine(run_id=run_id, codes=[code])


def create_registration(*rotation_ids, location="here", families=None, reason=None):
    """Each of `rotation_ids` must start with its pool name."""
    packs = {
        name.partition("-")[0]: PackIdentity(rotation_id=name, families=digest_text(families or name))
        for name in rotation_ids
    }
    return Registration(packs=packs, location=digest_text(location), reason=reason)


def encode_entries(*events, version=2, after=()):
    """Return the lines in `after`, followed by `events` encoded without validation."""
    lines = list(after)
    for event in events:
        entry = {
            "format": f"evalRegistry.v{version}",
            "number": len(lines) + 1,
            "previous": json.loads(lines[-1])["sha256"] if lines else None,
            "at": NOW.isoformat(),
            "fact": event if isinstance(event, dict) else event.model_dump(mode="json"),
        }
        body = json.dumps(entry).encode()
        lines.append(b'{"sha256":"%b","entry":%b}' % (digest_bytes(body).encode(), body))
    return lines


def transfer_packs(original, copy):
    """Register the packs of `original` in `copy`, so that each test can modify its own copy of a fixture."""
    previous, location = original.store.get_location(), copy.store.create_location()
    record_events(copy, Relocation(previous=(previous,), location=location))


def build_registry_state(*events):
    state = RegistryState()
    state.store_locations = frozenset({digest_text("here")})
    for event in events:
        state.add_event(event, NOW)
    return state


def record_events(registry, *events):
    for event in events:
        registry.update(lambda _, event=event: event)


def accept_receipt(
    registry, receipt, *, reviewed=False, state=RunState.VERIFIED, browsers=("chrome",), harness=None
):
    sessions = [
        SimpleNamespace(manifest_sha256=digest_text(receipt.run_id), browser=SimpleNamespace(name=name))
        for name in browsers
    ]
    verdict = SimpleNamespace(state=state, decision=receipt.decision, sessions=sessions)
    manifest = SimpleNamespace(
        run_id=receipt.run_id, registry_head=None, harness=harness or get_current_harness()
    )
    accept_evaluation_run(registry, manifest, verdict, receipt, reviewed=reviewed)


def run_git(directory, *arguments, stdin=""):
    command = ["git", "-c", "user.name=test", "-c", "user.email=test@invalid", "-C", directory, *arguments]
    return subprocess.run(command, input=stdin, capture_output=True, text=True, check=True).stdout.strip()


def create_bare_repository(directory):
    directory.mkdir()
    run_git(directory, "init", "--bare")
    return directory
