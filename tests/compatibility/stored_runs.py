"""Loads, verifies and judges the runs that release 0.1.0 wrote.

`python -m tests.compatibility.stored_runs RUN` prints the results as JSON, for tests that edit a copy of the source.
"""

import json
import os
import sys
from pathlib import Path

from gate_action.attestation.cosign_keys import read_public_key
from gate_action.attestation.verification import verify_run
from gate_action.attestation.verifier import Verifier
from gate_action.judge.judge import Judge
from gate_action.pipeline.baseline_run import read_baseline_run
from gate_action.storage.plan_files import get_journal, load_plan
from gate_action.storage.run_directory import RunDirectory
from gate_action.storage.user_files import load_policy
from gate_core.errors import VerificationError
from tests.support import REPOSITORY

V1 = REPOSITORY / "tests" / "assets" / "compatibility" / "v1"
PUBLIC_KEY = V1 / "keys" / "signer" / "cosign.pub"
HOLDOUT_ENVIRONMENT = {"EVAL_GATE_HOLDOUT_KEY": str(V1 / "keys" / "holdout.key")}

# The policy and the decision of each finished run.
RUNS = {
    "accepted-regression": ("pr", "pass"),
    "compared": ("pr", "pass"),
    "custom-cases": ("custom", "pass"),
    "fail": ("strict", "fail"),
    "holdout": ("release", "pass"),
    "holdout-git": ("release-git", "pass"),
    "holdout-quarantine": ("release", "quarantine"),
    "merged": ("pr", "pass"),
    "needs-review": ("release", "needs_review"),
    "pass": ("pr", "pass"),
    "promoted": ("release", "pass"),
    "quarantine": ("strict", "quarantine"),
    "regression": ("pr", "fail"),
    "regression-baseline": ("pr", "pass"),
    "rejected": ("release", "fail"),
    "reviewed": ("release", "pass"),
}


def get_run_directory(name):
    return RunDirectory(V1 / "runs" / name)


def load_stored_policy(name):
    return load_policy(V1 / "policies" / f"{name}.toml")


def verify_stored_run(directory, **options):
    return verify_run(directory, Verifier([read_public_key(PUBLIC_KEY)]), **options)


def get_verification_error(directory, **options):
    try:
        verify_stored_run(directory, **options)
    except VerificationError as error:
        return error
    return None


def judge_stored_run(name):
    directory = get_run_directory(name)
    plan = load_plan(directory)
    journal = get_journal(plan, directory)
    return plan, journal, Judge(plan, journal.read()).compute_verdict()


def inspect_stored_runs(current_run):
    """`current_run` is a signed pass of this release, whose verdict can be recomputed."""
    errors = {
        name: get_verification_error(get_run_directory(name), policy=load_stored_policy(policy))
        for name, (policy, _) in RUNS.items()
    }
    known_numbers = next(
        fact["policy_numbers"]
        for line in (V1 / "registry" / "entries.jsonl").read_bytes().splitlines()
        if (fact := json.loads(line)["entry"]["fact"])["kind"] == "sealing"
    )
    current_error = get_verification_error(RunDirectory(current_run))
    rejected = judge_stored_run("rejected")[2]
    return {
        "invalid_runs": {
            name: error.message
            for name, error in errors.items()
            if error and error.code != "decision_not_pass"
        },
        "is_current_run_recomputed": not current_error
        and bool(verify_stored_run(RunDirectory(current_run)).audit),
        "current_run_failure": current_error and current_error.message,
        "baseline_answer_count": len(read_baseline_run(get_run_directory("pass").path).outcomes),
        "is_policy_unchanged": load_stored_policy("release").resolve_numbers_digest(known_numbers)
        == known_numbers,
        "valid_review_count": sum(bool(outcome.review_result) for outcome in rejected.outcomes),
        "valid_acceptance_count": len(judge_stored_run("accepted-regression")[2].acceptances),
        "token_budgets": [
            slot.plaintext_case.max_tokens for slot in judge_stored_run("rejected")[0].slots.values()
        ],
    }


if __name__ == "__main__":
    os.environ.update(HOLDOUT_ENVIRONMENT)
    print(json.dumps(inspect_stored_runs(Path(sys.argv[1]))))  # noqa: T201
