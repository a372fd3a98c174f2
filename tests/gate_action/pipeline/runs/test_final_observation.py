"""A page closed before its final observation may have changed its answer, so the attempt is repeated."""

import pytest

from gate_action.formats.events import Engine, FailedAttempt, Failure, LateChange, RenderedOutput
from gate_action.judge.judge import Judge
from gate_action.storage.plan_files import load_plan
from gate_action.storage.run_directory import RunDirectory
from tests.gate_action.pipeline.runs.conftest import SLOTS, read_events


class InterruptedRun:
    """A single-core run that was interrupted during its final observation period."""

    def __init__(self, directory):
        self.plan = load_plan(RunDirectory(directory))
        started, *self.middle, self.finished = read_events(directory)
        self.started = started.model_copy(
            update={"hardware": started.hardware.model_copy(update={"cores": 1})}
        )
        self.last_attempt = [event for event in self.middle if event.kind == "browser"][-1]
        self.expected = Judge(self.plan, [self.started, *self.middle, self.finished]).compute_verdict()

    def judge_resumed(self, *events):
        return Judge(self.plan, [self.started, *self.middle, self.started, *events])


@pytest.fixture(scope="module")
def run(staged):
    return InterruptedRun(staged.single_run.directory)


def test_only_the_unobserved_browser_attempt_is_pending(run):
    pending = {slot: engines for slot in SLOTS if (engines := run.judge_resumed().get_pending_engines(slot))}
    assert pending == {run.last_attempt.slot: {Engine.BROWSER}}


def test_repeated_attempt_gives_the_uninterrupted_verdict(run):
    verdict = run.judge_resumed(run.last_attempt, run.finished).compute_verdict()
    assert (verdict.decision, verdict.outcomes) == (run.expected.decision, run.expected.outcomes)


def test_run_without_final_observation_stays_incomplete(run):
    crash = FailedAttempt(slot=run.last_attempt.slot, engine=Engine.BROWSER, failure=Failure.CRASH, detail="")
    for events in ([], [crash], [run.last_attempt, run.started]):
        assert run.judge_resumed(*events, run.finished).compute_verdict().decision is None


def test_late_change_after_repeated_attempt_is_a_violation(run):
    late_change = LateChange(
        slot=run.last_attempt.slot, rendered_output=RenderedOutput(text="A better answer")
    )
    verdict = run.judge_resumed(run.last_attempt, late_change, run.finished).compute_verdict()
    assert [violation.code for violation in verdict.violations] == ["transcript_mismatch"]


def test_repeated_attempt_with_other_output_is_a_violation(run):
    calls = [call.model_copy(update={"result": b"Luckier"}) for call in run.last_attempt.calls]
    other = run.last_attempt.model_copy(
        update={"calls": tuple(calls), "rendered_output": RenderedOutput(text="Luckier")}
    )
    verdict = run.judge_resumed(other, run.finished).compute_verdict()
    assert [violation.code for violation in verdict.violations] == ["crosscheck_mismatch"]
